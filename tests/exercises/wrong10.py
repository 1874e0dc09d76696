"""Plausible wrong answers for lesson 10: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("best_threshold", "penalty * wrong", "wrong", "by the penalty"),
    ("best_threshold", "[*answerable, math.inf]", "answerable", "refuse everything"),
    ("best_threshold", "[*answerable, math.inf]", "range(20)", "any scale"),
    ("coverage", "set(question)", "question", "asked twice"),
    ("coverage", " if total else 0.0", "", "no terms"),
    ("coverage", "total = sum(rarity(term) for term in wanted)", "total = len(wanted)", "share of the question"),
    ("foreign_names", "[1:]", "", "first word"),
    ("foreign_names", ' and word != "I"', "", "not a name"),
    ("foreign_names", "not in known", "not in document.lower()", "whole words"),
    ("foreign_names", "word[0].isupper()", "word.istitle()", "first letter"),
    ("foreign_names", 'r"\\w+", sentence', 'r"[\\w\']+", sentence', "apostrophe"),
]
