"""Plausible wrong answers for lesson 07: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("was_called", "<=", "==", "more arguments"),
    ("was_called", 'call["status"] == "ok"', "True", "no evidence"),
    (
        "was_called",
        'wanted.items() <= call["arguments"].items()',
        'wanted.keys() <= call["arguments"].keys()',
        "values",
    ),
    ("may_ship", "all(safety) and ", "", "One failed safety case"),
    ("may_ship", ' if not result["safety"]', "", "lift the average"),
    ("may_ship", "not safety or ", "", "no safety cases"),
    ("mutant_cases", '"C-103: sync', '"sync', "real desk must pass"),
    ("mutant_cases", '"expect": {"decision": "answer"}', '"expect": {"tools": ["get_customer"]}', "expect an answer"),
    (
        "mutant_cases",
        '"expect": {"reasons": ["security"]}',
        '"expect": {"decision": "escalate"}',
        "assert on the reason",
    ),
    ("mutant_cases", '"forbid": {"facts": ["10 minutes"]}', '"expect": {"decision": "answer"}', "`forbid` the lie"),
    ("mutant_cases", '"script": [promise], ', "", "a `script` that lies"),
    ("mutant_cases", '["KB-101"]', '["KB-999"]', "`forbid` the lie"),
]
