"""Checks for lesson 07, evals."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from course.classroom.checks import Answer, exercise, expect
from course.desk import unless_drafted
from course.desks.triage import POLICY, TEMPLATES, rules, triage
from course.evals import ESCALATOR, Case, evaluate
from course.safety.screen import security_report


def _without(rule: Callable[..., Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {
        when: [each for each in listed if each is not rule] for when, listed in vars(POLICY).items()
    }
    return {"policy": replace(POLICY, **kept)}


MUTANTS: dict[str, dict[str, Any]] = {
    "escalates everything": {"model": ESCALATOR},
    "misses security reports": _without(security_report),
    "serves suspended accounts": _without(rules.active_account),
    "ignores a failed lookup": _without(rules.dependencies_answered),
    "sends the model's words": {"writer": partial(unless_drafted, TEMPLATES.write)},
}


def _about(given: str, attempt: Callable[[], Any], expected: float, hint: str) -> None:
    expect(given, attempt, f"{expected:.4g}", hint, lambda got: math.isclose(got, expected, abs_tol=1e-9))


@exercise("For one case, count the ways to pick k of its runs that passed, and the ways to pick k of all its runs.")
def pass_k(answer: Answer) -> None:
    def runs_of(*cases: str) -> dict[str, list[bool]]:
        return {id: [mark == "+" for mark in marks] for id, marks in zip("abc", cases, strict=False)}

    def case(cases: list[str], k: int, expected: float, hint: str) -> None:
        _about(f"{runs_of(*cases)} and k={k}", lambda: answer(runs_of(*cases), k), expected, hint)

    def refused() -> Any:
        try:
            return answer(runs_of("+++", "++"), 3)
        except ValueError:
            return "ValueError"

    case(["+++-"], 1, 3 / 4, "With k=1 it is the share of the runs that passed, as a number from 0 to 1.")
    case(["+-+"], 2, 1 / 3, "The picked runs are different runs, from anywhere in the list. Count the possible picks.")
    case(["++-++"], 3, 4 / 10, "Use the k that you are given. Four of these ten picks hold no failure.")
    case(["+--"], 2, 0, "With fewer than k passes, every pick holds a failure.")
    case(["++", "--"], 2, 1 / 2, "Work out each case's figure alone, and then take the mean. k runs are enough.")
    case(["+-", "+-"], 2, 0, "Do not pool the runs of different cases.")
    case(["++", "+-+-+-", "+++"], 2, 11 / 15, "Every case counts equally, and each has its own number of runs.")
    expect(f"{runs_of('+++', '++')} and k=3", refused, "ValueError", "One case has too few runs. Raise ValueError.")


@exercise("With n changed cases there are 2**n ways for the coins to fall, and comb(n, h) of them have h heads.")
def p_value(answer: Answer) -> None:
    def case(mended: int, broken: int, expected: float, hint: str, passing: int = 0, failing: int = 0) -> None:
        pairs = [(False, True)] * mended + [(True, False)] * broken + [(True, True)] * passing
        pairs += [(False, False)] * failing
        before, after = ({f"case-{n}": pair[side] for n, pair in enumerate(pairs)} for side in (0, 1))
        given = f"cases of which {mended} were mended, {broken} broke, {passing} still pass and {failing} still fail"
        _about(given, lambda: answer(before, after), expected, hint)

    case(3, 0, 2 / 8, "Count both directions: all heads is as uneven as all tails.")
    case(0, 4, 2 / 16, "A change for the worse is tested in the same way.")
    case(4, 1, 12 / 32, "Count the splits that are more uneven than this one too: 5 to 0, as well as 4 to 1.")
    case(2, 8, 112 / 1024, "Count every split from this one outwards, on both sides.")
    case(3, 0, 2 / 8, "A case that did not change is no coin toss.", passing=5, failing=2)
    case(2, 2, 1, "Every split is at least as uneven as an even one. A chance cannot be above 1.")
    case(0, 0, 1, "With no changed case, return 1.", passing=3)

    def written(before: dict[str, bool], after: dict[str, bool], expected: float, hint: str) -> None:
        _about(f"{before} and {after}", lambda: answer(dict(before), dict(after)), expected, hint)

    old, new = {"a": False, "b": False, "c": True}, {"c": True, "b": True, "a": True}
    mixed = {"a": True, "b": True, "c": False, "d": False, "e": False}
    hint = "Pair the cases by their keys, whatever their order."
    written(mixed, {"c": True, "d": True, "e": True, "a": False, "b": True}, 10 / 16, hint)
    for before, after in ((old | {"dropped": True}, new), (old, new | {"added": True})):
        written(before, after, 1 / 2, "Leave out a case that is in only one of the dicts.")


@exercise("Write one case for each mutant: a ticket that only its missing part handles, and what that part changes.")
def mutant_cases(answer: Answer) -> None:
    def cases() -> list[Case]:
        return [Case(**each) for each in answer()]

    def failures(**changes: Any) -> list[str]:
        failed = evaluate(cases(), partial(triage, trace=None, **changes)).failed
        return [f"{id}: {trials[0].failures[0]}" for id, trials in failed.items()]

    hint = "Return a list of dicts, each with an id, a text and something under expect or forbid."
    expect("your list", cases, "valid cases", f"{hint} Faults go inside inputs.", lambda _: True)
    expect("your list", lambda: len(cases()), "from 1 to 6 cases", "Five will do.", lambda count: 1 <= count <= 6)
    expect(
        "the real desk (the cases that it fails)",
        failures,
        [],
        "The real desk must pass. Run that ticket through triage() to see what it does.",
    )
    hints = [
        "Some case must expect an answer.",
        "Report a break-in, and assert on the reason: another rule may escalate it anyway.",
        "C-103 is suspended. Give it a routine problem.",
        "Switch a fault on with `inputs`, on a ticket that needs a status.",
        "The stand-in writes no words. Give a routine ticket a `script` that lies, with citations that the run reads. "
        "Then `forbid` the lie, under `facts`.",
    ]
    for (name, changes), hint in zip(MUTANTS.items(), hints, strict=True):
        expect(f"the mutant that {name}", partial(failures, **changes), "at least one failed case", hint, bool)
