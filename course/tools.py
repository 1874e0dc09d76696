"""A typed function becomes a tool. Lesson 02 builds one."""

import inspect
import json
import re
from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property, partial
from typing import Any, TypedDict, Unpack, overload

from pydantic import ValidationError
from pydantic_core import from_json

from course.context import cut
from course.drafts import faults_in
from course.integrations.asynchronous import awaited, in_callers_thread, is_async
from course.integrations.signatures import arguments_model, by_keyword, read_arguments, schema_of, unwrapped
from course.integrations.values import as_json
from course.policy import Finding
from course.run import Run
from course.safety.deadline import started
from course.safety.redaction import redact
from course.settings import CourseError
from course.trace import plain

# Given the arguments and the run: None if a person has approved this very call, a proposal to pause on, or a refusal.
Approver = Callable[[dict[str, Any], Run], dict[str, Any] | Finding | None]


class Tool:
    """A function, with the schema that a model reads and its arguments must meet. It can still be called directly."""

    approval: Approver | None = None
    label: Callable[..., str] | None = None  # Given the arguments, what to call the evidence: `latency` in latency-1.
    free = False  # It only keeps the model's own notes, so it costs no attempt.
    alone = False  # It only reads, and still must not run beside other reads.

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        writes: bool = False,
        seconds: float | None = None,
        approval: bool | str | Iterable[str] = False,
        precondition: Callable[..., Finding | None] | None = None,
        same_thread: bool = False,
    ) -> None:
        if isinstance(getattr(function, "func", None), Tool):
            raise CourseError("This is a tool already. Bind the plain function first: tool(partial(function, ...)).")
        self.function, self.seconds, self.same_thread = by_keyword(function), seconds, same_thread
        self.name: str = getattr(function, "__name__", None) or getattr(unwrapped(function), "__name__", "")
        self.description = inspect.getdoc(unwrapped(function)) or ""
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise CourseError(f"A tool must be a function with a plain name, written with def, not {function!r}.")
        self.is_method = _takes_self(function)
        self.arguments = arguments_model(self.name, partial(self.function, None) if self.is_method else self.function)

        # These travel with the tool, so they hold whoever builds the agent and whatever its policy. See lesson 11.
        self.writes, self.precondition = writes or approval is not False, precondition
        if approval is not False:
            from course.safety.approvals import NeedsApproval  # Imported late: it brings SQLite.

            self.approval = NeedsApproval.by(approval, self.name)

    def __get__(self, instance: Any, owner: type | None = None) -> "Tool":
        """With `@tool` on a method, `shop.refund` is that shop's tool."""
        if instance is None or not self.is_method:
            return self
        bound = copy(self)
        bound.function, bound.is_method = self.function.__get__(instance), False
        if self.precondition and _takes_self(self.precondition):
            bound.precondition = partial(self.precondition, instance)
        return bound

    @cached_property
    def schema(self) -> dict[str, Any]:
        described = {"name": self.name, "description": self.description}
        parameters = schema_of(self.arguments)
        for name, about in parameters["properties"].items():  # A default such as a password is not the model's to see.
            if "default" in about and redact({name: about["default"]}) != {name: about["default"]}:
                del about["default"]
        return {"type": "function", "function": {**described, "parameters": parameters}}

    @property
    def together(self) -> bool:
        """Whether it may run beside the other reads of a turn."""
        return not (self.writes or self.approval or self.same_thread or self.free or self.alone)

    def validate(self, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments with their defaults filled in: as Python values for the function, and as JSON for the rules."""
        try:
            return read_arguments(self.arguments, text)
        except ValueError as error:
            faults = faults_in(error, "arguments") if isinstance(error, ValidationError) else str(error)
            raise self._invalid(faults) from None

    def _invalid(self, faults: str) -> ValueError:
        """What was wrong with the arguments, and what would be accepted."""
        accepted = ", ".join(self.schema["function"]["parameters"]["properties"]) or "nothing"
        return ValueError(f"{cut(faults, 500)}. {self.name} takes a JSON object with: {accepted}.")

    def would_take(self, arguments: dict[str, Any], values: dict[str, Any]) -> bool:
        """Whether these JSON arguments would give the function exactly these values."""
        try:
            return self.validate(json.dumps(arguments))[0] == values
        except ValueError:
            return False

    def unmet(self, values: dict[str, Any], seconds: float) -> Finding | None:
        """What its precondition has against this call. One that cannot be checked is not met."""
        if self.precondition is None:
            return None
        try:
            finding: Finding | None = self._begin(partial(self.precondition, **values), seconds, lambda found: found)()
        except Exception as error:
            return Finding("failed", f"The conditions could not be checked. {self.explain(error)}")
        return finding

    def start(self, values: dict[str, Any], seconds: float, clock: Callable[[], float]) -> Callable[[], Any]:
        """Set the function going. What this returns waits for its result, as JSON, and the time at which it ended."""
        work = partial(self.function, **values)
        return self._begin(work, self.seconds or seconds, lambda result: (self._as_json(result), clock()))

    def _begin(self, work: Callable[[], Any], seconds: float, then: Callable[[Any], Any]) -> Callable[[], Any]:
        """A generator or a cursor does its work as it is read, so `then` shares the work's thread and deadline."""

        def here() -> Callable[[], Any]:
            if is_async(result := work()):
                return lambda: then(awaited(result, seconds, here=True))
            done = then(result)
            return lambda: done

        if self.same_thread:
            return lambda: in_callers_thread(here)()
        # A task is cancelled a moment after the deadline, so that the deadline's message is the one that is seen.
        return started(seconds, lambda: then(awaited(work(), seconds + 0.05)))

    def _as_json(self, result: Any) -> Any:
        try:
            return as_json(result)
        except (TypeError, ValueError) as error:
            if not self.writes or inspect.isgenerator(result):
                raise
            return f"The call was carried out, but its result cannot be shown. {error}"  # "Failed" would be a lie.

    def explain(self, error: BaseException) -> str:
        said = f"{type(error).__name__}: {error}"
        if re.search(r"(?i)(?:same|main|another|different|wrong) thread", said) and not self.same_thread:
            return f"{said} (Tools run in a worker thread. Use @tool(same_thread=True) to run it in the caller's.)"
        return said

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"Tool({self.name})"


def _takes_self(function: Callable[..., Any]) -> bool:
    in_a_class = inspect.isfunction(function) and function.__qualname__.rpartition("<locals>.")[2].count(".") > 0
    return in_a_class and list(inspect.signature(function).parameters)[:1] == ["self"]


class Options(TypedDict, total=False):
    writes: bool  # It changes something, so it is never retried, repeated or run beside another call.
    seconds: float | None  # Its own deadline.
    approval: bool | str | Iterable[str]  # A person must approve each call: anyone, or one who has such a role.
    precondition: Callable[..., Finding | None] | None  # Given the call's arguments: is the world right for it?
    same_thread: bool  # Run it in the caller's thread, as a SQLite connection demands. No deadline can stop it there.


@overload
def tool(function: Callable[..., Any], **options: Unpack[Options]) -> Tool: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, **options: Unpack[Options]) -> Any:
    """Make a typed function or method a tool. It may be async. `Options` lists what can be said of it."""
    return partial(Tool, **options) if function is None else Tool(function, **options)


def as_tool(function: Callable[..., Any]) -> Tool:
    return function if isinstance(function, Tool) else Tool(function)


def parse_arguments(text: str) -> Any:
    """A call's arguments as data, or the text itself when it is not JSON."""
    try:
        return plain(from_json(text.strip().encode(errors="replace") or "{}", allow_inf_nan=False))
    except ValueError:
        return text
