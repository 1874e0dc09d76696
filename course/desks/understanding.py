"""Read a ticket with no model. No list names every danger, so the desk answers only what it understands."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from course.settings import FIXTURES
from course.vocabulary import REACH, Sentence, Vocabulary, sentences, stems, tidy

WORDS_PER_UNFAMILIAR = 10  # A longer ticket may hold more unfamiliar words,
MOST_UNFAMILIAR = 6  # but padding cannot buy room for a whole second story.
BESIDE = 2  # "My Fitbit won't sync": an unfamiliar word this close to the subject may change what it is.
ASKED_WITHIN = 5  # What a request asks for follows within this many words.


@dataclass(frozen=True)
class Topic:
    name: str
    service: str
    query: str


@dataclass(frozen=True)
class Understanding:
    """A ticket can be answered when it has topics and nothing else."""

    topics: tuple[Topic, ...]
    security: tuple[str, ...]
    person: tuple[str, ...]
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class _Knowledge:
    vocabulary: Vocabulary
    familiar: frozenset[str]
    topics: list[Topic]
    signs: dict[str, dict[str, list[list[str]]]]  # Kind, then label, then the groups of each sign.
    names: list[str]


def understand(text: str) -> Understanding:
    """Say which routine problems a ticket reports, and every reason not to answer it from an article."""
    known = _knowledge()
    text = tidy(text)
    read = cache(known.vocabulary.read)  # Most sentences come up twice, with and without names.
    whole = [read(sentence) for sentence in sentences(text)]

    def notes(kind: str, whole: list[Sentence] = whole, reach: int = REACH) -> dict[str, str]:
        seen = {match.group for sentence in whole for match in sentence.matches}
        found = {}
        for label, signs in known.signs[kind].items():
            possible = [sign for sign in signs if seen.issuperset(sign)]
            if possible and (quote := next((q for sentence in whole for q in sentence.show(possible, reach)), None)):
                found[label] = f"{label}: {quote}"
        return found

    # A sign may span sentences, as in "My email was changed. Not by me."
    joined = read(text)
    security = notes("security", [*whole, joined])
    recognised = notes("topics") or notes("topics", [joined], 3 * REACH) or notes("hints", [joined], 3 * REACH)
    topics = tuple(topic for topic in known.topics if topic.name in recognised)
    doubts = [*notes("doubts").values()] if topics else ["no routine topic"]
    # Names are set aside only here, so a warning typed where a signature belongs has been seen already.
    for pattern in known.names:
        text = re.sub(pattern, " ", text)
    if topics:
        body = [read(sentence) for sentence in sentences(text)]
        doubts += [*islice(_other_matters(body, known), 1), *islice(_unfamiliar(body, known.familiar), 1)]
    return Understanding(topics, tuple(security.values()), tuple(notes("person").values()), tuple(doubts))


def _covered(sentence: Sentence, groups: Iterable[str] | None = None) -> set[int]:
    """The positions of the words in a phrase of these groups, or of any group."""
    return {i for m in sentence.matches if groups is None or m.group in groups for i in range(m.start, m.end)}


def _other_matters(body: list[Sentence], known: _Knowledge) -> Iterator[str]:
    signs = [sign for kind in ("topics", "hints") for listed in known.signs[kind].values() for sign in listed]
    for sentence in body:
        if asides := [match for match in sentence.matches if match.group == "aside"]:
            rest = replace(sentence, matches=[match for match in sentence.matches if match.start >= asides[-1].end])
            if not any(rest.show(signs)):
                yield f"a second matter that no topic covers, after {sentence.quote(asides[-1])}"
        expected = _covered(sentence, {"subject", "routine_ask"})
        for group, start, end in sentence.matches:
            asked = range(end, min(end + ASKED_WITHIN, len(sentence.words)))
            if group == "request" and asked and expected.isdisjoint(asked):
                yield f'a request that no topic covers: "{" ".join(sentence.words[start : asked.stop])}"'


def _unfamiliar(body: list[Sentence], familiar: frozenset[str]) -> Iterator[str]:
    allowed = min(sum(len(sentence.words) for sentence in body) // WORDS_PER_UNFAMILIAR, MOST_UNFAMILIAR)
    unfamiliar = []
    for sentence in body:
        known, subject = _covered(sentence), _covered(sentence, {"subject"})
        before_name = _covered(sentence, {"before_product"})
        for i, (word, stem) in enumerate(zip(sentence.words, sentence.stems, strict=True)):
            if i in known or stem in familiar or re.search(r"[0-9]", word):
                continue
            unfamiliar.append(word[:40])
            if not subject.isdisjoint(range(i - BESIDE, i + BESIDE + 1)):
                yield f'an unfamiliar word beside the topic: "{unfamiliar[-1]}"'
            elif not word.isascii() or (word.istitle() and i - 1 in before_name):
                yield f'an unfamiliar name or language: "{unfamiliar[-1]}"'
            elif len(unfamiliar) > allowed:
                yield f'too many unfamiliar words: "{", ".join(unfamiliar)}"'


@cache
def _knowledge() -> _Knowledge:
    data = tomllib.loads((FIXTURES / "triage" / "vocabulary.toml").read_text(encoding="utf-8"))
    words = re.sub(r"#.*", "", (FIXTURES / "triage" / "familiar_words.txt").read_text(encoding="utf-8"))
    signs = {
        kind: {label: [sign.split(" + ") for sign in listed] for label, listed in labels.items()}
        for kind, labels in data["signs"].items()
    }
    topics = [Topic(name, **details) for name, details in data["topics"].items()]
    return _Knowledge(Vocabulary(data["groups"]), frozenset(stems(words)), topics, signs, [*data["names"].values()])
