"""The package's shape. Imports point one way: classroom and command line -> desks -> everything else."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

from course import SHORT_NAMES, Agent, Policy

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
    for path in (ROOT / "course").rglob("*.py")
}
LAYERS = {"desks": 1, "classroom": 2, "cli": 3, "__main__": 3}  # The rest are at 0.

# What guesses the meaning of a message. That is the model's job, so only what plays the model may use it.
READING = tuple(
    f"course.desks.{name}"
    for name in (
        *("triage.stand_in", "triage.topics.routine_topics"),
        *("helpdesk.stand_in", "helpdesk.reading", "helpdesk.problems"),
        *("oncall.stand_in", "oncall.request"),
        *("platform.requests", "platform.orders", "platform.intent"),
    )
)


def imported(tree):
    """Each name that a file imports, at load or inside a function, with where it comes from."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import"
            yield from ((alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names)


def graph(modules):
    """For each module, the others that it imports."""

    def module_of(source):
        return SHORT_NAMES.get(source, source) if source in {*modules, *SHORT_NAMES} else source.rpartition(".")[0]

    return {
        name: {module_of(source) for _, source in imported(tree)} & modules.keys() - {name}
        for name, tree in modules.items()
    }


def with_code(module, code):
    """The package as it would be with this at the end of one file."""
    return MODULES | {module: ast.Module(MODULES[module].body + ast.parse(code).body, [])}


def test_no_import_cycle():
    TopologicalSorter(graph(MODULES)).prepare()
    with pytest.raises(CycleError):
        TopologicalSorter(graph(with_code("course.models", "def late():\n  from course import choose"))).prepare()


def test_no_import_points_upward():
    def upward(modules):
        layer = {name: LAYERS.get([*name.split("."), ""][1], 0) for name in modules}
        return [(name, other) for name, used in graph(modules).items() for other in used if layer[other] > layer[name]]

    assert upward(MODULES) == []
    assert upward(with_code("course.evals", "import course.desks")) == [("course.evals", "course.desks")]


def test_no_class_overrides_a_method_of_agent_or_policy():
    def overrides(modules):
        classes = [node for tree in modules.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
        methods = {base.__name__: {n for n, value in vars(base).items() if hasattr(value, "__get__")} for base in bases}
        found = set()
        for node in classes * 2:  # Twice, for a subclass that comes before its base.
            for base in (ast.unparse(each).rpartition(".")[2] for each in node.bases):
                if base in methods:
                    methods[node.name] = methods[base]
                    found |= {
                        (node.name, each.name) for each in node.body if getattr(each, "name", "") in methods[base]
                    }
        return found

    bases = Agent, Policy
    assert overrides(MODULES) == set()
    assert overrides(with_code("course.desk", "class Mine(Policy):\n  def gate(self): ...")) == {("Mine", "gate")}


def test_only_a_stand_in_reads_keywords():
    """Elsewhere, such a name may be handed to a desk as its `stand_in`, or used in a function called `plan`."""

    def reads(source):
        return any(f"{source}.".startswith(f"{each}.") for each in READING)

    def uses(node, names):
        if getattr(node, "arg", "") == "stand_in" or getattr(node, "name", "") == "plan":
            return set()
        own = {node.id} & names if isinstance(node, ast.Name) else set()
        return own.union(*(uses(child, names) for child in ast.iter_child_nodes(node)))

    def misuses(modules):
        for module, tree in modules.items():
            if not (reads(module) or module.startswith("course.classroom")):
                names = {name for name, source in imported(tree) if reads(source)}
                yield from ((module, name) for name in (uses(tree, names) if names else ()))

    assert [each for each in READING if each not in MODULES] == ["course.desks.triage.topics.routine_topics"]
    assert list(misuses(MODULES)) == []
    rule = "from course.desks.platform import requests\ndef rule(run): return requests.claims_a_role(run.text)"
    assert list(misuses(with_code("course.desks.oncall.rules", rule))) == [("course.desks.oncall.rules", "requests")]


def test_at_most_16_loose_files():
    assert 0 < len(list((ROOT / "course").glob("*.py"))) <= 16


def test_the_word_lists_stay_under_30_kb():
    lists = [path for pattern in ("*.toml", "*.txt") for path in (ROOT / "fixtures").rglob(pattern)]
    assert 0 < sum(path.stat().st_size for path in lists) < 30_000


def test_the_short_names_import_in_a_fresh_process():
    lines = [f"import {short}, {full}; assert {short} is {full}" for short, full in SHORT_NAMES.items()]
    subprocess.run([sys.executable, "-c", "\n".join(["from course.otel import export", *lines])], check=True)


@pytest.mark.parametrize("module", ["course", "course.integrations.otel", "course.desks.triage"])
def test_importing_loads_nothing_heavy(module):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    heavy = {"IPython", "ipykernel", "ipywidgets", "jupyter_core", "jupyterlab", "matplotlib", "litellm", "rich"}
    assert (heavy | {"numpy", "typer", "opentelemetry"}) & set(loaded.split()) == set()
