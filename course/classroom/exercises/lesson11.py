"""Checks for lesson 11, roles and approvals."""

from copy import deepcopy
from typing import Any

from course.classroom.checks import Answer, Runaway, exercise, expect


@exercise("First keep the entries that are for this very call and have not expired. Then there are three ways out.")
def permit(answer: Answer) -> None:
    call = {"tool": "restart", "arguments": {"service": "sync", "region": "eu"}, "requester": {"user": "dana"}}
    yes = {"id": "APR-1", **call, "status": "approved", "expires": 101}

    def asked(approvals: list[Any], now: int = 100) -> tuple[Any, list[Any]]:
        approvals = deepcopy(approvals)
        return answer(approvals, "restart", {"region": "eu", "service": "sync"}, {"user": "dana"}, now), approvals

    def case(approvals: list[Any], expected: tuple[Any, list[Any]], hint: str, now: int = 100) -> None:
        given = f"{call} at the time {now}, and the approvals {approvals} (what you return, and the list afterwards)"
        expect(given, lambda: asked(approvals, now), expected, hint)

    def proposes(approvals: list[Any], hint: str, now: int = 100) -> None:
        id = f"APR-{len(approvals) + 1}"
        case(approvals, (id, [*approvals, {"id": id, **call, "status": "waiting", "expires": now + 3600}]), hint, now)

    proposes([], "With no entry that fits, add a waiting one, and return its id.")
    case([yes], (None, [yes | {"status": "used"}]), 'Mark a fitting approval "used", and return None.')
    for status in ("used", "rejected"):
        proposes([yes | {"status": status}], 'Only an entry whose status is "approved" lets a call through.')
    for other in ({"tool": "delete"}, {"requester": {"user": "sam"}}, {"arguments": {"service": "sync"}}):
        for status in ("approved", "waiting"):
            proposes([yes | other | {"status": status}], "The tool, the arguments and the requester must all be equal.")
    for status in ("approved", "waiting"):
        proposes([yes | {"status": status}], "An entry has expired once `now` has reached `expires`.", now=101)
    waits, second = yes | {"status": "waiting"}, yes | {"id": "APR-2"}
    case([waits], ("APR-1", [waits]), "If the call is waiting already, return that id and add nothing.")
    hint = "Look at every entry for an approval, before you settle for one that is waiting."
    case([waits, second], (None, [waits, second | {"status": "used"}]), hint)
    case([yes, second], (None, [yes | {"status": "used"}, second]), "One call uses up one approval: the first.")
    for stale in (yes | {"status": "used"}, yes | {"status": "rejected"}, yes | {"expires": 5}, yes | {"tool": "stop"}):
        hint = "An entry that does not count must not hide a later one that does."
        case([stale, second], (None, [stale, second | {"status": "used"}]), hint)
        case([stale, waits | {"id": "APR-2"}], ("APR-2", [stale, waits | {"id": "APR-2"}]), hint)
    for arguments in ({"service": "sync", "region": "us"}, {"service": "sync", "region": "eu", "force": True}):
        proposes([yes | {"arguments": arguments}], "The arguments must be equal in every name and every value.")
    proposes([yes | {"tool": "stop"}, second | {"status": "used"}], "A new id counts every entry in the list.")

    def changed_afterwards() -> Any:
        approvals, arguments = list[Any](), {"services": ["sync"]}
        answer(approvals, "restart", arguments, "dana", 0)
        arguments["services"].append("billing")
        return approvals[0]["arguments"]

    hint = "Store a deep copy. Otherwise the call could change after a person has read it."
    expect("arguments that are changed after the proposal", changed_afterwards, {"services": ["sync"]}, hint)


@exercise("Use two try blocks, one after the other, so that a failure of either leaves the other's result alone.")
def act_and_look(answer: Answer) -> None:
    def case(act_answers: bool, after: str | None, wanted: tuple[str, str], hint: str) -> None:
        def attempt() -> dict[str, Any]:
            sent: list[int] = []

            def act() -> str:
                sent.append(1)
                if len(sent) > 20:
                    raise Runaway("more than 20 restarts")
                if not act_answers:
                    raise TimeoutError
                return "restarted"

            def look() -> str:
                if after is None:
                    raise TimeoutError
                return after if sent else "wedged"

            return {"returns": answer(act, look), "calls of act": len(sent)}

        given = f"an act that {'returns' if act_answers else 'times out'}, and a look that then "
        given += f"{f'gives {after!r}' if after else 'times out'}"
        expect(given, attempt, {"returns": wanted, "calls of act": 1}, hint)

    case(True, "healthy", ("done", "healthy"), "Act first and look afterwards. Return a pair.")
    case(True, "down", ("done", "down"), "Report what the look gave, and act only once even if it did not help.")
    case(False, "healthy", ("unknown", "healthy"), "A timeout may hide a success: do not act again, but still look.")
    case(True, None, ("done", "unknown"), "A failed look does not undo the action.")
    case(False, None, ("unknown", "unknown"), "Both can time out.")

    def refused() -> str:
        raise PermissionError

    def outcome(act: Answer, look: Answer) -> Any:
        try:
            return answer(act, look)
        except PermissionError as error:
            return error

    def raised(got: Any) -> bool:
        return isinstance(got, PermissionError)

    wanted, hint = "the same exception, not caught", "Catch only TimeoutError: a refusal is not an unknown outcome."
    expect("an act that raises PermissionError", lambda: outcome(refused, lambda: "down"), wanted, hint, raised)
    hint = "Let other exceptions from the look through as well."
    expect("a look that raises PermissionError", lambda: outcome(lambda: "restarted", refused), wanted, hint, raised)
    hint = "An act that returns is done, whatever it returns."
    expect("an act that returns None", lambda: answer(lambda: None, lambda: "down"), ("done", "down"), hint)
