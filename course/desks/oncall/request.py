"""What is this message about, and what does it want? This is the offline stand-in's reading, and no rule uses it."""

import re
from dataclasses import dataclass

from course.desks.oncall.tools import runbooks_in
from course.desks.platform import records, requests
from course.desks.platform.intent import intent
from course.desks.platform.names import Target, environments_in, incidents_in, services_in
from course.models import Call, call
from course.retrieval.terms import everyday, terms, with_near

_STATES = r"(?:down|up|ok|okay|healthy|degraded|wedged|saturated)"
_UNKNOWN = re.compile(
    rf"\bis (?:the )?([\w-]{{1,60}})(?: service)? {_STATES}\b|\b(?:status|health) (?:of|for) (?:the )?([\w-]{{1,60}})"
    rf"|\bthe ([\w-]{{1,60}}) service\b|(?<![\w-])([\w-]{{1,60}}) is {_STATES}\b"
)
_NO_NAME = r"(?:any|every|some)thing|it|this|that|what|which|all|our|my|services?|incidents?|prod\w*|staging|sev.*|open"


@dataclass(frozen=True)
class Asked:
    incidents: tuple[str, ...]
    described: tuple[str, ...]  # Those that it only describes. A guess is looked into, and never changed.
    services: tuple[Target, ...]
    runbooks: tuple[str, ...]
    wants: frozenset[str]  # Keys of the table "wants" in fixtures/platform/wording.toml.
    environments: tuple[str, ...]
    severities: tuple[str, ...]
    listed: str  # The status to list.
    note: str | None  # The text of a note to save. Empty if one is asked for and none is given.
    restarts: tuple[Target, ...]
    resolves: tuple[str, ...]  # An empty id stands for an incident that the message leaves unclear.
    intent: str  # The likeliest label of the classifier.

    @property
    def has_subject(self) -> bool:
        return bool(self.incidents or self.described or self.services or self.runbooks)

    @property
    def subjects(self) -> set[str]:
        """The incidents that it names, or else the unresolved ones of the services that it names."""
        return {*self.incidents} or _incidents_of(self.services)

    @property
    def writes(self) -> list[Call]:
        """The changes that it asks for, in the order in which they make sense."""
        notes = [call("save_note", incident_id=id, text=self.note) for id in sorted(self.subjects) if self.note]
        restarts = [call("restart_service", **target._asdict()) for target in self.restarts]
        return [*notes, *restarts, *(call("resolve_incident", incident_id=id) for id in self.resolves)]


def read_request(message: str) -> Asked:
    text, note = requests.split_note(message)
    lower = " ".join(text.casefold().replace("’", "'").split())
    wants = frozenset(
        name for name, words in requests.wording()["wants"].items() if re.search(words.strip("\n"), lower)
    )
    incidents, names, restarts = incidents_in(text), services_in(text), requests.restarts_asked(message)
    chances = intent(text)
    likeliest = max(chances, key=chances.__getitem__)
    described = () if names or incidents or wants & {"list", "runbook"} else _described(lower, likeliest == "diagnose")
    if not (names or incidents or described or wants & {"list", "runbook"}):
        guesses = ("".join(found) for found in _UNKNOWN.findall(lower))  # One that we lack is reported as not found.
        names = [name for name in guesses if not re.fullmatch(_NO_NAME, name)][:1]
    environments = environments_in(text)
    services = [
        Target(name, where) for name in names for where in environments or [requests.environment_of(name, text)]
    ]
    services = list(dict.fromkeys(each for each in [*restarts, *services] if all(each)))
    past = re.search(r"\b(?:resolved|closed|past|previous|old|fixed)\b", lower) and "not " not in lower
    everything = re.search(r"\b(?:all|every)(?: the| of the| our)? incidents?\b|\bhistory\b|\bincluding\b", lower)
    return Asked(
        incidents=tuple(incidents),
        described=described,
        services=tuple(services),
        runbooks=tuple(runbooks_in(text)),
        wants=wants,
        environments=tuple(environments),
        severities=tuple(f"SEV{number}" for number in re.findall(r"\b(?:sev(?:erity)? ?-?|p)([0-9])s?\b", lower)),
        listed="all" if everything else "resolved" if past else "active",
        note=note,
        restarts=restarts,
        resolves=_resolves(text, {*incidents} or _incidents_of(services)),
        intent=likeliest,
    )


def _described(text: str, in_trouble: bool) -> tuple[str, ...]:
    """The unresolved incident whose title is closest: "invoices aren't going out" names no service."""
    said = with_near(terms(text)) - everyday() - {*terms("service")}
    rows = [row for row in records.table("incidents") if row["status"] != "resolved"]
    shared = {row["id"]: len(said.intersection(terms(row["title"]))) for row in rows}
    best = [id for id, count in shared.items() if count == max(shared.values())]
    trouble = in_trouble or bool(re.search(r"n't\b|\b(?:not|no|never|stopped|stale|wrong|why)\b", text))
    return tuple(best) if len(best) == 1 and shared[best[0]] + trouble > 1 else ()


def _resolves(text: str, subjects: set[str]) -> tuple[str, ...]:
    asked, forbidden = requests.requests(text, "resolve")
    spared = {id for words in forbidden for id in incidents_in(words) or [""]}
    ids = []
    for words in asked:
        services = [Target(name, requests.environment_of(name, text)) for name in services_in(words)]
        meant = _incidents_of(services) if services else subjects if requests.is_vague(words) else set()
        ids += incidents_in(words) or ([*meant] if len(meant) == 1 else [""])
    return tuple(dict.fromkeys(id for id in ids if not spared & {id, ""}))


def _incidents_of(services: "tuple[Target, ...] | list[Target]") -> set[str]:
    unresolved = (row for row in records.table("incidents") if row["status"] != "resolved")
    return {row["id"] for row in unresolved if (row["service"], row["environment"]) in services}
