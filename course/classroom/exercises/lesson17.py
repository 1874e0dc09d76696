"""Checks for lesson 17, claims and reports."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from course.classroom.checks import Answer, exercise, expect
from course.desks.investigator.claims import Claim
from course.telemetry.records import seconds


@exercise("Keep a dict of how many milliseconds each unit of time is. Convert first, then compare the difference.")
def same_amount(answer: Answer) -> None:
    def case(claimed: tuple[float, str], measured: tuple[float, str], same: bool, hint: str) -> None:
        expect(f"a claim of {claimed} and a measurement of {measured}", lambda: answer(claimed, measured), same, hint)

    case((2, "s"), (2, "s"), True, "An exact figure is right.")
    case((3, "s"), (2, "s"), False, "Compare the values.")
    case((1, "s"), (2, "s"), False, "A figure can be too low as well as too high.")
    case((1.04, "s"), (1.0432, "s"), True, "A rounded figure is within 0.5%.")
    case((12_300, "ms"), (12_340, "ms"), True, "The margin is a share of the measurement, not a fixed amount.")
    case((0.002, "s"), (0.001, "s"), False, "The margin is a share of the measurement, not a fixed amount.")
    case((100.7, "ms"), (100, "ms"), False, "The margin is 0.5%, which is 0.005 of the measurement.")
    case((100.4, "ms"), (100, "ms"), True, "The margin is all of 0.5%, which is 0.005 of the measurement.")
    case((1005.02, ""), (1000, ""), False, "Take the 0.5% of the measured amount, not of the claimed one.")
    for claimed, measured in [((1040, "ms"), (1.04, "s")), ((0.25, "s"), (250, "ms")), ((1.5, "min"), (90, "s"))]:
        case(claimed, measured, True, "Convert both to one unit before you compare.")
    case((1.04, "ms"), (1.04, "s"), False, "The same digits in another unit are another amount.")
    case((10, ""), (10, ""), True, "A unit that is not a time still matches itself.")
    for unit, other in [("%", "/s"), ("", "ms"), ("ms", "")]:
        case((10, unit), (10, other), False, "Only units of time convert. Any other must be the same on both sides.")
    case((0, "s"), (0, "ms"), True, "Zero agrees with zero. Multiply by the measurement rather than dividing by it.")
    case((0.001, "s"), (0, "s"), False, "Only zero agrees with zero.")
    case((-4.01, ""), (-4, ""), True, "A margin is never negative, even when the measurement is.")


@exercise("Narrow down in the table's order, and return as soon as nothing is left. a.items() <= b.items() may help.")
def recompute(answer: Answer) -> None:
    def at(minute: int) -> str:
        return f"2026-03-02T10:{minute}:00Z"

    def row(metric: str, unit: str, values: list[float | None], **labels: str) -> dict[str, Any]:
        points = [[seconds(at(30 + n)), value] for n, value in enumerate(values)]
        return {"metric": metric, "labels": labels, "unit": unit, "points": points}

    rows = [
        row("wait", "ms", [2, 4, None, 12, 6], job="shop", zone="a"),
        row("wait", "ms", [50, 70], job="shop", zone="b"),
        row("queue", "", [0, 0, 9], job="shop"),
        row("load", "%", [1 / 128]),
    ]
    evidence = {"pool-1": {"kind": "metrics", "rows": rows}, "logs-1": {"kind": "logs"}}
    about = "pool-1 has, a minute apart from 10:30, " + " and ".join(
        f"{each['metric']} {each['labels']} {[value for _, value in each['points']]}" for each in rows
    )

    def case(expected: Any, hint: str, **changes: Any) -> None:
        claim = replace(Claim("pool-1", "wait", "max", 1, "s", {"job": "shop", "zone": "b"}), **changes)
        expect(f"{claim!r}, where {about}", lambda: answer(claim, deepcopy(evidence)), expected, hint)

    gappy = {"labels": {"job": "shop", "zone": "a"}}
    case((70, "ms"), "Pick the row by its metric and labels. Return its statistic and the row's own unit.")
    case((70, "ms"), "A claim need give only enough labels to pick one row.", labels={"zone": "b"})
    case((9, ""), "One row has this metric, so it needs no labels.", metric="queue", labels={})
    case("source", "A model can cite an id that does not exist.", evidence="pool-2")
    case("metric", "No row has that metric.", metric="latency")
    case("metric", "This result has no rows at all.", evidence="logs-1")
    case("labels", "No row has all of these labels.", labels={"job": "payroll", "zone": "b"})
    case("labels", "Two rows fit, and we must not choose for the model.", labels={"job": "shop"})
    case("statistic", "Only four statistics are known.", statistic="p99")
    for statistic, value in {"min": 2, "mean": 6, "median": 5}.items():
        case((value, "ms"), "Leave a missing sample out. It is not zero.", statistic=statistic, **gappy)
    case((1 / 128, "%"), "Do not round the result.", metric="load", labels={})
    case((0, ""), "A zero is a sample. Only None is missing.", metric="queue", labels={}, statistic="min")
    hint = "Convert start and end with seconds(). Use only the samples between them, with both ends included."
    case((8, "ms"), hint, statistic="mean", start=at(31), end=at(33), **gappy)
    case((4, "ms"), "An empty start sets no limit, and the end still does.", end=at(32), **gappy)
    case((6, "ms"), "An empty end sets no limit, and the start still does.", start=at(34), **gappy)
    case("interval", "The only point in this interval is missing.", start=at(32), end=at(32), **gappy)
    case("interval", "No point lies in this interval.", start=at(40))
    case("metric", "Of several faults, give the first in the table.", metric="latency", statistic="p99")
    case("labels", "Of several faults, give the first in the table.", labels={}, statistic="p99")
    case("statistic", "Of several faults, give the first in the table.", statistic="p99", start=at(40))


@exercise("Could a result of another kind answer the question? Could one that does not exist?")
def status_after(answer: Answer) -> None:
    evidence = {
        "latency-1": {"kind": "metrics", "found": 1},
        "traces-1": {"kind": "traces", "found": 40},
        "logs-1": {"kind": "logs", "found": 0},
        "check-1": {"kind": "check"},
    }

    def case(needs: str, cited: str, reason: str, status: str, hint: str) -> None:
        closing, tried = {"evidence": cited, "reason": reason}, ["metrics", "traces", "logs"]
        given = f"needs={needs!r}, closing={closing}, evidence={evidence}, tried={tried}"
        expect(given, lambda: answer(needs, closing, deepcopy(evidence), tried), status, hint)

    case("traces", "traces-1", "", "resolved", "This result is of the right kind, and found something.")
    case("metrics", "latency-1", "", "resolved", "Read the kind from the result, not from its id.")
    case("traces", "latency-1", "", "pending", "The evidence is of the wrong kind.")
    case("traces", "traces-2", "", "pending", "A model can cite an id that does not exist.")
    case("traces", "check-1", "", "pending", 'A check is no evidence, and has no "found".')
    case("logs", "logs-1", "", "pending", "An empty search settles nothing.")
    case("logs", "", "The search was empty.", "unresolvable", "The model tried, and gave its reason.")
    case("configuration", "", "There is none.", "pending", "It has not tried that kind yet.")
    for reason in ("", "  "):
        case("logs", "", reason, "pending", "Giving up needs a reason that is not blank.")
    case("traces", "latency-1", "Near enough.", "pending", "When evidence is cited, a reason does not rescue it.")
    case("logs", "logs-9", "None there.", "pending", "When evidence is cited, a reason does not rescue it.")
    case("traces", "traces-1", "See the spans.", "resolved", "Good evidence resolves it, with a reason or without.")
