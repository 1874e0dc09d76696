"""The figures that every report gives, whether or not the model claimed them."""

from collections.abc import Iterator
from typing import Any

from course.desks.investigator.claims import Claim, operation
from course.desks.investigator.diagnosis import Summaries, pool_sizes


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


def _before_and_during(
    id: str, metric: str, labels: dict[str, str], unit: str, rise: dict[str, Any], levels: dict[str, Any]
) -> Iterator[Claim]:
    yield Claim(id, metric, rise["statistic"], levels["usual"], unit, labels, *rise["before"])
    yield Claim(id, metric, rise["statistic"], levels["value"], unit, labels, *rise["during"])
