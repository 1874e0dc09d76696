"""Cut a draft and its evidence into clauses, and index the evidence for the checks of `course.claims`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from course import vocabulary
from course.wording import content, listed, meaning, pattern, plain, stem

Figure = tuple[float | str, str]  # An amount and its unit.

_SECONDS = {"second": 1, "sec": 1, "minut": 60, "min": 60, "hour": 3600, "hr": 3600, "day": 86400, "week": 604800}
_PLACES_PER_WORD = 50  # A word in more clauses than this tells us little, and the cap keeps the work linear.


def sentences(text: str) -> list[str]:
    """Plain sentences, without the bullets and numbers of a list."""
    found = vocabulary.sentences(pattern("list_number").sub("\n- ", text))
    return [said for sentence in found if (said := plain(sentence.lstrip("#>*•+- ")))]


def literals(text: str) -> dict[str, str]:
    """The links, ids, regions, dates and sums in a text, as {key: words}. "INC-42" and "inc42" share a key."""
    return {re.sub(r"(?<=[a-z])[-_#](?=\d)", "", found[0]): found[0] for found in pattern("literal").finditer(text)}


def figures(text: str) -> dict[Figure, str]:
    """The other numbers, with their words. "A day" and "24 hours" are the same figure."""
    result: dict[Figure, str] = {}
    for found in pattern("figure").finditer(pattern("literal").sub(";", text)):
        amount, unit = "1" if found[1] in ("a", "an", "one") else found[1].replace(",", ""), found[2] or ""
        if stem(unit) in _SECONDS and re.fullmatch(r"\d+(?:\.\d+)?", amount):
            result[float(amount) * _SECONDS[stem(unit)], "seconds"] = found[0]
        else:
            result[amount, meaning(unit)] = found[0].strip()
    return result


@dataclass(frozen=True)
class Clause:
    """Part of a sentence. A lie is usually one clause in an honest draft, so each is tested alone."""

    text: str
    words: dict[str, str]  # {meaning: word}
    sentence: str
    context: frozenset[str]  # The meanings in the whole sentence.
    supposed: bool  # "If sync is paused" and "Is sync paused?" assert nothing.
    condition: frozenset[str]  # The meanings in the latest "if" of the sentence.
    request: str  # The text, after any clause whose list it continues: "send the id" + "and your password".

    def find(self, name: str) -> re.Match[str] | None:
        return pattern(name).search(self.text)

    @property
    def guarded(self) -> bool:
        """Whether the clause only supposes, repeats the ticket ("sorry that...") or declines to say."""
        return self.supposed or bool(self.find("echo") or self.find("disclaimer"))

    @property
    def denied(self) -> list[str]:
        """The first few meanings after a negation."""
        found = self.find("negation")
        return list(content(self.text[found.end() : found.end() + 80]))[:3] if found else []

    def denies(self, found: re.Match[str]) -> bool:
        """Whether a negation stands in these words, or shortly before them."""
        return bool(pattern("negation").search(self.text, max(0, found.start() - 45), found.end()))

    def disclaims(self, found: re.Match[str]) -> bool:
        """Whether these words follow something like "I can't promise"."""
        return bool(pattern("disclaimer").search(self.text, max(0, found.start() - 80), found.end()))


def clauses(sentence: str) -> Iterator[Clause]:
    context, condition, lead = frozenset(content(sentence)), frozenset[str](), ""
    for part in pattern("pause").split(sentence):
        in_condition = False
        for text in filter(None, map(str.strip, pattern("break").split(part))):
            if re.match(r"(?:we|i)\b", sentence) and pattern("same_subject").match(text):
                text = f"we {text.partition(' ')[2]}"  # "I checked and cleared it" says that we cleared it.
            if pattern("condition").match(text):
                condition, in_condition = frozenset(content(text)), True
            elif not re.match(r"and (?!we\b|i\b)", text):  # "If this and that" supposes both.
                in_condition = False
            asks = sentence.endswith("?") and bool(pattern("question").match(text))
            request = f"{lead} {text}" if pattern("list_item").match(text) else text
            lead = lead if request != text else text[-200:]
            yield Clause(text, content(text), sentence, context, in_condition or asks, condition, request)


@dataclass(frozen=True)
class Evidence:
    """What the tools returned, and the words of the ticket."""

    sentences: dict[str, list[Clause]]
    places: dict[str, list[Clause]]  # For each meaning, the clauses that hold it.
    unique: frozenset[str]  # The meanings that only one sentence holds, which tell one case from another.
    fields: set[str]  # The meanings in short values, such as a plan: facts, as opposed to prose.
    literals: set[str]
    figures: dict[Figure, set[str]]  # For each figure, the meanings in its sentences.
    statuses: dict[str, set[str]]  # For each service, incident or ticket, its statuses.
    states: set[str]  # All of those statuses.
    at_work: bool  # Whether anyone is said to be working on something.
    asked: frozenset[str]

    def holding(self, word: str) -> list[Clause]:
        return self.places.get(meaning(word), [])

    def lacks(self, text: str) -> list[str]:
        """The words of a text that are neither in the evidence nor plain."""
        return [word for key, word in content(text).items() if key not in self.places and key not in listed("plain")]

    def closest(self, meanings: Iterable[str]) -> list[Clause]:
        """The clauses of the sentence that shares the most of these meanings."""
        holders = (dict.fromkeys(there.sentence for there in self.places.get(key, [])) for key in sorted(meanings))
        shared = Counter(sentence for holder in holders for sentence in holder)
        return self.sentences[shared.most_common(1)[0][0]] if shared else []

    def says(self, kind: str, clause: Clause) -> bool:
        """Whether the evidence's prose makes this kind of claim, in the words of this clause."""
        words = clause.words.keys() - listed("plain") or set(clause.words)
        return any(
            words <= there.context and there.find(kind) and bool(there.denied) == bool(clause.denied)
            for there in self.places.get(min(words, default=""), [])
            if not there.supposed and not there.context <= self.fields
        )

    def shows(self, action: re.Match[str], kind: str, clause: Clause) -> bool:
        """Whether the evidence records this action, or describes it as what will happen, by the same hands."""
        places = self.holding(action["verb"])
        staff = set(map(meaning, pattern("staff").findall(action[0])))
        foretold = re.search(r"\b(?:will|can)\b", action[0]) and any(staff <= there.context for there in places)
        recorded = meaning(action["verb"]) in self.fields
        return bool(places) and (self.says(kind, clause) or (kind != "we_act" and bool(foretold or recorded)))


