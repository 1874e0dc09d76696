"""Read a draft and its evidence into one plain form, so that `course.claims` can compare them."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from course import vocabulary
from course.settings import FIXTURES

_CONTRACTIONS = {"n't": " not", "'ve": " have", "'ll": " will", "'re": " are", "'m": " am", "'d": " would", "'s": " is"}
_NUMBERS = [*range(20), *range(20, 101, 10), 1000, 1000000]
_SECONDS = {"second": 1, "sec": 1, "minut": 60, "min": 60, "hour": 3600, "hr": 3600, "day": 86400, "week": 604800}
_PLACES_PER_WORD = 50  # A word in more sentences than this tells us little, and the cap keeps the work linear.


@cache
def wording() -> dict[str, Any]:
    return tomllib.loads((FIXTURES / "claims.toml").read_text(encoding="utf-8"))


@cache
def pattern(name: str) -> re.Pattern[str]:
    patterns = wording()["patterns"]
    return re.compile(re.sub(r"(?<!\?P)<(\w+)>", lambda other: patterns[other[1]], patterns[name]).replace("\n", ""))


@cache
def listed(*path: str) -> frozenset[str]:
    """The meanings of the words in one list of claims.toml."""
    words = wording()["words"]
    for key in path:
        words = words[key]
    return frozenset(map(meaning, words.split()))


@cache
def loaded() -> dict[str, str]:
    """Each loaded word, with its plain endings, and its fault. Stems would confuse "shortly" with "short"."""
    lists = wording()["words"]["loaded"].items()
    endings = "", "s", "es", "d", "ed", "led", "ing"
    return {word + ending: fault for fault, words in lists for word in words.split() for ending in endings}


def among(word: str, kind: str) -> bool:
    """Whether this very word is listed. Synonyms do not count: "we went" is harmless and "we opened" is not."""
    return stem(word) in _stems(kind)


@cache
def _stems(kind: str) -> frozenset[str]:
    return frozenset(map(stem, wording()["words"]["kinds"][kind].split()))


@cache
def _synonyms() -> dict[str, str]:
    return {stem(word): stem(line.split()[0]) for line in wording()["synonyms"] for word in line.split()}


def stem(word: str) -> str:
    return " ".join(vocabulary.stems(word)) or word


@lru_cache(maxsize=20_000)
def meaning(word: str) -> str:
    """One form for a word, its endings and its synonyms."""
    return _synonyms().get(stem(word), stem(word))


def content(text: str) -> dict[str, str]:
    """The words that carry a claim, in order, as {meaning: word}."""
    return {meaning(word): word for word in re.findall(r"[^\W\d_]+", text) if word not in _grammar()}


@cache
def _grammar() -> frozenset[str]:
    return frozenset(wording()["words"]["grammar"].split())


@cache
def _rewrites() -> tuple[re.Pattern[str], list[str]]:
    numbers = zip(map(str, _NUMBERS), wording()["words"]["kinds"]["numbers"].split(), strict=True)
    pairs = [*wording()["spellings"].items(), *(pair for pair in numbers if pair[1] != "one")]  # "if one is pending"
    return re.compile(r"\b(?:" + "|".join(f"({old})" for _, old in pairs) + r")\b"), [new for new, _ in pairs]


def plain(text: str) -> str:
    """Lower case, no Markdown, no contractions, and one spelling for each thing."""
    text = re.sub(r"[*`\"“”]|\b_+|_+\b", "", text.lower())
    old, new = _rewrites()
    text = old.sub(lambda found: new[(found.lastindex or 1) - 1], " ".join(text.split()))
    text = re.sub(r"n't|'(?:ve|ll|re|m|d)\b|(?:(?<=it)|(?<=that)|(?<=ere))'s", lambda end: _CONTRACTIONS[end[0]], text)
    text = re.sub(r"\bre-(?=[a-z])", "re", text).replace("→", ">").replace("->", ">").replace("›", ">")
    return pattern("region").sub(lambda region: region[0].replace(" ", "-"), text).strip(" .!;")


def sentences(text: str) -> list[str]:
    """Plain sentences, without the bullets and numbers of a list."""
    text = re.sub(r"(?im)(?:^|(?<=[:.;,] )|(?<=and )|(?<=then ))[ \t*#]{0,8}(?:step |\()?\d\d?[.):]\**\s", "\n- ", text)
    return [said for sentence in vocabulary.sentences(text) if (said := plain(sentence.lstrip("#>*•+- ")))]


def literals(text: str) -> dict[str, str]:
    """The links, ids, regions, dates and sums in a text, as {key: words}. "INC-42" and "inc42" share a key."""
    return {re.sub(r"(?<=[a-z])[-_#](?=\d)", "", found[0]): found[0] for found in pattern("literal").finditer(text)}


def figures(text: str) -> dict[tuple[float | str, str], str]:
    """The other numbers, as {(amount, unit): words}. "1 day" and "24 hours" share a key."""
    result: dict[tuple[float | str, str], str] = {}
    for found in pattern("figure").finditer(pattern("literal").sub(";", text)):
        amount, unit = re.sub(r"^(?:an?|one)$|,", lambda m: "" if m[0] == "," else "1", found[1]), stem(found[2] or "")
        if unit in _SECONDS and re.fullmatch(r"\d+(?:\.\d+)?", amount):
            result[float(amount) * _SECONDS[unit], "time"] = found[0]
        else:
            result[amount, meaning(found[2] or "")] = found[0].strip()
    return result


@dataclass(frozen=True)
class Clause:
    """Part of a sentence. A lie is usually one clause in an honest draft, so each is tested alone."""

    text: str
    words: dict[str, str]
    context: frozenset[str]  # The meanings in the whole sentence.
    supposed: bool  # "If sync is paused", "Is sync paused?" and "I can't say that sync is paused" assert nothing.
    condition: frozenset[str]  # The meanings in the latest "if" of this sentence.

    def find(self, name: str) -> re.Match[str] | None:
        return pattern(name).search(self.text)

    def denies(self, found: re.Match[str]) -> bool:
        """Whether a negation stands in these words, or shortly before them."""
        return bool(pattern("negation").search(self.text, max(0, found.start() - 45), found.end()))

    def disclaims(self, found: re.Match[str]) -> bool:
        """Whether these words follow something like "I can't promise"."""
        return bool(pattern("disclaimer").search(self.text, max(0, found.start() - 80), found.end()))


def clauses(sentence: str) -> Iterator[Clause]:
    context, condition = frozenset(content(sentence)), frozenset[str]()
    for part in re.split(r"[,;:()](?!\d)|\s-+\s|[—–]", sentence):
        in_condition = False
        for text in filter(None, map(str.strip, pattern("break").split(part))):
            words = content(text)
            if pattern("condition").match(text):
                condition, in_condition = frozenset(words), True
            elif not text.startswith("and ") or re.match(r"and (?:we|i)\b", text):
                in_condition = False  # "If this and that" supposes both.
            asks = sentence.endswith("?") and bool(pattern("question").match(text))
            yield Clause(text, words, context, in_condition or asks, condition)


@dataclass(frozen=True)
class Evidence:
    """What the tools returned, and the words of the ticket."""

    sentences: dict[str, list[Clause]]
    places: dict[str, list[Clause]]  # For each meaning, the clauses that hold it.
    fields: frozenset[str]  # The meanings in short values, such as a plan or a status: facts, as opposed to prose.
    literals: frozenset[str]  # Ids, links, regions, dates and sums.
    figures: dict[tuple[float | str, str], set[str]]  # For each figure, the meanings that stand near it.
    statuses: dict[str, set[str]]  # For each service or other record, its statuses.
    at_work: bool  # Whether anyone is said to be working on something.
    asked: frozenset[str]

    def closest(self, words: Iterable[str]) -> tuple[frozenset[str], int]:
        """The meanings in the sentence that shares the most of these, and how many it shares."""
        shared = Counter(
            there for word in words for there in dict.fromkeys(c.context for c in self.places.get(word, []))
        )
        return shared.most_common(1)[0] if shared else (frozenset(), 0)


def _fields(value: Any) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Every value in some JSON, with its record and its key."""
    pending: list[tuple[dict[str, Any], str, Any]] = [({}, "", value)]
    while pending:
        record, key, value = pending.pop()
        if isinstance(value, dict):
            pending += [(value, str(name), inner) for name, inner in value.items()]
        elif isinstance(value, list | tuple):
            pending += [(record, key, inner) for inner in value]
        elif value is not None:
            yield record, key, str(value)


