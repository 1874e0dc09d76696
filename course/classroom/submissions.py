"""Find the notebooks in a learner's folder, and tell which lesson each one is."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from course.classroom.answers import Work, carried
from course.classroom.editions import Notebook, edition_of, handout, load, stamped, text
from course.classroom.lesson import Lesson
from course.settings import CourseError

MAX_BYTES = 100_000_000
MAX_DEPTH = 6  # Folders below the learner's own.


@dataclass(frozen=True)
class Submission:
    file: str  # Its path within the learner's folder.
    lesson: int | None
    cells: tuple[str, ...] = ()  # Only the code. Outputs, tags and the choice of kernel are left behind.
    unreadable: str = ""
    outdated: bool = False  # If so, `cells` are those of the current lesson, with the learner's answers in them.
    not_set: frozenset[str] = frozenset()  # The exercises that their edition of the lesson did not have.


def submissions(folder: Path, exercises: Mapping[int, Sequence[str]]) -> Iterator[Submission]:
    """Every notebook in the folder. `exercises` has the names of each lesson's exercises."""
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        folders[:] = sorted(filter(visible, folders)) if len(here.relative_to(folder).parts) < MAX_DEPTH else []
        for name in sorted(filter(visible, files)):
            if not name.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt")):  # Browsers add those on download.
                continue
            yield _submission(here / name, (here / name).relative_to(folder).as_posix(), exercises)


def visible(name: str) -> bool:
    """Leaves out checkpoints, virtual environments and what a Mac adds to an archive."""
    return not name.startswith(".") and name not in ("__MACOSX", "__pycache__", "site-packages", "venv")


def defines(code: str, name: str) -> bool:
    return bool(re.search(rf"^[ \t]*def +{name}\b", code, re.MULTILINE))


def _submission(path: Path, file: str, exercises: Mapping[int, Sequence[str]]) -> Submission:
    try:
        notebook = _read(path)
    except CourseError as error:
        return Submission(file, _lesson(path.name, "", exercises), unreadable=str(error))
    if (number := _lesson(path.name, "\n".join(_code(notebook)), exercises)) is None:
        return Submission(file, None)
    lesson = handout(Lesson(number).notebook)
    edition = edition_of(notebook, lesson)
    work = Work(notebook, edition)
    if edition is None or edition == stamped(lesson):
        return Submission(file, number, tuple(work.cells))
    # The old edition's own cells may no longer run, so the answers are graded where `--update` would put them.
    cells = _code(carried(lesson, [work])[0])
    return Submission(file, number, cells, outdated=True, not_set=frozenset(exercises[number]) - set(work.exercises))


def _read(path: Path) -> Notebook:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise CourseError(f"it is not a file of at most {MAX_BYTES // 1_000_000} MB")
    except OSError as error:
        raise CourseError(f"it cannot be read ({error.strerror})") from error
    return load(path)


def _code(notebook: Notebook) -> tuple[str, ...]:
    return tuple(text(cell) for cell in notebook["cells"] if cell["cell_type"] == "code")


def _lesson(name: str, code: str, exercises: Mapping[int, Sequence[str]]) -> int | None:
    """By its `Lesson(4)`; or else by the exercises that it defines; or else by the number in its name."""
    if (said := re.search(r"^[^#\n]*\bLesson\((\d\d?)\)", code, re.MULTILINE)) and int(said[1]) in exercises:
        return int(said[1])
    numbers = [int(digits) for digits in re.findall(r"(?<!\d)\d\d(?!\d)", name)]
    signs = {n: (sum(defines(code, each) for each in names), n in numbers) for n, names in exercises.items()}
    best = max(signs, key=signs.__getitem__)
    return best if any(signs[best]) else None
