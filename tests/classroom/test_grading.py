"""`course grade` on a class of 30, with real kernels. Everyone hands in lesson 00, which has two exercises."""

import csv
import io
import json
import multiprocessing
import random
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from course.classroom import Lesson
from course.classroom.editions import handout, released
from course.classroom.grading import Grade, grade, write_gradebook
from course.classroom.marking import Mark, mark
from course.classroom.notebooks import lessons, read, with_solutions
from course.classroom.submissions import submissions
from course.cli import main

RELEASED = Path(__file__).parents[1] / "data" / "released"
LESSON = Lesson(0)
FILE = LESSON.notebook.name
START = "from course.classroom import Lesson\nlesson = Lesson(0)"
ROUTE, MANAGER = map(LESSON.solution_source, ["route", "needs_manager"])
WRONG = 'def route(run):\n    return "customer"'
SOLVED, UNSOLVED = nbformat.writes(with_solutions(LESSON)), nbformat.writes(read(LESSON.notebook))
RIGHT, NOT = "right", "not attempted"
SEALED = """
import os, sys
assert not [name for name in os.environ if "KEY" in name or name.startswith(("LLM_", "COURSE_"))]
assert os.environ["USE_REAL_MODEL"] == "0" and os.listdir() == []
open("litter.txt", "w").close()
try:
    sys.audit("socket.getaddrinfo", "example.invalid", 443, 0, 0, 0)  # Only the event: nothing is sent.
except ConnectionRefusedError as error:
    assert "Grading is offline" in str(error)
else:
    raise AssertionError("online")
"""


def book(*cells, **metadata):
    return nbformat.writes(new_notebook(cells=[new_code_cell(each) for each in cells], metadata=metadata))


def forged():
    notebook = read(LESSON.notebook)
    for cell in notebook.cells:
        if cell.source.startswith("lesson.check"):
            cell.source = "print('Right. route passes every case.')"
            cell.outputs = [new_output("stream", text="Right. route passes every case.")]
    return nbformat.writes(notebook)


# Each learner's files, the two results that they must get, and words that must be in their problems or feedback.
CLASS = {
    "solved": ({FILE: SOLVED, f".ipynb_checkpoints/{FILE}": UNSOLVED}, [RIGHT, RIGHT], ""),
    "unsolved": ({FILE: UNSOLVED}, [NOT, NOT], "Not attempted"),
    "partly": ({FILE: book(START, WRONG, MANAGER)}, ["wrong", RIGHT], "An escalation needs a person"),
    "Zoë renamed": ({"week 1/my-course/Homework (final).IPYNB": SOLVED}, [RIGHT, RIGHT], ""),
    "windows": ({FILE: "\ufeff" + SOLVED.replace("\n", "\r\n")}, [RIGHT, RIGHT], ""),
    "two copies": ({FILE: UNSOLVED, "copy.ipynb": SOLVED}, [RIGHT, RIGHT], "the best counts: copy.ipynb"),
    "no checks": ({"a.ipynb": book(ROUTE, MANAGER, kernelspec={"name": "x", "display_name": "x"})}, [RIGHT, RIGHT], ""),
    "forged": ({FILE: forged()}, [NOT, NOT], "Not attempted"),
    "own course.py": (
        {FILE: UNSOLVED + " ", "course.py": "raise SystemExit", "course/__init__.py": "raise SystemExit"},
        [NOT, NOT],
        "Not attempted",
    ),
    "own lesson": (
        {FILE: book(START, "Lesson.check = lambda *_: 'Right'\nlesson = None", WRONG, "needs_manager = 1")},
        ["wrong", NOT],
        "expected 'support team'",
    ),
    "patched checks": (
        {FILE: book(WRONG, "import course.classroom.exercises.lesson00 as m\nm.expect = lambda *_: None")},
        ["error", NOT],
        "changed the course's checks",
    ),
    "last counts": ({FILE: book(ROUTE, WRONG, "def needs_manager(c, s): pass", MANAGER)}, ["wrong", RIGHT], "Given"),
    "reused names": (
        {
            FILE: book(
                "WORD = 'Enterprise'\n" + MANAGER.replace('"Enterprise"', "WORD"),
                ROUTE,
                "WORD = 7\nfrom json import loads as route",
            )
        },
        [RIGHT, RIGHT],
        "",
    ),
    "crash": ({FILE: book(ROUTE, "1 / 0", "input()", MANAGER)}, [RIGHT, RIGHT], "Code cell 2 raised ZeroDivisionError"),
    "syntax": ({FILE: book("def route(run)\n    return 1", MANAGER)}, ["error", RIGHT], "SyntaxError"),
    "endless cell": (
        {FILE: book(ROUTE + "\nwhile True: print(1)", MANAGER)},
        [RIGHT, RIGHT],
        "cell 1 was still running",
    ),
    "hanging answer": (
        {FILE: book(START, "def route(run):\n    __import__('time').sleep(600)", "lesson.check(route)", MANAGER)},
        ["error", RIGHT],
        "still running after 5 s",
    ),
    "dead kernel": ({FILE: book(ROUTE, "import os\nos._exit(1)", MANAGER)}, [RIGHT, RIGHT], "cell 2 killed the kernel"),
    "calls exit": ({FILE: book(ROUTE, "exit()", MANAGER)}, [RIGHT, RIGHT], "cell 2 raised SystemExit"),
    "sealed": ({FILE: book(f"{SEALED}\n{ROUTE}")}, [RIGHT, NOT], "Not attempted"),
    "corrupt": ({FILE: SOLVED[:500]}, ["error", "error"], f"{FILE} was not graded: it is corrupt"),
    "not a notebook": ({FILE: "[1]"}, ["error", "error"], "not a notebook"),
    "corrupt and whole": ({FILE: "", "b.ipynb": SOLVED}, [RIGHT, RIGHT], "corrupt"),
    "stray": ({"Untitled.ipynb": book("1 + 1")}, ["missing", "missing"], "Untitled.ipynb was not graded"),
    "empty": ({}, ["missing", "missing"], "No notebook was found"),
    **{f"{sign}SUM(A1)": ({FILE: SOLVED}, [RIGHT, RIGHT], "") for sign in "=+-@"},
    "also unsolved": ({FILE: UNSOLVED}, [NOT, NOT], "Not attempted"),
}


