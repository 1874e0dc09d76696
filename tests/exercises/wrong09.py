"""Plausible wrong answers for lesson 09: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("rank", "math.log(1 + len(pages) / len(holders))", "1", "rare word"),
    ("rank", " if scores[id] > 0", "", "shares no word"),
    ("rank", "(-scores[id], id)", "-scores[id]", "tie"),
    ("rank", "sorted(set(question))", "question", "however often it is asked"),
    ("cites_only_what_it_read", 'run.results("search")', 'run.results("search")[:1]', "every search"),
    ("cites_only_what_it_read", "id not in read", "id not in str(run.evidence)", "Compare ids"),
    ("cites_only_what_it_read", 'draft.decision == "answer" and ', "", "Only an answer"),
    ("replacements_first", "while current", "if current", "retired too"),
    ("replacements_first", " and current not in seen", "", "circle"),
    ("replacements_first", "list(dict.fromkeys(result))", "result", "each id once"),
    ("rank", "math.log(1 + len(pages) / len(holders))", "len(pages) / len(holders)", "math.log"),
    ("rank", "len(holders))", "sum(page.count(word) for page in pages.values()))", "not its uses"),
    (
        "cites_only_what_it_read",
        "if id not in read",
        'if id not in read and draft.decision == "answer"',
        "whatever the decision",
    ),
]
