"""Checks for lesson 14, state and context."""

import json
from copy import deepcopy
from typing import Any

from course.classroom.checks import Answer, exercise, expect


@exercise("Set the measured points apart first. `max` takes a `key`, and a `default` for when there are none.")
def digest(answer: Answer) -> None:
    def case(values: list[float | None], expected: tuple[float | None, ...], hint: str) -> None:
        points = [(5 * n, value) for n, value in enumerate(values)]
        wanted = dict(zip(("min", "max", "max_at", "missing", "omitted"), expected, strict=True))
        expect(str(points), lambda: answer(points), wanted, hint)

    hint = 'Return these five keys. "max_at" is the time of the largest value, and "omitted" counts every measured one.'
    case([3, 9, 2, 3], (2, 9, 5, 0, 4), hint)
    case([3, None, 7, None], (3, 7, 10, 2, 2), 'A missing value is not zero. It counts in "missing", not in "omitted".')
    case([0, 4, 0], (0, 4, 5, 0, 3), "Zero is a measurement. Only None is missing.")
    case([1, 8, 8, 1], (1, 8, 5, 0, 4), "If the maximum comes twice, give the first time.")
    case([-4, -2], (-4, -2, 5, 0, 2), "Values can be below zero.")
    case([None, None], (None, None, None, 2, 0), "If nothing was measured, there is no minimum or maximum.")
    case([], (None, None, None, 0, 0), "A series can be empty.")


@exercise(r"Group in a dict, by the level and `re.sub(r'\d+', '0', message)`. Sort, then pop while it is too long.")
def fit(answer: Answer) -> None:
    def case(log: list[str], kept: list[tuple[int, int]], hint: str, spare: int = 500) -> None:
        """`kept` is each entry's place in the log and its count. The limit is the right answer's length and `spare`."""
        lines = [dict(zip(("level", "message"), line.split(": "), strict=True)) for line in log]
        entries = [{**lines[n], "count": count} for n, count in kept]
        wanted = {"lines": entries, "omitted": len(log) - sum(count for _, count in kept)}
        limit, passed = len(json.dumps(wanted)) + spare, deepcopy(lines)
        given = f"the lines {log}, with limit={limit}"
        expect(given, lambda: answer(passed, limit), wanted, hint)
        expect(
            f"{given} (the log afterwards)", lambda: passed, lines, "The log is the state. Copy a line to change it."
        )

    slow = ["warning: took 512 ms", "warning: took 7 ms", "warning: took 1300 ms"]
    case(["info: started"], [(0, 1)], 'Give each entry a "count", and say that 0 lines were omitted.')
    case(slow, [(0, 3)], "Lines that differ only in their numbers, of any length, are one entry: the first of them.")
    case([slow[0], "warning: disk full", slow[1]], [(0, 2), (1, 1)], "Alike lines may be apart. Keep the first order.")
    case(
        ["warning: disk full", *slow],
        [(0, 1), (1, 3)],
        "Within a level, what appeared first comes first, however rare.",
    )
    case(["error: retry 1", "warning: retry 2"], [(0, 1), (1, 1)], "Lines of different levels are not alike.")
    mixed = ["info: started", *slow, "error: cache down"]
    case(mixed, [(4, 1), (1, 3), (0, 1)], "Errors come first, then warnings, then info.")
    case(mixed, [(4, 1), (1, 3), (0, 1)], "A result of exactly `limit` characters fits.", spare=0)
    case(mixed, [(4, 1), (1, 3)], "Drop entries from the end until the JSON fits.", spare=20)
    case(mixed, [(4, 1)], '"omitted" counts lines of the log, not entries.', spare=20)
    just_short = len(json.dumps({"level": "info", "message": "started", "count": 1})) + 1
    case(mixed, [(4, 1), (1, 3)], "Measure the whole result, with its keys and brackets.", spare=just_short)
    case(["error: " + "very " * 20 + "long", "info: up"], [], "If the first entry cannot fit, all are dropped.", 60)
    hint = "Measure with json.dumps, not str: a quotation mark takes two characters in JSON."
    case(['error: no "a"'], [], hint, len(json.dumps({"level": "error", "message": 'no "a"', "count": 1})) - 1)
    just_short = len(json.dumps({"level": "warning", "message": "slow", "count": 1})) + 1
    hint = 'Bring "omitted" up to date before you measure: its digits take room too.'
    case(["error: down", "warning: slow", *["info: up"] * 10], [(0, 1)], hint, just_short)
    case([], [], "An empty log has no entries, and omits nothing.")


@exercise("List the places of the user messages. Take the first from which the rest fits, or else the last.")
def remember(answer: Answer) -> None:
    notice = " Earlier messages were left out."
    system = {"role": "system", "content": "Be brief."}
    told = {**system, "content": f"Be brief.{notice}"}
    roles = ["user", "assistant", "user", "assistant", "tool", "assistant", "user"]
    rest = [{"role": role, "content": f'Say "{number}".'} for number, role in enumerate(roles)]

    def case(limit: int, expected: list[Any], hint: str, first: Any = system, after: Any = rest) -> None:
        messages = deepcopy([first, *after])
        given = f"{messages} and the limit {limit}"
        expect(given, lambda: answer(messages, limit), expected, hint)
        expect(f"{given} (the list afterwards)", lambda: messages, [first, *after], "Leave the messages as they were.")

    def size(start: int) -> int:
        return len(json.dumps(rest[start:]))

    case(10_000, [system, *rest], "If it all fits, keep it all, and add no notice.")
    case(size(0), [system, *rest], "What is exactly at the limit fits, and the system message does not count.")
    case(size(2), [told, *rest[2:]], "Drop the oldest messages, keep the system message, and add the notice to it.")
    case(size(4), [told, *rest[6:]], "Cut only just before a user message, or a result would lose its call.")
    case(size(2) - 1, [told, *rest[6:]], "Measure the kept messages as one list, with json.dumps.")
    case(5, [told, *rest[6:]], "Keep the newest user message, and what follows it, even if that is too long.")
    case(5, [told, *rest[2:6]], "Keep all that follows the newest user message, too.", after=rest[:6])
    case(5, [system, *rest[2:6]], "If nothing was dropped, add no notice.", after=rest[2:6])
    case(size(2), [told, *rest[2:]], "The notice may be there from last time. Do not add it twice.", first=told)
    case(10_000, [told, *rest], "A notice from last time is still true, so it stays.", first=told)
