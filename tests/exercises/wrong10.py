"""Plausible wrong answers for lesson 10: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("best_threshold", "penalty * wrong", "wrong", "by the penalty"),
    ("best_threshold", "[*answerable, math.inf]", "answerable", "refuse everything"),
    ("best_threshold", "[*answerable, math.inf]", "range(20)", "any scale"),
    ("coverage", "set(question)", "question", "asked twice"),
    ("coverage", " if total else 0.0", "", "no terms"),
    ("coverage", "total = sum(rarity(term) for term in wanted)", "total = len(wanted)", "share of the question"),
    ("best_threshold", "math.inf", "1000", "however high"),
    ("best_threshold", "*answerable,", "*sorted(answerable)[1:],", "equals it"),
    ("best_threshold", "penalty * wrong", "max(penalty, 1.1) * wrong", "less than 1"),
    ("best_threshold", "for score in answerable)", "for score in set(answerable))", "separate questions"),
    ("best_threshold", "score >= threshold", "score > threshold", "equal scores"),
    ("coverage", "/ total if", "/ max(total, 1) if", "can be small"),
    ("coverage", "if term in passage", 'if term in " ".join(passage)', "whole terms"),
]
