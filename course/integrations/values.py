"""A tool's result as plain JSON: all of it, or an error that names the part which has no JSON form.

numpy, pandas and databases are known by the methods that they offer, so none of them is imported.
"""

import json
import numbers
from collections.abc import Iterable, Iterator, Mapping, MappingView, Sequence, Set
from dataclasses import fields, is_dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from math import isfinite
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, SchemaValidator, ValidationError, core_schema, to_jsonable_python

MAX_DEPTH = 200
MAX_DRAWN = 1_000_000  # Items that one result may draw from generators, cursors and ranges, which need never end.


def as_json(value: Any) -> Any:
    """A copy made of dicts, lists, text, finite numbers, booleans and None. Raises TypeError or ValueError."""
    try:
        return _ALREADY_JSON.validate_python(value)
    except ValidationError:
        return _Walk().convert(value)


def _already_json(levels: int) -> SchemaValidator:
    """Most results need only be copied, which pydantic does faster than a loop can. It reads no generator."""
    text = core_schema.str_schema(strict=True, min_length=0)  # Measuring it finds half of a surrogate pair.
    leaves: dict[Any, Any] = {str: text, float: core_schema.float_schema(allow_inf_nan=False)}
    leaves[int] = core_schema.int_schema(gt=-(10**18), lt=10**18)
    leaves |= dict.fromkeys([bool, type(None)], core_schema.any_schema())
    kinds = [core_schema.tagged_union_schema(leaves, type, ref="0")]
    for level in range(levels):
        inner = core_schema.definition_reference_schema(str(level))
        holders = {
            dict: core_schema.dict_schema(text, inner, fail_fast=True),
            list: core_schema.list_schema(inner, fail_fast=True),
            tuple: core_schema.list_schema(inner, fail_fast=True),
        }
        kinds.append(core_schema.tagged_union_schema(leaves | holders, type, ref=str(level + 1)))
    outermost, *rest = reversed(kinds)  # The other way round, pydantic takes milliseconds to name them.
    return SchemaValidator(core_schema.definitions_schema(outermost, list(rest)))


_ALREADY_JSON = _already_json(levels=16)


class _Walk:
    """One conversion, which knows where in the result it is."""

    def __init__(self) -> None:
        self.path: list[Any] = []
        self.holders: dict[int, int] = {}  # The id of each value that we are inside, with its depth.
        self.drawn = 0

    def convert(self, value: Any) -> Any:
        kind = type(value)
        if kind is int and value.bit_length() > 14_000:  # Python would refuse to print it, or to read it back.
            raise ValueError(self.fault("is a number of over 4,000 digits. Return it as text."))
        if value is None or kind is int or kind is bool:
            return value
        if kind is str:
            return value if value.isascii() else value.encode(errors="backslashreplace").decode()
        if kind is float:
            return value if isfinite(value) else json.dumps(value)
        if kind in (date, datetime, Decimal):  # Common in rows, so spared the questions below.
            return to_jsonable_python(value)
        if id(value) in self.holders:  # Nothing is lost: the value is being written further up.
            self.draw()
            return f"[circular: the value {len(self.path) - self.holders[id(value)]} levels up]"
        if len(self.holders) >= MAX_DEPTH:
            raise ValueError(self.fault(f"is nested more than {MAX_DEPTH} levels deep. Return something flatter."))
        self.holders[id(value)] = len(self.path)
        converted: Any
        if kind is dict:
            converted = self.entries(value.items())
        elif kind is list or kind is tuple:
            converted = [self.at(index, item) for index, item in enumerate(value)]
        else:
            converted = self.other(value)
        del self.holders[id(value)]
        return converted

    def at(self, key: Any, value: Any) -> Any:
        self.path.append(key)
        converted = self.convert(value)
        self.path.pop()
        return converted

    def entries(self, pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
        converted = {}
        for key, item in pairs:
            name = self.convert(key)
            name = name if isinstance(name, str) else json.dumps(name, ensure_ascii=False)
            if name in converted:
                raise ValueError(self.fault(f"has two keys that JSON writes as {name!r}. Return a list of pairs."))
            converted[name] = self.at(name, item)
        return converted

    def other(self, value: Any) -> Any:
        if (simpler := _simpler(value)) is not value:
            return self.convert(simpler)
        if isinstance(value, Mapping):
            return self.entries(value.items())
        if isinstance(value, Sequence | Set | Iterator | MappingView):
            items = []
            for index, item in enumerate(_rows(value)):
                self.draw()
                items.append(self.at(index, item))
            return sorted(items, key=_order) if isinstance(value, Set) and not isinstance(value, MappingView) else items
        try:  # Times, UUIDs, addresses and the like.
            return self.convert(to_jsonable_python(value))
        except PydanticSerializationError:
            advice = "which JSON cannot carry. Return text, numbers, lists, dicts or a dataclass."
            raise TypeError(self.fault(f"is of type {type(value).__name__}, {advice}")) from None

    def draw(self) -> None:
        self.drawn += 1
        if self.drawn > MAX_DRAWN:
            raise ValueError(self.fault(f"yields more than {MAX_DRAWN:,} items. Return a page or a summary."))

    def fault(self, what: str) -> str:
        place = "".join(f"[{key!r}]" for key in self.path[:10]) + "..." * (len(self.path) > 10)
        return f"The tool ran, but its result{place} {what}"


def _simpler(value: Any) -> Any:
    """The same data in commoner types, or the value itself if we know of none."""
    kind: Any = type(value)
    if kind.__name__ in ("NAType", "NaTType", "MaskedConstant"):  # The ways that pandas and numpy say "missing".
        return None
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, bytes | bytearray | memoryview):  # As text, which redaction can read. Base64 would hide a key.
        return bytes(value).decode(errors="backslashreplace")
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, BaseModel):
        return value.model_dump(mode=_mode(kind), by_alias=True, warnings=False)
    if is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in fields(kind)}
    if hasattr(kind, "iloc"):
        return _from_pandas(value)
    if hasattr(kind, "dtype") and hasattr(kind, "tolist") and not hasattr(kind, "to_numpy"):
        return _from_numpy(value)
    if isinstance(value, Sequence) and hasattr(kind, "_fields"):  # A named tuple.
        return _record(value._fields, value)  # type: ignore[attr-defined]
    if isinstance(value, Sequence) and hasattr(kind, "keys"):  # A database's row.
        return _record(value.keys(), value)  # type: ignore[attr-defined]
    if hasattr(kind, "tolist"):
        return value.tolist()
    if kind.__name__ in ("Period", "Interval") and kind.__module__.startswith("pandas"):  # The labels of groups.
        return str(value)
    if hasattr(kind, "isoformat") and hasattr(kind, "nanosecond"):  # Finer than pydantic would write it.
        return value.isoformat()
    if isinstance(value, numbers.Rational):
        return int(value.numerator) if value.denominator == 1 else f"{value.numerator}/{value.denominator}"
    return float(value) if isinstance(value, float) else value


