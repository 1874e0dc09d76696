"""The default queries on a real Prometheus. Its samples are loaded with promtool, so nothing waits for a scrape."""

import json
import random
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from exports import save

from course.desks.investigator import QUERIES, investigate
from course.models import Scripted, call, final
from course.telemetry import read_file
from course.telemetry.prometheus import Prometheus, filled, read_queries
from course.telemetry.records import stamp

pytestmark = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")), reason="Prometheus and promtool are not installed"
)

START = 1_772_447_400
ONSET, END = START + 2400, START + 3600
ODD = ["a.b", "c++ (eu)", 'say "hi"', "back\\slash", "x|.*", "$window", "naïve"]
SCRAPES = {f"every{seconds}": seconds for seconds in (5, 15, 60, 120, 300)}  # For each job, in seconds.
SCRAPES |= dict.fromkeys(["shop/cart", "shop/minicart", "cart-db", "eu/twin", "us/twin", "a-b", *ODD], 60)
DURATION = "http_server_request_duration_seconds"


def exposition():
    """Each job serves 10 requests a second. They take under 0.1 s until the onset, and then between 0.5 and 1 s."""
    rng = random.Random(0)
    for job, interval in SCRAPES.items():
        label = f"job={json.dumps(job, ensure_ascii=False)}"
        for second in range(START - 1200 + rng.randrange(interval), END, interval):
            at = round(second + rng.uniform(0, 0.05), 3)
            total, quick = 10 * at, 10 * min(at, ONSET)
            for bound, count in (("0.1", quick), ("0.5", quick), ("1", total), ("+Inf", total)):
                yield f'{DURATION}_bucket{{{label},le="{bound}"}} {count} {at}\n'
            yield f"{DURATION}_count{{{label}}} {total} {at}\n"
            yield f"db_client_connection_max{{{label}}} 10 {at}\n"
    yield "# EOF\n"


class BrokenStore(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(500, "the store is down")

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """For the pool's size it also asks a remote store, which fails. Prometheus then answers with a warning."""
    folder = tmp_path_factory.mktemp("prometheus")
    (folder / "samples").write_text("".join(exposition()), encoding="utf-8", newline="\n")
    subprocess.run(["promtool", "tsdb", "create-blocks-from", "openmetrics", "samples", "data"], cwd=folder, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    flags = ["--config.file=config", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with HTTPServer(("127.0.0.1", 0), BrokenStore) as store:
        threading.Thread(target=store.serve_forever, daemon=True).start()
        remote = {"url": f"http://127.0.0.1:{store.server_port}", "read_recent": True}
        save(
            folder,
            "config",
            {"remote_read": [remote | {"required_matchers": {"__name__": "db_client_connection_max"}}]},
        )
        command = ["prometheus", *flags, "--storage.tsdb.retention.time=100y"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
            try:
                yield ready(Prometheus(f"http://{address}", read_queries(QUERIES)))
            finally:
                process.terminate()
                store.shutdown()


def ready(server):
    for _ in range(900):
        with suppress(OSError):
            server.query_range("1", START, END)
            return server
        time.sleep(0.1)
    pytest.fail("Prometheus did not start.")


@pytest.mark.parametrize("job", [job for job in SCRAPES if job.startswith("every")])
@pytest.mark.parametrize("minutes", [2, 30, 60])
def test_the_default_queries_work_at_any_scrape_interval(server, job, minutes):
    (traffic,) = server.series("traffic", job, END - 60 * minutes, END)
    (latency,) = server.series("latency", job, END - 60 * minutes, END)
    steps = min(60, 60 * minutes / SCRAPES[job])
    assert steps - 1 <= len(latency.points) == len(traffic.points) <= steps + 1
    assert [value for _, value in traffic.points] == pytest.approx([10] * len(traffic.points), rel=0.01)
    assert latency.points[-1] == pytest.approx((END, 0.975), abs=0.1)
    for at, value in latency.points:
        if not ONSET <= at <= ONSET + 60 + 2.5 * SCRAPES[job]:
            assert value == pytest.approx(0.095 if at < ONSET else 0.975)


@pytest.mark.parametrize(
    ("service", "jobs"),
    [("cart", ["shop/cart"]), ("shop/cart", ["shop/cart"]), ("art", []), *((name, [name]) for name in ODD)],
)
def test_a_service_is_its_job_with_or_without_a_namespace_and_no_other(server, service, jobs):
    assert [each.labels["job"] for each in server.series("latency", service, START, END)] == jobs


def test_a_query_of_ones_own_may_still_match_the_name_exactly(server):
    own = Prometheus(server.url, {"traffic": ("t", f"rate({DURATION}_count{{job=$service}}[5m])")})
    assert [each.labels["job"] for each in own.series("traffic", 'say "hi"', START, END)] == ['say "hi"']


@pytest.mark.parametrize("service", ["every60", "cart", "shop/cart"])
def test_an_investigation_sees_the_rise(server, service):
    run = investigate(server.url, service=service, start=stamp(END - 1800), end=stamp(END))
    rise = run.evidence["latency-1"]["rows"][0]["rise"]
    assert (rise["usual"], rise["value"]) == (0.095, 0.975)


@pytest.mark.parametrize(
    ("metric", "service", "doubt"),
    [("pool_size", "cart", "the server warned: .*500"), ("latency", "twin", "several jobs: eu/twin, us/twin")],
)
def test_a_doubt_about_a_live_answer_is_among_the_unknowns(server, metric, service, doubt):
    model = Scripted([call("metrics", name=metric), final("answer", "I do not know.")])
    run = investigate(server.url, service=service, start=stamp(START), end=stamp(END), model=model)
    assert run.evidence[f"{metric}-1"]["found"]
    assert re.search(doubt, "\n".join(run.result()["unknowns"]))


def test_a_saved_answer_keeps_its_warning(server, tmp_path):
    path = tmp_path / "pool.json"
    path.write_bytes(server.query_range(filled(server.queries["pool_size"][1], "cart", 0), START, END))
    assert len(read_file(path).series) == 1
    assert any("pool.json, the server warned" in each for each in investigate(tmp_path).result()["unknowns"])
