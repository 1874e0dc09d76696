"""Checks for lesson 02, tools."""

import inspect
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, TypeAdapter

from course.classroom.checks import Answer, exercise, expect
from course.models import Call, call
from course.tools import tool


@exercise("Loop over the rows. For the one that matches, build a dict from the `fields` that it has.")
def small_record(answer: Answer) -> None:
    rows: list[dict[str, Any]] = [
        {"id": "C-10", "plan": "Team", "fee": 140},
        {"id": "C-1", "plan": "Starter", "seats": 0, "pin": "4417"},
    ]

    def case(wanted: str, fields: list[str], expected: dict[str, Any], hint: str) -> None:
        given, theirs = f"{wanted!r} and the fields {fields}, with rows {rows}", deepcopy(rows)
        expect(given, lambda: answer(theirs, wanted, fields), expected, hint)
        expect(f"{given} (the rows afterwards)", lambda: theirs, rows, "Build a new dict, and leave the rows alone.")

    case("C-10", ["id", "plan"], {"id": "C-10", "plan": "Team"}, "Return a dict with only the listed fields.")
    case("C-10", ["fee"], {"fee": 140}, "Use the fields that you are given.")
    case("C-1", ["id"], {"id": "C-1"}, "Search every row for the exact id, and keep only what is listed.")
    case("C-10", ["plan", "seats"], {"plan": "Team"}, "Leave out a field that the row lacks.")
    case("C-1", ["seats"], {"seats": 0}, "Zero is a value. Ask whether the key is in the row.")
    case("C-999", ["id"], {"found": False}, "Say plainly that there is no such row.")


@exercise("Loop over `inspect.signature(function).parameters.items()`. `parameter.empty` stands for no default.")
def describe(answer: Answer) -> None:
    def find_order(order_id: str, state: Literal["open", "paid"], copies: int = 1, note: str | None = None) -> None:
        """Find an order.

        It may be years old.
        """

    def ping(loud: bool = False) -> None:
        pass

    def case(function: Any, path: str, expected: Any, hint: str) -> None:
        given = f"{function.__name__}{inspect.signature(function)} (the schema's {path.replace(' ', ' > ')})"
        expect(given, lambda: reduce(getitem, path.split(), answer(function)), expected, hint)

    hint = "Return a dict with the same keys as the example, nested in the same way."
    case(find_order, "type", "function", hint)
    case(find_order, "function parameters type", "object", hint)
    case(find_order, "function name", "find_order", "A function's name is its `__name__`.")
    hint = "`inspect.getdoc` gives the docstring without its indentation, or None if there is none."
    case(find_order, "function description", "Find an order.\n\nIt may be years old.", hint)
    case(ping, "function description", "", hint)
    hint, properties = (
        "Give each parameter the schema that TypeAdapter makes of its hint.",
        "function parameters properties",
    )
    case(find_order, f"{properties} order_id", {"type": "string"}, hint)
    case(find_order, f"{properties} state enum", ["open", "paid"], hint)
    case(find_order, f"{properties} copies", {"type": "integer", "default": 1}, "Add the default, if there is one.")
    hint = "None and False are defaults too. Compare with `parameter.empty`."
    case(find_order, "function parameters required", ["order_id", "state"], f"Require what has no default. {hint}")
    case(find_order, f"{properties} note default", None, hint)
    case(ping, "function parameters required", [], hint)
    case(ping, properties, {"loud": {"type": "boolean", "default": False}}, hint)


@exercise(
    "Three steps, each with its own way out: look up the name, validate in one `try`, and run the tool in another. "
    "`tool(**dict(valid))` runs it, and `type(error).__name__` names an exception's type."
)
def dispatch(answer: Answer) -> None:
    ran: list[str] = []

    @tool
    def find_order(order_id: Annotated[str, AfterValidator(str.upper)], copies: int = 1) -> list[str]:
        ran.append(order_id)
        return [order_id] * copies

    @tool
    def read_ledger(fault: str) -> None:
        if fault == "row":
            TypeAdapter(int).validate_python("the password is swordfish")
        kinds: dict[str, type[Exception]] = {"down": ConnectionError, "bug": KeyError, "value": ValueError}
        raise kinds[fault]("the password is swordfish")

    def send(asked: Call) -> Any:
        ran.clear()
        return answer(asked, {"find_order": find_order, "read_ledger": read_ledger})

    def shown(asked: Call) -> str:
        return f"{asked.name}({asked.arguments}), with the tools find_order(order_id, copies=1) and read_ledger(fault)"

    def works(asked: Call, result: list[str], hint: str) -> None:
        expect(shown(asked), lambda: send(asked), {"result": result}, hint)
        expect(f"{shown(asked)} (how often the tool ran)", lambda: len(ran), 1, "Run the tool exactly once.")

    def refused(asked: Call, words: list[str], hint: str) -> None:
        def says_so(got: Any) -> bool:
            return list(got) == ["error"] and isinstance(got["error"], str) and all(w in got["error"] for w in words)

        expect(shown(asked), lambda: send(asked), f"{{'error': text naming {' and '.join(words)}}}", hint, says_so)
        expect(f"{shown(asked)} (how often find_order ran)", lambda: len(ran), 0, "Validate before you run the tool.")

    works(
        call("find_order", order_id="A7", copies=2),
        ["A7", "A7"],
        'Return {"result": ...}. Pass validated arguments as tool(**dict(valid)).',
    )
    works(call("find_order", order_id="A7", copies=0), [], "An empty result is still a result.")
    works(call("find_order", order_id="b8"), ["B8"], "Run the tool on the validator's values, not on the raw JSON.")
    for name in ("close_account", "print"):
        refused(call(name), ["find_order", "read_ledger"], "Refuse an unknown tool, and list the tools that exist.")
    accepted, hint = ["order_id", "copies"], "Refuse invalid arguments, and name every argument that the tool takes."
    for arguments in ("{}", '{"order_id": "A7", "copies": true}', '{"order_id": "A7", "rush": 1}'):
        refused(Call("find_order", arguments), accepted, hint)
    for arguments in ('{"order_id": "A', '["A7"]'):
        hint = "The text may not be a JSON object. `model_validate_json` reports that too, with an empty `loc`."
        refused(Call("find_order", arguments), accepted, hint)
    for fault, kind in {
        "down": "ConnectionError",
        "bug": "KeyError",
        "value": "ValueError",
    }.items():
        hint = f"This tool raises {kind}. Run it in a `try` of its own, catch any Exception, and name its type."
        refused(call("read_ledger", fault=fault), [kind], hint)
    hint, asked = "Leave out the exception's message: it may hold a secret.", call("read_ledger", fault="down")
    expect(shown(asked), lambda: send(asked), "no password", hint, lambda got: "swordfish" not in str(got))

    def blames_the_tool(got: Any) -> bool:
        return "ValidationError" in got["error"] and "swordfish" not in got["error"]

    hint = "This ValidationError is the tool's own. Run the tool in a second `try`."
    asked = call("read_ledger", fault="row")
    expect(shown(asked), lambda: send(asked), "an error naming ValidationError, and no password", hint, blames_the_tool)
