"""What a customer's words point to, by the hand-written vocabulary in fixtures/triage."""

import re
import tomllib
from functools import cache, lru_cache
from typing import Any

from course.settings import FIXTURES
from course.vocabulary import Sentence, Vocabulary, sentences, stems, tidy

BESIDE = 2  # "My Fitbit won't sync": an unfamiliar word this close to the subject may change what it is.


@lru_cache(maxsize=16)  # A ticket is read for its signs, its clues and its unfamiliar words.
def read(text: str) -> Sentence:
    return _vocabulary().read(text)


def signs_in(words: Sentence, kind: str) -> dict[str, str]:
    """The signs of one kind, such as `security`, that these words show: each sign's name, and the words."""
    seen, found = {match.group for match in words.matches}, {}
    for name, signs in _signs(kind).items():
        possible = [sign for sign in signs if seen.issuperset(sign)]
        if possible and (quote := next(words.show(possible), None)):
            found[name] = quote
    return found


def unfamiliar_in(text: str) -> dict[str, bool]:
    """The words that routine tickets do not use, names aside; and for each, whether it is beside the subject."""
    text = tidy(text)
    for pattern in data()["names"].values():
        text = re.sub(pattern, " ", text)
    found: dict[str, bool] = {}
    for words in map(read, sentences(text)):
        in_phrases = {i for m in words.matches for i in range(m.start, m.end)}
        near = {i for m in words.matches if m.group == "subject" for i in range(m.start - BESIDE, m.end + BESIDE)}
        for i, (word, stem) in enumerate(zip(words.words, words.stems, strict=True)):
            if i not in in_phrases and stem not in _familiar() and stem.isalpha():
                found[word] = found.get(word) or i in near
    return found


@cache
def data() -> dict[str, Any]:
    return tomllib.loads((FIXTURES / "triage" / "vocabulary.toml").read_text(encoding="utf-8"))


@cache
def _vocabulary() -> Vocabulary:
    return Vocabulary(data()["groups"])


@cache
def _signs(kind: str) -> dict[str, list[list[str]]]:
    return {name: [sign.split(" + ") for sign in signs] for name, signs in data()["signs"][kind].items()}


@cache
def _familiar() -> frozenset[str]:
    words = (FIXTURES / "triage" / "familiar_words.txt").read_text(encoding="utf-8")
    return frozenset(stems(re.sub(r"#.*", "", words)))
