"""Readers, span arithmetic, series and the Prometheus client."""

import json
import random
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from exports import T0, jaeger, matrix, otlp, save, span

from course import CourseError
from course.cli import main
from course.desks.investigator import investigate
from course.settings import ROOT
from course.telemetry import by_operation, critical_path, find_rise, read_file, read_folder, self_times, summarise
from course.telemetry.counters import comparable
from course.telemetry.names import metric_kind, span_kind
from course.telemetry.prometheus import Prometheus
from course.telemetry.spans import Tree

TRACE = [span("a", None, 0, 100, "root"), span("b", "a", 10, 60, "call"), span("c", "a", 40, 90, "call")]
TOTALS = [("call", 100, 2), ("root", 20, 1)]


def totals(path):
    return [(row["operation"], row["self_ms"], row["count"]) for row in by_operation(read_file(path).spans)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(otlp(TRACE), indent=2),
        json.dumps(jaeger(TRACE)),
        json.dumps(jaeger(TRACE)["data"][0]),
        "\r\n".join(json.dumps(otlp([each])) for each in TRACE),
        json.dumps(otlp(TRACE)) * 2,
        json.dumps(otlp(TRACE)).replace('"parentSpanId": "a"', '"parentSpanId": "000A"'),
        json.dumps(otlp(TRACE)).replace('"18', "18").replace('000"', "000"),
        json.dumps(otlp(TRACE)).replace("resourceSpans", "batches"),
    ],
    ids=["indented", "jaeger", "bare", "lines", "twice", "case", "numbers", "tempo"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_spelling_of_a_trace_gives_the_same_totals(tmp_path, text, encoding):
    (tmp_path / "x.dat").write_text(text, encoding=encoding)
    assert totals(tmp_path / "x.dat") == TOTALS


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([span(1, None, 0, 100), span(2, 1, 10, 90), span(3, 2, 20, 30)], [20, 70, 10]),
        ([span(1, None, 0, 100), span(2, 1, 80, 300)], [80, 220]),
        ([span(1, "gone", 0, 100), span(2, 1, 0, 40)], [60, 40]),
        ([span(1, None, 0, 100), span(1, None, 0, 50, trace=2), span(2, 1, 0, 30, trace=2)], [100, 20, 30]),
        ([span(1, 2, 0, 100), span(2, 1, 10, 40), span(3, 3, 0, 5)], [70, 30, 5]),
        ([span(1, None, 0, 100), span(1, None, 10, 90, service="b"), span(2, 1, 20, 30)], [20, 70, 10]),
    ],
    ids=["nested", "outlasting", "orphan", "id in two traces", "cycles", "shared id"],
)
def test_time_is_not_counted_twice(spans, expected):
    assert self_times(spans) == expected


@pytest.mark.parametrize("seed", range(20))
def test_self_time_matches_counting_and_the_critical_path_adds_up(seed):
    rng, shapes = random.Random(seed), [(None, 0, 100)]
    for n in range(1, 25):
        start = rng.randrange(100)
        shapes.append((rng.randrange(n) + 1, start, start + rng.randrange(60)))
    spans = [span(n, *shape) for n, shape in enumerate(shapes, 1)]
    busy = [{ms for parent, a, b in shapes if parent == n for ms in range(a, b)} for n in range(1, 26)]
    assert self_times(spans) == [len(set(range(a, b)) - taken) for (_, a, b), taken in zip(shapes, busy, strict=True)]
    assert sum(critical_path(Tree(spans), 0).values()) == pytest.approx(100)


def test_a_deep_chain_needs_no_recursion(tmp_path):
    depth = 5 * sys.getrecursionlimit()
    path = save(tmp_path, "deep", otlp([span(n + 1, n, n, 2 * depth - n) for n in range(depth)]))
    assert totals(path) == [("op", 2 * depth, depth)]
    assert f"sum {2 * depth:,} ms" in investigate(path).reply


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("hello", "not JSON"),
        (json.dumps(otlp(TRACE), indent=1)[:-40], "broken"),
        (json.dumps(otlp(TRACE)).replace("endTime", "x"), "'endTimeUnixNano' is missing"),
        (json.dumps(otlp(TRACE)).replace('"18', '"soon'), "not a number"),
        (json.dumps(otlp(TRACE)).replace('"18', '"1e9999'), "time"),
        ('{"resourceSpans": [7]}', "wrong type"),
        ('{"name": "my-package"}', "not a known format"),
        ('{"status": "error", "error": "bad query"}', "bad query"),
        ("[" * 100_000, "too deeply"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named_with_its_cause_and_costs_no_other(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text, encoding="utf-8")
    with pytest.raises(CourseError, match=rf"bad\.json.*{cause}"):
        read_file(tmp_path / "bad.json")
    save(tmp_path, "good", otlp(TRACE))
    found = read_folder(tmp_path)
    assert (len(found.spans), len(found.problems)) == (3, 1)


def test_logs_in_both_formats_and_a_torn_line(tmp_path):
    record = {"timeUnixNano": f"{T0}000000000", "severityNumber": 17, "body": {"stringValue": "three"}}
    lines = [
        json.dumps({"ts": T0 * 1000, "msg": "one", "level": "WARN"}),
        '{"ts": 1, "ms',
        json.dumps({"@timestamp": "2027-01-15T09:00:00+01:00", "message": "two"}),
        json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}),
    ]
    (tmp_path / "log").write_text("\n".join(lines), encoding="utf-8")
    found = read_file(tmp_path / "log")
    assert [(log.time, log.level) for log in found.logs] == [(T0, "warning"), (T0, "unknown"), (T0, "error")]
    assert "only in part" in found.problems[0]


