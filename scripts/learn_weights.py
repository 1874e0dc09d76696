"""Learn the triage desk's word weights from its labelled examples. Run it after changing them, or the vocabulary.

    pip install scikit-learn
    python scripts/learn_weights.py

Each label is one logistic regression. The desk needs only the table of weights, not scikit-learn.
"""

from collections import Counter

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from course.desks.signs import data
from course.desks.triage.examples import Example, read_examples
from course.desks.triage.understanding import clues, share
from course.settings import FIXTURES

HEADER = "# Written by scripts/learn_weights.py from examples.tsv. Weights are in tenths."


def learn(examples: list[Example]) -> str:
    found = [clues(text) for _, text in examples]
    counts = Counter(clue for each in found for clue in each)
    columns = DictVectorizer()  # A pair of words seen only once would be memorised, not learnt.
    table = columns.fit_transform({c: share(each) for c in each if counts[c] > 1 or " " not in c} for each in found)

    topics, dangers = set(data()["topics"]), ("security", "person", "other")
    harmless = {*topics, "routine", "filler"}
    # Each question is the label to find, and the labels to tell it from.
    questions = {
        "like a security report": ("security", harmless),
        "like a matter for a person": ("person", harmless),
        "like another subject": ("other", harmless - {"filler"}),
    }
    questions |= {label: (label, {*harmless, *dangers}) for label in ("security", "person")}
    questions |= {topic: (topic, {*topics, "filler", "other"}) for topic in sorted(topics)}
    # The shortest way of putting a routine problem is far commoner in a queue than it is among the examples.
    emphasis = [4 if labels & topics and len(text.split()) <= 8 else 1 for labels, text in examples]
    fitted = []
    for label, others in questions.values():
        rows = [n for n, (labels, _) in enumerate(examples) if labels & {label, *others}]
        is_it, weights = [label in examples[n].labels for n in rows], [emphasis[n] for n in rows]
        model = LogisticRegression(C=5, max_iter=1000).fit(table[rows], is_it, weights)
        fitted.append([round(10 * weight) for weight in (*model.intercept_, *model.coef_[0])])

    lines = [HEADER, "\t".join(["(clue)", *questions])]
    for clue, *weights in zip(["(start)", *columns.feature_names_], *fitted, strict=True):
        if max(map(abs, weights)) > 1:
            lines.append("\t".join([clue, *map(str, weights)]))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    weights = learn(read_examples())
    (FIXTURES / "triage" / "weights.tsv").write_text(weights, encoding="utf-8", newline="\n")
