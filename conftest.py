"""Every test and notebook runs offline, in a scratch folder, whatever the shell's settings say."""

import os
import runpy
import shutil
import tempfile
from pathlib import Path

import pytest

GUARD = Path(__file__).parent / "tests" / "offline"


def pytest_configure(config):
    scratch = Path(tempfile.mkdtemp(prefix="course-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    os.environ.update(COURSE_HOME=str(scratch / "home"), HYPOTHESIS_STORAGE_DIRECTORY=str(scratch / "hypothesis"))
    os.environ.update(USE_REAL_MODEL="0", OUTSIDE_CONNECTIONS=str(scratch / "outside.log"))
    os.environ.pop("LLM_MODEL", None)
    # Python runs `sitecustomize` as it starts, so kernels and commands that a test launches are guarded too.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(GUARD), os.environ.get("PYTHONPATH")]))
    runpy.run_path(str(GUARD / "sitecustomize.py"))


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
