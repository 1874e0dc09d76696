"""Typed functions become tools, and one dispatcher is the only door to them. Lesson 02 builds both."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, get_type_hints, overload

from pydantic import ConfigDict, PydanticUserError, ValidationError, create_model
from pydantic_core import from_json, to_json

from course.budget import Budget
from course.deadline import within
from course.models import Call
from course.policy import CallRule, Finding
from course.redaction import redact
from course.run import Run, cut
from course.settings import CourseError
from course.trace import Event


class Tool:
    """A function, with the schema that a model reads and its arguments must meet. It can still be called directly."""

    def __init__(self, function: Callable[..., Any], *, writes: bool = False, seconds: float | None = None) -> None:
        self.function, self.name, self.writes, self.seconds = function, function.__name__, writes, seconds
        self.description = inspect.getdoc(function) or ""
        if inspect.iscoroutinefunction(function):
            raise CourseError(f"The tool {self.name} is async. Wrap it in a plain function that calls asyncio.run.")
        hints, fields = get_type_hints(function, include_extras=True), dict[str, Any]()
        for name, p in inspect.signature(function).parameters.items():
            if name not in hints or p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
                raise CourseError(f"The tool {self.name} needs named parameters with type hints; {name!r} is not one.")
            fields[name] = (hints[name], ... if p.default is p.empty else p.default)
        try:  # Strict, so that "3" is not quietly taken for 3; extra="forbid", so that a misspelt name is not dropped.
            config = ConfigDict(strict=True, extra="forbid", protected_namespaces=())
            self.arguments = create_model(self.name, __config__=config, **fields)
        except PydanticUserError as error:
            raise CourseError(f"The tool {self.name} has a parameter whose type JSON cannot carry.") from error

    @cached_property
    def schema(self) -> dict[str, Any]:
        described = {"name": self.name, "description": self.description}
        return {"type": "function", "function": {**described, "parameters": self.arguments.model_json_schema()}}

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
        return from_json(text.strip().encode(errors="replace") or "{}", allow_inf_nan=False)
    except ValueError:
        return text


class Dispatcher:
    """Judges each call of one run, runs those that pass, and records exactly one result for each."""

    def __init__(self, tools: Mapping[str, Tool], rules: Sequence[CallRule], budget: Budget, run: Run) -> None:
        self.tools, self.rules, self.budget, self.run = tools, rules, budget, run
        self.done: dict[tuple[str, str], str] = {}  # Calls not to repeat, and what to say to a repeat.

    def dispatch(self, call: Call, by: str = "model") -> Event:
        if (tool := self.tools.get(call.name)) is None:
            known = ", ".join(self.tools) or "none"
            return self.refuse(call, Finding("unknown_tool", f"No such tool. The tools are: {known}."), by)
        try:
            valid = tool.arguments.model_validate_json(call.arguments.strip() or "{}")
        except ValidationError as error:
            return self.refuse(call, Finding("invalid_arguments", _explain(error, tool)), by)
        arguments = valid.model_dump(mode="json")  # With defaults filled in, so that two spellings of a call are one.
        key = tool.name, json.dumps(arguments, sort_keys=True)
        for rule in self.rules:
            if finding := rule(tool.name, arguments, self.run):
                return self.refuse(call, finding, by)
        if key in self.done:
            return self.refuse(call, Finding("repeat", self.done[key]), by)
        if self.run.spent["tool_calls"] >= self.budget.tool_calls:
            return self.refuse(call, Finding("over_budget", "No tool attempts are left. Answer now."), by)

        about = {"id": call.id, "name": tool.name, "arguments": redact(arguments), "by": by}
        event = self._attempt(tool, partial(tool.function, **vars(valid)), about)
        if tool.writes:  # The world may have changed, so reading it again is no repeat. Writing again still is.
            self.done = {k: why for k, why in self.done.items() if self.tools[k[0]].writes}
            self.done[key] = "This was already attempted. Read the state to see what happened."
        if event["status"] == "ok":
            self.done[key] = f"You already have this result, as {event['evidence']}."
        return event

    def refuse(self, call: Call, why: Finding, by: str = "model") -> Event:
        """A refusal is a result too. It goes back to the model as data, and costs no tool attempt."""
        said = redact({"name": call.name, "arguments": parse_arguments(call.arguments), "error": why.detail})
        return self.run.record("tool", id=call.id, **said, by=by, status=why.reason, ran=False, ms=0)

    def _attempt(self, tool: Tool, work: Callable[[], Any], about: dict[str, Any], retried: bool = False) -> Event:
        run, began = self.run, self.run.clock()
        try:
            value = within(tool.seconds or self.budget.tool_seconds, work)
            result = from_json(to_json(value, fallback=str, inf_nan_mode="strings"))
        except (Exception, SystemExit) as error:
            message, late = redact(f"{type(error).__name__}: {error}"), isinstance(error, TimeoutError)
            # A write that gave no answer may still have happened, so it is never sent twice.
            passing = late or isinstance(error, ConnectionError)
            if passing and not (retried or tool.writes) and self._can_retry():
                run.record("retry", **about, error=message, ms=run.ms_since(began))
                return self._attempt(tool, work, about, retried=True)
            status = "outcome_unknown" if passing and tool.writes else "timeout" if late else "failed"
            return run.record("tool", **about, status=status, error=message, ran=True, ms=run.ms_since(began))
        kept = {"evidence": f"{tool.name}-{len(run.evidence) + 1}", "result": redact(result)}
        return run.record("tool", **about, status="ok", **kept, ran=True, ms=run.ms_since(began))

    def _can_retry(self) -> bool:
        spent, budget = self.run.spent, self.budget
        return spent["retries"] < budget.retries and spent["tool_calls"] + 2 <= budget.tool_calls


def _explain(error: ValidationError, tool: Tool) -> str:
    faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors()[:5])
    accepted = ", ".join(tool.arguments.model_fields) or "nothing"
    return f"{cut(faults, 500)}. {tool.name} takes a JSON object with: {accepted}."
