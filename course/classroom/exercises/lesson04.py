"""Checks for lesson 04, the loop."""

import json
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from course.classroom.checks import Answer, Runaway, exercise, expect
from course.models import Call, Message, Request, Turn


@exercise("Parse the arguments, lay them over the defaults with `|`, and write them out again with sorted keys.")
def fingerprint(answer: Answer) -> None:
    def pair(first: Call, second: Call, same: bool, hint: str, defaults: dict[str, Any] | None = None) -> None:
        shared = dict(defaults or {})

        def compare() -> str:
            return (
                "one fingerprint" if len({answer(first, shared), answer(second, shared)}) == 1 else "two fingerprints"
            )

        given = f"{first.name}({first.arguments}) and {second.name}({second.arguments}), with defaults {shared}"
        expect(given, compare, "one fingerprint" if same else "two fingerprints", hint)
        expect(given, lambda: shared, defaults or {}, "Leave `defaults` as it was: the next call needs it too.")

    def search(arguments: str, id: str = "a") -> Call:
        return Call("search", arguments, id)

    sync, limit = search('{"query": "sync"}'), {"limit": 1}
    pair(sync, search(sync.arguments, "b"), True, "Return a string or a tuple, without the id: that is always new.")
    pair(sync, search('{"query": "login"}'), False, "The values of the arguments matter.")
    pair(sync, search('{"title": "sync"}'), False, "The names of the arguments matter.")
    pair(sync, Call("count", sync.arguments), False, "The tool's name is part of the call.")
    pair(sync, search('{ "query":"sync" }'), True, "Compare what the JSON means, not how it is spaced.")
    pair(search('{"a": 1, "b": 2}'), search('{"b": 2, "a": 1}'), True, "The order of the keys means nothing.")
    pair(sync, search('{"query": "sync", "limit": 1}'), True, "A default is the same, spelled out or not.", limit)
    pair(sync, search('{"query": "sync", "limit": 3}'), False, "What the model sent must win over the default.", limit)
    nested = search('{"f": {"a": [1], "b": 2}}'), search('{"f": {"b": 2, "a": [1]}}')
    pair(*nested, True, "Values can be lists and objects. json.dumps can sort keys at every depth.")


def _drive(answer: Answer, limit: int, wants: int, per_turn: int = 1, stubborn: bool = False) -> dict[str, Any]:
    """Run the learner's loop on a model that wants `wants` turns of tools, and report all that happened."""
    requests: list[Request] = []
    ran: list[str] = []

    def model(request: Request) -> Turn:
        requests.append(Request(list(request.messages), request.tools))
        if (n := len(requests)) > 50:
            raise Runaway("a loop that was still going after 50 model calls")
        if n <= wants and (request.tools or stubborn):
            return Turn("Let me check.", [Call("look", "{}", f"{n}{letter}") for letter in "abc"[:per_turn]])
        return Turn(f"The reply of turn {n}.")

    def run_tool(call: Call) -> Message:
        ran.append(call.id)
        return {"role": "tool", "tool_call_id": call.id, "content": "{}"}

    messages: list[Message] = [{"role": "user", "content": "Help."}]
    result = answer(model, messages, [{"name": "look"}], run_tool, limit)
    asked = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    return {
        "result": result,
        "offered": ["tools" if request.tools else "no tools" for request in requests],
        "ran": ran,
        "unanswered": [id for id in asked if all(message.get("tool_call_id") != id for message in messages)],
        "roles": [message["role"] for message in requests[-1].messages] if requests else [],
    }


@exercise("Count the turns with `for`. On each, work out whether it is the last, and let that decide two things.")
def careful_loop(answer: Answer) -> None:
    def case(given: str, part: str, expected: Any, hint: str, **model: Any) -> None:
        expect(given, lambda: _drive(answer, **model)[part], expected, hint)

    given, hint = "a model that replies at once", "A turn with no calls ends the loop. Return a pair: stop and text."
    case(given, "result", ("finished", "The reply of turn 1."), hint, limit=4, wants=0)
    given, hint = "a model that makes two calls in one turn", "Append the model's own message, then a result per call."
    case(
        f"{given} (the roles that it reads next)",
        "roles",
        ["user", "assistant", "tool", "tool"],
        hint,
        limit=4,
        wants=1,
        per_turn=2,
    )
    case(
        given,
        "result",
        ("finished", "The reply of turn 2."),
        "Go round again after the tools.",
        limit=4,
        wants=1,
        per_turn=2,
    )
    for limit in (3, 1, 5):
        given = f"limit={limit}, and a model that calls a tool whenever one is offered"
        offered = ["tools"] * (limit - 1) + ["no tools"]
        hint = "The last call is within the limit, not on top of it, and its Request has no tools."
        case(f"{given} (what each call offered)", "offered", offered, hint, limit=limit, wants=99)
        hint = "A reply written on the last call is a finished run."
        case(given, "result", ("finished", f"The reply of turn {limit}."), hint, limit=limit, wants=99)
    given, stubborn = "limit=3, and a model that calls tools even when none is offered", {"wants": 99, "stubborn": True}
    hint = "Offering no tools is only a request. If the last turn still has calls, its text is no reply."
    case(given, "result", ("model_budget", None), hint, limit=3, **stubborn)
    hint = "Do not run the last turn's calls: you did not offer them, and nobody will read the results."
    case(f"{given} (the ids of the calls that ran)", "ran", ["1a", "2a"], hint, limit=3, **stubborn)
    hint = "A provider rejects a conversation with an unanswered call. Leave that last turn out of the messages."
    case(f"{given} (the calls left with no result)", "unanswered", [], hint, limit=3, **stubborn)
    case("limit=0", "result", ("model_budget", None), "A limit of zero allows no call at all.", limit=0, wants=0)


@exercise('One `for` over the calls. In it: use the call, add its message, and see whether "error" is in the outcome.')
def look_up(answer: Answer) -> None:
    outcomes: dict[str, Any] = {"a": {"result": {"region": "eu"}}, "b": {"error": "It is down."}, "c": {"result": None}}
    made: list[str] = []

    def use(call: Call) -> Any:
        made.append(call.name)
        return deepcopy(outcomes[call.name])

    def read(calls: Iterable[Call]) -> tuple[list[Any], Any]:
        made.clear()
        messages, failed = answer(calls, use)
        return [{**message, "content": json.loads(message["content"])} for message in messages], failed

    def case(names: str, part: int, expected: Any, hint: str) -> None:
        given = f"calls of {list(names)}, whose outcomes are {[outcomes[name] for name in names]}"
        expect(given, lambda: read([Call(name) for name in names])[part], expected, hint)
        expect(f"{given} (the calls that were made)", lambda: made, list(names), "Use every call, in order, once.")

    def message(name: str) -> Message:
        return {"role": "user", "content": {"lookup": name, **outcomes[name]}}

    hint = 'Return a pair. Each message has the role "user", and JSON text that holds "lookup" and the outcome.'
    case("a", 0, [message("a")], hint)
    case("", 0, [], hint)
    case("ac", 1, [], 'A call has failed only if its outcome holds "error". A result may be None.')
    case("bc", 0, [message("b"), message("c")], "A failed lookup gets a message too, and does not stop the others.")
    case("abb", 1, ["b", "b"], "List the name of each call that failed.")

    def dependent() -> Iterator[Call]:
        yield Call("a")
        yield Call("c" if made == ["a"] else "b")

    hint = "Use each call before you ask for the next. `list(calls)` asks for them all at once."
    expect("a generator that picks its second call from the first's outcome", lambda: read(dependent())[1], [], hint)
