"""Make raw series comparable over time. A counter only ever grows, so its raw values always look like a rise."""

from collections.abc import Sequence
from itertools import pairwise

from course.telemetry.records import Point, Series

ROLLING = ("version", "service_version", "app_version", "revision", "instance", "pod")  # A release changes these.

Key = tuple[str, tuple[tuple[str, str], ...]]


def comparable(series: Sequence[Series]) -> list[Series]:
    """Counters as rates, a `_sum` and its `_count` as a mean, buckets as a p95, and the rest as they are."""
    merged: dict[Key, dict[float, float | None]] = {}
    for each in series:  # One series may be spread over several files.
        merged.setdefault(_key(each), {}).update(each.points)
    raw = {key: Series(key[0], dict(key[1]), sorted(points.items())) for key, points in merged.items()}
    made, histograms = list[Series](), dict[Key, list[Series]]()
    for (name, labels), each in raw.items():
        base, _, suffix = name.rpartition("_")
        if suffix == "bucket" and each.labels.get("le", "").replace(".", "", 1).replace("+Inf", "0").isdigit():
            histograms.setdefault((base, tuple(pair for pair in labels if pair[0] != "le")), []).append(each)
        elif suffix == "sum" and (count := raw.get((f"{base}_count", labels))):
            counts = dict(rate(count.points))
            means = [(t, v / n if v is not None and (n := counts.get(t)) else None) for t, v in rate(each.points)]
            made.append(Series(f"{base}_mean", each.labels, means))
        elif suffix in ("total", "count", "sum") and _climbs(each.points):
            made.append(Series(f"{name}_per_second", each.labels, rate(each.points)))
        else:
            made.append(each)
    made += [Series(f"{base}_p95", dict(labels), _p95(buckets)) for (base, labels), buckets in histograms.items()]
    return _joined(made)


def rate(points: Sequence[Point]) -> list[Point]:
    """The increase per second. It is unknown across a restart, where the counter drops."""
    return [
        (now, None if old is None or new is None or new < old else (new - old) / (now - then))
        for (then, old), (now, new) in pairwise(points)
    ]


def _climbs(points: Sequence[Point]) -> bool:
    """Some gauges are named like counters, but only a counter keeps going up."""
    changes = [new - old for old, new in pairwise(value for _, value in points if value is not None) if new != old]
    return bool(changes) and sum(change > 0 for change in changes) >= 0.75 * len(changes)


def _p95(buckets: list[Series]) -> list[Point]:
    """As Prometheus does it: find the bucket, and suppose that its values are spread evenly."""
    buckets.sort(key=lambda each: float(each.labels["le"]))
    bounds, rates = [float(each.labels["le"]) for each in buckets], [dict(rate(each.points)) for each in buckets]

    def at(time: float, total: float | None) -> float | None:
        low, below = 0.0, 0.0
        for high, counts in zip(bounds, rates, strict=True):
            if not total or (count := counts.get(time)) is None:
                break
            if count >= 0.95 * total:
                return low if high == float("inf") else low + (high - low) * (0.95 * total - below) / (count - below)
            low, below = high, count
        return None

    return [(time, at(time, total)) for time, total in rates[-1].items()]


def _joined(series: list[Series]) -> list[Series]:
    """A release ends one series and starts another. Apart, both look flat, and the step between them is lost."""
    groups: dict[Key, list[Series]] = {}
    for each in series:
        groups.setdefault(_key(each, ROLLING), []).append(each)
    joined = []
    for (name, labels), group in groups.items():
        parts = sorted(filter(None, ([(t, v) for t, v in each.points if v is not None] for each in group)))
        if len(parts) > 1 and all(old[-1][0] < new[0][0] for old, new in pairwise(parts)):
            joined.append(Series(name, dict(labels), [point for part in parts for point in part]))
        else:
            joined += group
    return joined


def _key(series: Series, without: Sequence[str] = ()) -> Key:
    return series.name, tuple(sorted(pair for pair in series.labels.items() if pair[0] not in without))
