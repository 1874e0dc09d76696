"""The investigator's tools. The model picks a name; the source and the scope are bound here, out of its reach."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from course.context import cut
from course.desk import Fault, failing, replaced
from course.desks.investigator import searches
from course.desks.investigator.checks import close_check, open_check
from course.desks.investigator.scope import Scope
from course.models import Call, call
from course.run import Run
from course.telemetry import Series, Telemetry
from course.telemetry.counters import comparable
from course.telemetry.names import Metric, metric_kind
from course.telemetry.prometheus import Prometheus
from course.telemetry.records import stamp
from course.tools import Tool

PAGE = 10  # Samples, lines or operations in one look.


class Unavailable(Exception):
    """There is nothing to ask, so asking again cannot help. That differs from a search that finds nothing."""


@dataclass(frozen=True)
class Source:
    """Exports, and perhaps a running Prometheus, which then answers for the metrics that it has a query for."""

    files: Telemetry
    prometheus: Prometheus | None = None

    @cached_property
    def series(self) -> list[Series]:
        return comparable(self.files.series)

    def offers(self) -> dict[str, Any]:
        kinds = {metric_kind(each.name) for each in self.series} | {
            *(self.prometheus.queries if self.prometheus else ())
        }
        metrics = [name for name in get_args(Metric) if name in kinds]
        given = {"traces": self.files.spans, "logs": self.files.logs, "configuration": self.files.releases}
        return {"metrics": metrics} | {name: bool(records) for name, records in given.items()}


def metrics(name: Literal[Metric, "changed"], *, source: Source, scope: Scope) -> searches.Result:
    """Read one kind of metric. `changed` gives every series but latency that rose or fell."""
    kinds = [each for each in source.offers()["metrics"] if each == name or (name == "changed" and each != "latency")]
    if not kinds:
        raise Unavailable(f"there is no {name} metric")
    series, doubts = list[Series](), list[str]()
    for kind in kinds:
        if source.prometheus and kind in source.prometheus.queries:
            series += source.prometheus.series(kind, scope.service or "", scope.start, scope.end, doubts)
        else:
            series += [each for each in source.series if metric_kind(each.name) == kind]
    warnings = [searches.tidy(doubt, 300) for doubt in list(dict.fromkeys(doubts))[:3]]
    return searches.search_metrics(series, name, scope) | ({"warnings": warnings} if warnings else {})


def traces(*, source: Source, scope: Scope) -> searches.Result:
    """Search the traces, and compare slow requests with earlier ones."""
    if not source.files.spans:
        raise Unavailable("no traces were exported")
    return searches.search_traces(source.files.spans, scope)


def logs(level: Literal["problems", "all"] = "problems", *, source: Source, scope: Scope) -> searches.Result:
    """Read the logs."""
    if not source.files.logs:
        raise Unavailable("no logs were exported")
    return searches.search_logs(source.files.logs, level, scope)


def configuration(*, source: Source, scope: Scope) -> searches.Result:
    """Read the settings, and how releases changed them."""
    if not source.files.releases:
        raise Unavailable("no configuration history was exported")
    return searches.search_configuration(source.files.releases, scope)


def look(
    evidence: str,
    row: Annotated[int, Field(ge=0)] = 0,
    offset: Annotated[int, Field(ge=0)] = 0,
    *,
    saved: Mapping[str, Any],
) -> searches.Result:
    """See ten of the samples, log lines or operations that a summary omits."""
    result, about = saved[evidence], {}
    if (items := result.get("lines") or result.get("self_time") or result.get("changes")) is None:
        found = (result.get("rows", [])[row : row + 1] or [{"points": []}])[0]
        items = [[stamp(time), value] for time, value in found["points"]]
        about = {key: found[key] for key in ("metric", "labels", "unit") if key in found}
    page = [{**e, "message": cut(e["message"], 300)} if "message" in e else e for e in items[offset : offset + PAGE]]
    return {"kind": "look", "at": evidence, **about, "found": len(items), "offset": offset, "items": page}


def first_lookups(run: Run) -> list[Call]:
    """What every investigation needs, so code reads it before the model is asked. A resumed run tries none twice."""
    available = run.facts["available"]
    tried = [(event["name"], event["arguments"].get("name")) for event in run.of("tool") if event["ran"]]
    wanted: list[tuple[str, str | None]] = [("metrics", "latency")] * ("latency" in available["metrics"])
    wanted += [(tool, None) for tool in ("traces", "configuration", "logs") if available[tool]]
    wanted += [("metrics", "changed")] * bool(set(available["metrics"]) - {"latency"})
    return [call(tool, name=name) if name else call(tool) for tool, name in wanted if (tool, name) not in tried]


def tools_for(source: Source, scope: Scope, saved: Mapping[str, Any]) -> list[Tool]:
    """`saved` is the run's evidence, for `look`."""
    queries: list[Callable[..., Any]] = [metrics, traces, logs, configuration]
    tools = [Tool(partial(query, source=source, scope=scope)) for query in queries] + [Tool(partial(look, saved=saved))]
    for each in tools:
        each.label = partial(_label, each.name)
    return [*tools, open_check, close_check]


def faults_for(tools: list[Tool]) -> dict[str, Fault]:
    """Each query can time out always or once, fail for good, or find nothing: `traces_timeout`, `logs_empty`."""
    faults: dict[str, Fault] = {}
    for each in tools:
        if (name := each.name) in ("metrics", "traces", "logs", "configuration"):
            late = TimeoutError(f"the {name} query did not answer")
            faults[f"{name}_timeout"] = partial(failing, each, late)
            faults[f"{name}_flaky"] = partial(failing, each, late, times=1)
            faults[f"{name}_denied"] = partial(failing, each, PermissionError(f"the {name} backend refused access"))
            faults[f"{name}_empty"] = partial(replaced, each, partial(dict, kind=name, found=0))
    return faults


def _label(tool: str, **arguments: Any) -> str:
    return str(arguments.get("name", tool))
