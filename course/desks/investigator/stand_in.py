"""What plays the model offline. It sees the context that a model would see, and nothing else."""

from collections.abc import Iterator
from typing import Any

from course.context import data_in
from course.desks.investigator.diagnosis import PARTS, diagnose, timings
from course.desks.investigator.observations import observations
from course.models import Call, Request, Step, call, final


def plan(request: Request) -> Step:
    state = data_in(request.messages)[-1]
    evidence, found = state["evidence"], diagnose(state["evidence"])
    if state["stage"] == "plan":
        tried = [(each["tool"], each["arguments"].get("name")) for each in state["tried"]]
        if wanted := [query for query in dict.fromkeys(_worth_asking(state)) if query not in tried]:
            return [_call(*query) for query in wanted[: min(2, state["left"]["tool_attempts"])]]
    if state["stage"] == "review":
        return f"Still open: {' '.join(found.doubts)}"
    claims = list(observations(evidence))
    citations = list(dict.fromkeys(claim.evidence for claim in claims))
    fields = {"cause": found.cause, "confidence": found.confidence, "claims": [vars(claim) for claim in claims]}
    return final("answer", "", citations, **fields)


def _worth_asking(state: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    """Queries in order of worth. What comes after the first two depends on what those showed."""
    evidence, available = state["evidence"], state["available"]

    def metrics(*names: str) -> list[tuple[str, str | None]]:
        return [("metrics", name) for name in names if name in available["metrics"]]

    yield from metrics("latency")
    yield "traces", None
    if not state["tried"]:
        return
    cause, measured = diagnose(evidence).cause, timings(evidence)
    if cause not in ("nothing_wrong", "brief_spike"):
        yield from [("configuration", None)] if available["configuration"] else metrics("pool_size")
        if not any(row.get("traced") for row in measured):
            yield from metrics(*PARTS)
    if available["logs"]:
        yield "logs", None
    if len(state["tried"]) > 2 and cause in ("pool_wait", "unknown"):
        yield from metrics("pool_size", "traffic", "pool_use", "errors", "other")
    elif not any("traced" not in row for row in measured):
        yield from metrics("other", "errors", "traffic")


def _call(tool: str, name: str | None) -> Call:
    return call(tool, name=name) if name else call(tool)
