"""Lesson 18's stand-in, which plays the model at every level so that only the code around it differs."""

from collections.abc import Iterator
from typing import Any

from course.context import results_in, said_in
from course.desks.platform import incidents_in
from course.desks.workflow import meant, recommendation
from course.models import Call, Request, Step, call
from course.replies import select


def engineer(request: Request) -> Step:
    """Make the next lookup that a careful engineer would, if its tool is on offer. Otherwise cite what is known."""
    found, offered = results_in(request.messages), {tool["function"]["name"] for tool in request.tools}
    for wanted in _lookups(said_in(request.messages), found):
        if not found[wanted.name] and wanted.name in offered:
            return wanted
    if not any("id" in row for row in found.get("get_incident", [])):
        return select("ask", reason="unclear_request")
    return recommendation(found)


def _lookups(text: str, found: dict[str, list[Any]]) -> Iterator[Call]:
    if not incidents_in(text):
        yield call("list_incidents")
    for id in meant(text, (found["list_incidents"] or [[]])[0])[:1]:
        yield call("get_incident", incident_id=id)
    for row in (row for row in found.get("get_incident", []) if "id" in row):
        yield call("service_status", service=row["service"], environment=row["environment"])
        yield call("get_runbook", runbook_id=row["runbook"])
    for status in found.get("service_status", []):
        if "deployed" in status.get("summary", ""):  # A clue that no fixed list of steps was written for.
            yield call("deploy_history", service=status["service"], environment=status["environment"])
