"""A small text classifier: TF-IDF and logistic regression, from a table that scripts/learn_weights.py writes.

It knows no English but what its examples taught it. To mend a miss, add examples of that kind and learn again.
"""

import math
import re
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from course.retrieval.terms import tidy, words

ID = re.compile(r"\b[A-Za-z]{1,3}-?\d{3,}|(?<=\[email|\[phone)-\d+")  # Such as C-102, or the number of [email-1].
SHORT = 20  # Added to every text's length, so that two or three words alone make no strong case.


def clues(text: str) -> set[str]:
    """All that is weighed: the words, and each pair of neighbours. Which id or number a text gives says nothing."""
    found = ["0" if word.isdigit() else word for word in words(ID.sub(" ", tidy(text)).casefold())]
    pairs = pairwise(["^", *found, "$"])  # The ends count too: an order begins with its verb.
    return {*found, *map(" ".join, pairs)}


def tf_idf(rarities: list[float]) -> list[float]:
    """How much each clue of a text counts: more if it is rare, and less if the text is long."""
    length = math.hypot(SHORT, *rarities)
    return [rarity / length for rarity in rarities]


class Classifier:
    """Each row of the table has a clue, its rarity (the IDF), and its weight for each label, in tenths."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def scores(self, text: str) -> dict[str, float]:
        """The probability of each label. Each is a question of its own, so they need not add up to 1."""
        rows = [self._row(clue) for clue in sorted(clues(text)) if clue in self._table]
        values = tf_idf([row[0] for row in rows])
        scores = {}
        for column, label in enumerate(self._table["(clue)"].split()[1:], start=1):
            log_odds = self._row("(start)")[column]
            log_odds += sum(value * row[column] for value, row in zip(values, rows, strict=True))
            scores[label] = (1 + math.tanh(log_odds / 2)) / 2  # The logistic curve, in a form that cannot overflow.
        return scores

    def knows(self, text: str) -> bool:
        """Whether every word was in some example. One that was not has no weight, whatever it means."""
        return all(clue in self._table for clue in clues(text) if " " not in clue)

    def _row(self, clue: str) -> list[float]:
        return [int(tenths) / 10 for tenths in self._table[clue].split()]

    @cached_property
    def _table(self) -> dict[str, str]:
        """A row is parsed only when a text needs it, which keeps the first message quick."""
        return dict(line.split("\t", 1) for line in _lines(self.path))


class Example(NamedTuple):
    labels: set[str]
    text: str

    @property
    def kind(self) -> str:
        """`routine`, whatever the topic; or `security`, `person`, `other` or `filler`."""
        return min(self.labels & {"security", "person", "other", "filler"}, default="routine")


def read_examples(path: Path) -> list[Example]:
    """Each line has its labels, a tab, and the text."""
    rows = (line.split("\t") for line in _lines(path))
    return [Example(set(labels.split()), text) for labels, text in rows]


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
