"""The report: where the time went, one hypothesis, observations and unknowns, kept apart."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from course.context import cut
from course.desks.investigator.checks import Kind, checks_in
from course.desks.investigator.claims import Claim
from course.desks.investigator.diagnosis import Cause, Confidence
from course.desks.investigator.observations import described
from course.policy import Draft
from course.run import Run
from course.telemetry.records import seconds

SUSPECTS_SHOWN = 4

_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.\d+)?Z")

MEANINGS: dict[Cause, str] = {
    "pool_reduced": "Requests wait for a connection, and the pool was made smaller at that time",
    "pool_wait": "Requests wait for a connection, with no sign of a smaller pool",
    "slow_queries": "A database query takes longer",
    "more_calls": "Each request makes more calls",
    "slow_dependency": "Calls to another service take longer",
    "between_services": "The extra time is between a caller and its callee",
    "retries": "Calls fail and are tried again",
    "own_code": "The extra time is in the service itself",
    "brief_spike": "Latency rose briefly and recovered",
    "nothing_wrong": "Latency did not rise",
    "unknown": "The numbers show none of these",
}
CLAIMS = (
    "May be empty: code adds the main figures. Any other is copied from a summary, and checked. statistic is min, max, "
    "mean, median, first, last or sample. Leave out start and end for the whole scope."
)


@dataclass(frozen=True)
class Report(Draft):
    """What the model must end with."""

    decision: Literal["answer", "escalate"]
    reply: SkipJsonSchema[str] = ""  # Code states the hypothesis.
    citations: Annotated[list[str], Field(description="The evidence ids that show the cause.")] = field(
        default_factory=list
    )
    cause: Annotated[Cause, Field(description=" ".join(f"{name}: {what}." for name, what in MEANINGS.items()))] = (
        "unknown"
    )
    confidence: Confidence = "low"
    claims: Annotated[list[Claim], Field(description=CLAIMS)] = field(default_factory=list)


@dataclass(frozen=True)
class OwnReport(Report):
    reply: Annotated[str, Field(description="Your hypothesis, in one sentence.")] = ""


def gaps(run: Run) -> Iterator[str]:
    """What the run did not see. An empty search, a timeout and a failure are three things, and none is good news."""
    available, attempts = run.facts["available"], [event for event in run.of("tool") if event["ran"]]
    for event in attempts:
        if (name := event["name"]) in get_args(Kind):
            subject = f"the {event['arguments']['name']} metrics" if name == "metrics" else f"the {name}"
            if event["status"] == "timeout":
                yield f"What {subject} would show: the query timed out."
            elif event["status"] != "ok":
                yield f"What {subject} would show: the query failed ({cut(event['error'].partition(': ')[2], 160)})."
            elif not event["result"]["found"]:
                yield f"What {subject} missed: the search found nothing, which does not prove that nothing happened."
    unread = [name for name in get_args(Kind) if all(event["name"] != name for event in attempts)]
    for why, given in (("not read", True), ("none were given", False)):
        if names := [name for name in unread if bool(available[name]) == given]:
            yield f"What the {' or '.join(names)} would show: {why}."
    scope = run.facts["scope"]
    for id, result in run.evidence.items():
        if absent := sum(row.get("missing", 0) for row in result.get("rows", ()) if result["kind"] == "metrics"):
            yield f"What happened in the missing samples of {id}: there are {absent:,}."
        if result.get("name") == "latency" and (
            ends := [end for row in result.get("rows", ()) for end in row.get("covers", ())]
        ):
            first, last = min(ends, key=seconds), max(ends, key=seconds)
            if seconds(last) - seconds(first) < 0.8 * (seconds(scope["end"]) - seconds(scope["start"])):
                yield f"What latency was in the rest of the scope: {id} covers only {first} to {last}."
        for warning in result.get("warnings", ()):
            yield f"Whether {id} is whole and right: {warning}."
        if unknown := result.get("counts", {}).get("unknown"):
            yield f"How serious some lines of {id} are: {unknown:,} have no level that could be read."
        if result.get("missing_parents"):
            yield f"What called some spans of {id}: {result['missing_parents']:,} have a parent that is not there."
        if rare := result.get("compared") and result["found"] - result["compared"]:
            yield f"Whether rare kinds of request slowed: {rare:,} of {result['found']:,} have too few like them."
    for id, check in checks_in(run).items():
        if check.status != "resolved":
            yield f"A question for the {check.needs}: {id} is {check.status}."  # Its wording is the model's.
    yield from run.facts["unreadable"]


def sections(result: Mapping[str, Any]) -> dict[str, list[str]]:
    """A run's result as headings and their lines. The terminal, Markdown and the notebook all show these."""
    confidence = "" if result["cause"] == "unknown" else f", {result['confidence']} confidence"
    found = result.get("suspects", [])
    where = [described(each) for each in found[:SUSPECTS_SHOWN]]
    where += [f"Lesser suspects, in the JSON result: {len(found) - len(where)}."] * (len(found) > len(where))
    parts = {
        "Where the time went": where,
        f"Hypothesis ({result['cause']}{confidence})": [result["hypothesis"]],
        "What else changed": result.get("changes", []),
        "Observations": [str(Claim(**claim)) for claim in result["claims"]],
        "Unknowns": result["unknowns"],
    }
    one_day = len({day for day, _ in _STAMP.findall(str(parts))}) == 1  # Then the time of day says enough.
    short = r"\2" if one_day else r"\1 \2"
    return {title: [_STAMP.sub(short, line) for line in lines] for title, lines in parts.items() if lines}


def as_text(result: Mapping[str, Any]) -> str:
    return "\n\n".join("\n- ".join([title, *lines]) for title, lines in sections(result).items())


def as_markdown(run: Run) -> str:
    def literal(text: str) -> str:
        """A span's name is anyone's text. It must not become a link, an image or HTML."""
        return re.sub(r"([\\`*_\[\]<>|&~$!#]|:(?=//)|(?<=www)\.)", r"\\\1", " ".join(text.split()))

    scope = run.facts["scope"]
    parts = [
        f"# {literal(run.text)}",
        f"{scope['start']} to {scope['end']}. Decision: {run.decision}. Model: {literal(run.model)}.",
    ]
    for title, lines in sections(run.result()).items():
        parts += [f"## {literal(title)}", "\n".join(f"- {literal(line)}" for line in lines)]
    return "\n\n".join(parts) + "\n"
