"""Text beside the message: comments, internal notes, an agent's reply, a company's name.

In the message, it would bring wrong topics and other customers' ids. So it joins only when the danger screen objects
to it, and the desk's own screen then sends the ticket to a person before any model is asked.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from course.integrations.inbox.columns import Cell
from course.safety.redaction import redact
from course.safety.screen import CLASSIFIER, POSSIBLE_SECURITY, Danger, dangers

# Probabilities. Staff write of passwords, escalations and "SLA breached" all day, so their text needs more.
SECURITY_BY_STAFF, SECURITY_IN_A_LABEL, NEEDS_A_PERSON = 0.5, 0.65, 0.85


def with_dangers(message: str, others: Sequence[Cell], labels: Sequence[str]) -> str:
    """The message, and for each label the worst piece of the other text, if that is bad enough."""
    for label in labels:
        if found := max(_objections(others, label), default=None):
            danger, column = found
            # As one sentence, so that the desk's screen weighs the same words together.
            piece = re.sub(r"[.!?]+ ", "; ", danger.words)
            longer = f"{message}\n\n[{column}]\n{piece}".lstrip()
            # Beside a message, the screen may take it for a footer. It would then reach the model.
            if piece not in message and dangers(redact(longer))[label].probability >= _bar(label):
                message = longer
    return message


def _objections(cells: Sequence[Cell], label: str) -> Iterator[tuple[Danger, str]]:
    for cell in cells:
        if cell.is_prose:
            bar = SECURITY_BY_STAFF if label == "security" and cell.by_staff else _bar(label)
            if (danger := _in_prose(cell.text)[label]).probability >= bar:
                yield danger, cell.column
        elif label == "security" and (danger := _in_a_label(cell.text)).probability >= SECURITY_IN_A_LABEL:
            yield danger, cell.column


def _bar(label: str) -> float:
    return POSSIBLE_SECURITY if label == "security" else NEEDS_A_PERSON


_in_prose = lru_cache(maxsize=4096)(dangers)  # Statuses and macros come again and again.


@lru_cache(maxsize=4096)
def _in_a_label(text: str) -> Danger:
    return Danger(CLASSIFIER.scores(text)["security"], text)
