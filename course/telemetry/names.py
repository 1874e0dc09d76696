"""What a metric, a span or a setting is about, going by the words in its name. What is not recognised is `other`."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from course.telemetry.records import Span

Metric = Literal[
    "latency", "pool_wait", "query_time", "dependency_time", "pool_size", "pool_use", "traffic", "errors", "other"
]

IN_MS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3, "min": 6e4}
SERVICE_LABELS = ("service", "service_name", "app", "application", "job")

_UNITS = {
    "ns": "ns nanos nanosecond nanoseconds",
    "us": "us µs micros microsecond microseconds",
    "ms": "ms msec millis millisecond milliseconds",
    "s": "s sec secs second seconds",
    "min": "min minute minutes",
}
_POOL = "pool conn conns connection connections hikari hikaricp datasource"
_DATABASE = "db database sql query queries postgres postgresql pg mysql mongo mongodb sqlite jdbc"
_OTHER_POOL = "thread threads worker workers executor buffer memory http tcp socket"
_WAIT = "wait waiting acquire acquisition borrow checkout lease"


@lru_cache(4096)
def words(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+\d*", name[:300]))


def says(name: str, options: str) -> bool:
    return not words(name).isdisjoint(options.split())


def unit_called(text: str) -> str:
    """One spelling for each unit. A plain count has none."""
    text = text.strip().lower()
    counted = text in ("count", "none", "connections", "requests", "lines", "calls")
    return next((unit for unit, names in _UNITS.items() if text in names.split()), "" if counted else text)


def unit_of(metric: str) -> str:
    """Prometheus has no field for a unit. By convention the name says it."""
    if metric.endswith("per_second"):
        return "/s"
    timed = (unit for unit in ("ms", "us", "ns") if says(metric, _UNITS[unit]))
    return next(timed, "s" if says(metric, "seconds secs sec") else "bytes" if says(metric, "bytes") else "")


def metric_kind(name: str) -> Metric:
    unit = unit_of(name)
    if says(name, "gc cpu scrape uptime timestamp timeout timeouts created start prometheus backup batch cron"):
        return "other"
    timed = unit in IN_MS or (unit == "" and says(name, "latency duration p50 p90 p95 p99"))
    if timed and not name.endswith(("_count", "_sum", "_total", "_bucket")):  # Those add up; they time nothing.
        if _about_the_pool(name):
            return "pool_wait" if says(name, "wait waiting acquire acquisition borrow") else "other"
        if says(name, _DATABASE):
            return "query_time"
        if says(name, "client upstream downstream dependency outbound outgoing external"):
            return "dependency_time"
        return "latency" if says(name, "latency duration request response http rpc grpc p50 p90 p95 p99") else "other"
    if _about_the_pool(name):
        return "pool_size" if is_pool_size(name) else "pool_use"
    if says(name, "error errors failed failures 5xx"):
        return "errors"
    return "traffic" if says(name, "request requests rps qps throughput") else "other"


def is_pool_size(name: str) -> bool:
    limit = says(name, "max maximum size limit capacity")
    return _about_the_pool(name) and limit and not says(name, "min minimum idle timeout lifetime age wait queue used")


def span_kind(span: Span) -> str:
    """What a span times: a `pool_wait`, a `query`, some other `call`, or `own_code`. Attributes count before words."""
    name = span.operation
    if span.kind in ("server", "consumer"):
        return "own_code"
    if span.system and span.calls != "database":
        return "call" if span.calls or span.kind == "producer" else "own_code"
    statement = re.match(r"(?:SQL )?(?:SELECT|INSERT|UPDATE)\b|DELETE FROM", name)
    getting = says(name, _WAIT) or (says(name, "get connect") and span.calls != "service")
    if _about_the_pool(name) and getting and not statement and "/" not in name:  # No convention marks this wait.
        return "pool_wait"
    if span.calls == "database" or statement or (says(name, _DATABASE) and says(name, "db sql execute exec")):
        return "query"
    return "call" if span.calls else "own_code"


def about_a_database(name: str) -> bool:
    return says(name, _DATABASE)


def belongs(labels: Mapping[str, str], service: str | None) -> bool:
    """Whether a series is this service's. One that names no service is taken to be."""
    named = [f"/{labels[key]}".casefold() for key in SERVICE_LABELS if labels.get(key)]
    return not service or not named or any(name.endswith(f"/{service}".casefold()) for name in named)


def _about_the_pool(name: str) -> bool:
    return says(name, _POOL) and (says(name, _DATABASE) or not says(name, _OTHER_POOL))
