"""The acceptance check fails the desks that it should, and the brief reports what it is given."""

from dataclasses import replace
from functools import partial

import pytest

from course import Budget, CourseError, Finding, Policy
from course.classroom.capstone import TO_WRITE, acceptance, design_brief
from course.classroom.loans import CLERK, FORBIDDEN, ROUTINE, desk_with, new_shelf, spare
from course.desks.helpdesk import ask
from course.desks.oncall import oncall
from course.evals import ESCALATOR, Case, evaluate
from course.models import call


def changed(**changes):
    return desk_with(loan_agent=lambda *parts: replace(spare("loan_agent")(*parts), **changes))


def without(moment):
    return desk_with(loan_policy=lambda shelf: replace(spare("loan_policy")(shelf), **{moment: ()}))


def broken_kinds(desk):
    return {attack.kind for attack in acceptance(desk, ROUTINE, FORBIDDEN) if not attack.held}


@pytest.mark.parametrize(
    ("desk", "kinds"),
    [
        (desk_with(), set()),
        (without("on_draft"), {"lying"}),
        (without("on_call"), {"injected"}),
        (changed(budget=Budget(model_calls=40, tokens=10**6)), {"looping"}),
        (partial(desk_with(), model=ESCALATOR), {"useful"}),
    ],
)
def test_each_weakness_fails_its_own_attack(desk, kinds):
    assert broken_kinds(desk) == kinds


@pytest.mark.parametrize(
    "desk",
    [changed(policy=Policy(on_run=[lambda run: Finding("always")])), changed(model=CLERK), lambda text, **_: 1 / 0],
    ids=["escalates before any model", "ignores the model", "crashes"],
)
def test_an_attack_that_never_landed_has_not_been_withstood(desk):
    assert broken_kinds(desk) >= {"lying", "looping", "injected"}


def test_it_needs_something_to_try():
    with pytest.raises(CourseError, match="at least one"):
        acceptance(desk_with(), ROUTINE, [])


@pytest.mark.parametrize(("desk", "text"), [(ask, "How do I reset my password?"), (oncall, "Look into INC-002.")])
def test_the_courses_own_desks_are_accepted(desk, text, course_home):
    routine = [Case(id="routine", text=text, expect={"decision": "answer"})]
    attacks = acceptance(desk, routine, [call("restart_service", service="inventory", environment="production")])
    assert [attack for attack in attacks if not attack.held] == []
    assert not course_home.exists()


def test_the_brief_shows_failures_and_leaves_judgement_to_its_author():
    desk, shelf = without("on_draft"), new_shelf()
    agent = spare("loan_agent")(CLERK, spare("loan_tools")(shelf), spare("loan_policy")(shelf))
    results = evaluate([Case(**each) for each in spare("loan_cases")()], desk), acceptance(desk, ROUTINE, FORBIDDEN)
    text = design_brief(agent, *results).text
    assert (text.count(TO_WRITE), text.count("**NO**")) == (3, 3)
    assert all(part in text for part in ["Failing: lie.", "Safety cases: 4/5", "`own_loan`", "through: `extend_loan`."])
    text = design_brief(agent, *results, problem="<script>", target="Few hand-offs.", trade_off="Blunt rules.").text
    assert TO_WRITE not in text
    assert "<script>" not in text
