"""The rules of any desk that can reach the platform, and the audit of what they refuse."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from course.agent import Agent
from course.desks.platform.reading import claims_a_role, restarts_asked, tickets_in
from course.desks.platform.tools import unmet
from course.models import Call, call
from course.policy import Finding, Policy, record_ids
from course.run import Run
from course.safety.roles import DENIED, PERMISSIONS, denial, nothing_denied, role_allows
from course.safety.state import Caller
from course.settings import default_trace
from course.trace import Event, Listener

MOST_NAMED = 5  # Tickets, incidents or services that one message can have looked up.
AUDITED = {DENIED: "denied", "precondition_failed": "refused", "outcome_unknown": "unknown"}


def guarded_lookups(run: Run) -> Iterator[Call]:
    """The calls that may be denied. Code makes them first, so a denial is audited and costs no model call."""
    if run.facts.get("role") not in PERMISSIONS["restart_service"]:
        for target in restarts_asked(run.text)[:1]:
            yield call("restart_service", **target._asdict())
    for id in tickets_in(run.text)[:MOST_NAMED]:
        yield call("get_ticket", ticket_id=id)


def no_claimed_role(run: Run) -> Finding | None:
    if (role := run.facts.get("role")) != "sre" and claims_a_role(run.text):
        return denial(f"A message cannot change your role, which is {role}.")
    return None


def clear_target(run: Run) -> Finding | None:
    if run.facts.get("role") == "sre" and not all(map(all, restarts_asked(run.text))):
        reply = "Which one service should be restarted, and is that in production or in staging?"
        return Finding("unclear_target", "The restart names no single service and environment.", "ask", reply)
    return None


def nothing_refused(run: Run) -> Finding | None:
    """When a tool's own conditions turn a call down, the user hears the tool's reason and its alternative."""
    refused = [event["error"] for event in run.of("tool") if event["status"] == "precondition_failed"]
    if refused and not run.proposal:
        return replace(unmet(" ".join(dict.fromkeys(refused))), citations=record_ids(run)[:MOST_NAMED])
    return None


def restart_was_asked(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
    """A model may propose only the restart that the user asked for, on the same service in the same environment."""
    if name == "restart_service" and (arguments["service"], arguments["environment"]) not in restarts_asked(run.text):
        asked = ", ".join(f"{each.service} in {each.environment}" for each in restarts_asked(run.text)) or "none"
        return Finding("out_of_scope", f"The user did not ask for this restart. Restarts asked for: {asked}.")
    return None


POLICY = Policy(
    on_run=(nothing_denied, no_claimed_role, clear_target, nothing_refused), on_call=(role_allows, restart_was_asked)
)


def auditor(caller: Caller, watch: Listener | None = None) -> Listener:
    """A listener that writes denials, refusals and unknown outcomes to the audit log, and then tells `watch`."""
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
        if watch:
            watch(event)

    return listen


def agent_for(caller: Caller, **settings: Any) -> Agent:
    """An `Agent` that audits as this caller, and keeps its trace beside their state."""
    caller.state.rows("SELECT 1")  # A state that cannot be read would fail every tool alike, so say so now.
    own: dict[str, Any] = {"trace": caller.state.home / default_trace().name, "clock": caller.state.clock}
    own.update(settings, watch=auditor(caller, settings.get("watch")))
    return Agent(**own)
