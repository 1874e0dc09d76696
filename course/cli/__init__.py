"""The `course` command. Each module here holds one group of commands, and imports heavy things only as they run."""

import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from course.cli import ask, chat, evals, grade, investigate, lab, mcp, oncall, trace, triage
from course.cli.terminal import complain, say
from course.settings import CourseError

app = typer.Typer(help="Build an AI agent that can be trusted with tickets and incidents.", add_completion=False)
app.add_typer(lab.app)
app.add_typer(triage.app)
app.add_typer(ask.app)
app.add_typer(oncall.app)
app.add_typer(chat.app)
app.add_typer(mcp.app)
app.add_typer(investigate.app)
app.add_typer(trace.app)
app.add_typer(evals.app)
app.add_typer(grade.app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import PackageNotFoundError, version

        try:
            say(f"course {version('trusted-agent-course')}")
        except PackageNotFoundError:
            raise CourseError("The course is not installed, so it has no version. Run: python start.py") from None
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """The options that come before a command."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A terminal that lacks a character shows "?" in its place.
    # Passing the arguments ourselves also stops typer from expanding `*` and `%NAME%` in a ticket on Windows.
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        code = typer.main.get_command(app).main(arguments, prog_name="course", standalone_mode=False)
        sys.stdout.flush()
    except CourseError as error:
        complain(str(error))
        return 2
    except typer.TyperException as error:
        complain(f"{error.format_message()} (--help lists the options.)")
        return 2
    except MemoryError:
        complain("There is not enough memory for this input.")
        return 2
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # A reader such as `head` that has seen enough needs no message.
            complain(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python would flush, and fail, at exit.
        return 1 if isinstance(error, BrokenPipeError) else 2
    return code if isinstance(code, int) else 0
