"""Plausible wrong answers for lesson 13: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("slow_since", "streak[0]", "time", "first of the three"),
    ("slow_since", "else []", "else streak", "starts the count again"),
    ("slow_since", "value > limit", "value >= limit", "equal to the limit"),
    ("slow_since", "if value is not None:", "if (value := value or 0) >= 0:", "is not zero"),
    ("slow_since", "if value is not None:", "if value:", "Zero is a measurement"),
    ("self_time", " / 1e6", "", "return milliseconds"),
    ("self_time", "max(child.start, reached)", "max(child.start, span.start)", "overlap"),
    ("self_time", "sorted(children, key=lambda child: child.start)", "children", "no order"),
    ("self_time", "min(child.end, span.end)", "child.end", "parent's end"),
    ("self_time", "0, span.start", "0, 0", "parent's start"),
    ("self_time", "if end > start:", "if True:", "wholly"),
    ("self_time", " and each.trace == span.trace", "", "within its trace"),
    ("grew_most", "key=lambda pair: pair[1]", "key=lambda pair: usual(after, pair[0])", "largest operation"),
    ("grew_most", "return median(", "return sum(", "Use the median"),
    ("grew_most", "request.get(operation, 0)", "request[operation]", "is new"),
    ("grew_most", "for request in after for name in request", "for name in after[0]", "every request"),
    (
        "grew_most",
        "usual(after, name) - usual(before, name)",
        "abs(usual(after, name) - usual(before, name))",
        "faster",
    ),
    ("grew_most", "ms > 0", "ms >= 0", "blame nothing"),
]
