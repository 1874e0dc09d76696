"""Plausible wrong answers for lesson 11: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("advise", 'reading["queued"] > 0 and ', "", "merely idle"),
    ("advise", ">= 90", "> 90", "90% itself"),
    ("advise", ' and reading["finished"] == 0', "", "finishing its work"),
    ("advise", "reading is None", "False", "No reading"),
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
]
