"""`course grade`."""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from course.cli.terminal import Json, emit, one_line, progress, say
from course.cli.views import count
from course.settings import CourseError

app = typer.Typer()


@app.command("grade")
def grade_class(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds one folder for each learner.")],
    out: Annotated[
        Path | None, typer.Option(metavar="F", help="The CSV to write. Default: a new gradebook.csv.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, max=256, metavar="N", help="Default: one for each core.")] = None,
    timeout: Annotated[int, typer.Option(min=1, max=86_400, metavar="S", help="Seconds for a cell or a check.")] = 30,
    lessons: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="Such as 0,2-4. Default: all that anyone handed in.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run every learner's notebooks afresh, and write a gradebook. Their code runs with your rights."""
    from concurrent.futures import ThreadPoolExecutor

    from course.classroom.grading import grade, write_gradebook

    numbers, out = list(_numbers(lessons or [])), out.expanduser() if out else _unused()
    if out.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):  # Better said before the wait.
        raise CourseError(f"Cannot write the gradebook to {out}. Name another file with --out.")
    with ExitStack() as stack:
        pool = ThreadPoolExecutor(jobs or min(os.cpu_count() or 1, 16))  # Each thread only waits on its kernel.
        stack.callback(pool.shutdown, cancel_futures=True)
        bar: list[Callable[[], None]] = []

        def watch(done: int, total: int) -> None:
            if done == 1:
                bar.append(stack.enter_context(progress(lambda: total)))
            bar[0]()

        grades = grade(folder, pool, lessons=numbers, timeout=timeout, watch=watch)
    write_gradebook(grades, out)
    for each in grades:
        if as_json:
            emit(each.result())
            continue
        say(f"{one_line(each.learner):<30} {each.score} of {len(each.marks)}")
        errors = [f"{n:02} {name}: {m.feedback}" for (n, name), m in each.marks.items() if m.status == "error"]
        for line in each.problems + errors:
            say((f"  {one_line(line, 200)}", "yellow"))
    if not as_json:
        say(f"Graded {count(len(grades), 'learner')}. The feedback is in {out}.")


def _numbers(lists: list[str]) -> Iterator[int]:
    for part in (part for each in lists for part in re.split(r"[, ]+", each.strip(", "))):
        span = re.fullmatch(r"([0-9]{1,2})(?:-([0-9]{1,2}))?", part)
        if not span or not (numbers := range(int(span[1]), int(span[2] or span[1]) + 1)):
            raise CourseError(f"--lessons takes numbers and ranges, such as 0,2-4, and not {part!r}.")
        yield from numbers


def _unused() -> Path:
    """Last week's gradebook may have the instructor's own notes in it."""
    names = (Path("gradebook.csv" if n == 1 else f"gradebook-{n}.csv") for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
