"""The trace: one JSON object per line, appended as each event happens. Lesson 06 builds it."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from pydantic_core import from_json, to_json

from course.settings import CourseError

FORMAT = 1
COMMON = ("format", "run", "time", "kind")
Event = Mapping[str, Any]  # An event of any kind. `run.of(kind)` and `run.latest[kind]` give the types below.
Listener = Callable[[Event], None]

_OPENING = b'{"format":%d,"run":' % FORMAT  # How every line starts.


class _Common(TypedDict):
    """An event is a plain dict. These classes name its keys for a type checker, and docs/traces.md explains them."""

    format: int
    run: str
    time: float
    kind: str


class _Opening(_Common):
    model: str
    text: str
    facts: dict[str, Any]


class ResumeEvent(_Opening):
    kept: NotRequired[int]


class StartEvent(_Opening):
    agent: str
    instructions: str
    parent: NotRequired[str]


class _ModelCall(_Common):
    ms: float
    question: NotRequired[str]
    context: NotRequired[list[dict[str, Any]]]


class ModelEvent(_ModelCall):
    text: str
    calls: list[dict[str, Any]]
    offered: list[str]
    finish: str
    input_tokens: int
    output_tokens: int
    estimated: bool
    cost: float | None
    opaque: dict[str, Any]


class ErrorEvent(_ModelCall):
    error: str


class _ToolCall(_Common):
    id: str
    name: str
    arguments: Any  # A dict, unless the call was refused.
    by: str
    ms: float
    free: NotRequired[bool]


class RetryEvent(_ToolCall):
    error: str


class ToolEvent(_ToolCall):
    status: str
    ran: bool
    evidence: NotRequired[str]
    result: NotRequired[Any]
    error: NotRequired[str]
    proposal: NotRequired[dict[str, Any]]


class NoteEvent(_Common):
    text: str
    feedback: NotRequired[str]
    reminder: NotRequired[bool]


class StageEvent(_Common):
    name: str


class ChildEvent(_Common):
    id: str
    agent: str
    decision: str
    reasons: list[str]
    reply: str
    citations: list[str]
    note: str
    starved: bool
    spent: dict[str, int]
    proposal: NotRequired[dict[str, Any]]


class GateEvent(_Common):
    draft: dict[str, Any] | None
    findings: list[dict[str, str]]
    passed: bool


class EndEvent(_Common):
    """A desk's draft or writer may add fields of its own."""

    stop: str
    decision: NotRequired[str]
    reply: NotRequired[str]
    citations: NotRequired[list[str]]
    reasons: NotRequired[list[str]]
    approval: NotRequired[str]
    note: NotRequired[str]
    output: NotRequired[Any]
    own_words: NotRequired[str]
    failed_stage: NotRequired[str | None]


class ByKind(TypedDict, total=False):
    start: StartEvent
    resume: ResumeEvent
    model: ModelEvent
    error: ErrorEvent
    retry: RetryEvent
    tool: ToolEvent
    note: NoteEvent
    stage: StageEvent
    child: ChildEvent
    gate: GateEvent
    end: EndEvent


def plain(value: Any, mended: set[int] | None = None, depth: int = 0) -> Any:
    """Any value as plain JSON, so that an event is the same in memory as it is read back from the file."""
    try:
        return from_json(to_json(value, fallback=str, inf_nan_mode="strings"))
    except ValueError as error:  # Some part has no JSON form. Mend that part and keep the rest.
        if isinstance(value, str):
            return value.encode(errors="replace").decode()
        if isinstance(value, bytes | bytearray):
            return value.decode(errors="replace")
        mended = mended or set()
        if id(value) in mended or depth > 20:
            return "[omitted: circular or too deep]"
        mended.add(id(value))
        part = partial(plain, mended=mended, depth=depth + 1)
        if isinstance(value, list | tuple | set | frozenset):
            return [part(item) for item in value]
        if isinstance(fields := getattr(value, "__dict__", None) or value, dict):
            return {str(part(key)): part(item) for key, item in fields.items()}
        raise CourseError(f"Cannot write this {type(value).__name__} as JSON: {error}") from error


@contextmanager
def appending(path: Path) -> Iterator[Listener]:
    """Open a trace for one run. Each event is one unbuffered append, so a kill loses none and writers never mix."""

    def write(data: bytes) -> None:
        try:
            with lock:
                if file.write(data) < len(data):
                    raise OSError("the disk is full")
        except OSError as error:
            raise _unwritable(path, error) from error

    try:
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        file, lock = path.open("a+b", buffering=0), _lock(path)
    except OSError as error:
        raise _unwritable(path, error) from error
    with file:
        if file.seekable() and (size := file.seek(0, os.SEEK_END)):
            file.seek(size - 1)
            if file.read(1) != b"\n":
                write(b"\n")  # A writer was killed in mid-line. Close that line so that it spoils no other.
        yield lambda event: write(to_json(event, ensure_ascii=True) + b"\n")


def read_events(path: str | Path, mentioning: str = "") -> Iterator[Event]:
    """Yield a trace's events, passing over torn lines. `mentioning` skips, unparsed, the lines that lack that text."""
    wanted, lines, events = mentioning.encode(), 0, 0
    try:
        with Path(path).open("rb") as file:
            for line in file:
                if wanted in line and line.strip():
                    lines += 1
                    # A run that was already writing when another was killed leaves its event behind the torn one.
                    if event := _parse(line) or _parse(line[line.rfind(_OPENING) :]):
                        events += 1
                        yield event
    except OSError as error:
        raise CourseError(f"Cannot read the trace {path}: {error.strerror}.") from error
    if lines and not events and not mentioning:
        raise CourseError(f"{path} is not a trace: none of its lines is an event.")


def _parse(line: bytes) -> Event | None:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(event, dict) or not event.keys() >= set(COMMON):
        return None
    if not isinstance(event["run"], str):
        return None
    if event["format"] != FORMAT:
        raise CourseError(f"This trace has format {event['format']!r}, and this release reads {FORMAT}. Upgrade it.")
    return event


def _lock(path: Path) -> AbstractContextManager[Any]:
    if sys.platform == "win32":  # Elsewhere the system makes an append atomic.
        from filelock import FileLock

        return FileLock(f"{path}.lock")
    return nullcontext()


def _unwritable(path: Path, error: OSError) -> CourseError:
    return CourseError(f"Cannot write the trace {path}: {error.strerror or error}.")
