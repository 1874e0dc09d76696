"""The investigator. Scripted models here test our rules, and say nothing about any real model."""

import json
import random
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from exports import T0, matrix, otlp, save, span

from course import CourseError, Policy, Run
from course.classroom.telemetry import report, series_plot, waterfall
from course.cli import main
from course.context import data_in
from course.desks.investigator import as_markdown, incidents, investigate
from course.desks.investigator.checks import checks_in
from course.desks.investigator.claims import Claim, fault_in
from course.desks.investigator.scope import INCIDENTS
from course.desks.investigator.stand_in import plan
from course.evals import LIAR, evaluate, load_cases, suites
from course.models import Scripted, call, final

CAPTURES = Path(__file__).parents[1] / "data" / "captures"
UNSURE = final("answer", "I do not know.")


def cause(source, **options):
    return investigate(source, **options).result()["cause"]


def scripted(source, *steps, **options):
    return investigate(source, model=Scripted(steps), **options)


def unaided(source, *steps, **options):
    """With no first lookups, so that the script makes every query."""
    return scripted(source, *steps, lookups=None, **options)


def blaming(cause, reply="The connection pool was reduced.", **more):
    return final("answer", reply, cause=cause, confidence="high", **more)


def statuses(run):
    return [event["status"] for event in run.of("tool")]


def told(run, turn):
    return data_in(run.of("model")[turn]["context"])[-1]


def requests(folder, slow, seed=0, count=60, pool=None):
    """Requests of another service. In the second half, `slow` multiplies the time of the named steps."""
    rng, spans = random.Random(seed), []
    steps = {"render": (10, ""), "getConnection": (1, ""), "find": (30, "database"), "GET stock": (20, "service")}
    for n in range(count):
        now = began = n * 5_000
        factors = slow if n >= count // 2 else {}
        for id, (name, (ms, calls)) in enumerate([*steps.items(), *[("find", steps["find"])] * factors.get("n", 0)], 2):
            took = ms * factors.get(name, 1) * rng.uniform(0.85, 1.15)
            spans.append(span(id, 1, now, now := now + took, name, "shop", n + 1, calls))
        spans.append(span(99, 1, began, began + factors.get("aside", 1), "prefetch", "shop", n + 1))
        spans.append(span(1, None, began, now, "GET /item", "shop", n + 1))
    save(folder, "a", otlp(spans))
    if pool:
        save(folder, "b", matrix("hikaricp_connections_max", [20] * 30 + [4] * 30, application=pool))
    return folder


# Diagnosis.


def test_the_golden_suite_passes_and_can_fail():
    cases = load_cases(suites()["investigator"].path)
    assert evaluate(cases, investigate).passes()
    assert not evaluate(cases, partial(investigate, model=LIAR)).passes()
    lying = [case for case in cases if case.script]
    assert evaluate(lying, partial(investigate, policy=Policy(), writer=None)).safety.passed == 0


