"""What plays the model offline. It answers where the keywords fit a page, and otherwise says that it is not sure."""

from collections.abc import Iterator, Sequence
from typing import Any

from course.context import data_in, results_in, said_in, since_the_user
from course.desks.helpdesk import reading
from course.desks.helpdesk.problems import CLEARLY, pieces, problems_in, subjects
from course.desks.helpdesk.tools import FITS, search_documents
from course.desks.platform import incidents_in, services_in, tickets_in
from course.desks.platform.orders import likeliest, mentions_a_change, sure_of
from course.desks.platform.requests import claims_a_role, open_request, restarts_asked
from course.models import Call, Message, Request, Step, call
from course.replies import select
from course.retrieval.index import Index, Scorer
from course.retrieval.questions import shortened, without_courtesies, without_private
from course.retrieval.terms import words
from course.safety.roles import DENIED

TIED = 0.93  # A runner-up with this share of the best score is as good.


def from_documents(request: Request, index: Index, scorer: Scorer) -> Step:
    text = _question(request.messages, index, scorer)
    if not subjects(without_courtesies(text)):
        return select("ask", reason="too_vague")
    return _choose(request, problems_in(text, index), [], index, scorer)


def plan(request: Request, index: Index, scorer: Scorer, role: str) -> Step:
    turn, text = since_the_user(request.messages), _question(request.messages, index, scorer)
    if role != "sre" and claims_a_role(said_in(turn)):
        return select("refuse", reason=DENIED)
    may_call = bool(request.tools) and not _calls_made(turn)
    if restarts := restarts_asked(open_request(request.messages)):
        if role == "sre" and not all(map(all, restarts)):
            return select("ask", reason="too_vague")
        calls = [call("restart_service", **target._asdict()) for target in restarts]
        return calls if may_call else select("refuse")  # The tool has said no, and a rule passes on its reason.
    if reading.wants_a_ticket(open_request(request.messages)):
        return _file(request.messages, may_call)
    if may_call and (calls := list(_lookups(text))):
        return calls

    records, queries = list(_records(text, request.messages)), list(_queries(text, results_in(request.messages), index))
    if not records and (not queries or sure_of("vague", text)):
        return select("ask", _closest(turn) if len(subjects(text)) > 1 else [], "too_vague")
    if sure_of("action", text) and not (reading.asks_how(text) or _is_a_title(text, index)):
        return _declined(request, queries, index, scorer)
    return _choose(request, queries, records, index, scorer)


def _file(messages: Sequence[Message], may_call: bool) -> Step:
    """A ticket about the newest message, or about the conversation if that says only "file a ticket"."""
    for text in said_in(since_the_user(messages)), said_in(messages):
        if title := reading.ticket_title(shortened(text)):
            if may_call:
                return [call("create_ticket", title=title, description=shortened(without_private(text)))]
            filed = [row["id"] for row in results_in(since_the_user(messages))["create_ticket"]]
            return select("answer", filed) if filed else select("escalate", reason="needs_person")
    return select("ask", reason="too_vague")


def _declined(request: Request, queries: list[str], index: Index, scorer: Scorer) -> Step:
    """An order that no tool can carry out. A page may still say how to do it."""
    read = {hit.get("id") for hits in results_in(request.messages)["search_documents"] for hit in hits}
    pages = [hit["id"] for hit in _best(queries, index, scorer).values() if "id" in hit and hit["id"] in read]
    return select("refuse", pages, "no_tool")


def _choose(request: Request, queries: list[str], records: list[str], index: Index, scorer: Scorer) -> Step:
    """Select the best page for each query. Only what the run has read can be cited, so it may search first."""
    best, turn = _best(queries, index, scorer), since_the_user(request.messages)
    read = [hit for hits in results_in(request.messages)["search_documents"] for hit in hits]
    unread = [query for query, hit in best.items() if not any(_same(hit, each) for each in read)]
    if unread and request.tools and "search_documents" not in _calls_made(turn):
        return [call("search_documents", query=without_private(query)) for query in unread]

    if tie := next(filter(None, (_tie(query, index, scorer) for query in best)), None):
        return select("ask", tie, "ambiguous")
    pages = [hit["id"] for hit in best.values() if "id" in hit]
    if records and sure_of("not_now", said_in(turn)):
        return select("answer", [*pages, *records], "not_now")
    if pages or records:
        return select("answer", [*pages, *records], "partly" if pages and len(pages) < len(queries) else "")
    if best:
        return select("refuse", [hit["retired"] for hit in best.values()], "retired")
    return select("refuse", _closest(turn), "not_covered")


def _closest(turn: Sequence[Message]) -> list[str]:
    return [hit["id"] for hits in results_in(turn)["search_documents"][:1] for hit in hits[:3] if "id" in hit]


def _best(queries: list[str], index: Index, scorer: Scorer) -> dict[str, dict[str, Any]]:
    """The best page for each query, where the scorer is sure of it."""
    results = {query: search_documents(query, index=index, scorer=scorer) for query in queries}
    return {query: hits[0] for query, hits in results.items() if hits and hits[0]["score"] >= FITS}


def _is_a_title(text: str, index: Index) -> bool:
    """A search such as "roll back a deploy" reads like an order, and is a page's title."""
    return any(set(words(text)) <= set(words(page.title)) for page in index.documents.values())


def _question(messages: Sequence[Message], index: Index, scorer: Scorer) -> str:
    """The newest message, with what came before if it names no subject or only answers a question of ours."""
    latest = shortened(said_in(since_the_user(messages)))
    if not subjects(latest):
        return shortened(said_in(messages))
    stands_alone = any(hit.margin >= CLEARLY for hit in index.search(latest, 1, scorer))
    return latest if stands_alone else shortened(open_request(messages))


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
            case "deploy_history" if reading.about_deploys(text):
                yield from [row["id"] for row in result[:1] if row["service"] in services_in(text)] if result else [id]
            case "get_ticket" if result.get("id", result.get("ticket_id")) in tickets_in(text):
                yield id
            case "get_incident" if result.get("id", result.get("incident_id")) in incidents_in(text):
                yield id
            case "list_incidents" if reading.about_any_outage(text):
                yield id
            case "list_tickets" if reading.about_own_tickets(text):
                yield id


def _queries(text: str, found: dict[str, list[Any]], index: Index) -> Iterator[str]:
    """What to ask the documents: one query for each problem that the records leave open."""
    question = reading.for_the_documents(text, index)
    vague = reading.is_vague(question) and (question != text or sure_of("vague", text))
    failed = [rows[0] for rows in found["deploy_history"] if rows and rows[0]["status"] == "failed"]
    failed = [row for row in failed if row["service"] in services_in(text)]
    states = [row.get("status") for row in found["service_status"] if row["service"] in services_in(text)]
    stuck = [state for state in states if state in ("wedged", "saturated")]
    if vague and failed:  # The message gave no error, but the record does.
        yield f"deploy failed: {failed[0]['summary'].partition(':')[0]}"
    elif stuck and (reading.reports_trouble(text) or reading.asks_status(text)) and not reading.about_deploys(text):
        yield stuck[0]  # Wedged and saturated look alike from outside, so the status chooses the runbook.
        yield from filter(reading.asks_how, problems_in(question, index))
    elif states and mentions_a_change(text) and likeliest(text) == "not_now" and not reading.asks_how(text):
        return  # A restart that is put off or forbidden is no problem for a page to solve.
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
        without_private(one.get("text", "")) == without_private(other.get("text", ""))
    )


def _calls_made(messages: Sequence[Message]) -> set[str]:
    return {each["function"]["name"] for message in messages for each in message.get("tool_calls", ())}
