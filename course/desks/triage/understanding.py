"""Read a ticket with no model. No list names every danger, so the desk answers only what looks plainly routine.

Two things are asked. Hand-written signs catch the known ways of saying something. Word weights, which
scripts/learn_weights.py learns from labelled examples, catch many of the rest. Either can stop an answer.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from course.desks.signs import data, read, signs_in, unfamiliar_in
from course.settings import FIXTURES
from course.vocabulary import sentences

# A score is log-odds: 0 is an even chance, and -2 about one in eight. docs/triage.md has what these limits cost.
LIMITS = {"like a security report": -2.0, "like a matter for a person": -0.5, "like another subject": -0.5}
WARY = 1.5  # Added to those three scores when the ticket has a word that routine tickets do not need.
ALONE = 2.0  # Each sentence is weighed too, so that padding cannot hide one. Out of context it scores this much less.
SURE = 0.5  # Giving a reason by name takes a higher score than doubting does.
LIKELY = -1.5  # A topic's score. It can be low, because the limits are what keeps an answer safe.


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


def understand(text: str) -> Understanding:
    """Say which routine problems a ticket reports, and every reason not to answer it from an article."""
    words, score = read(text), scores(text)

    def signs(kind: str) -> list[str]:
        return [f"{name}: {quote}" for name, quote in signs_in(words, kind).items()]

    def reads(label: str) -> str:
        weight = {word: _weights(stem).get(label, 0) for word, stem in zip(words.words, words.stems, strict=True)}
        heaviest = sorted((word for word in weight if len(word) > 3), key=lambda word: -weight[word])
        return f'it reads {label}: "{", ".join(word[:40] for word in heaviest[:3])}"'

    security, person, alarms = [], signs("person"), signs("security")
    if score["security"] > (0 if alarms else SURE):
        security = alarms or [reads("like a security report")]
    elif score["person"] > SURE:
        person = person or [reads("like a matter for a person")]

    shown, wary = signs_in(words, "topics"), WARY if signs("wary") else 0
    topics = [Topic(name, **about) for name, about in data()["topics"].items() if name in shown or score[name] > LIKELY]
    doubts = [*alarms, *signs("doubts"), *(reads(label) for label in LIMITS if score[label] + wary > LIMITS[label])]
    return Understanding(
        tuple(topics), tuple(security), tuple(person), tuple(doubts if topics else ["no routine topic"])
    )


def scores(text: str) -> dict[str, float]:
    """The ticket's score for each label. For a danger, its worst sentence counts if that is worse than the whole."""
    score, parts = weigh(clues(text)), set(sentences(text))
    for alone in (weigh(clues(part)) for part in parts if len(parts) > 1):
        for label in ("security", "like a security report", "like a matter for a person"):
            score[label] = max(score[label], alone[label] - ALONE)
    return score


def clues(text: str) -> set[str]:
    """All that is weighed: words, pairs of words, the vocabulary's groups and signs, and how much is unfamiliar."""
    words, unfamiliar = read(text), unfamiliar_in(text)
    found = {*words.stems, *map(" ".join, pairwise(words.stems)), *(f"group:{m.group}" for m in words.matches)}
    found |= {f"{kind}:{name}" for kind in data()["signs"] for name in signs_in(words, kind)}
    found |= {f"unfamiliar:{count}" for count in range(1, min(len(unfamiliar), 5) + 1)}
    return found | ({"unfamiliar:beside the subject"} if any(unfamiliar.values()) else set())


def weigh(found: set[str]) -> dict[str, float]:
    """Add up the clues' weights for each label."""
    score, each = _weights("(start)"), share(found)
    for clue in sorted(found):
        for label, weight in _weights(clue).items():
            score[label] += weight * each
    return score


def share(found: set[str]) -> float:
    """Each clue of a long ticket counts for a little less."""
    return float((len(found) or 1) ** -0.25)


def _weights(clue: str) -> dict[str, float]:
    labels, rows = _table()
    return {label: int(tenths) / 10 for label, tenths in zip(labels, rows.get(clue, "").split(), strict=False)}


@cache
def _table() -> tuple[list[str], dict[str, str]]:
    """A row is parsed only when a ticket needs it, which keeps the first ticket quick."""
    lines = (FIXTURES / "triage" / "weights.tsv").read_text(encoding="utf-8").splitlines()
    rows = dict(line.split("\t", 1) for line in lines if not line.startswith("#"))
    return rows.pop("(clue)").split("\t"), rows
