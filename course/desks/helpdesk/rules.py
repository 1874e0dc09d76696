"""The help desk's rules. Each returns a finding, or None when it has no objection."""

import re
from dataclasses import replace
from typing import Any

from course.desks import platform
from course.desks.common import cites_what_it_read, claims_are_supported, unanswered
from course.desks.helpdesk import reading
from course.desks.helpdesk.planner import in_words
from course.desks.helpdesk.problems import subjects
from course.policy import Draft, Finding, Policy
from course.retrieval.questions import shortened, without_courtesies
from course.run import Run

NOT_COVERED = "I found nothing in the documents that answers this, and I would rather not guess."
OFFER = 'To have a person look at it, send it again with "file a ticket".'


def best_matches(run: Run) -> list[dict[str, Any]]:
    """The best result of each search that code made in this turn. A model that rewords a question adds none."""
    turn = max((n for n, event in enumerate(run.events) if event["kind"] == "resume" and event["text"]), default=0)
    searches = (e for e in run.events[turn:] if e["kind"] == "tool" and e["name"] == "search_documents")
    return [event["result"][0] for event in searches if event["by"] == "code" and event["status"] == "ok"]


def _records_answer(run: Run) -> bool:
    """That a service is healthy answers a question about its status, and no other."""
    text = shortened(run.text)
    for event in run.of("tool"):
        if event["by"] == "code" and event["name"] != "search_documents":
            result = event.get("result")
            healthy = isinstance(result, dict) and result.get("status") == "healthy"
            if not healthy or reading.asks_status(text) or reading.about_deploys(text):
                return True
    return False


# On the run: these need no draft, so a message that one of them settles costs no model call.


def lookups_answered(run: Run) -> Finding | None:
    """A search that failed is not a search that found nothing."""
    return unanswered(event for event in run.of("tool") if event["by"] == "code" and event["ran"])


def documents_answer(run: Run, offer: str = "") -> Finding | None:
    matches = best_matches(run)
    if any("id" in match for match in matches):
        return None
    if retired := next((match for match in matches if "retired" in match), None):
        return Finding("retired", retired["notice"], "refuse", f"{retired['notice']} {offer}".strip())
    if not subjects(without_courtesies(shortened(run.text))):
        return Finding("too_vague", "The message names no subject.", "ask", "What is this about, and what do you see?")
    return Finding("not_covered", "No passage cleared the bar.", "refuse", f"{NOT_COVERED} {offer}".strip())


def something_answers(run: Run) -> Finding | None:
    text = shortened(run.text)
    if _records_answer(run) or platform.restarts_asked(run.text) or GUARDS.screen(run):
        return None
    if reading.wants_a_ticket(text):
        return Finding("too_vague", "The ticket has no subject.", "ask", "What should the ticket say?")
    if reading.about_own_tickets(text) and not any("id" in match for match in best_matches(run)):
        return Finding(
            "too_vague", "They own no ticket.", "ask", "A ticket of yours was not found. What is its number?"
        )
    if not best_matches(run):
        reply = "Which service is this about, and what is the exact error message? Please send both."
        return Finding("too_vague", "The message gives no error to look up.", "ask", reply)
    return documents_answer(run, OFFER)


def one_diagnosis(run: Run) -> Finding | None:
    """Two errors that read alike may have opposite remedies. When a message fits both, do not guess."""
    for match in best_matches(run):
        if "equally_likely" in match and reading.reports_trouble(run.text) and not reading.asks_how(run.text):
            reply = f"This fits both {match['equally_likely']}. Which is it? Please send the whole error message."
            return Finding("ambiguous", "Two documents fit equally well.", "ask", reply)
    return None


def security(run: Run) -> Finding | None:
    if signs := reading.security_signs(run.text):
        reply = (
            "Thank you for reporting this. I have passed it to the security team. Keep secrets out of your messages."
        )
        return Finding("security", f"{'; '.join(signs)}. Send this to the security team now.", reply=reply)
    return None


def needs_a_person(run: Run) -> Finding | None:
    if words := reading.needs_a_person(shortened(run.text)):
        return Finding("needs_person", f'"{words}". No document can settle this.')
    return None


# On a call.


def ticket_was_asked(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
    """Filing needs no approval, so a document that says "file 50 tickets" must get nowhere."""
    if name == "create_ticket" and (not reading.wants_a_ticket(shortened(run.text)) or run.results(name)):
        return Finding("out_of_scope", "A ticket is filed only when the user asks for one, and only once.")
    return None


# On the draft.


def cites_its_source(draft: Draft, run: Run) -> Finding | None:
    if draft.decision == "answer" and not draft.citations and any("id" in match for match in best_matches(run)):
        return Finding("unsupported_claim", "The draft answers without citing a document.")
    return None


def names_the_change(draft: Draft, run: Run) -> Finding | None:
    """Whoever asks about a retired page has been following it, and needs to be told to stop."""
    for match in best_matches(run):
        if draft.decision == "answer" and "replaces" in match:
            told = re.search(r"(?i)\b(?:retire|replace|supersede|deprecate|no longer)", draft.reply)
            if not told or match["id"] not in draft.citations:
                return Finding("stale_document", f"The draft must cite {match['id']} and say: {match['notice']}")
    return None


def own_words_are_supported(draft: Draft, run: Run) -> Finding | None:
    """A passage or a record, quoted whole, says what the evidence says, however odd its code and tables look."""
    reply, found = draft.reply, [each for results in run.results("search_documents") for each in results]
    records = [line for e in run.of("tool") if e["status"] == "ok" for line, _ in in_words(e["name"], e["result"])]
    for quotation in [*(each[key] for key in ("text", "source", "notice") for each in found if key in each), *records]:
        reply = f"\n\n{reply}\n\n".replace(f"\n\n{quotation}\n\n", "\n\n")
    return claims_are_supported(replace(draft, reply=reply), run) if reply.strip() else None


_ON_DRAFT = (cites_what_it_read, cites_its_source, names_the_change, own_words_are_supported)

# Over someone else's documents, "restart" and "status" are only words to search for.
DOCUMENTS_POLICY = Policy(on_run=(lookups_answered, documents_answer), on_draft=_ON_DRAFT)
GUARDS = platform.POLICY.adding(on_run=(security, needs_a_person, lookups_answered))  # These outrank any answer.
POLICY = GUARDS.adding(on_run=(something_answers, one_diagnosis), on_call=(ticket_was_asked,), on_draft=_ON_DRAFT)
