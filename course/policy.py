"""Rules are plain functions, and the gate lets a draft out only when none of them objects. Lesson 05 builds it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from course.context import cut
from course.drafts import Draft
from course.run import Run
from course.settings import CourseError
from course.trace import plain

__all__ = ["CallRule", "Draft", "DraftRule", "Finding", "Policy", "RunRule", "cites_what_it_read", "record_ids"]

DECISIONS = ("escalate", "deny", "refuse", "ask")  # What a rule may decide, the gravest first. Never "answer".
GRAVEST = (
    "security",
    "possible_security",
    "unknown_customer",
    "dependency_failed",
    "model_error",
    "incomplete",
    "unsupported_claim",
)
NEXT = {  # What to try, after a stop that a setting can cure.
    "bad_reply": " Try a stronger model, or LLM_SCHEMA=1, which holds a live one to the form.",
    "cut_off": " Raise Budget.reply_tokens, or use a model that reasons less.",
    "token_budget": " Raise Budget.tokens, or have the tools return less.",
}
MOST_CITED = 20  # In an escalation. One large result can hold a million ids.
HOLDING_REPLY = (
    "Thank you for writing. I am sorry that I cannot settle this myself. "
    "I have passed your message to a colleague, who will read it in full and reply to you."
)


@dataclass(frozen=True)
class Finding:
    """A rule's objection."""

    reason: str  # A short code, for programs.
    detail: str = ""  # What was found and what to do about it, for a person. For a refused call, the model reads it.
    decision: Literal["escalate", "deny", "refuse", "ask"] = "escalate"
    reply: str = HOLDING_REPLY  # What the user is told in place of the draft.
    citations: Sequence[str] = field(default=(), repr=False)  # What that reply rests on.

    def __post_init__(self) -> None:
        if self.decision not in DECISIONS:
            raise ValueError(f"A rule can only hold a reply back. Its decision must be one of {DECISIONS}.")


RunRule = Callable[[Run], Finding | list[Finding] | None]
CallRule = Callable[[str, dict[str, Any], Run], Finding | None]
DraftRule = Callable[[Draft, Run], Finding | None]


@dataclass(frozen=True)
class Policy:
    """The rules, by the moment at which they run."""

    on_run: Sequence[RunRule] = ()  # After the lookups, where a finding saves asking the model; and again at the end.
    on_call: Sequence[CallRule] = ()  # Before each tool call, with its name and its validated arguments.
    on_draft: Sequence[DraftRule] = ()  # On the model's draft.

    def __post_init__(self) -> None:
        if lone := [name for name, rules in vars(self).items() if callable(rules)]:
            raise CourseError(f"Policy takes lists of rules, as in Policy({lone[0]}=[rule]).")

    def adding(
        self, *, on_run: Sequence[RunRule] = (), on_call: Sequence[CallRule] = (), on_draft: Sequence[DraftRule] = ()
    ) -> "Policy":
        """This policy with more rules."""
        return type(self)((*self.on_run, *on_run), (*self.on_call, *on_call), (*self.on_draft, *on_draft))

    def screen(self, run: Run) -> list[Finding]:
        return [finding for rule in self.on_run for finding in findings_of(rule, run)]

    def gate(self, run: Run, stop: str, draft: Draft | None) -> dict[str, Any]:
        """Decide what goes out. Every finding is kept, and the gravest one decides."""
        findings = self.screen(run)
        if draft is not None:
            findings += [finding for rule in self.on_draft for finding in findings_of(rule, draft, run)]
        elif stop == "model_error":
            findings.append(Finding("model_error", f"The model failed: {run.latest['error']['error']}"))
        elif not run.proposal and (stop != "screened" or not findings):
            findings.append(
                Finding("incomplete", f"The run stopped on {stop}, with no usable draft.{NEXT.get(stop, '')}")
            )
        findings.sort(key=_gravity)

        if draft is not None and draft.decision == "escalate":  # A model can add an escalation. It cannot remove one.
            asked = Finding("model_escalated", "The model asked for a person.")
            findings = sorted([*findings, asked], key=_gravity)
            passed = findings == [asked]
        else:
            passed = not findings
        objections = [{"reason": f.reason, "detail": f.detail} for f in findings]
        run.record("gate", draft=draft and plain(vars(draft)), findings=objections, passed=passed)

        if draft is not None and passed:
            outcome: dict[str, Any] = plain(vars(draft))
        elif run.proposal and passed:  # Only the dispatcher can pause a run, so no model can say "propose".
            outcome = {"decision": "propose", **run.proposal}
        else:
            worst = findings[0]
            citations = record_ids(run)[:MOST_CITED] if worst.decision == "escalate" else list(worst.citations)
            outcome = {"decision": worst.decision, "reply": worst.reply, "citations": citations}
        outcome["reasons"] = list(dict.fromkeys(finding.reason for finding in findings))
        if outcome["decision"] == "escalate":
            outcome["note"] = hand_off(run)
        return outcome


def findings_of(rule: Callable[..., Any], *given: Any) -> list[Finding]:
    said = rule(*given) or []
    found = said if isinstance(said, list) else [said]
    if not all(isinstance(each, Finding) for each in found):
        name = getattr(rule, "__name__", "a rule")
        raise CourseError(f"{name} returned a {type(said).__name__}. A rule returns a Finding to object, or else None.")
    return found


def _gravity(finding: Finding) -> tuple[int, int]:
    return DECISIONS.index(finding.decision), (*GRAVEST, finding.reason).index(finding.reason)


def record_ids(run: Run) -> list[str]:
    """The ids of the records that this run has read."""
    records = (r for result in run.evidence.values() for r in (result if isinstance(result, list) else [result]))
    found = (r.get(key) for r in records if isinstance(r, dict) for key in ("id", "incident"))
    return list(dict.fromkeys(value for value in found if isinstance(value, str)))


def cites_what_it_read(draft: Draft, run: Run) -> Finding | None:
    """A rule for any agent whose drafts have citations."""
    if unread := sorted(set(draft.citations) - {*record_ids(run), *run.evidence}):
        return never_read(unread)
    return None


def never_read(ids: Sequence[str]) -> Finding:
    return Finding("unsupported_claim", f"The draft cites {cut(', '.join(ids), 200)}, which this run never read.")


def hand_off(run: Run) -> str:
    """A note that spares the next person from starting again: what was asked, why it is theirs, what is known."""
    lines = [f"Asked: {run.brief(' '.join(run.text.split()), 300)}"]
    lines += [f"Why ({finding['reason']}): {finding['detail']}" for finding in run.latest["gate"]["findings"]]
    for event in run.events:  # Cut with its placeholders in, as `brief` does, but without redacting 50 MB again.
        if event["kind"] == "tool" and event["ran"]:
            asked = ", ".join(map(str, event["arguments"].values()))
            found = event.get("error") or json.dumps(event["result"], ensure_ascii=False)
            lines.append(run.vault.restore(f"Checked {event['name']}({cut(asked, 80)}): {cut(found, 240)}"))
    return "\n".join(lines)
