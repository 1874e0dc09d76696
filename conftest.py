"""Every test and notebook runs offline, in a scratch folder, whatever the shell's settings say.

The one exception is `pytest --nbval --live`, which gives the notebooks, and nothing else, the live model.
"""

import os
import runpy
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest

GUARD = Path(__file__).parent / "tests" / "offline"
LIVE = pytest.StashKey[dict]()  # What a notebook's kernel gets under --live, on top of the tests' environment.


def pytest_addoption(parser):
    about = "Run the notebooks on the model in LLM_MODEL, and check for errors only. This may cost money."
    parser.addoption("--live", action="store_true", help=about)


def pytest_configure(config):
    ours = [n for n in os.environ if n.startswith(("COURSE_", "LLM_")) or n.endswith(("_API_KEY", "_API_BASE"))]
    shell = {name: os.environ.pop(name) for name in ours}
    if config.option.live:
        config.stash[LIVE] = config.workerinput["live"] if hasattr(config, "workerinput") else live(config, shell)
        config.option.nbval_lax = True  # A real model words things its own way.
    scratch = Path(tempfile.mkdtemp(prefix="course-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    os.environ.update(COURSE_HOME=str(scratch / "home"), HYPOTHESIS_STORAGE_DIRECTORY=str(scratch / "hypothesis"))
    os.environ.update(USE_REAL_MODEL="0", OUTSIDE_CONNECTIONS=str(scratch / "outside.log"))
    # Python runs `sitecustomize` as it starts, so kernels and commands that a test launches are guarded too.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(GUARD), os.environ.get("PYTHONPATH")]))
    runpy.run_path(str(GUARD / "sitecustomize.py"))


def live(config, shell):
    if not (config.option.nbval and shell.get("LLM_MODEL")):
        raise pytest.UsageError("--live runs the notebooks on a real model, so it needs --nbval and LLM_MODEL.")
    settings = {name: value for name, value in shell.items() if not name.startswith("COURSE_")}
    if recording := shell.get("COURSE_RECORD"):
        settings["COURSE_RECORD"] = str(Path(recording).expanduser().absolute())  # Kernels run in another folder.
    return {**settings, "USE_REAL_MODEL": "1", "PYTHONPATH": os.environ.get("PYTHONPATH", "")}  # Without the guard.


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """A worker of `-n` starts from the cleaned environment, so it has to be told."""
    node.workerinput["live"] = node.config.stash.get(LIVE, {})


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """nbval starts a notebook's kernel here, from this process's environment."""
    if not (item.config.option.live and item.path.suffix == ".ipynb"):
        return (yield)
    with patch.dict(os.environ, item.config.stash[LIVE]):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Fail on an attempt to connect outside, even if the code under test caught the refusal."""
    log = Path(os.environ["OUTSIDE_CONNECTIONS"])
    try:
        return (yield)
    finally:
        if log.exists():
            attempts = log.read_text(encoding="utf-8")
            log.unlink()
            pytest.fail(f"Tried to reach outside this machine: {attempts}")


@pytest.fixture(autouse=True)
def course_home(tmp_path, monkeypatch):
    """Each test has a COURSE_HOME of its own."""
    monkeypatch.setenv("COURSE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
