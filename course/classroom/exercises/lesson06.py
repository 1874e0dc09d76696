"""Checks for lesson 06, traces."""

import json
from typing import Any

from course.classroom.checks import Answer, exercise, expect
from course.trace import Event


@exercise("Put the `try` inside the loop, around one line. `dict.setdefault` starts a run's list when it is new.")
def runs_in(answer: Answer) -> None:
    def case(lines: list[str], expected: dict[str, list[Event]], hint: str) -> None:
        expect(f"the lines {lines}", lambda: answer(list(lines)), expected, hint)

    a1, a2, b1 = {"run": "a", "kind": "start"}, {"run": "a", "kind": "end"}, {"run": "b", "kind": "start"}
    first, second, other = map(json.dumps, (a1, a2, b1))
    case([first, second], {"a": [a1, a2]}, "Return a dict from the run's id to a list of the parsed events.")
    case([first, other, second], {"a": [a1, a2], "b": [b1]}, "Runs overlap: group by id, not by neighbouring lines.")
    case([first, second[:15]], {"a": [a1]}, "A torn line is not JSON. Skip it.")
    case([first, other[:15], "", second], {"a": [a1, a2]}, "Carry on after a bad line: later ones are whole.")
    case(["42", '["run"]', '{"kind": "end"}', other], {"b": [b1]}, "Valid JSON is not always an event.")
    case([], {}, "An empty file holds no runs.")


@exercise("Keep a dict of totals, then sort its items by value.")
def time_by_step(answer: Answer) -> None:
    def case(events: list[Event], expected: list[tuple[str, float]], hint: str) -> None:
        expect(f"the events {events}", lambda: [tuple(pair) for pair in answer(events)], expected, hint)

    def tool(name: str, ms: float, kind: str = "tool") -> Event:
        return {"kind": kind, "name": name, "ms": ms}

    model, failed = {"kind": "model", "ms": 900}, {"kind": "error", "ms": 50}
    case([tool("search", 30)], [("search", 30)], "Return a list of (name, milliseconds) pairs.")
    case([tool("lookup", 30), model], [("model", 900), ("lookup", 30)], "The largest total comes first.")
    case([{"kind": "start"}, model, {"kind": "end"}], [("model", 900)], "Some events have no duration.")
    case([model, tool("search", 20), model], [("model", 1800), ("search", 20)], "Add up steps of the same name.")
    retried = [tool("status", 2000, "retry"), tool("status", 100), model]
    case(retried, [("status", 2100), ("model", 900)], "The customer waited for the failed attempt too.")
    case([failed], [("model", 50)], "A model call that failed took time as well.")


@exercise("Collect two sets of questions, those asked and those answered. Lesson 04's fingerprint can name a question.")
def unanswered(answer: Answer) -> None:
    def case(given: str, events: list[Event], expected: list[str], hint: str, *also: str) -> None:
        required, whole = ["status", *also], [{"kind": "start"}, *events]
        expect(f"{given}, with required={required}", lambda: answer(whole, required), expected, hint)

    def tool(status: str, result: Any = None, name: str = "status", **arguments: str) -> Event:
        found = {"result": result or {"status": "degraded"}} if status == "ok" else {"error": "..."}
        about = {"name": name, "arguments": arguments or {"service": "sync", "region": "us-east"}}
        return {"kind": "tool", **about, "status": status, **found}

    ok, timeout = tool("ok"), tool("timeout")
    retry = {"kind": "retry", "name": "status", "arguments": ok["arguments"], "error": "..."}
    case("a status call that worked", [ok], [], "Return a list of names. Degraded is an answer.")
    case("a status call that timed out", [timeout], ["status"], 'Only the status "ok" brings a result.')
    case("a retry event, then a status call that worked", [retry, ok], [], "A retry event is not the call's result.")
    case("a timeout, then the same call working", [timeout, ok], [], "Judge on the evidence that the run ends with.")
    swapped = tool("ok", region="us-east", service="sync")
    case("a timeout, then the same call with its keys reordered", [timeout, swapped], [], "That is the same question.")
    case("a call that worked, then its repeat refused", [ok, tool("repeat")], [], "A later refusal takes nothing away.")
    login = tool("ok", service="login", region="us-east")
    case("sync's status timing out, and login's working", [timeout, login], ["status"], "Login says nothing of sync.")
    case(
        'a call that returned {"status": "unknown"}',
        [tool("ok", {"status": "unknown"})],
        ["status"],
        "Unknown is no answer.",
    )
    case("a working status call and a failed search", [ok, tool("failed", name="search")], [], "Search is optional.")
    listed = tool("ok", ["KB-101"], name="search")
    case(
        "a working status call, and a search that returned a list",
        [ok, listed],
        [],
        "Not every result is a dict.",
        "search",
    )
    case(
        "two timeouts, and no customer call",
        [timeout, timeout],
        ["customer", "status"],
        "Never called is unanswered. Sort, and name each once.",
        "customer",
    )
