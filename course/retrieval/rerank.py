"""A second opinion from a cross-encoder, a small model that reads a question and a passage together. See lesson 10."""

import hashlib
import json
import math
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path

from course.retrieval.index import Hit, Index, Scorer, as_read
from course.retrieval.questions import Question
from course.retrieval.relevance import bar, missing_names, signals
from course.settings import FIXTURES, CourseError

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
RERANKED = 24  # Candidates. The model reads each one, so this sets the cost of a search.
RECORDING, FORMAT = FIXTURES / "helpdesk" / "rerank_scores.json", 1

Reader = Callable[[str, tuple[str, ...]], list[float]]  # For each passage, from about -11 (unrelated) to 11.


@lru_cache(maxsize=4)  # The same scorer each time, so that what was worked out with it can be found again.
def reranker(reader: Reader | None = None) -> Scorer:
    """A scorer for `Index.search`. With no reader, it loads the model."""
    return partial(_score, reader or cross_encoder())


def _score(reader: Reader, index: Index, question: Question, candidates: list[Hit]) -> list[Hit]:
    """The model knows paraphrases, but rates a neighbouring product's page highly. So the keyword signals stay in."""
    hits = [hit for hit in candidates[:RERANKED] if not missing_names(index, question, hit)]
    needed = 1.25 * bar(index) - 0.08  # The model's best score by chance also grows with the folder.
    # About a name that the documents mention only in passing, the model may say no but cannot say yes.
    in_passing, scored = question.names.keys() - index.subjects, []
    for hit, score in zip(hits, reader(question.text, tuple(map(as_read, hits))) if hits else [], strict=True):
        support = signals(index, question, hit).support
        both = support + score / 30 - needed
        margin = min(both, support - bar(index)) if in_passing else both
        scored.append(replace(hit, score=round(math.exp(both), 4), margin=round(margin, 4)))
    return sorted(scored, key=lambda hit: (hit.margin < 0, -hit.score))


@cache
def cross_encoder() -> Reader:
    """The real model. Its first use downloads 90 MB from Hugging Face, and later ones open no connection."""
    try:
        import torch
        import transformers
        from sentence_transformers import CrossEncoder
    except ImportError as error:
        raise CourseError('--rerank needs the rerank extra: pip install -e ".[rerank]"') from error
    transformers.logging.disable_progress_bar()
    load = partial(CrossEncoder, MODEL, max_length=384, activation_fn=torch.nn.Identity())
    try:
        try:
            model = load(local_files_only=True)
        except OSError:
            model = load()
    except Exception as error:  # The hub's client raises many kinds.
        raise CourseError(f"Cannot load {MODEL} ({type(error).__name__}). Go online, or leave out --rerank.") from error
    lock = threading.Lock()  # The tokeniser cannot be used by two threads at once.

    @lru_cache(maxsize=1_000)
    def score(question: str, passages: tuple[str, ...]) -> list[float]:
        with lock:
            scores = model.predict([(question, each) for each in passages], batch_size=8, show_progress_bar=False)
        return [round(float(each), 2) for each in scores]

    return score


def fingerprint(passage: str) -> str:
    return hashlib.sha256(passage.encode()).hexdigest()[:8]


def recorded(path: Path = RECORDING) -> Reader:
    """Scores that the real model gave, for a lesson that has no model. It knows only what was recorded."""
    recording = json.loads(path.read_text(encoding="utf-8"))
    if recording.get("format") != FORMAT:
        raise CourseError(f"{path} has format {recording.get('format')}, and this release reads {FORMAT}.")

    def score(question: str, passages: tuple[str, ...]) -> list[float]:
        try:
            return [recording["scores"][question][fingerprint(each)] for each in passages]
        except KeyError:
            raise CourseError(f"No score was recorded for {question[:80]!r} and these passages.") from None

    return score
