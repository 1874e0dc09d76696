"""What every desk's command does: take one message or a file of them, run each, and print the results in order."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from course.cli.files import Reading, serve_file
from course.cli.terminal import emit, say
from course.cli.trace import find_run
from course.cli.views import show_call
from course.integrations.inbox import Message
from course.run import Run
from course.settings import CourseError, default_trace
from course.trace import Listener

Text = Annotated[str | None, typer.Argument(metavar="[TEXT]", help="One message, in quotes.", show_default=False)]
File = Annotated[Path | None, typer.Option("--file", metavar="F", help="Many messages: CSV, TSV, JSON or JSONL.")]
Columns = Annotated[list[str] | None, typer.Option(metavar="A,B", help="The file's columns that hold the message.")]
Continue = Annotated[str, typer.Option("--continue", metavar="RUN", help="Add TEXT to this run: an id, or 'last'.")]
OwnWords = Annotated[bool, typer.Option("--own-words", help="Let a live model word the answer, under a judge.")]
Handler = Callable[[Message, Listener | None], Run]  # Runs one message. The listener is the agent's `watch`.
Show = Callable[[Run], None]


def serve(desk: Handler, text: str | None, file: Path | None, as_json: bool, show: Show, reading: Reading) -> None:
    """The body of a command that takes `TEXT | --file F` and `--json`."""
    if reading.columns and file is None:
        raise CourseError("--columns needs --file F.")
    if text is not None and file is None:
        message = Message(typed(text))
        serve_one(lambda watch: desk(message, watch), as_json, show)
    elif file is not None and text is None:
        serve_file(lambda row: desk(row, None), file, reading, as_json, show)
    else:
        raise CourseError(f"Give a message in quotes or --file F{', but not both' if file else ''}.")


def serve_follow_up(
    desk: str, wanted: str, text: str | None, file: Path | None, as_json: bool, show: Show, **given: Any
) -> None:
    """The body of `--continue RUN`. `given` holds the desk's options, with None for those that were left out."""
    from course.desks.followup import follow_up

    if text is None or file is not None:
        raise CourseError("--continue takes one message in quotes, and no --file.")
    earlier = find_run(default_trace(), wanted)
    if (maker := earlier.latest["start"]["agent"]) != desk:
        raise CourseError(f"The run {earlier.id} was made by {maker}, not by {desk}.")
    settings = {name: value for name, value in given.items() if value is not None}
    serve_one(lambda watch: follow_up(earlier, typed(text), **settings, watch=watch), as_json, show)


def serve_one(work: Callable[[Listener | None], Run], as_json: bool, show: Show) -> Run:
    """Make one run, showing its tool calls as they happen, and print its result."""
    run = work(None if as_json else show_call)
    if as_json:
        emit(run.result())
    else:
        say()
        show(run)
    return run


def typed(argument: str) -> str:
    """An argument as well-formed text. Python hands over bytes that the locale cannot read as stray surrogates."""
    return os.fsencode(argument).decode(errors="replace") if re.search(r"[\ud800-\udfff]", argument) else argument
