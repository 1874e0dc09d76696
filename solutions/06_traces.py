"""Answers for lesson 06."""

import json


def runs_in(lines):
    runs = {}
    for line in lines:
        try:
            event = json.loads(line)
        except ValueError:
            continue
        if isinstance(event, dict) and "run" in event:
            runs.setdefault(event["run"], []).append(event)
    return runs


def time_by_step(events):
    totals = {}
    for event in events:
        if event["kind"] in ("tool", "retry", "model", "error"):
            name = event.get("name", "model")
            totals[name] = totals.get(name, 0) + event["ms"]
    return sorted(totals.items(), key=lambda pair: -pair[1])


def unanswered(events, required):
    asked, answered = set(), set()
    for event in events:
        if event["kind"] == "tool" and event["name"] in required:
            question = event["name"], json.dumps(event["arguments"], sort_keys=True)
            asked.add(question)
            result = event.get("result")
            unknown = isinstance(result, dict) and result.get("status") == "unknown"
            if event["status"] == "ok" and not unknown:
                answered.add(question)
    never_called = set(required) - {name for name, _ in asked}
    return sorted(never_called | {name for name, _ in asked - answered})
