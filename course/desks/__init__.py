"""The desks by name. Each is imported only when it is asked for, so a command pays for one."""

from collections.abc import Callable
from importlib import import_module

from course.run import Run
from course.settings import CourseError

# A desk's module and fixtures folder, and the name of its function.
DESKS = {"triage": "triage", "helpdesk": "ask", "oncall": "oncall", "investigator": "investigate"}


def load_desk(name: str) -> Callable[..., Run]:
    if name not in DESKS:
        raise CourseError(f"There is no desk called {name!r}. Give {', '.join(DESKS)} or module:attribute.")
    desk: Callable[..., Run] = getattr(import_module(f"course.desks.{name}"), DESKS[name])
    return desk
