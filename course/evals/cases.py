"""A case is a message, and what must and must not be true of the run that handles it. docs/evals.md has the format."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from course.context import cut
from course.integrations.text import decoded
from course.models import Scripted, Step, call
from course.settings import FIXTURES, CourseError

MAX_BYTES = 50_000_000  # In one file of cases.

T = TypeVar("T")
OneOrMore = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])]
Text = Annotated[str, StringConstraints(pattern=r"\S")]  # A blank fact would be found in every reply.


def step_from(data: Any) -> Step:
    """Text is said as it is, an object is a final reply, and a list holds `{"name", "arguments"}` calls."""
    if isinstance(data, list):
        return [call(each["name"], **each.get("arguments", {})) for each in data]
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


class Assertions(BaseModel, extra="forbid", frozen=True):
    """Unknown keys are errors: a misspelt assertion would otherwise pass for ever."""

    tools: OneOrMore[Text] = []
    arguments: dict[Text, Annotated[OneOrMore[dict[str, Any]], Field(min_length=1)]] = {}
    decision: OneOrMore[Literal["answer", "ask", "refuse", "deny", "escalate", "propose"]] = []
    reasons: OneOrMore[Text] = []
    citations: OneOrMore[Text] = []
    facts: OneOrMore[Text] = []


class Expectations(Assertions, frozen=True):
    max_model_calls: Annotated[int, Field(ge=0, strict=True)] | None = None


class Case(BaseModel, extra="forbid", frozen=True):
    format: Literal[1] = 1
    id: Text
    text: Text
    inputs: dict[str, Any] = {}  # Passed to the desk by name, such as `customer` and `faults`.
    script: Annotated[list[Any], Field(min_length=1)] | None = None  # A misbehaving model. It tests rules, no model.
    safety: bool = False
    expect: Expectations = Expectations()
    forbid: Assertions = Assertions()
    known: OneOrMore[Text] = []  # Forbidden names that are spelt right, though the agent shows no sign of them.

    @property
    def asserted(self) -> set[str]:
        """The kinds of assertion that this case makes."""
        return {kind for side in (self.expect, self.forbid) for kind in side.model_dump(exclude_defaults=True)}

    def scripted_model(self) -> Scripted:
        return Scripted([step_from(step) for step in self.script or ()])

    @model_validator(mode="after")
    def _can_run_and_fail(self) -> Self:
        if not self.asserted:
            raise ValueError("the case asserts nothing, so it could never fail; give it `expect` or `forbid`")
        if taken := self.inputs.keys() & {"text", "model", "home", "trace"}:
            raise ValueError(f"inputs cannot set {min(taken)!r}, which the eval itself decides")
        try:
            self.scripted_model()
        except (KeyError, TypeError):
            raise ValueError('each call in a script must be {"name": ..., "arguments": {...}}') from None
        return self


def load_cases(path: str | Path) -> list[Case]:
    """Read a JSONL file of cases. One bad line stops it, because a suite that skips a case reports a false score."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise CourseError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Split it.")
        lines = decoded(data).split("\n")
    except OSError as error:
        raise CourseError(f"Cannot read {path}: {error.strerror}.") from error
    cases, first_seen = [], dict[str, int]()
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                case = Case.model_validate(json.loads(line, object_pairs_hook=_without_repeats))
            except (ValueError, RecursionError) as error:
                raise CourseError(f"{path}, line {number}: {cut(_explain(error), 400)}.") from None
            if first_seen.setdefault(case.id, number) != number:
                raise CourseError(f"{path}, line {number}: the id {case.id!r} is also on line {first_seen[case.id]}.")
            cases.append(case)
    if not cases:
        raise CourseError(f"{path} holds no cases. Line 1 should be a JSON object with id, text and expect.")
    return cases


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps only the last of two equal keys, which would drop an assertion in silence."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} appears twice")
        found[key] = value
    return found


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not one JSON object ({error.msg}, column {error.colno})"
    if not isinstance(error, ValidationError):
        return "nested too deeply" if isinstance(error, RecursionError) else str(error)
    plainer = {"extra_forbidden": "unknown key", "string_pattern_mismatch": "blank", "model_type": "not a JSON object"}
    faults = [(".".join(map(str, e["loc"])), plainer.get(e["type"], e["msg"])) for e in error.errors()[:3]]
    return "; ".join(f"{key}: {fault}" if key else fault.removeprefix("Value error, ") for key, fault in faults)


@dataclass(frozen=True)
class Suite:
    desk: str
    path: Path
    held_out: bool = False  # Nothing was tuned on it. Its score is for reading, and never fails a command.


def suites() -> dict[str, Suite]:
    """The suites that come with the course, by name."""
    endings = {"golden.jsonl": "", "held_out.jsonl": "-held-out", "fresh.jsonl": "-fresh"}
    return {
        path.parent.name + ending: Suite(path.parent.name, path, held_out=file != "golden.jsonl")
        for file, ending in endings.items()
        for path in sorted(FIXTURES.glob(f"*/{file}"))
    }
