"""Answers for lesson 06."""

import json

from course.safety.redaction import redact


def record_event(path, event):
    line = json.dumps(redact(json.loads(json.dumps(event, default=str))))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        # The break goes first, so a torn line cannot swallow this one.
        file.write("\n" + line)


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
