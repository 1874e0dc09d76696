"""Everything that the on-call desk can say. An engineer at three in the morning wants facts, so it does not greet."""

from collections.abc import Iterator
from functools import cache

from course.desks.common import SECURITY
from course.desks.oncall.lookups import diagnosis
from course.desks.oncall.tools import MAX_NOTE, runbooks_in
from course.desks.platform import Target, incidents_in, replies, targets_in
from course.desks.platform.records import Record
from course.models import Call
from course.policy import HOLDING_REPLY
from course.replies import Part, Stock, Templates
from course.run import Run

IN_DETAIL = 2  # A reply about more incidents than this is a list, and diagnoses none.
OPTIONAL = {"search_logs": "The logs", "get_runbook": "A runbook", "recall_notes": "The notes"}

STOCK = (
    Stock(
        "out_of_remit",
        "refuse",
        "It is about no incident, service or runbook of ours",
        "I have nothing on that. I work on incidents: their services, logs, runbooks and notes. "
        "Name one, or ask which are open.",
    ),
    Stock(
        "no_tool",
        "refuse",
        "It orders an action that you have no tool for",
        "I have no tool for that, so I have not done it. I can look into an incident, save a note, "
        "and propose a restart or a resolution for a person to approve.",
        "If it helps, see:",
    ),
    Stock(
        "unclear_request",
        "ask",
        "It does not say which incident or service",
        "Which incident or service do you mean, and is that in production or in staging?",
        "These are not resolved:",
    ),
    Stock(
        "unclear_note",
        "ask",
        "A note lacks its text",
        f'What should the note say? Write "Note on", the id, a colon and up to {MAX_NOTE:,} characters.',
    ),
    Stock("needs_person", "escalate", "It asks for a human, or a change failed", HOLDING_REPLY),
    SECURITY,
    replies.NOT_NOW,
    Stock("no_forecast", "answer", "It asks when something will be fixed", "The records give no recovery time."),
    Stock("no_owner", "answer", "It asks who is responsible", "The records do not say who is responsible."),
)


def logs(lines: list[Record], run: Run) -> Iterator[Part]:
    for line in lines:
        yield Part(f'Log of {line["service"]}, {line["time"]}, {line["level"]}: "{line["message"]}"', record=line)
    if not lines:
        yield Part("One search of the logs found nothing.")


def runbook(book: Record, run: Run, passage: bool = False) -> Iterator[Part]:
    if "id" in book:
        name = f"{book['id']} ({book['title']})"
        text = f"{name} says: {book['remedy']}\nIf that does not help: {book['otherwise']}"
        yield Part(text, book["id"], name, record=book, passage=passage)
    else:
        yield replies.not_found("runbook", book["runbook_id"], book, run)


def runbooks(books: list[Record], run: Run) -> Iterator[Part]:
    yield from (part for book in books for part in runbook(book, run, passage=True))


def notes(kept: Record, run: Run) -> Iterator[Part]:
    """A note is what somebody believed, so it is always shown as theirs."""
    if "notes" in kept:
        id = kept["incident"]
        lines = [f'Note on {id} by {note["author"]}, {note["age"]}: "{note["text"]}"' for note in kept["notes"]]
        lines += [f"Older notes, not shown: {kept['older_notes_omitted']}."] if kept["older_notes_omitted"] else []
        yield Part("\n".join(lines) or f"{id} has no notes.", record=kept)


def saved(note: Record, run: Run) -> Iterator[Part]:
    if "saved" in note:
        text = f'Saved a note by {note["author"]} on {note["incident"]}: "{note["saved"]}"'
        yield Part(text, note["incident"], change=True)
    else:
        yield Part("The note was not saved: that incident was not found.", change=True)


def _cited_incidents(selected: list[Part]) -> list[str]:
    ids = list(dict.fromkeys(part.id for part in selected if part.tool in ("get_incident", "list_incidents")))
    return list(filter(None, ids)) if len(ids) <= IN_DETAIL else []


def diagnosis_behind(selected: list[Part], run: Run) -> Iterator[Call]:
    """An incident that the model picked from the list gets the same lookups as one that the message names."""
    return diagnosis(_cited_incidents(selected), [], run)


def whole_diagnosis(selected: list[Part], parts: list[Part], run: Run) -> Iterator[Part]:
    """For each subject: its incident, status and notes, and its last error and runbook while it is unwell."""
    if any(part.change for part in parts):
        return  # The message was about the note.
    text = run.last_prose
    ids = {*incidents_in(text), *_cited_incidents(selected), *runbooks_in(text)}
    records = [part for part in parts if part.record]
    incidents = [part.record for part in records if part.tool == "get_incident" and part.id]
    targets = {*targets_in(text), *(_target(row) for row in incidents if row["id"] in ids)}
    statuses = [part for part in records if part.tool == "service_status" and _target(part.record) in targets]
    ids |= {part.id for part in statuses if part.id}
    unwell = {_target(part.record) for part in statuses if part.record.get("status", "healthy") != "healthy"}
    ids |= {row["runbook"] for row in incidents if row["id"] in ids and _target(row) in unwell}
    errors = {_target(p.record): p for p in records if p.tool == "search_logs" and p.record["level"] == "error"}
    yield from statuses
    yield from (errors[target] for target in unwell & errors.keys())
    yield from (p for p in records if p.tool in ("get_incident", "get_runbook") and ids & {p.id, *p.aliases})
    yield from (p for p in records if p.tool == "recall_notes" and p.record["incident"] in ids and p.record["notes"])


def _target(record: Record) -> Target:
    return Target(record["service"], record["environment"])


def report(decision: str, parts: list[Part], run: Run) -> str:
    """One fact a line. A lookup that failed is named, so that its silence is not taken for good news."""
    last = {event["name"]: event["status"] for event in run.recent_calls if event["ran"] and event["name"] in OPTIONAL}
    gaps = [f"{OPTIONAL[name]} could not be read." for name in last if last[name] != "ok" and decision == "answer"]
    return "\n".join(dict.fromkeys([*(part.text for part in parts), *gaps]))


@cache
def templates_for(role: str) -> Templates:
    return Templates(
        records={
            "save_note": saved,
            "list_incidents": replies.incidents,
            "get_incident": replies.incident,
            "service_status": replies.status,
            "search_logs": logs,
            "deploy_history": replies.deploys,
            "get_runbook": runbook,
            "search_runbooks": runbooks,
            "recall_notes": notes,
        },
        stock=(*STOCK, *replies.claimed_role(role)),
        lookups=diagnosis_behind,
        required=whole_diagnosis,
        frame=report,
    )
