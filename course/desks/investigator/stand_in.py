"""What plays the model offline. It sees the context that a model would see, and nothing else."""

from collections.abc import Iterator
from typing import Any

from course.desks.investigator.claims import Claim, operation
from course.desks.investigator.diagnosis import PARTS, Summaries, diagnose, pool_sizes, timings
from course.models import Call, Request, Step, call, final
from course.run import data_in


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


def observations(evidence: Summaries) -> Iterator[Claim]:
    """The figures in the summaries that a reader would want, as claims."""
    sizes = [row for _, row in pool_sizes(evidence)]
    for id, result in evidence.items():
        for n, row in enumerate(row for row in result.get("rows", ()) if "covers" in row):
            if "rise" in row:
                yield from _before_and_during(id, row["metric"], row["labels"], row["unit"], row["rise"], row["rise"])
            elif result["kind"] == "configuration" or row in sizes:
                for statistic in ("first", "last") if row["first"] != row["last"] else ():
                    yield Claim(id, row["metric"], statistic, row[statistic], row["unit"], row["labels"])
            elif n == 0:
                for statistic in ("median", "max") if row["median"] != row["max"] else ("max",):
                    yield Claim(id, row["metric"], statistic, row[statistic], row["unit"], row["labels"])
        for n, each in enumerate(result.get("critical_path_time", ())[:3]):
            rise = result["rows"][0]["rise"]
            if n == 0 or each["value"] - each["usual"] >= 0.05 * (rise["value"] - rise["usual"]):
                yield from _before_and_during(id, "critical_path_time", operation(each), "ms", rise, each)
        for each in result.get("self_time", ())[:3]:
            yield Claim(id, "self_time", "sum", each["self_ms"], "ms", operation(each))
        for level, count in result.get("counts", {}).items():
            if count:
                yield Claim(id, "lines", "count", count, "", {"level": level})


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


def _before_and_during(
    id: str, metric: str, labels: dict[str, str], unit: str, rise: dict[str, Any], levels: dict[str, Any]
) -> Iterator[Claim]:
    yield Claim(id, metric, rise["statistic"], levels["usual"], unit, labels, *rise["before"])
    yield Claim(id, metric, rise["statistic"], levels["value"], unit, labels, *rise["during"])
