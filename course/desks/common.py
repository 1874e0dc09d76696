"""The rules that every desk needs."""

from collections.abc import Iterable

from course.claims import unsupported
from course.policy import Draft, Finding, record_ids
from course.run import Run
from course.trace import Event


def unanswered(required: Iterable[Event]) -> Finding | None:
    """Object if any of these tool events brought no result, or the status "unknown": unknown is not healthy."""
    failed = dict.fromkeys(event["name"] for event in required if event["status"] != "ok" or _unknown(event["result"]))
    if failed:
        return Finding("dependency_failed", f"No usable answer from {', '.join(failed)}. Check by hand.")
    return None


def _unknown(result: object) -> bool:
    return isinstance(result, dict) and result.get("status") == "unknown"


def cites_what_it_read(draft: Draft, run: Run) -> Finding | None:
    if unread := sorted(set(draft.citations) - {*record_ids(run), *run.evidence}):
        return Finding("unsupported_claim", f"The draft cites {', '.join(unread[:5])}, which this run never read.")
    return None


def claims_are_supported(draft: Draft, run: Run) -> Finding | None:
    if faults := unsupported(draft.reply, list(run.evidence.values()), run.text):
        return Finding("unsupported_claim", f"{'; '.join(faults[:5])}. The draft is in the trace; do not send it.")
    return None
