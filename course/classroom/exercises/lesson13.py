"""Checks for lesson 13, telemetry."""

from math import isclose

from course.classroom.checks import Answer, exercise, expect
from course.telemetry import Span


@exercise("Keep the times of the current streak. A low value empties it, and a missing one leaves it as it is.")
def slow_since(answer: Answer) -> None:
    def case(values: list[float | None], expected: int | None, hint: str, limit: float = 4) -> None:
        points = [(5 * n, value) for n, value in enumerate(values)]
        expect(f"{points}, with limit={limit}", lambda: answer(points, limit), expected, hint)

    case([2, 2, 6, 6, 6, 6], 10, "Return the time of the first of the three, not its place in the list or the third.")
    case([2, 9, 2, 6, 6, 2, 6, 6, 6], 30, "A value that is not above the limit starts the count again.")
    case([2, 2, 6, 6], None, "Two high values are not yet three.")
    case([2, 6, 6, 6], 5, "The three may be the last three.")
    case([4, 4, 4, 5, 5, 5], 15, "A value equal to the limit is not above it.")
    case([2, 6, None, 6, None, 6], 5, "A missing value is not zero, so it does not interrupt the three.")
    case([2, None, 6, None, 6, 2], None, "A missing value is not high either. Skip it.")
    case([0, 2, 2, 2], 5, "Use the limit that you are given.", limit=1)
    case([6, 6, 6, 2, 9, 9, 9, 9], 0, "Return the start of the first slowdown, even if a later one is worse.")
    case([6, 6, 0, 6], None, "Zero is a measurement. Only None is missing.")
    case([], None, "With no samples there is no such time.")


@exercise("Sort the children by start. Remember how far you have counted, and count only what lies beyond that.")
def self_time(answer: Answer) -> None:
    def span(id: str, parent: str, start: float, end: float, trace: str = "a") -> Span:
        return Span(trace, id, parent, "shop", id, round(start * 1e6), round(end * 1e6))

    def case(children: list[tuple[float, float]], expected: float, hint: str, *others: Span, and_: str = "") -> None:
        parent = span("parent", "", 100, 200)
        spans = [*(span(f"child {n}", "parent", *times) for n, times in enumerate(children)), parent, *others]
        given = f"a span from 100 to 200 ms, with children at {children}{and_}"
        expect(given, lambda: answer(parent, spans), f"{expected:g}", hint, lambda got: isclose(got, expected))

    case([], 100, "With no children it is all self time. Start and end are in nanoseconds; return milliseconds.")
    case([(110, 130), (150, 180)], 50, "Take away the time that the children cover, and not the gap between them.")
    case([(110, 160), (130, 170)], 40, "Where children overlap, that time is taken away once.")
    case([(110, 190), (120, 130), (140, 150)], 20, "A child may lie wholly within another, and then adds nothing.")
    case([(150, 180), (110, 130)], 50, "The spans come in no order. Sort them.")
    case([(190, 240)], 90, "Count a child only up to its parent's end.")
    case([(80, 120)], 80, "Count a child only from its parent's start.")
    case([(210, 240), (20, 50)], 100, "A child wholly outside its parent takes nothing away.")
    case([(100, 199.5)], 0.5, "Do not round: many spans are shorter than a millisecond.")
    hint = "Only the span's own children count."
    case([(110, 120)], 90, hint, span("late", "child 0", 115, 160), and_=", and a grandchild from 115 to 160")
    hint = "An id means something only within its trace."
    case([], 100, hint, span("x", "parent", 110, 150, "b"), and_=", and a span of another trace with that parent id")
    long = [span("parent", "", 0, 36_000_000), span("child", "parent", 1_000, 35_999_000)]
    hint = "Work from the children's starts and ends. A long span has too many instants to visit each one."
    given = "a span of ten hours, with a child that covers all but its first and last second"
    expect(given, lambda: answer(long[0], long), "2000", hint, lambda got: isclose(got, 2000))


@exercise("For each operation, take the median of `request.get(operation, 0)` on each side, and subtract.")
def grew_most(answer: Answer) -> None:
    Requests = list[dict[str, int]]

    def case(before: Requests, after: Requests, expected: tuple[str, int] | None, hint: str) -> None:
        expect(f"before={before} and after={after}", lambda: answer(before, after), expected, hint)

    def each(operation: str, *times: int) -> Requests:
        return [{operation: ms} for ms in times]

    case(each("query", 10), each("query", 40), ("query", 30), "Return a tuple: the operation, and after less before.")
    hint = "The largest operation need not be the one that grew most."
    case([{"query": 500, "wait": 10}], [{"query": 510, "wait": 90}], ("wait", 80), hint)
    hint = "Compare milliseconds, not ratios: ten times almost nothing delays nobody."
    case([{"wait": 1, "query": 100}], [{"wait": 10, "query": 200}], ("query", 100), hint)
    hint = "Use the median, so that neither one freak request nor the number of requests decides."
    case(each("query", 10, 10, 10), each("query", 20, 900, 20, 20, 20), ("query", 10), hint)
    hint = "Use the median of the earlier requests too: one of them may be a freak."
    case(each("query", 900, 10, 10, 10, 2), each("query", 40), ("query", 30), hint)
    hint = "An operation that is new took 0 ms before."
    case([{"query": 10}], [{"query": 15, "audit": 70}], ("audit", 70), hint)
    hint = "A request that never ran an operation counts as 0 in its median."
    case(each("query", 10), [{"query": 15, "audit": 70}, *each("query", 15, 15)], ("query", 5), hint)
    hint = "An earlier request that never ran an operation counts as 0 too."
    case([{"audit": 70}, *each("query", 15, 15)], each("audit", 70), ("audit", 70), hint)
    hint = "Look for operations in every request, not only in the first."
    case(each("query", 10), [{"query": 10}, *each("audit", 70, 70)], ("audit", 70), hint)
    hint = "An operation that got faster has not grown, however large the change."
    case([{"query": 500, "wait": 10}], [{"query": 20, "wait": 40}], ("wait", 30), hint)
    case([{"query": 50, "wait": 5}], [{"query": 20, "wait": 5}], None, "If nothing grew, blame nothing.")
    case([], each("query", 40), None, "With no requests on one side, there is nothing to compare.")
    case(each("query", 40), [], None, "With no requests on one side, there is nothing to compare.")