@lru_cache(maxsize=256)
def _mode(model: type[BaseModel]) -> str:
    """Pydantic's JSON mode merges keys and shuffles sets, so it is only for a model that says how to write its JSON."""
    return "json" if "'when_used': 'json" in repr(model.__pydantic_core_schema__) else "python"


def _record(names: Iterable[Any], cells: Iterable[Any]) -> dict[Any, Any]:
    """A row by its columns' names. A join can repeat one, and the second `id` is then `id (2)`."""
    row: dict[Any, Any] = {}
    for name, cell in zip(names, cells, strict=True):
        key, count = name, 1
        while key in row:
            count += 1
            key = f"{name} ({count})"
        row[key] = cell
    return row


def _rows(items: Any) -> Any:
    """The items, with the columns' names if they are the bare tuples of a database's cursor."""
    if not (hasattr(items, "fetchone") and getattr(items, "description", None)):
        return items
    names = [column[0] for column in items.description]
    return (_record(names, row) if type(row) is tuple else row for row in items)


def _from_numpy(value: Any) -> Any:
    kind, names = value.dtype.kind, value.dtype.names
    if value.ndim and (names or kind in "mM"):  # `tolist` would drop the names, and turn fine times into integers.
        return list(value)
    if names:
        return _record(names, (value[name] for name in names))
    if kind in "mM":
        return None if value != value else str(value)
    return str(value) if type(item := value.tolist()) is type(value) else item  # A long double is its own item.


def _from_pandas(table: Any) -> Any:
    """A DataFrame as a list of rows, and a Series as a dict or a list. An index is left out if it only counts rows."""
    index = table.index
    counts = index.names == [None] and index.dtype.kind == "i" and index.tolist() == list(range(len(index)))
    if table.ndim == 1:
        if counts or index.is_unique:
            return table.tolist() if counts else dict(table.items())
        table = table.to_frame("value" if table.name is None else table.name)
    if not counts:
        table = table.reset_index(allow_duplicates=True)
    names = table.columns.tolist()
    return [_record(names, row) for row in table.itertuples(index=False, name=None)]


def _order(item: Any) -> tuple[int, Any]:
    """Numbers, then text, then the rest: the same in every process."""
    if isinstance(item, int | float):
        return 0, item
    return (1, item) if isinstance(item, str) else (2, json.dumps(item))
