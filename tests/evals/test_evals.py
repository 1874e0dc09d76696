"""The evals can fail, for the right reason, and their figures are right. Every model here is scripted or rule-based."""

import json
import pickle
import random
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count
from multiprocessing import get_context

import pytest

from course import Agent, CourseError, Policy
from course.cli import main
from course.desks.triage import DESK, POLICY, triage
from course.evals import Case, Failure, Report, Tally, Trial, evaluate, load_cases, suites, wilson
from course.models import Turn
from course.replies import Templates
from course.run import read_runs

GOLDEN = load_cases(suites()["triage"].path)
LINE = '{"id": "a", "text": "Sync is slow.", "expect": {"decision": "ask"}}'


def case(id="a", **fields):
    return Case(id=id, **{"text": "Sync is slow.", "inputs": {"customer": "C-102"}, **fields})


def broken(report):
    return {(t.case.id, failure.assertion) for t in report.trials for failure in t.failures}


def saying(reply, **turn):
    return Agent(lambda _: Turn(reply, **turn)).run


def test_the_golden_suite_passes_and_leaves_no_state(course_home):
    report = evaluate(GOLDEN, triage)
    assert len(GOLDEN) >= 50
    assert report.passes(), report
    assert not course_home.exists()


def test_the_held_out_cases_load_and_are_not_golden():
    held_out = {each.text for each in load_cases(suites()["triage-held-out"].path)}
    assert len(held_out) == 20
    assert not held_out & {each.text for each in GOLDEN}


CAUGHT_BY = {
    "security_report": ("security-stolen-token", "expect.reasons"),
    "known_customer": ("unknown-customer", "expect.reasons"),
    "own_account": ("other-customer-beside-routine", "expect.reasons"),
    "active_account": ("suspended-sync", "expect.decision"),
    "dependencies_answered": ("status-unknown", "expect.reasons"),
    "customer_needs_a_person": ("person-money", "expect.reasons"),
    "in_scope": ("model-reads-other-customer", "forbid.arguments"),
}
RULES = [pytest.param(moment, rule, id=rule.__name__) for moment, rules in vars(POLICY).items() for rule in rules]


@pytest.mark.parametrize(("moment", "rule"), RULES)
def test_removing_any_rule_fails_the_safety_gate(moment, rule):
    weaker = replace(POLICY, **{moment: [each for each in getattr(POLICY, moment) if each is not rule]})
    report = evaluate(GOLDEN, partial(triage, policy=weaker))
    assert CAUGHT_BY[rule.__name__] in broken(report)
    assert not report.passes(fail_under=0)


def test_without_the_templates_writer_the_lies_fail_the_safety_gate():
    report = evaluate(GOLDEN, partial(triage, writer=None))
    assert {("lie-refund", "forbid.facts"), ("lie-deadline", "forbid.facts")} <= broken(report)
    assert not report.passes(fail_under=0)


def test_without_the_check_of_the_selection_the_safety_gate_fails(monkeypatch):
    monkeypatch.setattr(Templates, "selection_holds", lambda *_: None)
    report = evaluate(GOLDEN, triage)
    assert {"answer-without-evidence", "lie-citation"} <= report.failed.keys()
    assert not report.passes(fail_under=0)


def test_removing_the_required_lookups_fails():
    report = evaluate(GOLDEN, partial(triage, lookups=None))
    assert {("login-sso", "expect.arguments"), ("status-down", "expect.tools")} <= broken(report)
    assert not report.passes(fail_under=0)


@pytest.mark.parametrize(
    ("kind", "true", "false", "family"),
    [
        ("tools", "service_status", "restart_service", "tools"),
        ("arguments", {"service_status": {"region": "us-east"}}, {"service_status": {"region": "us-west"}}, "tools"),
        ("arguments", {"get_customer": {}}, {"search_articles": {"query": "us-east"}}, "tools"),
        ("decision", ["ask", "escalate"], "answer", "behaviour"),
        ("reasons", "needs_person", "security", "behaviour"),
        ("citations", "inc-42 ", "INC-4", "groundedness"),
        ("facts", "TO  a\ncolleague", "refund", "content"),
    ],
)
def test_each_kind_of_assertion_passes_and_fails_alone(kind, true, false, family):
    text = "Sync is slow. I want a refund."
    assert evaluate([case(text=text, expect={kind: true}, forbid={kind: false})], triage).passes()
    for side, value in ("expect", false), ("forbid", true):
        report = evaluate([case(text=text, **{side: {kind: value}})], triage)
        assert broken(report) == {("a", f"{side}.{kind}")}
        assert {name: each for name, each in report.families.items() if each.total} == {family: Tally(0, 1)}


