"""What more than one desk needs."""

from collections.abc import Iterable

from course.policy import Finding, cites_what_it_read
from course.replies import Stock
from course.safety.judge import claims_are_supported
from course.safety.screen import SECURITY_REPLY
from course.trace import Event

__all__ = ["SECURITY", "cites_what_it_read", "claims_are_supported", "unanswered"]

# For a report that the danger screen missed and the model noticed.
SECURITY = Stock(
    "security",
    "escalate",
    "A break-in, leak, theft or phishing is reported or suspected",
    SECURITY_REPLY,
)
UNCHECKED = (
    "I am sorry: a system that I need to check is not answering, and I would rather not guess. "
    "I have passed your message to a colleague, who will reply to you."
)


def unanswered(required: Iterable[Event]) -> Finding | None:
    """Object if any of these tool events brought no result, or the status "unknown": unknown is not healthy."""
    failed = dict.fromkeys(event["name"] for event in required if event["status"] != "ok" or _unknown(event["result"]))
    if failed:
        return Finding(
            "dependency_failed", f"No usable answer from {', '.join(failed)}. Check by hand.", reply=UNCHECKED
        )
    return None


def _unknown(result: object) -> bool:
    return isinstance(result, dict) and result.get("status") == "unknown"
