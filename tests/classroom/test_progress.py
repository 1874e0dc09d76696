"""`lesson.check` keeps a record, and `course progress` and `lesson.progress()` show it."""

import json
import runpy

import pytest

from course.classroom import Lesson, progress
from course.cli import main
from course.settings import ROOT

LESSON = Lesson(0)
RIGHT = runpy.run_path(str(ROOT / "solutions" / "00_start_here.py"))


def route(run):
    return "customer"


def needs_manager(customer, statuses):
    return True


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch, course_home):
    """A kernel's view: it runs in my-course, with no COURSE_HOME."""
    monkeypatch.delenv("COURSE_HOME")
    (tmp_path / "my-course").mkdir()
    monkeypatch.chdir(tmp_path / "my-course")
    return tmp_path / "my-course"


def first_lesson(capsys, *arguments):
    assert main(["progress", "--json", *arguments]) == 0
    return json.loads(capsys.readouterr().out.splitlines()[0])


@pytest.mark.parametrize(("where", "given"), [(".", []), ("..", []), ("../..", ["{mine}"])])
def test_progress_is_found_from_either_folder_and_solved_stays_solved(mine, monkeypatch, capsys, where, given):
    for answer in (route, RIGHT["route"], route, needs_manager):
        LESSON.check(answer)
    monkeypatch.chdir(where)
    shown = first_lesson(capsys, *(each.format(mine=mine) for each in given))
    assert shown == {
        "lesson": "00_start_here",
        "solved": ["route"],
        "attempted": ["needs_manager"],
        "not_attempted": [],
    }


def test_the_terminal_and_the_notebook_agree(capsys):
    LESSON.check(RIGHT["route"])
    LESSON.check(needs_manager)
    assert "00_start_here | 1 of 2 | needs_manager" in repr(LESSON.progress())
    assert main(["progress"]) == 0
    assert "1 of 2 solved  attempted: needs_manager" in capsys.readouterr().out


def test_the_lessons_own_wrong_example_is_no_attempt_once_the_stub_is_checked(capsys):
    LESSON.check(route)
    progress.record(0, "route", "not attempted")
    assert first_lesson(capsys)["not_attempted"] == ["route", "needs_manager"]


def test_a_check_says_the_same_when_it_cannot_record(mine, capsys):
    (mine / ".course").touch()
    assert repr(LESSON.check(RIGHT["route"])) == "Right. route passes every case."
    assert capsys.readouterr() == ("", "")
    assert first_lesson(capsys)["solved"] == []


def test_a_torn_line_costs_only_itself_and_another_version_is_named(mine, capsys):
    file = mine / ".course" / progress.FILE
    file.parent.mkdir()
    file.write_bytes(b'[]\n\xff\n{"version": 1, "les')
    LESSON.check(RIGHT["route"])
    assert first_lesson(capsys)["solved"] == ["route"]
    file.write_bytes(b'{"version": 2}')
    assert main(["progress"]) == 2
    assert "another version" in capsys.readouterr().err


def test_what_0_1_0_recorded_is_kept_and_shown_even_if_the_exercise_is_gone(mine, capsys):
    file = mine / ".course" / progress.FILE
    file.parent.mkdir()
    stored = (
        b'\n{"version": 1, "lesson": 0, "exercise": "route", "status": "right"}'
        b'\n{"version": 1, "lesson": 5, "exercise": "long_gone", "status": "right"}'
    )
    file.write_bytes(stored)
    assert main(["lab", ".", "--update", "--no-open"]) == main(["progress"]) == 0
    assert "in an earlier edition of the lessons: long_gone (05)." in capsys.readouterr().out
    assert first_lesson(capsys)["solved"] == ["route"]
    assert file.read_bytes() == stored
