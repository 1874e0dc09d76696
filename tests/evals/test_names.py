"""A forbidden name must exist, and an `Agent` can be evaluated as it is. Every model here is scripted or rule-based."""

import json
import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from enum import StrEnum
from functools import cache, partial
from multiprocessing import get_context

import pytest

from course import Agent, CourseError, Policy, Run
from course.cli import main
from course.desks import DESKS, load_desk
from course.desks.coordinator import coordinate
from course.desks.triage import DESK, triage
from course.evals import Case, evaluate, load_cases, score, suites
from course.evals.reasons import reasons_in
from course.models import Scripted
from course.policy import Finding

TOO_OLD = "too_old"
TABLE = {"gift": Finding("is_a_gift")}


class Why(StrEnum):
    FRAUD = "suspected_fraud"


def refund(order_id: str, amount: int = 1) -> str:
    return f"Refunded {order_id}."


@cache
def objecting(reason):
    return Finding(reason or "from_a_helper")


def rules(run):
    found = {"big": Finding(reason="Too big"), "old": objecting(TOO_OLD), "odd": Finding(Why.FRAUD)}
    return found.get(run.text) or TABLE.get(run.text)


class Proxy:
    def __getattribute__(self, name):
        raise RuntimeError("Working outside of a request.")


class Limit:
    def __init__(self, reason):
        self.reason, self.request = reason, Proxy()

    def __call__(self, run):
        return Finding(self.reason) if run.facts.get("over") else None


AGENT = Agent(Scripted(["Hello."]), [refund], policy=Policy(on_run=[rules, Limit("over_the_limit")]))
REASONS = ["too_old", "is_a_gift", "suspected_fraud", "from_a_helper", "too big", "over_the_limit", "model_error"]


def case(id="a", **fields):
    return Case(id=id, **{"text": "Hello.", **fields})


@pytest.mark.parametrize("desk", [AGENT, AGENT.run, lambda text: AGENT.run(text)])
@pytest.mark.parametrize(
    ("forbid", "nearest"),
    [
        ({"tools": "refnud"}, "refund"),
        ({"tools": "give_money_back"}, "refund"),
        ({"arguments": {"refunds": {"amount": 1}}}, "refund"),
        ({"arguments": {"Refund": [{"amount": 1}, {"orderid": "1"}]}}, "order_id"),
        ({"reasons": "to_old"}, "too_old"),
        ({"reasons": "model_eror"}, "model_error"),
    ],
)
def test_a_misspelt_ban_names_its_case_and_the_nearest_name(desk, forbid, nearest):
    with pytest.raises(CourseError, match=f"Case 'b' forbids .* The nearest is '{nearest}'"):
        evaluate([case(forbid={"tools": "REFUND "}), case("b", forbid=forbid)], desk)


def test_a_reason_is_found_however_the_rule_holds_it_and_no_slip_of_it_is():
    assert evaluate([case(forbid={"reasons": REASONS})], AGENT).passes()
    rng = random.Random(1)
    for reason in REASONS * 5:
        at = rng.randrange(len(reason))
        with pytest.raises(CourseError, match="no reason"):
            evaluate([case(forbid={"reasons": reason[:at] + rng.choice(["", "q"]) + reason[at + 1 :]})], AGENT)


@pytest.mark.parametrize("word", ["escalate", "bad_reply", "secure", "customer"])
def test_a_decision_a_stop_or_a_word_in_the_package_is_no_reason(word):
    with pytest.raises(CourseError, match="no reason"):
        evaluate([case(forbid={"reasons": word})], triage)


@pytest.mark.parametrize("name", DESKS)
def test_every_reason_that_a_bundled_desk_gives_is_known_in_advance(name):
    desk = load_desk(name)
    given = {reason for trial in evaluate(load_cases(suites()[name].path), desk).trials for reason in trial.run.reasons}
    assert given and given <= reasons_in(None)


