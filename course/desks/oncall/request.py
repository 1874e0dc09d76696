"""What is this message about, and what does it want? Code settles both, so no model can widen the answer."""

import re
from dataclasses import dataclass
from functools import lru_cache

from course.desks.oncall.tools import RUNBOOK, runbook_id
from course.desks.platform import reading, records
from course.desks.platform.reading import Target, Verb
from course.models import Call, call

HOW_TO_NOTE = 'Write "Note on", the id of the incident, a colon and the text.'

RESOLVE = Verb(r"resolve|close", r"resolved|closed", r"resolving|closing")
# Changes that the desk has no tool for. It says so, and does not answer as though it had been asked to look.
OTHER = Verb(
    r"roll (?:\S+ )?back|rollback|revert|scale|(?:re)?deploy|delete|drop|kill|stop|shut ?down|fail ?over|drain|page"
    r"|reopen|(?:re)?assign|approve|reject|confirm(?= (?:the |my |your )?(?:restart|proposal|apr))|disable|wipe",
    r"rolled back|scaled|deleted",
    r"rolling back|scaling",
)
WANTS = {
    "notes": r"\bnotes\b|\b(?:a|any|the|my|last|latest) note\b|hand-?(?:over|off)|\b(?:been|already|anyone|we) tried\b",
    "logs": r"\blogs?\b|stack ?trace",
    "deploys": r"\bdeploy|\breleases?\b|\bwhat changed|\bchanged? recently|\brecent changes",
    "runbook": r"\b(?:run|play) ?books?\b|\bprocedure|\bhow (?:do|should|can|to)\b|\bwhat (?:do|should) (?:i|we) do\b",
    "list": r"\b(?:incidents|outages|sev ?-?[0-9]s?|p[1-4]s?|overview|all services|on fire|going on|happening)\b"
    r"|\b(?:any|which|what|an|open|active|current|worst|urgent|severe|latest)(?: \w+)? (?:incident|outage)\b"
    r"|\b(?:any|every)thing\b.{0,20}\b(?:broken|down|wrong|open|ok|okay|healthy|fine)\b"
    r"|\b(?:what|which services?)(?:'s| is| are|s)(?: \w+)? (?:broken|down|open|failing|unhealthy|wrong)\b(?! with)",
    "ops": r"\b(?:incident|service|status|down|slow|errors?|fail\w*|broken|crash\w*|alerts?|paged?|outage|restart\w*"
    r"|resolve\w*|prod\w*|staging|fix|stuck|missing|help|5xx|50[0-9]s?)\b",
    "forecast": r"\bwhen (?:will|is|does|can)\b|\beta\b|\bhow long (?:until|till|before|will)\b",
    "person": r"\bwho(?:'s|se)?\b",
}
_STATES = r"(?:down|up|ok|okay|healthy|degraded|wedged|saturated)"
_UNKNOWN = re.compile(
    rf"\bis (?:the )?([\w-]{{1,60}})(?: service)? {_STATES}\b|\b(?:status|health) (?:of|for) (?:the )?([\w-]{{1,60}})"
    rf"|\bthe ([\w-]{{1,60}}) service\b|(?<![\w-])([\w-]{{1,60}}) is {_STATES}\b"
)
_NO_NAME = r"(?:any|every|some)thing|it|this|that|what|which|all|our|my|services?|incidents?|prod\w*|staging|sev.*|open"


@dataclass(frozen=True)
class Request:
    incidents: tuple[str, ...]
    services: tuple[Target, ...]
    runbooks: tuple[str, ...]
    wants: frozenset[str]  # Keys of WANTS.
    environments: tuple[str, ...]
    severities: tuple[str, ...]
    listed: str  # The status to list.
    note: str | None  # The text of a note to save. Empty if one is asked for and none is given.
    restarts: tuple[Target, ...]
    resolves: tuple[str, ...]  # An empty id stands for an incident that the message leaves unclear.
    other_change: bool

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


@lru_cache(maxsize=32)  # Every rule asks.
def read_request(message: str) -> Request:
    text, note = reading.split_note(message)
    lower = " ".join(text.casefold().replace("’", "'").split())
    wants = frozenset(name for name, pattern in WANTS.items() if re.search(pattern, lower))
    incidents, names, restarts = reading.incidents_in(text), reading.services_in(text), reading.restarts_asked(message)
    if not (names or incidents or wants & {"list", "runbook"}):  # A service that we lack is looked up, and not found.
        guesses = ("".join(found) for found in _UNKNOWN.findall(lower))
        names = [name for name in guesses if not re.fullmatch(_NO_NAME, name)][:1]
    environments = reading.environments_in(text)
    services = [Target(name, where) for name in names for where in environments or [reading.environment_of(name, text)]]
    services = list(dict.fromkeys(each for each in [*restarts, *services] if all(each)))
    past = re.search(r"\b(?:resolved|closed|past|previous|old|fixed)\b", lower) and "not " not in lower
    everything = re.search(r"\b(?:all|every)(?: the| of the| our)? incidents?\b|\bhistory\b|\bincluding\b", lower)
    return Request(
        incidents=tuple(incidents),
        services=tuple(services),
        runbooks=tuple(dict.fromkeys(runbook_id(found[0]) for found in RUNBOOK.finditer(text))),
        wants=wants,
        environments=tuple(environments),
        severities=tuple(f"SEV{number}" for number in re.findall(r"\b(?:sev(?:erity)? ?-?|p)([0-9])s?\b", lower)),
        listed="all" if everything else "resolved" if past else "active",
        note=note,
        restarts=restarts,
        resolves=_resolves(text, {*incidents} or _incidents_of(services)),
        other_change=bool(reading.requests(text, OTHER)[0]),
    )


def _resolves(text: str, subjects: set[str]) -> tuple[str, ...]:
    asked, forbidden = reading.requests(text, RESOLVE)
    spared = {id for words in forbidden for id in reading.incidents_in(words) or [""]}
    ids = []
    for words in asked:
        services = [Target(name, reading.environment_of(name, text)) for name in reading.services_in(words)]
        meant = _incidents_of(services) if services else subjects if reading.is_vague(words) else set()
        ids += reading.incidents_in(words) or ([*meant] if len(meant) == 1 else [""])
    return tuple(dict.fromkeys(id for id in ids if not spared & {id, ""}))


def _incidents_of(services: "tuple[Target, ...] | list[Target]") -> set[str]:
    unresolved = (row for row in records.table("incidents") if row["status"] != "resolved")
    return {row["id"] for row in unresolved if (row["service"], row["environment"]) in services}
