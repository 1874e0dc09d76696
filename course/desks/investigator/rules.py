"""The investigator's rules, and a writer that sends a report whatever became of the draft."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, get_args

from course.desks.investigator.checks import Kind, sound_check
from course.desks.investigator.claims import Claim, Rejected, fault_in, verified
from course.desks.investigator.diagnosis import Confidence, Diagnosis, diagnose
from course.desks.investigator.observations import changes, observations, suspects
from course.desks.investigator.report import Report, as_text, gaps
from course.policy import Draft, Finding, Policy
from course.run import Run
from course.safety.judge import objection

QUERIES_A_CALL = 2
MOST_CLAIMS = 40  # From one draft.


# On a call.


def two_at_a_time(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
    """A model that asks for everything at once has spent its attempts before it has learned anything."""
    asked = {call["id"] for call in run.latest.get("model", {}).get("calls", ())}
    ran = sum(event["ran"] and not event.get("free") and event["id"] in asked for event in run.of("tool"))
    if ran >= QUERIES_A_CALL and name not in ("open_check", "close_check"):
        return Finding("too_many", f"At most {QUERIES_A_CALL} queries a call. Read their results first.")
    return None


def no_second_try(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
    """The dispatcher has already retried what was worth a retry."""
    for event in run.of("tool"):
        if event["ran"] and event["status"] != "ok" and (event["name"], event["arguments"]) == (name, arguments):
            return Finding("repeat", f"This already ended in {event['status']}. Report it as an unknown.")
    return None


def looks_at_evidence(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
    held = [id for id, result in run.evidence.items() if result["kind"] not in ("look", "check")]
    if name == "look" and arguments["evidence"] not in held:
        return Finding("unknown_evidence", f"The saved evidence is: {', '.join(held) or 'none'}.")
    return None


# On the draft. A finding's words go out in the hand-off note, so none repeats what the model wrote.


def claims_hold(draft: Draft, run: Run) -> Finding | None:
    claims = enumerate(_report(draft).claims[:MOST_CLAIMS], 1)
    faults = [
        f"Claim {n} has the {fault}." for n, c in claims if (fault := fault_in(c, run.evidence, run.facts["scope"]))
    ]
    if set(draft.citations) - set(run.evidence):
        faults.append("A citation is not evidence of this run.")
    return Finding("unsupported_claim", " ".join(faults[:5])) if faults else None


def cause_is_shown(draft: Draft, run: Run) -> Finding | None:
    if (cause := _report(draft).cause) not in ("unknown", diagnose(run.evidence).cause):
        return Finding("unsupported_claim", "The evidence does not show the cause that the draft names.")
    available = run.facts["available"]
    needed = ["latency-1"] * ("latency" in available["metrics"]) + ["traces-1"] * available["traces"]
    if cause == "nothing_wrong" and set(needed) - set(run.evidence):
        return Finding("unsupported_claim", "An all-clear needs the latency metric and the traces, where they exist.")
    return None


def settled_here(draft: Draft, run: Run) -> Finding | None:
    """With no cause, or with one in another service, a person takes over."""
    cause = _report(draft).cause
    if cause in ("slow_dependency", "retries") and not cause_is_shown(draft, run):
        return Finding("other_service", "The extra time is in another service. Send its owners this report.")
    return Finding("incomplete", "No cause was established. Start from the unknowns.") if cause == "unknown" else None


def sources_answered(draft: Draft, run: Run) -> Finding | None:
    """A source that was never exported is only a gap. One that broke needs someone to look at it."""
    broken = [
        e["name"] for e in run.of("tool") if e["ran"] and not e.get("error", "Unavailable").startswith("Unavailable")
    ]
    if broken and _report(draft).cause == "unknown":
        return Finding("dependency_failed", f"No answer from {', '.join(dict.fromkeys(broken))}.")
    return None


def write_report(outcome: dict[str, Any], draft: Draft | None, run: Run, own_words: bool = False) -> dict[str, Any]:
    """Whatever the gate decides, what goes out is built from checked parts. The draft itself stays in the trace."""
    report, shown = _report(draft), diagnose(evidence := run.evidence)
    stands = set(outcome["reasons"]) <= {"other_service", "model_escalated"} and report.cause == shown.cause
    found = shown if stands or shown.cause == "unknown" else Diagnosis(statement="This run established no cause.")
    claims = _verified([*report.claims[:MOST_CLAIMS], *observations(evidence)], run)
    unknowns = [*found.doubts, *gaps(run)]
    if draft is None or "unsupported_claim" in outcome["reasons"]:
        unknowns.insert(0, "What the cause is: the model gave no report that passed the checks.")
    result = {
        "suspects": suspects(evidence),
        "cause": found.cause,
        "confidence": min(found.confidence, report.confidence, key=get_args(Confidence).index),
        "hypothesis": found.statement,
        "changes": list(changes(evidence)),
        "claims": [vars(claim) for claim in claims],
        "unknowns": list(dict.fromkeys(unknowns)),
    }
    if own_words and stands and (words := " ".join(report.reply.split())):
        why = objection(words, as_text(result), run)
        result |= {"own_words": f"Not sent. {why}"} if why else {"own_words": "Sent.", "hypothesis": words}
    if "note" in outcome:  # The usual note quotes raw results, and a log line is anyone's text.
        findings = run.latest["gate"]["findings"]
        result["note"] = "\n".join(f"Why ({each['reason']}): {each['detail']}" for each in findings)
    citations = [id for id, each in evidence.items() if each["kind"] in get_args(Kind) and each["found"]]
    return outcome | result | {"reply": as_text(result), "citations": citations}


def _verified(claims: Iterable[Claim], run: Run) -> list[Claim]:
    kept: dict[str, Claim] = {}
    for claim in claims:
        with suppress(Rejected):
            true = verified(claim, run.evidence, run.facts["scope"])
            kept.setdefault(str([true.evidence, true.metric, true.labels, true.statistic, true.start, true.end]), true)
    return list(kept.values())


def _report(draft: Draft | None) -> Report:
    return draft if isinstance(draft, Report) else Report("escalate", "")


POLICY = Policy(
    on_call=(two_at_a_time, no_second_try, looks_at_evidence, sound_check),
    on_draft=(claims_hold, cause_is_shown, settled_here, sources_answered),
)
