"""Checks for lesson 02, tools."""

from copy import deepcopy
from typing import Annotated, Any

from pydantic import AfterValidator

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


@exercise("Make three lists: missing, not accepted, and mistyped. Compare `type(value)` with the stated type.")
def bad_arguments(answer: Answer) -> None:
    search = {"query": str, "limit": int}

    def case(sent: dict[str, Any], expected: list[str], hint: str, types: Any = search, needs: str = "query") -> None:
        named = ", ".join(f"{name}: {kind.__name__}" for name, kind in types.items())
        given = f"{sent}, where the types are ({named}) and {needs} is required"
        expect(given, lambda: answer(dict(sent), dict(types), [needs]), expected, hint)

    case({"query": "sync", "limit": 2}, [], "Good arguments give an empty list.")
    case({"query": "sync"}, [], "A name that is not required may be left out.")
    case({"limit": 2}, ["query"], "A required name that is missing is at fault.")
    case({"query": "sync", "limt": 2}, ["limt"], "A name that is not in `types` is at fault.")
    case({"query": "sync", "limit": "2"}, ["limit"], "Check the type of every value, and convert nothing.")
    case({"query": None}, ["query"], "None is not a string. List the name once.")
    case({"query": "", "limit": 0}, [], "An empty string and a zero are present, and of the right type.")
    case({"query": "sync", "limit": True}, ["limit"], "isinstance(True, int) is true. Compare the exact type.")
    case({"zone": 1, "limit": 2.5}, ["limit", "query", "zone"], "Report every fault, in sorted order.")
    case({"urgent": True}, [], "Use the types that you are given.", {"urgent": bool}, "urgent")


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
    for fault, kind in {"down": "ConnectionError", "bug": "KeyError", "value": "ValueError"}.items():
        hint = f"This tool raises {kind}. Catch any Exception from the tool, apart from validation, and name its type."
        refused(call("read_ledger", fault=fault), [kind], hint)
    asked, hint = call("read_ledger", fault="down"), "Leave out the exception's message: it may hold a secret."
    expect(
        shown(asked), lambda: send(asked), "an error with no password", hint, lambda got: "swordfish" not in str(got)
    )
