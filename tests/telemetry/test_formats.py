"""Zipkin, Tempo, OTLP metrics, and the corners of a saved Prometheus response."""

import json
from base64 import b64encode

import pytest
from exports import T0, matrix, otlp, save, span

from course import CourseError
from course.desks.investigator import investigate
from course.telemetry import by_operation, read_file, read_folder
from course.telemetry.counters import comparable


def zipkin(id, parent, start, ms, service, name, **more):
    times = {"timestamp": T0 * 10**6 + start * 1000, "duration": ms * 1000}
    named = {"name": name, "localEndpoint": {"serviceName": service}}
    return {"traceId": "a1", "id": id, **({"parentId": parent} if parent else {}), **times, **named, **more}


def call(skew=0):
    tags = {"http.method": "GET", "http.route": "/stock/{id}", "error": ""}
    return [
        zipkin("1", None, 0, 100, "web", "page", kind="SERVER"),
        zipkin("2", "1", 10, 80, "web", "get", kind="CLIENT", remoteEndpoint={"serviceName": "stock"}, tags=tags),
        zipkin("2", "1", 20 + skew, 60, "stock", "get", kind="SERVER", shared=True),
        zipkin("3", "2", 30 + skew, 45, "stock", "select", kind="CLIENT", tags={"db.system": "mysql"}),
    ]


@pytest.mark.parametrize("documents", [[call()], [[call()]], call()[::-1], [call(), call()]], ids=range(4))
def test_zipkin_as_spans_as_traces_and_by_the_line(tmp_path, documents):
    found = read_file(save(tmp_path, "z", *documents))
    times = {(row["service"], row["operation"]): row["self_ms"] for row in by_operation(found.spans)}
    assert sorted(times.values()) == [15, 20, 20, 45]
    (client,) = [each for each in found.spans if each.failed]
    assert (client.kind, client.peer, client.system, client.route) == ("client", "stock", "http", "GET /stock/{id}")


def test_the_ends_of_a_shared_span_are_linked_across_files_and_clocks(tmp_path):
    save(tmp_path, "web", call(500)[:2])
    save(tmp_path, "stock", call(500)[2:])
    server, query, page, client = read_folder(tmp_path).spans
    assert (query.parent, server.parent, client.parent) == (server.id, client.id, page.id)
    assert server.id != client.id


def test_an_incomplete_zipkin_span_is_counted_and_v1_is_refused(tmp_path):
    found = read_file(save(tmp_path, "z", [*call(), {"traceId": "a1", "id": "9", "duration": 5}]))
    assert (len(found.spans), found.problems[0][-2:]) == (4, "1.")
    with pytest.raises(CourseError, match="Zipkin v1"):
        read_file(save(tmp_path, "z", [call()[0] | {"binaryAnnotations": []}]))


@pytest.mark.parametrize("envelope", ['{"batches": %s}', '{"trace": {"resourceSpans": %s}, "metrics": {}}'])
def test_tempo_gives_the_spans_that_otlp_does(tmp_path, envelope):
    def packed(id, size):
        return id and b64encode(int(id, 16).to_bytes(size)).decode()

    spans = [span("fb", None, 0, 9, trace="ff01"), span("fc", "fb", 1, 5, trace="ff01")]
    tempo = otlp([s._replace(trace=packed(s.trace, 16), id=packed(s.id, 8), parent=packed(s.parent, 8)) for s in spans])
    path = save(tmp_path, "tempo", json.loads(envelope % json.dumps(tempo["resourceSpans"])))
    assert read_file(path).spans == read_file(save(tmp_path, "otlp", otlp(spans))).spans


def test_a_partial_trace_from_tempo_says_so(tmp_path):
    found = read_file(save(tmp_path, "t", {"trace": otlp([span(1, None, 0, 9)]), "status": "PARTIAL"}))
    assert "only part of a trace" in found.problems[0]


