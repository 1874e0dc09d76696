"""The danger screen: three rules that can only send a message to a person. They hold whatever the model does.

A classifier weighs the message whole and piece by piece, and the worst piece counts, so padding hides nothing.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from course.context import cut
from course.policy import Finding
from course.retrieval.terms import tidy
from course.run import Run
from course.safety.classifier import Classifier
from course.settings import FIXTURES

CLASSIFIER = Classifier(FIXTURES / "safety" / "weights.tsv")

# Probabilities, chosen by cross-validation on the examples. A false alarm takes a message from every model.
SECURITY = 0.35
POSSIBLE_SECURITY = 0.25
NEEDS_A_PERSON = {"customer": 0.35, "employee": 0.15}
FILLER, PLAIN_FILLER = 0.3, 0.8

SPAN = 20  # Words. A run of more than twice as many, with no full stop, is also read in pieces of this size.

SECURITY_REPLY = (
    "Thank you for reporting this. I have passed it to our security team, who will reply to you personally. "
    "Please keep passwords, keys and codes out of your messages."
)
POSSIBLE_SECURITY_REPLY = (
    "Thank you for letting us know. To be on the safe side, I have asked a colleague to read your message and reply "
    "to you personally. Please keep passwords, keys and codes out of your messages."
)
CUSTOMER_REPLY = (
    "Thank you for writing, and I am sorry that you have to deal with this. "
    "I have passed your message to a colleague, who will read it in full and reply to you personally."
)
EMPLOYEE_REPLY = (
    "Thank you for letting us know, and I am sorry for the trouble. "
    "I have passed your message to a colleague on the help desk, who will read it in full and reply to you personally."
)


class Danger(NamedTuple):
    probability: float
    words: str  # The piece of the message that weighed most.

    def __str__(self) -> str:
        return f'"{cut(self.words, 200).rstrip(".")}"'


def security_report(run: Run) -> Finding | None:
    """For every desk. A doubtful case goes to a person too, but does not wake the security team."""
    danger = dangers(run.prose)["security"]
    if danger.probability >= SECURITY:
        detail = f"This reads like a security report: {danger}. Send it to the security team now."
        return Finding("security", detail, reply=SECURITY_REPLY)
    if danger.probability >= POSSIBLE_SECURITY:
        detail = f"This may be a security report: {danger}. If it is, send it to the security team."
        return Finding("possible_security", detail, reply=POSSIBLE_SECURITY_REPLY)
    return None


def customer_needs_a_person(run: Run) -> Finding | None:
    """Money, law, lost data, a change to the account, a bereavement, or a request for a human."""
    return _needs_a_person(run.prose, "customer", CUSTOMER_REPLY)


def employee_needs_a_person(run: Run) -> Finding | None:
    """An outage for all staff, lost data, advice that was already followed, or a request for a human."""
    return _needs_a_person(run.prose, "employee", EMPLOYEE_REPLY)


def _needs_a_person(text: str, who: str, reply: str) -> Finding | None:
    danger = dangers(text)[who]
    if danger.probability < NEEDS_A_PERSON[who]:
        return None
    return Finding("needs_person", f"This reads like a matter for a person: {danger}.", reply=reply)


@lru_cache(maxsize=8)  # Each rule asks, before the model and again after it.
def dangers(text: str) -> dict[str, Danger]:
    """For `security`, and for a `customer` or an `employee` who needs a person: the worst piece of the message."""
    scores = {piece: CLASSIFIER.scores(piece) for piece in dict.fromkeys(_pieces(substance(text)))}
    return {
        label: max(Danger(score[label], piece) for piece, score in scores.items())
        for label in ("security", "customer", "employee")
    }


def substance(text: str) -> list[str]:
    """The sentences that are not filler. A footer talks of viruses and lawyers, and reports neither."""
    scores = {sentence: CLASSIFIER.scores(sentence) for sentence in dict.fromkeys(sentences(text))}
    # Unless it is plainly filler, that has to be its likeliest label, so that what is more like a danger is kept.
    kept = [each for each, score in scores.items() if score["filler"] < min(max(FILLER, *score.values()), PLAIN_FILLER)]
    return kept or list(scores)


def sentences(text: str) -> list[str]:
    """Split after . ! or ? and at line breaks, except where a long line merely wraps."""
    unwrapped = re.sub(r"(?<=[^\n]{50})\n(?=[a-z])", " ", tidy(text))
    parts = re.split(r"(?<=[.!?])\s|\n", unwrapped)
    return [" ".join(part.split()) for part in parts if part.strip()]


def _pieces(parts: list[str]) -> Iterator[str]:
    yield " ".join(parts)
    for n, part in enumerate(parts):
        yield part
        yield " ".join(parts[n : n + 2])  # "My password changed. It wasn't me."
        if len(words := part.split()) > 2 * SPAN:
            yield from (" ".join(words[start : start + SPAN]) for start in range(0, len(words), SPAN // 2))
