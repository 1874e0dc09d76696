"""`course lab` and `course progress`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from course.cli.homes import say_where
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
    given: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Where your copies live, if not here or in my-course.")
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only copy the lessons.")] = False,
    reset: Annotated[
        int | None, typer.Option(metavar="NN", help="Start a lesson again. Your old copy is kept.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Bring your lessons up to date, with your answers. Old copies are kept.")
    ] = False,
) -> int:
    """Copy the lessons to a folder of your own and open JupyterLab. Arguments after -- go to JupyterLab."""
    from course.classroom.lab import copy_lessons, open_lab, own_folder, set_aside
    from course.classroom.resuming import RUN_ALL, last_lesson
    from course.classroom.updating import outdated

    folder = given or own_folder()
    lesson, old = ("", None) if reset is None else set_aside(folder, reset)
    if old:
        say(f"Your old copy is now {old}. If the lesson is open in JupyterLab, close it without saving.")
    if update:
        _update(folder)
    copied, kept = copy_lessons(folder)
    where = folder if folder.name not in ("", "..") else folder.resolve()
    say(f"Copied {count(len(copied), 'file')} to {where}." + (f" Kept your {len(kept)}." if kept else ""))
    if not update and (stale := outdated(folder)):
        command = "course lab --update" if folder == own_folder() else f'course lab "{folder}" --update'
        news = f"The course has changed since you copied {count(len(stale), 'file')}."
        say((f"{news} To bring them up to date, with your answers, run: {command}", "yellow"))
    if no_open:
        return 0
    if not lesson and (lesson := last_lesson(folder.expanduser())):
        say((f"Opening {lesson}, where you stopped. {RUN_ALL}", "bold"))
    return open_lab(folder, context.obj, lesson)


def _update(folder: Path) -> None:
    from course.classroom.updating import update

    changes = []
    for change in update(folder):
        changes.append(change)
        if change.answers or change.old:
            answers = f", with your {', '.join(change.answers)}" if change.answers else ""
            say(f"Updated {change.file}{answers}.", f" Your old copy is {change.old.name}." if change.old else "")
        for note in change.notes:
            say((f"  {note}", "yellow"))
    if done := sum(not each.fault for each in changes):
        say(f"Updated {count(done, 'file')}. If a lesson is open in JupyterLab, close it without saving.")
    if faults := [f"{each.file} was left alone: {each.fault}." for each in changes if each.fault]:
        raise CourseError(f"{' '.join(faults)} --reset NN sets a lesson aside and gives you a fresh one.")
    if not changes:
        say("Your lessons are up to date.")


@app.command()
def progress(
    given: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Your copies, if not here or in my-course.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show which exercises you have solved, and which you have attempted."""
    from course.classroom.lab import own_folder
    from course.classroom.lesson import overview, progress_row
    from course.classroom.progress import files, statuses

    folder = given or (Path() if own_folder().name == "my-course" else own_folder())
    if not folder.expanduser().is_dir():
        raise CourseError(f"There is no folder called {folder}.")
    lessons = list(overview(folder.expanduser()))
    if as_json:
        for lesson in lessons:
            emit(lesson)
        return
    say_where([file.parent for file in files(folder.expanduser())])
    for lesson in lessons:
        row, done = progress_row(lesson), not (lesson["attempted"] or lesson["not_attempted"])
        attempted = row["attempted"] and f"  attempted: {row['attempted']}"
        say(f"{row['lesson']:<26}", (f"{row['solved']} solved", "green" if done else ""), attempted)
    solved, tried, left = (
        sum(len(each[part]) for each in lessons) for part in ("solved", "attempted", "not_attempted")
    )
    say((f"{solved} of {count(solved + tried + left, 'exercise')} solved, {tried} more attempted.", "bold"))
    shown = {(int(each["lesson"][:2]), name) for each in lessons for name in each["solved"]}
    results = statuses(folder.expanduser()).items()
    if gone := [f"{name} ({n!s:0>2})" for (n, name), status in results if status == "right" and (n, name) not in shown]:
        say(f"Also solved, in an earlier edition of the lessons: {', '.join(gone)}.")
