"""Answers for lesson 10."""

import math
import re


def best_threshold(answerable, unanswerable, penalty):
    def cost(threshold):
        refused = sum(score < threshold for score in answerable)
        wrong = sum(score >= threshold for score in unanswerable)
        return refused + penalty * wrong

    return min([*answerable, math.inf], key=cost)


def coverage(question, passage, rarity):
    wanted = set(question)
    total = sum(rarity(term) for term in wanted)
    return sum(rarity(term) for term in wanted if term in passage) / total if total else 0.0


def foreign_names(question, document):
    known = set(re.findall(r"\w+", document.lower()))
    names = []
    for sentence in re.split(r"[.?!]\s+", question):
        names += [word for word in re.findall(r"\w+", sentence)[1:] if word[0].isupper() and word != "I"]
    return [name for name in names if name.lower() not in known]
