"""Which of the five routine problems a ticket is about, as a classifier learnt it from examples."""

from dataclasses import dataclass

from course.safety.classifier import Classifier
from course.safety.screen import dangers, substance
from course.settings import FIXTURES

CLASSIFIER = Classifier(FIXTURES / "triage" / "weights.tsv")

# Probabilities, chosen by cross-validation on the examples.
LIKELY = 0.1  # A wrong guess costs one lookup.
PLAIN = 0.25  # A wrong answer costs more.
UNUSUAL = 0.6  # Anything but the five problems: another subject, another product, a danger.
FAINT_DANGER = 0.15  # The stand-in cannot read, so it is warier than the screen, which has a model behind it.


@dataclass(frozen=True)
class Topic:
    service: str
    article: str
    title: str


TOPICS = {
    "sync_delay": Topic("sync", "KB-101", "Sync is delayed or stuck"),
    "duplicate_charge": Topic("billing", "KB-201", "A duplicate charge"),
    "invoices": Topic("billing", "KB-202", "Find or download an invoice"),
    "sign_in": Topic("login", "KB-301", "Trouble signing in"),
    "password_reset": Topic("login", "KB-302", "Reset a forgotten password"),
}


def likely_topics(text: str) -> list[Topic]:
    """A generous guess, the best first, for deciding what to look up."""
    return _topics(substance(text), LIKELY)


def routine_topics(text: str) -> list[Topic]:
    """What the offline stand-in answers: nothing, unless the ticket is plainly routine."""
    parts = substance(text)
    whole = " ".join(parts)
    wariness = 1 if CLASSIFIER.knows(whole) else 2  # The unknown word may be the one that matters.
    if faint_danger(text, wariness):
        return []
    if wariness * CLASSIFIER.scores(whole)["unusual"] >= UNUSUAL:
        return []
    return _topics(parts, PLAIN)


def faint_danger(text: str, wariness: int = 1) -> bool:
    """Too little for the screen to stop a ticket, and too much for a stand-in to answer it."""
    return wariness * max(dangers(text)[label].probability for label in ("security", "customer")) >= FAINT_DANGER


def _topics(parts: list[str], limit: float) -> list[Topic]:
    """Each sentence is weighed as well as the whole, in which a second problem would be drowned out."""
    scores = [CLASSIFIER.scores(piece) for piece in {" ".join(parts), *parts}]
    best = {name: max(score[name] for score in scores) for name in TOPICS}
    return [TOPICS[name] for name in sorted(best, key=lambda name: -best[name]) if best[name] >= limit]
