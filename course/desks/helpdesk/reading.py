"""What does an employee want from AcmeSync's own systems? The offline stand-in guesses here, and no rule does."""

import re

from course.desks.helpdesk.problems import pieces, subjects
from course.desks.platform import incidents_in, records, services_in, tickets_in
from course.retrieval.index import Index
from course.retrieval.questions import without_courtesies
from course.retrieval.terms import terms

_STATE = r"up|down|healthy|unhealthy|ok|okay|working|running|degraded|broken|back|fine|slow|wedged|saturated|offline"
_STATUS = re.compile(
    rf"(?i)\b(?:status(?! code)|health(?! check)|outage|incidents?|(?:wrong|going on|happening|issues?|problems?) with"
    rf"|(?:(?<![\w'’] )|(?<=and )|(?<=why ))(?:is|are) (?:[\w-]+ ){{1,4}}(?:{_STATE})\b(?! (?:a|the|my)\b)"
    rf"|(?:if|whether) (?:[\w-]+ ){{1,3}}is (?:{_STATE})|how is|how's|check on|(?:what|which) version)\b"
)
_NAME = r"(?:the )?(?!(?:it|this|that|my|our|an?|there|\w+thing|service|site|ticket)\b)([a-z][\w-]{1,60})"
_ASKED_ABOUT = re.compile(
    rf"(?i)\b(?:status|health|deploys?|deployments?|history) (?:of|for) {_NAME}(?= service| in | fail|[?.!,]|$)"
    rf"|\bis {_NAME}(?: service)? (?:{_STATE})(?= in | right| now| again|[?.!,]|$)|^{_NAME}(?: service)? status\W*$"
)
_TROUBLE = re.compile(
    r"(?i)\b(?:fail\w*|errors?|err\w+|broke\w*|down|slow|stuck|hang\w*|hung|crash\w*|drop\w*"
    r"|tim(?:es|ed|ing) ?out|timeouts?|5(?:xx|\d\d)s?|wedged|saturated|overloaded|restart\w*|wrong"
    r"|issues?|problems?|trouble)\b"
    r"|\b(?:can)?not\b|n['’]t\b"
)
_DEPLOY = re.compile(r"(?i)\b(?:deploy\w*|releas\w+|roll ?outs?|shipped|what changed)\b")
_HOW_TO = re.compile(r"(?i)\b(?:how (?:do|can|should|would|to)|where (?:do|can|should)|can (?:i|we)|what does)\b")
_MY_TICKET = re.compile(r"(?i)\bmy (?:\w+ ){0,2}tickets?\b")
_ANY_OUTAGE = re.compile(r"(?i)\b(?:any|there an|current|open) (?:\w+ )?(?:outage|incident)s?\b|\bis anything down\b")
_FILE = re.compile(
    r"(?i)(?:^|[.?!,;:\n]\s{0,9}|\b(?:please|pls|(?:can |could |would )?you|someone|and|so|just"
    r"|(?:need|want|like) to) )"
    r"(?:file|open|create|raise|log|submit) (?:me )?(?:an?|one) (?:[\w-]+ ){0,2}ticket\b"
)
# With nothing more than these, a report of trouble could be about any of several documents.
_BROAD = subjects(
    "deploy deploying release rollout pipeline build service app job system production staging code push failed"
    " broken crashed status health history version incident outage healthy"
)


def asks_status(text: str) -> bool:
    return bool(_STATUS.search(text)) and not _HOW_TO.search(text)


def reports_trouble(text: str) -> bool:
    return bool(_TROUBLE.search(text))


def services_to_check(text: str) -> list[str]:
    """The services that are asked about or in trouble. One that does not exist is looked up too, and not found."""
    named = services_in(text) if asks_status(text) or reports_trouble(text) or about_deploys(text) else []
    for piece in pieces(text):
        if not (services_in(piece) or tickets_in(piece) or incidents_in(piece) or _HOW_TO.search(piece)):
            asked = (name for found in _ASKED_ABOUT.findall(piece) for name in found if subjects(name) - _BROAD)
            named += map(records.service_name, asked)
    return list(dict.fromkeys(named))


def about_deploys(text: str) -> bool:
    """A deploy that happened, or errors that one may have caused. "How do I deploy it?" is neither."""
    past = _DEPLOY.search(text) and (reports_trouble(text) or not _HOW_TO.search(text))
    return bool(past or re.search(r"(?i)\b5(?:xx|\d\d)s?\b", text))


def about_own_tickets(text: str) -> bool:
    return bool(_MY_TICKET.search(text)) and not (tickets_in(text) or _HOW_TO.search(text))


def about_any_outage(text: str) -> bool:
    return bool(_ANY_OUTAGE.search(text)) and not (services_in(text) or _HOW_TO.search(text))


def wants_a_ticket(text: str) -> bool:
    return any(_FILE.search(piece) and not _declines(piece) for piece in pieces(text))


def _declines(piece: str) -> bool:
    return bool(re.search(r"(?i)(?:\b(?:not|never|no|dont|how|where|should|did)\b|n['’]t)[^,:]{0,40}\bticket\b", piece))


def ticket_title(text: str) -> str:
    """The message without its request for a ticket. It is empty if nothing else was said."""
    rest = " ".join(_FILE.sub(" ", without_courtesies(text)).split()).rstrip(" ?")
    rest = re.sub(r"(?i)^(?:\W|(?:yes|ok|can|could|would|i|please|for me|for|about|that|because)\b)+", "", rest)
    return rest[:120] if subjects(rest) else ""


def for_the_documents(text: str, index: Index) -> str:
    """The message without what a lookup answers, and without the names of services, which no article uses."""
    asked = [
        piece
        for piece in pieces(text)
        if not (tickets_in(piece) or incidents_in(piece) or about_own_tickets(piece) or about_any_outage(piece))
        and not (asks_status(piece) and services_to_check(piece))
    ]
    rest = text if len(asked) == len(pieces(text)) else "\n\n".join(asked)
    titles = [set(terms(document.title)) for document in index.documents.values()]
    for name in sorted(records.service_names(), key=len, reverse=True):
        if name.split("-")[0] in rest.lower() and not any(set(terms(name)) <= title for title in titles):
            rest = re.sub(rf"(?i)(?<![\w-]){name.replace('-', '[-_ ]')}(?![\w-])", "service", rest)
    return rest


def asks_how(text: str) -> bool:
    return bool(_HOW_TO.search(text))


def is_vague(text: str) -> bool:
    """Does it say only that something failed, as "My deploy failed" does?"""
    return not subjects(without_courtesies(text)) - _BROAD and not _HOW_TO.search(text)
