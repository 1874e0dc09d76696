"""Questions that the model sets itself to verify. Their state is read from the events. Lesson 17 uses them."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from course.policy import Finding
from course.run import Run
from course.tools import tool

MOST_CHECKS = 4

Kind = Literal["metrics", "traces", "logs", "configuration"]
Short = Annotated[str, Field(max_length=200)]


@dataclass(frozen=True)
class Check:
    question: str
    needs: str
    status: Literal["pending", "resolved", "unresolvable"] = "pending"
    evidence: str = ""
    reason: str = ""


@tool
def open_check(question: Short, needs: Kind) -> dict[str, str]:
    """Note a question to verify before you finish."""
    return {"kind": "check"}


@tool
def close_check(check: Short, evidence: Short = "", reason: Short = "") -> dict[str, str]:
    """Resolve a check with an evidence id, or give the reason why it cannot be resolved."""
    return {"kind": "check"}


open_check.free = close_check.free = True
open_check.label, close_check.label = lambda **_: "check", lambda **_: "closing"


def checks_in(run: Run) -> dict[str, Check]:
    checks: dict[str, Check] = {}
    for event in run.of("tool"):
        given = event["arguments"]
        if event["status"] == "ok" and event["name"] == "open_check":
            checks[event["evidence"]] = Check(**given)
        elif event["status"] == "ok" and event["name"] == "close_check" and given["check"] in checks:
            closed = replace(checks[given["check"]], evidence=given["evidence"], reason=given["reason"])
            checks[given["check"]] = replace(closed, status="resolved" if given["evidence"] else "unresolvable")
    return checks


def pending(run: Run) -> list[str]:
    return [id for id, check in checks_in(run).items() if check.status == "pending"]


def sound_check(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
    """A call rule. A check is resolved only by evidence of its kind, and given up only after a try."""
    checks = checks_in(run) if name in ("open_check", "close_check") else {}
    if name == "open_check" and len(checks) >= MOST_CHECKS:
        return Finding("bad_check", f"A run has at most {MOST_CHECKS} checks.")
    if name != "close_check":
        return None
    if arguments["check"] not in pending(run):
        return Finding("bad_check", f"That is no pending check. Pending: {', '.join(pending(run)) or 'none'}.")
    needs = checks[arguments["check"]].needs
    fitting = [id for id, result in run.evidence.items() if result["kind"] == needs and result["found"]]
    advice = f"Cite {' or '.join(fitting)}." if fitting else f"A result of the {needs} tool would settle it."
    if arguments["evidence"]:
        wrong = arguments["evidence"] not in fitting
        return Finding("bad_check", f"It needs {needs} evidence that is not empty. {advice}") if wrong else None
    if not arguments["reason"].strip():
        return Finding("bad_check", f"Give evidence, or the reason why there is none. {advice}")
    if not any(event["name"] == needs and event["ran"] for event in run.of("tool")):
        return Finding("bad_check", f"You have not tried yet. {advice}")
    return None
