"""A tool's result as JSON: whole, or an error that says where."""

import itertools
import json
import sqlite3
import threading
from array import array
from collections import ChainMap, Counter, deque, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum, IntEnum, StrEnum
from fractions import Fraction
from functools import reduce
from pathlib import PurePosixPath
from types import MappingProxyType, SimpleNamespace
from typing import Annotated, Any
from uuid import UUID

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, PlainSerializer, SecretStr

from course import Agent
from course.integrations import values
from course.integrations.values import as_json
from course.models import Scripted, call

Point = namedtuple("Point", "x y")
Size = Enum("Size", {"BIG": (2, 3)})


@dataclass
class Box:
    item: Any


class Held(BaseModel):
    item: Any


class Card(BaseModel):
    number: Annotated[str, PlainSerializer(lambda number: number[-4:], when_used="json")]


CARRIED = [
    ((None, True, 10**30, "é"), [None, True, 10**30, "é"]),
    (
        [date(2026, 1, 2), datetime(2026, 1, 2, tzinfo=UTC), timedelta(hours=1)],
        ["2026-01-02", "2026-01-02T00:00:00Z", "PT1H"],
    ),
    ([Decimal("1.50"), Fraction(1, 3), PurePosixPath("a/b")], ["1.50", "1/3", "a/b"]),
    (UUID(int=0), "00000000-0000-0000-0000-000000000000"),
    ([Size.BIG, IntEnum("N", "ONE").ONE, StrEnum("S", "A").A], [[2, 3], 1, "a"]),
    ({StrEnum("S", "A").A: 1}, {"a": 1}),
    ([float("nan"), -float("inf")], ["NaN", "-Infinity"]),
    ([b"caf\xc3\xa9", bytearray(b"\xff"), memoryview(b"a")], ["café", "\\xff", "a"]),
    (["\ud800"], ["\\ud800"]),
    ({chr(0xD800): 1, chr(0xD801): 2}, {"\\ud800": 1, "\\ud801": 2}),
    ({"b", 10, "a", 9, None, (1, 2)}, [9, 10, "a", "b", [1, 2], None]),
    (
        [deque([1]), range(2), array("i", [1]), {"b": 1, "a": 2}.keys(), {"a": 2}.values()],
        [[1], [0, 1], [1], ["b", "a"], [2]],
    ),
    ([MappingProxyType({"a": 1}), ChainMap({"a": 1}), Counter("a")], [{"a": 1}] * 3),
    ({1: 0, None: 0, (1, "a"): 0, date(2026, 1, 2): 0}, {"1": 0, "null": 0, '[1, "a"]': 0, "2026-01-02": 0}),
    (
        Box(Held(item=[Box(np.False_), {"b", "a"}, float("inf")])),
        {"item": {"item": [{"item": False}, ["a", "b"], "Infinity"]}},
    ),
    (
        [Point(1, 2), Card(number="12345678"), Held(item=SecretStr("x"))],
        [{"x": 1, "y": 2}, {"number": "5678"}, {"item": "*" * 10}],
    ),
    ([np.False_, np.int64(3), np.float64(0.5), np.float32("nan"), np.str_("a")], [False, 3, 0.5, "NaN", "a"]),
    (np.arange(2_000).reshape(2, -1), [list(range(1_000)), list(range(1_000, 2_000))]),
    (np.array(["2026-01-02", "NaT"], "datetime64[ns]"), ["2026-01-02T00:00:00.000000000", None]),
    (np.array([(1, 0.5)], [("id", "i4"), ("share", "f8")]), [{"id": 1, "share": 0.5}]),
    (np.ma.array([1, 2], mask=[0, 1]), [1, None]),
]


@pytest.mark.parametrize(("value", "kept"), CARRIED, ids=range(len(CARRIED)))
def test_what_is_carried(value, kept):
    assert repr(as_json(value)) == repr(kept)  # Tells False from 0, and a numpy number from Python's.


@pytest.mark.parametrize("factory", [None, sqlite3.Row])
def test_a_cursor_keeps_every_column_of_a_join(factory):
    db = sqlite3.connect(":memory:")
    db.row_factory = factory
    assert as_json(db.execute("select 1 as id, 2 as id, x'ff' as scan")) == [{"id": 1, "id (2)": 2, "scan": "\\xff"}]
    db.close()


