"""Checks for lesson 18, autonomy."""

from collections.abc import Callable
from functools import partial
from typing import Any

from course import Agent, Budget, Run
from course.classroom.checks import Answer, exercise, expect
from course.models import Request, Step, Turn, call

Stage = Callable[[dict[str, Any]], Any]


@exercise("Loop over `stages.items()` with a `try` inside. Return from the loop at the first failure.")
def run_stages(answer: Answer) -> None:
    def case(given: str, stages: dict[str, Stage], expected: Any, hint: str) -> None:
        expect(given, lambda: answer(stages), expected, hint)

    def broken(_: Any) -> None:
        raise ConnectionError("the log store is offline")

    chain: dict[str, Stage] = {"plan": lambda _: 2, "act": lambda done: done["plan"] * 3}
    case("two stages that work", chain, (None, {"plan": 2, "act": 6}), "Pass each stage the results so far, by name.")
    case("no stages", {}, (None, {}), "Start each call with an empty dict.")
    hint = "Name the stage that raised, keep the earlier results, and run no later stage."
    case("a second stage that raises", {"a": lambda _: 1, "b": broken, "c": lambda _: 3}, ("b", {"a": 1}), hint)
    case("a stage that raises KeyError", {"a": lambda done: done["x"]}, ("a", {}), "Any exception is a failure.")
    hint = "A stage that returns None has failed too, and its None is not a result."
    case("a stage that returns None", {"a": lambda _: None, "b": lambda _: 1}, ("a", {}), hint)
    hint = "An empty search is a result. Only None is a failure."
    case("stages that return [] and 0", {"a": lambda _: [], "b": lambda _: 0}, (None, {"a": [], "b": 0}), hint)
    three = chain | {"tell": lambda done: done["plan"] + done["act"]}
    hint = "A stage is given the results of all the earlier stages, not only of the last."
    case("a third stage that reads the other two", three, (None, {"plan": 2, "act": 6, "tell": 8}), hint)

    def calls_made() -> list[str]:
        made: list[str] = []

        def noting(name: str, _: Any) -> int:
            made.append(name)
            return 1

        answer({"a": partial(noting, "a"), "b": broken, "c": partial(noting, "c")})
        return made

    hint = "Call each stage once, and none after a failure."
    expect("stages a, b and c, where b raises (which of a and c were called)", calls_made, ["a"], hint)


@exercise("Keep a dict of what is left. `dataclasses.replace(budget, **left)` makes the next specialist's budget.")
def share_out(answer: Answer) -> None:
    def look(n: int) -> int:
        """Look something up."""
        return n

    def specialist(turns: int, read: int, given: list[Budget], budget: Budget) -> Run:
        def model(request: Request) -> Step:
            calls = [call("look", n=request.turn)] if request.tools and request.turn + 1 < turns else []
            return Turn("" if calls else "Done.", calls, input_tokens=read, output_tokens=10)

        given.append(budget)
        return Agent(model, [look], budget=budget).run("Go.")

    def case(turns: list[int], budget: Budget, limit: str, expected: list[float], hint: str, read: int = 90) -> None:
        def attempt() -> Any:
            given: list[Budget] = []
            runs = answer([partial(specialist, each, read, given) for each in turns], budget)
            if not isinstance(runs, list) or len(runs) != len(given) or not all(isinstance(r, Run) for r in runs):
                return "something other than a list with the run of each specialist that was called"
            return [getattr(each, limit) for each in given]

        about = f"{limit}={getattr(budget, limit)} and specialists that want {turns} turns (each one's {limit})"
        expect(about, attempt, expected, hint)

    case([2], Budget(model_calls=8), "model_calls", [7], "Keep one call back in a new Budget, and return the runs.")
    case([2, 3, 1], Budget(model_calls=8), "model_calls", [7, 5, 2], "Subtract what was spent, and keep one back once.")
    case([9, 2], Budget(model_calls=5), "model_calls", [4], "With no model call left, ask no further specialist.")
    case([2], Budget(model_calls=1), "model_calls", [], "With no model call left, ask no specialist at all.")
    case([3, 2], Budget(model_calls=5), "model_calls", [4, 1], "One model call is enough to ask a specialist.")
    case([3, 2], Budget(tool_calls=2), "tool_calls", [2, 0], "With no tool attempt left, a specialist can still reply.")
    case([3, 2], Budget(tool_calls=6), "tool_calls", [6, 4], "The tool attempts are shared too.")
    case([3, 2], Budget(tokens=5_000), "tokens", [5_000, 4_700], "The tokens are shared too. Each turn here costs 100.")
    hint = "The first specialist overspends here, by reading 9,000 tokens. Never give less than zero."
    case([1, 1], Budget(tokens=5_000), "tokens", [5_000, 0], hint, read=9_000)
    case([2, 2], Budget(tool_seconds=3), "tool_seconds", [3, 3], "Leave the budget's other limits as they are.")


@exercise("Go through `levels` in order. For each, pick out its rows, and return it at once if they are good enough.")
def lowest_level(answer: Answer) -> None:
    def case(outcomes: dict[str, str], floor: float, expected: str | None, hint: str) -> None:
        names = {"s": "solved", "h": "handed back", "m": "misled"}
        listed = {level: [names[each] for each in letters] for level, letters in outcomes.items()}
        rows = [{"level": level, "result": result} for level in reversed(listed) for result in listed[level]]
        expect(f"{listed} and floor={floor}", lambda: answer(rows, list(listed), floor), expected, hint)

    case({"one call": "sh", "loop": "ss"}, 1, "loop", "Return the first level that is good enough: at least the floor.")
    case({"one call": "sssh", "loop": "ssss"}, 0.7, "one call", "Take the lowest that will do, and not the best.")
    case({"one call": "sh", "loop": "ss"}, 0.5, "one call", "A share exactly at the floor is enough.")
    case({"one call": "sssm", "loop": "sssh"}, 0.7, "loop", "One misleading answer rules a level out.")
    case({"one call": "hh", "loop": "sh"}, 0.9, None, "When no level is good enough, return None.")
    case({"one call": "", "loop": "s"}, 0, "loop", "A level with no rows has shown nothing.")
    case({"one call": "shh", "loop": "ssh"}, 0.6, "loop", "The share is of that level's own rows, handed back or not.")
    case({"workflow": "s", "loop": "s"}, 1, "workflow", "`levels` gives the order, not the rows or the alphabet.")
