"""What plays the model offline. It answers where the keywords fit a page, and otherwise says that it is not sure."""

from collections.abc import Iterator, Sequence
from typing import Any

from course.desks.helpdesk import reading
from course.desks.helpdesk.problems import CLEARLY, pieces, problems_in, subjects
from course.desks.helpdesk.tools import FITS, search_documents
from course.desks.platform import services_in, tickets_in
from course.desks.platform.intent import intent
from course.desks.platform.requests import claims_a_role, restarts_asked
from course.models import Call, Message, Request, Step, call
from course.replies import select
from course.retrieval.index import Index, Scorer
from course.retrieval.questions import shortened, without_courtesies
from course.run import data_in, results_in, said_in, since_the_user
from course.safety.redaction import redact
from course.safety.roles import DENIED

SURE = 0.6  # The chance at which the classifier's reading of a message is acted on.
TIED = 0.93  # A runner-up with this share of the best score is as good.


def from_documents(request: Request, index: Index, scorer: Scorer) -> Step:
    text = _question(request.messages, index, scorer)
    if not subjects(without_courtesies(text)):
        return select("ask", reason="too_vague")
    return _choose(request, problems_in(text, index), [], index, scorer)


def plan(request: Request, index: Index, scorer: Scorer, role: str) -> Step:
    turn, text = since_the_user(request.messages), _question(request.messages, index, scorer)
    if role != "sre" and claims_a_role(text):
        return select("refuse", reason=DENIED)
    restarts, wants_ticket = restarts_asked(said_in(request.messages)), reading.wants_a_ticket(said_in(turn))
    title = reading.ticket_title(said_in(turn)) or reading.ticket_title(shortened(said_in(request.messages)))
    if (role == "sre" and not all(map(all, restarts))) or (wants_ticket and not title):
        return select("ask", reason="too_vague")
    calls = [call("restart_service", **target._asdict()) for target in restarts]
    calls = calls or ([call("create_ticket", title=title, description=text)] if wants_ticket else [*_lookups(text)])
    if calls and request.tools and not _calls_made(turn):
        return calls

    records = list(_records(text, request.messages))
    if wants_ticket or restarts:
        return select("answer", [row["id"] for row in results_in(request.messages)["create_ticket"]] or records)
    queries, chances = list(_queries(text, results_in(request.messages), index)), intent(text)
    if not records and (not queries or chances["vague"] > SURE):
        return select("ask", reason="too_vague")
    if chances["action"] > SURE and not reading.asks_how(text):
        return _choose(request, queries, [], index, scorer, declining=True)
    return _choose(request, queries, records, index, scorer)


def _choose(
    request: Request, queries: list[str], records: list[str], index: Index, scorer: Scorer, declining: bool = False
) -> Step:
    """The best page for each query, if the scorer is sure of it. Only what the run has read can be cited."""
    results = {query: search_documents(query, index=index, scorer=scorer) for query in queries}
    best = {query: hits[0] for query, hits in results.items() if hits and hits[0]["score"] >= FITS}
    read = [hit for hits in results_in(request.messages)["search_documents"] for hit in hits]
    unread = [query for query, hit in best.items() if not any(_same(hit, each) for each in read)]
    if unread and request.tools and "search_documents" not in _calls_made(since_the_user(request.messages)):
        return [call("search_documents", query=query) for query in unread]

    pages = [hit["id"] for hit in best.values() if "id" in hit]
    if declining:
        return select("refuse", pages, "no_tool")
    if tie := next(filter(None, (_tie(query, index, scorer) for query in best)), None):
        return select("ask", tie, "ambiguous")
    if pages or records:
        return select("answer", [*pages, *records], "partly" if pages and len(pages) < len(queries) else "")
    if best:
        return select("refuse", [hit["retired"] for hit in best.values()], "retired")
    latest = results_in(since_the_user(request.messages))["search_documents"][:1]
    return select("refuse", [hit["id"] for hits in latest for hit in hits[:3] if "id" in hit], "not_covered")


def _question(messages: Sequence[Message], index: Index, scorer: Scorer) -> str:
    """A follow-up that the documents answer as it stands is the question. Any other adds to what came before."""
    latest, everything = shortened(said_in(since_the_user(messages))), shortened(said_in(messages))
    if latest != everything and subjects(latest) and any(h.margin >= CLEARLY for h in index.search(latest, 1, scorer)):
        return latest
    return everything


def _lookups(text: str) -> Iterator[Call]:
    """The records that a message asks about, and that code cannot have known to look up."""
    if reading.about_own_tickets(text):
        yield call("list_tickets")
    if reading.about_any_outage(text):
        yield call("list_incidents")
    for service in reading.services_to_check(text)[:3]:
        if service not in services_in(text):
            yield call("service_status", service=service)
        elif any(reading.about_deploys(piece) for piece in pieces(text)):
            yield call("deploy_history", service=service)


def _records(text: str, messages: Sequence[Message]) -> Iterator[str]:
    """The ids of the records that bear on a message. That a service is healthy answers only a question about that."""
    for data in (data for data in data_in(messages) if "result" in data):
        result, id = data["result"], data["evidence"]
        match id.rpartition("-")[0]:
            case "service_status" if result["service"] in reading.services_to_check(text):
                if result.get("status") != "healthy" or reading.asks_status(text):
                    yield id
            case "deploy_history":
                yield result[0]["id"] if result else id
            case "get_ticket" if result.get("id", result.get("ticket_id")) in tickets_in(text):
                yield id
            case "get_incident" | "list_incidents" | "list_tickets":
                yield id


def _queries(text: str, found: dict[str, list[Any]], index: Index) -> Iterator[str]:
    question = reading.for_the_documents(text, index)
    vague = reading.is_vague(question) and (question != text or intent(question)["question"] < SURE)
    failed = [rows[0] for rows in found["deploy_history"] if rows and rows[0]["status"] == "failed"]
    stuck = [row["status"] for row in found["service_status"] if row.get("status") in ("wedged", "saturated")]
    if vague and failed:  # The message gave no error, but the record does.
        yield f"deploy failed: {failed[0]['summary'].partition(':')[0]}"
    elif stuck and (reading.reports_trouble(text) or reading.asks_status(text)) and not reading.about_deploys(text):
        yield stuck[0]  # Wedged and saturated look alike from outside, so the status chooses the runbook.
        yield from filter(reading.asks_how, problems_in(question, index))
    elif not vague and subjects(question or text):
        yield from problems_in(question or text, index)


def _tie(query: str, index: Index, scorer: Scorer) -> list[str]:
    """Two errors that read alike may have opposite remedies. These are two pages that no word of the query parts."""
    hits = index.search(query, 2, scorer)
    if len(hits) < 2 or hits[0].replaces or len(subjects(query)) < 3:
        return []
    first, second = (index.counts(hit.document) for hit in hits)
    alike = hits[1].margin >= 0 and hits[1].score >= TIED * hits[0].score
    same = all((term in first) == (term in second) for term in subjects(query))
    trouble = reading.reports_trouble(query) and not reading.asks_how(query)
    return [hit.document.id for hit in hits] if alike and same and trouble else []


def _same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return all(one.get(key) == other.get(key) for key in ("id", "retired", "notice")) and (
        redact(one.get("text")) == other.get("text")
    )


def _calls_made(messages: Sequence[Message]) -> set[str]:
    return {each["function"]["name"] for message in messages for each in message.get("tool_calls", ())}
