"""The help desk's rules. Each returns a finding, or None when it has no objection."""

from typing import Any

from course.desks import platform
from course.desks.common import unanswered
from course.policy import Finding, Policy
from course.run import Run
from course.safety.screen import employee_needs_a_person


def lookups_answered(run: Run) -> Finding | None:
    """A search that failed is not a search that found nothing. Of several tries at one tool, the last counts."""
    return unanswered({event["name"]: event for event in run.recent_calls if event["ran"]}.values())


def one_ticket(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
    """Filing needs no approval, so a document that says "file 50 tickets" must get no further than one."""
    if name == "create_ticket" and run.results(name):
        return Finding("out_of_scope", "A conversation files one ticket at most.")
    return None


# Somebody else's documents may be about anything, security included, and no colleague of ours stands behind them.
DOCUMENTS_POLICY = Policy(on_run=(lookups_answered,))
POLICY = platform.POLICY.adding(on_run=(employee_needs_a_person, lookups_answered), on_call=(one_ticket,))
