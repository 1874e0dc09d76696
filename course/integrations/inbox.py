"""Read a file of messages as people really save it: CSV, TSV or JSONL, one row at a time."""

import csv
import io
import json
import re
import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from course.agent import MAX_CHARACTERS
from course.settings import CourseError

SAMPLE_BYTES = 4_000_000  # The encoding is settled on this much of the file.
HEADER_LINES = 50  # The header is among this many lines.
ROW_LINES = 10_000  # A quote that is still open after this many lines was never closed.
LINE_CHARACTERS = 16_000_000

# The names that each part of a message goes by, the most trusted first, in lower case and without punctuation.
NAMES = {
    "subject": ("subject", "summary", "title"),
    "body": ("text", "description", "message", "body", "question"),
    "customer": ("customerid", "customer"),
    "user": ("user", "userid", "username"),
    "role": ("role",),
    "id": ("id", "issuekey", "key"),
}
Columns = dict[str, list[int]]  # Where each part is. A name may be repeated.


@dataclass(frozen=True)
class Message:
    text: str
    customer: str | None = None
    user: str | None = None
    role: str | None = None
    id: str | None = None
    row: int = 0  # As a spreadsheet numbers it. In JSONL, the line.


@dataclass(frozen=True)
class BadRow:
    row: int
    error: str


def read_messages(path: str | Path) -> Iterator[Message | BadRow]:
    """Yield one item for each row that is not blank. A fault of the whole file raises `CourseError`."""
    path, rows = Path(path).expanduser(), 0
    lines = _lines(path)
    head = list(islice(lines, HEADER_LINES))
    first = next((line.strip() for line in head if line.strip()), "")
    if "\0" in first:
        raise CourseError(f"{path} is not plain text. Save it as CSV or JSONL, in UTF-8.")
    if re.match(r'\{$|\[\s*($|[{"\]])', first):
        raise CourseError(f"{path} is one JSON document. JSONL has one whole object on each line, and no list.")
    is_jsonl = path.suffix.lower() in (".jsonl", ".ndjson") or first[:1] in ("{", "")
    for item in _jsonl(chain(head, lines)) if is_jsonl else _table(path, head, lines):
        rows += 1
        yield item
    if not rows:
        raise CourseError(f"{path} holds no messages.")


def _lines(path: Path) -> Iterator[str]:
    from bs4 import UnicodeDammit

    try:
        with ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            if not file.seekable():  # A pipe, whose start we could not read twice.
                pipe, file = file, stack.enter_context(TemporaryFile())
                shutil.copyfileobj(pipe, file)
                file.seek(0)
            # Whole lines, so that no character is cut in two. In UTF-16, a line break has one more byte to come.
            sample = file.read(SAMPLE_BYTES) + file.readline(LINE_CHARACTERS)
            sample += b"\0" * (len(sample) % 2)
            encoding = UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252", "latin-1"]).original_encoding
            file.seek(0)
            text = stack.enter_context(io.TextIOWrapper(file, encoding or "utf-8", errors="surrogateescape"))
            while line := text.readline(LINE_CHARACTERS):
                if len(line) == LINE_CHARACTERS:
                    raise CourseError(f"{path} has a line of {LINE_CHARACTERS:,} characters or more: too long.")
                yield line.lstrip("\ufeff")  # Files that were joined have a byte-order mark at each seam.
    except OSError as error:
        raise CourseError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise CourseError(f"Cannot read the rest of {path}: it is damaged or cut short.") from error


def _jsonl(lines: Iterator[str]) -> Iterator[Message | BadRow]:
    for row, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            yield BadRow(row, f"It is not valid JSON ({getattr(error, 'msg', 'too deep or too long')}).")
            continue
        if isinstance(record, dict):
            yield _message(row, _columns(list(record)), list(record.values()))
        else:
            yield BadRow(row, 'It is not a JSON object, such as {"text": "..."}.')


