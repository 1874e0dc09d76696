"""Which cells of a row hold the message? A name settles it where we know one, and otherwise the cell's shape does."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

# The names that each part of a message goes by, the most trusted first, in lower case and without punctuation.
NAMES = {
    "subject": ("subject", "summary", "title", "shortdescription", "ticketname"),
    "body": ("text", "description", "message", "body", "question", "details", "content"),
    "customer": ("customerid", "customer"),
    "user": ("user", "userid", "username"),
    "role": ("role",),
    "id": ("id", "issuekey", "key", "number", "recordid"),
}
# A column with one of these in its name is not taken for the message. It is still screened.
_BY_STAFF = re.compile(r"note|repl[yi]|respon|answer|solution|agent|internal|tags|label|status|type|category")
_BY_ANYONE = re.compile(r"comment|conversationpart")
_STAMP = re.compile(r"^[^;\n]{6,20}\d:\d\d[^;\n]{0,6};[^;\n]{0,80};")  # Jira's "12/Mar/24 2:15 PM;ben;".
_PREFIXES = ("", "ticket", "tickets", "customfield", "fields", "properties")  # As in "Custom field (User)".
_HTML = re.compile(r"(?is)<(?:p|div|html)\b.*>")  # A whole cell, as Intercom and Freshdesk store a message.
_FREE_TEXT = re.compile(r"[^\W\d_]++$|.*?[^\W\d_]{2}\S*+\s", re.DOTALL)  # Not a number, a date, an id or an address.


class Row(NamedTuple):
    number: int
    names: tuple[str, ...]  # A name may be repeated. A nested field has a dotted one, such as `source.body`.
    values: Sequence[Any]


@dataclass(frozen=True)
class BadRow:
    row: int
    error: str


class Cell(NamedTuple):
    column: str
    text: str

    @property
    def is_prose(self) -> bool:
        return is_prose(self.text)

    @property
    def by_staff(self) -> bool:
        return bool(_BY_STAFF.search(plain(self.column)))


@lru_cache(maxsize=4096)
def is_prose(text: str) -> bool:
    """A sentence, and not a label or a name: those are short, or have A Capital On Most Words."""
    words = [word for word in text[:500].split() if word[0].isalpha()]
    if len(words) >= 3 and text[-1] in ".?!":
        return True
    return len(words) >= 8 or (len(words) >= 4 and 2 * sum(map(str.istitle, words)) <= len(words))


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _is(name: str, known: Sequence[str]) -> bool:
    return any(plain(name).removeprefix(prefix) in known for prefix in _PREFIXES)


@lru_cache(maxsize=256)
def layout(names: tuple[str, ...]) -> dict[str, list[int]]:
    """Where each part is, going by names. Every body counts. Of the other parts, the most trusted name does."""
    found = {}
    for part, known in NAMES.items():
        for wanted in [known] if part == "body" else [[name] for name in known]:
            if places := [place for place, name in enumerate(names) if _is(name, wanted)]:
                found[part] = places
                break
    if "body" not in found:
        for part in {"subject", "body"} - found.keys():
            if places := [place for place, name in enumerate(names) if _is_nested(name, NAMES[part])]:
                found[part] = places
    return found


def _is_nested(name: str, known: Sequence[str]) -> bool:
    """`source.body` and `fields.description.content.text` hold the message. `fields.status.description` does not."""
    path = name.split(".")
    near_the_top = any(_is(step, known) for step in path[:2])
    return near_the_top and _is(path[-1], known) and not _is_aside(path[0])


def _is_aside(name: str) -> bool:
    return bool(_BY_STAFF.search(plain(name)) or _BY_ANYONE.search(plain(name)))


def names_a_message(names: tuple[str, ...]) -> bool:
    return bool(layout(names).keys() & {"subject", "body"})


def identity(row: Row) -> dict[str, str]:
    """The row's customer, user, role and id, or `ValueError` if one of them is in doubt."""
    parts = {}
    for part, places in layout(row.names).items():
        if part not in ("subject", "body"):
            given = [row.values[place] for place in places if row.values[place] is not None]
            if any(isinstance(value, bool) for value in given):
                raise ValueError(f"Its {part} is not a string.")
            if len(values := {str(value).strip() for value in given} - {""}) > 1:
                raise ValueError(f"Its {part} columns disagree.")
            if values:
                parts[part] = values.pop()
    return parts


def sort_text(row: Row, named: Sequence[str]) -> tuple[list[Cell], list[Cell]]:
    """The cells of the message, in reading order, and all the other free text."""
    cells = {
        place: Cell(name.strip() or f"column {place + 1}", text)
        for place, (name, value) in enumerate(zip(row.names, row.values, strict=True))
        if isinstance(value, str) and (text := _without_markup(value.strip()))
    }
    if named:
        places = [place for name in named for place in cells if plain(row.names[place]) == plain(name)]
    else:
        places = _guess(layout(row.names), cells)
    message = [cells.pop(place) for place in places if place in cells]
    return message, [cell for cell in cells.values() if _FREE_TEXT.match(cell.text)]


def _guess(known: dict[str, list[int]], cells: dict[int, Cell]) -> list[int]:
    subject, body = known.get("subject", []), known.get("body", [])
    if body and cells.keys() & {*subject, *body}:
        return subject + body
    taken = {place for places in known.values() for place in places}
    unknown = {place: cell for place, cell in cells.items() if place not in taken}
    prose = [place for place, cell in unknown.items() if cell.is_prose and not _is_aside(cell.column)]
    if prose or subject or body:
        return subject + prose
    # No name is any help, and the writer was brief.
    phrases = [place for place, cell in unknown.items() if " " in cell.text and not cell.text.istitle()]
    return sorted(phrases, key=lambda place: -len(cells[place].text))[:1]


def _without_markup(text: str) -> str:
    if not _HTML.fullmatch(text):
        return _STAMP.sub("", text)
    lines = re.sub(r"(?i)<(?:br|/p|/div|/li)\b[^<>]*>", "\n", text)
    return html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", "", lines)).strip()


def why_no_text(row: Row, named: Sequence[str]) -> str:
    if any(not isinstance(row.values[place], str | None) for place in layout(row.names).get("body", ())):
        return "Its text is not a string."
    hint = "" if named or names_a_message(row.names) else " If a column holds it, name that with --columns."
    return f"It has no text.{hint}"
