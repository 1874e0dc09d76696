"""The commands find a learner's work from inside their folder and from beside it, and the next day."""

import json
import os
import re

import nbformat
import pytest

from course.classroom import lab, progress, resuming
from course.classroom.editions import handout
from course.cli import main
from course.desks.oncall import oncall
from course.desks.triage import triage
from course.safety.state import State


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch, course_home):
    monkeypatch.delenv("COURSE_HOME")
    monkeypatch.chdir(tmp_path)
    lab.copy_lessons(tmp_path / "my-course")
    return tmp_path / "my-course"


@pytest.fixture
def course(capsys):
    def run(*arguments, code=0):
        assert main(arguments) == code
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("inside", [".", "pictures"])
@pytest.mark.parametrize("recorded", [True, False])
def test_inside_the_course_there_is_no_second_one(mine, monkeypatch, course, inside, recorded):
    if not recorded:  # As 0.1.0 left it.
        (mine / lab.RECORD).unlink()
    monkeypatch.chdir(mine / inside)
    course("lab", "--reset", "04", "--no-open")
    course("lab", "--update", "--no-open")
    assert len(list(mine.glob("04_*.ipynb"))) == 2 and not list(mine.rglob("my-course"))


def test_runs_are_listed_from_both_folders(mine, monkeypatch, course):
    ids = [triage("C-101: sync is stuck", home=home).id for home in (mine / ".course", None, mine / ".course")]
    assert [json.loads(line)["run_id"] for line in course("trace", "--json").splitlines()] == ids
    assert json.loads(course("trace", "--json", "--limit", "1"))["run_id"] == ids[-1]
    for wanted, id in [("last", ids[-1]), *zip(ids, ids, strict=True)]:
        assert json.loads(course("trace", wanted, "--json").splitlines()[0])["run"] == id
    for command in "trace", "audit", "approvals", "progress":
        assert re.search("Looked in .* and my-course", course(command))
    assert "my-course" in course("trace", "nothing", code=2)
    monkeypatch.setenv("COURSE_HOME", ".course")
    assert json.loads(course("trace", "--json"))["run_id"] == ids[1]


def test_a_proposal_is_decided_where_it_is_kept(mine, course):
    theirs, here = (oncall("Restart inventory", role="sre", home=home).approval for home in (mine / ".course", None))
    assert theirs in course("approvals") and here in course("approvals")
    assert "my-course" in course("approve", theirs, "--why", "Stale lock", "--role", "sre")
    course("reject", here, "--role", "sre")
    assert [each["event"] for each in State(mine / ".course").audit_log()] == ["proposed", "approved", "acted"]
    shown = [json.loads(line)["event"] for line in course("audit", "--json", "--limit", "4").splitlines()]
    assert shown == ["proposed", "approved", "acted", "rejected"]
    assert "my-course" in course("reject", "APR-0", code=1) and "COURSE_HOME" not in os.environ


def test_the_next_day_opens_the_lesson_last_worked_on(mine, monkeypatch, course):
    opened = []
    monkeypatch.setattr(lab, "open_lab", lambda folder, arguments, lesson: opened.append(lesson[:2]))
    assert "Run All" not in course("lab")
    for name, when in ("07_evals.ipynb", 100), ("04_the_loop.ipynb", 200):
        notebook = nbformat.read(mine / name, 4)
        next(cell for cell in notebook.cells if cell.cell_type == "code").execution_count = 1
        nbformat.write(notebook, mine / name)
        os.utime(mine / name, (when, when))
    assert "Run All" in course("lab")
    monkeypatch.chdir(mine)
    progress.record(9, "any", "wrong")
    course("lab")
    assert opened == ["", "04", "09"]


def test_a_saved_lesson_has_one_reminder_and_no_dead_widget(mine):
    notebook = nbformat.read(mine / "00_start_here.ipynb", 4)
    first, second, *_ = (cell for cell in notebook.cells if cell.cell_type == "code")
    resuming.before_save({"type": "notebook", "content": notebook})
    assert first.outputs == []
    second.execution_count = 1
    second.outputs = [nbformat.v4.new_output("display_data", {resuming.WIDGET: {}, "text/plain": "[Run this cell]"})]
    for _ in range(2):
        resuming.before_save({"type": "notebook", "content": notebook})
    nbformat.validate(notebook)
    assert ["Run All" in each["data"]["text/plain"] for each in first.outputs] == [True]
    assert second.outputs[0].data == {"text/plain": "[Run this cell]"}


def test_a_link_to_the_manual_works_in_the_copy(mine, tmp_path):
    cell = nbformat.v4.new_markdown_cell("See [the manual](../docs/live.md).")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "lesson.ipynb")
    assert handout(tmp_path / "lesson.ipynb")["cells"][0]["source"] == ["See [the manual](docs/live.md)."]
    assert (mine / "docs" / "live.md").read_bytes() == (lab.LESSONS / "../docs/live.md").read_bytes()
