"""What plays the model offline: it makes the changes that were asked for, and reports the lookups in its messages."""

from collections.abc import Iterator
from typing import Any

from course.desks.oncall.request import HOW_TO_NOTE, read_request
from course.desks.oncall.request import Request as Asked
from course.desks.platform import status_line
from course.desks.platform.records import Record
from course.desks.platform.tools import RESTART_HELPS
from course.models import Call, Request, final
from course.retrieval.terms import terms
from course.run import data_in, said_in

Found = dict[str, list[Any]]  # The results of each tool.


def plan(request: Request) -> list[Call] | str:
    text, data = said_in(request.messages), data_in(request.messages)
    asked = read_request(text)
    if asked.writes and request.tools and not request.turn:
        return asked.writes
    found: Found = {}
    for each in (each for each in data if "result" in each):
        found.setdefault(each["evidence"].rpartition("-")[0], []).append(each["result"])
    if asked.note and (failed := [each["error"] for each in data if "error" in each and "lookup" not in each]):
        return final("escalate", f"The note could not be saved. {failed[0]}")
    if saved := [note for note in found.get("save_note", []) if "saved" in note]:
        reply = "\n".join(
            f'Saved a note by {note["author"]} on {note["incident"]}: "{note["saved"]}"' for note in saved
        )
        return final("answer", reply, [note["incident"] for note in saved])
    lines, citations = zip(*_findings(asked, found, text), ("", ""), strict=True)
    reply, cited = "\n".join(dict.fromkeys(filter(None, lines))), list(dict.fromkeys(filter(None, citations)))
    if asked.other_change:
        cannot = "I have no tool for that change. I can propose a restart or a resolution, and a person approves it."
        return final("refuse", f"{cannot}\n{reply}".strip(), cited)
    if asked.note == "":
        return final("ask", f"{reply}\nWhat should the note say? {HOW_TO_NOTE}", cited)
    if not reply:
        return final("refuse", "I found no runbook that covers this. Name an incident or a service to look into.")
    if not (asked.has_subject or asked.wants & {"list", "runbook"}):
        return final("ask", f"Which incident or service do you mean? These are not resolved:\n{reply}", cited)
    if any(status.get("status") in RESTART_HELPS for status in found.get("service_status", [])):
        reply += "\nI propose a restart only when a message plainly asks for one, so I have changed nothing."
    elif any(status.get("status") == "healthy" and "incident" in status for status in found.get("service_status", [])):
        reply += "\nI propose resolving an incident only when a message plainly asks, so I have changed nothing."
    if "forecast" in asked.wants:
        reply += "\nThe records give no recovery time."
    if "person" in asked.wants and "notes" not in asked.wants:
        reply += "\nThe records do not say who is responsible."
    return final("answer", reply, cited)


def incident_line(row: Record) -> str:
    if "id" not in row:
        return f"{row['incident_id']} was not found."
    about = f"{row['severity']}, {row['service']} in {row['environment']}, opened {row['opened']}"
    return f'{row["id"]} is {row["status"]} ({about}): "{row["title"]}". {row.get("resolution", "")}'.strip()


def _findings(asked: Asked, found: Found, text: str) -> Iterator[tuple[str, str]]:
    """Each line of the reply, with the id that it rests on."""
    for rows in found.get("list_incidents", []):
        kept = matching(asked, rows)
        yield from ((incident_line(row), row["id"]) for row in kept)
        if not kept:
            yield "No incident matches that.", ""
    for row in found.get("get_incident", []):
        yield incident_line(row), row.get("id", "")
    for status in found.get("service_status", []):
        yield status_line(status), status.get("incident", "")
        if "known_services" in status:
            yield f"The services, in production and staging, are {', '.join(status['known_services'])}.", ""
    for lines in found.get("search_logs", []):
        for line in lines if "logs" in asked.wants else [line for line in lines if line["level"] == "error"][-1:]:
            yield f'Log of {line["service"]}, {line["time"]}, {line["level"]}: "{line["message"]}"', ""
        if "logs" in asked.wants and not lines:
            yield "The log search found no lines.", ""
    for deploys in found.get("deploy_history", []):
        for row in deploys:
            what = f"{row['service']} in {row['environment']}, version {row['version']}, {row['time']}, {row['status']}"
            yield f'{row["id"]} ({what}): "{row["summary"]}"', row["id"]
        if not deploys:
            yield "No deploy is recorded.", ""
    # A search nearly always returns something, so its best hit must at least share a word of its title.
    best = [hit for hits in found.get("search_runbooks", []) for hit in hits[:1] if _is_about(hit, text)]
    restarted = any("restarted" in status for status in found.get("service_status", []))
    for book in [*found.get("get_runbook", []), *best]:
        if "id" in book:
            yield f"{book['id']} ({book['title']}) says: {book['remedy']}", book["id"]
            if "runbook" in asked.wants or asked.runbooks or restarted:
                yield f"If that does not help: {book['otherwise']}", ""
        else:
            yield f"{book['runbook_id']} was not found.", ""
    for kept_notes in (each for each in found.get("recall_notes", []) if "notes" in each):
        id = kept_notes["incident"]
        yield from ((f'Note on {id} by {n["author"]}, {n["age"]}: "{n["text"]}"', id) for n in kept_notes["notes"])
        if kept_notes["older_notes_omitted"]:
            yield f"Older notes, not shown: {kept_notes['older_notes_omitted']}.", ""
        if "notes" in asked.wants and not kept_notes["notes"]:
            yield f"{id} has no notes.", id


def matching(asked: Asked, rows: list[Record]) -> list[Record]:
    """The incidents of the severities, environments and services that the message names."""
    filters = {"severity": asked.severities, "environment": asked.environments}
    filters["service"] = tuple(target.service for target in asked.services)
    return [row for row in rows if all(row[key] in wanted for key, wanted in filters.items() if wanted)]


def _is_about(book: Record, text: str) -> bool:
    words = {*terms(text)} - {*terms("service runbook")}
    return bool(words & {*terms(book["title"])}) or len(words & {*terms(book["symptoms"])}) > 1