def export(n, name, unit, shape, point, pod="a", **about):
    """The nth export, one every ten seconds."""
    resource = {"service.name": "cart", "service.namespace": "shop", "k8s.pod.name": pod}
    since = T0 + 10 * n - 10 if about.get("aggregationTemporality") == 1 else T0 - 10
    point = {"startTimeUnixNano": str(since * 10**9), "timeUnixNano": str((T0 + 10 * n) * 10**9), **point}
    metric = {"name": name, "unit": unit, shape: {"dataPoints": [point], **about}}
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in resource.items()]
    return {"resourceMetrics": [{"resource": {"attributes": attributes}, "scopeMetrics": [{"metrics": [metric]}]}]}


def latency(n, quick, slow, temporality):
    point = {"count": str(quick + slow), "sum": 50 * quick + 900 * slow, "explicitBounds": [100, 500, 1000]}
    point["bucketCounts"] = [str(quick), "0", str(slow), "0"]
    return export(n, "http.server.duration", "ms", "histogram", point, aggregationTemporality=temporality)


def values(path):
    return [(each.name, [value for _, value in each.points]) for each in comparable(read_folder(path).series)]


def test_otlp_gauges_and_sums(tmp_path):
    def counter(n, value, temporality, pod):
        about = {"isMonotonic": True, "aggregationTemporality": temporality}
        return export(n, "requests", "{request}", "sum", {"asInt": str(value)}, pod, **about)

    points = [{"asDouble": 0}, {"asInt": "7"}, {"asInt": "0", "flags": 1}]
    save(tmp_path, "1", *(export(n, "heap.used", "By", "gauge", point) for n, point in enumerate(points)))
    save(tmp_path, "2", *(counter(n, value, 2, "a") for n, value in enumerate([500, 520, 560])))
    save(tmp_path, "3", counter(2, 30, 1, "b"), counter(1, 10, 1, "b"))
    save(tmp_path, "4", counter(1, 10, 1, "b"))
    rates = "requests_total_per_second"
    assert values(tmp_path) == [("heap_used_bytes", [0, 7, None]), (rates, [2, 4]), (rates, [1, 3])]


@pytest.mark.parametrize("temporality", [1, 2], ids=["delta", "cumulative"])
def test_the_investigator_sees_a_rise_in_an_otlp_histogram(tmp_path, temporality):
    counts = [(20 * min(n + 1, 20), 20 * max(n - 19, 0)) for n in range(40)]
    counts = counts if temporality == 2 else [(20, 0)] * 20 + [(0, 20)] * 20
    path = save(tmp_path, "m", *(latency(n, *each, temporality) for n, each in enumerate(counts)))
    rows = investigate(path, service="cart").evidence["latency-1"]["rows"]
    assert {row["metric"]: (row["unit"], row["rise"]["usual"], row["rise"]["value"]) for row in rows} == {
        "http_server_duration_milliseconds_mean": ("ms", 50, 900),
        "http_server_duration_milliseconds_p95": ("ms", 95, 975),
    }


def test_an_exponential_histogram_gives_its_mean_and_names_the_rest(tmp_path):
    points = [{"count": 10, "sum": 1}, {"count": 20, "sum": 6}]
    path = save(tmp_path, "m", *(export(n, "t", "s", "exponentialHistogram", p) for n, p in enumerate(points)))
    assert dict(values(path))["t_seconds_mean"] == [0.5]
    assert ["t_seconds is an exponential histogram" in each for each in read_file(path).problems] == [True]


@pytest.mark.parametrize(("labels", "means"), [({"__name__": "t"}, [0.5]), ({}, [0.1, 0.3])], ids=["raw", "a rate"])
def test_a_native_histogram_or_a_bad_row_spoils_no_other(tmp_path, labels, means):
    samples = [
        [T0, {"count": "10", "sum": "1", "buckets": [[0, "0", "1", "10"]]}],
        [T0 + 5, {"count": "20", "sum": "6"}],
    ]
    rows = [{"metric": labels, "histograms": samples}, *matrix("bad", ["soon"]), *matrix("up", [1, 1])]
    path = save(tmp_path, "t", {"status": "success", "data": {"result": rows}, "infos": ["ignored a histogram"]})
    assert (dict(values(path))["up"], dict(values(path))["t_mean"]) == ([1, 1], means)
    unknowns = " ".join(investigate(path).result()["unknowns"])
    assert all(each in unknowns for each in ("t is a native histogram", "'soon'", "ignored a histogram"))
