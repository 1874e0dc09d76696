"""The shell's live settings reach notebooks under `pytest --nbval --live`, and nothing else, ever.

The model here is a loopback server with scripted replies.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from nbformat import v4, write
from providers import Provider

from course import choose
from course.classroom import Lesson
from course.classroom.notebooks import execute
from course.models import Prepared, Request

ROOT = Path(__file__).parent.parent
GUARDED = """
import os, sys
from pathlib import Path
def test_an_ordinary_test_is_still_offline():
    assert os.environ["USE_REAL_MODEL"] == "0"
    assert [n for n in os.environ if n.startswith(("COURSE_", "LLM_", "OPENAI_API_"))] == ["COURSE_HOME"]
    assert "tests/offline" in Path(os.environ["PYTHONPATH"]).as_posix()
"""
ASK = "from course import Agent\nfrom course.models import Prepared\nprint(Agent(Prepared(['Saved.'])).run('Hi').reply)"
UNGUARDED = "import sys; assert not hasattr(sys.modules.get('sitecustomize'), 'refuse_outside')"


@pytest.fixture
def provider():
    with Provider("openai") as server:
        server.replies = [server.say("Something else.")]
        yield server


def run_pytest(project, arguments, settings, *cells):
    shutil.copy(ROOT / "conftest.py", project)
    shutil.copytree(ROOT / "tests" / "offline", project / "tests" / "offline")
    (project / "test_plain.py").write_text(GUARDED, encoding="utf-8")
    (project / "notebooks").mkdir()
    saved = v4.new_code_cell(ASK, execution_count=1, outputs=[v4.new_output("stream", text="Saved.\n")])
    write(v4.new_notebook(cells=[saved, *map(v4.new_code_cell, cells)]), project / "notebooks" / "a.ipynb")
    shell = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [sys.executable, "-m", "pytest", "--nbval-current-env", *arguments.split()]
    return subprocess.run(command, cwd=project, env=shell | settings, capture_output=True, text=True)


@pytest.mark.parametrize("workers", ["", "-n 1"])
def test_live_notebooks_reach_the_model_and_fail_only_on_an_error(tmp_path, provider, workers):
    settings = provider.settings | {"USE_REAL_MODEL": "0", "COURSE_RECORD": "class.jsonl", "COURSE_REPLAY": "old"}
    done = run_pytest(tmp_path, f"--nbval --live {workers}", settings, UNGUARDED, "1 / 0")
    assert "1 failed, 3 passed" in done.stdout and "ZeroDivisionError" in done.stdout, done.stdout
    assert len(provider.sent) == 1
    assert "Something else." in (tmp_path / "class.jsonl").read_text(encoding="utf-8")


def test_without_the_option_nothing_is_live(tmp_path, provider):
    settings = provider.settings | {"COURSE_RECORD": "a", "COURSE_REPLAY": "b", "LLM_SCHEMA": "1"}
    done = run_pytest(tmp_path, "--nbval", settings)
    assert "2 passed" in done.stdout and done.returncode == 0, done.stdout
    assert provider.sent == []


@pytest.mark.parametrize(("arguments", "settings"), [("--nbval --live", {}), ("--live", {"LLM_MODEL": "a/b"})])
def test_the_option_says_what_it_needs(tmp_path, arguments, settings):
    assert "needs --nbval and LLM_MODEL" in run_pytest(tmp_path, arguments, settings).stderr


def test_refreshing_outputs_ignores_the_shell(monkeypatch):
    for name in ("USE_REAL_MODEL", "COURSE_REPLAY", "COURSE_RECORD", "LLM_MODEL"):
        monkeypatch.setenv(name, "1")
    assert execute(v4.new_notebook(cells=[v4.new_code_cell(ASK)])).cells[0].outputs[0].text == "Saved.\n"


@pytest.mark.parametrize(("setting", "mode"), [("USE_REAL_MODEL", "Live"), ("COURSE_REPLAY", "Replay")])
def test_a_check_ignores_the_mode_that_the_notebook_is_in(monkeypatch, setting, mode):
    def route(run):
        return choose(Prepared(["prepared"]))(Request([])).text

    monkeypatch.setenv(setting, "1")
    assert "Yours: 'prepared'" in repr(Lesson(0).check(route))
    assert repr(Lesson(0).mode()).startswith(mode)
