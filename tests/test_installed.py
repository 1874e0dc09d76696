"""The course works far from its checkout. Tests are offline, so scripts/install_copies.py does the installing."""

import json
import os
import subprocess
from pathlib import Path

import nbformat
import pytest

from course.classroom.notebooks import lessons, with_solutions
from course.desks import DESKS

COPIES = os.environ.get("INSTALLED_COPIES")
pytestmark = pytest.mark.skipif(not COPIES, reason="INSTALLED_COPIES is not set: see scripts/install_copies.py")
SOLUTIONS = """
from course.classroom.notebooks import lessons
for lesson in lessons():
    for name in lesson.exercises:
        assert f"def {name}(" in repr(lesson.solution(name))
        print(name)
"""
FIRST_CASE = """
import sys
from course.desks import load_desk
from course.evals import evaluate, load_cases
from course.evals.cases import suites
case = load_cases(suites()[sys.argv[1]].path)[0]
print(evaluate([case], load_desk(sys.argv[1])).cases[0][0].failures)
"""


@pytest.fixture(params=["wheel", "git"])
def run(request, tmp_path):
    """Run one of that environment's programs in an empty folder, and return what it printed."""
    programs = Path(COPIES, request.param, "Scripts" if os.name == "nt" else "bin").absolute()
    settings = {name: value for name, value in os.environ.items() if name not in ("COURSE_HOME", "VIRTUAL_ENV")}

    def run(program, *arguments):
        done = subprocess.run([programs / program, *arguments], cwd=tmp_path, env=settings, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[-3000:]
        return done.stdout.decode()

    return run


def test_it_is_a_plain_install_with_its_own_files(run):
    code = "import course.settings as s, importlib.util as u; print(s.ROOT, u.find_spec('litellm'), sep='\\n')"
    root, litellm = run("python", "-c", code).splitlines()
    assert Path(root).resolve().is_relative_to(Path(COPIES).resolve()) and litellm == "None"
    assert run("python", "-m", "jupyterlab", "--version")


@pytest.mark.parametrize("desk", DESKS)
def test_a_desk_passes_its_first_case(run, desk):
    assert run("python", "-c", FIRST_CASE, desk).strip() == "[]"


def test_the_evals_pass(run):
    results = [json.loads(line) for line in run("course", "eval", "--json").splitlines()]
    assert {each["suite"] for each in results if each["kind"] == "suite" and each["passed"]} >= set(DESKS)


def test_every_solution_is_there(run):
    assert run("python", "-c", SOLUTIONS).split() == [name for lesson in lessons() for name in lesson.stubs]


def test_the_lessons_are_copied_and_run(run, request, tmp_path):
    """Every lesson from the wheel, which shows that none needs an extra. One is enough to show that git's are there."""
    run("course", "lab", "class/ada", "--no-open")
    mine = tmp_path / "class" / "ada"
    assert sorted(path.name for path in mine.glob("*.ipynb")) == [lesson.notebook.name for lesson in lessons()]
    assert (mine / "pictures" / "loop.svg").is_file()
    chosen = lessons() if request.node.callspec.params["run"] == "wheel" else lessons()[:1]
    for lesson in chosen:
        nbformat.write(with_solutions(lesson), mine / lesson.notebook.name)
    numbers = ",".join(str(lesson.number) for lesson in chosen)
    result = json.loads(run("course", "grade", "class", "--json", "--timeout", "120", "--lessons", numbers))
    assert (result["score"], result["problems"]) == (sum(len(lesson.stubs) for lesson in chosen), [])
