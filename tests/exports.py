"""Small exports for the telemetry and investigator tests. Times are given in milliseconds after T0."""

import json

from course.telemetry import Span

T0 = 1_800_000_000


def span(id, parent, start, end, operation="op", service="api", trace="1", calls=""):
    times = (T0 * 10**9 + round(ms * 10**6) for ms in (start, end))
    return Span(str(trace), str(id), str(parent or ""), service, operation, *times, calls)


def otlp(spans):
    def resource(s):
        record = {"traceId": s.trace, "spanId": s.id, "parentSpanId": s.parent, "name": s.operation}
        record |= {"startTimeUnixNano": str(s.start), "endTimeUnixNano": str(s.end), "kind": 3 if s.calls else 1}
        if s.calls == "database":
            record["attributes"] = [{"key": "db.system", "value": {"stringValue": "postgresql"}}]
        if s.kind:
            record["kind"] = f"SPAN_KIND_{s.kind.upper()}"
        tags = {"db.system" if s.calls == "database" else "http.request.method": s.system, "http.route": s.route}
        tags |= {"server.address": s.peer, "http.response.status_code": s.status}
        said = [{"key": key, "value": {"stringValue": value}} for key, value in tags.items() if value]
        record["attributes"] = record.get("attributes", []) + said
        named = {"attributes": [{"key": "service.name", "value": {"stringValue": s.service}}]}
        return {"resource": named, "scopeSpans": [{"spans": [record]}]}

    return {"resourceSpans": [resource(each) for each in spans]}


def jaeger(spans):
    def record(s):
        links = [{"refType": "CHILD_OF", "traceID": s.trace, "spanID": s.parent}] if s.parent else None
        times = {"startTime": s.start // 1000, "duration": (s.end - s.start) // 1000}
        named = {"operationName": s.operation, "processID": s.service}
        return {"traceID": s.trace, "spanID": s.id, "references": links, **times, **named}

    processes = {s.service: {"serviceName": s.service} for s in spans}
    return {"data": [{"spans": [record(each) for each in spans], "processes": processes}]}


def matrix(name, values, step=5, **labels):
    """A bare Prometheus result array."""
    samples = [[T0 + n * step, str(value)] for n, value in enumerate(values)]
    return [{"metric": {"__name__": name, **labels}, "values": samples}]


def save(folder, name, *documents):
    path = folder / name
    path.write_text("\n".join(map(json.dumps, documents)), encoding="utf-8")
    return path