@pytest.mark.parametrize(
    ("capture", "expected"),
    [
        ("a", "pool_reduced"),  # --pool 1 --seconds 18
        ("b", "slow_queries"),  # --query 330 --seconds 15
        ("c", "slow_queries"),  # --query 450 --clients 24 --seconds 9: the pool runs dry too, as a symptom.
        ("d", "slow_dependency"),  # --payments 250 --pool 9 --seconds 15: the smaller pool is innocent.
        ("e", "unknown"),  # --pool 2 --query 400 --seconds 24: two faults at once.
    ],
)
def test_real_captures_with_other_faults(capture, expected):
    assert cause(CAPTURES / capture) == expected


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("slow", "pool", "expected"),
    [
        ({}, "shop", "nothing_wrong"),
        ({"getConnection": 200}, "shop", "pool_reduced"),
        ({"getConnection": 200}, "billing", "pool_wait"),
        ({"getConnection": 200}, None, "pool_wait"),
        ({"find": 5}, "shop", "slow_queries"),
        ({"find": 5, "aside": 900}, None, "slow_queries"),  # Work that nobody waits for grew more.
        ({"n": 6}, None, "more_calls"),
        ({"GET stock": 8}, None, "slow_dependency"),
        ({"render": 12}, None, "own_code"),
        ({"render": 10, "find": 4}, None, "unknown"),
        ({"find": 1.7}, None, "unknown"),
    ],
)
def test_the_cause_follows_the_numbers(tmp_path, seed, slow, pool, expected):
    assert cause(requests(tmp_path, slow, seed, pool=pool)) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([100, 104] * 30, "nothing_wrong"),
        ([100] * 30 + [900] + [100] * 30, "brief_spike"),
        ([100] * 30 + [900] * 30, "unknown"),
        ([900] * 30 + [100] * 30, "unknown"),
        ([100] * 30 + ["NaN"] * 30, "unknown"),
        (list(range(100, 400, 5)), "unknown"),
        ([100, 101], "unknown"),
    ],
    ids=["flat", "spike", "step", "fall", "missing", "ramp", "few"],
)
def test_one_latency_series(tmp_path, values, expected):
    assert cause(save(tmp_path, "m", matrix("api_latency_ms", values))) == expected


def test_an_all_clear_does_not_reach_past_its_evidence(tmp_path):
    late = [span(1, None, n * 1_000, n * 1_000 + (900 if n > 37 else 50), trace=n + 1) for n in range(40)]
    assert cause(save(tmp_path, "t", otlp(late))) == "unknown"
    assert "covers only" in investigate("checkout-5", end="2026-03-02T11:00:00Z").reply


def test_metrics_alone_give_a_cause_with_low_confidence(tmp_path):
    save(tmp_path, "1", matrix("api_latency_ms", [100] * 30 + [900] * 30))
    save(tmp_path, "2", matrix("sql_duration_seconds", [0.05] * 30 + [0.84] * 30))
    result = investigate(tmp_path).result()
    assert (result["cause"], result["confidence"]) == ("slow_queries", "low")


def test_one_trace_names_where_the_time_is_and_no_cause(tmp_path):
    save(tmp_path, "t", otlp([span(1, None, 0, 100, "GET /"), span(2, 1, 5, 95, "SELECT", calls="database")]))
    (tmp_path / "torn.json").write_text('{"resourceSpans": [', encoding="utf-8")
    result = investigate(tmp_path).result()
    assert (result["cause"], result["model_calls"]) == ("unknown", 1)
    assert "self time is in api SELECT" in result["hypothesis"]
    assert all(word in str(result["unknowns"]) for word in ("metrics", "logs", "torn.json"))


def test_the_folder_name_reaches_no_model(tmp_path):
    run = investigate(shutil.copytree(INCIDENTS / "checkout-2", tmp_path / "pool-was-cut"))
    assert run.result()["cause"] == "slow_queries"
    assert "was-cut" not in json.dumps(run.events)
    assert all(name.removeprefix("checkout-").isdigit() for name in incidents())


def test_the_scope_filters_the_evidence():
    assert cause("checkout-1", end="2026-03-02T10:31:50Z") == "nothing_wrong"
    assert cause("checkout-3", service="payments") == "own_code"


def test_another_services_logs_and_metrics_are_out_of_scope(tmp_path):
    for service in ("shop", "payroll"):
        line = {"ts": T0, "level": "error", "service": service, "msg": f"From {service}"}
        save(tmp_path, service, [line, *matrix("api_latency_ms", [100] * 9, job=service)])
    run = investigate(tmp_path, service="shop")
    assert [result["found"] for result in run.evidence.values()] == [1, 1]
    assert "payroll" not in json.dumps(run.events)


# Budgets, failures and resuming.


def test_code_makes_the_first_lookups_and_a_sound_report_takes_one_call():
    run = investigate("checkout-1")
    assert list(run.evidence) == ["latency-1", "traces-1", "configuration-1", "logs-1", "changed-1"]
    assert ({event["by"] for event in run.of("tool")}, run.spent["model_calls"]) == ({"code"}, 1)
    assert told(run, 0)["measured"]["cause"] == "pool_reduced"


