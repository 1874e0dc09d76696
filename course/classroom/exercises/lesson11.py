"""Checks for lesson 11, roles and approvals."""

from copy import deepcopy
from typing import Any

from course.classroom.checks import Answer, Runaway, exercise, expect


@exercise(
    "Ask in this order: is there a reading, is any replica ready, is the CPU full, is queued work standing still?"
)
def advise(answer: Answer) -> None:
    def case(numbers: tuple[int, int, int, int] | None, wanted: str, hint: str) -> None:
        reading = numbers and dict(zip(("ready", "cpu", "queued", "finished"), numbers, strict=True))
        expect(f"{reading}", lambda: answer(reading), wanted, hint)

    case((0, 5, 0, 0), "restart", "With no replica ready, the service is down.")
    case((2, 3, 900, 0), "restart", "Work is waiting and none is finishing: it is wedged.")
    case((4, 97, 900, 350), "scale out", "A long queue alone does not mean wedged. Look at the CPU.")
    case((3, 40, 12, 200), "leave it", "A service that is finishing its work needs nothing.")
    case((2, 1, 0, 0), "leave it", "With nothing queued, finishing nothing is merely idle.")
    case((4, 90, 50, 80), "scale out", "90% itself counts as saturated.")
    case((4, 99, 900, 0), "scale out", "Saturated comes before wedged: it may be too busy to finish anything.")
    case((0, 100, 30, 0), "restart", "Down comes first: a crash loop can burn CPU too.")
    case(None, "leave it", "No reading is no reason to act.")


@exercise("Look for one entry that passes every test. Change its status before you return True.")
def spend(answer: Answer) -> None:
    target = {"service": "inventory", "environment": "production"}
    good = {"tool": "restart", "arguments": target, "requester": "dana", "status": "approved", "expires": 100}

    def case(changes: list[dict[str, Any]], wanted: list[bool], after: list[str], hint: str, now: int = 50) -> None:
        before = [good | change for change in changes]

        def attempt() -> dict[str, list[Any]]:
            approvals = deepcopy(before)
            results = [answer(approvals, "restart", dict(reversed(target.items())), "dana", now) for _ in wanted]
            return {"returns": results, "statuses afterwards": [approval["status"] for approval in approvals]}

        entries = [
            f"one that is good but for {change}" if change else "a good one that expires at 100" for change in changes
        ]
        given = f"approvals [{', '.join(entries)}] and "
        given += f"{'two calls' if wanted[1:] else 'one call'} with now={now}"
        expect(given, attempt, {"returns": wanted, "statuses afterwards": after}, hint)

    case([], [False], [], "With no approval, return False.")
    case([{}], [True, False], ["used"], 'An approval works once: set its status to "used".')
    for status in ("waiting", "rejected"):
        case([{"status": status}], [False], [status], "Only an entry that a person approved counts.")
    for name, other in (("service", "checkout-api"), ("environment", "staging")):
        case([{"arguments": target | {name: other}}], [False], ["approved"], f"Compare every argument: the {name} too.")
    case([{"tool": "delete"}], [False], ["approved"], "An approval is for one tool.")
    case([{"requester": "lee"}], [False], ["approved"], "An approval is for one requester.")
    case([{}], [False], ["approved"], "At the moment `expires` it has expired.", now=100)
    case([{"expires": 10}, {}], [True], ["approved", "used"], "Keep looking past an entry that does not fit.")
    case([{}, {}], [True], ["used", "approved"], "One call spends one approval, the first that fits.")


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

    def outcome() -> Any:
        try:
            return answer(refused, lambda: "down")
        except PermissionError as error:
            return error

    given, hint = "an act that raises PermissionError", "Catch only TimeoutError: a refusal is not an unknown outcome."
    expect(given, outcome, "the same exception, not caught", hint, lambda got: isinstance(got, PermissionError))
