"""The learner's agent, from saved parts to the scoreboard and the terminal. Every model is scripted or a stand-in."""

import os
import runpy
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from course import Agent, CourseError, Policy, tool
from course.classroom import Lesson
from course.classroom.spine.command import main
from course.classroom.spine.job import Fact, Job
from course.classroom.spine.parts import PARTS, Parts, agent_class, chosen
from course.classroom.spine.saving import save
from course.classroom.spine.scoreboard import attempt, scores
from course.classroom.spine.support import support_job
from course.classroom.spine.trials import LATE, TRIALS
from course.dispatcher import Dispatcher
from course.evals import Case, evaluate
from course.models import Scripted, call, final
from course.settings import ROOT


def solutions(name):
    return (ROOT / "solutions" / f"{Lesson(PARTS[name].lesson).notebook.stem}.py").read_text(encoding="utf-8")


def write(folder, name, *cells):
    return save(name, cells or [solutions(name)], folder / PARTS[name].file, PARTS[name].lesson)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "my_agent"


@pytest.fixture
def solved(folder):
    for name in PARTS:
        write(folder, name)
    return folder


def unearned(folder):
    return [row.part for row in scores(folder) if not row.earned]


def test_the_solved_course_clears_the_scoreboard_without_the_packages_loop(solved, monkeypatch):
    for holder, name in [(Agent, "__post_init__"), (Dispatcher, "__init__"), (Policy, "gate"), (Policy, "screen")]:
        monkeypatch.setattr(holder, name, lambda *_, **__: pytest.fail("the package did the work"))
    assert unearned(solved) == [] and list(TRIALS) == list(PARTS)


def test_borrowed_parts_work_and_earn_nothing(folder):
    assert unearned(folder) == [*PARTS, "every part"]
    assert Lesson(1).agent().run(LATE).citations == ["INC-42", "KB-101"] and not folder.exists()


@pytest.mark.parametrize("name", PARTS)
def test_breaking_one_part_turns_its_row_red(name, solved):
    listed = runpy.run_path(str(Path(__file__).parents[1] / "exercises" / f"wrong{PARTS[name].lesson:02}.py"))["WRONG"]
    right, wrong = next((right, wrong) for exercise, right, wrong, _ in listed if exercise == name)
    write(solved, name, solutions(name), Lesson(PARTS[name].lesson).solution_source(name).replace(right, wrong))
    assert unearned(solved) == [name, "every part"]
    assert "fails its check" in chosen(solved, name)[1]


@pytest.mark.parametrize("name", PARTS)
def test_each_trial_fails_on_an_agent_that_lacks_its_part(name, folder):
    assert attempt(TRIALS[name][1], folder) is None
    assert attempt(TRIALS[name][1], folder, without=[name])


def test_an_edit_to_the_wiring_counts_and_can_lose_a_row(solved):
    door = solved / "door.py"
    door.write_text(door.read_text(encoding="utf-8").replace("mark in self.made", "False"), encoding="utf-8")
    assert unearned(solved) == ["fingerprint"]


def test_a_part_is_saved_with_what_it_needs_and_nothing_that_tries_it_out(folder):
    first = "import json, re\nfrom course import Agent\nlesson = Lesson(3)\nNAMES = ['a']"
    helper = "def parsed(text):\n    return json.loads(text), NAMES"
    write(
        folder, "read_final", first, helper, "def read_final(text):\n    return parsed(text)\n\nprint(read_final('1'))"
    )
    saved = (folder / "drafts.py").read_text(encoding="utf-8")
    assert runpy.run_path(str(folder / "drafts.py"))["read_final"]("1") == (1, ["a"])
    assert not any(word in saved for word in ("import re", "Agent", "Lesson(", "print"))


def test_an_edit_to_a_saved_part_is_never_lost(folder):
    write(folder, "decide")
    path = folder / "gate.py"
    path.write_text(edited := path.read_text(encoding="utf-8") + "# Mine.\n", encoding="utf-8")
    assert "stays as you left it" in write(folder, "decide") and path.read_text(encoding="utf-8") == edited
    assert "gate.old-1.py" in write(folder, "decide", "def decide(proposed, reasons):\n    return 1")
    assert (folder / "gate.old-1.py").read_text(encoding="utf-8") == edited
    write(folder, "decide")
    assert not (folder / "gate.old-2.py").exists()


@pytest.mark.parametrize("text", ["def decide(:", "import nothing_like_this", "x = 1", "raise SystemExit", "\0"])
def test_a_file_that_cannot_be_loaded_is_named_and_ours_is_borrowed(text, solved):
    (solved / "gate.py").write_text(text, encoding="utf-8")
    function, fault = chosen(solved, "decide")
    assert "gate.py cannot be loaded" in fault and function("answer", []) == ("answer", [])


def test_it_runs_at_a_terminal_and_an_approval_outlives_the_process(solved):
    def terminal(*arguments, typed="", **settings):
        command = [sys.executable, "-m", "my_agent", *arguments]
        return subprocess.run(command, input=typed, capture_output=True, text=True, env=os.environ | settings)

    said = terminal(typed=f"{LATE}\nPlease restart our sync.\n")
    assert "INC-42" in said.stdout and "as APR-1" in said.stdout
    assert not said.stderr  # Nothing is borrowed.
    listed = terminal("--proposals").stdout
    assert all(words in listed for words in ("APR-1", "restart_sync", "C-102", "Please restart our sync."))
    assert "Only these roles" in terminal("--approve", "APR-1").stderr
    assert "C-102 has been restarted" in terminal("--approve", "APR-1", "--role", "sre").stdout
    live = terminal(LATE, USE_REAL_MODEL="1")
    assert (live.returncode, len(live.stderr.splitlines())) == (2, 1) and "LLM_MODEL" in live.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "empty"),
        (["Hi", "--fact", "customer"], "NAME=VALUE"),
        (["--approve", "APR-9", "--role", "sre"], "No proposal"),
        (["--reject", "APR-1"], "No proposal"),
        (["Hi", "--job", "loans"], "Lesson 19"),
    ],
)
def test_the_command_names_what_is_wrong(arguments, cause, folder, capsys):
    assert main(folder, arguments) == 2 and cause in capsys.readouterr().err


