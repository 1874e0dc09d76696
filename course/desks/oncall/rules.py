"""The on-call desk's rules, on top of the platform's. Each returns a finding, or None when it has no objection."""

from course.desks import platform
from course.desks.common import unanswered
from course.desks.platform import incidents_in, services_in
from course.desks.platform.names import MOST_NAMED
from course.policy import Finding
from course.run import Run

REQUIRED = ("list_incidents", "get_incident", "service_status")


def few_enough(run: Run) -> Finding | None:
    if max(len(incidents_in(run.last_prose)), len(services_in(run.last_prose))) > MOST_NAMED:
        reply = f"I can look into {MOST_NAMED} incidents or services at a time. Which ones should I start with?"
        return Finding("unclear_request", reply, "ask", reply)
    return None


def dependencies_answered(run: Run) -> Finding | None:
    """Unknown is not healthy. A diagnosis can stand without logs or notes, and then says that it lacks them."""
    return unanswered(event for event in run.recent_calls if event["by"] == "code" and event["name"] in REQUIRED)


POLICY = platform.POLICY.adding(on_run=(few_enough, dependencies_answered))
