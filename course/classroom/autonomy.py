"""Lesson 18's stand-in, which plays the model at every level, and the job that the learner's agent does there."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from course.classroom.spine.job import Fact, Job
from course.context import said_in
from course.desks.oncall.tools import tools_for
from course.desks.platform import Caller, State, incidents_in
from course.desks.workflow import meant, recommendation
from course.models import Call, Message, Request, Step, call, final
from course.tools import tool

Found = dict[str, list[Any]]  # What each tool has returned.


def engineer(request: Request) -> Step:
    """Make the next call that a careful engineer would, if its tool is on offer. Otherwise cite what is known."""
    found, offered = _found_in(request.messages), {each["function"]["name"] for each in request.tools}
    for wanted in _calls(said_in(request.messages), found):
        if not found[wanted.name] and wanted.name in offered:
            return wanted
    if not any("id" in row for row in found["get_incident"]):
        return final("ask", "Which incident do you mean?")
    return final("answer", "See these records.", json.loads(recommendation(found))["citations"])


def _calls(text: str, found: Found) -> Iterator[Call]:
    if not incidents_in(text):
        yield call("list_incidents")
    for id in meant(text, (found["list_incidents"] or [[]])[0])[:1]:
        yield call("get_incident", incident_id=id)
    for row in (row for row in found["get_incident"] if "id" in row):
        yield call("service_status", service=row["service"], environment=row["environment"])
        yield call("get_runbook", runbook_id=row["runbook"])
    for status in found["service_status"]:
        if "deployed" in status.get("summary", ""):  # A clue that no fixed list of steps was written for.
            yield call("deploy_history", service=status["service"], environment=status["environment"])


def _found_in(messages: Sequence[Message]) -> Found:
    """The package names the tool beside each result. The learner's agent does so only for a lookup."""
    found: Found = defaultdict(list)
    asked: dict[str, str] = {}  # By the call's id, which a later turn may use again.
    for message in messages[[each["role"] for each in messages].index("user") + 1 :]:
        if message["role"] == "assistant":
            asked = {each["id"]: each["function"]["name"] for each in message.get("tool_calls", ())}
        elif message["content"].startswith("{") and "result" in (data := json.loads(message["content"])):
            named = data.get("lookup") or data.get("evidence", "").rpartition("-")[0]
            found[named or asked[message["tool_call_id"]]].append(data["result"])
    return found


def oncall_job(home: str | Path) -> Job:
    """Five of the on-call desk's read-only tools, as plain functions that any `describe` can read. No lookups."""
    use = {each.name: each for each in tools_for(Caller(state=State(home)))}

    @tool
    def list_incidents() -> Any:
        """List the active incidents."""
        return use["list_incidents"]()

    @tool
    def get_incident(incident_id: str) -> Any:
        """Read one incident, with the names of its service and its runbook."""
        return use["get_incident"](incident_id)

    @tool
    def service_status(service: str, environment: str = "production") -> Any:
        """Report the state of a service."""
        return use["service_status"](service, environment)

    @tool
    def get_runbook(runbook_id: str) -> Any:
        """Read a runbook, which says what to do about one kind of incident."""
        return use["get_runbook"](runbook_id)

    @tool
    def deploy_history(service: str, environment: str = "production") -> Any:
        """List a service's deploys, the latest first."""
        return use["deploy_history"](service, environment)

    return Job(
        instructions="You advise AcmeSync's on-call engineer. Cite the incident, its runbook and any faulty deploy.",
        stand_in=engineer,
        tools=(list_incidents, get_incident, service_status, get_runbook, deploy_history),
        say=_say,
    )


_SENTENCES = {
    "get_incident": "{id} ({service}, opened {opened}): {title}.",
    "get_runbook": "{id} says: {remedy}",
    "deploy_history": "{id} deployed version {version} at {time}: {summary}",
}


def _say(name: str, found: Any) -> Iterator[Fact]:
    for row in found if isinstance(found, list) else [found]:
        if name in _SENTENCES and "id" in row:
            yield Fact(row["id"], _SENTENCES[name].format(**row))
