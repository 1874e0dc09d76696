"""Where a request's time went. Durations cannot be added: a parent holds its children, and children overlap.

Nothing here recurses, so a trace can be as deep as it likes.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from course.telemetry.records import Span

SKEW = 0.05  # Two machines' clocks differ, so a child may seem to outlast its parent by this share of it.


def covered(intervals: Iterable[tuple[float, float]], start: float, end: float) -> float:
    """How much of start to end lies in at least one of the intervals."""
    total: float = 0
    for low, high in sorted(intervals):
        low, high = max(low, start), min(high, end)
        if high > low:
            total, start = total + high - low, high
    return total


class Tree:
    """Spans linked to their parents, each known by its place in `spans`. One with no parent there is a root."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans, places = spans, dict[tuple[str, str], int]()
        self.parents: list[int | None] = [None] * len(spans)
        for n, span in enumerate(spans):
            first = places.setdefault((span.trace, span.id), n)
            if first != n:  # Zipkin's clients give both ends of a call one id. The longer end holds the other.
                outer, inner = (first, n) if spans[first].ms >= span.ms else (n, first)
                if spans[outer].start <= spans[inner].start and spans[inner].end <= spans[outer].end:
                    self.parents[inner], places[span.trace, span.id] = outer, inner
        for n, span in enumerate(spans):
            if self.parents[n] is None and span.parent:
                self.parents[n] = places.get((span.trace, span.parent))
        self._break_cycles()
        self.roots = [n for n, parent in enumerate(self.parents) if parent is None]
        self.children: list[list[int]] = [[] for _ in spans]
        for n, parent in enumerate(self.parents):
            if parent is not None:
                self.children[parent].append(n)

    def _break_cycles(self) -> None:
        """A broken exporter can make a span its own ancestor. The longest span of such a ring becomes a root."""
        reached_from: dict[int, int] = {}
        for first in range(len(self.spans)):
            path, n = [], first
            while n not in reached_from and (parent := self.parents[n]) is not None:
                reached_from[n] = first
                path.append(n)
                n = parent
            if reached_from.get(n) == first:
                self.parents[max(path[path.index(n) :], key=lambda each: self.spans[each].ms)] = None

    def below(self, top: int) -> Iterator[tuple[int, int]]:
        """A span and all its descendants in the order of a waterfall, each with its depth."""
        stack = [(top, 0)]
        while stack:
            n, depth = stack.pop()
            yield n, depth
            stack += [(c, depth + 1) for c in sorted(self.children[n], key=lambda c: -self.spans[c].start)]

    def align(self) -> None:
        """Two machines' clocks differ. Move each service's spans, if they stick out, into the span that called them."""
        spans = self.spans = list(self.spans)
        stack = [(root, 0) for root in self.roots]
        while stack:
            n, shift = stack.pop()
            if shift:
                spans[n] = spans[n]._replace(start=spans[n].start + shift, end=spans[n].end + shift)
            by_service: dict[str, list[int]] = {}
            for child in self.children[n]:
                by_service.setdefault(spans[child].service, []).append(child)
            for service, children in by_service.items():
                moved = shift if service == spans[n].service else _shift(spans[n], [spans[c] for c in children])
                stack += [(child, moved) for child in children]

    def self_ms(self, n: int) -> float:
        span, children = self.spans[n], (self.spans[child] for child in self.children[n])
        return (span.end - span.start - covered(((c.start, c.end) for c in children), span.start, span.end)) / 1e6


def _shift(caller: Span, called: Sequence[Span]) -> int:
    """The least move that puts the called spans inside their caller. Work that was only handed over stays put."""
    start, end = min(span.start for span in called), max(span.end for span in called)
    if caller.kind == "producer" or called[0].kind == "consumer":
        return 0
    if end - start > caller.end - caller.start:
        return caller.start - start if caller.kind == "client" else 0  # The client gave up first.
    return max(caller.start - start, min(caller.end - end, 0))


def self_times(spans: Sequence[Span]) -> list[float]:
    """For each span, the milliseconds in which none of its children was running."""
    tree = Tree(spans)
    return [tree.self_ms(n) for n in range(len(spans))]


def by_operation(spans: Sequence[Span]) -> list[dict[str, Any]]:
    """Self time by service and operation, largest first. Parallel calls add up to more than the request took."""
    total, count = dict[tuple[str, str], float](), Counter((span.service, span.operation) for span in spans)
    for span, ms in zip(spans, self_times(spans), strict=True):
        total[span.service, span.operation] = total.get((span.service, span.operation), 0) + ms
    order = sorted(total, key=lambda key: (-total[key], key))
    return [{"service": s, "operation": o, "self_ms": round(total[s, o], 3), "count": count[s, o]} for s, o in order]


def critical_path(tree: Tree, top: int) -> dict[int, float]:
    """The milliseconds for which a request waited on each span. Unlike self times, these add up to the request.

    Going back from the end, the child that finished last is the one that its parent was waiting for.
    """
    spans, waited = tree.spans, {}
    stack = [(top, spans[top].start, spans[top].end)]
    while stack:
        n, start, cursor = stack.pop()
        own, latest = cursor - start, spans[n].end + SKEW * (spans[n].end - spans[n].start)
        for child in sorted(tree.children[n], key=lambda c: -spans[c].end):
            low, high = max(spans[child].start, start), min(spans[child].end, cursor)
            # Nobody waited for a child that ended later, except a client that gave up on it.
            if high > low and (spans[child].end <= latest or spans[n].kind == "client"):
                stack.append((child, low, high))
                own, cursor = own - (high - low), low
        waited[n] = own / 1e6
    return waited


def timeline(tree: Tree, top: int, limit: int = 60) -> list[dict[str, Any]]:
    """One request's first spans, timed from its start: the bars of a waterfall."""
    bars = []
    for n, depth in islice(tree.below(top), limit):
        span = tree.spans[n]
        times = {"start_ms": (span.start - tree.spans[top].start) / 1e6, "ms": span.ms, "self_ms": tree.self_ms(n)}
        named = {"service": span.service, "operation": span.operation, "depth": depth}
        bars.append(named | {name: round(ms, 3) for name, ms in times.items()})
    return bars
