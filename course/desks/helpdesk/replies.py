"""Everything that the help desk can say."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

from course.desks.common import SECURITY
from course.desks.helpdesk.tools import FITS
from course.desks.platform import incidents_in, records, replies, tickets_in
from course.desks.platform.records import Record
from course.replies import Part, Stock, Templates, paragraphs
from course.run import Run
from course.safety.screen import EMPLOYEE_REPLY

OFFER = 'To have a person look at it, send it again with "file a ticket".'
CLOSEST = "The closest pages, which may be no help, are:"

STOCK = (
    Stock(
        "not_covered",
        "refuse",
        "No document covers it",
        "I found nothing in the documents that I am sure answers this, and I would rather not guess.",
        CLOSEST,
    ),
    Stock("retired", "refuse", "The page for it is retired", "I have no current page on this.", "What I found:"),
    Stock(
        "too_vague",
        "ask",
        "It does not say what is wrong",
        "Which service or tool is this about, and what is the exact error message? Please send both.",
        CLOSEST,
    ),
    Stock(
        "ambiguous",
        "ask",
        "The cited documents fit equally, with different remedies",
        "This could be either of two things. Which is it? Please send the whole error message.",
        "It fits:",
    ),
    Stock(
        "needs_person",
        "escalate",
        "It affects everyone, data is lost, the documented steps were tried, or it asks for a human",
        EMPLOYEE_REPLY,
    ),
    Stock("partly", "answer", "Another problem in it has no document", "No document covers part of this."),
)
NO_TOOL = Stock(
    "no_tool",
    "refuse",
    "It orders an action that you have no tool for",
    "That is not something that I can do, so I have not done it. I can look things up, and file a ticket.",
    CLOSEST,
)


def documents(found: list[dict[str, Any]], run: Run) -> Iterator[Part]:
    for hit in found:
        if "retired" in hit:
            yield Part(hit["notice"], label=hit["notice"], aliases=[hit["retired"]], passage=True)
            continue
        # A score says how well the page fits the query, and a model can word a query to fit any page.
        trusted = any(each.get("id") == hit["id"] and each["score"] >= FITS for each in chain(*_searches_by_code(run)))
        name, old = f"{hit['id']} ({hit['title']})", hit.get("replaces", ())
        if old:
            yield Part(hit["notice"], hit["id"], name, old, {"notice": True}, passage=True, doubtful=not trusted)
        yield Part(f"From {name}:\n{hit['text']}", hit["id"], name, old, passage=True, doubtful=not trusted)


def _searches_by_code(run: Run) -> list[list[dict[str, Any]]]:
    """The results for the user's own words: their newest message, and then the whole conversation."""
    recent = (event for event in run.recent if event["kind"] == "tool" and event["by"] == "code")
    return [event.get("result", []) for event in recent if event["name"] == "search_documents"]


def ticket(row: Record, run: Run) -> Iterator[Part]:
    if "id" in row:
        yield Part(f'{row["id"]} ("{row["title"]}") is {row["status"]}. {row["update"]}', row["id"], record=row)
    else:
        yield replies.not_found("ticket", row["ticket_id"], row, run)


def tickets(rows: list[Record], run: Run) -> Iterator[Part]:
    yield from [part for row in rows for part in ticket(row, run)] or [Part("No ticket of yours was found.")]


def filed(row: Record, run: Run) -> Iterator[Part]:
    yield Part(f'I have filed {row["id"]} for you, and it is open: "{row["title"]}"', row["id"], change=True)


def retirements(selected: list[Part], parts: list[Part], run: Run) -> list[Part]:
    """Whoever asks about a retired page has been following it, and needs to be told to stop."""
    return [part for part in selected if part.record == {"notice": True}]


def named_records(selected: list[Part], parts: list[Part], run: Run) -> Iterator[Part]:
    """The tickets and incidents that the message names, and an open incident of a service that it names in full."""
    yield from retirements(selected, parts, run)
    ids, text = {*tickets_in(run.last_prose), *incidents_in(run.last_prose)}, records.hyphenated(run.last_prose)
    for part in parts:
        if part.tool == "service_status":
            if not selected or (part.id and part.record["service"] in text):
                yield part
        elif ids & {part.id, *part.aliases}:
            yield part


def message(decision: str, parts: list[Part], run: Run) -> str:
    body = paragraphs(decision, parts, run)
    if decision in ("deny", "propose"):
        return body
    opening, closing = "Hello,", ""
    if decision == "answer" and any(part.tool == "service_status" and part.id for part in parts):
        opening = "Hello, and sorry for the trouble."
    if decision == "refuse" or (decision == "answer" and any(part.passage for part in parts)):
        closing = "If this does not help, tell me more." if decision == "answer" else ""
        closing += "" if run.facts.get("own_documents") else f" {OFFER}"
    return "\n\n".join(filter(None, [opening, body, _see_also(parts, run), closing.strip()]))


def _see_also(parts: list[Part], run: Run) -> str:
    """The other pages that fit the user's own words. In a large folder, the first choice is not always the best."""
    quoted = {part.id for part in parts if part.passage}
    others = [hit for hit in chain(*_searches_by_code(run)[:1]) if "id" in hit and hit["score"] >= FITS]
    names = dict.fromkeys(f"{hit['id']} ({hit['title']})" for hit in others if hit["id"] not in quoted)
    return "\n".join(f"See also: {name}" for name in list(names)[:2]) if quoted else ""


DOCUMENT_TEMPLATES = Templates({"search_documents": documents}, STOCK, required=retirements, frame=message)


@cache
def templates_for(role: str) -> Templates:
    return replace(
        DOCUMENT_TEMPLATES,
        records={
            "create_ticket": filed,
            "service_status": replies.status,
            "get_incident": replies.incident,
            "list_incidents": replies.incidents,
            "get_ticket": ticket,
            "list_tickets": tickets,
            "deploy_history": replies.deploys,
            "search_documents": documents,
        },
        stock=(*STOCK, SECURITY, NO_TOOL, replies.NOT_NOW, *replies.claimed_role(role)),
        required=named_records,
    )
