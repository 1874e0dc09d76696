"""Plausible wrong answers for lesson 05: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("decide", '"escalate" if kept else proposed', "proposed", "cannot overrule"),
    ("decide", "if kept else proposed", 'if kept else "answer"', "whichever it is"),
    ("decide", 'reason != "security"', '(reason != "security", reason)', "beside the rules"),
    ("decide", "dict.fromkeys(reasons)", "reasons", "once"),
    ("learn_rule", " if alarming[word] <= 3 * count", "", "Do not trust those"),
    ("learn_rule", "alarming[word] <= 3 * count", "not alarming[word]", "Too strict"),
    ("learn_rule", "lambda text: words(text) <= trusted", "trusted", "Return a function"),
    ("assemble", "[*required, *citations]", "[*citations, *required]", "comes first"),
    ("assemble", "[*required, *citations]", "citations", "cited or not"),
    ("assemble", "dict.fromkeys([*required, *citations])", "[*required, *citations]", "once"),
    ("assemble", "[*required, *citations]", "[*required, *sorted(citations)]", "order of the citations"),
    ("assemble", "        return None", "        citations = [id for id in citations if id in evidence]", "just skip"),
    ("assemble", " or None", "", "empty reply"),
]
