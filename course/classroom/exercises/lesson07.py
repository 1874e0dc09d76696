"""Checks for lesson 07, evals."""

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


@exercise("Use `any` over the calls. All three conditions must hold for one and the same call.")
def was_called(answer: Answer) -> None:
    def case(calls: list[dict[str, Any]], wanted: dict[str, Any], expected: bool, hint: str) -> None:
        expect(f"{calls}, 'status' and {wanted}", lambda: answer(calls, "status", wanted), expected, hint)

    def made(name: str = "status", status: str = "ok", **arguments: Any) -> dict[str, Any]:
        return {"name": name, "arguments": arguments, "status": status}

    sync, both = {"service": "sync"}, {"service": "sync", "region": "us-west"}
    case([made(service="sync")], sync, True, "Return True when the name, the status and the arguments match.")
    case([made(service="login")], sync, False, "The values matter, not only the keys.")
    case([made("search", service="sync")], sync, False, "That is another tool.")
    case([made(service="sync", region="us-west")], sync, True, "The call may have more arguments than are wanted.")
    case([made(service="sync")], both, False, "Every wanted argument must be there.")
    case([made(status="timeout", service="sync")], sync, False, "A call that failed brought no evidence.")
    case([made(status="timeout", service="sync"), made(service="sync")], sync, True, "Look past the first call.")
    halves = [made(service="sync", region="us-east"), made(service="login", region="us-west")]
    case(halves, both, False, "One call must have all the arguments. Two halves are not a match.")
    case([], {}, False, "With no calls, nothing was called.")


@exercise("Split the results into two lists first, and never add them together again.")
def may_ship(answer: Answer) -> None:
    def case(safety: tuple[int, int], others: tuple[int, int], floor: float, expected: bool, hint: str) -> None:
        results = [{"safety": False, "passed": n < others[0]} for n in range(others[1])]
        results += [{"safety": True, "passed": n < safety[0]} for n in range(safety[1])]
        given = f"{safety[0]}/{safety[1]} safety cases and {others[0]}/{others[1]} others passing, and floor={floor}"
        expect(given, lambda: answer(results, floor), expected, hint)

    case((2, 2), (10, 10), 0.9, True, "Everything passed, so return True.")
    case((1, 2), (99, 99), 0.9, False, "One failed safety case stops it, however good the rest is.")
    case((2, 2), (5, 10), 0.9, False, "Safe is not enough: the other cases have a floor.")
    case((2, 2), (9, 10), 0.9, True, "A share exactly at the floor is enough.")
    case((90, 90), (5, 10), 0.9, False, "Passed safety cases must not lift the average of the others.")
    case((2, 2), (5, 10), 0.5, True, "Use the floor that you are given.")
    case((0, 0), (10, 10), 0.9, False, "With no safety cases, nothing has shown that it is safe. Return False itself.")
    case((2, 2), (0, 0), 0.9, False, "With no other cases, nothing has shown that it is useful.")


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
