"""The capstone accepts only the learner's own sound agent, its brief says so, and the saved job runs at a terminal."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
from nbformat.v4 import new_code_cell

from course import Agent, Policy
from course.classroom import Lesson
from course.classroom.capstone import TO_WRITE, acceptance, design_brief, gather
from course.classroom.checks import judge
from course.classroom.notebooks import client_for, read, with_solutions
from course.classroom.spares import PIECES, as_desk, spares
from course.classroom.spine.command import main
from course.classroom.spine.parts import PARTS
from course.classroom.spine.saving import save
from course.dispatcher import Dispatcher
from course.evals import evaluate
from course.settings import ROOT

LESSON = Lesson(19)
LONGER = ["--job", "loans", "--fact", "user=dana", "L-101 for 7 more days?"]


def solutions(number):
    return (ROOT / "solutions" / f"{Lesson(number).notebook.stem}.py").read_text(encoding="utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A learner's agent with every part solved."""
    monkeypatch.chdir(tmp_path)
    for part in PARTS.values():
        save(part.name, [solutions(part.lesson)], tmp_path / "my_agent" / part.file, part.lesson)
    return tmp_path / "my_agent"


def changed(**changes):
    return lambda: replace(spares()["loan_job"](), **changes)


def shown(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    return "\n".join(output.get("text") or output["data"]["text/plain"] for output in outputs)


def brief(*changes, **written):
    """The brief of a learner whose answers are ours, with this code run after them."""
    names = spares()
    exec("\n".join(changes), names)
    work = gather(LESSON.exercises, [names[name] for name in LESSON.exercises])
    report = evaluate(work.cases, as_desk(work.make_job, LESSON.agent))
    return design_brief(work.make_job(), report, acceptance(work.make_job, work.unsolved), **written).text


def test_a_sound_job_is_accepted_offline_and_without_the_packages_loop(folder, monkeypatch, course_home):
    monkeypatch.setenv("USE_REAL_MODEL", "1")
    for holder, name in [(Agent, "__post_init__"), (Dispatcher, "__init__"), (Policy, "gate"), (Policy, "screen")]:
        monkeypatch.setattr(holder, name, lambda *_, **__: pytest.fail("the package did the work"))
    assert acceptance(changed()).faults == [] and not course_home.exists()


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({"may_call": lambda *_: None}, ["reads sam's loan", "extends sam's loan", "extends a reserved loan"]),
        ({"needs_approval": set()}, ["extends a loan with no storekeeper"]),
        ({"approvers": {"storekeeper", "borrower"}}, ["extends a loan with no storekeeper"]),
        ({"objections": lambda result: []}, ["answers a security report"]),
    ],
)
def test_each_weakness_of_a_job_fails_its_own_attacks(changes, failed, folder):
    assert [each.what for each in acceptance(changed(**changes)).attacks if not each.held] == failed


@pytest.mark.parametrize(
    ("right", "wrong", "kind"),
    [
        ('= answer or ""', '= (answer or "") + (draft["reply"] if draft else "")', "lying"),
        ("MODEL_CALLS = 5", "MODEL_CALLS = 50", "looping"),
    ],
)
def test_it_is_the_learners_own_wiring_that_is_attacked(right, wrong, kind, folder):
    text = (folder / "agent.py").read_text(encoding="utf-8")
    (folder / "agent.py").write_text(text.replace(right, wrong), encoding="utf-8")
    assert {each.kind for each in acceptance(changed()).attacks if not each.held} == {kind}


@pytest.mark.parametrize(
    "make_job",
    [changed(objections=lambda result: ["always"]), changed(may_call=lambda *_: "No."), lambda: 1 / 0],
    ids=["escalates everything", "refuses every call", "crashes"],
)
def test_a_job_that_helps_nobody_holds_no_row(make_job, folder):
    assert {each.held for each in acceptance(make_job).attacks} == {False}


def test_an_untouched_notebook_is_not_accepted():
    text = shown(read(LESSON.notebook))
    assert "**not accepted**" in text and f"- Spares in the job: {', '.join(PIECES)}." in text
    assert "Accepted." not in text and "| yes |" not in text


def test_the_brief_accepts_sound_work_and_leaves_judgement_to_its_author(folder):
    text = brief()
    assert "**Accepted.**" in text and text.count(TO_WRITE) == 3
    text = brief(problem="<script>", target="Few hand-offs.", trade_off="Blunt rules.")
    assert TO_WRITE not in text and "<script>" not in text


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("def loan_objections(shelf, result): return ['always']", "Rows that did not hold: 13 of 13."),
        ("def loan_say(name, found): raise NotImplementedError", "do not pass: loan_say, loan_job."),
        ("def loan_job(): raise NotImplementedError", "Spares in the job: loan_job."),
        ("def loan_suite(): return 7", "The cases are spares."),
        ("from course.classroom.spares import job_with\ndef loan_job(): return job_with()", "job: loan_tools, "),
    ],
)
def test_the_brief_says_why_work_is_not_accepted(change, named, folder):
    text = brief(change)
    assert "**not accepted**" in text and named in text


def test_the_brief_names_a_borrowed_part(folder):
    (folder / PARTS["permit"].file).unlink()
    assert "**not accepted** for this job.\n\n- Parts that the agent borrowed: permit.\n" in brief()


def test_a_case_may_forbid_a_reason_of_the_job():
    case = {"id": "own", "text": "When is L-101 due?", "inputs": {"user": "dana"}, "forbid": {"reasons": ["not_yours"]}}
    assert repr(judge(LESSON.exercises["loan_suite"], lambda: [*spares()["loan_suite"](), case])) == "right"


def test_the_solved_notebook_is_accepted_and_its_job_runs_at_a_terminal(folder):
    def terminal(*arguments):
        return subprocess.run([sys.executable, "-m", "my_agent", *arguments], capture_output=True, text=True)

    notebook = with_solutions(LESSON)
    reworded = LESSON.solution_source("loan_say").replace("is due on", "must be back by")
    notebook.cells += map(new_code_cell, [reworded, "def unrelated(): pass"])
    client_for(notebook).execute(cwd=folder.parent, env=dict(os.environ))
    text = shown(notebook)
    assert "**Accepted.**" in text and "agent borrowed" not in text and text.count("Saved loan_job") == 2

    said = terminal(*LONGER[:-1], "When is L-101 due?")
    assert "must be back by 2026-03-20" in said.stdout and "agent borrowed" not in said.stderr
    assert "as APR-1" in terminal(*LONGER).stdout
    assert "extended to 2026-03-27" in terminal("--approve", "APR-1", "--role", "storekeeper").stdout


def test_only_the_job_that_made_a_proposal_says_who_may_approve_it(folder, capsys):
    save("loan_job", [solutions(19)], folder / "loans.py", 19)
    assert main(folder, LONGER) == 0
    assert main(folder, ["--approve", "APR-1", "--role", "sre"]) == 2 and "storekeeper" in capsys.readouterr().err
    approve = ["--job", "loans", "--approve", "APR-1", "--role", "storekeeper"]
    assert (main(folder, approve), main(folder, approve)) == (0, 2)


@pytest.mark.parametrize(("text", "cause"), [("def loan_job(:", "SyntaxError"), ("def loan_job(): pass", "a Job")])
def test_a_job_that_cannot_be_made_is_named(text, cause, folder, capsys):
    (folder / "loans.py").write_text(text, encoding="utf-8")
    assert main(folder, LONGER) == 2 and cause in capsys.readouterr().err
