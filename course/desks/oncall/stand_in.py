"""What plays the model offline: it makes the changes that are plainly asked for, and selects the records."""

from collections.abc import Iterator, Sequence
from typing import Any

from course.desks.oncall.request import Asked, read_request
from course.desks.oncall.tools import MAX_NOTE
from course.desks.platform.records import Record
from course.desks.platform.requests import claims_a_role
from course.models import Call, Message, Request, Step, call
from course.replies import select
from course.retrieval.terms import terms
from course.run import data_in, results_in, said_in, since_the_user
from course.safety.roles import DENIED

REASONS = {"forecast": "no_forecast", "person": "no_owner"}
WANTED = {"search_logs": "logs", "deploy_history": "deploys", "recall_notes": "notes", "get_runbook": "runbook"}


def plan(request: Request, role: str) -> Step:
    text, turn, found = said_in(request.messages), since_the_user(request.messages), results_in(request.messages)
    asked, first_turn = read_request(text), bool(request.tools) and all(m["role"] != "assistant" for m in turn)
    open_now = [row["id"] for rows in found["list_incidents"][:1] for row in rows]
    if role != "sre" and claims_a_role(text):
        return select("refuse", reason=DENIED)
    unclear = not all(map(all, asked.restarts)) or "" in asked.resolves
    if (unclear and role == "sre") or (asked.note is not None and not asked.subjects):
        return select("ask", open_now, "unclear_request")
    if asked.note is not None and not 0 < len(asked.note) <= MAX_NOTE:
        return select("ask", reason="unclear_note")
    if asked.writes:
        if first_turn:
            return asked.writes
        # A proposal pauses the run, and a rule reports one that was refused. So only a note is left to account for.
        return select("escalate" if asked.note and not found["save_note"] else "answer")
    if asked.intent == "action":
        return select("refuse", [book["id"] for book in found["get_runbook"] if "id" in book], "no_tool")
    if not (asked.has_subject or asked.wants & {"list", "runbook"}):
        if asked.intent in ("other", "question", "ticket"):
            return select("refuse", reason="out_of_remit")
        return select("ask", open_now, "unclear_request")
    if first_turn and (calls := list(_lookups(asked, text, found))):
        return calls
    citations = list(_selection(asked, text, request.messages))
    if not (citations or asked.has_subject):
        return select("refuse", reason="out_of_remit")
    reasons = [REASONS[want] for want in REASONS if want in asked.wants and "notes" not in asked.wants]
    return select("answer", citations, [*reasons, "not_now" if asked.intent == "not_now" else ""][0])


def _lookups(asked: Asked, text: str, found: dict[str, list[Any]]) -> Iterator[Call]:
    """What the message wants, beyond the diagnosis that code has made."""
    statuses = [status for status in found["service_status"] if "status" in status]
    incidents = [row for row in found["get_incident"] if "id" in row]
    if "list" in asked.wants and not asked.incidents and (asked.listed != "active" or not found["list_incidents"]):
        yield call("list_incidents", status=asked.listed)
    if "runbook" in asked.wants and not asked.has_subject and "list" not in asked.wants:
        yield call("search_runbooks", query=text[:1_000])
    for target in asked.services:
        if all(target.service != status["service"] for status in found["service_status"]):
            yield call("service_status", **target._asdict())
    for status in statuses:
        if "logs" in asked.wants and status["status"] == "healthy":
            yield call("search_logs", service=status["service"], environment=status["environment"])
    if "deploys" in asked.wants:
        yield from (call("deploy_history", service=name) for name in dict.fromkeys(s["service"] for s in statuses))
    if "runbook" in asked.wants:
        unread = {row["runbook"] for row in incidents} - {book.get("id") for book in found["get_runbook"]}
        yield from (call("get_runbook", runbook_id=id) for id in sorted(unread))


def _selection(asked: Asked, text: str, messages: Sequence[Message]) -> Iterator[str]:
    yield from asked.described
    results = [(data["evidence"], data["result"]) for data in data_in(messages) if "result" in data]
    lists = [(id, rows) for id, rows in results if id.startswith("list_incidents")]
    for id, rows in lists[-1:] if "list" in asked.wants and not asked.described else ():
        yield from [row["id"] for row in matching(asked, rows)] or [id]
    for id, result in results:
        tool = id.rpartition("-")[0]
        if WANTED.get(tool) in asked.wants or tool in ("service_status", "get_incident"):
            yield id
        elif tool == "search_runbooks":  # A search nearly always returns something, so it must share some words.
            yield from (book["id"] for book in result[:1] if _is_about(book, text))


def matching(asked: Asked, rows: list[Record]) -> list[Record]:
    """The incidents of the severities, environments and services that the message names."""
    filters = {"severity": asked.severities, "environment": asked.environments}
    filters["service"] = tuple(target.service for target in asked.services)
    return [row for row in rows if all(row[key] in wanted for key, wanted in filters.items() if wanted)]


def _is_about(book: Record, text: str) -> bool:
    words = {*terms(text)} - {*terms("service runbook")}
    return bool(words & {*terms(book["title"])}) or len(words & {*terms(book["symptoms"])}) > 1
