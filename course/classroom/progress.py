"""A learner's results, one line of JSON for each check. They are for the learner: grading never reads them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from course.settings import CourseError, home

VERSION = 1
FILE = "progress.jsonl"


def record(lesson: int, exercise: str, status: str) -> None:
    """Append one result. A full disk or a read-only folder is no reason to spoil a check, so this never raises."""
    line = json.dumps({"version": VERSION, "lesson": lesson, "exercise": exercise, "status": status})
    with suppress(OSError, RuntimeError, ValueError):
        home().mkdir(parents=True, exist_ok=True)
        with (home() / FILE).open("a", encoding="utf-8") as file:
            file.write(f"\n{line}")  # The break goes first, so a line that was cut short cannot swallow this one.


def files(folder: Path) -> list[Path]:
    """A notebook runs in its own folder, and `course lab` puts the notebooks in my-course."""
    return list(dict.fromkeys(each / home() / FILE for each in (folder, folder / "my-course") if each.is_dir()))


def results(path: Path) -> Iterator[tuple[int, str, str]]:
    """The lesson, exercise and status of each check, oldest first."""
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            entry = json.loads(line)
            if entry["version"] != VERSION:
                raise CourseError(f"{path} was written by another version of the course. Upgrade, or move it away.")
            yield int(entry["lesson"]), str(entry["exercise"]), entry["status"]


def statuses(folder: Path) -> dict[tuple[int, str], str]:
    """The latest result of each exercise, except that one which was ever right stays right."""
    found: dict[tuple[int, str], str] = {}
    for path in files(folder):
        for lesson, exercise, status in results(path):
            if found.get((lesson, exercise)) != "right":
                found[lesson, exercise] = status
    return found
