"""Plausible wrong answers for lesson 18: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("run_stages", "result is None", "not result", "empty search"),
    ("run_stages", "result is None", "False", "has failed too"),
    ("run_stages", "except Exception", "except OSError", "Any exception"),
    ("share_out", "budget.model_calls - 1", "budget.model_calls", "Keep one"),
    ("share_out", "amount - runs[-1].spent[name]", "amount", "Subtract"),
    ("share_out", ', "tokens": budget.tokens', "", "tokens are shared"),
    ("share_out", '["model_calls"] < 1', '["model_calls"] < 0', "no further specialist"),
    ("share_out", "max(0, amount - runs[-1].spent[name])", "amount - runs[-1].spent[name]", "less than zero"),
    ("share_out", "replace(budget, **left)", "type(budget)(**left)", "other limits"),
    ("lowest_level", '"misled" not in results and ', "", "misleading"),
    ("lowest_level", "in levels:", "in reversed(levels):", "lowest"),
    ("lowest_level", ">= floor", "> floor", "good enough"),
    ("run_stages", "stage(done)", "stage(dict(list(done.items())[-1:]))", "not only of the last"),
    ("run_stages", "done[name] = result", "done[name] = stage(done)", "each stage once"),
    ("share_out", '["model_calls"] < 1', '["model_calls"] <= 1', "One model call is enough"),
    ("share_out", 'left["model_calls"] < 1', "min(left.values()) < 1", "can still reply"),
    ("lowest_level", "in levels:", "in sorted(levels):", "lowest"),
    ("lowest_level", "len(results)", "len(rows)", "good enough"),
]
