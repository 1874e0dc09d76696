"""The triage desk's three tools, over the files in `fixtures/triage`, and the ways in which they can be broken."""

import json
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field

from course.desk import Fault, failing, replaced
from course.desks.triage.ticket import customer_id as tidy_id
from course.settings import FIXTURES
from course.tools import tool

if TYPE_CHECKING:
    from course.retrieval.index import Index

SHOWN = ("id", "name", "plan", "region", "status")  # The table also holds fees and staff notes. No reply needs them.


@tool
def get_customer(customer_id: Annotated[str, AfterValidator(tidy_id)]) -> dict[str, Any]:
    """Look up a customer's plan, region and account status."""
    for row in table("customers"):
        if row["id"] == customer_id:
            return {field: row[field] for field in SHOWN}
    return {"found": False}


@tool
def service_status(service: Literal["sync", "billing", "login"], region: str) -> dict[str, Any]:
    """Report the state of one service in one region, with its open incident if there is one."""
    return {"service": service, "region": region, **table("services")[service].get(region, {"status": "unknown"})}


@tool
def search_articles(query: str, limit: Annotated[int, Field(ge=1, le=5)] = 1) -> list[dict[str, Any]]:
    """Search the knowledge base. The best match comes first."""
    found = ((hit.document, round(hit.score, 1)) for hit in _articles().search(query, limit))
    return [{"id": page.id, "title": page.title, "score": score, "text": page.text} for page, score in found]


TOOLS = (get_customer, service_status, search_articles)

FAULTS: dict[str, Fault] = {
    "status_down": lambda: failing(service_status, ConnectionError("the incident service refused the connection")),
    "status_flaky": lambda: failing(service_status, TimeoutError("the incident service did not answer"), times=1),
    "status_unknown": lambda: replaced(service_status, lambda **asked: {**asked, "status": "unknown"}),
    "search_down": lambda: failing(search_articles, ConnectionError("the search index is offline")),
    "customers_down": lambda: failing(get_customer, ConnectionError("the customer database is offline")),
}


@cache
def table(name: str) -> Any:
    """One of the desk's raw tables: `customers` or `services`."""
    return json.loads((FIXTURES / "triage" / f"{name}.json").read_text(encoding="utf-8"))


@cache
def _articles() -> "Index":
    from course.retrieval.documents import (
        parse,  # Imported late: a ticket that goes straight to a person needs no search.
    )
    from course.retrieval.index import Index

    paths = sorted((FIXTURES / "triage" / "articles").glob("*.md"))
    return Index(parse(path.read_text(encoding="utf-8"), path.name) for path in paths)
