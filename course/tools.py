"""Typed functions become tools, and one dispatcher is the only door to them. Lesson 02 builds both."""

import inspect
import json
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, overload

from pydantic import ValidationError
from pydantic_core import from_json

from course.budget import Budget
from course.drafts import faults_in
from course.integrations.signatures import arguments_model, read_arguments, schema_of, unwrapped
from course.integrations.values import as_json
from course.models import Call
from course.policy import CallRule, Finding
from course.run import Run, cut
from course.safety.deadline import within
from course.safety.redaction import redact
from course.settings import CourseError
from course.trace import Event, plain


class Tool:
    """A function, with the schema that a model reads and its arguments must meet. It can still be called directly."""

    # Both travel with the tool, so they hold whoever builds the agent and whatever its policy. Lesson 11 adds them.
    precondition: Callable[..., Finding | None] | None = None  # Given the call's arguments: is the world right for it?
    # Given the arguments and the run: None if a person has approved this very call, or else a proposal to pause on.
    approval: Callable[[dict[str, Any], Run], dict[str, Any] | None] | None = None
    label: Callable[..., str] | None = None  # Given the arguments, what to call the evidence: `latency` in latency-1.
    free = False  # It only keeps the model's own notes, so it costs no attempt.

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        writes: bool = False,
        seconds: float | None = None,
        approval: bool = False,
    ) -> None:
        self.needs_approval = approval
        self.function, self.writes, self.seconds = function, writes, seconds
        self.name: str = getattr(function, "__name__", None) or getattr(unwrapped(function), "__name__", "")
        self.description = inspect.getdoc(unwrapped(function)) or ""
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise CourseError(f"A tool must be a function with a plain name, written with def, not {function!r}.")
        if inspect.iscoroutinefunction(function):
            raise CourseError(f"The tool {self.name} is async. Wrap it in a plain function that calls asyncio.run.")
        self.arguments = arguments_model(self.name, function)

    @cached_property
    def schema(self) -> dict[str, Any]:
        described = {"name": self.name, "description": self.description}
        return {"type": "function", "function": {**described, "parameters": schema_of(self.arguments)}}

    def validate(self, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments with their defaults filled in: as Python values for the function, and as JSON for the rules."""
        try:
            return read_arguments(self.arguments, text)
        except ValueError as error:
            accepted = ", ".join(self.schema["function"]["parameters"]["properties"]) or "nothing"
            faults = cut(faults_in(error, "arguments") if isinstance(error, ValidationError) else str(error), 500)
            raise ValueError(f"{faults}. {self.name} takes a JSON object with: {accepted}.") from None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"Tool({self.name})"


@overload
def tool(function: Callable[..., Any], *, writes: bool = False, seconds: float | None = None) -> Tool: ...
@overload
def tool(*, writes: bool = False, seconds: float | None = None) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, *, writes: bool = False, seconds: float | None = None) -> Any:
    """Make a typed function a tool. `writes` marks one that changes something; `seconds` is its own deadline."""
    make = partial(Tool, writes=writes, seconds=seconds)
    return make if function is None else make(function)


def as_tool(function: Callable[..., Any]) -> Tool:
    return function if isinstance(function, Tool) else Tool(function)


def parse_arguments(text: str) -> Any:
    """A call's arguments as data, or the text itself when it is not JSON."""
    try:
        return plain(from_json(text.strip().encode(errors="replace") or "{}", allow_inf_nan=False))
    except ValueError:
        return text


def fingerprint(value: Any) -> Hashable:
    """Equal for two JSON values that mean the same, whatever the order of their keys, and for 1 and 1.0."""
    if isinstance(value, dict):
        return frozenset((key, fingerprint(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(fingerprint, value))
    return isinstance(value, bool), value  # Python takes True for 1, and JSON does not.


class Repeats:
    """The calls of one run, so that none is made twice. Lesson 04 builds the idea."""

    def __init__(self) -> None:
        self.reads: dict[Hashable, str] = {}  # Each with what to say to a repeat.
        self.writes: dict[Hashable, str] = {}

    def earlier(self, name: str, arguments: Any) -> str | None:
        """What to tell a model that makes this call, if it has been made before."""
        call = name, fingerprint(arguments)
        return self.reads.get(call) or self.writes.get(call)

    def remember(self, arguments: Any, event: Event, writes: bool) -> None:
        call = event["name"], fingerprint(arguments)
        if writes:  # The world may have changed, so reading it again is no repeat. Writing again is.
            self.reads.clear()
            self.writes[call] = "This was already attempted. Read the state to see what happened."
        if event["status"] == "ok":
            held = self.writes if writes else self.reads
            held[call] = f"You already have this result, as {event['evidence']}."


class Dispatcher:
    """Judges each call of one run, runs those that pass, and records exactly one result for each."""

    def __init__(self, tools: Mapping[str, Tool], rules: Sequence[CallRule], budget: Budget, run: Run) -> None:
        self.tools, self.rules, self.budget, self.run = tools, rules, budget, run
        self.repeats = Repeats()
        for event in run.of("tool"):  # A resumed run remembers.
            if event["ran"] and event["name"] in tools:
                self.repeats.remember(event["arguments"], event, tools[event["name"]].writes)

    def dispatch(self, call: Call, by: str = "model") -> Event:
        if self.run.proposal:
            return self.refuse(call, Finding("paused", "The run paused for approval before this call."), by)
        if (tool := self.tools.get(call.name)) is None:
            known = ", ".join(self.tools) or "none"
            return self.refuse(call, Finding("unknown_tool", f"No such tool. The tools are: {known}."), by)
        try:
            values, arguments = tool.validate(call.arguments)
        except ValueError as error:
            return self.refuse(call, Finding("invalid_arguments", str(error)), by)
        for rule in self.rules:
            if finding := rule(tool.name, arguments, self.run):
                return self.refuse(call, finding, by)
        if earlier := self.repeats.earlier(tool.name, arguments):
            return self.refuse(call, Finding("repeat", earlier), by)
        if tool.precondition and (finding := self._unmet(partial(tool.precondition, **values))):
            return self.refuse(call, finding, by)
        if tool.approval and (proposal := tool.approval(arguments, self.run)) is not None:
            waiting = Finding("awaiting_approval", "Not done: a person must approve this first.")
            exact = Call(call.name, json.dumps(arguments), call.id)  # A person approves the call as it would run.
            return self.refuse(exact, waiting, by, proposal=proposal)
        if self.run.spent["tool_calls"] >= self.budget.tool_calls and not tool.free:
            return self.refuse(call, Finding("over_budget", "No tool attempts are left. Answer now."), by)

        about = {"id": call.id, "name": tool.name, "arguments": redact(arguments), "by": by}
        event = self._attempt(tool, partial(tool.function, **values), about | ({"free": True} if tool.free else {}))
        self.repeats.remember(arguments, event, tool.writes)
        return event

    def settle(self) -> None:
        """Give a result to each call that a kill left without one. A write may have happened, so it is not resent."""
        for call in self.run.unanswered():
            if (tool := self.tools.get(call.name)) and tool.writes and not self.has_done(call):
                about = {"id": call.id, "name": call.name, "arguments": self._as_recorded(call), "by": "model"}
                lost = {"status": "outcome_unknown", "error": "The run was killed. Read the state afresh."}
                event = self.run.record("tool", **about, **lost, ran=True, ms=0)
                self.repeats.remember(event["arguments"], event, writes=True)
            else:
                self.dispatch(call)

    def look_up(self, calls: Iterable[Call]) -> None:
        """Make code's own calls, each as it is yielded, and pass over those that already have a result."""
        for call in calls:
            if not self.has_done(call):
                self.dispatch(call, by="code")

    def has_done(self, call: Call) -> bool:
        return call.name in self.tools and bool(self.repeats.earlier(call.name, self._as_recorded(call)))

    def _as_recorded(self, call: Call) -> Any:
        try:
            return redact(self.tools[call.name].validate(call.arguments)[1])
        except ValueError:
            return parse_arguments(call.arguments)

    def _unmet(self, precondition: Callable[[], Finding | None]) -> Finding | None:
        try:
            return within(self.budget.tool_seconds, precondition)
        except Exception as error:  # A condition that cannot be checked is not met.
            return Finding("failed", cut(f"The conditions could not be checked. {type(error).__name__}: {error}"))

    def refuse(self, call: Call, why: Finding, by: str = "model", **more: Any) -> Event:
        """A refusal is a result too. It goes back to the model as data, and costs no tool attempt."""
        said = redact({"name": call.name, "arguments": parse_arguments(call.arguments), "error": why.detail})
        return self.run.record("tool", id=call.id, **said, by=by, status=why.reason, ran=False, ms=0, **more)

    def _attempt(self, tool: Tool, work: Callable[[], Any], about: dict[str, Any], retried: bool = False) -> Event:
        run, began = self.run, self.run.clock()
        try:
            # A generator does its work as it is read, so the reading comes under the deadline too.
            result = within(tool.seconds or self.budget.tool_seconds, lambda: as_json(work()))
        except (Exception, SystemExit) as error:
            message, late = cut(redact(f"{type(error).__name__}: {error}")), isinstance(error, TimeoutError)
            # A write that gave no answer may still have happened, so it is never sent twice.
            passing = late or isinstance(error, ConnectionError)
            if passing and not (retried or tool.writes) and self._can_retry():
                run.record("retry", **about, error=message, ms=run.ms_since(began))
                return self._attempt(tool, work, about, retried=True)
            status = "outcome_unknown" if passing and tool.writes else "timeout" if late else "failed"
            return run.record("tool", **about, status=status, error=message, ran=True, ms=run.ms_since(began))
        label = tool.label(**about["arguments"]) if tool.label else tool.name
        earlier = sum(id.startswith(f"{label}-") for id in run.evidence) if tool.label else len(run.evidence)
        kept = {"evidence": f"{label}-{earlier + 1}", "result": redact(result)}
        return run.record("tool", **about, status="ok", **kept, ran=True, ms=run.ms_since(began))

    def _can_retry(self) -> bool:
        spent, budget = self.run.spent, self.budget
        return spent["retries"] < budget.retries and spent["tool_calls"] + 2 <= budget.tool_calls
