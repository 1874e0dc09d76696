"""Find the reasons that an agent could give. A reason is any string in a rule, so this reads code and runs none."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from course.evals.cases import Case
from course.policy import DECISIONS, Finding, Policy
from course.replies import Stock
from course.run import Run

MOST_ITEMS = 1_000  # A larger collection is data, and not a table of reasons.


def strings_in(rules: Iterable[object]) -> set[str]:
    """The strings that a user wrote in these rules, or in the constants and functions that they use."""
    return {str.__str__(each) for each in _reachable(rules) if isinstance(each, str)} - set(DECISIONS)


def reasons_in(desk: object) -> set[str]:
    """This package's reasons, and those of every rule that the desk's code mentions, even one that is switched off."""
    return _bundled() | strings_in(filter(_gives_reasons, _reachable([desk])))


@cache
def _bundled() -> set[str]:
    """Each reason in this package is the first argument of a `Finding` or a `Stock`: a string, or a constant."""
    files = (path for path in Path(__file__).parents[1].rglob("*.py") if path.parent.name != "exercises")
    source = "\n".join(path.read_text(encoding="utf-8") for path in files)
    constants = dict(re.findall(r'^([A-Z_]+) = "(\w+)"', source, re.MULTILINE))
    firsts = re.findall(r'\b(?:Finding|Stock)\(\s*(?:"(\w+)"|([A-Z_]+),)', source)
    return {text or constants.get(name, "") for text, name in firsts} - {""}


def _gives_reasons(value: object) -> bool:
    if isinstance(value, FunctionType):
        return bool({"Finding", "Stock"} & _names(value.__code__))
    return isinstance(value, Finding | Stock | Policy)


def _reachable(roots: Iterable[object]) -> Iterator[object]:
    waiting, seen = list(roots), dict[int, object]()  # Each is held, so that no id is used twice.
    own = {"course", *(_package(each) for each in waiting)}
    while waiting:
        value = waiting.pop()
        with suppress(Exception):  # A lazy proxy can raise at a mere look, and it holds no reason.
            if id(value) not in seen and not isinstance(value, Case | Run):  # No case vouches for its own spelling.
                seen[id(value)] = value
                waiting += _parts(value, own)
                yield value


def _parts(value: Any, own: set[str]) -> Iterable[object]:
    """What one value refers to. A library's insides are left out, and so is this package's code."""
    if isinstance(value, dict | list | tuple | set | frozenset):
        if len(value) > MOST_ITEMS:
            return ()
        return [*value, *value.values()] if isinstance(value, dict) else value
    if isinstance(value, CodeType):
        return value.co_consts
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, FunctionType):
        held = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]  # Not an empty cell.
        return held if _package(value) == "course" or _is_library(value, own) else [*held, *_used_by(value, own)]
    if isinstance(value, ModuleType | str) or _is_library(value, own):
        return ()
    if isinstance(value, type):
        return () if _package(value) == "course" else [*value.__bases__, *vars(value).values()]
    return type(value), *getattr(value, "__dict__", {}).values()


def _used_by(function: FunctionType, own: set[str]) -> list[object]:
    """A function's code and defaults, and what it names in its own module or in another of the user's."""
    names = _names(function.__code__)
    used = [function.__globals__[name] for name in names & function.__globals__.keys()]
    for module in [each for each in used if isinstance(each, ModuleType) and not _is_library(each, own)]:
        used += [vars(module)[name] for name in names & vars(module).keys()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *used]


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(each) for each in code.co_consts if isinstance(each, CodeType)))


def _package(value: object) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "builtins")
    return str(name).partition(".")[0]


def _is_library(value: object, own: set[str]) -> bool:
    package = _package(value)
    installed = "-packages" in str(getattr(sys.modules.get(package), "__file__", ""))
    return package in sys.stdlib_module_names - {"__main__"} or (installed and package not in own)
