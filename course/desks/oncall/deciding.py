"""Decide a proposal on the platform, and then read whether the action helped."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from course.agent import Agent
from course.desk import Desk
from course.desks.oncall.tools import faults_for, tools_for
from course.desks.platform import DEFAULT_USER, ROLES, Caller, State, incident_line, status_line
from course.models import Call, call
from course.policy import Finding, Policy
from course.run import Run
from course.safety.approvals import Approval, find
from course.safety.deciding import Sequel, code, decide, since_the_decision
from course.trace import Listener

GUARDED = {"restart_service": "The restart of", "resolve_incident": "The resolution of"}


def approve(
    id: str,
    why: str,
    user: str = DEFAULT_USER,
    role: str = "employee",
    *,
    home: str | Path | None = None,
    clock: Callable[[], float] = time.time,
    faults: Iterable[str] = (),
    watch: Listener | None = None,
) -> Run:
    """Approve a proposal from any desk, carry it out and look at the result. Raises `ApprovalError` if it cannot be."""
    person = Caller(user, role, State(home, clock))
    return decide(_agent(id, person.state, faults, watch), id, True, why, person.user, person.role, {}, SEQUEL)


def reject(
    id: str,
    why: str = "",
    user: str = DEFAULT_USER,
    role: str = "sre",
    *,
    home: str | Path | None = None,
    clock: Callable[[], float] = time.time,
    watch: Listener | None = None,
) -> Run:
    """Reject a proposal. Its run ends on `refuse`, with nothing changed, so the role need not be spelled out."""
    person = Caller(user, role, State(home, clock))
    return decide(_agent(id, person.state, (), watch), id, False, why, person.user, person.role, {}, SEQUEL)


def _agent(id: str, state: State, faults: Iterable[str], watch: Listener | None) -> Agent:
    """The platform's tools, bound to the person who asked."""
    found = find(state, id)
    tools = tools_for(Caller(found.requester, found.role, state) if found and not found.agent else Caller(state=state))
    policy = Policy(on_call=[ROLES.role_allows])
    desk = Desk(name="oncall", instructions="", stand_in=code, tools=tools, faults=faults_for(tools), policy=policy)
    return desk.agent(faults=faults, home=state.home, clock=state.clock, watch=watch)


def _read_afresh(approval: Approval, run: Run) -> Iterator[Call]:
    if approval.tool == "restart_service":
        yield call("service_status", **approval.arguments)
        for status in _fresh(run, "service_status"):
            yield from [call("get_incident", incident_id=status["incident"])] if "incident" in status else []
    else:
        yield call("get_incident", **approval.arguments)
        for row in _fresh(run, "get_incident"):
            yield call("service_status", service=row["service"], environment=row["environment"])
    if _not_recovered(run):
        yield from [call("get_runbook", runbook_id=row["runbook"]) for row in _fresh(run, "get_incident")]


def _fresh(run: Run, tool: str) -> list[Any]:
    return [event["result"] for event in since_the_decision(run) if event["name"] == tool and event["status"] == "ok"]


def _not_recovered(run: Run) -> Finding | None:
    if not (statuses := _fresh(run, "service_status")):
        reply = "The status could not be read, so I do not know whether it helped. A person needs to check."
        return Finding("dependency_failed", "No usable answer from service_status. Check by hand.", reply=reply)
    if statuses[0]["status"] != "healthy":
        advice = [f" {book['id']} says: {book['otherwise']}" for book in _fresh(run, "get_runbook")]
        reply = f"The restart did not help, so this needs a person.{''.join(advice)}"
        return Finding("not_recovered", status_line(statuses[0]), reply=reply)
    return None


def _readings(run: Run) -> list[str]:
    lines = [*map(status_line, _fresh(run, "service_status")), *map(incident_line, _fresh(run, "get_incident"))]
    return [f"Read afresh: {line}" for line in lines]


SEQUEL = Sequel(
    subject=lambda approval: f"{GUARDED[approval.tool]} {' in '.join(approval.arguments.values())}",
    lookups=_read_afresh,
    rule=_not_recovered,
    lines=_readings,
    citations=lambda run: [row["id"] for tool in ("get_incident", "get_runbook") for row in _fresh(run, tool)],
)
