"""What each query returns. The arithmetic is done here, in code, so that no model has to do it.

Every result has a `kind` and a count, `found`. Its `rows` are series: a metric, labels, a unit and points.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import Any

from course.desks.investigator.scope import Scope
from course.safety.redaction import redact
from course.telemetry.names import SERVICE_LABELS, belongs, is_pool_size, unit_of
from course.telemetry.operations import Work
from course.telemetry.records import Log, Point, Release, Series, Span, stamp
from course.telemetry.series import BEYOND_CHANCE, FEWEST, find_rise, likeliest_rise, present, short, summarise
from course.telemetry.spans import Tree, by_operation, timeline
from course.telemetry.suspects import WORTH_A_LOOK, Suspect, find_suspects, uneven

Result = dict[str, Any]

MOST_LINES, MOST_OPERATIONS, MOST_LABELS, MOST_SUSPECTS, MOST_PATTERNS = 5_000, 100, 8, 10, 20  # In one saved result.
STEPS = 60  # The lines of a log's pattern are counted in this many steps of time.

_VARIES = re.compile(r"""(?<!\S)(?:"[^"]*"|'[^']*'|\S*(?:[\d/@=]|\w\.\w)\S*)""")


def search_metrics(series: Sequence[Series], name: str, scope: Scope) -> Result:
    rows = []
    for each in series:
        points = [(time, value) for time, value in each.points if scope.holds(time)]
        if points and belongs(each.labels, scope.service):
            kept = sorted(each.labels, key=lambda key: key not in SERVICE_LABELS)[:MOST_LABELS]
            rows.append(row(each.name, {key: each.labels[key] for key in kept}, unit_of(each.name), points))
    rows.sort(key=_interest, reverse=True)  # A summary shows only the first few.
    found = sum("covers" in each for each in rows)
    if name == "changed":
        rows = [each for each in rows if "rise" in each or "fall" in each or is_pool_size(each["metric"])]
    return {"kind": "metrics", "name": name, "found": found, "rows": rows}


