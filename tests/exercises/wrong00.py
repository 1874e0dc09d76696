"""Plausible wrong answers for lesson 00: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("route", '"security" in run.reasons', 'run.reasons == ["security"]', "several reasons"),
    ("route", 'run.decision == "escalate"', 'run.decision != "answer"', "A question goes back"),
    ("route", '"security" in run.reasons', 'run.decision == "security"', "test for it first"),
    ("needs_manager", "any(", "all(", "One service in trouble"),
    ("needs_manager", '!= "operational"', '== "degraded"', "Anything other than"),
    ("needs_manager", '.get("plan")', '["plan"]', "unknown customer"),
    ("needs_manager", " and in_trouble", "", "every service is working"),
]