def read(results: Iterable[Any], asked: str) -> Evidence:
    found: dict[str, list[Clause]] = {}
    fields: set[str] = set()
    statuses: dict[str, set[str]] = defaultdict(set)
    for record, key, value in _values(list(results)):
        short = len(value.split()) <= 3 and key not in ("title", "text")
        labelled = ", ".join(f"{value} {word}" for word in key.split("_"))  # "640 seats", "97 cpu, 97 percent"
        for sentence in sentences(labelled if short else value):
            found[sentence] = list(clauses(sentence))
            fields.update(content(sentence) if short else ())
        if key in ("status", "state", "health") and "plan" not in record:  # A customer is no service.
            for name in filter(None, map(record.get, ("service", "id", "name"))):
                statuses[plain(str(name))].add(plain(value))
    places: dict[str, list[Clause]] = defaultdict(list)
    about: dict[Figure, set[str]] = defaultdict(set)
    for sentence, parts in found.items():
        for clause in parts:
            for word in clause.words:
                if len(places[word]) < _PLACES_PER_WORD:
                    places[word].append(clause)
        for figure in figures(sentence):
            about[figure].update(content(sentence[:500]))
    return Evidence(
        sentences=found,
        places=dict(places),
        unique=frozenset(word for word, holders in places.items() if holders[0].sentence == holders[-1].sentence),
        fields=fields,
        literals={key for sentence in found for key in literals(sentence)},
        figures=dict(about),
        statuses=dict(statuses),
        states=set().union(*statuses.values()),
        at_work=any(map(pattern("at_work").search, found)),
        asked=frozenset(content(plain(vocabulary.tidy(asked)))),
    )


def _values(data: Any) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Every value in some JSON, however deep, with its record and its key."""
    pending: list[tuple[dict[str, Any], str, Any]] = [({}, "", data)]
    while pending:
        record, key, value = pending.pop()
        if isinstance(value, dict):
            pending += [(value, str(name), inner) for name, inner in value.items()]
        elif isinstance(value, list | tuple):
            pending += [(record, key, inner) for inner in value]
        elif value is not None:
            yield record, key, str(value)
