"""Lesson 15's scorecard checks each promise of the learner's loop apart from the others."""

import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from course.classroom import Lesson
from course.classroom.checks import judge
from course.classroom.exercises.lesson15 import PROMISES, scorecard

BROKEN = runpy.run_path(str(Path(__file__).parents[1] / "exercises" / "wrong15.py"))["BROKEN"]


def scored(right="", wrong=""):
    namespace = {}
    exec(Lesson(15).solution_source("inquire").replace(right, wrong), namespace)
    return repr(scorecard(namespace["inquire"]))


def test_the_solution_keeps_every_promise():
    assert "5 of 5 promises kept" in scored()


@pytest.mark.parametrize(("name", "mistake"), [(name, each) for name in BROKEN for each in BROKEN[name]])
def test_one_mistake_breaks_one_promise(name, mistake):
    right, wrong, feedback = mistake
    card = scored(right, wrong)
    assert [promise.name for promise in PROMISES if promise.hint not in card] == [name]
    assert feedback in card


@pytest.mark.parametrize(("fixed", "status"), [(None, "right"), (0.02, "wrong"), (1, "wrong")])
def test_an_attempt_may_do_without_within_but_must_wait_as_long_as_it_is_told(fixed, status):
    def timed_attempt(query, scope, seconds):
        try:
            result = ThreadPoolExecutor(1).submit(query, scope).result(fixed or seconds)
        except Exception as error:
            return "timeout" if isinstance(error, TimeoutError) else "failed", None
        return ("ok", result) if result["found"] else ("empty", None)

    assert judge(Lesson(15).exercises["timed_attempt"], timed_attempt).status == status


def test_a_loop_that_does_nothing_keeps_no_promise():
    idle = {"evidence": {}, "unknowns": {}, "attempts": 0, "failures": 0, "retries": 0}
    assert "0 of 5 promises kept" in repr(scorecard(lambda *_: idle))


def test_a_loop_may_note_its_unknowns_last_and_refuse_a_choice_with_a_scope():
    def inquire(model, queries, scope, attempt, limit):
        state, seen = {"evidence": {}}, []
        for _ in range(6):
            if not (choice := model(state)):
                break
            name = choice["source"]
            earlier = ["done"] if "scope" in choice or name in dict(seen) else []
            while earlier in ([], ["timeout"]) and len(seen) < limit:
                status, result = attempt(queries[name], scope)
                earlier.append(status)
                seen.append((name, status))
                state["evidence"] |= {name: result} if result else {}
        unknowns = {name: dict(seen).get(name, "not read") for name in queries if name not in state["evidence"]}
        counts = {"attempts": len(seen), "retries": len(seen) - len(dict(seen))}
        return state | counts | {"unknowns": unknowns, "failures": sum(s in ("timeout", "failed") for _, s in seen)}

    assert "5 of 5 promises kept" in repr(scorecard(inquire))
