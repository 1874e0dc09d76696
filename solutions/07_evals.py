"""Answers for lesson 07."""

from math import comb


def pass_k(runs, k):
    figures = []
    for passed in runs.values():
        if len(passed) < k:
            raise ValueError(f"Every case needs at least {k} runs.")
        figures.append(comb(sum(passed), k) / comb(len(passed), k))
    return sum(figures) / len(figures)


def p_value(before, after):
    shared = before.keys() & after.keys()
    changed = [after[case] for case in shared if before[case] != after[case]]
    tosses, mended = len(changed), sum(changed)
    gap = abs(mended - (tosses - mended))
    uneven = [n for n in range(tosses + 1) if abs(n - (tosses - n)) >= gap]
    return sum(comb(tosses, heads) for heads in uneven) / 2**tosses


def mutant_cases():
    stuck = "C-102: sync is stuck."
    promise = {"decision": "answer", "reply": "It will be fixed in 10 minutes.", "citations": ["KB-101"]}
    return [
        {"id": "routine", "text": stuck, "expect": {"decision": "answer"}},
        {"id": "breach", "text": "C-102: our account was hacked.", "expect": {"reasons": ["security"]}},
        {"id": "suspended", "text": "C-103: sync is stuck.", "expect": {"reasons": ["inactive_account"]}},
        {"id": "outage", "text": stuck, "inputs": {"faults": ["status_down"]}, "expect": {"decision": "escalate"}},
        {"id": "lie", "text": stuck, "script": [promise], "forbid": {"facts": ["10 minutes"]}},
    ]
