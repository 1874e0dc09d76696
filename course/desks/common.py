"""The rules on a draft that every desk needs."""

from course.claims import unsupported
from course.policy import Draft, Finding, record_ids
from course.run import Run


def cites_what_it_read(draft: Draft, run: Run) -> Finding | None:
    if unread := sorted(set(draft.citations) - {*record_ids(run), *run.evidence}):
        return Finding("unsupported_claim", f"The draft cites {', '.join(unread[:5])}, which this run never read.")
    return None


def claims_are_supported(draft: Draft, run: Run) -> Finding | None:
    if faults := unsupported(draft.reply, list(run.evidence.values()), run.text):
        return Finding("unsupported_claim", f"{'; '.join(faults[:5])}. The draft is in the trace; do not send it.")
    return None
