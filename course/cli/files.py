"""`--file F`: run each row of a file, and let no row cost another."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import typer

from course.cli.terminal import complain, emit, one_line, progress, say
from course.cli.views import count, duration
from course.integrations.inbox import BadRow, Message, read_messages
from course.run import Run
from course.safety.redaction import redact
from course.settings import CourseError


@dataclass(frozen=True)
class Reading:
    """How one command reads a file."""

    columns: Sequence[str] | None = None  # As --columns gave them.
    screen: Sequence[str] = ("security", "customer")  # What this desk's danger screen looks for.
    fixed: Mapping[str, str | None] = field(default_factory=dict)  # The user or role that no row can change.


def serve_file(
    desk: Callable[[Message], Run], file: Path, reading: Reading, as_json: bool, show: Callable[[Run], None]
) -> None:
    tally, began = Counter[str](), time.perf_counter()
    columns = [name for each in reading.columns or () for name in each.split(",") if name.strip()]
    rows = list(read_messages(file, columns, reading.screen))
    for notice in _notices([row for row in rows if isinstance(row, Message)], reading):
        (complain if as_json else say)(notice)
    with progress(lambda: len(rows)) as advance:
        for row in rows:
            result = row if isinstance(row, BadRow) else _attempt(desk, row)
            tally["unreadable" if isinstance(result, BadRow) else result.decision] += 1
            if isinstance(result, BadRow):
                complain(f"{file}, row {result.row}: {result.error}")
                if as_json:  # It keeps its place, so that the results line up with the rows.
                    emit({"error": result.error, "row": result.row})
            elif as_json:
                emit(result.result())
            elif isinstance(row, Message):
                label = f"Row {row.row}" + (f" ({one_line(row.id, 40)})" if row.id else "")
                say((f"{label}: {one_line(result.prose)}", "bold underline"))
                show(result)
                say()
            advance()
    if not as_json:
        shares = ", ".join(f"{number:,} {name}" for name, number in tally.most_common())
        say(f"{count(tally.total(), 'message')} in {duration((time.perf_counter() - began) * 1000)}: {shares}.")
    if tally["unreadable"]:
        raise typer.Exit(2)


class RowError(Exception):
    """A value in this row is no good. A `CourseError` is a wrong setting, which would fail every row alike."""


def _attempt(desk: Callable[[Message], Run], message: Message) -> Run | BadRow:
    try:
        return desk(message)
    except (CourseError, OSError):
        raise
    except RowError as error:
        return BadRow(message.row, str(error))
    except Exception as error:
        return BadRow(message.row, redact(f"It could not be handled ({type(error).__name__}: {error})."))


def _notices(messages: list[Message], reading: Reading) -> Iterator[str]:
    """How the file was read, unless all that it holds is `text`."""
    used = dict.fromkeys(name for message in messages for name in message.columns)
    others = dict.fromkeys(name for message in messages for name in message.others)
    if others or used.keys() - {"text"}:
        fate = "Read by the danger screen alone" if reading.screen else "Not read"
        rest = f" {fate}: {one_line(', '.join(others), 500)}." if others else ""
        hint = "" if reading.columns else " --columns names others."
        yield f"The message is in: {one_line(', '.join(used), 300)}.{rest}{hint}"
    for part, value in reading.fixed.items():
        claims = [(each.row, claim) for each in messages if value and (claim := getattr(each, part))]
        if odd := [str(row) for row, claim in claims if claim.casefold() != str(value).strip().casefold()]:
            rows = one_line(", ".join(odd), 60)
            yield f"Every row runs with the {part} {value}, which only --{part} changes. Rows that name another: {rows}"
