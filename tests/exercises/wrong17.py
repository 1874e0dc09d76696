"""Plausible wrong answers for lesson 17: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("same_amount", "0.005 * abs(actual)", "0.005", "not a fixed amount"),
    ("same_amount", "abs(value - actual)", "value - actual", "too low"),
    ("same_amount", "in_ms[unit] / in_ms[actual_unit]", "in_ms[actual_unit] / in_ms[unit]", "one unit"),
    ("same_amount", "unit != actual_unit", "False", "Only units of time"),
    ("same_amount", "<= 0.005 * abs(actual)", "/ abs(actual) <= 0.005", "rather than dividing"),
    ("same_amount", "abs(actual)", "actual", "never negative"),
    ("recompute", '.get("rows", [])', '["rows"]', "no rows"),
    ("recompute", "items() <= row", "items() == row", "enough labels"),
    ("recompute", "len(fitting) != 1", "not fitting", "Two rows"),
    ("recompute", "value is not None", "value", "A zero is a sample"),
    ("recompute", "time <= end", "time < end", "both ends"),
    ("recompute", 'fitting[0]["unit"]', "claim.unit", "row's own unit"),
    ("status_after", ' and result.get("found")', "", "empty search"),
    ("status_after", 'result.get("kind") == needs and ', "", "wrong kind"),
    ("status_after", "needs in tried", "tried", "not tried"),
    ("status_after", ".strip()", "", "not blank"),
]
