"""Plausible wrong answers for lesson 06: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("runs_in", "continue", "break", "Carry on"),
    ("runs_in", "continue", "raise", "torn line"),
    ("runs_in", 'isinstance(event, dict) and "run" in event', "event", "not always an event"),
    ("time_by_step", '"retry", ', "", "failed attempt"),
    ("time_by_step", "-pair[1]", "pair[1]", "largest"),
    ("time_by_step", "totals.get(name, 0) + ", "", "Add up"),
    ("unanswered", 'json.dumps(event["arguments"], sort_keys=True)', "None", "Login says nothing"),
    ("unanswered", ", sort_keys=True", "", "same question"),
    ("unanswered", " and not unknown", "", "Unknown is no answer"),
    ("unanswered", "never_called | ", "", "Never called"),
]
