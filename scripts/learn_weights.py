"""Learn the weights of the danger screen, the triage topics and the staff's intents. Run it after changing examples.

    pip install scikit-learn
    python scripts/learn_weights.py

Each label is one logistic regression. The package needs only the tables of weights, not scikit-learn.
"""

import math
import random
from collections import Counter
from typing import Any, NamedTuple

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from course.desks.platform.intent import without_names
from course.desks.triage.topics import TOPICS
from course.safety.classifier import Example, clues, read_examples
from course.safety.screen import sentences
from course.settings import FIXTURES

HEADER = "# Written by scripts/learn_weights.py from model-written, model-labelled examples. Figures are in tenths."
EXAMPLES = ("triage/examples.tsv", "platform/examples.tsv", "safety/filler.tsv")
TRUST = 10  # How closely the weights may fit the examples: scikit-learn's C.


class Question(NamedTuple):
    """The texts that have a label, and those to tell them from."""

    yes: list[str]
    no: list[str]


def tables(customers: list[Example], staff: list[Example], filler: list[Example]) -> dict[str, str]:
    """Each table of weights, by its folder."""
    asides = having(customers + filler, "filler")
    customers = [example for example in customers if example.kind != "filler"]
    return {
        "safety": learn(danger_questions(customers, staff, asides)),
        "triage": learn(topic_questions(customers, asides)),
        "platform": learn(intent_questions(staff)),
    }


def danger_questions(customers: list[Example], staff: list[Example], filler: list[str]) -> dict[str, Question]:
    def harmless(examples: list[Example]) -> list[str]:
        """The screen weighs each sentence alone too, and no sentence of a harmless message is a danger."""
        texts = lacking(examples, "security", "person")
        return [*texts, *(part for text in texts for part in sentences(text)), *filler]

    everyone = customers + staff
    return {
        "security": Question(having(everyone, "security"), harmless(everyone) + having(everyone, "person")),
        "customer": Question(having(customers, "person"), harmless(customers)),
        "employee": Question(having(staff, "person"), harmless(staff) + having(customers, *TOPICS)),
        "filler": Question(filler, [example.text for example in everyone]),
    }


def topic_questions(customers: list[Example], filler: list[str]) -> dict[str, Question]:
    single = [example for example in customers if example.labels & TOPICS.keys()]
    # Few examples have two problems in one sentence, so some are made by joining two.
    chance = random.Random(0)
    pairs = [chance.sample(single, 2) for _ in range(600)]
    double = [Example(a.labels | b.labels, f"{a.text} and {b.text}") for a, b in pairs]
    other = having(customers, "other")
    questions = {
        name: Question(having(single + double, name), lacking(single + double, name) + other + filler)
        for name in TOPICS
    }
    return questions | {"other": Question(other, having(customers, "routine", *TOPICS))}


def intent_questions(staff: list[Example]) -> dict[str, Question]:
    known = [Example(labels - {"security", "person"}, without_names(text)) for labels, text in staff]
    known = [example for example in known if example.labels]
    labels = sorted({label for example in known for label in example.labels})
    return {label: Question(having(known, label), lacking(known, label)) for label in labels}


def having(examples: list[Example], *labels: str) -> list[str]:
    return [example.text for example in examples if example.labels.intersection(labels)]


def lacking(examples: list[Example], *labels: str) -> list[str]:
    return [example.text for example in examples if example.labels.isdisjoint(labels)]


def learn(questions: dict[str, Question]) -> str:
    found = {text: clues(text) for yes, no in questions.values() for text in yes + no}
    counts = Counter(clue for each in found.values() for clue in each)
    # A pair of words seen only once would be memorised, not learnt.
    kept = sorted(clue for clue, count in counts.items() if count > 1 or " " not in clue)
    tfidf = TfidfVectorizer(analyzer=found.get, vocabulary=kept).fit(found)
    columns = [[0, *tfidf.idf_]]
    for yes, no in questions.values():
        columns.append(fit(tfidf, sorted(set(yes)), sorted(set(no) - set(yes))))

    lines = [HEADER, "\t".join(["(clue)", "rarity", *questions])]
    for clue, *figures in zip(["(start)", *kept], *columns, strict=True):
        lines.append("\t".join([clue, *(str(round(10 * figure)) for figure in figures)]))
    return "\n".join(lines) + "\n"


def fit(tfidf: Any, yes: list[str], no: list[str]) -> list[float]:
    """One label's starting score, and then its weight for each clue."""
    table = tfidf.transform(yes + no)
    # A clue found mostly on one side may take a larger weight, so that one telling word outweighs several idle ones.
    here, there = ((rows > 0).sum(axis=0).A1 + 1 for rows in (table[: len(yes)], table[len(yes) :]))
    freedom = [0.3 + abs(math.log(ratio)) ** 0.5 for ratio in (here / here.sum()) / (there / there.sum())]
    model = LogisticRegression(C=TRUST, solver="liblinear", intercept_scaling=10, random_state=0)
    model.fit(table.multiply(freedom), [True] * len(yes) + [False] * len(no))
    return [*model.intercept_, *(model.coef_[0] * freedom)]


if __name__ == "__main__":
    for folder, weights in tables(*(read_examples(FIXTURES / name) for name in EXAMPLES)).items():
        (FIXTURES / folder / "weights.tsv").write_text(weights, encoding="utf-8", newline="\n")
