"""The offline guard can fail. Each attempt is only an audit event for a reserved name, so nothing is ever sent."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest

ROOT = Path(__file__).parent.parent
LOOKUP = 'import sys; sys.audit("socket.getaddrinfo", "example.invalid", 443, 0, 0, 0)'
SWALLOWED = f"try:\n    {LOOKUP}\nexcept OSError:\n    pass"
FLAG_IS_OFF = 'import os; assert os.environ["USE_REAL_MODEL"] == "0" and "LLM_MODEL" not in os.environ'

TESTS = {
    "lookup": LOOKUP,
    "connect": 'import sys; sys.audit("socket.connect", None, ("example.invalid", 443))',
    "datagram": 'import sys; sys.audit("socket.sendto", None, ("example.invalid", 53))',
    "swallowed": SWALLOWED,
    "child": f"import subprocess, sys; subprocess.run([sys.executable, '-c', {SWALLOWED!r}], check=True)",
    "loopback": 'import sys; sys.audit("socket.connect", None, ("127.0.0.1", 8888))',
    "flag": FLAG_IS_OFF,
}
NOTEBOOKS = {"swallowed_notebook": SWALLOWED, "flag_notebook": FLAG_IS_OFF}


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """Run a small project under our conftest.py, from a shell whose flag is on. Maps each case to its failure."""
    project = tmp_path_factory.mktemp("project")
    shutil.copy(ROOT / "conftest.py", project)
    shutil.copytree(ROOT / "tests" / "offline", project / "tests" / "offline")
    source = "".join(f"def test_{name}():\n    exec({code!r})\n" for name, code in TESTS.items())
    (project / "test_cases.py").write_text(source, encoding="utf-8")
    for name, code in NOTEBOOKS.items():
        cell = nbformat.v4.new_code_cell(code, execution_count=1)
        nbformat.write(nbformat.v4.new_notebook(cells=[cell]), project / f"{name}.ipynb")
    # Without this run's own guard, so that the one under test has to install itself.
    shell = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "OUTSIDE_CONNECTIONS")}
    subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "--junitxml=report.xml"],
        cwd=project,
        env={**shell, "USE_REAL_MODEL": "1", "LLM_MODEL": "some/model"},
        capture_output=True,
    )
    return {
        case.get("name").removeprefix("test_")
        if case.get("classname") == "test_cases"
        else case.get("classname").removesuffix(".ipynb"): "".join(each.get("message") for each in case)
        for case in ElementTree.parse(project / "report.xml").iter("testcase")
    }


@pytest.mark.parametrize("case", ["lookup", "connect", "datagram", "swallowed", "child", "swallowed_notebook"])
def test_an_attempt_to_go_outside_fails_and_names_the_host(failures, case):
    assert "Tried to reach outside this machine: example.invalid" in failures[case]


@pytest.mark.parametrize("case", ["loopback", "flag", "flag_notebook"])
def test_this_machine_is_allowed_and_the_flag_is_forced_off(failures, case):
    assert failures[case] == ""
