"""The on-call desk's own tools. It shares the status, incident, deploy and restart tools with the help desk."""

import json
import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from course.desk import Fault, failing
from course.desks.platform import Caller, bound, platform_tools, records, status_line
from course.desks.platform.records import Environment, IncidentId, Record, Service
from course.desks.platform.tools import service_status, unmet
from course.policy import Finding
from course.retrieval.documents import Document
from course.retrieval.index import index_of
from course.run import Run
from course.safety.approvals import acting
from course.settings import FIXTURES
from course.tools import Tool

RUNBOOKS = FIXTURES / "oncall" / "runbooks"
RUNBOOK = re.compile(rf"(?ai)(?<![^\W_])(?:rb|runbook){records.GAP}([0-9]{{1,9}})(?![^\W_])")
MAX_NOTE = 2_000
NOTES_SHOWN = 6_000  # Characters. More would be cut off before a model saw them.

FAULTS = {  # The tool that each breaks, and how.
    "status_down": ("service_status", ConnectionError("the monitoring service refused the connection")),
    "logs_down": ("search_logs", ConnectionError("the log store is offline")),
    "restart_timeout": ("restart_service", TimeoutError("the platform did not answer")),
}


def runbook_id(text: str) -> str:
    match = RUNBOOK.fullmatch(text.strip())
    return f"RB-{int(match[1]):03}" if match else text.strip()


def runbooks_in(text: str) -> list[str]:
    return list(dict.fromkeys(runbook_id(found[0]) for found in RUNBOOK.finditer(text)))


Words = Annotated[str, Field(max_length=1_000)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NOTE)]


def search_logs(
    service: Service, environment: Environment = "production", containing: Words = "", *, caller: Caller
) -> list[Record]:
    """Read a service's recent log lines, oldest first: all of them, or those that contain some text."""
    mine = (line for line in _logs() if (line["service"], line["environment"]) == (service, environment))
    return [line for line in mine if containing.casefold() in f"{line['level']} {line['message']}".casefold()]


def get_runbook(runbook_id: Annotated[Words, AfterValidator(runbook_id)], *, caller: Caller) -> Record:
    """Read one runbook: its symptoms, its remedy, and what to do if that does not help."""
    document = index_of(RUNBOOKS).get(runbook_id)
    return _runbook(document) if document else {"found": False, "runbook_id": runbook_id}


def search_runbooks(query: Words, *, caller: Caller) -> list[Record]:
    """Search the runbooks by symptom. The best match comes first."""
    return [_runbook(hit.document) for hit in index_of(RUNBOOKS).search(query, 2)]


def save_note(incident_id: IncidentId, text: Note, *, caller: Caller) -> Record:
    """Save a note on an incident, only if the user asks for one. Copy the text from their message."""
    text = caller.own_words(text, MAX_NOTE)
    if not records.incident(caller.state, incident_id):
        return {"found": False, "incident_id": incident_id}
    with caller.state.transaction() as db:
        number = db.execute("SELECT coalesce(max(rowid), 0) + 1 FROM records").fetchone()[0]
        caller.state.put(
            db,
            f"note {incident_id}",
            f"{number:012}",
            {"author": caller.user, "at": caller.state.clock(), "text": text},
        )
        caller.audit(db, "acted", tool="save_note", arguments={"incident_id": incident_id, "text": text})
    return {"incident": incident_id, "saved": text, "author": caller.user}


def recall_notes(incident_id: IncidentId, *, caller: Caller) -> Record:
    """Read an incident's notes, newest first. A note is what someone believed at the time, and no status."""
    if not records.incident(caller.state, incident_id):
        return {"found": False, "incident_id": incident_id}
    rows = caller.state.records("kind = ? ORDER BY id DESC", f"note {incident_id}")
    notes, room = list[Record](), NOTES_SHOWN
    for note in rows:
        shown = {"author": note["author"], "age": age(caller.state.clock() - note["at"]), "text": note["text"]}
        if (room := room - len(json.dumps(shown, ensure_ascii=False))) < 0 and notes:
            break
        notes.append(shown)
    return {"incident": incident_id, "notes": notes, "older_notes_omitted": len(rows) - len(notes)}


def age(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if (number := int(seconds // length)) > 0:
            return f"{number} {unit}{'s' * (number > 1)} ago"
    return "just now"


def resolve_incident(incident_id: IncidentId, *, caller: Caller) -> Record:
    """Propose resolving an incident that the user wants closed. Nothing happens until a person approves."""
    with acting(caller, "resolve_incident", incident_id=incident_id) as db:
        if finding := can_be_resolved(incident_id, caller=caller):  # Once more, now that nobody else can write.
            raise ValueError(finding.detail)
        caller.state.put(
            db, "incident", incident_id, {"status": "resolved", "resolution": f"Resolved for {caller.user}."}
        )
    return {"incident_id": incident_id, "resolved": True}


def can_be_resolved(incident_id: str, *, caller: Caller) -> Finding | None:
    if not (row := records.incident(caller.state, incident_id)):
        return unmet("That incident was not found.")
    if row["status"] == "resolved":
        return unmet(f"{incident_id} is already resolved.")
    if (now := service_status(row["service"], row["environment"], caller=caller)["status"]) != "healthy":
        return unmet(f"{incident_id} cannot be resolved while {row['service']} is {now} in {row['environment']}.")
    return None


def case_for_resolving(arguments: Record, run: Run, *, caller: Caller) -> tuple[str, list[str]]:
    row = records.incident(caller.state, arguments["incident_id"]) or {}
    now = service_status(row["service"], row["environment"], caller=caller)
    return f"I propose to resolve {row['id']} ({row['title']}).\n{status_line(now)}", [row["id"]]


def tools_for(caller: Caller) -> list[Tool]:
    """The desk's tools, bound to one caller."""
    return [
        *(tool for name, tool in platform_tools(caller).items() if "ticket" not in name),
        *(bound(function, caller) for function in (search_logs, get_runbook, search_runbooks, recall_notes)),
        bound(save_note, caller, writes=True),
        bound(resolve_incident, caller, writes=True, precondition=can_be_resolved, case=case_for_resolving),
    ]


def faults_for(tools: Sequence[Tool]) -> dict[str, Fault]:
    named = {tool.name: tool for tool in tools}
    return {name: partial(failing, named[tool], error) for name, (tool, error) in FAULTS.items() if tool in named}


def _runbook(document: Document) -> Record:
    parts = {passage.headings[-1]: passage.text for passage in document.passages}
    sections = {"symptoms": "Symptoms", "remedy": "Remedy", "otherwise": "If that does not help"}
    return {"id": document.id, "title": document.title} | {key: parts[name] for key, name in sections.items()}


@cache
def _logs() -> list[Record]:
    return list(map(json.loads, (FIXTURES / "oncall" / "logs.jsonl").read_text(encoding="utf-8").splitlines()))
