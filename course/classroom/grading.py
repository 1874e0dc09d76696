"""Grade a class: a folder for each learner goes in, and a gradebook comes out."""

import csv
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from course.classroom import lesson
from course.classroom.marking import Job, Mark, Marked, mark
from course.classroom.submissions import Submission, submissions, visible
from course.settings import CourseError

VERSION = 1
MAX_COPIES = 10  # Of one lesson, from one learner.
EXCUSED = Mark("excused", "Their edition of the lesson did not have this exercise.")


@dataclass(frozen=True)
class Grade:
    learner: str
    sheet: dict[tuple[int, str], Mark] = field(default_factory=dict)  # By lesson and exercise.
    problems: list[str] = field(default_factory=list)

    @property
    def marks(self) -> dict[tuple[int, str], Mark]:
        """Those that count."""
        return {key: each for key, each in self.sheet.items() if each != EXCUSED}

    @property
    def score(self) -> int:
        return _right(self.marks.values())

    def result(self) -> dict[str, Any]:
        exercises = [{"lesson": n, "exercise": name, **vars(each)} for (n, name), each in self.sheet.items()]
        totals = {"score": self.score, "out_of": len(self.marks)}
        return {
            "version": VERSION,
            "learner": self.learner,
            **totals,
            "exercises": exercises,
            "problems": self.problems,
        }


def grade(
    folder: str | Path,
    executor: Executor | None = None,
    *,
    lessons: Iterable[int] = (),
    timeout: int = 30,
    watch: Callable[[int, int], None] | None = None,
) -> list[Grade]:
    """Grade `lessons`, or else every lesson that someone handed in. `timeout` is for each cell and each check.

    `watch` is told how many notebooks are done, and of how many.
    """
    exercises = {each.number: each.stubs for each in lesson.lessons()}
    if unknown := set(lessons := sorted(set(lessons))) - set(exercises):
        raise CourseError(f"There is no lesson {min(unknown):02}.")
    if timeout < 1:
        raise CourseError(f"The time limit must be at least 1 second, not {timeout}.")
    found = {_name(each): list(submissions(each, exercises)) for each in _learners(Path(folder).expanduser())}
    chosen = lessons or sorted({s.lesson for theirs in found.values() for s in theirs if s.lesson is not None})
    if not chosen:
        raise CourseError(f"No folder in {folder} holds a lesson's notebook. Unpack any archives first.")
    # Notebooks with the very same code, such as all those that nobody touched, are run once.
    runnable = ((n, s) for theirs in found.values() for n in chosen for s in _copies(theirs, n))
    jobs = list(dict.fromkeys((n, s.cells) for n, s in runnable))
    results = (executor.map if executor else map)(partial(mark, timeout=timeout), jobs)
    marked: dict[Job, Marked] = {}
    for job, result in zip(jobs, results, strict=True):
        marked[job] = result
        if watch:
            watch(len(marked), len(jobs))
    return [_grade(name, theirs, {n: exercises[n] for n in chosen}, marked) for name, theirs in found.items()]


def write_gradebook(grades: Sequence[Grade], path: str | Path) -> None:
    """One row for each learner. The byte-order mark is what makes Excel read a name such as Zoë correctly."""
    with Path(path).open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer, columns = csv.writer(file), [f"{n:02}_{name}" for n, name in grades[0].sheet]
        writer.writerow(["learner", "score", "out_of", *columns, "feedback", "problems"])
        for each in grades:
            marks = dict(zip(columns, each.sheet.values(), strict=True))
            feedback = [f"{column}: {m.feedback}" for column, m in marks.items() if m.status != "right"]
            points = ["" if m == EXCUSED else int(m.status == "right") for m in marks.values()]
            writer.writerow(
                [_cell([each.learner]), each.score, len(each.marks), *points, _cell(feedback), _cell(each.problems)]
            )


def _name(folder: Path) -> str:
    """In an ASCII locale, Python hands over the ë of Zoë as undecoded bytes."""
    return os.fsencode(folder.name).decode(errors="backslashreplace")


def _learners(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise CourseError(f"There is no folder called {folder}.")
    entries = sorted(each for each in folder.iterdir() if visible(each.name))
    if not any(each.is_dir() for each in entries):
        raise CourseError(f"{folder} must hold one folder for each learner, and it has none.")
    # A notebook or an archive with no folder is somebody's work too. It gets a row that says so.
    return [each for each in entries if each.is_dir() or each.suffix.lower() in (".ipynb", ".zip")]


def _copies(theirs: Sequence[Submission], number: int) -> list[Submission]:
    return [each for each in theirs if each.lesson == number and not each.unreadable][:MAX_COPIES]


def _grade(learner: str, theirs: list[Submission], exercises: dict[int, list[str]], marked: dict[Job, Marked]) -> Grade:
    result = Grade(learner)
    if not theirs:
        result.problems.append("No notebook was found. Each learner needs a folder, with any archive unpacked.")
    for each in theirs:
        if each.lesson is None or (each.unreadable and each.lesson in exercises):
            result.problems.append(f"{each.file} was not graded: {each.unreadable or 'it matches no lesson'}.")
    for number, names in exercises.items():
        handed_in = [each for each in theirs if each.lesson == number]
        if copies := {each.file: marked[number, each.cells] for each in _copies(theirs, number)}:
            best = max(copies, key=lambda file: _merit(copies[file]))
            # One copy that has the exercise is enough: after `--update`, the old copy is handed in beside the new.
            not_set = frozenset.intersection(*(each.not_set for each in _copies(theirs, number)))
            marks = copies[best].marks | dict.fromkeys(not_set, EXCUSED)
            if len(handed_in) > 1:
                also = f"Lesson {number:02} has {len(handed_in)} notebooks. Of {', '.join(copies)}"
                result.problems.append(f"{also}, the best counts: {best}.")
            outdated = any(each.outdated for each in handed_in if each.file == best)
            where = f"{best}, with its answers put into the current lesson" if outdated else best
            result.problems.extend(f"{where}: {problem}" for problem in copies[best].problems)
        elif handed_in:
            marks = dict.fromkeys(names, Mark("error", f"{handed_in[0].file}: {handed_in[0].unreadable}."))
        else:
            marks = dict.fromkeys(names, Mark("missing", "No notebook was found for this lesson."))
        result.sheet.update({(number, name): each for name, each in marks.items()})
    return result


def _right(marks: Iterable[Mark]) -> int:
    return sum(each.status == "right" for each in marks)


def _merit(notebook: Marked) -> tuple[int, int]:
    return _right(notebook.marks.values()), sum(each.status != "not attempted" for each in notebook.marks.values())


def _cell(lines: Iterable[str]) -> str:
    """Text that a spreadsheet shows and never runs, and that fits in the 32,767 characters of one of Excel's cells."""
    printable = ("".join(c if c.isprintable() else " " for c in line[:450]).strip() for line in lines)
    return "\n".join(f"'{line}" if line.startswith(("=", "+", "-", "@")) else line for line in printable)[:32_000]
