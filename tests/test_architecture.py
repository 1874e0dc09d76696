"""Imports point one way: classroom and command line -> desks -> building blocks -> core."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "course"
CORE = {"__init__", "agent", "budget", "deadline", "drafts", "faults", "models", "policy", "redaction"}
CORE |= {"redaction_words", "repeats", "run", "settings", "signatures", "tools", "trace", "turns"}
LAYERS = dict.fromkeys(CORE, 0) | {"desks": 2, "classroom": 3, "cli": 3, "__main__": 3}  # The rest are blocks.
LATE = {("models", "live"), ("models", "recordings")}  # Made inside `choose`, only when a setting asks for them.


def imports(path):
    """The parts of the package that a file imports, at load or later."""
    names = []
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    parts = {name.split(".")[1] for name in names if name.startswith("course.")}
    return parts & {each.stem for each in PACKAGE.iterdir()}


def edges():
    own = {path: path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")}
    return {(part, other) for path, part in own.items() for other in imports(path) if other != part} - LATE


def test_no_import_points_upward():
    assert ("agent", "tools") in edges()
    assert {(part, other) for part, other in edges() if LAYERS.get(other, 1) > LAYERS.get(part, 1)} == set()


def test_the_core_has_no_cycle():
    found = edges()
    order = TopologicalSorter({part: [b for a, b in found if a == part] for part in CORE}).static_order()
    assert set(order) == CORE


@pytest.mark.parametrize("module", ["course", "course.integrations.otel", "course.desks.triage"])
def test_importing_loads_nothing_heavy(module):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    heavy = {"IPython", "ipykernel", "ipywidgets", "jupyter_core", "jupyterlab", "matplotlib", "litellm", "rich"}
    assert (heavy | {"numpy", "typer", "opentelemetry"}) & set(loaded.split()) == set()
