"""Plausible wrong answers for lesson 14: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("digest", "key=lambda point: point[1], ", "", "time of the largest"),
    (
        "digest",
        "value) for time, value in points if value is not None",
        "value or 0) for time, value in points",
        "not zero",
    ),
    ("digest", "if value is not None", "if value", "Zero is a measurement"),
    ("digest", "max(measured,", "max(measured[::-1],", "first time"),
    ("digest", "default=None", "default=0", "nothing was measured"),
    ("fit", r'r"\d+"', r'r"\d"', "of any length"),
    ("fit", 'line["level"], re.sub', "re.sub", "different levels"),
    ("fit", '["error", "warning", "info"].index(entry["level"])', 'entry["level"]', "Errors come first"),
    ("fit", '{**line, "count": 0}', "line.update(count=0) or line", "Copy a line"),
    ("fit", "> limit", ">= limit", "exactly"),
    ("fit", 'entries.pop()["count"]', "bool(entries.pop())", "not entries"),
    ("fit", "json.dumps(result)", "json.dumps(entries)", "whole result"),
    ("fit", "json.dumps(result)", "str(result)", "not str"),
    ("recover", '{event["evidence"]:', '{event["name"]:', "evidence id"),
    ("recover", ' and event["ran"]', "", "never ran"),
    ("recover", " - retries", "", "each cost an attempt"),
    ("recover", "for event in ran],", 'for event in ran if "result" in event],', "still tried"),
    ("recover", "max(limit - len(ran) - retries, 0)", "limit - len(ran) - retries", "below zero"),
]
