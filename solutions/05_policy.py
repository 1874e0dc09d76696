"""Answers for lesson 05."""

import re
from collections import Counter


def decide(proposed, reasons):
    if proposed == "escalate":
        reasons = [*reasons, "model_escalated"]
    kept = sorted(dict.fromkeys(reasons), key=lambda reason: reason != "security")
    return "escalate" if kept else proposed, kept


def learn_rule(examples):
    def words(text):
        return set(re.findall(r"[a-z']+", text.lower()))

    routine = Counter(word for text, kind in examples if kind == "routine" for word in words(text))
    alarming = Counter(word for text, kind in examples if kind == "security" for word in words(text))
    # A word is trusted if routine tickets use it, and security reports do not use it far more often.
    trusted = {word for word, count in routine.items() if alarming[word] <= 3 * count}
    return lambda text: words(text) <= trusted


def assemble(citations, evidence, required):
    if any(id not in evidence for id in citations):
        return None
    ids = dict.fromkeys([*required, *citations])
    return "\n\n".join(evidence[id] for id in ids) or None
