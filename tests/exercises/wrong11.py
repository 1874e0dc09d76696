"""Plausible wrong answers for lesson 11: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("advise", 'reading["queued"] > 0 and ', "", "merely idle"),
    ("advise", ">= 90", "> 90", "90% itself"),
    ("advise", ' and reading["finished"] == 0', "", "finishing its work"),
    ("advise", "reading is None", "False", "No reading"),
    ("spend", 'approval["status"] = "used"', "pass", "works once"),
    ("spend", '["arguments"] == arguments', '["arguments"]["service"] == arguments["service"]', "environment"),
    ("spend", ' and approval["requester"] == requester', "", "one requester"),
    ("spend", "now < ", "now <= ", "expired"),
    ("spend", '== "approved"', '!= "used"', "a person approved"),
    ("act_and_look", "return action, look()", 'return action, "healthy"', "what the look gave"),
    ("act_and_look", 'action = "unknown"', 'return "unknown", "unknown"', "still look"),
    ("act_and_look", 'return action, "unknown"', 'return "unknown", "unknown"', "does not undo"),
    ("act_and_look", "except TimeoutError:  #", "except Exception:  #", "only TimeoutError"),
]
