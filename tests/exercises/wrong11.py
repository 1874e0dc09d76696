"""Plausible wrong answers for lesson 11: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("act_and_look", "return action, look()", 'return action, "healthy"', "what the look gave"),
    ("act_and_look", 'action = "unknown"', 'return "unknown", "unknown"', "still look"),
    ("act_and_look", 'return action, "unknown"', 'return "unknown", "unknown"', "does not undo"),
    ("act_and_look", "except TimeoutError:  #", "except Exception:  #", "only TimeoutError"),
    ("permit", 'now < entry["expires"]', 'now <= entry["expires"]', "has expired"),
    ("permit", 'entry["status"] = "used"', "pass", "Mark a fitting"),
    ("permit", "for key in call)", 'for key in ("tool", "arguments"))', "all be equal"),
    ("permit", 'entry["status"] == "approved"', 'entry["status"] != "waiting"', "Only an entry"),
    ("permit", 'entry["status"] == "waiting"', "False", "waiting already"),
    ("permit", "deepcopy(call)", "call", "deep copy"),
    ("permit", "in same:", "in same[:1]:", "every entry for an approval"),
    ("permit", "len(approvals) + 1", "min(len(approvals), 1) + 1", "counts every entry"),
    ("permit", "in approvals if", 'in approvals[: 1 if "used" in str(approvals[:1]) else None] if', "hide a later one"),
    ("permit", "now + 3600", "3600", "add a waiting one"),
    (
        "permit",
        "entry[key] == call[key]",
        '(set(entry[key]) == set(call[key]) if key == "arguments" else entry[key] == call[key])',
        "every value",
    ),
    ("act_and_look", "except TimeoutError:\n", "except Exception:\n", "from the look"),
    (
        "act_and_look",
        'act()\n        action = "done"',
        'action = "done" if act() else "unknown"',
        "whatever it returns",
    ),
]
