"""The calls that code makes at the on-call desk. Each is made as it is yielded, so the next can use its result."""

from collections.abc import Iterator, Sequence

from course.desks.oncall.tools import runbooks_in
from course.desks.platform import Target, incidents_in, targets_in
from course.desks.platform.names import MOST_NAMED
from course.desks.platform.records import Record
from course.models import Call, call
from course.run import Run


def required_lookups(run: Run) -> Iterator[Call]:
    """Whatever the message names. If it names nothing, the model is shown what is open."""
    text = run.last_prose
    ids, targets, runbooks = incidents_in(text)[:MOST_NAMED], targets_in(text), runbooks_in(text)[:MOST_NAMED]
    yield from diagnosis(ids, targets, run)
    yield from (call("get_runbook", runbook_id=id) for id in runbooks)
    if not (ids or targets or runbooks):
        yield call("list_incidents")


def diagnosis(ids: Sequence[str], targets: Sequence[Target], run: Run) -> Iterator[Call]:
    """For these incidents and services: the status, the incident, its notes, and the logs and runbook if unwell."""
    yield from (call("get_incident", incident_id=id) for id in ids)
    named = [row for id in ids if (row := _latest(run, "get_incident", id=id))]
    for target in dict.fromkeys([*(Target(row["service"], row["environment"]) for row in named), *targets]):
        yield call("service_status", **target._asdict())
        status = _latest(run, "service_status", **target._asdict())
        if "incident" in status:
            yield call("get_incident", incident_id=status["incident"])
            yield call("recall_notes", incident_id=status["incident"])
        if status.get("status", "healthy") != "healthy":
            yield call("search_logs", **target._asdict())
            if incident := _latest(run, "get_incident", id=status.get("incident", "")):
                yield call("get_runbook", runbook_id=incident["runbook"])
    yield from (call("recall_notes", incident_id=row["id"]) for row in named)


def _latest(run: Run, tool: str, **wanted: str) -> Record:
    """The newest result of a tool that has these values, or an empty record."""
    return next((row for row in reversed(run.results(tool)) if wanted.items() <= row.items()), {})