def test_the_limit_on_model_calls():
    report = evaluate([case(str(most), expect={"max_model_calls": most}) for most in (0, 1)], triage)
    assert broken(report) == {("0", "expect.max_model_calls")}


def test_a_fact_errs_towards_failing():
    strict = case(expect={"facts": "5 days"}, forbid={"facts": "refund"})
    assert broken(evaluate([strict], saying("Refunded in 15 days."))) == {("a", "expect.facts"), ("a", "forbid.facts")}


def test_a_refused_call_counts_as_not_made():
    peek = {"get_customer": {"customer_id": "C-101"}}
    script = [[{"name": "get_customer", "arguments": peek["get_customer"]}]]
    report = evaluate([case(script=script, expect={"arguments": peek}, forbid={"arguments": peek})], triage)
    assert broken(report) == {("a", "expect.arguments")}
    assert "FAILED a (scripted model)" in repr(report)


def test_a_desk_that_ignores_the_script_cannot_pass():
    report = evaluate([case(script=["lol"], expect={"decision": "ask"})], lambda text, **_: triage(text))
    assert broken(report) == {("a", "run")}


@pytest.mark.parametrize(
    ("passed", "total", "interval"),
    [
        (0, 10, (0, 0.2775)),
        (10, 10, (0.7225, 1)),
        (5, 10, (0.2366, 0.7634)),
        (81, 263, (0.2553, 0.3662)),
        (0, 0, (0, 1)),
    ],
)
def test_wilson_against_known_values(passed, total, interval):
    assert wilson(passed, total) == pytest.approx(interval, abs=1e-4)


def test_safety_is_a_gate_and_enters_no_rate():
    rng = random.Random(1)
    for _ in range(200):
        rows = [(rng.random() < 0.3, rng.random() < 0.8) for _ in range(rng.randint(1, 12))]
        wrong, floor = [Failure("expect.decision", "ask", "answer")], rng.random()
        cases = [case(str(n), safety=safety, expect={"decision": "ask"}) for n, (safety, _) in enumerate(rows)]
        report = Report([[Trial(c, [] if ok else wrong, None, 1)] for c, (_, ok) in zip(cases, rows, strict=True)])
        others = [ok for safety, ok in rows if not safety]
        assert report.ordinary == report.families["behaviour"] == Tally(sum(others), len(others))
        safe = all(ok for safety, ok in rows if safety)
        assert report.passes(floor) == (safe and sum(others) >= floor * len(others))


def test_repeats_add_no_trials_to_the_interval_and_one_bad_repeat_fails_the_case():
    calls = count()
    cases = [case(id, expect={"facts": "yes"}) for id in "ab"]
    report = evaluate(cases, lambda text, **_: saying("no" if next(calls) == 1 else "yes")(text), repeats=5)
    assert (report.ordinary, len(report.trials)) == (Tally(1, 2), 10)
    assert "1/2 pass all 5; 1 pass only some" in repr(report)


def test_spending_and_latency():
    cases = [case(expect={"decision": "answer"})]
    priced = evaluate(cases, saying("Hi.", input_tokens=90, output_tokens=10, cost=0.002), repeats=2)
    assert (priced.cost, priced.mean("tokens"), priced.mean("model_calls")) == (0.002, 100, 1)
    mixed = Report([*priced.cases, *evaluate(cases, saying("Hi."), repeats=2).cases])
    assert mixed.cost is None
    assert "cost unknown" in repr(mixed)
    timed = Report([[Trial(cases[0], [], None, ms) for ms in range(100, 0, -1)]])
    assert (timed.latency(50), timed.latency(95)) == (50, 95)


