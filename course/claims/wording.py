"""Load fixtures/claims.toml, and even out wording so that a draft and its evidence can be compared."""

import re
import tomllib
from functools import cache, lru_cache
from typing import Any

from course import vocabulary
from course.settings import FIXTURES

_CONTRACTIONS = {"n't": " not", "'ve": " have", "'ll": " will", "'re": " are", "'m": " am", "'d": " would", "'s": " is"}
_NUMBERS = [*range(20), *range(20, 101, 10), 1000, 1000000]
_SECONDS = {"second": 1, "sec": 1, "minute": 60, "min": 60, "hour": 3600, "hr": 3600, "day": 86400, "week": 604800}


@cache
def wording() -> dict[str, Any]:
    return tomllib.loads((FIXTURES / "claims.toml").read_text(encoding="utf-8"))


@cache
def pattern(name: str) -> re.Pattern[str]:
    patterns = wording()["patterns"]
    return re.compile(re.sub(r"(?<!\?P)<(\w+)>", lambda other: patterns[other[1]], patterns[name]).replace("\n", ""))


@cache
def listed(name: str) -> frozenset[str]:
    """The stems of the words in one list."""
    return frozenset(map(stem, wording()["words"][name].split()))


@cache
def group(name: str) -> frozenset[str]:
    """The meanings in one list."""
    return frozenset(wording()["words"][name].split())


@lru_cache(maxsize=5_000)
def follows(words: frozenset[str], table: str) -> frozenset[str]:
    """What one table adds to these meanings."""
    return frozenset(other for word in words for other in wording()[table].get(word, "").split())


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    return " ".join(vocabulary.stems(word)) or word


def plain(text: str) -> str:
    """Lower case, no Markdown, no contractions, and one spelling for each thing."""
    text = " ".join(re.sub(r"[*`\"“”]|\b_{1,2}|_{1,2}\b", "", text.lower()).split())
    text = re.sub(r"\(([\w-]{1,40})\)", r"\1", text)  # "Degraded (INC-42) everywhere" is one clause.
    anywhere, new = _spellings()
    text = anywhere.sub(lambda found: next(word for old, word in new if old.match(found.string, found.start())), text)
    text = re.sub(r"n't|'(?:ve|ll|re|m|d)\b|(?:(?<=it)|(?<=hat)|(?<=ere))'s", lambda end: _CONTRACTIONS[end[0]], text)
    text = re.sub(r" ?(?:-?>|[→›]) ?", " > ", re.sub(r"\bre-(?=[a-z])", "re", text)).replace("%", " percent")
    return pattern("region").sub(lambda region: region[0].replace(" ", "-"), text).strip(" .!;")


@cache
def _spellings() -> tuple[re.Pattern[str], list[tuple[re.Pattern[str], str]]]:
    numbers = zip(map(str, _NUMBERS), wording()["words"]["numbers"].split(), strict=True)
    pairs = [*wording()["spellings"].items(), *(pair for pair in numbers if pair[1] != "one")]  # "If one is pending"
    each = [(re.compile(rf"(?:{old})\b"), new) for new, old in pairs]
    return re.compile(rf"\b(?:{'|'.join(old for _, old in pairs)})\b"), each


@lru_cache(maxsize=5_000)
def content(text: str) -> dict[str, str]:
    """What carries a claim, in order, as {meaning: words}. The longest known phrase wins."""
    words, table, found, at = re.findall(r"[^\W\d_]+", pattern("literal").sub(" ", text)), meanings(), {}, 0
    stems = tuple(map(stem, words))
    while at < len(words):
        size = next((size for size in (4, 3, 2) if at + size <= len(words) and stems[at : at + size] in table), 1)
        said = "_".join(words[at : at + size])
        if meaning := table.get(said, table.get(said.removesuffix("s"), table.get(stems[at : at + size], stems[at]))):
            found[meaning] = said.replace("_", " ")
        at += size
    return found


@cache
def meanings() -> dict[str | tuple[str, ...], str]:
    """The meaning of each known phrase, by spelling and by stems. Filler has none, and later lines win."""
    lines = [("", wording()["words"]["filler"]), *((word, word) for word in wording()["words"]["weighty"].split())]
    table: dict[str | tuple[str, ...], str] = {}
    for meaning, line in [*lines, *wording()["synonyms"].items()]:
        for phrase in f"{meaning} {line}".split():
            table[phrase] = table[tuple(map(stem, phrase.split("_")))] = meaning
    return table


def exact(text: str) -> dict[str, str]:
    """What must match the evidence exactly, as {key: words}: ids, links, dates, sums, menu paths and figures.

    "INC-42" and "inc42" share a key, and so do "a day" and "24 hours".
    """
    found = {pattern("separator").sub("", each[0]): each[0] for each in pattern("literal").finditer(text)}
    found |= {path: path for path in pattern("menu").findall(text)}
    for figure in pattern("figure").finditer(pattern("literal").sub(";", text)):
        amount, unit = "1" if figure[1] in ("a", "an", "one") else figure[1].replace(",", ""), figure[2] or ""
        if unit.removesuffix("s") in _SECONDS and re.fullmatch(r"\d+(?:\.\d+)?", amount):
            found[f"{float(amount) * _SECONDS[unit.removesuffix('s')]} seconds"] = figure[0]
        elif not pattern("count").fullmatch(figure[0].strip()):  # "Three things to try" is no claim.
            found[f"{amount} {next(iter(content(unit)), stem(unit))}"] = figure[0].strip()
    return found
