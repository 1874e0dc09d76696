"""Spans from OTLP/JSON (which Tempo also speaks), Jaeger and Zipkin v2."""

from base64 import urlsafe_b64decode
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from course.telemetry.formats.otlp import attributes, first, records
from course.telemetry.records import KINDS, LAST_SECOND, Span

DATABASE = ("db.system", "db.system.name", "db.type", "db.statement", "db.query.text", "sql.query")
PEER = ("peer.service", "server.address", "net.peer.name", "rpc.service")
SYSTEM = ("db.system.name", "db.system", "db.type", "rpc.system.name", "rpc.system", "messaging.system")
METHOD = ("http.request.method", "http.method")
STATUS = ("http.response.status_code", "http.status_code", "rpc.response.status_code", "rpc.grpc.status_code")

_KINDS = {said: kind for n, kind in enumerate(KINDS, 1) for said in (str(n), kind, f"span_kind_{kind}")}


def otlp_spans(document: Any) -> Iterator[Span]:
    for service, _, span in records(document, "Spans", "spans"):
        start, end = _nanoseconds(span["startTimeUnixNano"]), _nanoseconds(span["endTimeUnixNano"])
        failed = (span.get("status") or {}).get("code") in (2, "2", "STATUS_CODE_ERROR")
        ids = _id(span["traceId"]), _id(span["spanId"]), _id(span.get("parentSpanId"))
        yield _span(ids, service, span.get("name"), start, end, attributes(span), span.get("kind"), failed)


def jaeger_spans(trace: Any) -> Iterator[Span]:
    for span in trace["spans"]:
        process = span.get("process") or (trace.get("processes") or {}).get(span.get("processID"), {})
        tags = {tag["key"]: tag.get("value") for tag in span.get("tags") or ()}
        own, start = _id(span.get("traceID") or trace["traceID"]), _nanoseconds(span["startTime"], 1000)
        links = [link for link in span.get("references") or () if _id(link.get("traceID") or own) == own]
        links.sort(key=lambda link: link.get("refType") != "CHILD_OF")
        ids = own, _id(span["spanID"]), _id(links[0]["spanID"] if links else span.get("parentSpanID"))
        end, service = start + _nanoseconds(span["duration"], 1000), str(process.get("serviceName") or "unknown")
        failed = tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR"
        yield _span(ids, service, span.get("operationName"), start, end, tags, tags.get("span.kind"), failed)


def zipkin_span(span: Any) -> Span:
    """An incomplete span lacks its start or its duration. It gets an end before its start, and `tidied` counts it."""
    if "binaryAnnotations" in span:
        raise ValueError("it is Zipkin v1, and only v2 is read")
    start, duration = _nanoseconds(span.get("timestamp") or 0, 1000), span.get("duration")
    end = start + _nanoseconds(duration, 1000) if start and duration is not None else -1
    service, peer = ((span.get(side) or {}).get("serviceName") for side in ("localEndpoint", "remoteEndpoint"))
    tags = {"peer.service": peer, **(span.get("tags") or {})}
    ids = _id(span["traceId"]), _id(span["id"]), _id(span.get("parentId"))
    failed = tags.get("error", "false") not in (False, "false")  # The tag holds the error's message, which may be "".
    return _span(ids, str(service or "unknown"), span.get("name"), start, end, tags, span.get("kind"), failed)


def tidied(spans: list[Span], problems: list[str]) -> list[Span]:
    """Exports overlap and exporters retry, so a span may come twice. It must count once."""
    once = {(s.trace, s.id, s.service, s.operation, s.kind, s.start // 1_000_000): s for s in spans}.values()
    whole = [span for span in once if 0 <= span.start <= span.end and (span.start or span.end < 10**17)]
    if dropped := len(once) - len(whole):
        problems.append(f"Spans that have no start or no end, or end before they start, were left out: {dropped:,}.")
    return _unshared(whole)


def _unshared(spans: list[Span]) -> list[Span]:
    """Zipkin gives both ends of a call one id. The server's end gets its own, and becomes the client's child."""
    clients = {(span.trace, span.id) for span in spans if span.kind == "client"}
    servers = {(s.trace, s.id, s.service) for s in spans if s.kind == "server" and (s.trace, s.id) in clients}
    for n, span in enumerate(spans if servers else ()):
        if (span.trace, span.parent, span.service) in servers:
            spans[n] = span._replace(parent=f"{span.parent} in {span.service}")
        if span.kind == "server" and (span.trace, span.id) in clients:
            spans[n] = span._replace(id=f"{span.id} in {span.service}", parent=span.id)
    return spans


def _span(
    ids: tuple[str, str, str], service: str, name: Any, start: int, end: int, tags: Any, kind: Any, failed: bool
) -> Span:
    """`kind` is in any format's spelling: 3, "SPAN_KIND_CLIENT", "CLIENT" or "client"."""
    kind = _KINDS.get(str(kind).lower(), "")
    calls = "database" if not tags.keys().isdisjoint(DATABASE) else "service" if kind == "client" else ""
    peer = first(tags, PEER) if calls else ""
    method, status = first(tags, METHOD), first(tags, STATUS)
    system = first(tags, SYSTEM) or ("http" if method else "")
    route = f"{method} {tags['http.route']}".strip() if tags.get("http.route") else ""
    failed = failed or (len(status) == 3 and status.startswith("5"))
    return Span(*ids, service, str(name or "(unnamed)"), start, end, calls, peer, failed, kind, system, route, status)


def _id(value: Any) -> str:
    """Hex ids come in either case, and Jaeger may drop their leading zeros. Tempo's are base64, and end in =."""
    text = str(value or "")
    return (urlsafe_b64decode(text).hex() if text.endswith("=") else text.lower()).lstrip("0")


def _nanoseconds(value: Any, scale: int = 1) -> int:
    """A float holds too few digits for a time in nanoseconds, so none is used on the way."""
    number = int(value) if isinstance(value, int) or str(value).isdecimal() else Decimal(str(value))
    if not abs(float(number)) < LAST_SECOND * 1e9 / scale:
        raise ValueError("a time is out of range")
    return int(number * scale)
