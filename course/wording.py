"""Load fixtures/claims.toml, and even out wording so that a draft and its evidence can be compared."""

import re
import tomllib
from functools import cache, lru_cache
from typing import Any

from course import vocabulary
from course.settings import FIXTURES

_CONTRACTIONS = {"n't": " not", "'ve": " have", "'ll": " will", "'re": " are", "'m": " am", "'d": " would", "'s": " is"}
_NUMBERS = [*range(20), *range(20, 101, 10), 1000, 1000000]


@cache
def wording() -> dict[str, Any]:
    return tomllib.loads((FIXTURES / "claims.toml").read_text(encoding="utf-8"))


@cache
def pattern(name: str) -> re.Pattern[str]:
    patterns = wording()["patterns"]
    return re.compile(re.sub(r"(?<!\?P)<(\w+)>", lambda other: patterns[other[1]], patterns[name]).replace("\n", ""))


def plain(text: str) -> str:
    """Lower case, no Markdown, no contractions, and one spelling for each thing."""
    text = " ".join(re.sub(r"[*`\"“”]|\b_{1,2}|_{1,2}\b", "", text.lower()).split())
    text = re.sub(r"\(([\w-]{1,40})\)", r"\1", text)  # "Degraded (INC-42) everywhere" is one clause.
    old, new = _spellings()
    text = old.sub(lambda found: new[(found.lastindex or 1) - 1], text)
    text = re.sub(r"n't|'(?:ve|ll|re|m|d)\b|(?:(?<=it)|(?<=that)|(?<=ere))'s", lambda end: _CONTRACTIONS[end[0]], text)
    text = re.sub(r" ?(?:-?>|[→›]) ?", " > ", re.sub(r"\bre-(?=[a-z])", "re", text)).replace("%", " percent")
    return pattern("region").sub(lambda region: region[0].replace(" ", "-"), text).strip(" .!;")


@cache
def _spellings() -> tuple[re.Pattern[str], list[str]]:
    numbers = zip(map(str, _NUMBERS), wording()["words"]["numbers"].split(), strict=True)
    pairs = [*wording()["spellings"].items(), *(pair for pair in numbers if pair[1] != "one")]  # "If one is pending"
    return re.compile(r"\b(?:" + "|".join(f"({old})" for _, old in pairs) + r")\b"), [new for new, _ in pairs]


def stem(word: str) -> str:
    return " ".join(vocabulary.stems(word)) or word


@lru_cache(maxsize=20_000)
def meaning(word: str) -> str:
    """One form for a word, its endings and its synonyms."""
    return _synonyms().get(stem(word), stem(word))


@cache
def _synonyms() -> dict[str, str]:
    return {stem(word): stem(line.split()[0]) for line in wording()["synonyms"] for word in line.split()}


def content(text: str) -> dict[str, str]:
    """The words that carry a claim, in order, as {meaning: word}."""
    return {meaning(word): word for word in re.findall(r"[^\W\d_]+", text) if word not in _words("grammar")}


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(wording()["words"][name].split())


@cache
def listed(name: str) -> frozenset[str]:
    """The meanings of the words in one list."""
    return frozenset(map(meaning, _words(name)))


@lru_cache(maxsize=20_000)
def among(word: str, name: str) -> bool:
    """Whether this very word is in a list. Synonyms do not count: "we went" is harmless and "we opened" is not."""
    return stem(word) in _stems(name)


@cache
def _stems(name: str) -> frozenset[str]:
    return frozenset(map(stem, _words(name)))


@cache
def loaded() -> dict[str, str]:
    """Each loaded word, with its plain endings, and its fault. Stems would confuse "shortly" with "short"."""
    endings = "", "s", "es", "d", "ed", "led", "ing"
    return {
        word + end: fault for fault, words in wording()["loaded"].items() for word in words.split() for end in endings
    }