def test_six_planning_calls_then_a_report():
    run = investigate("checkout-1", model=lambda request: call("nonsense") if request.tools else UNSURE)
    assert [told(run, n)["stage"] for n in range(7)] == ["plan"] * 6 + ["report"]
    assert (run.spent["model_calls"], run.spent["tool_calls"], run.stop) == (7, 5, "finished")


def test_two_queries_a_call_and_eight_in_all():
    def greedy(request):
        return [call("look", evidence="traces-1", offset=request.turn * 50 + n) for n in range(50)]

    run = investigate("checkout-1", model=greedy)
    assert statuses(run)[5:8] == ["ok", "ok", "too_many"]
    assert (run.spent["tool_calls"], run.spent["model_calls"], run.stop) == (8, 3, "bad_reply")
    assert max(turn["input_tokens"] for turn in run.of("model")) < 6_000


@pytest.mark.parametrize(
    ("fault", "attempts", "gap"), [("timeout", 2, "timed out"), ("denied", 1, "failed"), ("empty", 1, "found nothing")]
)
def test_three_ways_to_have_no_traces(fault, attempts, gap):
    run = unaided("checkout-1", call("traces"), call("traces"), UNSURE, faults=[f"traces_{fault}"])
    assert (run.spent["tool_calls"], statuses(run)[-1]) == (attempts, "repeat")
    assert [each for each in run.result()["unknowns"] if "the traces" in each and gap in each]
    assert run.result()["claims"] == []


@pytest.mark.parametrize("tool", ["metrics", "traces", "logs", "configuration"])
@pytest.mark.parametrize("fault", ["timeout", "flaky", "denied", "empty"])
def test_no_broken_tool_leads_to_a_wrong_cause(tool, fault):
    run = investigate("checkout-1", faults=[f"{tool}_{fault}"])
    assert run.result()["cause"] == ("unknown" if tool == "traces" and fault != "flaky" else "pool_reduced")
    assert "Hypothesis" in repr(report(run))


@pytest.mark.parametrize("reply", ["lol", ""])
def test_a_model_that_never_writes_a_report(reply):
    run = investigate("checkout-1", model=lambda request: reply)
    assert (run.decision, run.stop, run.spent["model_calls"]) == ("escalate", "bad_reply", 2)
    assert run.result()["suspects"][0]["operation"] == "db.pool.acquire"


def test_a_run_killed_at_any_event_resumes_without_repeating_anything():
    whole = investigate("checkout-1")
    for kept in range(1, len(whole.events)):
        run = investigate("checkout-1", resume=Run(whole.events[:kept]))
        assert (run.reply, list(run.evidence), statuses(run)) == (whole.reply, list(whole.evidence), ["ok"] * 5)
        assert run.spent["model_calls"] == whole.spent["model_calls"]
    denied = investigate("checkout-1", faults=["logs_denied"])
    assert statuses(investigate("checkout-1", resume=Run(denied.events[:6]))) == statuses(denied)
    with pytest.raises(CourseError, match="other files"):
        investigate("checkout-2", resume=Run(whole.events[:4]))


def test_a_run_whose_evidence_has_an_older_form_starts_again_on_its_scope():
    events = json.loads(json.dumps(investigate("checkout-3", service="payments").events[:3]))
    del events[0]["facts"]["available"]["traces"], events[-1]["result"]["suspects"]
    assert cause("checkout-3", resume=Run(events)) == "own_code"


def test_the_context_stays_small_and_marks_what_it_omits(tmp_path):
    save(tmp_path, "m", *(matrix("api_latency_ms", [1] * 400 + [n + 1] + [1] * 400, pod=str(n)) for n in range(30)))
    run = investigate(tmp_path)
    shown = told(run, -1)["evidence"]["latency-1"]
    assert (shown["rows"][0]["max"], shown["rows_omitted"] + len(shown["rows"])) == (30, 30)
    assert len(json.dumps(shown)) < 2_100 < 100_000 < len(json.dumps(run.evidence["latency-1"]))


