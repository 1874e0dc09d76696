"""Find the secrets in tables: under a heading such as `password`, or in the cell beside such a label."""

import re
from collections.abc import Iterator

import course.safety.redaction_words as words
from course.safety.redaction_labels import field_kind, is_prose, labels, looks_secret
from course.safety.redaction_view import Span
from course.safety.redaction_words import SECRET

WIDEST = 2_000  # Characters in a heading.
CELL_ENDS = r"""\\?["'`]?(?: *([|\t;,])|(  )| *\r?$)"""
HEADING = r"(?:[\w .#/?%&'-]|\([^()]*\)){0,60}"
STRING_ENDS = r"""\\?"(?:[}\]]|,\s?\\?")"""  # A table can be inside a JSON string.
ROW_STARTS = r"""(?s).*(?:\n|": ?"|\[")"""
RULE = r"[\s|:+=-]+"  # Markdown's line under the headings.


def in_tables(text: str, cues: set[str]) -> Iterator[Span]:
    done = 0
    for label in labels(text, cues):
        if label.start() < done or not (after := re.compile(CELL_ENDS, re.MULTILINE).match(text, label.end())):
            continue
        start = max(done, label.start() - WIDEST)
        if before := re.compile(ROW_STARTS).match(text, start, label.start()):
            start = before.end()
        marks = re.findall(r"[|\t;,]", text[start : label.start()]) or ["  "]
        separator = after[1] or ("  " if after[2] else marks[-1])
        cells, done = _row(text, start, separator)
        names = [text[first:last] for first, last in cells]
        columns = [index for index, name in enumerate(names) if _is_label(name)]
        if not columns or sum(map(bool, names)) < 2:
            continue
        if _are_headings(text, start, done, names, columns[0], separator):
            spans, done = _below(text, done, separator, columns, len(cells))
            yield from spans
        else:
            beside = [cells[index + 1] for index in columns if index + 1 < len(cells)]
            in_prose = separator in ",;" and (len(cells) > 2 or f"{separator} " in text[start:done])
            yield from ((*cell, SECRET) for cell in beside if not in_prose and _is_value(text[slice(*cell)]))


def _row(text: str, at: int, separator: str) -> tuple[list[tuple[int, int]], int]:
    """Where each cell of one row is, without its padding and quotes, and where the next row starts."""
    ends = re.escape(separator)
    bare = rf"""(?:\\\||(?!{ends}|{STRING_ENDS})[^\r\n])*"""
    cell = re.compile(
        rf""" *(?:(\\?"|`)(?P<quoted>(?:""|(?!\1)[^"]){{0,2000}}+)\1(?= *(?:{ends}|[\r\n"]|\Z))|{bare})"""
    )
    gap, cells = re.compile(rf" *{ends}"), []
    while match := cell.match(text, at):
        start = match.end() - len(match[0].lstrip(" "))
        cells.append(match.span("quoted") if match[1] else (start, start + len(match[0].strip(" "))))
        at = match.end()
        if not (more := gap.match(text, at)):
            break
        at = more.end()
    line_end = re.compile(r"\s*\n|\r").match(text, at)
    return cells, line_end.end() if line_end else at


def _is_label(name: str) -> bool:
    parts = name.lower().rstrip(":").split()
    is_a_name = 0 < len(parts) <= 3 and words.GRAMMAR.isdisjoint(parts) and re.fullmatch(HEADING, name.rstrip(":"))
    return bool(is_a_name) and field_kind(" ".join(parts)) == SECRET


def _are_headings(text: str, start: int, end: int, names: list[str], column: int, separator: str) -> bool:
    """Whether a row names the columns, like `user,password`, or holds a value, like `password,sunshine`."""
    if _rule_at(text, end):
        return True
    if not all(re.fullmatch(HEADING, name) for name in names[1:]):  # The first may follow an introduction.
        return False
    if separator in ",;" and f"{separator} " in text[start:end] and (" " in names[column] or not names[-1]):
        return False  # "Hello, forgot password", or a list that goes on in the next line.
    above = text[max(0, start - WIDEST) : start].removesuffix("\n").rpartition("\n")[2]
    if any(names[:column]):
        return not (separator == "|" and separator in above) and not any(map(looks_secret, names[column + 1 :][:1]))
    return any(re.fullmatch(words.USER_COLUMN, name) for name in names)


def _below(text: str, at: int, separator: str, columns: list[int], width: int) -> tuple[list[Span], int]:
    """The cells in some columns, down to the first line that is no row of this table, and where that line starts."""
    spans: list[Span] = []
    while True:
        cells, end = _row(text, at, separator)
        if not re.fullmatch(RULE, text[at:end]):
            after_a_gap = text.endswith(("\n\n", "\n\r\n"), 0, at)
            if len(cells) < 2 or (after_a_gap and (len(cells) != width or _rule_at(text, end))):
                return spans, at
            found = [cells[column] for column in columns if column < len(cells)]
            spans += [(*cell, SECRET) for cell in found if not re.fullmatch(words.PLACEHOLDER, text[slice(*cell)])]
        at = end


def _rule_at(text: str, at: int) -> bool:
    line = text[at : at + WIDEST].partition("\n")[0]
    return "-" in line and bool(re.fullmatch(RULE, line))


def _is_value(cell: str) -> bool:
    """A manual's table explains a setting where another table would give it."""
    if re.fullmatch(words.PLACEHOLDER, cell) or cell.startswith(("=", ":", "- ", "->")):
        return False
    return not any(is_prose(word.strip(".,")) for word in cell.split())
