"""Read a file of messages as people really save it: CSV, TSV, JSON or JSONL.

`tables.py` and `objects.py` turn the file into rows of named cells. `columns.py` says which cells hold the message,
and `other_text.py` shows the rest to the danger screen.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from course.agent import MAX_CHARACTERS
from course.integrations.inbox.columns import BadRow, Row, identity, plain, sort_text, why_no_text
from course.integrations.inbox.objects import is_json, json_rows
from course.integrations.inbox.other_text import with_dangers
from course.integrations.inbox.tables import table_rows
from course.integrations.text import decoded
from course.settings import CourseError

__all__ = ["BadRow", "Message", "read_messages"]

MAX_BYTES = 250_000_000  # The file is decoded whole.


@dataclass(frozen=True)
class Message:
    text: str
    customer: str | None = None
    user: str | None = None
    role: str | None = None  # What the row claims. No command acts on it.
    id: str | None = None
    row: int = 0  # As a spreadsheet numbers it. In JSONL, the line; in a JSON array, the place, from 1.
    columns: tuple[str, ...] = field(default=(), compare=False, repr=False)  # Those that hold the message,
    others: tuple[str, ...] = field(default=(), compare=False, repr=False)  # and the others that hold sentences.


def read_messages(
    path: str | Path, columns: Sequence[str] = (), screen: Sequence[str] = ("security", "customer")
) -> Iterator[Message | BadRow]:
    """Yield one item for each row that is not blank. A fault of the whole file raises `CourseError`.

    `columns` names those that hold the message. Text in any other joins it only if the danger screen objects to that
    text, under one of the labels in `screen`: `security`, or a `customer` or an `employee` who needs a person.
    """
    path, columns = Path(path).expanduser(), (columns,) if isinstance(columns, str) else tuple(columns)
    text, count = _text_of(path), 0

    def rows() -> Iterator[Row | BadRow]:
        return json_rows(path, text) if is_json(path, text) else table_rows(path, text, columns)

    if columns:
        _check_names(path, columns, rows())
    for row in rows():
        count += 1
        yield row if isinstance(row, BadRow) else _message(row, columns, screen)
    if not count:
        raise CourseError(f"{path} holds no messages.")


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CourseError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise CourseError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Split it.")
    text = decoded(data)
    if re.match(r"\s*+[^\r\n\0]*\0", text):
        raise CourseError(f"{path} is not plain text, or is cut short. Save it as CSV or JSON, in UTF-8.")
    return text


def _check_names(path: Path, wanted: Sequence[str], rows: Iterable[Row | BadRow]) -> None:
    """In JSON, a field may be missing from all rows but the last."""
    missing, real = list(wanted), dict[str, None]()
    for row in (each for each in rows if isinstance(each, Row)):
        real |= dict.fromkeys(row.names)
        if not (missing := [name for name in missing if plain(name) not in map(plain, row.names)]):
            return
    if real:
        raise CourseError(f"{path} has no column called {missing[0]!r}. Its columns are: {', '.join(real)}.")


def _message(row: Row, columns: tuple[str, ...], screen: Sequence[str]) -> Message | BadRow:
    try:
        parts = identity(row)
    except ValueError as error:
        return BadRow(row.number, str(error))
    message, others = sort_text(row, columns)
    text = "\n\n".join(dict.fromkeys(cell.text for cell in message))
    if (size := len(text) + sum(len(cell.text) for cell in others)) > MAX_CHARACTERS:
        return BadRow(row.number, f"Its text has {size:,} characters, and the limit is {MAX_CHARACTERS:,}.")
    if re.search(r"[\ud800-\udfff]", "".join([text, *parts.values()])):
        return BadRow(row.number, "It holds a broken character. Save the file as UTF-8.")
    if not (text := with_dangers(text, others, screen)):
        return BadRow(row.number, why_no_text(row, columns))
    used, rest = tuple(cell.column for cell in message), tuple(cell.column for cell in others if cell.is_prose)
    return Message(text, row=row.number, columns=used, others=rest, **parts)
