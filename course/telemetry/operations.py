"""Sort spans into operations, so that like is compared with like."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from course.telemetry.names import span_kind
from course.telemetry.spans import Tree, critical_path

SIBLINGS = 10  # This many rare paths that differ in one part are one route.

_ID = re.compile(r"'[^']*'|(?<![\w-])(?:\d+|(?=(?:[A-Za-z_-]*\d){3})[\w-]+)(?![\w-])")
_QUERY_STRING = re.compile(r"\?\w+=\S*")


class Operation(NamedTuple):
    """Redis and HTTP both have a `GET`, so a name alone says too little."""

    service: str
    kind: str  # What `span_kind` gives. A call's self time is the part that no span of the callee covers.
    peer: str  # The callee of a call, or the system of a query.
    name: str


class Work:
    """The spans of some requests, by operation. Requests are known by their top span, and kept in order of time."""

    def __init__(self, tree: Tree, tops: Iterable[int]) -> None:
        self.tree, self.tops = tree, sorted(tops, key=lambda n: tree.spans[n].start)
        self.members = {top: list(self._members(top)) for top in self.tops}
        inside = [n for each in self.members.values() for n in each]
        self.self_ms = {n: tree.self_ms(n) for n in inside}
        self.waited = {n: ms for top in self.tops for n, ms in critical_path(tree, top).items()}
        self.operation = self._operations(inside)
        self.runs = defaultdict[Operation, dict[int, list[int]]](dict)  # For each request, its spans of the operation.
        self.kinds = defaultdict[Operation, list[int]](list)  # The requests, by the operation of their top span.
        for top, spans in self.members.items():
            self.kinds[self.operation[top]].append(top)
            for n in spans:
                self.runs[self.operation[n]].setdefault(top, []).append(n)

    def children(self, n: int) -> list[int]:
        """A message's consumer is a request of its own, since the sender does not wait for it."""
        return [child for child in self.tree.children[n] if self.tree.spans[child].kind != "consumer"]

    def callees(self, n: int) -> set[str]:
        spans = self.tree.spans
        return {spans[c].service for c in self.children(n) if spans[c].kind != "client"} - {spans[n].service}

    def time(self, top: int) -> float:
        return self.tree.spans[top].start / 1e9

    def _members(self, top: int) -> Iterator[int]:
        stack = [top]
        while stack:
            yield (n := stack.pop())
            stack += self.children(n)

    def _operations(self, inside: list[int]) -> dict[int, Operation]:
        spans = self.tree.spans
        written = {n: spans[n].route if spans[n].kind == "server" else "" for n in inside}
        written = {n: route or spans[n].operation for n, route in written.items()}
        names = grouped(Counter(written.values()))
        found = {n: self._operation(n, names[written[n]]) for n in inside}
        answered = defaultdict[Operation, set[str]](set)
        callees = {n: min(called) for n in inside if found[n].kind == "call" and (called := self.callees(n))}
        for n, callee in callees.items():
            answered[found[n]].add(callee)
        for n, operation in found.items():  # A call that got no answer went where the others like it went.
            if n in callees or len(answered.get(operation, ())) == 1:
                found[n] = operation._replace(peer=callees.get(n) or min(answered[operation]))
        return found

    def _operation(self, n: int, name: str) -> Operation:
        span, parent = self.tree.spans[n], self.tree.parents[n]
        caller = span if parent is None else self.tree.spans[parent]
        kind, inner = span_kind(span), parent is not None and caller.service == span.service
        if not span.kind and inner and len(self.children(n)) == 1 == len(self.callees(n)):
            kind = "call"  # It does not say that it is a client, but all that it does is to reach another service.
        if kind == "query":  # Some drivers report a query under the database's name.
            return Operation(
                caller.service if span.calls and not caller.calls else span.service, kind, span.system, name
            )
        return Operation(span.service, kind, span.peer if kind == "call" else "", name)


def without_ids(name: str) -> str:
    """`GET /orders/1042?full=1` becomes `GET /orders/{id}`. Words such as `v2` and `oauth2` stay."""
    return _ID.sub("{id}", _QUERY_STRING.sub("", name[:300]))


def grouped(counts: Counter[str]) -> dict[str, str]:
    """The name that each name shares with its siblings. An id made of letters shows by how seldom it recurs."""
    names = {name: without_ids(name) for name in counts}
    seen = Counter[str]()
    for name, count in counts.items():
        seen[names[name]] += count
    rare = {name: list(_routes(name)) for name, count in seen.items() if count <= 2}
    siblings = Counter(route for routes in rare.values() for route in routes)
    best = {name: max(routes, key=siblings.__getitem__) for name, routes in rare.items() if routes}
    return {old: best[new] if new in best and siblings[best[new]] >= SIBLINGS else new for old, new in names.items()}


def _routes(name: str) -> Iterator[str]:
    parts = name.split("/")
    for n in range(2, len(parts)):
        yield "/".join([*parts[:n], "{id}", *parts[n + 1 :]])