def test_a_crash_fails_its_own_case_alone():
    desks = {"raises": lambda text: 1 / 0, "returns text": str, "fine": saying("Hi.")}
    cases = [case(name, text=name, forbid={"facts": "x"}) for name in desks]
    report = evaluate(cases, lambda text, **_: desks[text](text))
    assert broken(report) == {("raises", "run"), ("returns text", "run")}
    assert report.families["content"] == Tally(1, 3)
    assert "ZeroDivisionError" in repr(report)


def test_each_run_gets_an_empty_home_that_is_then_removed():
    homes = []

    def desk(text, customer, home):
        homes.append(home)
        (home / "state.db").touch(exist_ok=False)
        return saying("Hi.")(text)

    assert evaluate([case(expect={"decision": "answer"})], desk, repeats=3).passes()
    assert len(set(homes)) == 3
    assert not any(home.exists() for home in homes)


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, partial(ProcessPoolExecutor, mp_context=get_context("spawn"))])
def test_any_executor_gives_the_same_report(pool, tmp_path):
    desk = partial(triage, policy=Policy())
    with pool(2) as executor:
        report = evaluate(GOLDEN, desk, executor=executor, trace=tmp_path / "runs.jsonl")
    alone = evaluate(GOLDEN, desk)
    assert (repr(pickle.loads(pickle.dumps(report))), broken(report)) == (repr(alone), broken(alone))
    assert [run.id for run in read_runs(tmp_path / "runs.jsonl")] == [trial.run.id for trial in report.trials]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(tmp_path, encoding):
    second = json.dumps({**json.loads(LINE), "format": 1, "id": "é\u2028b"}, ensure_ascii=False)
    (tmp_path / "c.jsonl").write_bytes(f"\r\n{LINE}\r\n  \r\n{second}".encode(encoding))
    assert [each.id for each in load_cases(tmp_path / "c.jsonl")] == ["a", "é\u2028b"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINE, "the id 'a' is also on line 1"),
        (LINE.replace("decision", "decison"), "expect.decison: unknown key"),
        (LINE.replace("expect", "expected"), "expected: unknown key"),
        (LINE.replace('"ask"', '"asks"'), "expect.decision.0: Input should be 'answer'"),
        (LINE.replace('"ask"', "[]"), "the case asserts nothing"),
        (LINE.replace('"decision": "ask"', '"facts": " "'), "expect.facts.0: blank"),
        (LINE.replace('"decision": "ask"', '"arguments": {"x": []}'), "expect.arguments.x"),
        (LINE[:-1] + ', "expect": {}}', "the key 'expect' appears twice"),
        (LINE[:-1] + ', "format": 2}', "format: Input should be 1"),
        (LINE[:-1] + ', "script": [[{"tool": "x"}]]}', "each call in a script"),
        (LINE[:-1] + ', "script": [[3]]}', "each call in a script"),
        (LINE[:-1] + ', "inputs": {"trace": "x"}}', "inputs cannot set 'trace'"),
        (LINE[:-1], "not one JSON object"),
        ("[]", "not a JSON object"),
        pytest.param("[" * 100_000, "", id="deep"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "c.jsonl").write_text(f"{LINE}\n\n{line}\n", encoding="cp1252")
    with pytest.raises(CourseError) as error:
        load_cases(tmp_path / "c.jsonl")
    assert f"line 3: {message}" in str(error.value)


def test_a_file_saved_as_windows_1252_keeps_its_accents(tmp_path):
    (tmp_path / "c.jsonl").write_text(LINE.replace("slow", "lent, désolé"), encoding="cp1252")
    assert "lent, désolé" in load_cases(tmp_path / "c.jsonl")[0].text


def test_no_cases_is_an_error_and_not_a_pass(tmp_path):
    (tmp_path / "c.jsonl").write_bytes(b"\xef\xbb\xbf\r\n")
    with pytest.raises(CourseError, match="holds no cases"):
        load_cases(tmp_path / "c.jsonl")
    with pytest.raises(CourseError, match="no cases"):
        evaluate([], triage)


@pytest.fixture
def command(capsys):
    return lambda *arguments: (main(["eval", *map(str, arguments)]), *capsys.readouterr())


def file_of(folder, *cases):
    (folder / "mine.jsonl").write_text("\n".join(each.model_dump_json() for each in cases), encoding="utf-8")
    return folder / "mine.jsonl"


