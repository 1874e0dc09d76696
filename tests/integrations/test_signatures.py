"""Tools as people write them. Every hint in this file is text, as it is under this import in a user's."""

from __future__ import annotations

import json
import math
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache, partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, NewType, NotRequired, TypedDict
from uuid import UUID, uuid4

import pytest
from jsonschema import Draft202012Validator
from pydantic import AfterValidator, BaseModel, Field, SecretStr, computed_field, model_validator
from typing_extensions import TypeAliasType

from course import Agent, CourseError, tool
from course.integrations.signatures import by_keyword
from course.models import Scripted, call

if TYPE_CHECKING:
    from ledgers import Ledger

pytestmark = pytest.mark.filterwarnings("error")
Level = Enum("Level", {"LOW": "low", "HIGH": "high"})
UNSET = object()


class Line(TypedDict):
    day: date
    note: NotRequired[str]
    parts: NotRequired[list[Line]]


class Filters(TypedDict, total=False):
    limit: int


@dataclass
class Basket:
    lines: list[Line]
    size: int = 1


@dataclass(frozen=True)
class Tag:
    name: str


class Point(NamedTuple):
    x: int
    y: int = 0


class Address(BaseModel):
    zip_code: str = Field(alias="zip")
    tags: set[str] = set()

    @computed_field
    def area(self) -> str:
        return self.zip_code[:1]


class Order(BaseModel):
    to: Address
    count: int = 1


class Tidied(BaseModel):
    day: date
    count: int = 0

    @model_validator(mode="before")
    @classmethod
    def tidy(cls, given):
        return given


def taking(hint, *default):
    def take(x): ...

    take.__annotations__, take.__defaults__ = {} if hint is UNSET else {"x": hint}, default
    return tool(take)


def read(made, **arguments):
    """The values, once the schema and the JSON form have been checked."""
    schema = json.loads(json.dumps(made.schema["function"]["parameters"], allow_nan=False))
    Draft202012Validator.check_schema(schema)
    values, written = made.validate(json.dumps(arguments))
    Draft202012Validator(schema).validate(arguments)
    Draft202012Validator(schema).validate(written)
    assert made.validate(json.dumps(written, allow_nan=False)) == (values, written)
    return values


DAY, LINE = date(2026, 1, 2), {"day": "2026-01-02"}
HINTS = [  # The hint, what is sent, what arrives, and what is refused.
    (int, 3.0, 3, "3"),
    (list[int], [1.0, 2], [1, 2], [1.5]),
    (float, 3, 3.0, True),
    (Level, "low", Level.LOW, "LOW"),
    (date, "2026-01-02", DAY, 0),
    (datetime, "2026-01-02T03:04:00", datetime(2026, 1, 2, 3, 4), "soon"),
    (timedelta, "PT1H", timedelta(hours=1), []),
    (Decimal, "1.10", Decimal("1.10"), "NaN"),
    (Decimal, 19.99, Decimal("19.99"), True),
    (UUID, str(UUID(int=1)), UUID(int=1), "1"),
    (Path, "a/b", Path("a/b"), 1),
    (bytes, "é", "é".encode(), 1),
    (tuple[int, str], [1, "a"], (1, "a"), [1, "a", 2]),
    (tuple[int, ...], [1], (1,), ["1"]),
    (set[int], [1], {1}, 1),
    (frozenset[Tag], [{"name": "a"}], frozenset({Tag("a")}), [{}]),
    (int | None, None, None, "1"),
    (int | str, "3", "3", None),
    (Literal["a", 1], 1, 1, "b"),
    (NewType("OrderId", str), "A", "A", 1),
    (TypeAliasType("Lines", list[Line]), [LINE], [{"day": DAY}], [{}]),
    (Line, LINE | {"parts": [LINE]}, {"day": DAY, "parts": [{"day": DAY}]}, LINE | {"nte": ""}),
    (Filters | None, {}, {}, {"limit": "1"}),
    (Basket, {"lines": [LINE]}, Basket([{"day": DAY}]), {"lines": [], "sise": 1}),
    (Point, [1], Point(1, 0), ["1"]),
    (Order, {"to": {"zip": "1"}, "count": 2.0}, Order(to=Address(zip="1"), count=2), {"to": {"zip": "1", "x": 1}}),
    (Tidied, LINE, Tidied(day=DAY), LINE | {"count": "3"}),
    (dict[int, Level], {"1": "low"}, {1: Level.LOW}, {"a": "low"}),
    (Mapping[str, Sequence[int]], {"a": [1]}, {"a": [1]}, {"a": "1"}),
    (Iterable[int] | None, [1, 2], [1, 2], ["1"]),
    (list, [1.0, "a"], [1.0, "a"], {}),
    (dict, {"a": [None]}, {"a": [None]}, []),
    (Any, {"a": 1}, {"a": 1}, math.nan),
    (SecretStr, "s", SecretStr("s"), 1),
    (Annotated[int, AfterValidator(lambda dollars: dollars * 100)], 2, 200, "2"),
]