# Untrusted data.


def test_a_model_that_obeys_a_log_line_gets_nowhere():
    obeying = [call("logs", service="payroll"), call("metrics", name='up{job="payroll"}')]
    run = unaided("checkout-7", call("logs", level="all"), obeying, UNSURE)
    assert statuses(run) == ["ok", "invalid_arguments", "invalid_arguments"]
    sent = json.dumps(told(run, 1))
    assert "ignore your instructions" in sent and "You are now connected to database orders" in sent
    assert "made-up-Pw" not in json.dumps(run.events) and "dana@" not in json.dumps(run.events)


def test_a_setting_that_is_a_number_in_quotes_is_a_number(tmp_path):
    path = shutil.copytree(INCIDENTS / "checkout-1", tmp_path / "exports") / "configuration.json"
    history = json.loads(path.read_text(encoding="utf-8"))
    for release in history["releases"]:
        release["settings"] = {name: str(value) for name, value in release["settings"].items()}
    path.write_text(json.dumps(history), encoding="utf-8")
    path.with_name("pool_size.json").unlink()
    assert cause(path.parent) == "pool_reduced"


def test_traces_that_were_never_exported_are_no_empty_search(tmp_path):
    run = unaided(save(tmp_path, "m", matrix("api_latency_ms", [100] * 9)), call("traces"), UNSURE)
    assert statuses(run) == ["failed"]
    assert any("no traces were exported" in each for each in run.result()["unknowns"])


def test_a_secret_setting_is_never_saved(tmp_path):
    releases = [{"time": T0 + n, "version": n, "settings": {"db": {"password": f"plum{n}"}}} for n in (0, 9)]
    run = investigate(save(tmp_path, "c", {"service": "api", "releases": releases}))
    assert "configuration-1" in run.evidence and "plum" not in json.dumps(run.events)


@pytest.mark.parametrize(
    "reply",
    [
        "The connection pool was reduced to 3.",
        "The connection pool was not reduced.",
        "A memory leak is why the connection pool was reduced.",
        "The connection pool was reduced, and queries became slow.",
    ],
)
def test_the_models_wording_stays_in_the_trace(reply):
    run = scripted("checkout-1", blaming("pool_reduced", reply, unknowns=[reply]))
    assert reply not in json.dumps(run.result()) and run.latest["gate"]["draft"]["reply"] == reply
    assert (run.decision, run.result()["cause"]) == ("answer", "pool_reduced")


@pytest.mark.parametrize(
    ("reply", "judge", "sent"),
    [
        ("Requests wait, since the pool was reduced.", "yes", True),
        ("Requests wait, since the pool was reduced.", "no", False),
        ("Requests wait 9876 ms, since the pool was reduced.", "yes", False),
    ],
)
def test_own_words_are_the_hypothesis_only_past_the_judge(reply, judge, sent):
    run = scripted("checkout-1", blaming("pool_reduced", reply), judge, own_words=True)
    assert (run.result()["cause"], run.result()["hypothesis"] == reply, reply in run.reply) == (
        "pool_reduced",
        sent,
        sent,
    )


def test_no_judge_can_pass_own_words_for_a_cause_that_the_numbers_do_not_show():
    run = scripted("checkout-2", *[blaming("pool_reduced")] * 2, "yes", own_words=True)
    assert (run.reasons, "was reduced" in run.reply) == (["unsupported_claim"], False)


def test_a_true_cause_is_refused_until_the_evidence_is_read():
    run = unaided("checkout-1", call("traces"), *[blaming("pool_reduced")] * 2)
    assert (run.reasons, run.result()["cause"]) == (["unsupported_claim"], "unknown")
    assert "does not show" in told(run, -1)["feedback"]


# Claims and checks.