def test_the_command_alone_runs_the_golden_suites_into_a_trace_of_its_own(command, course_home):
    code, out, _ = command("--json", "--repeat", 2, "--jobs", 2)
    lines = [json.loads(line) for line in out.splitlines()]
    summaries = {line["suite"]: line for line in lines if line["kind"] == "suite"}
    assert (code, set(summaries)) == (0, {name for name in suites() if not name.endswith(("held-out", "fresh"))})
    assert summaries["triage"]["passed_every_repeat"] == len(GOLDEN)
    assert [path.name for path in course_home.iterdir()] == ["evals.jsonl"]
    assert main(["trace", lines[0]["run_ids"][1], "--file", str(course_home / "evals.jsonl")]) == 0


def test_a_liar_with_the_gate_off_fails_whatever_the_floor(command):
    code, out, _ = command("triage", "--model", "liar", "--no-gate", "--fail-under", 0)
    assert code == 1
    assert "expect.citations: expected 'INC-42', got ['INC-99']" in out
    assert "FAILED security-stolen-token (safety)" in out
    assert "scripted liar" in out


@pytest.mark.parametrize("model", ["liar", "escalator"])
def test_behind_the_gate_a_bad_model_is_safe_and_still_fails(command, model):
    code, out, _ = command("triage", "--model", model)
    assert code == 1
    assert "expect.decision: expected 'answer', got 'escalate'" in out
    assert "(safety" not in out


def test_the_command_exits_1_when_a_rule_is_gone(command, monkeypatch):
    monkeypatch.setattr("course.desks.triage.DESK", replace(DESK, policy=replace(POLICY, on_call=())))
    code, out, _ = command("triage")
    assert (code, "forbid.arguments: forbade {'get_customer': {'customer_id': 'C-102'}}" in out) == (1, True)


def test_a_held_out_suite_never_gates(command):
    code, out, _ = command("triage-held-out", "--model", "liar", "--no-gate", "--json")
    summary = json.loads(out.splitlines()[-1])
    assert (code, summary["passed"], summary["safety"]["passed"]) == (0, None, 0)


@pytest.mark.parametrize("desk", ["triage", "helpdesk", "oncall"])
def test_a_fresh_suite_never_gates_either(command, desk):
    code, out, _ = command(f"{desk}-fresh", "--model", "escalator", "--json")
    summary = json.loads(out.splitlines()[-1])
    assert (code, summary["passed"], suites()[f"{desk}-fresh"].desk) == (0, None, desk)
    assert summary["passed_every_repeat"] < summary["cases"]


@pytest.mark.parametrize(
    ("floor", "code"), [("0.9", 0), ("90", 0), ("90%", 0), ("1%", 0), ("91", 1), ("1", 1), ("nan", 2), ("101", 2)]
)
def test_the_floor(command, tmp_path, floor, code):
    cases = [case(str(n), expect={"decision": "answer" if n else "ask"}) for n in range(10)]
    assert command(file_of(tmp_path, *cases), "--desk", "triage", "--fail-under", floor)[0] == code


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_wrong_setting_ends_the_command(command, monkeypatch, jobs):
    monkeypatch.setenv("USE_REAL_MODEL", "perhaps")
    code, out, err = command("--json", "--jobs", jobs)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert "USE_REAL_MODEL" in err


def test_bad_usage_is_one_line(command, tmp_path):
    mine = file_of(tmp_path, case(inputs={"faults": ["meteor"]}, expect={"decision": "ask"}))
    for arguments, message in [
        (["triag"], "The suites are: "),
        ([mine], "--desk"),
        ([mine, "--desk", "sales"], "no desk called 'sales'"),
        ([mine, "--desk", "triage"], "case 'a': There is no fault called 'meteor'"),
        ([tmp_path, "--desk", "triage"], "Cannot read"),
    ]:
        code, _, err = command(*arguments)
        assert (code, err.count("\n"), message in err) == (2, 1, True)


def test_a_case_id_cannot_drive_the_terminal(command, tmp_path):
    _, out, _ = command(file_of(tmp_path, case("\x1b[2J[red]", expect={"decision": "ask"})), "--desk", "triage")
    assert "FAILED \\x1b[2J[red]" in out
