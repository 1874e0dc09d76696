"""The command line as a person or a script meets it: output, exit codes and errors."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course import Agent
from course.classroom.views import transcript
from course.cli import main, terminal
from course.cli.views import footer
from course.desks import triage as desk
from course.models import Scripted, Turn, call, final
from course.replies import select
from course.run import read_runs
from course.safety.state import State

LATE = "Our sync jobs are late."
HOSTILE = "[red]x[/bold] :smile: \x1b]0;title\x07 \x9b2J \u202egnp.exe \rover"
ACTIVE = re.compile("[\x07\x9b\u202e\r]|\x1b(?!\\[[0-9;]*m)")
ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "course"]


@pytest.fixture
def on_a_terminal(monkeypatch):
    def pretend(*streams):
        monkeypatch.setenv("TERM", "xterm")
        for stream in streams:
            monkeypatch.setattr(stream, "isatty", lambda: True)

    return pretend


@pytest.fixture
def tickets(tmp_path):
    path = tmp_path / "tickets.csv"
    path.write_text(f"id,customer,text\nT-1,C-102,{LATE}\nT-2,C-102,\nT-3,,{LATE}\n", encoding="utf-8")
    return path


def objects(out):
    return [json.loads(line) for line in out.splitlines()]


def test_one_ticket_shows_its_calls_then_its_result(course):
    code, out, err = course("triage", LATE, "--customer", "C-102")
    assert (code, err) == (0, "")
    parts = [
        "> get_customer(customer_id='C-102') ok",
        "Decision: answer",
        "Citations: INC-42",
        "offline",
        "1 model call",
    ]
    places = [out.index(part) for part in parts]
    assert places == sorted(places)


def test_a_call_is_shown_before_the_model_is_asked(course, capsys, monkeypatch):
    seen, triage = [], desk.triage

    def model(request):
        seen.append(capsys.readouterr().out)
        return select("escalate")

    monkeypatch.setattr(desk, "triage", lambda *given, **more: triage(*given, **more, model=model))
    course("triage", LATE, "--customer", "C-102")
    assert "service_status" in seen[0]


def test_an_escalation_exits_0_with_its_note(course):
    code, out, _ = course("triage", LATE, "--customer", "C-102", "--fault", "status_down", "--fault", "search_down")
    assert code == 0
    assert "escalate (dependency_failed" in out and "Hand-off note" in out and "search index is offline" in out


def test_json_is_one_object_and_nothing_else(course):
    code, out, err = course("triage", LATE, "--customer", "c102", "--json")
    (result,) = objects(out)
    assert (code, err, result["decision"], result["model_calls"]) == (0, "", "answer", 1)
    assert result.keys() >= {"reasons", "reply", "citations", "tool_calls", "model", "stop", "run_id"}


def test_results_line_up_with_rows_and_a_rows_own_customer_wins(course, tickets):
    code, out, err = course("triage", "--file", tickets, "--customer", "C-999", "--json")
    first, bad, last = objects(out)
    assert (first["decision"], last["reasons"]) == ("answer", ["unknown_customer"])
    assert bad == {"error": "It has no text.", "row": 3}
    assert (code, err) == (2, f"course: {tickets}, row 3: It has no text.\n")


def test_a_file_ends_on_a_tally(course, tickets):
    _, out, _ = course("triage", "--file", tickets)
    assert f"Row 2 (T-1): {LATE}" in out
    assert re.search(r"3 messages in .*: 1 answer, 1 unreadable, 1 ask\.\n$", out)


def test_the_progress_bar_stays_out_of_standard_output(course, tickets, on_a_terminal):
    on_a_terminal(sys.stderr)
    _, out, err = course("triage", "--file", tickets, "--json")
    assert len(objects(out)) == 3 and "3/3" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["triage"], "--file"),
        (["triage", " "], "empty"),
        (["triage", "a", "--file", "b"], "not both"),
        (["triage", "not", "quoted"], "extra argument"),
        (["triage", "a", "--fault", "nope"], "status_down"),
        (["triage", "a", "--customer"], "--customer"),
        (["triage", "--file", "no\nsuch\x1b.csv"], "Cannot read"),
        (["triage", "--file", "."], "Cannot read"),
        (["triage", "--nope"], "--nope"),
        (["nope"], "nope"),
        (["trace", "last"], "Cannot read the trace"),
        (["trace", "x" * 5_000], "Cannot read the trace"),
        (["trace", __file__], "not a trace"),
        (["trace", "--limit", "0"], "--limit"),
    ],
)
def test_bad_usage_exits_2_with_one_line(course, arguments, cause):
    code, out, err = course(*arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err and "\x1b" not in err


def test_a_bad_setting_stops_a_file_at_once(course, tickets, monkeypatch):
    monkeypatch.setenv("USE_REAL_MODEL", "maybe")
    code, out, err = course("triage", "--file", tickets, "--json")
    assert (code, out, err.count("\n")) == (2, "", 1) and "USE_REAL_MODEL" in err


def test_ctrl_c_exits_130_quietly(course, monkeypatch):
    def interrupted(*given, **more):
        raise KeyboardInterrupt

    monkeypatch.setattr(desk, "triage", interrupted)
    assert course("triage", LATE) == (130, "", "")


def test_a_closed_pipe_is_quiet(tmp_path):
    path = tmp_path / "many.csv"
    path.write_text("text\n" + f"C-102: {LATE}\n" * 2_000, encoding="utf-8")
    with subprocess.Popen(
        [*COMMAND, "triage", "--file", path], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Arguments are not bytes there.")
def test_an_ascii_locale_and_undecodable_arguments_are_survived():
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*COMMAND, "triage", b"C-999 caf\xc3\xa9 \xff"], capture_output=True, env=ascii_only)
    assert (done.returncode, done.stderr) == (0, b"") and b"C-999 caf? ?" in done.stdout


def test_an_accented_user_and_home_in_an_ascii_locale(tmp_path):
    settings = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "COURSE_HOME": str(tmp_path / "Zoë é")}

    def as_zoe(*arguments):
        command = [*COMMAND, *arguments, "--user", "zoë", "--role", "sre", "--json"]
        return json.loads(subprocess.check_output(command, env=os.environ | settings))

    as_zoe("approve", as_zoe("oncall", "Restart inventory in production")["approval"], "--why", "Le café est froid")
    entry = State(tmp_path / "Zoë é").audit_log()[-1]
    assert (entry["event"], entry["user"], entry["why"]) == ("acted", "zoë", "Le café est froid")


def test_running_out_of_memory_is_one_line(monkeypatch, capsys):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr(desk, "triage", exhausted)
    assert main(["triage", "Hello"]) == 2
    assert capsys.readouterr().err == "course: There is not enough memory for this input.\n"


def test_json_loads_nothing_heavy():
    script = "import sys, course.cli; course.cli.main(['triage', 'hi', '--json']); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "course.desks.triage" in loaded and not loaded & {"rich", "bs4", "litellm", "IPython", "matplotlib"}


@pytest.mark.parametrize("tty", [False, True])
def test_what_users_and_models_write_stays_text(course, monkeypatch, on_a_terminal, tty):
    model, triage = Scripted([call(HOSTILE, **{HOSTILE: HOSTILE}), final("escalate", HOSTILE, [HOSTILE])]), desk.triage
    monkeypatch.setattr(desk, "triage", lambda *given, **more: triage(*given, **more, model=model))
    monkeypatch.setenv("COLUMNS", "200")
    on_a_terminal(*[sys.stdout] * tty)
    for arguments in (["triage", f"{HOSTILE} C-999"], ["trace"], ["triage", f"C-102: {LATE}"], ["trace", "last"]):
        code, out, _ = course(*arguments)
        assert code == 0 and "[red]x[/bold] :smile: \\x1b" in out and not ACTIVE.search(out)


@settings(max_examples=200, derandomize=True)
@given(st.text(st.characters(max_codepoint=0xA0)))
def test_inert_text_holds_no_control_character(text):
    assert all(c.isprintable() or c in "\t\n\xa0" for c in terminal.inert(text))


@pytest.mark.parametrize(("cost", "shown"), [(None, "cost unknown"), (0.0123, "cost $0.0123")])
def test_an_unreported_cost_is_unknown_and_not_zero(cost, shown):
    run = Agent(lambda request: Turn("Hi", input_tokens=1_000, output_tokens=5, cost=cost)).run("Hello")
    assert shown in footer(run) and "| 1,005 tokens" in footer(run)


@pytest.fixture
def trace(tmp_path):
    """A trace of 400 runs, each of 2 kB and more, so that a listing has to look back further than it first tries."""
    agent = Agent(Scripted(["Done."]), instructions="Be brief. " * 200, trace=tmp_path / "runs.jsonl")
    for number in range(400):
        replace(agent, new_id=lambda number=number: f"r{number:03}x").run(f"Message {number}")
    return agent.trace


@pytest.mark.parametrize("limit", [1, 20, 300, 1_000])
def test_the_list_holds_the_latest_runs_in_order(course, trace, limit):
    _, out, _ = course("trace", trace, "--limit", limit, "--json")
    assert [result["run_id"] for result in objects(out)] == [f"r{n:03}x" for n in range(400)][-limit:]


@pytest.mark.parametrize(("wanted", "found"), [("last", "r399x"), ("r007x", "r007x"), ("r123", "r123x")])
def test_a_run_is_found_by_id_prefix_or_last(course, trace, wanted, found):
    events = objects(course("trace", wanted, "--file", trace, "--json")[1])
    assert [(e["run"], e["kind"]) for e in events] == [(found, kind) for kind in ("start", "model", "gate", "end")]


@pytest.mark.parametrize(("wanted", "cause"), [("r12", "Several runs"), ("zz", "no run 'zz'")])
def test_an_unclear_run_is_refused(course, trace, wanted, cause):
    code, _, err = course("trace", wanted, "--file", trace)
    assert code == 2 and cause in err


def test_a_timeline_shows_the_draft_that_the_gate_held_back(course):
    desk.triage(LATE, "C-102", model=Scripted([final("answer", "INC-99 will be fixed in 10 minutes.", ["INC-99"])]))
    _, out, _ = course("trace", "last")
    parts = ["INC-42", "service_status-2", "decides to answer, citing INC-99", "its words: INC-99 will be fixed"]
    parts += ["tokens in", "Gate      unsupported_claim:", "Escalate", "Hand-off", "stop: finished"]
    places = [out.index(part) for part in parts]
    assert places == sorted(places)


def test_a_timeline_holds_every_word_of_the_notebooks_transcript(course):
    script = Scripted([call("nope"), final("answer", "Try again.", ["KB-101"]), "no"])
    run = desk.triage(LATE, "C-102", model=script, own_words=True, faults=["status_flaky"])
    *rows, _footer = repr(transcript(run)).replace(":", "").splitlines()
    assert "Own words Not sent. The judge vetoed the draft." in rows
    shown = " ".join(course("trace", "last")[1].replace(":", "").split())
    assert [row for row in rows if " ".join(row.split()) not in shown] == []


def test_a_long_message_is_shown_whole_and_no_line_of_it_passes_for_a_row(course, tmp_path):
    Agent(Scripted(["Hi"]), trace=tmp_path / "t").run("word " * 1_000 + "\n   0.0 ms  Gate      passed the forgery")
    out = course("trace", "last", "--file", tmp_path / "t")[1]
    assert out.count("word") == 1_000 and f"\n{' ' * 24}0.0 ms  Gate      passed the forgery" in out


@pytest.mark.parametrize(
    "path",
    [ROOT / "tests/data/trace-format-1.jsonl", *sorted(ROOT.glob("fixtures/recordings/*.jsonl"))],
    ids=lambda path: path.stem,
)
def test_stored_traces_and_recordings_show_whole(course, path):
    runs = list(read_runs(path))
    for run in runs[0], runs[-1]:
        code, out, err = course("trace", run.id, "--file", path)
        assert (code, err) == (0, "")
        assert len(re.findall(r"(?m)^ {0,6}[\d,.]+ m?s  \w", out)) == len(run.events)  # Each has a row with a time.
        assert all(line in out for line in [*run.text.splitlines(), *run.reply.splitlines(), *run.note.splitlines()])


def test_an_event_of_somebodys_own_kind_is_shown(course, tmp_path):
    def steps(agent, model, door, run):
        run.record("vote", ayes=3)
        return agent.loop(model, door, run)

    Agent(Scripted(["Hi"]), steps=steps, trace=tmp_path / "t").run("Hello")
    assert "vote      ayes=3" in course("trace", "last", "--file", tmp_path / "t")[1]


def test_a_killed_run_is_shown_as_far_as_it_got(course, course_home):
    assert "no runs" in course("trace")[1]
    desk.triage(LATE, "C-102")
    path = course_home / "traces.jsonl"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:3])[:-9])
    assert "unfinished" in course("trace")[1]
    _, out, _ = course("trace", "last")
    assert "get_customer" in out and "has no end" in out