def test_a_generator_is_read_once_and_its_error_is_its_own():
    assert as_json({"rows": (n for n in range(3)), "more": map(str, [1])}) == {"rows": [0, 1, 2], "more": ["1"]}
    with pytest.raises(ZeroDivisionError):
        as_json(1 / n for n in (1, 0))


@pytest.mark.parametrize("part", [object(), threading.Lock(), len, Box, KeyError("x"), SimpleNamespace(a=1)], ids=type)
def test_an_unknown_object_fails_the_call_and_is_named(part):
    def get() -> object:
        return {"rows": [1, Box(part)]}

    [event] = Agent(Scripted([call("get"), "Done."]), [get]).run("Go").of("tool")
    assert event["status"] == "failed"
    assert f"The tool ran, but its result['rows'][1]['item'] is of type {type(part).__name__}," in event["error"]


@pytest.mark.parametrize("keys", [{1: 0, "1": 0}, {None: 0, "null": 0}, Held(item={b"a": 0, "a": 0})])
def test_two_keys_never_become_one(keys):
    with pytest.raises(ValueError, match="two keys"):
        as_json(keys)


def test_what_need_never_end_is_refused(monkeypatch):
    monkeypatch.setattr(values, "MAX_DRAWN", 1_000)
    web = [[] for _ in range(30)]
    for node in web:
        node += web
    for endless in (itertools.count(), range(10**15), (range(900) for _ in range(900)), web):
        with pytest.raises(ValueError, match="more than 1,000 items"):
            as_json(endless)
    assert len(as_json(iter(range(1_000)))) == 1_000


@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: {"a": x}, lambda x: (x,), lambda x: iter([x]), Box])
def test_depth_has_a_limit(wrap):
    assert "bottom" in json.dumps(as_json(reduce(lambda inner, _: wrap(inner), range(95), "bottom")))
    with pytest.raises(ValueError, match="levels deep"):
        as_json(reduce(lambda inner, _: wrap(inner), range(1_000), "bottom"))


def test_a_cycle_is_marked_and_a_shared_part_is_no_cycle():
    order = Box([shared := [1], shared])
    order.item.append(order)
    assert as_json(order) == {"item": [[1], [1], "[circular: the value 2 levels up]"]}


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=10))
def test_json_is_copied_unchanged_by_both_paths(value):
    held = [value]
    assert repr(as_json(held)) == repr(as_json(iter(held))) == repr(held)
    assert as_json(held) is not held


def test_pandas():
    pd = pytest.importorskip("pandas")
    sales = pd.DataFrame({"city": ["a", "b", "a"], "n": [2**60 + 1, 2, 3], "share": [0.5, None, 1.0]})
    assert as_json(sales)[:2] == [{"city": "a", "n": 2**60 + 1, "share": 0.5}, {"city": "b", "n": 2, "share": "NaN"}]
    assert len(as_json(pd.DataFrame({"n": range(5_000)}))) == 5_000
    assert as_json(sales.groupby("city")[["share"]].count()) == [{"city": "a", "share": 2}, {"city": "b", "share": 0}]
    assert as_json(sales[["n"]].iloc[2:]) == [{"index": 2, "n": 3}]
    assert as_json([sales.city, sales.city.value_counts(), sales.columns[:1]]) == [
        list("aba"),
        {"a": 2, "b": 1},
        ["city"],
    ]
    assert as_json(sales.set_index("city").share.dropna()) == [{"city": "a", "share": 0.5}, {"city": "a", "share": 1.0}]
    assert as_json(pd.DataFrame([[1, 2]], columns=["id", "id"])) == [{"id": 1, "id (2)": 2}]
    gaps = pd.DataFrame({"at": pd.to_datetime(["2026-01-02", None]), "n": pd.array([1, None], "Int64")})
    assert as_json(gaps) == [{"at": "2026-01-02T00:00:00", "n": 1}, {"at": None, "n": None}]
    assert as_json(gaps.groupby(gaps["at"].dt.to_period("M")).n.sum()) == {"2026-01": 1}


def test_a_number_that_python_could_not_read_back_is_refused():
    with pytest.raises(ValueError, match=r"result\['n'\] is a number"):
        as_json({"n": -(10**5_000)})
