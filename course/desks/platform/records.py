"""The simulated platform: `fixtures/platform` is how it starts, and the state holds whatever has changed since."""

import json
import re
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from course.retrieval.terms import tidy
from course.safety.state import State
from course.settings import FIXTURES

Record = dict[str, Any]

GAP = r"[-‐‑–—_ #]{0,2}"
INCIDENT = re.compile(rf"(?ai)(?<![^\W_])inc(?:ident)?{GAP}([0-9]{{1,9}})(?![^\W_])")
TICKET = re.compile(rf"(?ai)(?<![^\W_])(?:tkt{GAP}|t-|ticket (?:number |no\.? |id )?#?)([0-9]{{1,9}})(?![^\W_])")
ENVIRONMENTS = {"prod": "production", "prd": "production", "stage": "staging", "stg": "staging"}


@cache
def table(name: str) -> list[Record]:
    """A table as it starts: `services`, `incidents`, `deploys` or `tickets`."""
    rows: list[Record] = json.loads((FIXTURES / "platform" / f"{name}.json").read_text(encoding="utf-8"))
    return rows


@cache
def service_names() -> dict[str, str]:
    """Each name that a service goes by, with hyphens for spaces, and the service's own name."""
    return {n.replace(" ", "-"): row["service"] for row in table("services") for n in (row["service"], *row["aliases"])}


def hyphenated(text: str) -> str:
    return re.sub(r"[-‐‑–—_\s]+", "-", tidy(text).strip().casefold())


def service_name(text: str) -> str:
    """`Billing Worker` and `billing_worker` are both billing-worker."""
    name = hyphenated(text)
    return service_names().get(name) or service_names().get(name.removesuffix("-service"), name)


def environment_name(text: str) -> str:
    name = text.strip().casefold()
    return ENVIRONMENTS.get(name, name)


def incident_id(text: str) -> str:
    """`inc-002`, `INC2` and `2` are all INC-002."""
    match = INCIDENT.fullmatch(tidy(text).strip()) or re.fullmatch(r"\s*#?([0-9]{1,9})\s*", text)
    return f"INC-{int(match[1]):03}" if match else text.strip()


def ticket_id(text: str) -> str:
    match = TICKET.fullmatch(tidy(text).strip()) or re.fullmatch(r"\s*#?([0-9]{1,9})\s*", text)
    return f"TKT-{int(match[1])}" if match else text.strip()


# Names are evened out as arguments are read, so rules, repeats and approvals all compare one spelling.
Service = Annotated[str, Field(max_length=100), AfterValidator(service_name)]
Environment = Annotated[str, Field(max_length=100), AfterValidator(environment_name)]
IncidentId = Annotated[str, Field(max_length=100), AfterValidator(incident_id)]
TicketId = Annotated[str, Field(max_length=100), AfterValidator(ticket_id)]


def starting(name: str, **wanted: str) -> Record | None:
    """The row of a table that has these values, as it starts."""
    return next((row for row in table(name) if wanted.items() <= row.items()), None)


def service(state: State, name: str, environment: str) -> Record | None:
    row = starting("services", service=name, environment=environment)
    return row and row | (state.record("service", f"{name} {environment}") or {})


def incident(state: State, id: str) -> Record | None:
    row = starting("incidents", id=id)
    return row and row | (state.record("incident", id) or {})


def incidents(state: State, **wanted: str) -> list[Record]:
    rows = [row for row in table("incidents") if wanted.items() <= row.items()]
    return [row | (state.record("incident", row["id"]) or {}) for row in rows]


def ticket(state: State, id: str) -> Record | None:
    return starting("tickets", id=id) or state.record("ticket", id)
