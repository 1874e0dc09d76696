"""Search by meaning: the passages nearest to the question join BM25's, and nearness adds to the margin."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from course.retrieval.embeddings import Embedder, Vectors, cached
from course.retrieval.index import CANDIDATES, Hit, Index, Scorer, as_read
from course.retrieval.questions import Question
from course.retrieval.relevance import SCORED, bar, missing_names, signals

DAMPING = 10  # In reciprocal rank fusion. The higher it is, the less a first place counts beside two middling ones.
HIGHER = 0.075  # Nearness runs higher than keyword support does, so the bar is this much higher too.

# One model gives unrelated texts a cosine of 0, and another 0.7. These show what "unrelated" is for the one in use.
UNRELATED = (
    "The soup needs more salt and a little lemon.",
    "She scored twice in the second half.",
    "Glaciers carved these valleys long ago.",
    "How do I tune a violin?",
    "The tenant shall pay the rent monthly.",
    "What to do when a rose bush will not flower",
)


@lru_cache(maxsize=4)
def by_meaning(index: Index, embed: Embedder, home: Path, then: Scorer | None = None) -> Scorer:
    """A scorer for this index, whose passages it embeds first. `then` judges the candidates in its place."""
    passages = [Hit(document, passage, 0) for document, passage in index.passages]
    numbers = {(hit.document.id, hit.passage): number for number, hit in enumerate(passages)}
    vectors = cached(embed, [*UNRELATED, *map(as_read, passages)], home)

    def score(_: Index, question: Question, by_words: list[Hit]) -> list[Hit]:
        near = _nearness(vectors @ embed([question.text])[0])
        nearest = np.argsort(-near, kind="stable")[:CANDIDATES].tolist()
        ranks = fused([numbers[hit.document.id, hit.passage] for hit in by_words], nearest)
        if then:
            return then(index, question, [replace(passages[n], score=rank) for n, rank in ranks.items()])
        hits = [_judged(index, question, passages[n], ranks[n], float(near[n])) for n in list(ranks)[:SCORED]]
        return sorted(hits, key=lambda hit: (hit.margin < 0, -hit.score))

    return score


def fused(*rankings: list[int]) -> dict[int, float]:
    """Reciprocal rank fusion, best first. It needs only places, so the two searches' scores need not be comparable."""
    scores = defaultdict[int, float](float)
    for ranking in rankings:
        for place, number in enumerate(ranking):
            scores[number] += DAMPING / (DAMPING + place) / len(rankings)
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def _nearness(cosines: Vectors) -> Vectors:
    """For each passage, from about 0 (unrelated) to 1 (the same)."""
    floor = float(cosines[: len(UNRELATED)].mean())
    return (cosines[len(UNRELATED) :] - floor) / max(1 - floor, 0.01)


def _judged(index: Index, question: Question, hit: Hit, rank: float, near: float) -> Hit:
    """A page on a neighbouring product is near in meaning too. So the keyword signals keep half of the say."""
    both = (near + signals(index, question, hit).support) / 2
    margin = -1.0 if missing_names(index, question, hit) else round(both - bar(index) - HIGHER, 4)
    return replace(hit, score=round(rank + near, 4), margin=margin)
