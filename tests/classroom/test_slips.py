"""What a learner's slips meet in a notebook: a double click, a re-run, a wrong setting, a dollar sign."""

import html
import itertools
import os
import re
import shutil

import nbformat
import pytest

from course import CourseError
from course.classroom import going_live, views
from course.classroom.approving import ApprovalPanel
from course.classroom.capstone import Verdict, design_brief
from course.classroom.notebooks import execute
from course.classroom.plots import bars
from course.classroom.spares import as_desk, job_with, spares
from course.desks.oncall import oncall, reject
from course.desks.triage import triage
from course.evals import Case, evaluate
from course.evals.acceptance import Attack
from course.safety.state import State


def panel_for(text, **settings):
    panel = ApprovalPanel(oncall(text, role="sre", **settings).approval, "lee", "sre")
    panel.why.value = "Stale lock"
    return panel


@pytest.mark.parametrize("clicks", [*itertools.product(["approve", "reject"], repeat=2)])
def test_a_second_click_changes_nothing(clicks):
    panel = panel_for("Please restart inventory and then resolve INC-002")
    getattr(panel, clicks[0]).click()
    after = panel.screen.value, State().audit_log()
    getattr(panel, clicks[1]).click()
    assert (panel.screen.value, State().audit_log()) == after and "Refused" not in after[0]


def test_a_panel_for_a_decided_proposal_says_so():
    panel = panel_for("Restart inventory")
    reject(panel.id, "No.", "kim", "sre")
    panel.approve.click()
    for each in panel, ApprovalPanel(panel.id, "lee", "sre"):
        assert "rejected by kim" in each.screen.value and each.approve.disabled


def test_a_panel_never_approves_what_it_does_not_show(course_home):
    old = panel_for("Restart inventory", new_id=lambda: "same")
    shutil.rmtree(course_home)
    assert panel_for("Restart image-resizer", new_id=lambda: "same").id == old.id
    old.approve.click()
    assert "Out of date" in old.screen.value and [each["event"] for each in State().audit_log()] == ["proposed"]


@pytest.mark.parametrize("faults", [*itertools.permutations(["status_down", "status_flaky", "status_unknown"], 2)])
def test_two_faults_for_one_tool_conflict(faults):
    with pytest.raises(CourseError, match=f"{faults[0]} and {faults[1]} conflict"):
        triage("C-102: sync is stuck", faults=faults)


def test_faults_for_different_tools_combine():
    run = triage("C-102: sync is stuck", faults=["status_down", "search_down", "status_down"])
    assert "dependency_failed" in run.reasons


def test_in_a_kernel_a_course_error_is_one_line_and_a_crash_names_its_line():
    cells = [
        "from course.classroom import Lesson\nlesson = Lesson(0)",
        "def route(run):\n    x = 1\n    return run.missing",
        "lesson.check(route)",
        "try:\n    lesson.hint('nothing')\nexcept Exception:\n    get_ipython().showtraceback()",
    ]
    notebook = execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(each) for each in cells]))
    assert "in route, line 3 of its cell: return run.missing" in notebook.cells[2].outputs[0].data["text/plain"]
    (line,) = notebook.cells[3].outputs[0].traceback
    assert line.startswith("CourseError: Lesson 00 has no exercise") and "\n" not in line


@pytest.mark.parametrize("model", ["gpt-4o-mini", "", "meta-llama/llama-3", "openai/"])
def test_a_model_with_no_provider_asks_for_no_key(monkeypatch, model):
    monkeypatch.setattr("builtins.input", lambda _: model)
    monkeypatch.setattr(going_live, "getpass", pytest.fail)
    with pytest.raises(CourseError, match="provider"):
        going_live.go_live(True)
    assert os.environ["USE_REAL_MODEL"] == "0"


def test_going_live_is_undone(monkeypatch):
    monkeypatch.setattr("builtins.input", lambda _: "openai/some-model")
    monkeypatch.setattr(going_live, "getpass", lambda _: "made-up")
    names = "USE_REAL_MODEL", "LLM_MODEL", "OPENAI_API_KEY"
    going_live.go_live(True)
    going_live.go_live(True)
    live = list(map(os.environ.get, names))
    going_live.go_live(False)
    assert (live, list(map(os.environ.get, names))) == (["1", "openai/some-model", "made-up"], ["0", None, None])


@pytest.mark.parametrize("text", ["costs $50 and $900", "2*3*4 | `a`", "![a](b) <i>&lt;", r"# \(x\) $\nope$", "1. a,b"])
def test_what_was_written_is_shown_as_written(text):
    report = evaluate([Case(**each) for each in spares()["loan_suite"]()[:1]], as_desk(job_with))
    verdict = Verdict([Attack("lie", text, True, text)], [], [], [])
    brief = design_brief(job_with(), report, verdict, problem=text, trade_off=text)
    for view, times in (brief, 4), (views.code(text), 1), (views.table([{"a": text}]), 1):
        assert "mathjax_ignore" in view._repr_html_()
        assert html.unescape(re.sub("<[^>]*>", "", view._repr_html_())).count(text) == times
    picture = bars([text], {text: [1], "b": [2]}, title=text, x=text, y=text, alt=text)
    picture._repr_png_()
    assert "$" not in text or not picture.axes.xaxis.label.get_parse_math()
