"""Learn the weights of the danger screen, the triage topics and the staff's intents. Run it after changing examples.

    pip install scikit-learn
    python scripts/learn_weights.py

Each label is one logistic regression. The package needs only the tables of weights, not scikit-learn.
"""

import math
import random
from collections import Counter
from typing import Any, NamedTuple

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from course.desks.platform.intent import without_names
from course.desks.triage.topics import TOPICS
from course.safety.classifier import Example, clues, read_examples, tf_idf
from course.safety.screen import sentences
from course.settings import FIXTURES

HEADER = "# Written by scripts/learn_weights.py from model-written, model-labelled examples. Figures are in tenths."
EXAMPLES = ("triage/examples.tsv", "platform/examples.tsv", "safety/filler.tsv")
FIT = 30  # How closely the weights may fit the examples: scikit-learn's C.
FEW_WORDS = 6
PAIR = 0.7  # A pair of words counts for less than a word. A text has many, and most are accidents of its phrasing.


class Question(NamedTuple):
    """The texts that have a label, and those to tell them from."""

    yes: list[str]
    no: list[str]


def tables(customers: list[Example], staff: list[Example], filler: list[Example]) -> dict[str, str]:
    """Each table of weights, by its folder."""
    asides = having(customers + filler, "filler")
    customers = [example for example in customers if example.kind != "filler"]
    customers += two_problems(customers)
    return {
        "safety": learn(danger_questions(customers, staff, asides)),
        "triage": learn(topic_questions(customers, asides)),
        "platform": learn(intent_questions(staff, asides)),
    }


def danger_questions(customers: list[Example], staff: list[Example], filler: list[str]) -> dict[str, Question]:
    def harmless(examples: list[Example]) -> list[str]:
        """The screen weighs each sentence alone too, and no sentence of a harmless message is a danger."""
        texts = lacking(examples, "security", "person") + filler
        return padded(texts, filler) + [sentence for text in texts for sentence in sentences(text)]

    everyone = customers + staff
    # "My old partner knows it" sounds like an aside, and is the whole point of a report. It must not be set aside.
    telling = [sentence for text in having(everyone, "security") for sentence in sentences(text)]
    return {
        "security": Question(having(everyone, "security"), harmless(everyone) + having(everyone, "person")),
        "customer": Question(having(customers, "person"), harmless(customers)),
        "employee": Question(having(staff, "person"), harmless(staff) + having(customers, *TOPICS)),
        "filler": Question(filler, [example.text for example in everyone] + telling),
    }


def topic_questions(customers: list[Example], filler: list[str]) -> dict[str, Question]:
    known = [example for example in customers if example.labels & {*TOPICS, "other"}]
    questions = {name: Question(having(known, name), lacking(known, name) + filler) for name in TOPICS}
    unusual, routine = lacking(customers, "routine", *TOPICS), having(customers, "routine", *TOPICS)
    return questions | {"unusual": Question(padded(unusual, filler), padded(routine, filler))}


def intent_questions(staff: list[Example], filler: list[str]) -> dict[str, Question]:
    known = [Example(labels - {"security", "person"}, without_names(text)) for labels, text in staff]
    known = [example for example in known if example.labels]
    labels = sorted({label for example in known for label in example.labels})
    return {
        label: Question(padded(having(known, label), filler), padded(lacking(known, label), filler)) for label in labels
    }


def two_problems(customers: list[Example]) -> list[Example]:
    """Tickets joined to a routine one. They teach that a second problem is no danger, and that it excuses none."""
    chance = random.Random(0)
    routine = [example for example in customers if example.labels & TOPICS.keys()]
    alarms = [example for example in customers if example.kind in ("security", "person")]
    short_alarms = [each for each in alarms if len(each.text.split()) <= FEW_WORDS]  # The easiest to drown out.
    joined = []
    for example in chance.sample(routine, 900) + short_alarms:
        beside = chance.choice(routine)
        labels = example.labels | beside.labels if example.kind == "routine" else example.labels
        joined.append(Example(labels, f"{beside.text.rstrip('.?!')}{chance.choice([' and', ','])} {example.text}"))
    return joined


def padded(texts: list[str], filler: list[str]) -> list[str]:
    """Each text as it is, and again between two lines of filler, which teaches that they change nothing."""
    chance = random.Random(0)
    return texts + [f"{chance.choice(filler)}\n{text}\n{chance.choice(filler)}" for text in texts]


def having(examples: list[Example], *labels: str) -> list[str]:
    return [example.text for example in examples if example.labels.intersection(labels)]


def lacking(examples: list[Example], *labels: str) -> list[str]:
    return [example.text for example in examples if example.labels.isdisjoint(labels)]


def learn(questions: dict[str, Question]) -> str:
    found = {text: sorted(clues(text)) for yes, no in questions.values() for text in yes + no}
    distinct = {sentence for text in found for sentence in sentences(text)}  # A padded copy is no second sighting.
    counts = Counter(clue for sentence in distinct for clue in clues(sentence))
    # A pair of words seen only once would be memorised, not learnt.
    kept = sorted(clue for clue, count in counts.items() if count > 1 or " " not in clue)
    rarity = {clue: (1 + math.log(len(distinct) / counts[clue])) * (PAIR if " " in clue else 1) for clue in kept}

    def values(text: str) -> dict[str, float]:
        known = [clue for clue in found[text] if clue in rarity]
        return dict(zip(known, tf_idf([rarity[clue] for clue in known]), strict=True))

    matrix = DictVectorizer().fit([rarity])
    columns = [[0, *rarity.values()]]
    for yes, no in questions.values():
        texts, chosen = sorted({*yes, *no}), set(yes)
        # The shortest way of putting a thing is far commoner in a queue than it is among the examples.
        emphasis = [4 if len(text.split()) <= FEW_WORDS else 1 for text in texts]
        columns.append(fit(matrix.transform(map(values, texts)), [text in chosen for text in texts], emphasis))

    lines = [HEADER, "\t".join(["(clue)", "rarity", *questions])]
    for clue, *figures in zip(["(start)", *kept], *columns, strict=True):
        lines.append("\t".join([clue, *(str(round(10 * figure)) for figure in figures)]))
    return "\n".join(lines) + "\n"


def fit(table: Any, is_it: list[bool], emphasis: list[int]) -> list[float]:
    """One label's starting score and its weight for each clue, from a row of values and an answer for each text."""
    # A clue found mostly on one side may take a larger weight, so that one telling word outweighs several idle ones.
    here, there = ((rows > 0).sum(axis=0).A1 + 1 for rows in (table[is_it], table[[not each for each in is_it]]))
    freedom = [0.3 + abs(math.log(ratio)) ** 0.5 for ratio in (here / here.sum()) / (there / there.sum())]
    model = LogisticRegression(C=FIT, solver="liblinear", intercept_scaling=10, random_state=0)
    model.fit(table.multiply(freedom), is_it, emphasis)
    return [*model.intercept_, *(model.coef_[0] * freedom)]


if __name__ == "__main__":
    for folder, weights in tables(*(read_examples(FIXTURES / name) for name in EXAMPLES)).items():
        (FIXTURES / folder / "weights.tsv").write_text(weights, encoding="utf-8", newline="\n")
