import re
import subprocess
import sys
from pathlib import Path

import pytest

from course import Agent, CourseError
from course.agent import STOPS
from course.models import Scripted, call
from course.run import read_runs
from course.trace import read_events

FORMAT_1 = Path(__file__).parent / "data" / "trace-format-1.jsonl"
WRITER = """
import sys, time
from course import Agent
from course.models import Scripted, call

def pad(size: int) -> str:
    if not size:
        print("waiting", flush=True)
        time.sleep(60)
    return "x " * size
"""


def hello(path, text="Hello"):
    return Agent(Scripted([call("export", format=1), "Hi."]), trace=path).run(text)


def test_a_kill_after_two_calls_loses_neither(tmp_path):
    script = WRITER + 'Agent(Scripted([call("pad", size=n) for n in (1, 2, 0)]), [pad], trace=sys.argv[1]).run("Go")'
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "t"], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.kill()
    [run] = read_runs(tmp_path / "t")
    assert (run.results("pad"), run.stop) == (["x ", "x x "], "unfinished")


def test_two_processes_share_a_trace(tmp_path):
    script = f"""{WRITER}
print("ready", flush=True)
sys.stdin.read()
for _ in range(40):
    Agent(Scripted([call("pad", size=40_000), "Done."]), [pad], trace=sys.argv[1]).run("Go")
"""
    command = [sys.executable, "-c", script, tmp_path / "t"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as two:
        assert one.stdout.readline() and two.stdout.readline()
        one.stdin.close()
        two.stdin.close()
    assert [(run.stop, len(run.events)) for run in read_runs(tmp_path / "t")] == [("finished", 6)] * 80


@pytest.mark.parametrize("lost", [1, 2, 40])
def test_a_torn_line_costs_no_other(tmp_path, lost):
    path = tmp_path / "t"
    first = hello(path).events
    path.write_bytes(path.read_bytes()[:-lost])
    kept = first if lost == 1 else first[:-1]  # Losing only the line break loses nothing.
    assert list(read_events(path)) == kept
    second = hello(path).events
    assert list(read_events(path)) == kept + second


def test_a_line_torn_while_another_run_is_writing_costs_that_run_nothing(tmp_path):
    def tear(event):
        with (tmp_path / "t").open("ab") as file:
            file.write(b'{"format": 1, "run": "killed", "ti')

    run = Agent(Scripted([call("export", format=1), "Hi."]), trace=tmp_path / "t", watch=tear).run("Hello")
    assert list(read_events(tmp_path / "t")) == run.events


def test_a_run_is_found_by_the_start_of_its_id(tmp_path):
    wanted = hello(tmp_path / "new" / "t")
    hello(tmp_path / "new" / "t", f"About {wanted.id}")
    assert [run.id for run in read_runs(tmp_path / "new" / "t", wanted.id[:8])] == [wanted.id]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,hello", "not a trace"),
        ('{"format": 1, "run": 7, "time": 0, "kind": "start"}', "not a trace"),
        ('{"format": 2, "run": "a", "time": 0, "kind": "start"}', "format 2"),
        ('{"format": 1, "run": "a", "time": 0, "kind": "start"}', "missing or mistyped"),
    ],
)
def test_a_bad_trace_gets_a_clear_error(tmp_path, content, message):
    (tmp_path / "t").write_text(content, encoding="utf-8")
    with pytest.raises(CourseError, match=message):
        list(read_runs(tmp_path / "t"))


def test_a_path_that_cannot_be_used_gets_a_clear_error(tmp_path):
    with pytest.raises(CourseError, match="Cannot write the trace"):
        hello(tmp_path)
    with pytest.raises(CourseError, match="Cannot read the trace"):
        list(read_runs(tmp_path / "missing"))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_format_1_trace_opens_whole(tmp_path, encoding, newline):
    text = FORMAT_1.read_text(encoding="utf-8")
    (tmp_path / "t").write_text(text, encoding=encoding, newline=newline)
    answered, failed = read_runs(tmp_path / "t")
    assert len(answered.events) + len(failed.events) == len(text.splitlines())
    assert (answered.reply, answered.results("status")) == ("Sync is degraded.", [{"incident": "INC-42"}])
    assert (answered.spent["retries"], failed.stop, failed.reasons) == (1, "model_error", ["model_error"])


def test_the_manual_names_every_kind_field_and_stop():
    manual = (Path(__file__).parents[1] / "docs" / "traces.md").read_text(encoding="utf-8")
    events = list(read_events(FORMAT_1))
    names = {*STOPS, *(event["kind"] for event in events), *(field for event in events for field in event)}
    assert names - set(re.findall(r"`(\w+)`", manual)) == set()