def _table(path: Path, head: list[str], rest: Iterator[str]) -> Iterator[Message | BadRow]:
    csv.field_size_limit(max(csv.field_size_limit(), LINE_CHARACTERS))
    start, delimiter = _find_header(path, head)
    records = _records(chain(head[start:], rest), delimiter)
    names = next(records) or []
    columns = _columns(names)
    for row, cells in enumerate(records, start + 2):
        if cells is None:
            yield BadRow(row, "It has a quote that is never closed.")
        elif any(cell.strip() for cell in cells[len(names) :]):
            # Most likely the text has an unquoted comma, and we would answer the first half of it.
            yield BadRow(row, f"It has {len(cells)} cells and the header has {len(names)}. Put its text in quotes.")
        elif any(cell.strip() for cell in cells) and cells != names:  # Joined exports repeat their header.
            yield _message(row, columns, cells + [""] * (len(names) - len(cells)))


def _find_header(path: Path, head: list[str]) -> tuple[int, str]:
    """The line and the delimiter that give the most columns we know. Titles and Excel's `sep=;` line lie above it."""
    declared = re.fullmatch(r'(?i)"?sep=([^"\s]|\t)"?\s*', head[0])
    best, found = 0, None
    for number, line in enumerate(head):
        # A header of one column splits at nothing, so it takes the first of these, and commas in its rows are text.
        for delimiter in declared[1] if declared else "\x1f,;\t|":
            columns = _columns(_split(line, delimiter))
            if columns.keys() & {"subject", "body"} and len(columns) > best:
                best, found = len(columns), (number, delimiter)
    if found is None:
        wanted = ", ".join(NAMES["body"] + NAMES["subject"])
        raise CourseError(f"{path} has no header that names the text. Call a column one of: {wanted}.")
    return found


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _records(lines: Iterator[str], delimiter: str) -> Iterator[list[str] | None]:
    """Each row's cells, or None if its quote never closes. The lines which that quote swallowed are read again."""
    again, taken = deque[str](), list[str]()

    def source() -> Iterator[str]:
        while len(taken) < ROW_LINES and (line := again.popleft() if again else next(lines, "")):
            taken.append(line)
            yield line

    while True:
        taken.clear()
        try:
            yield next(csv.reader(source(), delimiter=delimiter, skipinitialspace=True, strict=True))
        except StopIteration:
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            yield None if taken[0].count('"') % 2 else _split(taken[0], delimiter)  # As in: "Sync" is stuck.


def _columns(names: Sequence[str]) -> Columns:
    # "Ticket ID" is an id, and Jira's "Custom field (Customer ID)" is a customer id.
    plain = [re.sub(r"^(ticket|customfield)", "", re.sub(r"[\W_]", "", name.lower())) for name in names]
    columns = {}
    for part, known in NAMES.items():
        if name := next((name for name in known if name in plain), None):
            columns[part] = [place for place, each in enumerate(plain) if each == name]
    return columns


def _message(row: int, columns: Columns, cells: Sequence[Any]) -> Message | BadRow:
    parts: dict[str, list[str]] = {part: [] for part in NAMES}
    for part, places in columns.items():
        is_text = part in ("subject", "body")
        given = [cells[place] for place in places if cells[place] is not None]
        if any(type(value) not in ((str,) if is_text else (str, int, float)) for value in given):
            return BadRow(row, f"Its {'text' if part == 'body' else part} is not a string.")
        parts[part] = list(dict.fromkeys(filter(None, (str(value).strip() for value in given))))
        if re.search(r"[\ud800-\udfff]", "".join(parts[part])):
            return BadRow(row, "It holds a broken character. Save the file as UTF-8.")
        if len(parts[part]) > 1 and not is_text:
            return BadRow(row, f"Its {part} columns disagree.")
    text = "\n\n".join(dict.fromkeys(parts.pop("subject") + parts.pop("body")))
    if not text:
        return BadRow(row, "It has no text.")
    if len(text) > MAX_CHARACTERS:
        return BadRow(row, f"Its text has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    return Message(text, row=row, **{part: values[0] for part, values in parts.items() if values})
