"""`course lab` and `course progress`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from course.cli.terminal import Json, emit, say
from course.cli.views import count
from course.settings import CourseError

app = typer.Typer()


class PassingOn(TyperCommand):
    """Keeps what follows `--` apart. Otherwise, with no DIR, JupyterLab's first option would be taken for one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.obj = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


@app.command(cls=PassingOn)
def lab(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where your copies live.")] = Path("my-course"),
    no_open: Annotated[bool, typer.Option("--no-open", help="Only copy the lessons.")] = False,
    reset: Annotated[
        int | None, typer.Option(metavar="NN", help="Start a lesson again. Your old copy is kept.")
    ] = None,
) -> int:
    """Copy the lessons to a folder of your own and open JupyterLab. Arguments after -- go to JupyterLab."""
    from course.classroom.lab import copy_lessons, open_lab, set_aside

    lesson, old = ("", None) if reset is None else set_aside(folder, reset)
    if old:
        say(f"Your old copy is now {old}. If the lesson is open in JupyterLab, close it without saving.")
    copied, kept = copy_lessons(folder)
    say(f"Copied {count(len(copied), 'file')} to {folder}." + (f" Kept your {len(kept)}." if kept else ""))
    return 0 if no_open else open_lab(folder, context.obj, lesson)


@app.command()
def progress(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Your copies, if not here or in my-course.")] = Path(),
    as_json: Json = False,
) -> None:
    """Show which exercises you have solved, and which you have attempted."""
    from course.classroom.lesson import overview, progress_row

    if not folder.expanduser().is_dir():
        raise CourseError(f"There is no folder called {folder}.")
    lessons = list(overview(folder.expanduser()))
    if as_json:
        for lesson in lessons:
            emit(lesson)
        return
    for lesson in lessons:
        row, done = progress_row(lesson), not (lesson["attempted"] or lesson["not_attempted"])
        attempted = row["attempted"] and f"  attempted: {row['attempted']}"
        say(f"{row['lesson']:<26}", (f"{row['solved']} solved", "green" if done else ""), attempted)
    solved, tried, left = (
        sum(len(each[part]) for each in lessons) for part in ("solved", "attempted", "not_attempted")
    )
    say((f"{solved} of {count(solved + tried + left, 'exercise')} solved, {tried} more attempted.", "bold"))
