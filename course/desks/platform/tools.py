"""The tools that the help desk and the on-call desk share. `caller` is bound by code, so no model sees it."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, Literal

from pydantic import StringConstraints

from course.desk import replaced
from course.desks.platform import records
from course.desks.platform.names import MOST_NAMED
from course.desks.platform.records import Environment, IncidentId, Record, Service, TicketId
from course.desks.platform.replies import status_line
from course.desks.platform.staff import APPROVERS, Caller
from course.policy import Finding
from course.run import Run
from course.safety.approvals import NeedsApproval, acting
from course.safety.roles import denial
from course.tools import Tool

Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Paragraph = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4_000)]

RESTART_HELPS = ("down", "wedged")
INSTEAD = {
    "saturated": "A restart would take capacity from a service that is short of it. Scale out instead: add replicas.",
    "degraded": "A restart would not remove the cause. Follow the incident's runbook instead.",
    "healthy": "A restart would only interrupt it. Read the logs for the symptom instead.",
}


def service_status(service: Service, environment: Environment = "production", *, caller: Caller) -> Record:
    """Report the state of one service in one environment (production or staging), with its open incident."""
    if not (row := records.service(caller.state, service, environment)):
        known = list(dict.fromkeys(records.service_names().values()))
        return {"found": False, "service": service, "environment": environment, "known_services": known}
    shown = {field: value for field, value in row.items() if field not in ("aliases", "after_restart")}
    here = records.incidents(caller.state, service=service, environment=environment)
    return shown | next(({"incident": each["id"]} for each in here if each["status"] != "resolved"), {})


def deploy_history(service: Service, environment: Environment | None = None, *, caller: Caller) -> list[Record]:
    """List a service's deploys, newest first, in one environment or in all."""
    rows = reversed(records.table("deploys"))
    return [row for row in rows if row["service"] == service and environment in (None, row["environment"])]


def list_incidents(
    status: Literal["active", "open", "monitoring", "resolved", "all"] = "active", *, caller: Caller
) -> list[Record]:
    """List incidents, the most severe first. Active means not resolved."""
    wanted = {"active": ("open", "monitoring"), "all": ("open", "monitoring", "resolved")}.get(status, (status,))
    rows = sorted(records.incidents(caller.state), key=lambda row: row["severity"])
    return [row for row in rows if row["status"] in wanted]


def get_incident(incident_id: IncidentId, *, caller: Caller) -> Record:
    """Look up an incident: its severity, status, service, environment and runbook."""
    return records.incident(caller.state, incident_id) or {"found": False, "incident_id": incident_id}


def get_ticket(ticket_id: TicketId, *, caller: Caller) -> Record:
    """Look up a help-desk ticket's status and latest update."""
    return records.ticket(caller.state, ticket_id) or {"found": False, "ticket_id": ticket_id}


def list_tickets(*, caller: Caller) -> list[Record]:
    """List the newest help-desk tickets of the person who is asking."""
    mine = "kind = 'ticket' AND json_extract(data, '$.owner') = ? ORDER BY rowid DESC LIMIT ?"
    filed = caller.state.records(mine, caller.user, MOST_NAMED)
    rows = filed + [row for row in reversed(records.table("tickets")) if row["owner"] == caller.user]
    return [{key: value for key, value in row.items() if key != "description"} for row in rows[:MOST_NAMED]]


def own_ticket(ticket_id: str, *, caller: Caller) -> Finding | None:
    row = records.ticket(caller.state, ticket_id)
    if row and caller.role != "sre" and row["owner"] != caller.user:
        return denial(f"{ticket_id} is not your ticket, and an employee may read only their own.")
    return None


def create_ticket(title: Title, description: Paragraph, *, caller: Caller) -> Record:
    """File a help-desk ticket, only if the user asks for one. Copy the title and description from their message."""
    title, description = caller.own_words(title, 120), caller.own_words(description, 4_000)
    with caller.state.transaction() as db:
        id = f"TKT-{2001 + db.execute('SELECT count(*) FROM records WHERE kind = ?', ['ticket']).fetchone()[0]}"
        row = {"id": id, "owner": caller.user, "status": "open", "title": title, "update": "Nobody has read it yet."}
        caller.state.put(db, "ticket", id, row | {"description": description})
        caller.audit(db, "acted", tool="create_ticket", arguments={"title": title}, ticket=id)
    return row


