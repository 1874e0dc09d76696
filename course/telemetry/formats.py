"""From each standard format's JSON to our records. A wrong shape raises one of `MALFORMED`."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from course.telemetry.records import KINDS, LAST_SECOND, Log, Release, Series, Span, seconds

MALFORMED = (KeyError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)

DATABASE = ("db.system", "db.system.name", "db.type", "db.statement", "db.query.text", "sql.query")
PEER = ("peer.service", "server.address", "net.peer.name", "rpc.service")
SYSTEM = ("db.system.name", "db.system", "db.type", "rpc.system.name", "rpc.system", "messaging.system")
METHOD = ("http.request.method", "http.method")
STATUS = ("http.response.status_code", "http.status_code", "rpc.response.status_code", "rpc.grpc.status_code")
LOG_TIME = ("time", "timestamp", "ts", "@timestamp", "asctime", "datetime", "date", "t")
LOG_MESSAGE = ("message", "msg", "body", "event", "log", "line", "text")
LOG_LEVEL = ("level", "severity", "levelname", "severity_text", "severitytext", "log.level", "lvl")
LOG_SERVICE = ("service", "service.name", "service_name", "app")

_COLOUR = re.compile(r"\x1b\[[\d;]{0,30}m")


def otlp_spans(document: Any) -> Iterator[Span]:
    for service, span in _otlp(document, "Spans", "spans"):
        tags, kind = _attributes(span), span.get("kind")
        start, end = _nanoseconds(span["startTimeUnixNano"]), _nanoseconds(span["endTimeUnixNano"])
        failed = (span.get("status") or {}).get("code") in (2, "2", "STATUS_CODE_ERROR")
        ids = _id(span["traceId"]), _id(span["spanId"]), _id(span.get("parentSpanId"))
        yield _span(ids, service, span.get("name"), start, end, tags, kind, failed)


def jaeger_spans(trace: Any) -> Iterator[Span]:
    for span in trace["spans"]:
        process = span.get("process") or (trace.get("processes") or {}).get(span.get("processID"), {})
        tags = {tag["key"]: tag.get("value") for tag in span.get("tags") or ()}
        own, start = _id(span.get("traceID") or trace["traceID"]), _nanoseconds(span["startTime"], 1000)
        links = [link for link in span.get("references") or () if _id(link.get("traceID") or own) == own]
        links.sort(key=lambda link: link.get("refType") != "CHILD_OF")
        ids = own, _id(span["spanID"]), _id(links[0]["spanID"] if links else span.get("parentSpanID"))
        end, service = start + _nanoseconds(span["duration"], 1000), str(process.get("serviceName") or "unknown")
        kind, failed = tags.get("span.kind"), tags.get("error") in (True, "true")
        yield _span(ids, service, span.get("operationName"), start, end, tags, kind, failed)


def prometheus_series(row: Any, name: str) -> Series:
    """One row of a result. A query with a function in it loses the metric's name, and then `name` stands in."""
    labels = {str(key): str(value) for key, value in row["metric"].items() if value is not None}
    samples = row["values"] if "values" in row else [row["value"]]
    points = {round(seconds(time), 3): _sample(value) for time, value in samples}
    return Series(labels.pop("__name__", "") or name, labels, sorted(points.items()))


def otlp_logs(document: Any) -> Iterator[Log]:
    for service, record in _otlp(document, "Logs", "logRecords"):
        time = float(record.get("timeUnixNano") or 0) or float(record.get("observedTimeUnixNano") or 0)
        number = str(record.get("severityNumber", ""))
        level = record.get("severityText") or number
        if number.isdigit() and int(number):
            level = "error" if int(number) >= 17 else "warning" if int(number) >= 13 else "info"
        yield Log(seconds(time / 1e9) if time else None, _level(level), service, _text(_value(record.get("body"))))


