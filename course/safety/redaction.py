"""Replace secrets and personal data with markers, before a model or a file sees them. Lesson 16 tests its limits.

A secret is found by its shape (a card number, an API key) or by its label ("my password is ..."). What has neither is
missed: names, street addresses, a password that nothing announces. This file walks a value and replaces what is found.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import course.safety.redaction_words as words
from course.safety.redaction_labels import field_kind, labelled
from course.safety.redaction_patterns import cues_in, shaped
from course.safety.redaction_tables import in_tables
from course.safety.redaction_view import Span, View, single_spaced, without_markup
from course.safety.redaction_words import CARD, EMAIL, GUESS, ID, PHONE, REF, SECRET, SERIAL

__all__ = ["CARD", "EMAIL", "PHONE", "SECRET", "redact"]

Namer = Callable[[str, Any], str]
STRONGEST_FIRST = SECRET, REF, ID, SERIAL, CARD, EMAIL, PHONE, GUESS
_REFERS, _AS_A_LINK = r"(?i)(?<!session)(?<!session_)(?:id|cursor|page_?token)$", "https://x.y#"
REACH = 2_000  # Characters around a marker that get a second look.


def redact(value: Any, name: Namer | None = None) -> Any:
    """A copy of any JSON value, with markers in place of secrets, card numbers, mail addresses and phone numbers.

    With `name`, an address or phone number becomes `name("email" or "phone", real)`. It is never given a secret.
    Random text in a link or an id field may be a document's id or a key to it, so that becomes `name("ref", real)`.
    """
    return _walk(value, _marker if name is None else name, None)


def _marker(kind: str, real: Any) -> str:
    return SECRET if kind == "ref" else f"[{kind}]"


def _walk(value: Any, name: Namer, field: str | None) -> Any:
    """`field` is what the name of the value's field says that it is."""
    if field == SECRET and value and value is not True:  # `has_password: true` gives nothing away.
        return value if isinstance(value, str) and re.fullmatch(words.MARKER, value) else SECRET
    if isinstance(value, str):
        return _text(value, name, field)
    if isinstance(value, dict):
        return _record(value, name, PHONE if field == PHONE else None)  # {"phone": {"home": ...}}
    if isinstance(value, list | tuple):
        return [_walk(item, name, field) for item in value]
    if isinstance(value, int) and 10**13 < value < 10**19 and _text(str(value), _marker, field) == CARD:
        return CARD
    if field == PHONE and isinstance(value, int | float) and value >= 10**6:
        return name("phone", value)
    return value


def _record(record: dict[Any, Any], name: Namer, outer: str | None) -> dict[Any, Any]:
    copy: dict[Any, Any] = {}
    for key, item in record.items():
        shown = _text(key, name, None) if isinstance(key, str) else _walk(key, name, None)
        label = record.get("name", record.get("key")) if key == "value" else shown  # {"name": "PWD", "value": ...}
        while shown in copy:  # Two addresses stay two keys.
            shown = f"{shown} {len(copy)}"
        field = (isinstance(label, str) and field_kind(label)) or outer
        if isinstance(item, str) and len(item) >= 32 and field != SECRET and re.search(_REFERS, str(label)):
            copy[shown] = _text(_AS_A_LINK + item, name, field).removeprefix(_AS_A_LINK)
        else:
            copy[shown] = _walk(item, name, field)
    return copy


def _text(text: str, name: Namer, field: str | None) -> str:
    if not text.isascii():
        text = text.encode(errors="replace").decode()  # Half of a surrogate pair can be neither printed nor sent.
    spans = _find_in_short(text) if len(text) < 80 else _find(text)
    if field and (spans or field in (CARD, PHONE)):
        spans = _settle([*spans, *((*at.span(), field) for at in re.finditer(words.NUMBER_IN_A_FIELD[field], text))])
    if not spans:
        return text
    pieces, done = list[str](), 0
    for start, end, kind in spans:
        pieces += text[done:start], name(kind[1:-1], text[start:end]) if kind in (EMAIL, PHONE, REF) else kind
        done = end
    return "".join([*pieces, text[done:]])


def _find(text: str, looks: int = 5) -> list[Span]:
    """What to hide, in reading order. A short marker can bring a second secret within a label's reach: look again."""
    if not (cues := cues_in(text)):
        return []
    plain = without_markup(text)
    view = single_spaced(plain)
    in_view = [*shaped(view.text, cues), *labelled(view.text, cues)]
    spans = _settle([*map(view.back, in_view), *map(plain.back, in_tables(plain.text, cues))])
    if not spans or looks == 1:
        return spans
    del plain, view  # Each may be a copy of a long text.
    hidden = View(text, spans)
    around = [(start - REACH, end + REACH, SECRET) for start, end in zip(hidden.starts, hidden.ends, strict=True)]
    for first, last, _ in _settle(around):
        at = max(0, first - REACH)  # What is read around a place, to judge it as before.
        more = [(at + start, at + end, kind) for start, end, kind in _find(hidden.text[at : last + REACH], looks - 1)]
        spans += [hidden.back(span) for span in more if first <= span[0] < last]
    return _settle(spans)


_find_in_short = lru_cache(4096)(_find)  # A table repeats its field names, and many of its values, in every row.


def _settle(spans: Iterable[Span]) -> list[Span]:
    """Of two spans that overlap, the stronger stays. Two of a kind are joined, and so are a secret and a card."""
    kept: list[Span] = []
    for start, end, kind in sorted(spans):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end, kind))
            continue
        first, last, other = kept[-1]
        stronger = min(kind, other, key=STRONGEST_FIRST.index)
        if kind == other or {kind, other} == {SECRET, CARD}:
            kept[-1] = first, max(end, last), stronger
        elif kind == stronger:
            kept[-1] = start, end, kind
    return [(start, end, SECRET if kind == GUESS else kind) for start, end, kind in kept if kind not in (ID, SERIAL)]