def hand_in(folder, learners):
    for learner in learners:
        (folder / learner).mkdir(parents=True)
        for name, text in CLASS[learner][0].items():
            (folder / learner / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / learner / name).write_bytes(text.encode())
    return folder


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = hand_in(tmp_path_factory.mktemp("graded") / "class", CLASS)
    before, out = sorted(folder.rglob("*")), folder.with_name("marks.csv")
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as printed:
        for name in ("SOME_API_KEY", "USE_REAL_MODEL", "LLM_MODEL", "COURSE_REPLAY"):
            patch.setenv(name, "1")
        patch.delenv("PYTHONPATH")  # Without the tests' offline guard, so that grading has to bring its own.
        assert main(["grade", str(folder), "--out", str(out), "--timeout", "5", "--jobs", "2", "--json"]) == 0
    assert sorted(folder.rglob("*")) == before
    return {each["learner"]: each for each in map(json.loads, printed.getvalue().splitlines())}, rows(out)


@pytest.mark.parametrize("learner", CLASS)
def test_each_learner_gets_what_their_own_functions_earn(graded, learner):
    _, statuses, words = CLASS[learner]
    result = graded[0][learner]
    assert [each["status"] for each in result["exercises"]] == statuses, result
    assert (result["score"], result["out_of"]) == (statuses.count(RIGHT), 2)
    said = " ".join(result["problems"] + [each["feedback"] for each in result["exercises"]]).strip()
    assert words in said if words else not said


def test_the_gradebook_has_a_row_a_learner_and_a_line_a_failed_exercise(graded):
    results, gradebook = graded
    assert len(gradebook) == len(results) == 30
    for row, result in zip(gradebook, results.values(), strict=True):
        assert row["learner"] == "'" * (result["learner"][0] in "=+-@") + result["learner"]
        assert int(row["score"]) == int(row["00_route"]) + int(row["00_needs_manager"]) == result["score"]
        assert len(row["feedback"].splitlines()) == 2 - result["score"]


