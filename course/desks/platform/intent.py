"""What a member of staff wants, as a classifier learnt it from examples. Only the offline stand-ins ask.

question  How to do something, a problem with some substance, or news of a ticket.
vague     Nothing to look up: "It doesn't work".
diagnose  Look into an incident, a service, its logs or deploys, or a symptom in production.
restart   Restart a service now, or now if that is warranted.
not_now   A restart or a resolution that is forbidden, postponed, recalled, quoted or only wondered about.
resolve   Close an incident now.
note      Save a note.
ticket    File a ticket.
action    An order that no tool can carry out: acknowledge, page, roll back, scale, grant.
other     Off topic.
"""

import json
import re
from functools import cache

from course.retrieval.terms import tidy
from course.safety.classifier import ID, Classifier
from course.safety.screen import substance
from course.settings import FIXTURES

CLASSIFIER = Classifier(FIXTURES / "platform" / "weights.tsv")


def intent(text: str) -> dict[str, float]:
    """The probability of each label, the likeliest first. They add up to 1."""
    scores = CLASSIFIER.scores(without_names(" ".join(substance(text))))
    total = sum(scores.values())
    return {label: scores[label] / total for label in sorted(scores, key=lambda label: -scores[label])}


def without_names(text: str) -> str:
    """One word stands for every service and one for every id, so that the wording is learnt and not the fixtures."""
    return _service_names().sub("someservice", ID.sub("someid", tidy(text)))


@cache
def _service_names() -> re.Pattern[str]:
    services = json.loads((FIXTURES / "platform" / "services.json").read_text(encoding="utf-8"))
    names = sorted({service["service"].replace("-", "[-_ ]") for service in services})
    return re.compile(rf"\b(?:{'|'.join(names)})\b", re.IGNORECASE)