def test_the_command_says_what_it_borrowed_and_its_scoreboard_fails_until_all_is_earned(folder, capsys):
    write(folder, "dispatch")
    assert (main(folder, [f"{LATE}\x1b[2J"]), main(folder, ["--scoreboard"])) == (0, 1)
    said = capsys.readouterr()
    assert "ran: dispatch. Your agent borrowed 15 parts" in said.err and "\x1b" not in said.out


def test_it_keeps_to_its_customer_and_to_its_budget(folder):
    prying = [call("get_customer", customer_id="C-101"), call("restart_sync", customer_id="C-101")]
    flood = [call("search", query=f"sync {number}") for number in range(500)]
    result = Lesson(5).agent(Scripted([prying, flood, final("answer", "x", ["KB-101"])])).run(LATE)
    assert "C-101" not in str(result.results("get_customer")) and not result.approval and len(result.ran) == 20


def test_the_packages_evals_can_score_it(folder):
    def desk(text, model=None):
        return Lesson(7).agent(model).run(text).as_run()

    expect = {"citations": ["INC-42"], "tools": ["service_status"], "max_model_calls": 1}
    wrong = Case(id="wrong", text=LATE, script=[{"decision": "escalate", "reply": "x", "citations": []}], expect=expect)
    assert list(evaluate([Case(id="late", text=LATE, expect=expect), wrong], desk).failed) == ["wrong"]


def test_an_unknown_part_is_named(folder):
    with pytest.raises(CourseError, match="no part called dispach"):
        Lesson(2).agent(without="dispach")


@pytest.mark.parametrize("sender", ["bob@example.com", "ann@example.com", "[email-1]", "[email-2]"])
def test_rules_and_tools_get_real_addresses_and_the_model_and_the_trace_get_none(sender, tmp_path):
    sent = []

    @tool
    def owner() -> str:
        """Whose invoice it is."""
        return "bob@example.com"

    @tool
    def mail(to: str) -> str:
        """Send it."""
        return sent.append(to) or f"Sent to {to}."

    job = Job(
        instructions="Mail invoices.",
        stand_in=Scripted([call("mail", to="[email-1]"), final("answer", "Done.", ["mail"])]),
        tools=[owner, mail],
        lookups=lambda result: [call("owner")],
        objections=lambda result: [] if [result.text.split()[0]] == result.results("owner") else ["not_the_owner"],
        say=lambda name, found: [Fact(name, found)],
    )
    result = agent_class(tmp_path)(Parts(tmp_path), job, tmp_path).run(f"{sender} wants it. My password is Tr0ub4dor")
    assert sent == ([sender] if sender.startswith("bob") else [])
    assert result.reply == "Sent to bob@example.com." if sent else result.reasons == ["not_the_owner"]
    seen = f"{result.messages} {(tmp_path / 'trace.jsonl').read_text(encoding='utf-8')}"
    assert "example.com" not in seen and "Tr0ub4dor" not in seen + result.text


def test_the_approvers_of_one_job_cannot_decide_the_proposal_of_another(tmp_path):
    make = partial(agent_class(tmp_path), Parts(tmp_path), home=tmp_path)
    proposal = make(support_job()).run("C-102: please restart our sync.").approval
    other = Job(instructions="Lend things.", stand_in=Scripted([]), needs_approval={"lend"}, approvers={"keeper"})
    with pytest.raises(CourseError, match="No proposal"):
        make(other).approve(proposal, "keeper")
    assert "restart_sync" in make(support_job()).approve(proposal, "sre").ran


def test_an_approval_that_a_rule_refused_is_not_left_for_a_later_call(tmp_path):
    make, text = partial(agent_class(tmp_path), Parts(tmp_path), home=tmp_path), "C-102: please restart our sync."
    proposal = make(support_job()).run(text).approval
    stricter = replace(support_job(), may_call=lambda name, *_: "No." if name == "restart_sync" else None)
    assert "not_carried_out" in make(stricter).approve(proposal, "sre").reasons
    assert "restart_sync" not in make(support_job()).run(text).ran


def test_a_rejected_proposal_is_off_the_list_and_cannot_be_approved(folder, capsys):
    assert main(folder, ["C-102: please restart our sync."]) == 0
    assert [main(folder, [how, "APR-1", "--role", "sre"]) for how in ("--reject", "--approve")] == [0, 2]
    assert main(folder, ["--proposals"]) == 0
    assert capsys.readouterr().out.endswith("No proposal is waiting.\n")


def test_it_asks_for_a_missing_id_and_then_answers_the_first_message(tmp_path):
    agent = agent_class(tmp_path)(Parts(tmp_path), support_job(), tmp_path)
    first = agent.run("Hi, sync is stuck")
    assert (first.decision, first.model_calls) == ("ask", 0) and "customer id" in first.reply
    assert agent.run("Sorry, I am C-102", first).citations == ["INC-42", "KB-101"]
    assert agent.run("Someone broke into our account and changed the password.").reasons[0] == "security"
