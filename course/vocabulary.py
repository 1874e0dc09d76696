"""Find known phrases in text, with no model. The phrases are data."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, product
from typing import NamedTuple

import Stemmer

from course.settings import FIXTURES

REACH = 12  # The parts of a sign lie within this many words, or a rambling sentence would show every sign.
WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
TIDY = str.maketrans("‘’ʼ`´", "'''''", "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff")


class Match(NamedTuple):
    group: str
    start: int
    end: int


def tidy(text: str) -> str:
    """Straighten apostrophes, drop invisible characters and turn look-alike letters into plain ones."""
    if text.isascii():
        return text.replace("`", "'")
    # In short runs, because normalising a long run of accents takes quadratic time.
    return re.sub(r".?[^\x00-\x7f]{1,64}", lambda run: unicodedata.normalize("NFKC", run[0]), text.translate(TIDY))


def sentences(text: str) -> list[str]:
    """Split after . ! ? or ; and at line breaks, except where a line merely wraps."""
    parts = re.split(r"(?<=[.!?;])\s|\n(?![ \t]*[a-z])", tidy(text))
    return [" ".join(part.split()) for part in parts if part.strip()]


def stems(text: str) -> list[str]:
    """Reduce text to what is compared: "The jobs aren't syncing" gives job, not, sync."""
    return [stem for word in WORD.findall(tidy(text)) for stem in _stems_of(word)]


@lru_cache(maxsize=20_000)
def _stems_of(word: str) -> tuple[str, ...]:
    word = word.casefold()
    if "'" in word:
        word = "not" if word.endswith("n't") else re.sub(r"'(s|d|m|ll|re|ve)$", "", word)
    plain, kept_whole = _spellings()
    if word in kept_whole:
        return (word,)
    # A stemmer must not be shared between threads, and one without a cache costs almost nothing to make.
    return tuple(Stemmer.Stemmer("english", 0).stemWords(plain.get(word, word).split()))


@cache
def _spellings() -> tuple[dict[str, str], set[str]]:
    """The plain spelling of each variant, and the words that must not be stemmed."""
    data = tomllib.loads((FIXTURES / "spellings.toml").read_text(encoding="utf-8"))
    table = dict.fromkeys(data["dropped"].split(), "")
    for word in data["often_mistyped"].split():
        for i in range(1, len(word)):
            head, letter, tail = word[:i], word[i], word[i + 1 :]
            slips = head + tail, head + letter * 2 + tail, head + tail[:1] + letter + tail[1:]
            table |= dict.fromkeys(slips, word)
    table |= {variant: word for word, variants in data["same"].items() for variant in variants.split()}
    return table, set(data["kept_whole"].split())


@dataclass(frozen=True)
class Sentence:
    words: list[str]  # As they were typed, one for each stem.
    stems: list[str]
    matches: list[Match]

    def quote(self, *matches: Match) -> str:
        return '"' + " ... ".join(" ".join(dict.fromkeys(self.words[m.start : m.end])) for m in matches) + '"'

    def show(self, signs: Sequence[Sequence[str]]) -> Iterator[str]:
        """Quote each sign that this sentence shows. A sign is one or more groups that occur close together."""
        latest: dict[str, Match] = {}
        for match in self.matches:
            latest[match.group] = match
            for sign in signs:
                if match.group in sign and all(group in latest for group in sign):
                    parts = sorted((latest[group] for group in sign), key=lambda part: part.start)
                    if match.start - parts[0].end <= REACH and len({part.start for part in parts}) == len(sign):
                        yield self.quote(*parts)


class Vocabulary:
    """Named groups of comma-separated phrases, in which "{log|sign} in" stands for both wordings."""

    def __init__(self, groups: dict[str, str]) -> None:
        self.groups: dict[tuple[str, ...], tuple[str, ...]] = {}  # Every start of a phrase is a key too.
        stems_of = cache(stems)
        for group, phrases in groups.items():
            for phrase in phrases.split(","):
                choices = [[stems_of(option) for option in part.split("|")] for part in re.split(r"[{}]", phrase)]
                for wording in product(*choices):
                    key = tuple(chain(*wording))
                    self.groups[key] = (*self.groups.get(key, ()), group)
                    while (key := key[:-1]) and key not in self.groups:
                        self.groups[key] = ()

    def read(self, sentence: str) -> Sentence:
        """Find every phrase, except inside a `harmless` one: "credit card" does not ask for credit."""
        pairs = [(word, stem) for word in WORD.findall(tidy(sentence)) for stem in _stems_of(word)]
        words, found = [word for word, _ in pairs], [stem for _, stem in pairs]
        matches: list[Match] = []
        mask = (0, 0)
        for start in range(len(found)):
            end, here = start + 1, []
            while end <= len(found) and (groups := self.groups.get(tuple(found[start:end]))) is not None:
                here += [Match(group, start, end) for group in groups]
                if "harmless" in groups and end > mask[1]:
                    mask = (start, end)
                end += 1
            matches += [match for match in here if match.end > mask[1] or (start, match.end) == mask]
        return Sentence(words, found, matches)
