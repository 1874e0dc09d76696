"""Answers for lesson 09."""

import math


def rank(question, pages):
    scores = dict.fromkeys(pages, 0.0)
    for word in sorted(set(question)):
        holders = [id for id, words in pages.items() if word in words]
        for id in holders:
            scores[id] += math.log(1 + len(pages) / len(holders))
    return sorted((id for id in pages if scores[id] > 0), key=lambda id: (-scores[id], id))


def replacements_first(ranking, replaced_by):
    result = []
    for id in ranking:
        current, seen = id, set()
        while current in replaced_by and current not in seen:
            seen.add(current)
            current = replaced_by[current]
        if current not in replaced_by:  # Otherwise the chain ran in a circle.
            result.append(current)
        result.append(id)
    return list(dict.fromkeys(result))
