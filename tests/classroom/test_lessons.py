"""What holds for every lesson and every exercise. nbval compares the saved outputs; these tests cover the rest."""

import re
import runpy
from pathlib import Path

import pytest

from course.classroom.checks import judge
from course.classroom.notebooks import execute, lessons, read, with_solutions
from course.classroom.spine.parts import PARTS
from course.settings import ROOT

LESSONS = [pytest.param(lesson, id=f"{lesson.number:02}") for lesson in lessons()]
EXERCISES = [pytest.param(each, name, id=f"{each.number:02}-{name}") for each in lessons() for name in each.exercises]


def define(lesson, name, source):
    """The function that this source defines, with the imports of the lesson's solutions in scope."""
    namespace = runpy.run_path(str(ROOT / "solutions" / f"{lesson.notebook.stem}.py"))
    exec(source, namespace)
    return namespace[name]


def wrong_answers(lesson, name):
    listed = runpy.run_path(str(Path(__file__).parents[1] / "exercises" / f"wrong{lesson.number:02}.py"))["WRONG"]
    return [rest for exercise, *rest in listed if exercise == name]


def stubs(lesson):
    return {cell.metadata.exercise: cell.source for cell in read(lesson.notebook).cells if "exercise" in cell.metadata}


@pytest.mark.parametrize(("lesson", "name"), EXERCISES)
class TestExercise:
    def test_the_solution_is_right(self, lesson, name):
        assert repr(judge(lesson.exercises[name], define(lesson, name, lesson.solution_source(name)))) == "right"

    def test_the_stub_is_not_attempted(self, lesson, name):
        assert repr(judge(lesson.exercises[name], define(lesson, name, stubs(lesson)[name]))) == "not attempted"

    @pytest.mark.parametrize("constant", [None, True, False, 0, "", [], {}, "escalate"], ids=repr)
    def test_a_constant_is_wrong(self, lesson, name, constant):
        assert judge(lesson.exercises[name], lambda *_, **__: constant).status == "wrong"

    def test_plausible_mistakes_get_their_own_feedback(self, lesson, name):
        mistakes, solution = wrong_answers(lesson, name), lesson.solution_source(name)
        assert len(mistakes) >= 2
        for right, wrong, feedback in mistakes:
            assert right in solution
            result = judge(lesson.exercises[name], define(lesson, name, solution.replace(right, wrong)))
            assert result.status == "wrong", wrong
            assert feedback in result.hint, result


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_lesson_runs_with_its_solutions_filled_in(lesson):
    cells = execute(with_solutions(lesson)).cells
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    shown = "\n".join(output.get("text") or output["data"]["text/plain"] for output in outputs)
    assert all(f"Right. {name} passes" in shown for name in lesson.exercises)
    assert "run this cell again" not in shown
    for part in (part for part in PARTS.values() if part.lesson == lesson.number):
        assert f"Saved {part.name} as my_agent/{part.file}. Your agent uses it" in shown
        assert re.search(rf"Your own parts ran: [\w, ]*\b{part.name}\b", shown), f"{part.name} is never put to work"
        assert re.search(rf"earned +{part.lesson:02} {part.name} ", shown)
    assert not [output for output in outputs if output.get("name") == "stderr"]


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_lesson_has_its_parts(lesson):
    cells = read(lesson.notebook).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert list(stubs(lesson)) == list(lesson.exercises)
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1)), "run scripts/refresh.py"
    assert "lesson.mode()" in code[0].source
    for name in lesson.exercises:
        assert name in PARTS or any(f"lesson.solved({name})" in c.source for c in code), f"{name} is never put to work"
    assert "lesson.scoreboard()" in [cell.source for cell in code]
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for alt, picture in re.findall(r"!\[(.*?)\]\((.*?)\)", prose):
        assert len(alt) > 30
        assert (lesson.notebook.parent / picture).is_file()
    for link in re.findall(r"\]\((\w+\.ipynb)\)", prose):
        assert (lesson.notebook.parent / link).is_file()


def test_nbval_compares_nearly_every_cell():
    code = [cell for lesson in lessons() for cell in read(lesson.notebook).cells if cell.cell_type == "code"]
    exempt = [cell for cell in code if "nbval" in f"{cell.source} {cell.metadata.get('tags')}".lower()]
    assert len(exempt) <= 0.05 * len(code)
