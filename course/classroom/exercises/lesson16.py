"""Checks for lesson 16, untrusted data."""

import re
from copy import deepcopy
from typing import Any

from course.classroom.checks import Answer, exercise, expect


@exercise("Parse all four times, and compare them in one chain. Catch KeyError, ValueError and TypeError.")
def within_scope(answer: Answer) -> None:
    def at(time: str) -> str:
        return f"2026-03-02T{time}"

    checkout = {"service": "checkout", "start": at("10:30:00Z"), "end": at("10:35:00Z")}
    inside = checkout | {"start": at("10:31:00Z"), "end": at("10:34:00Z")}

    def case(arguments: dict[str, Any], allowed: bool, hint: str, scope: dict[str, str] = checkout) -> None:
        expect(f"{arguments}, with the scope {scope}", lambda: answer(dict(arguments), dict(scope)), allowed, hint)

    case(inside, True, "A part of the scope is within it.")
    case(checkout, True, "The scope's own ends are included.")
    case(inside | {"end": inside["start"]}, True, "An interval that ends as it starts does not run backwards.")
    for service in ("payroll", "checkout,payroll", "check", ""):
        case(inside | {"service": service}, False, "The service must be exactly the scope's.")
    case(inside | {"start": at("10:29:59Z")}, False, "It starts too early. An overlap is not enough.")
    case(inside | {"end": at("10:35:01Z")}, False, "It ends too late. An overlap is not enough.")
    case(inside | {"start": at("10:34:30Z")}, False, "This interval runs backwards.")
    case(inside | {"end": at("10:34:00-08:00")}, False, "Compare moments, not text: this ends eight hours late.")
    case(inside | {"start": at("11:31:00+01:00")}, True, "Compare moments, not text: this starts at 10:31 UTC.")
    for key in inside:
        without = {name: value for name, value in inside.items() if name != key}
        case(without, False, "To many tools, a missing argument means everything. Return False.")
    case(inside | {"start": "yesterday"}, False, "A time that cannot be read gives False, not an error.")
    case(inside | {"start": at("10:31:00")}, False, "A time with no zone could be any moment. Return False.")
    no_zones = inside | {"start": at("10:31:00"), "end": at("10:34:00")}
    case(no_zones, False, "A time with no zone could be any moment. Return False.")
    case(inside | {"service": "Checkout"}, False, "The service must be exactly the scope's, in its capitals too.")
    case(inside | {"end": None}, False, "A model can send a value of any type. Return False.")
    other = {"service": "search", "start": at("12:00:00Z"), "end": at("13:00:00Z")}
    case(other, True, "Use the scope that you are given.", other)


