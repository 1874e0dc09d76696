"""Where the investigator says that the time went, on incidents of our own making, and on their healthy twins."""

import json
import random
from itertools import count

import pytest
from exports import T0, matrix, otlp, save, span
from simulator import STYLES, System

from course.cli import main
from course.desks.investigator import investigate
from course.desks.investigator.diagnosis import diagnose
from course.desks.investigator.observations import described
from course.desks.investigator.scope import covering
from course.desks.investigator.searches import search_traces
from course.models import Scripted
from course.telemetry import Telemetry
from course.telemetry.operations import without_ids
from course.telemetry.records import KINDS

IDS = count(1)


def step(service, name, ms, *children, **more):
    """A span that takes `ms` itself, half before its children and half after."""
    return service, name, ms, children, more


def rpc(caller, callee, way, *children, ms=10, **more):
    served = step(callee, "GET /stock", ms, *children, kind="server", **more)
    return step(caller, "GET", way, served, calls="service", kind="client", system="GET", **more)


def page(*children, ms=5, name="GET /item"):
    return step("shop", name, ms, *children, kind="server")


def traces(folder, request, requests=80, every_ms=3_750, skew=0):
    """`request(late, n)` gives each request's steps. The late ones are the second half."""
    dice, spans = random.Random(0), []

    def run(node, parent, start, trace):
        (service, name, ms, children, more), id = node, next(IDS)
        half = ms * dice.uniform(0.9, 1.1) / 2
        now = start + half
        for child in children:
            now = run(child, id, now, trace)
        clock = skew * (service != "shop")
        spans.append(span(id, parent, start + clock, now + half + clock, name, service, trace)._replace(**more))
        return now + half

    for n in range(requests):
        run(request(n >= requests // 2, n), None, n * every_ms, n + 1)
    save(folder, "traces.json", otlp(spans))
    return folder


def found(folder, **options):
    return investigate(folder, trace=None, **options).result()


def first(result):
    return result["suspects"][0]["service"], result["suspects"][0]["operation"]


@pytest.mark.parametrize(("slow", "cause"), [("http", "slow_dependency"), ("redis", "slow_queries")])
def test_two_operations_with_one_name_stay_apart(tmp_path, slow, cause):
    def request(late, n):
        redis = step("shop", "GET", 2 + 200 * (late and slow == "redis"), calls="database", system="redis")
        http = step("shop", "GET", 20 + 200 * (late and slow == "http"), calls="service", system="GET", peer="rates")
        return page(redis, http)

    result = found(traces(tmp_path, request))
    assert (result["cause"], first(result)) == (cause, ("rates" if slow == "http" else "shop", "GET"))
    assert [each["extra_ms"] for each in result["suspects"]] == [pytest.approx(200, rel=0.05)]


@pytest.mark.parametrize(
    "path",
    [lambda n: 1000 + n, lambda n: f"{n * 7919:08x}-4a2b-9c3d", lambda n: "".join(chr(97 + int(d)) for d in str(n))],
)
def test_paths_with_ids_are_one_operation(tmp_path, path):
    result = found(traces(tmp_path, lambda late, n: page(ms=300 if late else 20, name=f"GET /orders/{path(n)}")))
    assert (result["cause"], first(result)) == ("own_code", ("shop", "GET /orders/{id}"))


def test_a_route_counts_before_a_name_and_words_are_no_ids(tmp_path):
    def request(late, n):
        return step("shop", "GET", 300 if late and n % 2 else 20, kind="server", route=["/a", "/b/{x}"][n % 2])

    assert first(found(traces(tmp_path, request))) == ("shop", "/b/{x}")
    assert without_ids("GET /api/v2/oauth2/s3/7?page=3") == "GET /api/v2/oauth2/s3/{id}"


@pytest.mark.parametrize("skew", [0, 30, -5_000])
@pytest.mark.parametrize(("way", "served", "cause"), [(200, 0, "between_services"), (0, 200, "slow_dependency")])
def test_time_between_two_services_is_not_the_callees_code(tmp_path, skew, way, served, cause):
    def request(late, n):
        return page(rpc("shop", "stock", 2 + way * late, ms=10 + served * late), rpc("shop", "tax", 2))

    result = found(traces(tmp_path, request, skew=skew))
    assert (result["cause"], result["confidence"], len(result["suspects"])) == (cause, "medium", 1)
    assert (first(result)[0], result["suspects"][0]["extra_ms"]) == ("stock", pytest.approx(200, rel=0.05))
    assert ("between shop and stock" in result["hypothesis"]) == bool(way) != ("other_service" in result["reasons"])


def test_links_that_slow_together_are_charged_to_the_end_that_they_share(tmp_path):
    def request(late, n):
        inner = [rpc("stock", name, 2 + 100 * late) for name in ("tax", "rates")]
        return page(rpc("shop", "stock", 2 + 100 * late, *inner), rpc("shop", "tax", 2))

    assert {each["service"] for each in found(traces(tmp_path, request))["suspects"]} == {"stock"}


def test_slow_name_lookups_are_no_one_callees_fault(tmp_path):
    def request(late, n):
        calls = [step("shop", "GET", 20 + 200 * late, calls="service", system="GET", peer=peer) for peer in "ab"]
        return page(step("shop", "GET", 2, calls="database", system="redis"), *calls)

    result = found(traces(tmp_path, request))
    assert (result["cause"], first(result)[0], result["reasons"]) == ("between_services", "shop", [])


def test_a_lone_link_could_be_either_ends_fault(tmp_path):
    result = found(traces(tmp_path, lambda late, n: page(rpc("shop", "stock", 2 + 200 * late))))
    assert (first(result)[0], result["cause"], result["confidence"]) == ("stock", "between_services", "low")


def test_with_no_client_spans_a_callers_own_time_may_be_the_way_to_its_callees(tmp_path):
    callees = [step(name, "GET /", 10, kind="server") for name in ("stock", "tax")]
    result = found(traces(tmp_path, lambda late, n: page(*callees, ms=5 + 200 * late)))
    assert (first(result)[0], result["confidence"]) == ("shop", "low")


def test_a_callee_that_outlasts_its_client_is_still_where_the_time_went(tmp_path):
    spans = []
    for n in range(60):
        start, took = n * 9_000, 5_000 if n >= 30 else 20 + n % 3
        waited = min(took + 2, 1_000)
        spans += [
            span(1, None, start, start + waited + 2, "GET /", "shop", n + 1)._replace(kind="server"),
            span(2, 1, start + 1, start + waited + 1, "GET", "shop", n + 1, "service"),
            span(3, 2, start + 2, start + took + 2, "GET /stock", "stock", n + 1)._replace(kind="server"),
        ]
    result = found(save(tmp_path, "t", otlp(spans)))
    assert (result["cause"], first(result)) == ("slow_dependency", ("stock", "GET /stock"))


@pytest.mark.parametrize("pausing", [True, False])
def test_a_metric_and_a_log_pattern_that_moved_are_in_the_report(tmp_path, pausing):
    traces(tmp_path, lambda late, n: page(step("shop", "SELECT", 300 if late else 20, calls="database")))
    save(tmp_path, "m", matrix("jvm_gc_pause_seconds", [0.002] * 30 + [0.2 if pausing else 0.002] * 30, job="shop"))
    lines = [{"ts": T0 + n * 5, "level": "info", "msg": f"Served order {n}"} for n in range(60)]
    pauses = [{"ts": T0 + 150 + n * 2.5, "level": "warn", "msg": f"GC pause of {200 + n} ms"} for n in range(59)]
    save(tmp_path, "l", *lines, *(pauses if pausing else ()))
    result = found(tmp_path)
    said = ["jvm_gc_pause_seconds (job=shop) rose from 0.002 s to 0.2 s", '59 warning lines read "GC pause of * ms"']
    assert [each in result["reply"] for each in said] == [pausing] * 2 and "Served" not in result["reply"]
    assert (result["cause"], first(result)) == ("unknown" if pausing else "slow_queries", ("shop", "SELECT"))


def test_a_log_pattern_carries_no_secret_address_or_long_text(tmp_path):
    message = "Go to https://a.example/x or b.example, password: plum-tree and then " + "more " * 20 + "END"
    save(tmp_path, "l", *({"ts": T0 + n, "level": "error", "msg": message} for n in range(5)))
    (line,) = found(tmp_path)["changes"]
    assert line.startswith('5 error lines read "Go to * or *') and "plum" not in line and "END" not in line


@pytest.mark.parametrize("backoff", [0, 300])
def test_retried_failures_are_not_the_callers_code(tmp_path, backoff):
    def request(late, n):
        failed = [rpc("shop", "stock", 2, status="503")] * (3 * late)
        return page(*failed, rpc("shop", "stock", 2), ms=5 + backoff * late)

    result = found(traces(tmp_path, request))
    assert (result["cause"], first(result)[0], result["reasons"]) == ("retries", "stock", ["other_service"])
    assert "shop GET to stock: 120 of 200 failed, most with status 503" in result["reply"]
    assert "120 were retried" in result["reply"]


def test_a_few_old_retries_do_not_explain_slow_code(tmp_path):
    def request(late, n):
        failed = [rpc("shop", "stock", 2, status="503")] * (n % 10 == 0)
        return page(*failed, rpc("shop", "stock", 2), rpc("shop", "tax", 2), ms=5 + 300 * late)

    result = found(traces(tmp_path, request))
    assert (result["cause"], first(result)) == ("own_code", ("shop", "GET /item"))


@pytest.mark.parametrize(
    ("slow", "requests"),
    [
        (lambda late, n: late and n % 20 == 0, 400),
        (lambda late, n: n % 20 == 0, 400),
        (lambda late, n: n >= 80, 100),
        (lambda late, n: n >= 90, 100),
    ],
    ids=["half since the onset", "half all along", "the last two of ten", "the last of ten"],
)
def test_one_rare_endpoint_that_is_slow_prevents_an_all_clear(tmp_path, slow, requests):
    def request(late, n):
        return page() if n % 10 else page(ms=5_000 if slow(late, n) else 250, name="POST /checkout")

    save(tmp_path, "m", matrix("api_latency_ms", [100, 104] * 30))
    result = found(traces(tmp_path, request, requests, 300_000 / requests))
    assert result["cause"] != "nothing_wrong" and first(result) == ("shop", "POST /checkout")


def test_an_all_clear_needs_nearly_everything_compared_and_no_new_failures(tmp_path):
    steady = found(traces(tmp_path, lambda late, n: page(rpc("shop", "stock", 2))))
    assert (steady["cause"], steady["suspects"]) == ("nothing_wrong", [])
    assert "80 traced requests" in steady["hypothesis"]
    for request in (
        lambda late, n: page(ms=900, name="POST /checkout") if n > 76 else page(),
        lambda late, n: page(rpc("shop", "stock", 2, status="500" if late else "200")),
    ):
        assert found(traces(tmp_path, request))["cause"] == "unknown"


def test_more_of_a_request_that_was_always_slow_is_no_suspect(tmp_path):
    def request(late, n):
        big = n % 10 < (9 if late else 1)
        return page(step("shop", "SELECT", 300 if big else 5, calls="database"), name="GET /all" if big else "GET /one")

    assert found(traces(tmp_path, request))["suspects"] == []


@pytest.mark.parametrize(("bad", "cause"), [(48, "own_code"), (1, "brief_spike")])
def test_four_bad_hours_in_a_day_are_no_brief_spike(tmp_path, bad, cause):
    values = [100] * 100 + [900] * bad + [100] * (188 - bad)
    save(tmp_path, "m", matrix("api_latency_ms", values, step=300))
    assert (found(tmp_path)["cause"] == "brief_spike") == (bad == 1)
    traces(tmp_path, lambda late, n: page(ms=values[n // 4]), 288 * 4, 75_000)
    assert found(tmp_path)["cause"] == cause


def test_the_suspects_go_out_whatever_the_model_does(tmp_path, capsys):
    traces(tmp_path, lambda late, n: page(rpc("shop", "stock", 2, ms=10 + 200 * late)))
    broken = found(tmp_path, model=Scripted([]))
    assert main(["investigate", str(tmp_path), "--json"]) == 0
    assert broken["suspects"] == json.loads(capsys.readouterr().out)["suspects"] != []
    assert broken["reasons"] == ["model_error"] and broken["reply"].startswith("Where the time went\n- stock: +")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("fault", ["code", "query", "tail", None])
def test_a_simulated_system(tmp_path, style, fault):
    system = System(f"{style} {fault}", fault, style, services=10, requests=150)
    result = found(save(tmp_path, "t", otlp(system.spans())))
    if fault:
        assert first(result)[0] == system.culprit
    else:
        assert result["cause"] in ("unknown", "nothing_wrong")


@pytest.mark.parametrize("seed", range(30))
def test_any_spans_give_ranked_suspects_with_a_positive_cost(seed):
    dice = random.Random(seed)
    spans = []
    for trace in range(dice.choice([1, 3, 9, 40])):
        for id in range(1, dice.randint(2, 9)):
            start = trace * dice.choice([0, 1_000]) + dice.choice([0, 5])
            end = start + dice.choice([0, 0, 1, 30, 900]) * (1 + 9 * (trace > 4))
            made = span(id, dice.randint(0, id + 1), start, end, dice.choice("ab"), dice.choice("xyz"), trace)
            kind, calls = dice.choice(["", *KINDS]), dice.choice(["", "", "service", "database"])
            spans.append(made._replace(kind=kind, calls=calls, failed=dice.random() < 0.2))
    result = search_traces(spans, covering(Telemetry(spans)))
    assert all(each["extra_ms"] > 0 and each["service"] in "xyz" for each in result["suspects"])
    assert diagnose({"traces-1": result}).cause != "nothing_wrong" or not result["suspects"]
    assert all(described(each).startswith(each["service"]) for each in result["suspects"])
