"""Plausible wrong answers for lesson 05: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("decide", '"escalate" if kept else proposed', "proposed", "cannot overrule"),
    ("decide", "if kept else proposed", 'if kept else "answer"', "whichever it is"),
    ("decide", 'reason != "security"', '(reason != "security", reason)', "beside the rules"),
    ("decide", "dict.fromkeys(reasons)", "reasons", "once"),
    ("learn_rule", " if alarming[word] <= 3 * count", "", "Do not trust those"),
    ("learn_rule", "alarming[word] <= 3 * count", "not alarming[word]", "Too strict"),
    ("learn_rule", "lambda text: words(text) <= trusted", "trusted", "Return a function"),
    ("called_healthy", 'statuses.get(service) != "operational"', 'statuses.get(service) == "degraded"', "Unknown"),
    ("called_healthy", 're.split(r"[.!?]", reply.lower())', "[reply.lower()]", "each sentence"),
    ("called_healthy", '"not" not in words', '"not" not in sentence', "Another"),
    ("called_healthy", 're.findall(r"\\w+", sentence)', "sentence.split()", "comma"),
]