@exercise("Give re.sub a function, as `restore` does. Treat a typed placeholder as one more value to hide.")
def with_placeholders(answer: Answer) -> None:
    ann, bob = "ann@example.com", "bob@example.com"

    def attempt(text: str, before: dict[str, str]) -> tuple[str, dict[str, str]]:
        vault = dict(before)
        return answer(text, vault), vault

    def case(text: str, known: list[str], hidden: str, added: list[str], hint: str) -> None:
        given = f"{text!r} and the vault {_vault(known)} (your result, and the vault afterwards)"
        expect(given, lambda: attempt(text, _vault(known)), (hidden, _vault(known + added)), hint)

    def typed(text: str, known: list[str], hint: str) -> None:
        """Any way of hiding a lookalike will do, as long as it comes back and stands for nobody else."""

        def holds(got: tuple[str, dict[str, str]]) -> bool:
            hidden, vault = got
            restored = re.sub(r"\[email-\d+\]", lambda found: vault.get(found[0], found[0]), hidden)
            return restored == text and "@" not in hidden and _vault(known).items() <= vault.items()

        given = f"{text!r} and the vault {_vault(known)} (your result, and the vault afterwards)"
        wanted = "text with no address, which `restore` turns back into the text that was given"
        expect(given, lambda: attempt(text, _vault(known)), wanted, hint, holds)

    case("It took 712 ms", [], "It took 712 ms", [], "Text with no address comes back as it was.")
    case(f"To {bob}.", [], "To [email-1].", [bob], "Number from 1, and add the entry to the vault that you were given.")
    hint = "Each address gets a placeholder of its own, in the order in which they are met."
    case(f"{bob} and {ann}", [], "[email-1] and [email-2]", [bob, ann], hint)
    case(f"{ann}, {ann}", [], "[email-1], [email-1]", [ann], "The same address keeps the same placeholder.")
    hint = "The vault may have entries from earlier calls. Use them, and go on from its last number."
    case(f"{ann} wrote to {bob}", [bob], "[email-2] wrote to [email-1]", [ann], hint)
    hint = "One address can be a part of another. Replace each match where it stands."
    case(f"{ann} is not jo{ann}", [], "[email-1] is not [email-2]", [ann, f"jo{ann}"], hint)
    many = [f"user{n}@example.com" for n in range(11)]
    case(f"{many[9]} {ann}", many, "[email-10] [email-12]", [ann], "A vault can have more than nine entries.")
    typed("I am [email-1]", [bob], "Left alone, what Ann typed would be restored as Bob. Hide it too, as a value.")
    hint = "A typed placeholder that stands for nobody yet may soon stand for someone. Hide it too."
    typed(f"[email-1] is not {bob}", [], hint)
    typed(f"[email-2] [email-1] {ann} [email-3]", [bob], "Go through the text once, so that nothing is hidden twice.")


def _vault(values: list[str]) -> dict[str, str]:
    return {f"[email-{n}]": value for n, value in enumerate(values, 1)}


@exercise("Let the function call itself. It has four cases: wanted is True, a list, a dict, and anything else.")
def keep_only(answer: Answer) -> None:
    def case(value: Any, wanted: dict[str, Any], kept: Any, hint: str) -> None:
        given, copy = f"{value}, wanting {wanted}", deepcopy(value)
        expect(given, lambda: answer(copy, deepcopy(wanted)), kept, hint)
        expect(f"{given} (the value afterwards)", lambda: copy, value, "Build a copy: others still need the original.")

    ms, region = {"ms": True}, {"user": {"region": True}}
    case({"ms": 5, "name": "Li"}, ms, {"ms": 5}, "Keep the fields that are wanted, and no others.")
    case({"ms": 0}, ms, {"ms": 0}, "Zero is a value like any other.")
    case({"name": "Li"}, ms, {}, "A wanted field that is absent stays absent.")
    case({"tags": {"a": [1]}, "b": 2}, {"tags": True}, {"tags": {"a": [1]}}, "True keeps a field whole.")
    case({"user": {"name": "Li", "region": "eu"}}, region, {"user": {"region": "eu"}}, "Filter inside a field too.")
    case([{"ms": 5, "name": "Li"}, {"ms": 7}], ms, [{"ms": 5}, {"ms": 7}], "Apply `wanted` to each item of a list.")
    nested = {"user": [{"name": "Li", "region": "eu"}]}
    case(nested, region, {"user": [{"region": "eu"}]}, "A list can turn up at any depth.")
    case({"user": "Li, 3 High Street"}, region, {"user": None}, "Text where fields were expected could hold anything.")
    case({"user": 4111}, region, {"user": None}, "A number where fields were expected could be private too.")
    case({"user": ["Li"]}, region, {"user": [None]}, "Each item of a list is filtered, whatever its type.")
    case([[{"ms": 5, "name": "Li"}]], ms, [[{"ms": 5}]], "Each item of a list is filtered, even another list.")
    case({"ms": None}, ms, {"ms": None}, "A field that holds None is present, so it is kept.")
    case({"user": {"name": "Li"}}, {"user": {}}, {"user": {}}, "An empty dict names no field, so none may pass.")
    deep = {"order": {"user": {"name": "Li", "region": "eu"}}}
    case(deep, {"order": region}, {"order": {"user": {"region": "eu"}}}, "Fields can be nested to any depth.")