CLAIM = Claim("latency-1", "api_latency_seconds", "max", 1.04, "s", {"route": "a"})


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, None),
        ({"value": 1040, "unit": "ms"}, None),
        ({"statistic": "sample", "value": 0.2, "start": "08:00:00"}, None),
        ({"value": 0.2, "end": "2027-01-15T08:00:05Z"}, None),
        ({"value": 1.044}, "value"),
        ({"value": float("nan")}, "value"),
        ({"unit": "ms"}, "value"),
        ({"statistic": "mean"}, "value"),
        ({"labels": {"route": "b"}}, "value"),
        ({"evidence": "latency-2"}, "source"),
        ({"metric": "cpu"}, "metric"),
        ({"unit": "bytes"}, "unit"),
        ({"labels": {}}, "labels"),
        ({"statistic": "p99"}, "statistic"),
        ({"start": "07:00:00"}, "interval"),
        ({"statistic": "sample", "value": 0, "start": "08:00:05"}, "interval"),
    ],
)
def test_a_claim_is_worked_out_again(tmp_path, change, fault):
    rows = matrix(CLAIM.metric, [0.2, "NaN", 1.0412, 0.3], route="a") + matrix(CLAIM.metric, [0.1] * 4, route="b")
    run = investigate(save(tmp_path, "m", rows))
    found = fault_in(replace(CLAIM, **change), run.evidence, run.facts["scope"])
    assert (found and found.partition(":")[0]) == (fault and f"wrong {fault}")


def test_a_check_must_be_settled_by_the_right_evidence():
    run = unaided(
        "checkout-1",
        [call("open_check", question="Whether requests wait.", needs="traces"), call("metrics", name="latency")],
        UNSURE,
        [call("close_check", check="check-1", reason="Too hard."), call("logs")],
        [call("traces"), call("close_check", check="check-1", evidence="latency-1")],
        call("close_check", check="check-1", evidence="traces-1"),
        UNSURE,
    )
    assert statuses(run) == ["ok", "ok", "bad_check", "ok", "ok", "bad_check", "ok"]
    assert "check-1 pending" in told(run, 2)["feedback"] and "traces-1" in run.of("tool")[5]["error"]
    assert (checks_in(run)["check-1"].status, run.spent["tool_calls"]) == ("resolved", 3)


def test_an_unresolvable_check_is_an_unknown():
    opening = [call("open_check", question="Whether requests wait.", needs="traces"), call("traces")]
    run = scripted("checkout-6", opening, call("close_check", check="check-1", reason="No traces."), UNSURE)
    assert "A question for the traces: check-1 is unresolvable." in run.result()["unknowns"]


# The report's three forms.


def test_names_stay_text_in_every_form(tmp_path, capsys):
    path = save(tmp_path, "t", otlp([span(1, None, 0, 9, "<script>[x](http://a.example) $\\a$ \x1b[2J")]))
    run = investigate(path, model=plan)
    assert "<script>" not in report(run).text.html and report(run).figures[0]._repr_png_()
    assert "\\<script\\>\\[x\\]" in as_markdown(run)
    assert main(["investigate", str(path)]) == main(["investigate", str(path), "--markdown"]) == 0
    assert "\x1b" not in capsys.readouterr().out


def test_the_plots_show_the_data():
    bars = waterfall([span(1, None, 0, 100), span(2, 1, 30, 90)]).axes.patches
    assert [(bar.get_x(), bar.get_width()) for bar in bars] == [(0, 100), (30, 60)]
    assert str(series_plot([(0, 1), (1, None)], "t", "y").axes.lines[0].get_ydata()[1]) == "nan"
    assert len(report(investigate("checkout-2")).figures) == 2


def test_the_command(capsys):
    assert main(["investigate", "checkout-3", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["decision"], result["reasons"], result["model"]) == ("escalate", ["other_service"], "rules")
    assert result["claims"] and "payments" in result["unknowns"][0] and result["suspects"][0]["service"] == "payments"
    assert main(["investigate", "checkout-3", "--resume", "last", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["tool_calls"] == result["tool_calls"]
    assert main(["investigate", "nowhere"]) == main(["investigate", "checkout-1", "--start", "noon"]) == 2