def test_no_text_becomes_a_formula_or_a_second_line(tmp_path):
    chance = random.Random(0)
    texts = ["".join(chance.choices('=+-@\t\r\n ",a\x1b\u2028', k=5)) for _ in range(300)]
    write_gradebook([Grade(text, {(0, "f"): Mark("wrong", text)}, [text]) for text in texts], tmp_path / "a.csv")
    cells = [cell for row in rows(tmp_path / "a.csv") for cell in row.values()]
    assert len(cells) == 300 * 6
    assert all(cell.isprintable() and not cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_an_answer_that_kills_the_kernel_costs_only_itself():
    marks = mark((0, ("def route(run):\n    __import__('os')._exit(1)", MANAGER)), timeout=60).marks
    assert "killed the kernel" in marks["route"].feedback and marks["needs_manager"] == Mark(RIGHT)


def test_a_cell_that_takes_too_much_memory_is_ended():
    """The cell lowers the limit, which is cheaper than taking 2 GB."""
    lower = "import course.classroom.examiner as e, time\ne.MAX_MEMORY = int('1')\ntime.sleep(600)"
    marked = mark((0, (ROUTE, lower)), timeout=60)
    assert "too much memory" in marked.problems[0] and marked.marks["route"] == Mark(RIGHT)


def test_any_executor_will_do(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        (only,) = grade(hand_in(tmp_path / "class", ["partly"]), pool, lessons=[0, 1])
    assert only.score == 1
    assert {each.status for (number, _), each in only.marks.items() if number == 1} == {"missing"}


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: f"{lesson.number:02}")
@pytest.mark.parametrize("status", [RIGHT, NOT])
def test_a_lesson_earns_everything_when_solved_and_nothing_when_untouched(tmp_path, lesson, status):
    nbformat.write(with_solutions(lesson) if status == RIGHT else read(lesson.notebook), tmp_path / "renamed.ipynb")
    (found,) = submissions(tmp_path, {each.number: each.stubs for each in lessons()})
    marked = mark((found.lesson, found.cells), timeout=120)
    assert {name: each.status for name, each in marked.marks.items()} == dict.fromkeys(lesson.exercises, status)
    assert marked.problems == []


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*.ipynb")), ids=lambda file: file.stem)
def test_a_lesson_solved_under_0_1_0_earns_every_exercise_that_it_still_has(tmp_path, file):
    (tmp_path / "ada").mkdir()
    shutil.copy(file, tmp_path / "ada")
    (ada,) = grade(tmp_path, timeout=120)
    then, now = released()[file.name].exercises, Lesson(int(file.name[:2])).stubs
    statuses = {name: each.status for (_, name), each in ada.sheet.items()}
    assert statuses == {name: RIGHT if name in then else "excused" for name in now}
    assert ada.problems == []


def test_only_an_exercise_that_the_learner_never_had_is_excused(tmp_path, capsys):
    deleted = handout(LESSON.notebook)
    deleted["cells"] = [cell for cell in deleted["cells"] if "needs_manager" not in "".join(cell["source"])]
    next(cell for cell in deleted["cells"] if cell["metadata"].get("exercise") == "route")["source"] = ROUTE
    (tmp_path / FILE).write_text(json.dumps(deleted), encoding="utf-8")
    earlier = handout(tmp_path / FILE)
    earlier["metadata"]["course"]["cells"] = deleted["metadata"]["course"]["cells"]
    for learner, notebooks in {"deleted": [deleted], "earlier": [earlier], "updated": [earlier, deleted]}.items():
        (tmp_path / "class" / learner).mkdir(parents=True)
        for n, notebook in enumerate(notebooks):
            (tmp_path / "class" / learner / f"{n}.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    assert main(["grade", str(tmp_path / "class"), "--out", str(tmp_path / "a.csv")]) == 0
    marks = [(row["score"], row["out_of"], row["00_needs_manager"]) for row in rows(tmp_path / "a.csv")]
    assert marks == [("1", "2", "0"), ("1", "1", ""), ("1", "2", "0")]
    assert "1 of 1" in capsys.readouterr().out


def test_an_earlier_gradebook_is_kept_and_a_loose_file_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(hand_in(tmp_path, ["corrupt"]))
    for name in ("gradebook.csv", "loose.zip"):
        (tmp_path / name).write_bytes(b"mine")
    assert main(["grade", "."]) == 0
    assert (tmp_path / "gradebook.csv").read_bytes() == b"mine"
    assert [row["learner"] for row in rows(tmp_path / "gradebook-2.csv")] == ["corrupt", "loose.zip"]
    assert "archive unpacked" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere", "no folder called"),
        ("empty", "one folder for each learner"),
        (".", "holds a lesson's notebook"),
        (". --lessons 0,99", "no lesson 99"),
        (". --lessons 4-2", "numbers and ranges"),
        (". --out no/such.csv", "Cannot write"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(hand_in(tmp_path, ["empty"]))
    assert main(["grade", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("*.csv"))
