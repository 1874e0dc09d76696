"""A search nearly always returns something. Does it bear on the question? Lesson 10 builds this.

A BM25 score means something different in every folder, so no threshold on it carries from one to the next. Each
signal here is a share of the question or the title, and means the same everywhere.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from course.retrieval.index import Hit, Index, label_of, share
from course.retrieval.questions import Question, sentences
from course.retrieval.terms import everyday, terms, with_near

SCORED = 12  # The candidates that are scored.


@dataclass(frozen=True)
class Signals:
    sentence: float  # The share of the question that one sentence holds, with its title and headings.
    dwelling: float  # The share that the document keeps coming back to. A passing mention counts for a third.
    title: float  # The share of the title that the question holds, in the same or near words.
    phrases: float  # The share of the question's pairs of neighbouring words that the passage has too.
    unknown: float  # The share that is a word in no document or a name in no title. An unknown product counts fourfold.

    @property
    def support(self) -> float:
        """All five count the same. Each weight that is fitted is one more way to fit the test."""
        return (self.sentence + self.dwelling + self.title + self.phrases - self.unknown) / 4


def signals(index: Index, question: Question, hit: Hit) -> Signals:
    weights, counts = index.weights(question), index.counts(hit.document)
    label, title = terms(label_of(hit.document, hit.passage)), set(terms(hit.document.title))
    pairs = set(pairwise(term for term in question.terms if not index.is_chatter(term)))
    sentence = max(share(weights, {*label, *terms(each)}) for each in sentences(hit.passage.plain) or [""])
    absent = {term for term in weights if term not in everyday() and not index.bm25.holding(term)}
    # QuotaExceeded is a subject here if a title says "quota exceeded".
    foreign = {t for t, name in question.names.items() if not index.subjects >= set(terms(name)[1:] or [t])}
    return Signals(
        sentence=sentence,
        dwelling=sum(w * counts[term] / (counts[term] + 2) for term, w in weights.items()) / sum(weights.values()),
        title=len(title.intersection(with_near([*weights, *terms(question.text)]))) / max(len(title), 2),
        phrases=len(pairs.intersection(pairwise(label + terms(hit.passage.plain)))) / len(pairs) if pairs else sentence,
        unknown=share(weights, absent | (foreign - index.subjects)) + 3 * share(weights, absent & question.things),
    )


def bar(index: Index) -> float:
    """The support that an answer needs. The more passages there are, the better the best match by chance."""
    return min(max(0.15 * math.log10(len(index.passages)) - 0.05, 0.20), 0.45)


def missing_names(index: Index, question: Question, hit: Hit) -> list[str]:
    """The question's names that a document never mentions. Our TLS settings are no answer about Exchange's."""
    counts, missing = index.counts(hit.document), []
    for term, word in question.names.items():
        parts = terms(word)[1:]  # A page on CrashLoop is a page on CrashLoopBackOff.
        if not counts[term] and sum(counts[part] > 0 for part in parts) < max(len(parts) / 2, 2):
            missing.append(word)
    return missing


def by_keywords(index: Index, question: Question, candidates: list[Hit]) -> list[Hit]:
    """The default scorer. It needs no model and no download."""
    scored = []
    for hit in candidates[:SCORED]:
        support = signals(index, question, hit).support
        margin = -1.0 if missing_names(index, question, hit) else round(support - bar(index), 4)
        scored.append(replace(hit, score=round(hit.score + support, 4), margin=margin))
    return sorted(scored, key=lambda hit: (hit.margin < 0, -hit.score))
