"""Plausible wrong answers for lesson 06: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("runs_in", "continue", "break", "Carry on"),
    ("runs_in", "continue", "raise", "torn line"),
    ("runs_in", 'isinstance(event, dict) and "run" in event', "event", "not always an event"),
    ("unanswered", 'json.dumps(event["arguments"], sort_keys=True)', "None", "Login says nothing"),
    ("unanswered", ", sort_keys=True", "", "same question"),
    ("unanswered", " and not unknown", "", "Unknown is no answer"),
    ("unanswered", "never_called | ", "", "Never called"),
    ("record_event", '"a"', '"w"', "Append"),
    ("record_event", '"\\n" + line', 'line + "\\n"', "torn line"),
    ("record_event", "parents=True, ", "", "folders"),
    ("record_event", "redact(", "(", "Redact the event"),
    ("record_event", ", default=str", "", "cannot carry"),
    (
        "record_event",
        "json.dumps(redact(json.loads(json.dumps(event, default=str))))",
        "json.dumps(redact(event), default=str)",
        "text first",
    ),
]
