"""CSV and TSV as rows of named cells, whatever the delimiter and whatever lies above the header."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from course.integrations.inbox.columns import BadRow, Row, is_prose, layout, names_a_message, plain
from course.settings import CourseError

HEADER_LINES = 50  # The header is among this many lines.
ROW_LINES = 10_000  # A quote that is still open after this many lines was never closed.


def lines_of(text: str) -> Iterator[str]:
    """Files that were joined have a byte-order mark at each seam."""
    for line in re.finditer(r"(?!\Z)\ufeff*([^\r\n]*)(?:\r\n?|\n)?", text):
        yield line[1] + "\n"


def table_rows(path: Path, text: str, wanted: Sequence[str]) -> Iterator[Row | BadRow]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))
    lines = lines_of(text)
    head = list(islice(lines, HEADER_LINES))
    start, delimiter = _find_header(path, head, wanted)
    records = _records(chain(head[start:], lines), delimiter)
    header = next(records)
    names = tuple(header or [])
    for row, cells in enumerate(records, start + 2):
        if cells is None:
            yield BadRow(row, "It has a quote that is never closed.")
        elif any(cell.strip() for cell in cells[len(names) :]):
            # Most likely the text has an unquoted comma, and we would answer the first half of it.
            yield BadRow(row, f"It has {len(cells)} cells and the header has {len(names)}. Put its text in quotes.")
        elif any(cell.strip() for cell in cells) and tuple(cells) != names:  # Joined exports repeat their header.
            yield Row(row, names, (cells + [""] * len(names))[: len(names)])


def _find_header(path: Path, head: list[str], wanted: Sequence[str]) -> tuple[int, str]:
    """The line and the delimiter that give the most columns we know. Titles and Excel's `sep=;` line lie above it."""
    declared = re.fullmatch(r'(?i)"?sep=([^"\s]|\t)"?\s*', head[0])
    # A header of one column splits at nothing, so it takes the first of these, and commas in its rows are text.
    delimiters = declared[1] if declared else "\x1f,;\t|"
    ways = {(n, each): tuple(_split(head[n], each)) for n in range(bool(declared), len(head)) for each in delimiters}
    asked = set(map(plain, wanted))

    def known(way: tuple[int, str]) -> int:
        names = ways[way]
        named = len(asked.intersection(map(plain, names)))
        count = named + len(layout(names))
        # One known word beside a number or a sentence is a row of data, such as: 17,Question,How do I pay?
        return count if named or count > 1 or (names_a_message(names) and _are_names(names)) else 0

    if ways and known(best := max(ways, key=known)):
        return best
    # No name says where the text is. The header is the first line with several cells, or a wider one just below it.
    lines = list(dict.fromkeys(line for (line, _), cells in ways.items() if sum(map(bool, cells)) > 1))[:2]
    lines = lines or [line for (line, _), cells in ways.items() if cells][:1]
    if near := [way for way in ways if way[0] in lines]:
        best = max(near, key=lambda way: (_could_be_a_header(ways[way]) or way[0] == lines[0], len(ways[way])))
        if _could_be_a_header(ways[best]):
            return best
    raise CourseError(f"{path} has no header that names the text. Call its column text, or give --columns NAME.")


def _could_be_a_header(cells: tuple[str, ...]) -> bool:
    """A form's export has questions among its names, and no other sentences."""
    sentences = [cell for cell in cells if is_prose(cell) and not (cell.endswith("?") and len(cells) > 2)]
    return bool(layout(cells)) or (_are_names(cells) and not sentences)


def _are_names(cells: Sequence[str]) -> bool:
    return not any(re.search(r"^\S*\d{3}|^\d+$|@|\w\.$", cell.strip()) for cell in cells)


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