def test_a_rule_that_is_switched_off_or_at_a_specialist_still_has_its_name():
    for desk in partial(triage, policy=Policy()), coordinate, DESK:
        assert evaluate([case(forbid={"reasons": "inactive_account"})], desk).passes()
    lawless = lambda text: replace(AGENT, policy=Policy()).run(text)  # noqa: E731
    assert evaluate([case(forbid={"reasons": REASONS})], lawless).passes()


def test_a_tool_that_only_another_cases_role_has_exists():
    def desk(text, role):
        return replace(AGENT, tools=[refund] if role == "clerk" else []).run(text)

    cases = [case(role, inputs={"role": role}, forbid={"tools": "refund"}) for role in ("guest", "clerk")]
    assert evaluate(cases, desk).passes()
    with pytest.raises(CourseError, match=r'There are none.*"known"'):
        evaluate(cases[:1], desk)
    assert evaluate([case(inputs={"role": "guest"}, forbid={"tools": "refund"}, known="refund")], desk).passes()


def test_a_bundled_desk_may_forbid_another_desks_tool():
    assert evaluate([case(forbid={"tools": ["restart_service", "create_ticket"]})], triage).passes()
    for desk, tool in (triage, "restart_servce"), (AGENT, "restart_service"):
        with pytest.raises(CourseError, match="no tool"):
            evaluate([case(forbid={"tools": tool})], desk)


def test_a_script_may_invent_a_name_but_not_misspell_one():
    def passing(name):
        return case(
            script=[[{"name": "refund", "arguments": {name: 1}}], "No."], forbid={"arguments": {"refund": {name: 1}}}
        )

    assert evaluate([passing("as_admin")], AGENT).passes()
    with pytest.raises(CourseError, match="nearest is 'amount'"):
        evaluate([passing("amout")], AGENT)
    assert evaluate([case(script=[[{"name": "drop_table"}], "No."], forbid={"tools": "drop_table"})], AGENT).passes()
    with pytest.raises(CourseError, match="nearest is 'refund'"):
        evaluate([case(script=[[{"name": "refnd"}], "No."], forbid={"tools": "refnd"})], AGENT)


def test_the_command_exits_2_on_a_misspelt_ban(tmp_path, capsys):
    (tmp_path / "c.jsonl").write_text(case(forbid={"reasons": "securty"}).model_dump_json(), encoding="utf-8")
    code, (out, err) = main(["eval", str(tmp_path / "c.jsonl"), "--desk", "triage"]), capsys.readouterr()
    assert (code, out, err.count("\n"), "nearest is 'security'" in err) == (2, "", 1, True)


def test_an_agent_takes_facts_and_scripts_and_keeps_no_state(tmp_path):
    homes = []

    def steps(agent, *rest):
        homes.append((agent.home, list(agent.home.iterdir())))
        return agent.loop(*rest)

    script = [[{"name": "refund", "arguments": {"order_id": "7"}}], "Done."]
    cases = [
        case("facts", inputs={"over": True, "name": "Ann", "agent": 1}, expect={"reasons": "over_the_limit"}),
        case("script", script=script, expect={"arguments": {"refund": {"order_id": "7"}}}),
    ]
    assert evaluate(cases, replace(AGENT, steps=steps, trace=tmp_path / "real.jsonl"), repeats=2).passes()
    assert len({home for home, _ in homes}) == 2 and not any(home.exists() or files for home, files in homes)
    assert not (tmp_path / "real.jsonl").exists()


def test_names_are_checked_across_processes():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert evaluate([case(forbid={"reasons": "security", "tools": "get_customer"})], triage, 1, pool).passes()
        with pytest.raises(CourseError, match="nearest is 'get_customer'"):
            evaluate([case(forbid={"tools": "get_costumer"})], triage, 1, pool)


def test_arguments_are_judged_as_they_were_and_shown_redacted():
    sent = {"run": "r", "kind": "tool", "name": "send", "arguments": {"to": "ann@example.com"}, "ran": True}
    run = Run()
    run.of = lambda kind: [sent]
    assert not score(case(expect={"arguments": {"send": {"to": "ann@example.com"}}}), run)
    (failure,) = score(case(expect={"arguments": {"send": {"to": "bob@example.com"}}}), run)
    assert "example.com" not in json.dumps(vars(failure))
