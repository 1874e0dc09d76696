"""What every report says, whatever the model does: the suspects, what else changed, the main figures."""

from collections.abc import Iterator
from typing import Any

from course.desks.investigator.claims import Claim, operation
from course.desks.investigator.diagnosis import Evidence, Row, listed, moved, place, timings
from course.desks.investigator.searches import tidy
from course.telemetry.records import seconds

MOST_CHANGES = 5  # Of each sort.


def suspects(evidence: Evidence) -> list[Row]:
    return listed(evidence, "suspects")


def described(suspect: Row) -> str:
    rise, (before, during) = suspect["rise"], suspect["requests"]
    start, end = rise["during"]
    lead = f"{suspect['service']}: +{_amount(suspect['extra_ms'], 'ms')} a request, {place(suspect)}."
    if suspect["kind"] == "uneven":
        return f"{lead} This sets {during:,} slow requests apart from {before:,} quick ones, with no onset."
    unit = "calls" if rise["statistic"] == "calls" else "ms"
    levels = f"{_amount(rise['usual'], unit)} to {_amount(rise['value'], unit)}"
    levels = f"It went from {levels}" if unit == "calls" else f"A call's {rise['statistic']} went from {levels}"
    when = f"from {start} to {end}" if rise["recovered"] else f"since {start}"
    notes = " Requests did not wait for most of it." if suspect["awaited_ms"] < suspect["extra_ms"] / 2 else ""
    notes += "" if suspect["beyond_chance"] else " It may be chance."
    return f"{lead} {levels}, in {during:,} of the requests {when}.{notes}"


def changes(evidence: Evidence) -> Iterator[str]:
    """Failures, settings, metrics and log patterns. Those that began nearest to the slowdown come first."""
    rises = [each["rise"] for each in (*suspects(evidence), *timings(evidence)) if "rise" in each]
    onset = seconds(rises[0]["during"][0]) if rises else None
    for sort in (_failures, _settings, _metrics, _patterns):
        found = list(dict.fromkeys(sort(evidence)))
        found.sort(key=lambda each: abs(seconds(each[0]) - onset) if onset and each[0] else float("inf"))
        yield from (line for _, line in found[:MOST_CHANGES])
        if len(found) > MOST_CHANGES:
            yield f"More of that sort, further from the onset: {len(found) - MOST_CHANGES:,}."


def observations(evidence: Evidence) -> Iterator[Claim]:
    """How long requests took, as claims."""
    for id, result in evidence.items():
        for n, row in enumerate(timings({id: result})[:3]):
            figures: list[tuple[Any, ...]] = [("max", row["max"])] if n == 0 else []
            if rise := row.get("rise"):
                figures = [(rise["statistic"], rise["usual"], *rise["before"])]
                figures += [(rise["statistic"], rise["value"], *rise["during"])]
            elif n == 0 and row["median"] != row["max"]:
                figures.insert(0, ("median", row["median"]))
            for statistic, value, *interval in figures:
                yield Claim(id, row["metric"], statistic, value, row["unit"], row["labels"], *interval)
        for each in () if result.get("suspects") else result.get("self_time", ())[:3]:
            yield Claim(id, "self_time", "sum", each["self_ms"], "ms", operation(each))
        for level, count in result.get("counts", {}).items():
            if count:
                yield Claim(id, "lines", "count", count, "", {"level": level})


def _failures(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for each in listed(evidence, "failures"):
        name = f"{each['service']} {each['operation']}" + (f" to {each['peer']}" if each["peer"] else "")
        status = f", most with status {each['status']}" if each["status"] else ""
        again = f" {each['retried']:,} were retried." if each["retried"] else ""
        yield (
            each.get("since", ""),
            f"{name}: {each['failed']:,} of {each['of']:,} failed{status}{_since(each)}.{again}",
        )


def _settings(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for each in listed(evidence, "changes"):
        name, old, new, version = (tidy(str(each[key]), 40) for key in ("setting", "from", "to", "version"))
        yield each["time"], f"The setting {name} went from {old} to {new} at {each['time']}, in version {version}."


def _metrics(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for row in moved(evidence):
        move = row.get("rise") or row["fall"]
        at, labels = move.get("at") or move["during"][0], ", ".join(f"{k}={v}" for k, v in row["labels"].items())
        levels = f"from {_amount(move['usual'], row['unit'])} to {_amount(move['value'], row['unit'])}"
        name = f"{row['metric']} ({labels})" if labels else row["metric"]
        yield at, f"{name} {'rose' if 'rise' in row else 'fell'} {levels} at {at}."


def _patterns(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for each in listed(evidence, "patterns"):
        whose = f" of {each['service']}" if each["service"] else ""
        level = "" if each["level"] == "unknown" else f" {each['level']}"
        yield each.get("since", ""), f'{each["count"]:,}{level} lines{whose} read "{each["pattern"]}"{_since(each)}.'


def _since(found: Row) -> str:
    return f", mostly since {found['since']}" if "since" in found else ""


def _amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:.3g} {unit}".strip()
