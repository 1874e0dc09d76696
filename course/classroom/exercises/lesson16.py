"""Checks for lesson 16, untrusted data."""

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
    case(inside | {"end": None}, False, "A model can send a value of any type. Return False.")
    other = {"service": "search", "start": at("12:00:00Z"), "end": at("13:00:00Z")}
    case(other, True, "Use the scope that you are given.", other)


@exercise("Use one re.sub for each row, with the URL first. For cards, pass a function that may return match[0].")
def my_redact(answer: Answer) -> None:
    def case(template: str, secrets: list[str], hint: str) -> None:
        text = template.format(*secrets)
        expect(repr(text), lambda: answer(text), template.format(*["[hidden]"] * len(secrets)), hint)

    case("Slow request: POST /checkout took 712 ms", [], "Text with no secret comes back as it was.")
    case("From {} to {}.", ["a.b+shop@mail.example.org", "li@example.com"], "Hide each mail address, and all of it.")
    case("amqp://{}@queue:5672 is down", ["app:Red-Fox-2"], "Hide the user and the password, and keep the host.")
    hint = "The end of a login looks like a mail address, so hide logins first, and keep the host."
    case("postgres://{}@db.example/orders", ["shop:pw-1"], hint)
    case("GET https://pay:8443/v1 for {}", ["li@example.com"], "A port is no password. A login has no space or slash.")
    case("https://pay:8443/receipt?to={}", ["li@example.com"], "A login has no slash, so there is no login here.")
    case("password={} retries=2", ["s3!cr.et"], "Keep the label, and hide the value up to white space.")
    case("DB_PASSWORD={} Token={}", ["abc", "def"], "Match a label in any case, and leave it as it was written.")
    case("GET /pay?token={}&page=2", ["9f-8e"], "A value also ends at &.")
    case("Password reset took 950 ms", [], "With no = there is no value to hide.")
    for card in ("4111111111111111", "4242 4242 4242 4242", "5555-5555-5555-4444", "4012 8888 8888 1881"):
        hint = "This passes the Luhn check. Double every second digit from the right, and take 9 off above 9."
        case("Declined {} twice", [card], hint)
    for order in ("4111111111111112", "4000 1234 1234 1235"):
        case(f"Order {order} shipped", [], "This fails the Luhn check, so it is no card.")
    for longer in ("41111111111111110000", "90004111111111111111"):
        case(f"Trace {longer}", [], r"A part of a longer number is no card. \b marks a number's edge.")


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