def test_a_null_name_is_no_name(tmp_path):
    row = {"metric": {"__name__": None, "job": None}, "values": [[T0, "1"]]}
    release = {"time": T0, "version": "1", "settings": {}}
    found = read_file(save(tmp_path, "latency", [row, {"service": None, "releases": [release]}]))
    assert (found.series[0].name, found.series[0].labels, found.releases[0].service) == ("latency", {}, "")


def test_colour_codes_in_a_log_hide_no_secret(tmp_path):
    line = {"ts": T0, "level": "error", "service": "api ", "msg": "\x1b[36mpassword\x1b[0m=\x1b[35mplum\x1b[0m"}
    run = investigate(save(tmp_path, "log", line), service="api")
    assert [each["message"] for each in run.results("logs")[0]["lines"]] == ["password=[secret]"]


def test_a_summary_keeps_the_peak_and_counts_what_is_missing(tmp_path):
    (row,) = matrix("m", [1, "NaN", 2, 9, "+Inf", 2, 2, 1])
    del row["values"][5]
    (series,) = read_file(save(tmp_path, "m", {"status": "success", "data": {"result": [row]}})).series
    summary = summarise(series.points)
    assert [summary[key] for key in ("min", "max", "missing", "samples_omitted")] == [1, 9, 3, 5]


def test_noise_seldom_makes_a_rise_and_a_step_always_does():
    false = 0
    for seed in range(200):
        rng = random.Random(seed)
        noise = [rng.lognormvariate(0, 0.25) for _ in range(80)]
        false += find_rise(noise, 3) is not None
        rise = find_rise([value * (4 if n >= 50 else 1) for n, value in enumerate(noise)], 3)
        assert abs(rise.start - 50) <= 2
    assert false <= 2


def test_counters_become_rates_means_and_percentiles(tmp_path):
    rows = [
        *matrix("t_seconds_count", [0, 10, 20, 30, 40, 5]),
        *matrix("t_seconds_sum", [0, 1, 2, 3, 8, 1]),
        *matrix("t_seconds_bucket", [0, 0], le="1"),
        *matrix("t_seconds_bucket", [0, 10], le="2"),
        *matrix("t_seconds_bucket", [0, 10], le="+Inf"),
        *matrix("size", [10, "NaN"], version="1"),
        *matrix("size", ["NaN", 2], version="2"),
    ]
    made = {s.name: [v for _, v in s.points] for s in comparable(read_file(save(tmp_path, "m", rows)).series)}
    assert made == {
        "t_seconds_count_per_second": [2, 2, 2, 2, None],
        "t_seconds_mean": [0.1, 0.1, 0.1, 0.5, None],
        "t_seconds_p95": [1.95],
        "size": [10, 2],
    }


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("job:api_latency_ms:p99", "latency"),
        ("hikaricp_connections_acquire_seconds_mean", "pool_wait"),
        ("pg_query_duration_seconds", "query_time"),
        ("hikaricp_connections_max", "pool_size"),
        ("thread_pool_size", "other"),
        ("go_gc_duration_seconds", "other"),
        ("http_request_duration_seconds_count_per_second", "traffic"),
        ("http_request_duration_seconds_count", "traffic"),
    ],
)
def test_a_metric_is_known_by_its_words(name, kind):
    assert metric_kind(name) == kind


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("HikariDataSource.getConnection", "pool_wait"),
        ("SELECT pool_wait", "query"),
        ("GET /connections", "own_code"),
        ("thread_pool.wait", "own_code"),
        ("lock.acquire", "own_code"),
    ],
)
def test_a_span_is_known_by_its_words(name, kind):
    assert span_kind(span(1, None, 0, 1, name)) == kind


def test_the_spans_command(tmp_path, capsys):
    assert main(["spans", str(save(tmp_path, "t", jaeger(TRACE))), "--json"]) == 0
    first = json.loads(capsys.readouterr().out.splitlines()[0])
    assert first == {"service": "api", "operation": "call", "self_ms": 100, "count": 2}
    assert main(["spans", str(save(tmp_path, "m", matrix("up", [1])))]) == 2
    assert "holds no spans" in capsys.readouterr().err


@pytest.mark.parametrize(("status", "error"), [(503, ConnectionError), (400, ValueError)])
def test_only_a_passing_failure_of_prometheus_is_retryable(status, error):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        client = Prometheus(f"http://127.0.0.1:{server.server_port}", {"other": ("up", "up{job=$service}")})
        with pytest.raises(error, match=str(status)):
            client.series("other", 'a"}', 0, 60)
    assert "up%7Bjob%3D%22a%5C%22%7D%22%7D" in asked[0]  # The quote in the service's name stays inside the string.


LIVE = """
import time
from capture import Shop, scraping
from course.desks.investigator import investigate
from course.models import Scripted, call, final
from course.telemetry.records import stamp

with scraping(Shop().address) as server:
    time.sleep(1)
    model = Scripted([call("metrics", name="pool_size"), final("answer", "I do not know.")])
    run = investigate(server.url, service="checkout", start=stamp(time.time() - 1), end=stamp(time.time()), model=model)
    print(run.evidence["pool_size-1"]["rows"][0]["points"][-1][1])
"""


@pytest.mark.skipif(not shutil.which("prometheus"), reason="the prometheus program is not installed")
def test_the_metrics_tool_reads_a_real_prometheus_that_scrapes_the_checkout_service():
    pytest.importorskip("prometheus_client")
    assert subprocess.check_output([sys.executable, "-c", LIVE], cwd=ROOT / "scripts" / "capture").strip() == b"10.0"
