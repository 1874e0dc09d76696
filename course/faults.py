"""Break a tool on purpose, to rehearse a failure before it happens. Lesson 06 runs the first drill."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from itertools import count
from typing import Any

from course.settings import CourseError
from course.tools import Tool, as_tool

Fault = Callable[[], Tool]  # Makes a broken tool afresh, since one that fails "only once" has to keep count.


def replaced(tool: Tool, function: Callable[..., Any]) -> Tool:
    """The same tool, as far as a model can tell, with another function behind it."""
    twin = copy(tool)
    twin.function = function
    return twin


def failing(tool: Tool, error: Exception, times: float = float("inf")) -> Tool:
    """A tool that raises `error` on its first `times` calls, and then works."""
    calls = count(1)

    def function(**arguments: Any) -> Any:
        if next(calls) <= times:
            raise error.with_traceback(None)  # Or its traceback would grow with every call.
        return tool(**arguments)

    return replaced(tool, function)


def with_faults(tools: Sequence[Callable[..., Any]], known: Mapping[str, Fault], names: Iterable[str]) -> list[Tool]:
    """The tools, with the named faults switched on."""
    by_name = {each.name: each for each in map(as_tool, tools)}
    for name in [names] if isinstance(names, str) else names:
        if name not in known:
            raise CourseError(f"There is no fault called {name!r}. The faults are: {', '.join(known)}.")
        broken = known[name]()
        by_name[broken.name] = broken
    return list(by_name.values())
