"""Checks for lesson 06, traces."""

import json
from contextlib import suppress
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from course.classroom.checks import Answer, exercise, expect
from course.trace import Event


@exercise("Make the event plain with `json.dumps(event, default=str)` and `json.loads`. Then redact it, and append.")
def record_event(answer: Answer) -> None:
    def written(events: list[Any], before: bytes | None = None, name: str = "trace.jsonl") -> list[Any]:
        """What a reader finds in the file afterwards."""
        with TemporaryDirectory() as folder:
            path, found = Path(folder, name), list[Any]()
            if before is not None:
                path.write_bytes(before)
            for event in events:
                answer(path, event)
            for line in path.read_bytes().decode().splitlines():
                with suppress(ValueError):
                    found.append(json.loads(line))
            return found

    start, end = {"run": "a", "kind": "start", "text": "Zoë\nsays hi"}, {"run": "a", "kind": "end"}
    hint = "Write the event as one line of JSON, in UTF-8, and close the file."
    expect(f"the event {start}", lambda: written([start]), [start], hint)
    expect("two events, one after the other", lambda: written([start, end]), [start, end], 'Append: open it with "a".')
    hint = "Create the file's folders if they are missing."
    expect("a path in folders that do not exist yet", lambda: written([end], name="a/b/t.jsonl"), [end], hint)
    hint = "After a torn line, the new event must begin on a line of its own."
    expect("a file that ends in half a line", lambda: written([end], b'{"run": "killed", "ki'), [end], hint)
    secret = {"arguments": {"password": "Tr0ub4dor"}}
    hidden = [{"arguments": {"password": "[secret]"}}]
    expect(f"the event {secret}", lambda: written([secret]), hidden, "Redact the event before you write it.")
    expect("that event, afterwards", lambda: secret["arguments"], {"password": "Tr0ub4dor"}, "Leave it as it was.")
    hint = "A value that JSON cannot carry is written as its `str`."
    expect("an event that holds a date", lambda: written([{"due": date(2026, 3, 2)}]), [{"due": "2026-03-02"}], hint)
    error, hint = (
        {"error": OSError("login failed: password=Tr0ub4dor")},
        "Make values into text first, and then redact.",
    )
    expect(f"the event {error}", lambda: written([error]), [{"error": "login failed: password=[secret]"}], hint)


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
    case([first, first], {"a": [a1, a1]}, "Two events can be equal. Keep both.")
    case([second, first], {"a": [a2, a1]}, "Keep the file's order, whatever the kinds of the events.")
    case([], {}, "An empty file holds no runs.")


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
    case("a call that was refused", [tool("refused")], ["status"], 'Every status but "ok" is no answer.')
    case(
        "a call that worked, then its repeat refused", [ok, tool("refused")], [], "A later refusal takes nothing away."
    )
    login = tool("ok", service="login", region="us-east")
    case("sync's status timing out, and login's working", [timeout, login], ["status"], "Login says nothing of sync.")
    case(
        'a call that returned {"status": "unknown"}',
        [tool("ok", {"status": "unknown"})],
        ["status"],
        "Unknown is no answer.",
    )
    unknown = tool("ok", {"status": "unknown"})
    case("an unknown status, then the same call working", [unknown, ok], [], "One answer settles the question.")
    worded = tool("ok", {"status": "degraded", "cause": "unknown"})
    case(f"a call that returned {worded['result']}", [worded], [], 'Only the result\'s "status" can make it unknown.')
    twice = [timeout, tool("timeout", service="login")]
    case("two different status calls timing out", twice, ["status"], "Name a tool once, however many it left open.")
    same = [timeout, tool("ok", name="search")]
    hint = "One tool's answer does not settle another tool's question."
    case("a status timeout, and a search with the same arguments working", same, ["status"], hint, "search")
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
    names = ["search", "orders", "invoices", "customer", "billing"]
    case("no calls at all", [], sorted(["status", *names]), "Sort the names.", *names)
