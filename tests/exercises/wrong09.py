"""Plausible wrong answers for lesson 09: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("rank", "math.log(1 + len(pages) / len(holders))", "1", "rare word"),
    ("rank", " if scores[id] > 0", "", "shares no word"),
    ("rank", "(-scores[id], id)", "-scores[id]", "tie"),
    ("rank", "sorted(set(question))", "question", "however often it is asked"),
    ("replacements_first", "while current", "if current", "retired too"),
    ("replacements_first", " and current not in seen", "", "circle"),
    ("replacements_first", "list(dict.fromkeys(result))", "result", "each id once"),
    ("rank", "math.log(1 + len(pages) / len(holders))", "len(pages) / len(holders)", "math.log"),
    ("rank", "len(holders))", "sum(page.count(word) for page in pages.values()))", "not its uses"),
    ("rank", "len(pages) /", "sum(bool(set(question) & set(each)) for each in pages.values()) /", "all the pages"),
    ("rank", "len(pages) /", "6 /", "all the pages"),
    ("rank", "(-scores[id], id)", "(-scores[id], len(set(pages[id])), id)", "length of a page"),
    ("rank", "(-scores[id], id))", "(-scores[id], id))[:10]", "every page"),
    ("rank", "if word in words", 'if word in " ".join(words)', "whole words"),
    ("replacements_first", "current not in seen", "current not in seen and len(seen) < 2", "any number of links"),
    ("replacements_first", "current not in seen", "current not in seen and len(seen) < 10", "any number of links"),
    ("replacements_first", "current not in replaced_by:", "True:", "run into a circle"),
    (
        "replacements_first",
        "        if current not in replaced_by:",
        "        if current in replaced_by:\n            return ranking\n        else:",
        "pages below it",
    ),
]