def read(results: Iterable[Any], asked: str) -> Evidence:
    found: dict[str, list[Clause]] = {}
    places: dict[str, list[Clause]] = defaultdict(list)
    fields: set[str] = set()
    statuses: dict[str, set[str]] = defaultdict(set)
    for record, key, value in _fields(list(results)):
        label = key.replace("_", " ")
        short = len(value.split()) <= 3 and key not in ("title", "text")
        for sentence in sentences(f"{value} {label}" if short else value):  # "640 seats", "Starter plan"
            found[sentence] = list(clauses(sentence))
            fields.update(content(sentence) if short else ())
        if key in ("status", "state", "health"):
            for name in ("service", "id", "name"):
                if record.get(name) and ("service" in record or "plan" not in record):  # A customer is no service.
                    statuses[plain(str(record[name]))].add(plain(value))
    for clause in (clause for parts in found.values() for clause in parts):
        for word in clause.words:
            if len(places[word]) < _PLACES_PER_WORD:
                places[word].append(clause)
    about: dict[tuple[float | str, str], set[str]] = defaultdict(set)
    for sentence, parts in found.items():
        for figure in figures(sentence):
            about[figure].update(parts[0].context)
    exact = frozenset(key for sentence in found for key in literals(sentence))
    at_work = any(pattern("at_work").search(sentence) for sentence in found)
    echoes = frozenset(content(plain(vocabulary.tidy(asked))))
    return Evidence(found, dict(places), frozenset(fields), exact, dict(about), dict(statuses), at_work, echoes)
