"""The services, environments, incidents and tickets that a message names. Code looks these up before the model."""

import re
from functools import cache
from typing import NamedTuple

from course.desks.platform import records
from course.retrieval.terms import tidy

MOST_NAMED = 5  # Tickets, incidents or services that one message can have looked up.

_ENVIRONMENT = re.compile(
    r"(?ai)(?<![\w-])(non[- ]?|(?:not|outside|except|other than|apart from) (?:in |of |for )?)?"
    r"(prod(?:uction)?|prd|stag(?:ing|e)|stg|dev(?:elopment)?|qa|uat|sandbox|pre-?prod|(?<=in )test(?:ing)?)(?![\w-])"
)


class Target(NamedTuple):
    service: str
    environment: str


def services_in(text: str, ending: str = "") -> list[str]:
    """The known services that a text names, in order. `ending` is a pattern that must follow the name."""
    return list(dict.fromkeys(map(records.service_name, service_pattern(ending).findall(tidy(text)))))


def incidents_in(text: str) -> list[str]:
    return list(dict.fromkeys(map(records.incident_id, records.INCIDENT.findall(tidy(text)))))


def tickets_in(text: str) -> list[str]:
    return list(dict.fromkeys(map(records.ticket_id, records.TICKET.findall(tidy(text)))))


def environments_in(text: str) -> list[str]:
    """The environments that a text names. If it only rules some out, as "non-prod" does, then the rest."""
    found = [(bool(unless), records.environment_name(name)) for unless, name in _ENVIRONMENT.findall(text)]
    rest = [name for name in ("production", "staging") if found and (True, name) not in found]
    return list(dict.fromkeys(name for ruled_out, name in found if not ruled_out)) or rest


def troubled_in(service: str) -> list[str]:
    """The environments in which a service starts with an unresolved incident."""
    rows = records.table("incidents")
    return [row["environment"] for row in rows if row["service"] == service and row["status"] != "resolved"]


def targets_in(text: str) -> list[Target]:
    """Each service in the environments that the text names, or else in production and wherever it has an incident."""
    named = environments_in(text)[:2]
    return [
        Target(service, environment)
        for service in services_in(text)[:MOST_NAMED]
        for environment in named or dict.fromkeys([*troubled_in(service), "production"])
    ]


@cache
def service_pattern(ending: str = "") -> re.Pattern[str]:
    names = (name.replace("-", "[-‐‑–_ ]") for name in sorted(records.service_names(), key=len, reverse=True))
    return re.compile(rf"(?ai)(?<![\w-])(?>{'|'.join(names)})(?=-service\b|(?![\w-])){ending}")
