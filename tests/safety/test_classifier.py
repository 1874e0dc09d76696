"""The classifier's arithmetic, on a table small enough to check by eye, and the tokeniser under it."""

import math

import pytest

from course.retrieval.terms import terms, words
from course.safety.classifier import SHORT, Classifier, clues, read_examples
from course.settings import FIXTURES

TABLE = """\
# A comment.
(clue)\trarity\talarm\tcalm
(start)\t0\t-10\t0
fire\t50\t200\t-200
no fire\t50\t-600\t600
torn\tnever\tparsed
"""


@pytest.fixture
def classifier(tmp_path):
    (tmp_path / "weights.tsv").write_text(TABLE, encoding="utf-8")
    return Classifier(tmp_path / "weights.tsv")


def test_a_score_is_the_logistic_of_the_weighted_clues(classifier):
    log_odds = -1 + 20 * 5 / math.hypot(SHORT, 5)
    assert classifier.scores("Fires!")["alarm"] == pytest.approx(1 / (1 + math.exp(-log_odds)))


@pytest.mark.parametrize("text", ["", "quite unknown words", "(start) (clue)", "火事"])
def test_with_no_known_clue_a_label_keeps_its_starting_score(classifier, text):
    assert classifier.scores(text) == pytest.approx({"alarm": 1 / (1 + math.e), "calm": 0.5})


def test_a_pair_can_overturn_a_word(classifier):
    assert classifier.scores("no fire")["alarm"] < 0.5 < classifier.scores("a fire")["alarm"]


def test_repeating_a_word_adds_nothing(classifier):
    assert classifier.scores("fire " * 200_000) == classifier.scores("fire")


def test_it_says_whether_it_knows_every_word(classifier):
    assert classifier.knows("fire, fire")
    assert not classifier.knows("forest fire")


def test_the_table_is_not_read_until_it_is_needed(tmp_path):
    classifier = Classifier(tmp_path / "missing.tsv")
    with pytest.raises(FileNotFoundError):
        classifier.scores("fire")


def test_clues_are_words_and_pairs():
    assert clues("Jobs failed") == {"job", "fail", "^ job", "job fail", "fail $"}


def test_case_ids_and_the_size_of_a_number_are_no_clues():
    assert clues("C-102: AcmeSync ISN’T up after 5 hours") == clues("acmesync isn't up after 12 hours")


def test_words_keep_what_the_search_drops():
    text = "Someone’s pods aren’t CrashLooping"
    assert words(text) == ["someone", "s", "pod", "are", "not", "crashloop", "crash", "loop"]
    assert terms(text) == ["pod", "crashloop", "crash", "loop"]


def test_examples_have_labels_and_a_kind(tmp_path):
    (tmp_path / "examples.tsv").write_text("# Made up.\nsign_in invoices\tOne\nsecurity\tTwo\n", encoding="utf-8")
    found = [(example.labels, example.kind, example.text) for example in read_examples(tmp_path / "examples.tsv")]
    assert found == [({"sign_in", "invoices"}, "routine", "One"), ({"security"}, "security", "Two")]


@pytest.mark.parametrize("name", ["triage/examples.tsv", "platform/examples.tsv", "safety/filler.tsv"])
def test_examples_say_who_wrote_them(name):
    assert (FIXTURES / name).read_text(encoding="utf-8").startswith("# Model-written, model-labelled")