def json_log(record: Mapping[str, Any]) -> Log | None:
    """A line from a JSON logger, or None if the object is something else."""
    fields = {key.lower(): value for key, value in record.items()}
    time, message, level = (_first(fields, names) for names in (LOG_TIME, LOG_MESSAGE, LOG_LEVEL))
    if message is None or (time is None and level is None):
        return None
    service = _first(fields, LOG_SERVICE) or ""
    service = service.get("name", "") if isinstance(service, dict) else service
    return Log(None if time is None else seconds(time), _level(level), str(service).strip(), _text(message))


def releases(document: Any) -> Iterator[Release]:
    """No standard covers a history of settings, so this format is ours. docs/investigator.md describes it."""
    if document.get("format", 1) not in (1, "1"):
        raise ValueError("this release reads only format 1 of a configuration history")
    service = str(document["service"] or "").strip()
    for each in document["releases"]:
        yield Release(seconds(each["time"]), service, str(each["version"]), dict(each["settings"]))


def _otlp(document: Any, signal: str, key: str) -> Iterator[tuple[str, Any]]:
    """Each record with its service. Tempo says `batches`, and early exporters `instrumentationLibrary`."""
    for resource in document.get(f"resource{signal}") or document.get("batches") or ():
        service = str(_attributes(resource.get("resource") or {}).get("service.name") or "unknown")
        for scope in resource.get(f"scope{signal}") or resource.get(f"instrumentationLibrary{signal}") or ():
            for record in scope.get(key) or ():
                yield service, record


def _span(
    ids: tuple[str, str, str], service: str, name: Any, start: int, end: int, tags: Any, kind: Any, failed: bool
) -> Span:
    """`kind` is in any format's spelling: 3, "SPAN_KIND_CLIENT", "CLIENT" or "client"."""
    said = str(kind).lower().removeprefix("span_kind_")
    kind = next((each for n, each in enumerate(KINDS, 1) if said in (each, str(n))), "")
    calls = "database" if not tags.keys().isdisjoint(DATABASE) else "service" if kind == "client" else ""
    peer = str(_first(tags, PEER) or "") if calls else ""
    method, status = _first(tags, METHOD), str(_first(tags, STATUS) or "")
    system = str(_first(tags, SYSTEM) or ("http" if method else ""))
    route = f"{method or ''} {tags['http.route']}".strip() if tags.get("http.route") else ""
    failed = failed or (len(status) == 3 and status.startswith("5"))
    return Span(*ids, service, str(name or "(unnamed)"), start, end, calls, peer, failed, kind, system, route, status)


def _attributes(holder: Any) -> dict[str, Any]:
    return {each["key"]: _value(each.get("value")) for each in holder.get("attributes") or ()}


def _value(wrapped: Any) -> Any:
    """OTLP wraps each value in its type, as in {"stringValue": "checkout"}."""
    return next(iter(wrapped.values()), "") if isinstance(wrapped, dict) else wrapped or ""


def _id(value: Any) -> str:
    """Hex ids come in either case, and Jaeger may drop their leading zeros. Base64 ids, which end in =, keep both."""
    text = str(value or "")
    return text if text.endswith("=") else text.lower().lstrip("0")


def _nanoseconds(value: Any, scale: int = 1) -> int:
    """A float holds too few digits for a time in nanoseconds, so none is used on the way."""
    number = value if isinstance(value, int) else Decimal(str(value))
    if not abs(float(number)) < LAST_SECOND * 1e9 / scale:
        raise ValueError("a time is out of range")
    return int(number * scale)


def _sample(value: Any) -> float | None:
    number = math.nan if value in (None, "") else float(value)
    return number if math.isfinite(number) else None


def _level(level: Any) -> str:
    text = str(level).lower().removeprefix("severity_number_")
    if text.startswith(("err", "fatal", "crit", "panic", "severe", "alert", "emerg")) or text in ("50", "60"):
        return "error"
    return "warning" if text.startswith("warn") or text == "40" else "info"  # The numbers are pino's and bunyan's.


def _first(fields: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _text(value: Any) -> str:
    """Colour codes go: between a label and its value, one would hide a secret from redaction."""
    return _COLOUR.sub("", value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
