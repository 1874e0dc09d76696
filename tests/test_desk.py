"""A desk is a value: it is wired once, and nothing done with one run changes the next."""

from dataclasses import FrozenInstanceError, fields, replace

import pytest

from course import Agent, Budget, CourseError, Draft, Finding, Policy
from course.context import results_in
from course.desk import Desk, failing, replaced
from course.desks import DESKS, load_desk
from course.models import Scripted, call
from course.run import read_runs
from course.tools import tool


@tool
def stock(item: str) -> int:
    """Count an item."""
    return 3


def plan(request):
    return f"We have {results_in(request.messages)['stock']}."


DESK = Desk(
    name="shop",
    instructions="Count things.",
    stand_in=plan,
    tools=[stock],
    lookups=lambda run: [call("stock", item=run.text)],
    faults={
        "flaky": lambda: failing(stock, TimeoutError("slow"), times=1),
        "empty": lambda: replaced(stock, lambda item: 0),
    },
    facts={"branch": "north"},
    budget=Budget(model_calls=2),
)


def test_a_desk_runs_on_its_stand_in_and_keeps_a_trace(course_home):
    run = DESK("tea")
    assert (run.reply, run.model, run.latest["start"]["agent"]) == ("We have [3].", "rules", "shop")
    assert [each.events for each in read_runs(course_home / "traces.jsonl")] == [run.events]


def test_home_moves_the_trace(tmp_path, course_home):
    DESK("tea", home=tmp_path / "other")
    assert ((tmp_path / "other" / "traces.jsonl").exists(), course_home.exists()) == (True, False)


def test_facts_have_defaults_and_a_misspelt_one_is_an_error():
    assert [DESK("tea").facts, DESK("tea", branch="south").facts] == [{"branch": "north"}, {"branch": "south"}]
    with pytest.raises(TypeError, match="brunch"):
        DESK("tea", brunch="south")


def test_every_setting_that_a_desk_shares_with_an_agent_reaches_it():
    desk = replace(DESK, form=Draft, context=list, steps=Agent.loop, writer=dict, watch=print, policy=Policy([id]))
    agent, shared = desk.agent(), {each.name for each in fields(Desk)} & {each.name for each in fields(Agent)}
    assert type(agent) is Agent and len(shared) > 10
    assert {name: getattr(agent, name) for name in shared} == {name: getattr(desk, name) for name in shared}


def test_changes_hold_for_one_run():
    assert DESK("tea", model=Scripted(["None."])).reply == "None."
    assert DESK("tea", policy=Policy(on_run=[lambda run: Finding("closed")])).reasons == ["closed"]
    assert DESK("tea", faults="empty").reply == "We have [0]."
    assert DESK("tea").reply == "We have [3]."
    with pytest.raises(FrozenInstanceError):
        DESK.name = "other"


def test_a_fault_that_strikes_once_strikes_in_each_run():
    for _ in range(2):
        run = DESK("tea", faults=["flaky"])
        assert (len(run.of("retry")), run.reply) == (1, "We have [3].")


def test_a_model_cannot_tell_a_broken_tool_by_its_schema():
    assert DESK.agent(faults=["flaky"]).schemas == DESK.agent().schemas


def test_an_unknown_fault_lists_the_real_ones():
    with pytest.raises(CourseError, match="flaky, empty"):
        DESK("tea", faults=["meteor"])


def test_a_callers_watch_is_told_after_the_desks_own_and_cannot_replace_it():
    told = []
    desk = replace(DESK, watch=lambda event: told.append("desk"))
    run = desk("tea", watch=lambda event: told.append("caller"))
    assert told == ["desk", "caller"] * len(run.events)
    told.clear()
    assert len(desk("tea", watch=None).events) == len(told)


def test_steps_and_a_writer_are_hooks_and_the_gate_stands_between_them():
    desk = replace(
        DESK,
        steps=lambda agent, model, door, run: ("finished", Draft("answer", "Free tea.")),
        policy=Policy(on_draft=[lambda draft, run: Finding("too_kind", decision="refuse", reply="No.")]),
        writer=lambda outcome, draft, run: outcome | {"reply": f"{outcome['reply']} Goodbye."},
    )
    run = desk("tea")
    assert (run.decision, run.reply, run.spent["model_calls"]) == ("refuse", "No. Goodbye.", 0)


@pytest.mark.parametrize("name", DESKS)
def test_each_bundled_desk_takes_the_same_settings(name, tmp_path):
    told, text = [], "checkout-1" if name == "investigator" else "C-102: sync is late"
    run = load_desk(name)(
        text, model=Scripted([]), home=tmp_path, watch=told.append, own_words=True, new_id=lambda: "a"
    )
    assert (run.id, run.latest["start"]["agent"], run.stop, told) == ("a", name, "model_error", run.events)
    assert [each.id for each in read_runs(tmp_path / "traces.jsonl")] == ["a"]
