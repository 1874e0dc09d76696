"""A claim is one figure and where it comes from. Code works the figure out again from the evidence. Lesson 17."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from course.telemetry.names import IN_MS, unit_called
from course.telemetry.records import seconds, stamp
from course.telemetry.series import STATISTICS, present, short

ALIASES = {"minimum": "min", "maximum": "max", "peak": "max", "average": "mean", "avg": "mean", "total": "sum"}


@dataclass(frozen=True)
class Claim:
    evidence: str
    metric: str
    statistic: str  # min, max, mean, median, first, last, or sample: the one at `start`. Totals are sum and count.
    value: float
    unit: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # Enough of them to pick one series.
    start: str = ""  # Left out, the interval is the whole scope.
    end: str = ""

    def __str__(self) -> str:
        labels = f" ({', '.join(f'{key}={value}' for key, value in self.labels.items())})" if self.labels else ""
        when = f"at {self.start}" if self.start == self.end else f"from {self.start} to {self.end}"
        amount = f"{self.value:,.10g} {self.unit}".strip()
        return f"{self.metric}{labels}: {self.statistic} {amount}, {when} [{self.evidence}]"


class Rejected(ValueError):
    """Why a claim does not hold. It never repeats the claim, so a false figure cannot travel in the reason."""


def verified(claim: Claim, evidence: Mapping[str, Any], scope: Mapping[str, Any]) -> Claim:
    """The claim with its labels and interval spelled out, if the evidence bears it out. Otherwise `Rejected`."""
    citable = [id for id, result in evidence.items() if result["kind"] not in ("look", "check")]
    if claim.evidence not in citable:
        raise Rejected(f"wrong source: the evidence is {', '.join(citable) or 'empty'}")
    row = _row_for(claim, list(_rows(evidence[claim.evidence], scope)))
    statistic = ALIASES.get(claim.statistic.lower(), claim.statistic.lower())
    start, end = _interval(claim, statistic, scope)
    actual = _measured(row, statistic, start, end)
    unit = unit_called(claim.unit)
    if unit != row["unit"] and not (unit in IN_MS and row["unit"] in IN_MS):
        raise Rejected(f"wrong unit: {row['metric']} is in {row['unit'] or 'no unit'}")
    scale = IN_MS.get(unit, 1) / IN_MS.get(row["unit"], 1)
    if not rounds_to(actual / scale, claim.value):
        raise Rejected(f"wrong value: the {statistic} in that interval is {short(actual):g} {row['unit']}".strip())
    return replace(claim, statistic=statistic, unit=unit, labels=row["labels"], start=stamp(start), end=stamp(end))


def rounds_to(actual: float, claimed: float) -> bool:
    """A figure may be rounded to three digits. Each further digit that it gives must be right too."""
    written = Decimal(f"{claimed:.12g}").normalize()
    if not written.is_finite() or not written:
        return claimed == actual
    last_digit = written.adjusted() + 1 - max(len(written.as_tuple().digits), 3)
    return abs(claimed - actual) <= 0.5001 * 10.0**last_digit


def fault_in(claim: Claim, evidence: Mapping[str, Any], scope: Mapping[str, Any]) -> str | None:
    try:
        verified(claim, evidence, scope)
    except Rejected as reason:
        return str(reason)
    return None


def _rows(result: dict[str, Any], scope: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """All that a result measures. A row has `points`, or else the few `figures` that were worked out for it."""
    whole = scope["start"], scope["end"]
    yield from result.get("rows", ())
    for each in result.get("self_time", ()):
        yield {
            "metric": "self_time",
            "labels": operation(each),
            "unit": "ms",
            "figures": {("sum", *whole): each["self_ms"]},
        }
    for level, count in result.get("counts", {}).items():
        yield {"metric": "lines", "labels": {"level": level}, "unit": "", "figures": {("count", *whole): count}}


def operation(row: Mapping[str, Any]) -> dict[str, str]:
    return {"service": row["service"], "operation": row["operation"]}


def _row_for(claim: Claim, rows: list[dict[str, Any]]) -> dict[str, Any]:
    named = [row for row in rows if row["metric"] == claim.metric]
    if not named:
        known = list(dict.fromkeys(row["metric"] for row in rows))[:5]
        raise Rejected(f"wrong metric: {claim.evidence} has {', '.join(known) or 'none'}")
    exact = [row for row in named if row["labels"] == claim.labels][:1]
    fitting = exact or [row for row in named if claim.labels.items() <= row["labels"].items()]
    if len(fitting) != 1:
        raise Rejected(f"wrong labels: they must pick one series, as {named[0]['labels']} does")
    return fitting[0]


def _interval(claim: Claim, statistic: str, scope: Mapping[str, Any]) -> tuple[float, float]:
    def moment(text: str) -> float:
        return seconds(f"{scope['start'][:10]}T{text}" if re.match(r"\d\d:\d\d", text) else text)

    try:
        start = moment(claim.start or scope["start"])
        end = moment(claim.end) if claim.end else start if statistic == "sample" else moment(scope["end"])
    except ValueError:
        raise Rejected(f"wrong interval: write a time like {scope['start']}") from None
    if not seconds(scope["start"]) - 0.002 <= start <= end <= seconds(scope["end"]) + 0.002:
        raise Rejected(f"wrong interval: it must lie within {scope['start']} to {scope['end']}")
    return start, end


def _measured(row: dict[str, Any], statistic: str, start: float, end: float) -> float:
    if "figures" in row:
        if (key := (statistic, stamp(start), stamp(end))) in row["figures"]:
            return float(row["figures"][key])
        fault = "interval" if any(known[0] == statistic for known in row["figures"]) else "statistic"
        held = " and the ".join("{} from {} to {}".format(*known) for known in row["figures"])
        raise Rejected(f"wrong {fault}: there is only the {held}")
    if statistic not in (*STATISTICS, "sample"):
        raise Rejected(f"wrong statistic: use {', '.join(STATISTICS)} or sample")
    if statistic == "sample" and start != end:
        raise Rejected("wrong interval: a sample has one time")
    values = [value for time, value in present(row["points"]) if start - 0.0005 <= time <= end + 0.0005]
    if not values:
        raise Rejected("wrong interval: it holds no sample, and a missing sample is not zero")
    return STATISTICS["first" if statistic == "sample" else statistic](values)
