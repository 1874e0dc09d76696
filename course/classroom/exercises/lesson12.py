"""Checks for lesson 12, MCP."""

import json
from typing import Any

from course.classroom.checks import Answer, exercise, expect


@exercise("Build a new dict from the keys that may go out, and put json.dumps of it in the text.")
def to_result(answer: Answer) -> None:
    def case(event: dict[str, Any], shown: dict[str, Any], failed: bool, hint: str) -> None:
        event = {"run": "run-1", "name": "restart", **event}

        def read() -> dict[str, Any]:
            result = answer(event)
            (part,) = result["content"]
            return {"type": part["type"], "JSON in the text": json.loads(part["text"]), "isError": result["isError"]}

        expect(f"{event}", read, {"type": "text", "JSON in the text": shown, "isError": failed}, hint)

    fine, denied = {"status": "ok", "result": {"up": True}}, {"status": "permission_denied", "error": "Not you."}
    case(fine, fine, False, "The text is JSON that holds the status and the result, and none of the other keys.")
    case(denied, denied, True, "A refusal is an error, and the client needs its reason.")
    empty = {"status": "ok", "result": []}
    case(empty, empty, False, "An empty result is still a result.")
    late = {"status": "outcome_unknown", "error": "No answer."}
    case(late, late, True, "Any status but the two good ones is an error.")
    paused = {"status": "awaiting_approval", "error": "Not done."}
    proposal = {"proposal": {"approval": "APR-1", "reply": "May I?"}}
    case(paused | proposal, paused | {"approval": "APR-1"}, False, "A proposal is no error, and its id goes out.")
    case(fine | {"shard": 7}, fine, False, "Pick the keys that may go out. A list of keys to remove misses a new one.")
    nothing = {"status": "ok", "result": None}
    case(nothing, nothing, False, "A tool may return None, and that is its result.")
    for status in ("refused", "failed", "overheated"):
        bad = {"status": status, "error": "No."}
        case(bad, bad, True, "List the two good statuses, so that one you have never seen is an error.")


@exercise("Deal with a missing id first. Then branch on the method, and read only `name` and `arguments` from params.")
def respond(answer: Answer) -> None:
    listing = [{"name": "status"}]

    def case(message: dict[str, Any], wanted: dict[str, Any] | None, uses: list[Any], hint: str) -> None:
        def attempt() -> dict[str, Any]:
            used = []

            def use(name: str, arguments: Any) -> dict[str, Any]:
                used.append((name, arguments))
                return {"from": name}

            reply = answer({"jsonrpc": "2.0", **message}, listing, use)
            if reply and isinstance(reply.get("error", {}).get("message"), str):  # Its wording is the learner's own.
                reply = reply | {"error": reply["error"] | {"message": "..."}}
            return {"reply": reply, "calls of use": used}

        expected = wanted and {"jsonrpc": "2.0", "id": message["id"], **wanted}
        expect(f"{message}", attempt, {"reply": expected, "calls of use": uses}, hint)

    def error(code: int) -> dict[str, Any]:
        return {"error": {"code": code, "message": "..."}}

    def calling(**params: Any) -> dict[str, Any]:
        return {"id": "a", "method": "tools/call", "params": params}

    tools, done, x = {"result": {"tools": listing}}, {"result": {"from": "status"}}, {"service": "x"}
    case({"id": 1, "method": "tools/list"}, tools, [], "A reply repeats the id. A message need not have params.")
    case(calling(name="status", arguments=x), done, [("status", x)], "The result is whatever `use` returns.")
    case(calling(name="status"), done, [("status", {})], "Arguments can be left out.")
    case({"id": 0, "method": "tools/list"}, tools, [], "0 is an id like any other.")
    case({"method": "tools/call", "params": {"name": "status"}}, None, [], "With no id, say nothing and run nothing.")
    case({"id": 2, "method": "approve"}, error(-32601), [], "An unknown method gets a code and a message.")
    case(calling(), error(-32602), [], "A call with no name gets an error, and must not crash the server.")
    case({"id": 3, "method": "tools/call"}, error(-32602), [], "A call may come with no params at all.")
    case(calling(name="wipe"), {"result": {"from": "wipe"}}, [("wipe", {})], "Leave unknown tools to the dispatcher.")
    claim = calling(name="status", arguments=x, _meta={"role": "sre"})
    case(claim, done, [("status", x)], "Pass on the name and the arguments, and nothing else.")
    for method in ("tools/list", "notifications/initialized"):
        case({"method": method}, None, [], "A notification gets no reply, whatever its method.")
    other = calling(name="status") | {"method": "tools/delete"}
    case(other, error(-32601), [], "Only tools/call runs a tool, whatever the params hold.")
    listing.append({"name": "restart"})
    case({"id": 4, "method": "tools/list"}, tools, [], "List every tool that you are given.")


@exercise("For each call, fill a dict with every way's status. Keep it if its values are not all the same.")
def disagreements(answer: Answer) -> None:
    def strict(name: str, arguments: dict[str, Any]) -> str:
        return "denied" if name == "restart" or "role" in arguments else "ok"

    def lax(name: str, arguments: dict[str, Any]) -> str:
        return "ok"

    def fragile(name: str, arguments: dict[str, Any]) -> str:
        raise KeyError(name) if name == "restart" else RuntimeError(name)

    def greedy(name: str, arguments: dict[str, Any]) -> str:
        arguments.pop("role", None)
        return "ok"

    def case(ways: dict[str, Any], calls: list[Any], wanted: list[dict[str, str]], hint: str) -> None:
        given = f"ways { ({label: way.__name__ for label, way in ways.items()}) } and calls {calls}"
        expect(given, lambda: answer(ways, calls), wanted, hint)

    read, write = ("read", dict[str, Any]()), ("restart", dict[str, Any]())
    row = {"tool": "restart", "a": "denied", "b": "ok"}
    case({"a": strict, "b": lax}, [write, read, write], [row, row], "Give one row for each call on which they differ.")
    case({"a": strict, "b": strict}, [read, write], [], "Ways that agree give no row, even when both refuse.")
    case({"a": strict, "c": strict, "b": lax}, [write], [row | {"c": "denied"}], "There can be more than two ways.")
    case({"a": fragile, "b": lax}, [write], [row | {"a": "crashed"}], 'An exception is the status "crashed".')
    crashed = row | {"tool": "read", "a": "crashed"}
    case({"a": fragile, "b": lax}, [read], [crashed], "A way can raise any kind of exception.")
    claim = [("read", {"role": "sre"})]
    case({"b": greedy, "a": strict}, claim, [row | {"tool": "read"}], "Give each way its own copy of the arguments.")
    middle = {"a": strict, "b": lax, "c": strict}
    case(middle, [write], [row | {"c": "denied"}], "Compare all the ways: the odd one may be in the middle.")
    case({"a": fragile, "b": fragile}, [write], [], "Ways that all crash have the same status, so they agree.")
    rows = [row | {"a": "crashed"}, crashed]
    case({"a": fragile, "b": lax}, [write, read], rows, "Go on after a crash, and keep the rows in the calls' order.")
