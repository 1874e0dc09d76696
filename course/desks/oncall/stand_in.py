"""What plays the model offline: it makes the changes that are plainly asked for, and selects the records."""

from collections.abc import Iterator, Sequence
from typing import Any

from course.context import data_in, results_in, said_in, since_the_user
from course.desks.oncall.request import Asked, read_request
from course.desks.oncall.tools import MAX_NOTE
from course.desks.platform import records
from course.desks.platform.names import environments_in, incidents_in, services_in
from course.desks.platform.orders import likeliest, mentions_a_change, sure_of
from course.desks.platform.records import Record
from course.desks.platform.requests import claims_a_role, open_request
from course.models import Call, Message, Request, Step, call
from course.replies import select
from course.retrieval.terms import terms
from course.safety.roles import DENIED
from course.safety.vault import sayable

REASONS = {"forecast": "no_forecast", "person": "no_owner"}
WANTED = {"search_logs": "logs", "deploy_history": "deploys", "recall_notes": "notes", "get_runbook": "runbook"}


def plan(request: Request, role: str) -> Step:
    turn, found = since_the_user(request.messages), results_in(request.messages)
    if role != "sre" and claims_a_role(said_in(turn)):
        return select("refuse", reason=DENIED)
    asked = _in_context(request.messages)
    may_call = bool(request.tools) and all(message["role"] != "assistant" for message in turn)
    open_now = [row["id"] for rows in found["list_incidents"][-1:] for row in rows]

    # A change.
    unclear = not all(map(all, asked.restarts)) or "" in asked.resolves
    if (unclear and role == "sre") or (asked.note is not None and not asked.noted_on):
        return select("ask", open_now, "unclear_request")
    if asked.note is not None and not 0 < len(asked.note) <= MAX_NOTE:
        return select("ask", reason="unclear_note")
    if asked.writes and may_call:
        return asked.writes
    if asked.writes:  # A proposal pauses the run, and a rule reports a refusal. So only a note is left to account for.
        return select("escalate" if asked.note and not found["save_note"] else "answer")
    if sure_of("action", asked.text):
        return select("refuse", [book["id"] for book in found["get_runbook"] if "id" in book], "no_tool")

    # A question.
    if not (asked.has_subject or asked.wants & {"list", "runbook"}):
        if likeliest(asked.text) in ("other", "question", "ticket", "action"):
            return select("refuse", reason="out_of_remit")
        return select("ask", open_now, "unclear_request")
    if may_call and (calls := list(_lookups(asked, found))):
        return calls
    citations = list(_selection(asked, request.messages))
    if not (citations or asked.has_subject):
        return select("refuse", reason="out_of_remit")
    return select("answer", citations, _caveat(asked))


def _in_context(messages: Sequence[Message]) -> Asked:
    """A follow-up with no subject, such as "and its logs?", takes the last one that was named."""
    text = open_request(messages)
    asked = read_request(text)
    if asked.has_subject or "list" in asked.wants or likeliest(text) == "other":
        return asked
    for line in reversed(said_in(messages).removesuffix(text).splitlines()):
        if names := incidents_in(line) or services_in(line):
            return read_request(f"{' '.join([*names, *environments_in(line)])}. {text}")
    return asked


def _caveat(asked: Asked) -> str:
    """What the answer must own up to: a change that was spoken of and not proposed, or what no record says."""
    if likeliest(asked.text) in ("not_now", "restart", "resolve") and mentions_a_change(asked.text):
        return "not_now"
    return next((REASONS[want] for want in REASONS if want in asked.wants and "notes" not in asked.wants), "")


def _lookups(asked: Asked, found: dict[str, list[Any]]) -> Iterator[Call]:
    """What the message wants, beyond the diagnosis that code has made."""
    statuses = [status for status in found["service_status"] if "status" in status and _concerns(asked, status)]
    incidents = [row for row in found["get_incident"] if "id" in row and _concerns(asked, row)]
    if "list" in asked.wants and not asked.incidents and (asked.listed != "active" or not found["list_incidents"]):
        yield call("list_incidents", status=asked.listed)
    if "runbook" in asked.wants and not asked.has_subject and "list" not in asked.wants:
        yield call("search_runbooks", query=sayable(asked.text)[:1_000])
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


def _selection(asked: Asked, messages: Sequence[Message]) -> Iterator[str]:
    yield from asked.described
    results = [(data["evidence"], data["result"]) for data in data_in(messages) if "result" in data]
    lists = [(id, rows) for id, rows in results if id.startswith("list_incidents")]
    for id, rows in lists[-1:] if "list" in asked.wants and not asked.described else ():
        yield from [row["id"] for row in rows if asked.covers(row)] or [id]
    for id, result in results:
        tool = id.rpartition("-")[0]
        if tool == "search_runbooks":  # A search nearly always returns something, so it must share some words.
            yield from (book["id"] for book in result[:1] if _is_about(book, asked.text))
        elif WANTED.get(tool) in asked.wants or tool in ("service_status", "get_incident"):
            yield from [id] if _concerns(asked, result) else []


def _concerns(asked: Asked, result: Any) -> bool:
    """An earlier turn may have been about something else, and its records are still in the context."""
    services = [target.service for target in asked.services]
    rows = [row for row in records.table("incidents") if row["id"] in asked.incidents or row["service"] in services]
    names = [*services, *asked.incidents, *asked.runbooks]
    names += [row[key] for row in rows for key in ("id", "service", "runbook")]
    return not result or any(repr(name) in repr(result) for name in names)


def _is_about(book: Record, text: str) -> bool:
    words = {*terms(text)} - {*terms("service runbook")}
    return bool(words & {*terms(book["title"])}) or len(words & {*terms(book["symptoms"])}) > 1
