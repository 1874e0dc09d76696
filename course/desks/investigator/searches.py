"""What each query returns. The arithmetic is done here, in code, so that no model has to do it.

Every result has a `kind` and a count, `found`. Its `rows` are series: a metric, labels, a unit and points.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from course.desks.investigator.scope import Scope
from course.safety.redaction import redact
from course.telemetry.names import SERVICE_LABELS, belongs, span_kind, unit_of
from course.telemetry.records import Log, Point, Release, Series, Span, stamp
from course.telemetry.series import FEWEST, STATISTICS, find_rise, present, short
from course.telemetry.spans import Tree, by_operation, critical_path, timeline

Result = dict[str, Any]

MOST_LINES, MOST_OPERATIONS, MOST_LABELS = 5_000, 100, 8  # In one saved result.


def search_metrics(series: Sequence[Series], name: str, scope: Scope) -> Result:
    rows = []
    for each in series:
        points = [(time, value) for time, value in each.points if scope.holds(time)]
        if points and belongs(each.labels, scope.service):
            kept = sorted(each.labels, key=lambda key: key not in SERVICE_LABELS)[:MOST_LABELS]
            rows.append(row(each.name, {key: each.labels[key] for key in kept}, unit_of(each.name), points))
    rows.sort(key=_interest, reverse=True)  # A summary shows only the first few.
    return {"kind": "metrics", "name": name, "found": sum(bool(present(r["points"])) for r in rows), "rows": rows}


def search_traces(spans: Sequence[Span], scope: Scope) -> Result:
    """Which kind of request slowed most, and where its extra time went. Only like requests are compared."""
    tree, kinds = Tree(spans), defaultdict[tuple[str, str], list[int]](list)
    for top in sorted(_requests(tree, scope), key=lambda n: spans[n].start):
        kinds[spans[top].service, spans[top].operation].append(top)
    if not kinds:
        return {"kind": "traces", "found": 0}
    risen = {key: rise for key, tops in kinds.items() if (rise := find_rise([spans[n].ms for n in tops], FEWEST))}
    lost = {key: (rise.during - rise.usual) * (rise.stop - rise.start) for key, rise in risen.items() if rise.start}
    doubled = {key for key in lost if risen[key].during >= 2 * risen[key].usual + 5}  # These come before any other.
    chosen = max(kinds, key=lambda key: (key in doubled, lost.get(key, 0), sum(spans[n].ms for n in kinds[key])))
    tops, rise = kinds[chosen], risen.get(chosen) if chosen in lost else None
    points = [(round(spans[n].start / 1e9, 3), round(spans[n].ms, 3)) for n in tops]
    inside = [spans[n] for each in kinds.values() for top in each for n, _ in tree.below(top)]
    operations = by_operation(inside)
    before, during = (tops[: rise.start], tops[rise.start : rise.stop]) if rise else ([], tops)
    typical = sorted(during, key=lambda n: spans[n].ms)[len(during) // 2]
    return {
        "kind": "traces",
        "found": sum(map(len, kinds.values())),
        "spans": len(inside),
        "failed_spans": sum(span.failed for span in inside),
        "missing_parents": sum(bool(spans[n].parent) for n in tree.roots),
        "other_requests_that_slowed": max(len(lost) - 1, 0),
        "rows": [row("request_duration", {"service": chosen[0], "operation": chosen[1]}, "ms", points, FEWEST)],
        "critical_path_time": _growth(tree, before, during, rise.statistic) if rise else [],
        "self_time": [{**each, **_named(each["service"], each["operation"])} for each in operations[:MOST_OPERATIONS]],
        "operations": len(operations),
        "example": [{**bar, **_named(bar["service"], bar["operation"])} for bar in timeline(tree, typical)],
    }


def search_logs(logs: Sequence[Log], level: str, scope: Scope) -> Result:
    levels = ("error", "warning", "unknown", "info")[: 4 if level == "all" else 3]  # Unknown may be a problem.
    ours = (log for log in logs if belongs({"service": log.service.removeprefix("unknown")}, scope.service))
    found = [log for log in ours if log.level in levels and (log.time is None or scope.holds(log.time))]
    found.sort(key=lambda log: (levels.index(log.level), log.time or 0))
    lines = [
        {"time": log.time and stamp(log.time), "level": log.level, "message": log.message} for log in found[:MOST_LINES]
    ]
    counts = {name: sum(log.level == name for log in found) for name in levels}
    counts = {name: count for name, count in counts.items() if count or name != "unknown"}
    return {"kind": "logs", "found": len(found), "counts": counts, "lines": lines}


def search_configuration(releases: Sequence[Release], scope: Scope) -> Result:
    """The settings in force at the start, and each change after it. Those that are numbers are series too."""
    latest, changes = dict[tuple[str, str], Any](), list[dict[str, Any]]()
    numbers = defaultdict[tuple[str, str], list[Point]](list)
    ours = [each for each in releases if each.time <= scope.end and belongs({"service": each.service}, scope.service)]
    for time, service, version, settings in sorted(ours, key=lambda each: each.time):
        for name, value in _flat(redact(settings)):  # Redacted first, while each value is still under its name.
            if isinstance(value, str) and re.fullmatch(r"0|[1-9][0-9]{0,14}", value):
                value = int(value)  # Environment variables are all text, and POOL_SIZE="2" is still a size.
            if time > scope.start and latest.get((service, name), value) != value:
                change = {"setting": name, "from": latest[service, name], "to": value}
                changes.append({"time": stamp(time), "version": version, **change})
            latest[service, name] = value
            if type(value) in (int, float) and abs(value) < 1e18:
                earlier = numbers[service, name] if time > scope.start else []
                numbers[service, name] = [*earlier, (max(round(time, 3), scope.start), value)]
    rows = [row(name, {"service": service}, unit_of(name), points) for (service, name), points in numbers.items()]
    rows.sort(key=_interest, reverse=True)
    return {"kind": "configuration", "found": len(ours), "rows": rows, "changes": changes}


def row(metric: str, labels: Mapping[str, str], unit: str, points: Sequence[Point], shortest: int = 1) -> Result:
    """A series, with its rise if it has one."""
    known = present(points)
    made = {"metric": tidy(metric), "labels": {tidy(k): tidy(v) for k, v in labels.items()}, "unit": unit}
    more: dict[str, Any] = {}
    if rise := find_rise([value for _, value in known], shortest):
        times = [time for time, _ in known]
        more = {"began_high": True}
        if rise.start:
            lasted = times[min(rise.stop, len(times) - 1)] - times[rise.start]
            stretch = {
                "statistic": rise.statistic,
                "before": [stamp(times[0]), stamp(times[rise.start - 1])],
                "usual": short(rise.usual),
                "during": [stamp(times[rise.start]), stamp(times[rise.stop - 1])],
                "value": short(rise.during),
                "share_of_time": round(lasted / (times[-1] - times[0] or 1), 2),
                "recovered": len(after := known[rise.stop :]) >= FEWEST
                and STATISTICS[rise.statistic]([value for _, value in after])
                < rise.usual + (rise.during - rise.usual) / 4,
            }
            more = {"rise": stretch}
    return {**made, **more, "points": points}


def tidy(text: str, limit: int = 80) -> str:
    """A name from a file, on one short line. It is redacted first, since half a secret would not be recognised."""
    text = " ".join(redact(text).split())
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def _requests(tree: Tree, scope: Scope) -> Iterator[int]:
    """The spans at which work enters the scope."""
    stack = list(tree.roots)
    while stack:
        span = tree.spans[n := stack.pop()]
        if scope.service and span.service.casefold() != scope.service.casefold():
            stack += tree.children[n]
        elif scope.holds(span.start / 1e9):
            yield n


def _growth(tree: Tree, before: list[int], during: list[int], statistic: str) -> list[dict[str, Any]]:
    """For each operation, the time that a request waited on it before and during the rise. The most grown is first."""
    service, about = tree.spans[during[0]].service, dict[tuple[str, str], dict[str, str]]()
    times = defaultdict[tuple[str, str], tuple[dict[int, float], dict[int, float]]](lambda: ({}, {}))
    calls = Counter[tuple[tuple[str, str], int]]()
    for period, tops in enumerate((before, during)):
        for top in tops:
            for n, ms in critical_path(tree, top).items():
                span, parent = tree.spans[n], tree.parents[n]
                if (key := (span.service, span.operation)) not in about:
                    kind = span_kind(span, None if parent is None else tree.spans[parent], service)
                    owner = span.service if span.service != service else span.peer
                    about[key] = {"kind": kind} | ({"owner": tidy(owner)} if kind == "dependency" else {})
                times[key][period][top] = times[key][period].get(top, 0) + ms
                calls[key, period] += 1

    def typical(spent: dict[int, float], requests: int) -> float:
        """A request that never ran the operation spent no time on it."""
        if statistic == "mean" or 2 * len(spent) < requests:
            return sum(spent.values()) / requests if statistic == "mean" else 0
        return STATISTICS[statistic]([*spent.values(), *[0] * (requests - len(spent))])

    levels = {key: (typical(old, len(before)), typical(new, len(during))) for key, (old, new) in times.items()}
    return [
        {
            **_named(*key),
            **about[key],
            "usual": short(levels[key][0]),
            "value": short(levels[key][1]),
            "calls": [round(calls[key, period] / len(tops), 1) for period, tops in enumerate((before, during))],
        }
        for key in sorted(levels, key=lambda key: levels[key][0] - levels[key][1])[:MOST_OPERATIONS]
    ]


def _named(service: str, operation: str) -> dict[str, str]:
    return {"service": tidy(service), "operation": tidy(operation)}


def _interest(found: Result) -> tuple[bool, bool, float]:
    values = [value for _, value in present(found["points"])] or [0]
    return "rise" in found, "began_high" in found, (max(values) - min(values)) / (abs(fmean(values)) or 1)


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:  # Settings that come from the environment are text, even when they are numbers.
            number = isinstance(value, str) and value.isdecimal() and len(value) < 10
            yield f"{prefix}{name}", int(value) if number else value