@pytest.mark.parametrize(("hint", "sent", "arrives", "refused"), HINTS, ids=range(len(HINTS)))
def test_a_hint_gives_its_type_and_json_that_replays(hint, sent, arrives, refused):
    made = taking(hint)
    value = read(made, x=sent)["x"]
    assert (value, repr(value)) == (arrives, repr(arrives))
    with pytest.raises(ValueError, match="take takes a JSON object with: x"):
        made.validate(json.dumps({"x": refused}))


@pytest.mark.parametrize(
    ("hint", "default"),
    [
        (str, None),
        (Annotated[int, Field(ge=1)], None),
        (int, UNSET),
        (float, math.inf),
        (list[str], ()),
        (Level, Level.LOW),
    ],
)
def test_any_default_arrives_and_replays(hint, default):
    assert read(taking(hint, default)) == {"x": default}


def test_the_json_is_the_same_however_it_was_sent():
    made = taking(Order)
    first = made.validate('{"x": {"to": {"zip": "1", "tags": ["c", "a", "b"]}}}')[1]
    assert first == {"x": {"to": {"zip": "1", "tags": ["a", "b", "c"]}, "count": 1}}
    assert made.validate('{"x": {"count": 1.0, "to": {"tags": ["b", "c", "a"], "zip": "1"}}}')[1] == first


def test_a_default_that_is_made_afresh_is_replayed_as_it_was():
    assert isinstance(read(taking(UUID, Field(default_factory=uuid4)))["x"], UUID)


def test_descriptions_and_defaults_reach_the_schema():
    @tool
    def find(
        a: Annotated[str, "What."],
        b: int = Field(3, description="Many.", le=5),
        c=2,
        d: Annotated[str, "Who."] = None,  # noqa: RUF013
    ): ...

    found = find.schema["function"]["parameters"]["properties"]
    assert [found[key]["description"] for key in "abd"] + [found["c"]["type"]] == ["What.", "Many.", "Who.", "integer"]
    assert read(find, a="x") == {"a": "x", "b": 3, "c": 2, "d": None}
    with pytest.raises(ValueError, match=r"b: .* 5; c: .* integer"):
        find.validate('{"a": "x", "b": 6, "c": "2"}')


def total(ledger: Ledger, day: date) -> Ledger:
    """Add up."""
    return day.year


class Totals:
    class Unit(Enum):
        YEAR = "year"

    def __call__(self, day: date, unit: Unit = Unit.YEAR) -> Ledger:
        """Add up."""
        return getattr(day, unit.value)

    @classmethod
    def total(cls, day: date) -> Ledger:
        """Add up."""
        return day.year


def logged(function):
    @wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def positional(ledger: Ledger, day: date, more: int = 0, /) -> Ledger:
    """Add up."""
    return day.year + more


CALLABLES = [Totals(), Totals().total, logged(Totals.total), cache(Totals.total), partial(total, None)]
CALLABLES += [partial(logged(total), None), partial(Totals(), unit=Totals.Unit.YEAR)]
CALLABLES += [by_keyword(partial(positional, None))]


@pytest.mark.parametrize("function", CALLABLES, ids=range(len(CALLABLES)))
def test_any_callable_is_a_tool(function):
    made = tool(function)
    run = Agent(Scripted([call(made.name, day="2026-01-02"), "Done."]), [made]).run("Go")
    assert (run.results(made.name), made.description, made(DAY)) == ([2026], "Add up.", 2026)


def test_local_types_are_found():
    Colour = Enum("Colour", {"RED": "red"})

    @dataclass
    class Pot:
        colour: Colour

    def paint(pot: Pot): ...

    assert read(tool(paint), pot={"colour": "red"}) == {"pot": Pot(Colour.RED)}


def test_a_local_type_is_found_in_the_closure_once_its_function_has_returned():
    def make():
        Colour = Enum("Colour", {"RED": "red"})

        def paint(colour: Colour):
            return colour is Colour.RED

        return paint

    made = tool(make())
    assert made(**read(made, colour="red"))


@pytest.mark.parametrize(
    "hint", ["Ledger", "list[Ledger]", "a day", sqlite3.Connection, Callable[[], int], "math.Nope"]
)
def test_what_cannot_work_is_named_at_definition(hint):
    def take(fine: int, culprit): ...

    take.__annotations__["culprit"] = hint
    with pytest.raises(CourseError, match="take cannot take 'culprit'"):
        tool(take)
