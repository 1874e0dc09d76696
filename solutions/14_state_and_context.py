"""Answers for lesson 14."""

import json
import re


def digest(points):
    measured = [(time, value) for time, value in points if value is not None]
    max_at, highest = max(measured, key=lambda point: point[1], default=(None, None))
    lowest = min((value for _, value in measured), default=None)
    missing = len(points) - len(measured)
    return {"min": lowest, "max": highest, "max_at": max_at, "missing": missing, "omitted": len(measured)}


def fit(log, limit):
    groups = {}
    for line in log:
        wording = line["level"], re.sub(r"\d+", "0", line["message"])
        groups.setdefault(wording, {**line, "count": 0})["count"] += 1
    entries = sorted(groups.values(), key=lambda entry: ["error", "warning", "info"].index(entry["level"]))
    result = {"lines": entries, "omitted": 0}
    while len(json.dumps(result)) > limit:
        result["omitted"] += entries.pop()["count"]
    return result


def remember(messages, limit):
    system, *rest = messages
    starts = [n for n, message in enumerate(rest) if message["role"] == "user"]
    start = next((n for n in starts if len(json.dumps(rest[n:])) <= limit), starts[-1])
    notice = " Earlier messages were left out."
    if start and not system["content"].endswith(notice):
        system = {**system, "content": system["content"] + notice}
    return [system, *rest[start:]]
