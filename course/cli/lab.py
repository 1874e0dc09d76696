"""`course lab`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from course.cli.terminal import say
from course.cli.views import count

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
) -> int:
    """Copy the lessons to a folder of your own and open JupyterLab. Arguments after -- go to JupyterLab."""
    from course.lab import copy_lessons, open_lab

    copied, kept = copy_lessons(folder)
    say(f"Copied {count(len(copied), 'file')} to {folder}." + (f" Kept your {len(kept)}." if kept else ""))
    return 0 if no_open else open_lab(folder, context.obj)
