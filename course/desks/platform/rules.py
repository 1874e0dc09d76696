"""The rules of any desk that can reach the platform, and the audit of what they refuse."""

from dataclasses import replace

from course.desks.platform.names import MOST_NAMED
from course.desks.platform.staff import ROLES, Caller
from course.desks.platform.tools import unmet
from course.policy import Finding, Policy, record_ids
from course.run import Run
from course.safety.roles import DENIED, nothing_denied
from course.safety.screen import security_report
from course.trace import Event, Listener

AUDITED = {DENIED: "denied", "precondition_failed": "refused", "outcome_unknown": "unknown"}


def nothing_refused(run: Run) -> Finding | None:
    """When a tool's own conditions turn a call down, the user hears the tool's reason and its alternative."""
    refused = [event["error"] for event in run.recent if event.get("status") == "precondition_failed"]
    if refused and not run.proposal:
        return replace(unmet(" ".join(dict.fromkeys(refused))), citations=record_ids(run)[:MOST_NAMED])
    return None


POLICY = Policy(on_run=(security_report, nothing_denied, nothing_refused), on_call=(ROLES.role_allows,))


def auditor(caller: Caller) -> Listener:
    """A listener that writes denials, refusals and unknown outcomes to the audit log."""
    denied = set()  # Runs whose denial is in the log already.

    def listen(event: Event) -> None:
        if event["kind"] == "tool" and event["status"] in AUDITED:
            about = {"tool": event["name"], "arguments": event["arguments"], "why": event["error"]}
            with caller.state.transaction() as db:
                caller.audit(db, AUDITED[event["status"]], **about, run=event["run"])
            if event["status"] == DENIED:
                denied.add(event["run"])
        elif event["kind"] == "end" and event.get("decision") == "deny" and event["run"] not in denied:
            with caller.state.transaction() as db:
                caller.audit(db, "denied", why=event["reply"].partition(" Nothing was")[0], run=event["run"])

    return listen
