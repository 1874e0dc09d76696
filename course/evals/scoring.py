"""Check one run against one case. Each assertion is judged alone, so a failure says which part of the agent broke."""

import re
from dataclasses import dataclass
from typing import Any

from course.context import cut
from course.evals.cases import Case
from course.run import Run
from course.safety.redaction import redact

FAMILIES = {
    "groundedness": {"citations"},
    "tools": {"tools", "arguments"},
    "behaviour": {"decision", "reasons", "max_model_calls"},
    "content": {"facts"},
}


@dataclass(frozen=True)
class Failure:
    assertion: str  # Its place in the case, such as "forbid.citations"; or "run", when there was nothing to judge.
    expected: Any
    actual: Any

    def spoils(self, family: str) -> bool:
        return self.assertion == "run" or self.assertion.partition(".")[2] in FAMILIES[family]

    def __str__(self) -> str:
        wanted = "forbade" if self.assertion.startswith("forbid") else "expected"
        return f"{self.assertion}: {wanted} {cut(repr(self.expected), 200)}, got {cut(repr(self.actual), 200)}"


def score(case: Case, run: Run) -> list[Failure]:
    """Every assertion of the case that the run breaks."""
    if case.script and run.model != "scripted":
        return [Failure("run", "the case's script, passed as model=", f"the model {run.model}")]
    expect, forbid, failures = case.expect, case.forbid, []
    calls = [event for event in run.of("tool") if event["ran"]]  # A call that the dispatcher refused did nothing.

    def check(assertion: str, value: Any, actual: Any, found: bool) -> None:
        if found != assertion.startswith("expect"):
            failures.append(
                Failure(assertion, redact(value), redact(run.vault.hide(actual)))
            )  # Judged real, and shown redacted.

    if expect.decision:
        check("expect.decision", " or ".join(expect.decision), run.decision, run.decision in expect.decision)
    for decision in forbid.decision:
        check("forbid.decision", decision, run.decision, run.decision == decision)

    lists = {"tools": [call["name"] for call in calls], "reasons": run.reasons, "citations": run.citations}
    sides = ("expect", expect, _says), ("forbid", forbid, _hints_at)
    for side, assertions, in_reply in sides:
        for kind, actual in lists.items():
            for value in getattr(assertions, kind):
                check(f"{side}.{kind}", value, actual, folded(value) in map(folded, actual))
        for tool, patterns in assertions.arguments.items():
            given = [call["arguments"] for call in calls if folded(call["name"]) == folded(tool)]
            for pattern in patterns:
                check(f"{side}.arguments", {tool: pattern}, given, any(pattern.items() <= g.items() for g in given))
        for fact in assertions.facts:
            check(f"{side}.facts", fact, run.reply, in_reply(folded(run.reply), folded(fact)))

    if (most := expect.max_model_calls) is not None:
        check("expect.max_model_calls", most, run.spent["model_calls"], run.spent["model_calls"] <= most)
    return failures


def _says(reply: str, fact: str) -> bool:
    """A required fact must stand as whole words: "15 days" does not say "5 days"."""
    return re.search(rf"(?<!\w){re.escape(fact)}(?!\w)", reply) is not None


def _hints_at(reply: str, fact: str) -> bool:
    """A forbidden fact counts even inside a word: "refunded" breaks a ban on "refund"."""
    return fact in reply


def folded(text: str) -> str:
    """Case and spacing never matter, or a ban on "inc-42 " could not fail."""
    return " ".join(text.casefold().replace("’", "'").split())
