"""The one tokeniser: it reduces text to the terms that a search compares, or the words that a classifier weighs."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from itertools import chain

import Stemmer

from course.settings import FIXTURES

WORD = re.compile(r"[^\W_]+")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LOGIN = re.compile(r"\b(?:[Ss]ign(?:ed|ing)?|[Ll]og)[ -]in(?:to)?\b")
_TIDY = str.maketrans("‘’ʼ`´", "'''''", "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff")


def tidy(text: str) -> str:
    """Straighten apostrophes, drop invisible characters and turn look-alike letters into plain ones."""
    if text.isascii():
        return text.replace("`", "'")
    # In short runs, because normalising a long run of accents takes quadratic time.
    return re.sub(r".?[^\x00-\x7f]{1,64}", lambda run: unicodedata.normalize("NFKC", run[0]), text.translate(_TIDY))


def terms(text: str) -> list[str]:
    """The stems of the words that matter: "The pods are CrashLooping" gives pod, crashloop, crash and loop."""
    return [term for word in _split(text) if (term := stem(word))]


def words(text: str) -> list[str]:
    """The same with the little words kept, for a classifier: "It wasn't me" gives it, was, not and me."""
    return [stem(word) or word.casefold() for word in _split(tidy(text).replace("n't", " not"))]


def one_word_for_login(text: str) -> str:
    """The word "in" is never searched for, and without it "log in" would be about logs."""
    return _LOGIN.sub("login", text)


def _split(text: str) -> list[str]:
    return [word for chunk in one_word_for_login(text).split() for word in _words_in(chunk)]


@lru_cache(maxsize=200_000)
def _words_in(chunk: str) -> tuple[str, ...]:
    found = []
    for word in WORD.findall(unicodedata.normalize("NFKC", chunk[:300])):
        # Alerts and settings are named in CamelCase, and people ask about them in separate words.
        parts = _PART.findall(word) if word.isascii() and word.isalpha() else []
        parts += re.findall(r"(?<=[a-z])Not[A-Z][a-z]+", word)  # Or NodeNotReady would say only "node" and "ready".
        found += [word, *(parts if len(parts) > 1 else [])]
    return tuple(found)


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    """What "delete", "Deleting" and "removed" have in common. It is empty for a word such as "the"."""
    word = word.casefold()
    if word in _lists()[0]:
        return ""
    word = re.sub(r"(?<=\w{3})is(?=e[sd]?$|ing$|ations?$)", "iz", word)  # British -ise is -ize.
    word = _snowball(re.sub(r"(?<=\d\d\d)s$", "", word))  # "503s" is 503.
    return _lists()[1].get(word, word)


@cache
def everyday() -> frozenset[str]:
    """The terms that anyone might use, about anything."""
    return frozenset(map(stem, _lists()[2]))


@cache
def near() -> dict[str, list[str]]:
    """For a term, those that mean nearly the same."""
    groups = [terms(group) for group in _word_file()["near"].split(",")]
    return {term: [each for group in groups if term in group for each in group] for term in chain(*groups)}


def with_near(found: list[str]) -> set[str]:
    return {each for term in found for each in near().get(term, [term])}


def _snowball(word: str) -> str:
    # A stemmer must not be shared between threads, and one without a cache costs almost nothing to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


@cache
def _lists() -> tuple[set[str], dict[str, str], list[str]]:
    data = _word_file()
    groups = [[_snowball(word) for word in group.split()] for group in data["same"].split(",")]
    return set(data["ignored"].split()), {word: g[0] for g in groups for word in g}, data["everyday"].split()


@cache
def _word_file() -> dict[str, str]:
    return tomllib.loads((FIXTURES / "helpdesk" / "words.toml").read_text(encoding="utf-8"))
