"""Answers for lesson 10."""

import math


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