def restart_service(service: Service, environment: Environment, *, caller: Caller) -> Record:
    """Propose a restart that the user wants now. Nothing happens until a person approves."""
    with acting(caller, "restart_service", service=service, environment=environment) as db:
        # Checked once more under the lock: another approval of the same restart may have got here first.
        if finding := restart_warranted(service, environment, caller=caller):
            raise ValueError(finding.detail)
        row = records.starting("services", service=service, environment=environment) or {}
        caller.state.put(db, "service", f"{service} {environment}", row["after_restart"] | {"restarted": True})
    return {"service": service, "environment": environment, "restarted": True}  # Not whether it helped.


def restart_warranted(service: str, environment: str, *, caller: Caller) -> Finding | None:
    """The runbooks' conditions for a restart."""
    if not (row := records.service(caller.state, service, environment)):
        # The names are not repeated: a model chose them, and this goes out to the user.
        known = ", ".join(dict.fromkeys(records.service_names().values()))
        return unmet(f"That service was not found. The services, in production and staging, are {known}.")
    if row["status"] not in RESTART_HELPS:
        return unmet(f"The service {service} is {row['status']} in {environment}. {INSTEAD[row['status']]}")
    if "restarted" in row:
        return unmet(f"The service {service} is still {row['status']} after one restart. Roll back its latest deploy.")
    return None


def unmet(why: str) -> Finding:
    return Finding("precondition_failed", why, "refuse", f"{why} Nothing was changed.")


def case_for_restart(arguments: Record, run: Run, *, caller: Caller) -> tuple[str, list[str]]:
    """What the approver reads. Code writes it from a fresh read, so a model cannot talk anyone into a yes."""
    now = service_status(**arguments, caller=caller)
    lines = [f"I propose to restart {now['service']} in {now['environment']}.", status_line(now)]
    citations = [now["incident"]] if "incident" in now else []
    errors = [line for found in run.results("search_logs") for line in found if line["level"] == "error"]
    for line in [line for line in errors if arguments.items() <= line.items()][-1:]:
        lines.append(f'The last error in its log is "{line["message"]}".')
    runbook = citations and get_incident(citations[0], caller=caller)["runbook"]
    for read in run.results("get_runbook"):
        if read.get("id") == runbook and runbook not in citations:
            lines.append(f"{read['id']} ({read['title']}) says: {read['remedy']}")
            citations.append(read["id"])
    lines += [f"Not proposed: {e['error']}" for e in run.recent_calls if e["status"] == "precondition_failed"]
    asked = [each["name"] for each in run.latest.get("model", {}).get("calls", ())]
    if asked.count("restart_service") + asked.count("resolve_incident") > 1:
        lines.append("Each change needs its own approval. Any other is proposed once this one has worked.")
    return "\n".join(dict.fromkeys(lines)), citations


def bound(
    function: Callable[..., Any],
    caller: Caller,
    *,
    writes: bool = False,
    precondition: Callable[..., Finding | None] | None = None,
    case: Callable[..., tuple[str, list[str]]] | None = None,
) -> Tool:
    """A function as one caller's tool. With a `case` to put to a person, it needs approval."""
    tool = replaced(_described(function, writes), partial(function, caller=caller))
    if precondition:
        tool.precondition = partial(precondition, caller=caller)
    if case:
        tool.approval = NeedsApproval(tool.name, APPROVERS, partial(case, caller=caller), caller)
    return tool


@cache  # Reading a signature takes longer than most runs, and it is the same for every caller.
def _described(function: Callable[..., Any], writes: bool) -> Tool:
    tool = Tool(partial(function, caller=None), writes=writes)
    _ = tool.schema
    return tool


def platform_tools(caller: Caller) -> dict[str, Tool]:
    """The shared tools, by name."""
    tools = [
        bound(service_status, caller),
        bound(deploy_history, caller),
        bound(list_incidents, caller),
        bound(get_incident, caller),
        bound(list_tickets, caller),
        bound(get_ticket, caller, precondition=own_ticket),
        bound(create_ticket, caller, writes=True),
        bound(restart_service, caller, writes=True, precondition=restart_warranted, case=case_for_restart),
    ]
    return {tool.name: tool for tool in tools}
