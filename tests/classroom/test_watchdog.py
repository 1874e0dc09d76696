"""A check says where an answer went wrong, and ends one that never would."""

import os
import runpy
import sys
import threading
import weakref

import pytest

from course import tool
from course.classroom import views, watchdog
from course.classroom.checks import exercise, expect, judge


@exercise("Multiply.")
def double(answer):
    expect("2", lambda: answer(2), 4, "Twice two.")
    expect("5", lambda: answer(5), 10, "Not the square.")


@pytest.fixture
def written(tmp_path):
    def define(*body):
        lines = ["import json, time", "def double(n):", *(f"    {line}" for line in body)]
        (tmp_path / "mine.py").write_text("\n".join(lines), encoding="utf-8")
        return runpy.run_path(str(tmp_path / "mine.py"))["double"]

    return define


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(watchdog, "CPU_SECONDS", 0.1)
    monkeypatch.setattr(watchdog, "LOOKS", 10)


@pytest.mark.parametrize("docstring", [[], ['"""To do."""']])
@pytest.mark.parametrize("stub", ["raise NotImplementedError", "raise NotImplementedError('Yours.')", "pass", "..."])
def test_a_stub_is_not_attempted(written, docstring, stub):
    assert judge(double, written(*docstring, stub)).status == "not attempted"


def test_a_stub_behind_a_decorator_is_not_attempted():
    @tool
    def stub(n: int) -> int:
        """Twice n."""
        raise NotImplementedError

    assert judge(double, stub).status == "not attempted"


@pytest.mark.parametrize(("work", "case"), [("if n == 2: return 4", "5"), ("m = n * 2", "2"), ("print(n * 2)", "2")])
def test_falling_through_to_the_stub_is_wrong(written, work, case):
    result = judge(double, written(work, "raise NotImplementedError"))
    assert (result.status, result.given) == ("wrong", case)
    assert result.got.endswith("in double, line 4 of mine.py: raise NotImplementedError")


@pytest.mark.parametrize("line", ["return {}[n]", "return json.loads('{')", "return double(n)"])
def test_a_crash_names_the_case_and_the_learners_line(written, line):
    result = judge(double, written("if n == 2: return 4", line))
    assert result.given == "5" and result.got.endswith(f"line 4 of mine.py: {line}")


LOOPS = {
    "spins": ["while True: pass"],
    "prints": ["while True: print('x' * 999)"],
    "sleeps": ["while True: time.sleep(0.001)"],
    "in a library": ["while True: json.dumps([[]] * 999, indent=1)"],
    "swallows": ["while True:", "    try: json.dumps([[]] * 999, indent=1)", "    except Exception: pass"],
    "swallows all": ["while True:", "    try: time.sleep(0.001)", "    except: pass"],
    "swallows twice": ["while True:", "  try:", "    try: time.sleep(0.01)", "    except: pass", "  except: pass"],
    "then is right": ["try:", "    while True: n += 0", "except: return 2 * n"],
    "in a thread": ["from course.safety.deadline import within", "def f():", "    while True: pass", "within(600, f)"],
}


@pytest.mark.parametrize("loop", LOOPS)
def test_an_endless_loop_gets_a_verdict(written, impatient, capsys, loop):
    tracer = sys.gettrace()
    result = judge(double, written("if n == 2: return 4", *LOOPS[loop]))
    assert (result.status, result.given) == ("wrong", "5")
    assert "endless loop" in result.got and " of mine.py: " in result.got
    assert capsys.readouterr() == ("", "") and len(result.printed) <= watchdog.PRINTED
    assert sys.gettrace() is tracer
    assert not [frame for frame in sys._current_frames().values() if frame.f_code.co_name == "f"]
    assert judge(double, lambda n: 2 * n).status == "right"


def test_a_loop_that_appends_is_stopped_by_its_memory(written, monkeypatch):
    monkeypatch.setattr(watchdog, "MEGABYTES", 20)
    answer = written("held.add(kept := Kept())", "while True: kept.items.append(str(n) * 99)")
    held = weakref.WeakSet()
    answer.__globals__.update(held=held, Kept=type("Kept", (), {"__init__": lambda self: setattr(self, "items", [])}))
    result = judge(double, answer)
    assert "20 MB" in result.got and "line 4" in result.got
    assert not held, "what it piled up is still in memory"


def test_a_trace_function_survives(written, impatient):
    def tracer(*_):
        return None

    before, answer = sys.gettrace(), written("while True: pass")
    sys.settrace(tracer)
    try:
        result, after = judge(double, answer), sys.gettrace()
    finally:
        sys.settrace(before)
    assert result.status == "wrong" and after is tracer


def test_a_slow_import_is_not_held_against_an_answer(written, impatient, tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("import time\ntime.sleep(0.6)", encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    assert judge(double, written("import slow_to_import", "return 2 * n")).status == "right"


def test_a_check_leaves_nothing_behind_and_shows_what_a_wrong_answer_printed(written, capsys):
    before = set(threading.enumerate()), dict(os.environ), sys.stdout
    assert judge(double, written("print('n is', n)", "return 2 * n")).status == "right"
    assert "Printed: n is 2" in repr(views.verdict("double", judge(double, written("print('n is', n)"))))
    assert set(threading.enumerate()) <= before[0] and (dict(os.environ), sys.stdout) == before[1:]
    assert capsys.readouterr() == ("", "")
