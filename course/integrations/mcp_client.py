"""Use the tools of somebody else's MCP server, behind our own dispatcher.

The server says what its tools are called and what they take. What they may do is the user's to say, never the server's.
"""

import atexit
import hashlib
import inspect
import math
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import urlsplit

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.oauth import BearerAuth
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError
from pydantic_core import from_json

from course.context import cut
from course.integrations.json_schemas import Checker
from course.integrations.signatures import read_json
from course.safety.redaction import redact
from course.settings import CourseError
from course.tools import Tool

MAX_PAGES = 1_000  # Of a server's list of tools.


class ServerError(Exception):
    """The server says that the call failed."""


class RemoteTool(Tool):
    """A server's tool. Its arguments are checked against the server's schema, since it has no signature."""

    def __init__(self, name: str, listed: types.Tool, send: Callable[[str, Any], Any], **options: Any) -> None:
        def function(**arguments: Any) -> Any:
            return send(listed.name, arguments)

        function.__name__, function.__doc__ = name, listed.description
        vars(function)["__signature__"] = inspect.Signature()
        super().__init__(function, **options)
        try:
            self.checker = Checker(listed.input_schema)
        except ValueError as error:
            raise CourseError(f"Cannot use the tool {listed.name}: {error}. Leave it out with `only`.") from None

    @cached_property
    def schema(self) -> dict[str, Any]:
        described = {"name": self.name, "description": self.description}
        return {"type": "function", "function": {**described, "parameters": {"properties": {}} | self.checker.schema}}

    def validate(self, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
        try:
            arguments = self.checker.read(read_json(text))
        except ValueError as error:
            raise self._invalid(redact(str(error))) from None
        return dict(arguments), arguments


@contextmanager
def mcp_tools(
    server: str | Path,
    *args: str | Path,
    reads: Collection[str] = (),
    approval: Collection[str] | Mapping[str, str | Collection[str]] = (),
    only: Collection[str] | None = None,
    prefix: str = "",
    env: Mapping[str, str] | None = None,
    token: str | None = None,
    seconds: float | None = None,
    start_seconds: float = 30,
) -> Iterator[list[Tool]]:
    """The tools of a server, given as a command with its arguments or as a URL, for as long as the block lasts.

    Each is a write unless it is named in `reads`. `reads`, `approval` and `only` go by the server's own names.
    """
    with _connected(str(server), [str(each) for each in args], env, token, start_seconds) as (listed, send):
        reads, guarded = _known("reads", reads, listed), _known("approval", approval, listed)
        approvers: Mapping[str, Any] = approval if isinstance(approval, Mapping) else dict.fromkeys(guarded, True)
        wanted = listed if only is None else _known("only", only, listed)
        yield [
            RemoteTool(
                ours,
                listed[name],
                partial(send, seconds),
                writes=name not in reads,
                seconds=seconds,
                approval=approvers.get(name, False),
            )
            for name, ours in _names(listed, prefix).items()
            if name in wanted
        ]


def connect(server: str | Path, *args: str | Path, **options: Any) -> list[Tool]:
    """The tools that `mcp_tools` gives, for as long as the process lasts. It suits a module that defines an agent."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(mcp_tools(server, *args, **options))


def _known(option: str, names: Collection[str], listed: Collection[str]) -> set[str]:
    chosen = {names} if isinstance(names, str) else set(names)
    if unknown := chosen.difference(listed):
        raise CourseError(f"`{option}` names {min(unknown)!r}, but the server's tools are: {', '.join(listed)}.")
    return chosen


def _names(listed: Collection[str], prefix: str) -> dict[str, str]:
    """For each tool, a name that every provider accepts, and that is the same each time the server is started."""
    names = {name: re.sub(r"[^A-Za-z0-9_-]|^(?=[0-9-]|$)", "_", prefix + name) for name in listed}
    uses = Counter(names.values())
    for name, ours in names.items():
        if len(ours) > 64 or (uses[ours] > 1 and ours != prefix + name):
            names[name] = f"{ours[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return names


@contextmanager
def _connected(
    server: str, args: list[str], env: Mapping[str, str] | None, token: str | None, start_seconds: float
) -> Iterator[tuple[dict[str, types.Tool], Callable[..., Any]]]:
    """The server's tools, and a function to call one. The SDK's loop has its own thread, so any caller will do."""

    def send(seconds: float | None, name: str, arguments: dict[str, Any]) -> Any:
        if closed:
            raise CourseError(f"{name} was called after its `with mcp_tools(...)` block had ended.")
        try:
            return _result(portal.call(client.call_tool, name, arguments, seconds))
        except ConnectionClosedError:
            raise ConnectionError(f"The MCP server {label} has gone.") from None
        except RequestTimeoutError:
            raise TimeoutError(f"no answer within {seconds:g} s") from None

    is_url, closed = server.lower().startswith(("http://", "https://")), False
    if (args or env) if is_url else token:
        raise CourseError("Arguments and `env` are for a server's command, and `token` is for its URL.")
    label = urlsplit(server).hostname if is_url else server  # The rest of a URL can hold a key.
    with ExitStack() as stack:
        log = stack.enter_context(
            TemporaryFile("w+", encoding="utf-8", errors="replace")
        )  # Jupyter's stderr is no file.
        portal = stack.enter_context(start_blocking_portal())
        if is_url:
            client = Client(server, auth=BearerAuth(token) if token else None, keep_open_on_network_error=True)
        else:
            client = Client(stdio_client(StdioServerParameters(command=server, args=args, env=dict(env or {})), log))
        session = portal.wrap_async_context_manager(_session(client, start_seconds))
        try:
            listed = session.__enter__()
        except Exception as error:
            log.seek(0)
            said = f" It wrote: {written[-1_000:]}" if (written := redact(log.read().strip())) else ""
            raise CourseError(f"Cannot use the MCP server {label}: {_why(error, start_seconds)}.{said}") from None
        try:
            yield listed, send
        finally:
            closed = True
            session.__exit__(None, None, None)  # Given the block's exception, the SDK would wrap it in a group.


@asynccontextmanager
async def _session(client: Client, start_seconds: float) -> AsyncIterator[dict[str, types.Tool]]:
    with anyio.fail_after(start_seconds) as starting:
        async with client:
            listed, cursor = dict[str, types.Tool](), None
            for _ in range(MAX_PAGES):
                page = await client.list_tools(cursor=cursor)
                listed |= {tool.name: tool for tool in page.tools}
                if not (cursor := page.next_cursor):
                    break
            else:
                raise CourseError(f"its list of tools has more than {MAX_PAGES:,} pages")
            starting.deadline = math.inf
            yield listed


def _why(error: BaseException, start_seconds: float) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"it was not ready within {start_seconds:g} s. If it is only slow, raise `start_seconds`"
    if isinstance(error, FileNotFoundError):
        return "there is no such program. Give the program and each of its arguments separately"
    return cut(redact(str(error.__cause__ or error) or type(error).__name__), 500).rstrip(".")


def _result(result: types.CallToolResult) -> Any:
    """What the server gave: one part as it is, and several as a list."""
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if result.is_error:
        raise ServerError("\n".join(texts) or result.structured_content or "The server gave no reason.")
    parts = [_part(block) for block in result.content]
    if (structured := result.structured_content) is not None:
        # Servers send it again as text, and the Python SDK puts whatever is not an object under "result".
        if isinstance(structured, dict) and list(structured) == ["result"] and list(map(_data, texts)) != [structured]:
            structured = structured["result"]
        if any(said in (structured, [structured]) for said in (texts, list(map(_data, texts)))):
            parts = [_part(block) for block in result.content if not isinstance(block, types.TextContent)]
        parts.insert(0, structured)
    return parts[0] if len(parts) == 1 else parts or None


def _part(block: Any) -> Any:
    if isinstance(block, types.TextContent):
        return data if isinstance(data := _data(block.text), dict | list) else block.text
    content = getattr(block, "resource", block)
    about = content.model_dump(include={"uri", "name", "description", "mime_type", "text"}, exclude_none=True)
    binary = hasattr(content, "data") or hasattr(content, "blob")
    return {"left_out": f"The {block.type} is not text.", **about} if binary else about


def _data(text: str) -> Any:
    with suppress(ValueError):
        return from_json(text, allow_inf_nan=False)
    return text
