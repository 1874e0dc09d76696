"""The calls that code makes before any model is asked. Each is made as it is yielded, so the next can use it."""

import json
from collections.abc import Iterable, Iterator

from course.desks.helpdesk import reading
from course.desks.helpdesk.problems import CLEARLY, pieces, problems_in, subjects
from course.desks.helpdesk.rules import GUARDS
from course.desks.platform import (
    Caller,
    environment_of,
    environments_in,
    guarded_lookups,
    incidents_in,
    records,
    restarts_asked,
    services_in,
)
from course.desks.platform.rules import MOST_NAMED
from course.models import Call, call
from course.retrieval.index import Index
from course.retrieval.questions import shortened
from course.retrieval.relevance import by_keywords
from course.retrieval.terms import terms
from course.run import Run


def searches(text: str, index: Index) -> Iterator[Call]:
    for problem in problems_in(text, index) if subjects(text) or len(terms(text)) > 1 else ():  # Not for "help".
        yield call("search_documents", query=problem)


def to_search(run: Run, index: Index) -> str:
    """A follow-up that the documents answer as it stands is the question. Any other adds to what came before."""
    latest = shortened(run.latest.get("resume", {}).get("text", ""))
    return latest if subjects(latest) and _answered(latest, index) else shortened(run.text)


def _answered(text: str, index: Index) -> bool:
    return any(hit.margin >= CLEARLY for hit in index.search(text, 1, by_keywords))


def afresh(calls: Iterable[Call], run: Run) -> Iterator[Call]:
    """Only this turn's searches count towards its answer, so a trailing space keeps each from being a repeat."""
    for each in calls:
        padding = " " * len(run.of("resume")) if each.name == "search_documents" else ""
        yield call(each.name, query=json.loads(each.arguments)["query"] + padding) if padding else each


def document_lookups(run: Run, index: Index) -> Iterator[Call]:
    """Over someone else's documents, searching is all that there is to do."""
    return afresh(searches(to_search(run, index), index), run)


def required_lookups(run: Run, index: Index, caller: Caller) -> Iterator[Call]:
    yield from guarded_lookups(run)
    if GUARDS.screen(run):
        return  # It is settled, and nothing may be filed or proposed on the way out.
    text = shortened(run.text)
    if restarts := restarts_asked(run.text):
        yield from (call("restart_service", **each._asdict()) for each in restarts[:MOST_NAMED] if not run.proposal)
    elif reading.wants_a_ticket(text) and not run.results("create_ticket"):
        if title := reading.ticket_title(text):
            yield call("create_ticket", title=title, description=text[:4_000])
    else:
        yield from _records(text, run, caller)
        yield from afresh(_documents(to_search(run, index), run, index), run)


def _documents(text: str, run: Run, index: Index) -> Iterator[Call]:
    question = reading.for_the_documents(text, index)
    vague = reading.is_vague(question) and (run.evidence or reading.reports_trouble(question))
    failed = [rows[0] for rows in run.results("deploy_history") if rows and rows[0]["status"] == "failed"]
    stuck = [row["status"] for row in run.results("service_status") if row.get("status") in ("wedged", "saturated")]
    if vague and failed:  # The message gave no error, but the record does.
        yield call("search_documents", query=f"deploy failed: {failed[0]['summary'].partition(':')[0]}")
    elif stuck and (reading.reports_trouble(text) or reading.asks_status(text)) and not reading.about_deploys(text):
        # Wedged and saturated look alike from outside, so the status chooses the runbook and the wording does not.
        yield call("search_documents", query=stuck[0])
        for problem in filter(reading.asks_how, problems_in(question, index)):
            yield call("search_documents", query=problem)
    elif not vague:
        yield from searches(question or text, index)


def _records(text: str, run: Run, caller: Caller) -> Iterator[Call]:
    if reading.about_own_tickets(text):
        for id in _own_tickets(caller)[:MOST_NAMED]:
            yield call("get_ticket", ticket_id=id)
    now = records.incidents(caller.state, environment="production") if reading.about_any_outage(text) else []
    for id in incidents_in(text)[:MOST_NAMED] or [row["id"] for row in now if row["status"] != "resolved"]:
        yield call("get_incident", incident_id=id)
    for service in reading.services_to_check(text)[:3]:
        named = environments_in(text)[:2]
        for environment in named or [environment_of(service, text) if reading.reports_trouble(text) else "production"]:
            yield call("service_status", service=service, environment=environment)
        unwell = any(row["service"] == service and "incident" in row for row in run.results("service_status"))
        if any(reading.about_deploys(piece) and (unwell or service in services_in(piece)) for piece in pieces(text)):
            yield call("deploy_history", service=service, environment=named[0] if len(named) == 1 else None)


def _own_tickets(caller: Caller) -> list[str]:
    """Newest first."""
    query = "SELECT id FROM records WHERE kind = 'ticket' AND json_extract(data, '$.owner') = ? ORDER BY rowid DESC"
    filed = [row["id"] for row in caller.state.rows(query, caller.user)]
    return filed + [row["id"] for row in reversed(records.table("tickets")) if row["owner"] == caller.user]
