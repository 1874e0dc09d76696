"""Approve or reject a proposal, and let its run go on.

From here on no model is asked. Whether the action happened, and whether it helped, is read and not composed, so the
report is true whichever model made the proposal, and it needs no provider to be reachable.
"""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from course.budget import Budget
from course.desk import Desk, with_faults
from course.desks.oncall.tools import faults_for, tools_for
from course.desks.platform import DEFAULT_USER, ROLES, Caller, State, auditor, incident_line, status_line
from course.models import Call, Request, call
from course.policy import Draft, Finding, Policy
from course.run import Run
from course.safety.approvals import Approval, decide
from course.settings import default_trace
from course.trace import Event, Listener, appending

GUARDED = {"restart_service": "The restart of", "resolve_incident": "The resolution of"}
_DONE = Draft("answer", "")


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
    state = State(home, clock)
    approver = Caller(user, role, state)
    with_faults([], faults_for(tools_for(approver)), faults)  # A misspelt fault must not cost the approval,
    with appending(state.home / default_trace().name):  # and nor must an unwritable trace.
        pass

    def objection(approval: Approval) -> str | None:
        tools = {tool.name: tool for tool in tools_for(Caller(approval.requester, approval.role, state))}
        if (tool := tools.get(approval.tool)) is None:
            return f"{approval.id} is for {approval.tool}, which is not a tool of the on-call desk."
        finding = tool.precondition and tool.precondition(**approval.arguments)
        return f"{approval.id} no longer applies. {finding.detail}" if finding else None

    return _go_on(decide(approver, id, True, why, objection), state, faults, watch)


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
    state = State(home, clock)
    return _go_on(decide(Caller(user, role, state), id, False, why), state, (), watch)


def code(request: Request) -> str:
    """It gives the rest of the run its `model` in the trace. Unlike a stand-in, no live model takes its place."""
    raise AssertionError("no model is asked after a decision")


def _go_on(approval: Approval, state: State, faults: Iterable[str], watch: Listener | None) -> Run:
    requester, spent = Caller(approval.requester, approval.role, state), approval.run.spent
    desk = Desk(
        name="oncall",
        instructions="",
        stand_in=code,
        tools=(tools := tools_for(requester)),
        faults=faults_for(tools),
        # However much the diagnosis spent, an approved action and the look at its result must still fit.
        budget=Budget(tool_calls=spent["tool_calls"] + 12, retries=spent["retries"] + 2),
        lookups=partial(_carry_out, approval),
        steps=lambda agent, model, door, run: ("awaiting_approval", None) if run.proposal else ("finished", _DONE),
        policy=Policy(on_run=[_went_wrong], on_call=[ROLES.role_allows]),
        writer=_report,
        watch=auditor(requester),
    )
    agent = desk.agent(model=code, faults=faults, home=state.home, clock=state.clock, watch=watch)
    verdict = {"approval": approval.id, "verdict": approval.status, "by": approval.approver, "why": approval.why}
    return agent.resume(approval.run, decided=verdict)


def _carry_out(approval: Approval, run: Run) -> Iterator[Call]:
    if approval.status != "approved":
        return
    yield call(approval.tool, **approval.arguments)
    if approval.tool == "restart_service":
        yield call("service_status", **approval.arguments)
        for status in _fresh(run, "service_status"):
            yield from [call("get_incident", incident_id=status["incident"])] if "incident" in status else []
    else:
        yield call("get_incident", **approval.arguments)
        for row in _fresh(run, "get_incident"):
            yield call("service_status", service=row["service"], environment=row["environment"])
    if _went_wrong(run):
        yield from [call("get_runbook", runbook_id=row["runbook"]) for row in _fresh(run, "get_incident")]
    else:  # "Restart it, then resolve the incident" needs a second approval.
        tried = [
            (e["name"], e["arguments"]) for e in run.of("tool") if e["ran"] or e["status"] == "precondition_failed"
        ]
        held_up = [(e["name"], e["arguments"]) for e in run.of("tool") if e["status"] == "paused"]
        for name, arguments in held_up:
            if name in GUARDED and (name, arguments) not in tried and not run.proposal:
                yield Call(name, json.dumps(arguments))


def _since_resuming(run: Run) -> list[Event]:
    start = max(n for n, event in enumerate(run.events) if event["kind"] == "resume")
    return [event for event in run.events[start:] if event["kind"] == "tool"]


def _fresh(run: Run, tool: str) -> list[Any]:
    return [event["result"] for event in _since_resuming(run) if event["name"] == tool and event["status"] == "ok"]


def _went_wrong(run: Run) -> Finding | None:
    if run.facts["decided"]["verdict"] == "rejected":
        return Finding("rejected", "A person rejected the proposal.", "refuse", "The action was not taken.")
    action, statuses = _since_resuming(run)[0], _fresh(run, "service_status")
    if action["status"] == "outcome_unknown":
        reply = "It was not sent again. Read the status before you ask for another."
        return Finding("outcome_unknown", action["error"], reply=reply)
    if action["status"] != "ok":
        return Finding("not_carried_out", action["error"], "refuse", "Nothing was changed.")
    if not statuses:
        reply = "The status could not be read, so I do not know whether it helped. A person needs to check."
        return Finding("dependency_failed", "No usable answer from service_status. Check by hand.", reply=reply)
    if statuses[0]["status"] != "healthy":
        advice = [f" {book['id']} says: {book['otherwise']}" for book in _fresh(run, "get_runbook")]
        reply = f"The restart did not help, so this needs a person.{''.join(advice)}"
        return Finding("not_recovered", status_line(statuses[0]), reply=reply)
    return None


def _report(outcome: dict[str, Any], draft: Draft | None, run: Run) -> dict[str, Any]:
    """However the run ends, its reply begins with what was decided, what was done and what a fresh read showed."""
    decided, calls = run.facts["decided"], _since_resuming(run)
    why = f': "{decided["why"]}"' if decided["why"] else "."
    lines = [f"{decided['approval']} was {decided['verdict']} by {decided['by']}{why}"]
    for action in calls[:1]:
        what = f"{GUARDED[action['name']]} {' in '.join(action['arguments'].values())}"
        ended = {"ok": "was carried out.", "outcome_unknown": "gave no answer: outcome unknown."}
        lines.append(f"{what} {ended.get(action['status']) or 'was not carried out. ' + action['error']}")
    lines += [f"Read afresh: {status_line(status)}" for status in _fresh(run, "service_status")]
    lines += [f"Read afresh: {incident_line(row)}" for row in _fresh(run, "get_incident")]
    lines += [f"Not done: {event['error']}" for event in calls[1:] if event["status"] == "precondition_failed"]
    read = [row["id"] for tool in ("get_incident", "get_runbook") for row in _fresh(run, tool)]
    reply = "\n".join(lines if outcome["decision"] == "answer" else [*lines, outcome["reply"]])
    return outcome | {"reply": reply, "citations": list(dict.fromkeys([*read, *outcome["citations"]]))}