def search_traces(spans: Sequence[Span], scope: Scope) -> Result:
    """Where the extra time went, which spans failed, and how much could be compared."""
    tree = Tree(spans)
    tree.align()
    work = Work(tree, _requests(tree, scope))
    if not work.tops:
        return {"kind": "traces", "found": 0}
    spans, suspects = tree.spans, find_suspects(work)[:MOST_SUSPECTS]
    slow = suspects[0].during if suspects else max(work.kinds.values(), key=lambda tops: sum(spans[n].ms for n in tops))
    kind = Counter(work.operation[top] for top in slow).most_common(1)[0][0]
    points = [(round(work.time(top), 3), round(spans[top].ms, 3)) for top in work.kinds[kind]]
    operations = by_operation([spans[n]._replace(operation=op.name) for n, op in work.operation.items()])
    typical = sorted(slow, key=lambda n: spans[n].ms)[len(slow) // 2]
    compared = [top for tops in work.kinds.values() if len(tops) >= 2 * FEWEST for top in tops]
    changed = [op for op, tops in work.kinds.items() if find_rise([spans[top].ms for top in tops], FEWEST)]
    changed += [work.operation[tops[0]] for tops, _ in uneven(work)]
    return {
        "kind": "traces",
        "found": len(work.tops),
        "compared": len(compared),
        "share_of_time_compared": round(_total(work, compared) / (_total(work, work.tops) or 1), 3),
        "unsteady": [tidy(f"{op.service} {op.name}") for op in dict.fromkeys(changed)][:FEWEST],
        "waits_are_timed_in": sorted({tidy(op.service) for op in work.runs if op.kind == "pool_wait"})[:MOST_SUSPECTS],
        "missing_parents": sum(bool(spans[n].parent) for n in tree.roots),
        "suspects": [_suspect(work, each) for each in suspects],
        "failures": sorted(_failures(work), key=lambda each: -each["failed"])[:MOST_SUSPECTS],
        "rows": [row("request_duration", {"service": kind.service, "operation": kind.name}, "ms", points, FEWEST)],
        "self_time": [{**each, **_named(each["service"], each["operation"])} for each in operations[:MOST_OPERATIONS]],
        "operations": len(operations),
        "example": [{**bar, **_named(bar["service"], bar["operation"])} for bar in timeline(tree, typical)],
    }


def search_logs(logs: Sequence[Log], level: str, scope: Scope) -> Result:
    levels = ("error", "warning", "unknown", "info")[: 4 if level == "all" else 3]  # Unknown may be a problem.
    ours = [log for log in logs if belongs({"service": log.service.removeprefix("unknown")}, scope.service)]
    ours = [log for log in ours if log.time is None or scope.holds(log.time)]
    found = [log for log in ours if log.level in levels]
    found.sort(key=lambda log: (levels.index(log.level), log.time or 0))
    lines = [
        {"time": log.time and stamp(log.time), "level": log.level, "message": log.message} for log in found[:MOST_LINES]
    ]
    counts = {name: sum(log.level == name for log in found) for name in levels}
    counts = {name: count for name, count in counts.items() if count or name != "unknown"}
    patterns = sorted(_patterns(ours, scope), key=lambda each: ("since" not in each, each["level"] == "info"))
    return {"kind": "logs", "found": len(found), "counts": counts, "patterns": patterns[:MOST_PATTERNS], "lines": lines}


def pattern(message: str) -> str:
    """A line's first words, without whatever holds a number, an address, a path or a quotation."""
    return " ".join(_VARIES.sub("*", message[:200]).split()[:10])


def search_configuration(releases: Sequence[Release], scope: Scope) -> Result:
    """The settings in force at the start, and each change after it. Those that are numbers are series too."""
    latest, changes = dict[tuple[str, str], Any](), list[dict[str, Any]]()
    numbers = defaultdict[tuple[str, str], list[Point]](list)
    ours = [each for each in releases if each.time <= scope.end and belongs({"service": each.service}, scope.service)]
    for time, service, version, settings in sorted(ours, key=lambda each: each.time):
        for name, value in _flat(redact(settings)):  # Redacted first, while each value is still under its name.
            if time > scope.start and latest.get((service, name), value) != value:
                change = {"service": service, "setting": name, "from": latest[service, name], "to": value}
                changes.append({"time": stamp(time), "version": version, **change})
            latest[service, name] = value
            if type(value) in (int, float) and abs(value) < 1e18:
                earlier = numbers[service, name] if time > scope.start else []
                numbers[service, name] = [*earlier, (max(round(time, 3), scope.start), value)]
    rows = [row(name, {"service": service}, unit_of(name), points) for (service, name), points in numbers.items()]
    rows.sort(key=_interest, reverse=True)
    return {"kind": "configuration", "found": len(ours), "rows": rows, "changes": changes}


def row(metric: str, labels: Mapping[str, str], unit: str, points: Sequence[Point], shortest: int = 1) -> Result:
    """A series with its main figures, and its rise or fall if it has one."""
    made: Result = {"metric": tidy(metric), "labels": {tidy(k): tidy(v) for k, v in labels.items()}, "unit": unit}
    made |= summarise(points) | ({"missing": 0} if metric == "request_duration" else {})  # Requests keep no schedule.
    times = [time for time, _ in present(points)]
    if times:
        made["covers"] = [stamp(times[0]), stamp(times[-1])]
    if rise := find_rise([value for _, value in present(points)], shortest):
        if rise.start:
            made["rise"] = rise.described(times, times[-1] - times[0])
        else:
            made["fall"] = {"at": stamp(times[rise.stop]), "usual": short(rise.during), "value": short(rise.usual)}
    return made | {"points": points}


def tidy(text: str, limit: int = 80) -> str:
    """A name from a file, on one short line. It is redacted first, since half a secret would not be recognised."""
    text = " ".join(redact(text).split())
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def _requests(tree: Tree, scope: Scope) -> Iterator[int]:
    """The spans at which work enters the scope: from outside, or as a message."""
    stack = [(root, False) for root in tree.roots]
    while stack:
        n, inside = stack.pop()
        span = tree.spans[n]
        ours = not scope.service or span.service.casefold() == scope.service.casefold()
        enters = ours and (not inside or span.kind == "consumer")
        if enters and scope.holds(span.start / 1e9):
            yield n
        stack += [(child, enters or (inside and span.kind != "consumer")) for child in tree.children[n]]


def _suspect(work: Work, found: Suspect) -> Result:
    source, spans = found.source, work.tree.spans
    tops = [*found.before, *found.during]
    rise = replace(found.rise, start=len(found.before), stop=len(tops))
    return {
        **_named(found.service, source.name),
        "extra_ms": short(found.extra_ms),
        "kind": found.kind,
        "measured_in": tidy(source.service),
        "peer": tidy(source.peer),
        "rise": rise.described([work.time(top) for top in tops], work.time(work.tops[-1]) - work.time(work.tops[0])),
        "requests": [len(found.before), len(found.during)],
        "request_ms": short(median(spans[top].ms for top in found.before)),
        "awaited_ms": short(found.extra_ms * found.waited),
        "weight": short(found.weight),
        # The more operations are searched, the greater the surprise that one of them gives by chance.
        "beyond_chance": rise.surprise >= BEYOND_CHANCE + math.log(len(work.runs)) and len(found.during) >= FEWEST,
        "rival": tidy(found.rival),
    }


def _failures(work: Work) -> Iterator[Result]:
    spans = work.tree.spans
    for op, runs in work.runs.items():
        calls = [n for each in runs.values() for n in each]
        if failed := [n for n in calls if spans[n].failed]:
            found = {**_named(op.service, op.name), "peer": tidy(op.peer), "failed": len(failed)}
            latest = {work.tree.parents[n]: spans[n].start for n in sorted(calls, key=lambda n: spans[n].start)}
            again = sum(bool(spans[n].parent) and latest[work.tree.parents[n]] >= spans[n].end for n in failed)
            found |= {"of": len(calls), "retried": again}
            found["status"] = tidy(Counter(spans[n].status for n in failed).most_common(1)[0][0])
            shares = [fmean([spans[n].failed for n in each]) for each in runs.values()]
            yield found | _since(shares, [work.time(top) for top in runs])


def _patterns(logs: Sequence[Log], scope: Scope) -> Iterator[Result]:
    """Lines that recur, commonest first. Routine ones are left out, unless they became more frequent."""
    alike, step = defaultdict[tuple[str, str, str], list[Log]](list), (scope.end - scope.start) / STEPS or 1
    for log in logs:
        alike[log.service, log.level, pattern(log.message)].append(log)
    for (service, level, _), lines in sorted(alike.items(), key=lambda each: -len(each[1]))[:1_000]:
        if len(lines) >= FEWEST:
            steps = Counter(min(int((log.time - scope.start) / step), STEPS - 1) for log in lines if log.time)
            since = _since([steps[n] for n in range(STEPS)], [scope.start + n * step for n in range(STEPS)])
            if since or level != "info":
                words = tidy(pattern(redact(lines[0].message[:2_000])))
                yield {"service": tidy(service), "level": level, "pattern": words, "count": len(lines), **since}


def _since(counts: Sequence[float], times: Sequence[float]) -> dict[str, str]:
    """When something became at least three times as frequent, if it did. It need not be beyond chance."""
    rise = likeliest_rise(counts, FEWEST, 1)
    if not rise or rise.surprise < WORTH_A_LOOK or rise.during < 3 * rise.usual:
        return {}
    return {"since": stamp(times[rise.start])} if sum(counts[rise.start :]) > sum(counts) / 2 else {}


def _total(work: Work, tops: Sequence[int]) -> float:
    return sum(work.tree.spans[top].ms for top in tops)


def _named(service: str, operation: str) -> dict[str, str]:
    return {"service": tidy(service), "operation": tidy(operation)}


def _interest(found: Result) -> tuple[bool, bool, float]:
    values = [value for _, value in present(found["points"])] or [0]
    return "rise" in found, "fall" in found, (max(values) - min(values)) / (abs(fmean(values)) or 1)


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:  # Settings that come from the environment are text, even when they are numbers.
            number = isinstance(value, str) and value.isdecimal() and len(value) < 10
            yield f"{prefix}{name}", int(value) if number else value
