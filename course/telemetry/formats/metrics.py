"""Series from Prometheus, and from OTLP under the names and in the shapes that Prometheus would give them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import accumulate
from typing import Any, NamedTuple

from course.telemetry.formats.otlp import attributes, first, records
from course.telemetry.records import Point, Series, seconds

UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds", "By": "bytes", "%": "percent"}
INSTANCE = ("service.instance.id", "k8s.pod.name", "container.id", "host.name")
SHAPES = ("gauge", "sum", "histogram", "exponentialHistogram", "summary")

Labels = tuple[tuple[str, str], ...]


class Sample(NamedTuple):
    """An OTLP export holds one moment of each series, so a series is put together from many exports."""

    name: str
    labels: Labels
    since: float | None  # If the value is a delta, when its interval began.
    time: float
    value: float | None


def prometheus_series(row: Any, name: str, doubts: list[str]) -> list[Series]:
    """One row of a result. A query with a function in it loses the metric's name, and then `name` stands in."""
    labels = {str(key): str(value) for key, value in row["metric"].items() if value is not None}
    own = labels.pop("__name__", "")
    name, made = own or name, {}
    if native := row.get("histograms") or ([row["histogram"]] if "histogram" in row else []):
        doubts.append(f"{name} is a native histogram, so its mean was read and its buckets were not")
        if own and ":" not in own:  # Raw counters. A function's or a recording rule's result is a rate already.
            made = {f"{name}_{part}": [(time, each[part]) for time, each in native] for part in ("count", "sum")}
        else:
            made = {f"{name}_mean": [(t, float(h["sum"]) / (float(h["count"]) or math.nan)) for t, h in native]}
    if "values" in row or "value" in row:
        made[name] = row["values"] if "values" in row else [row["value"]]
    return [Series(each, labels, _points(samples)) for each, samples in made.items()]


def warnings(response: Any) -> list[str]:
    """What Prometheus says of an answer that it gave all the same, such as that a store did not respond."""
    said = [response.get(key) or [] for key in ("warnings", "infos")]
    return [f"the server warned: {each}" for some in said for each in (some if isinstance(some, list) else [some])]


def otlp_samples(document: Any, doubts: list[str]) -> Iterator[Sample]:
    for _, resource, metric in records(document, "Metrics", "metrics"):
        shape = next((each for each in SHAPES if each in metric), "")
        data, name = metric.get(shape) or {}, _name(metric)
        if shape == "exponentialHistogram":
            doubts.append(f"{name} is an exponential histogram, so its mean was read and its buckets were not")
        elif not shape:
            doubts.append(f"{name} is of no known type, and was left out")
        name = f"{name.removesuffix('_total')}_total" if data.get("isMonotonic") else name
        delta = data.get("aggregationTemporality") in (1, "1", "AGGREGATION_TEMPORALITY_DELTA")
        for point in data.get("dataPoints") or ():
            labels, time = _labels(resource, point), round(seconds(point["timeUnixNano"]), 3)
            since = round(seconds(point.get("startTimeUnixNano") or 0), 3) if delta else None
            absent = int(point.get("flags") or 0) & 1  # The flag for "no recorded value".
            for suffix, more, value in _parts(shape, point):
                yield Sample(name + suffix, labels + more, since, time, None if absent else _number(value))


def gathered(samples: Iterable[Sample]) -> Iterator[Series]:
    """Deltas are added up into a counter. A sample that was exported twice counts once."""
    groups = defaultdict[tuple[str, Labels], dict[tuple[float, float | None], float | None]](dict)
    for name, labels, since, time, value in samples:
        groups[name, labels][time, since] = value
    for (name, labels), values in groups.items():
        points, total = dict[float, float | None](), 0.0
        for (time, since), value in sorted(values.items(), key=lambda item: item[0][0]):
            if since and not points:
                points[since] = 0.0
            if since is not None and value is not None:
                value = total = total + value
            points[time] = value
        yield Series(name, dict(labels), sorted(points.items()))


def _parts(shape: str, point: Any) -> Iterator[tuple[str, Labels, Any]]:
    """Each series that a point adds to: its suffix, its own labels and its value."""
    if shape in ("gauge", "sum"):
        yield "", (), point.get("asDouble", point.get("asInt"))
        return
    yield "_count", (), point.get("count", 0)  # Protobuf's JSON leaves a zero out.
    yield "_sum", (), point.get("sum", None if int(point.get("count", 0)) else 0)
    if counts := point.get("bucketCounts"):  # OTLP counts within each bucket, and Prometheus up to its bound.
        bounds = [format(Decimal(str(bound)).normalize(), "f") for bound in point.get("explicitBounds") or ()]
        for bound, count in zip([*bounds, "+Inf"], accumulate(map(int, counts)), strict=False):
            yield "_bucket", (("le", bound),), count
    for each in point.get("quantileValues") or ():
        yield "", (("quantile", str(each.get("quantile", 0))),), each.get("value", 0)


def _name(metric: Any) -> str:
    name, unit = re.sub(r"\W+", "_", metric["name"]), str(metric.get("unit") or "").strip()
    unit = UNITS.get(unit, unit.lower() if unit.isalpha() else "")  # "1" and "{request}" are plain counts.
    return f"{name.removesuffix('_total')}_{unit}" if unit and unit not in name.split("_") else name


def _labels(resource: dict[str, Any], point: Any) -> Labels:
    """`instance` keeps two processes' counters apart."""
    job = "/".join(str(resource[key]) for key in ("service.namespace", "service.name") if resource.get(key))
    instance = ":".join(filter(None, [first(resource, INSTANCE), first(resource, ("process.pid",))]))
    own = {re.sub(r"\W", "_", key): str(value) for key, value in attributes(point).items()}
    labels = own | {key: value for key, value in (("job", job), ("instance", instance)) if value}
    return tuple(sorted(labels.items()))


def _points(samples: Iterable[tuple[Any, Any]]) -> list[Point]:
    return sorted({round(seconds(time), 3): _number(value) for time, value in samples}.items())


def _number(value: Any) -> float | None:
    number = math.nan if value in (None, "") else float(value)
    return number if math.isfinite(number) else None
