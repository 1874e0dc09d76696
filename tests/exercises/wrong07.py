"""Plausible wrong answers for lesson 07: (exercise, text of the solution, what replaces it, words of the feedback)."""

FIGURE = "comb(sum(passed), k) / comb(len(passed), k)"
WAYS = "sum(comb(tosses, heads) for heads in uneven)"

WRONG = [
    ("pass_k", FIGURE, "(sum(passed) / len(passed)) ** k", "different runs"),
    ("pass_k", FIGURE, "all(passed[:k])", "share of the runs"),
    ("pass_k", FIGURE, "1 - comb(len(passed) - sum(passed), k) / comb(len(passed), k)", "different runs"),
    ("pass_k", FIGURE, FIGURE.replace("k)", "min(k, 2))"), "Use the k"),
    ("pass_k", "in runs.values()", "in [sum(runs.values(), [])]", "each case's figure alone"),
    ("pass_k", "len(passed) < k", "len(passed) <= k", "k runs are enough"),
    ("pass_k", "len(passed) < k", "sum(passed) < k", "fewer than k passes"),
    ("pass_k", 'raise ValueError(f"Every case needs at least {k} runs.")', "continue", "too few runs"),
    ("pass_k", "comb(len(passed), k)", 'comb(len(runs["a"]), k)', "its own number"),
    ("pass_k", f"figures.append({FIGURE})", f"figures += [{FIGURE}] * len(passed)", "counts equally"),
    ("p_value", "abs(n - (tosses - n))", "n - (tosses - n)", "both directions"),
    ("p_value", "abs(mended - (tosses - mended))", "mended - (tosses - mended)", "for the worse"),
    ("p_value", ">= gap", "== gap", "more uneven"),
    ("p_value", " if before[case] != after[case]", "", "did not change"),
    ("p_value", "before[case] != after[case]", "not (before[case] and after[case])", "did not change"),
    ("p_value", WAYS, "2 * sum(comb(tosses, n) for n in range(min(mended, tosses - mended) + 1))", "above 1"),
    ("p_value", "    gap = ", "    1 / tosses\n    gap = ", "no changed case"),
    ("p_value", "before.keys() & after.keys()", "before", "only one"),
    ("p_value", "before.keys() & after.keys()", "after", "only one"),
    ("p_value", "    shared = ", "    after = dict(zip(before, after.values()))\n    shared = ", "by their keys"),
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
