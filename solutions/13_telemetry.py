"""Answers for lesson 13."""

from statistics import median


def slow_since(points, limit):
    streak = []
    for time, value in points:
        if value is not None:
            streak = [*streak, time] if value > limit else []
        if len(streak) == 3:
            return streak[0]
    return None


def self_time(span, spans):
    children = [each for each in spans if each.parent == span.id and each.trace == span.trace]
    busy, reached = 0, span.start  # Everything before `reached` has been counted.
    for child in sorted(children, key=lambda child: child.start):
        start, end = max(child.start, reached), min(child.end, span.end)
        if end > start:
            busy, reached = busy + end - start, end
    return (span.end - span.start - busy) / 1e6


def grew_most(before, after):
    if not before or not after:
        return None

    def usual(requests, operation):
        return median(request.get(operation, 0) for request in requests)

    names = dict.fromkeys(name for request in after for name in request)
    growth = {name: usual(after, name) - usual(before, name) for name in names}
    grown = [(name, ms) for name, ms in growth.items() if ms > 0]
    return max(grown, key=lambda pair: pair[1], default=None)
