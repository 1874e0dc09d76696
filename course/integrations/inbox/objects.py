"""JSON and JSONL as rows of named cells. A nested field becomes a column with a dotted name."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from course.integrations.inbox.columns import BadRow, Row, layout, names_a_message
from course.integrations.inbox.tables import lines_of
from course.settings import CourseError

# It opens with a list, or with an object that goes on past the first line and is no broken first line of JSONL.
_ONE_DOCUMENT = re.compile(r'\s*(?:\[\s*[{"\]]|\{(?:[^\r\n]*[\[{,])?[ \t]*\r?\n(?!\{.*\}\s*\n\{))')


def is_json(path: Path, text: str) -> bool:
    return _is_jsonl(path) or bool(_ONE_DOCUMENT.match(text) or re.match(r"\s*(?:\{|\Z)", text))


def _is_jsonl(path: Path) -> bool:
    return path.suffix.lower() in (".jsonl", ".ndjson")


def json_rows(path: Path, text: str) -> Iterator[Row | BadRow]:
    try:
        document = _DECODER.decode(text)
        records = document if isinstance(document, list) else _unwrapped(document)
    except (ValueError, RecursionError) as error:
        if _ONE_DOCUMENT.match(text) and not _is_jsonl(path):
            raise CourseError(f"{path} is not valid JSON: {error}.") from None
        return _lines(text)
    return (_row(number, record) for number, record in enumerate(records, 1))


def _lines(text: str) -> Iterator[Row | BadRow]:
    for number, line in enumerate(lines_of(text), 1):
        try:
            if line.strip():
                yield _row(number, _DECODER.decode(line.rstrip("\n")))
        except (ValueError, RecursionError) as error:
            yield BadRow(number, f"It is not valid JSON ({getattr(error, 'msg', 'too deep or too long')}).")


def _unwrapped(document: Any) -> list[Any]:
    """The tickets in `{"tickets": [...], "next_page": ...}`. One ticket with a list of comments is no such wrapper."""
    if not isinstance(document, dict):
        return [document]
    own = tuple(name for name, value in document.items() if not isinstance(value, dict | list))
    lists = [(items, layout(tuple(name for name, _ in _leaves(items[:50], "")))) for items in _lists_in(document)]
    has_text, has_id = names_a_message(own), layout(own).keys() & {"id", "customer"}
    if has_text and has_id:
        return [document]
    if has_text or has_id:  # It may be a ticket, or a wrapper that says "message": "OK".
        found = [items for items, parts in lists if parts.keys() & {"subject", "customer"}]
    else:
        found = [items for items, parts in lists if parts.keys() & {"subject", "body"}] or [each for each, _ in lists]
    return [record for items in found for record in items] if found else [document]


def _lists_in(wrapper: dict[str, Any]) -> Iterator[list[Any]]:
    """Its lists of objects, however deep, but none that is inside a ticket."""
    for value in wrapper.values():
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield value
        elif isinstance(value, dict) and not names_a_message(tuple(value)):
            yield from _lists_in(value)


def _row(number: int, record: Any) -> Row | BadRow:
    if not isinstance(record, dict):
        return BadRow(number, 'It is not a JSON object, such as {"text": "..."}.')
    try:
        cells = list(_leaves(record, ""))
    except RecursionError:
        return BadRow(number, "It is nested too deeply.")
    return Row(number, tuple(name for name, _ in cells), [value for _, value in cells])


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, name)
    else:
        yield name, value


def _keeping_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps only the last of two equal keys, and the first may be the report."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        found[key] = [found[key], value] if key in found else value
    return found


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_keeping_repeats)
