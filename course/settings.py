"""The course's settings, and where its own files are. Each is read when it is needed, so a cell can set it."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent  # A wheel, or a checkout.
FIXTURES = ROOT / "fixtures"


class CourseError(Exception):
    """Bad input or a bad setting. The message is one line that names the cause."""


def flag(name: str) -> bool:
    """A setting that is on or off. A value that is neither is an error: a guess could cost money."""
    value = os.environ.get(name, "").strip()
    if value.lower() in ("1", "true", "yes", "on"):
        return True
    if value.lower() in ("", "0", "false", "no", "off"):
        return False
    raise CourseError(f"{name} is {value!r}. Set it to 1 to turn it on, or to 0 to turn it off.")


def use_real_model() -> bool:
    """Only this flag turns the live model on. A key in the environment never does."""
    return flag("USE_REAL_MODEL")


def file_setting(name: str) -> Path | None:
    """A setting that names a file, or None when it is unset or empty."""
    value = os.environ.get(name, "").strip()
    return Path(value).expanduser() if value else None


def home() -> Path:
    """The folder for traces and state."""
    return Path(os.environ.get("COURSE_HOME") or ".course").expanduser()


def default_trace() -> Path:
    """The file in which the desks keep their runs."""
    return home() / "traces.jsonl"
