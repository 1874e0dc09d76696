"""What is this message about, and what does it want? This is the offline stand-in's reading, and no rule uses it."""

import re
from dataclasses import dataclass

from course.desks.oncall.tools import runbooks_in
from course.desks.platform import records, requests
from course.desks.platform.names import Target, environments_in, incidents_in, services_in
from course.desks.platform.orders import likeliest, wording
from course.desks.platform.records import Record
from course.models import Call, call
from course.retrieval.terms import everyday, terms, with_near
from course.safety.vault import sayable

_STATES = r"(?:down|up|ok|okay|healthy|degraded|wedged|saturated)"
_UNKNOWN = re.compile(
    rf"\bis (?:the )?([\w-]{{1,60}})(?: service)? {_STATES}\b|\b(?:status|health) (?:of|for) (?:the )?([\w-]{{1,60}})"
    rf"|\bthe ([\w-]{{1,60}}) service\b|(?<![\w-])([\w-]{{1,60}}) is {_STATES}\b"
)
_NO_NAME = r"(?:any|every|some)thing|it|this|that|what|which|all|our|my|services?|incidents?|prod\w*|staging|sev.*|open"


@dataclass(frozen=True)
class Asked:
    text: str  # Without any note that it dictates.
    incidents: tuple[str, ...]
    described: tuple[str, ...]  # Those that it only describes. A guess is looked into, and never changed.
    services: tuple[Target, ...]
    runbooks: tuple[str, ...]
    wants: frozenset[str]  # Keys of the table "wants" in fixtures/platform/wording.toml.
    note: str | None  # The text of a note to save. Empty if one is asked for and none is given.
    restarts: tuple[Target, ...]
    resolves: tuple[str, ...]  # An empty id stands for an incident that the message leaves unclear.

    @property
    def has_subject(self) -> bool:
        return bool(self.incidents or self.described or self.services or self.runbooks)

    @property
    def noted_on(self) -> list[str]:
        """The incidents that a note is for. If only the note itself names any, it has to name just one."""
        inside = requests.incidents_meant(self.note or "", self.note or "")
        return requests.incidents_meant(self.text, self.text) or (inside if len(inside) == 1 else [])

    @property
    def writes(self) -> list[Call]:
        """The changes that it asks for, in the order in which they make sense."""
        notes = [call("save_note", incident_id=id, text=sayable(self.note)) for id in self.noted_on if self.note]
        restarts = [call("restart_service", **target._asdict()) for target in self.restarts]
        return [*notes, *restarts, *(call("resolve_incident", incident_id=id) for id in self.resolves)]

    @property
    def listed(self) -> str:
        """The status of the incidents to list."""
        text = self.text.casefold()
        if re.search(r"\b(?:all|every)(?: the| of the| our)? incidents?\b|\bhistory\b|\bincluding\b", text):
            return "all"
        past = re.search(r"\b(?:resolved|closed|past|previous|old|fixed)\b", text) and "not " not in text
        return "resolved" if past else "active"

    def covers(self, incident: Record) -> bool:
        """Is this incident of the severities, environments and services that the message names?"""
        severities = re.findall(r"(?i)\b(?:sev(?:erity)? ?-?|p)([0-9])s?\b", self.text)
        filters = {
            "severity": [f"SEV{number}" for number in severities],
            "environment": environments_in(self.text),
            "service": [target.service for target in self.services],
        }
        return all(incident[key] in wanted for key, wanted in filters.items() if wanted)


def read_request(message: str) -> Asked:
    text, note = requests.split_note(message)
    lower = " ".join(text.casefold().split())
    wants = {name for name, words in wording()["wants"].items() if re.search(words.strip("\n"), lower)}
    incidents, names, described = incidents_in(text), services_in(text), list[str]()
    if not (names or incidents or wants & {"list", "runbook"}):
        described = _described(lower)
        names = [] if described else _unknown_services(lower)
    restarts = requests.restarts_asked(message)
    services = [
        Target(name, where)
        for name in names
        for where in environments_in(text) or [requests.environment_of(name, text)]
    ]
    return Asked(
        text=text,
        incidents=tuple(incidents),
        described=tuple(described),
        services=tuple(dict.fromkeys(filter(all, [*restarts, *services]))),
        runbooks=tuple(runbooks_in(text)),
        wants=frozenset(wants),
        note=note,
        restarts=restarts,
        resolves=requests.resolutions_asked(message),
    )


def _unknown_services(text: str) -> list[str]:
    """A name where a service's would stand. It is looked up, and reported as not found."""
    guesses = ("".join(found) for found in _UNKNOWN.findall(text))
    return [name for name in guesses if not re.fullmatch(_NO_NAME, name)][:1]


def _described(text: str) -> list[str]:
    """The unresolved incident whose title is closest: "invoices aren't going out" names no service."""
    said = with_near(terms(text)) - everyday() - {*terms("service")}
    rows = [row for row in records.table("incidents") if row["status"] != "resolved"]
    shared = {row["id"]: len(said.intersection(terms(row["title"]))) for row in rows}
    best = [id for id, count in shared.items() if count == max(shared.values())]
    complains = re.search(r"n't\b|\b(?:not|no|never|stopped|stale|wrong|why)\b", text)
    trouble = likeliest(text) in ("diagnose", "vague") or bool(complains)
    return best if len(best) == 1 and shared[best[0]] + trouble > 1 else []
