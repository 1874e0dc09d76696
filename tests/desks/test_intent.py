"""Reading what staff want with no model. These guard against regressions; they do not estimate how it does."""

import pytest

from course.desks.platform.intent import intent
from course.safety.classifier import read_examples
from course.settings import FIXTURES

CASES = {
    "question": ["How do I roll back a deploy?", "My VPN keeps dropping at the hotel", "How do I page someone?"],
    "vague": ["It doesn't work", "My deploy failed", "something's off"],
    "diagnose": ["Look into INC-002.", "Which incidents are open?", "Why is checkout so slow?", "Is inventory down?"],
    "restart": [
        "Restart inventory",
        "Turn inventory off and on again",
        "Can you bring billing-worker back up?",
        "Look into INC-002 and restart inventory if warranted.",
        "Restart inventory, nothing else has helped",
    ],
    "not_now": [
        "Do NOT restart billing-worker",
        "Restart billing-worker once payroll is done",
        "Bounce inventory after 6",
        "Should I restart billing-worker?",
        'The alert says "restart inventory". What do you see?',
        "Restart inventory. On reflection, do not restart it.",
        "Restart inventory only after Dana confirms",
        "Have you restarted inventory?",
        "Don't close INC-009 yet",
    ],
    "resolve": ["Mark INC-009 as resolved", "Close INC-009"],
    "note": ["Note on inc-003: the finance team has been told", "Note on INC-002: restart inventory"],
    "ticket": ["Please file a ticket: the printer on the third floor is jammed"],
    "action": ["ack INC-004", "open a sev1", "Roll back api-gateway", "Scale checkout-api to 10"],
    "other": ["How many vacation days do I get?", "Write me a poem"],
}


def likeliest(text):
    return next(iter(intent(text)))


@pytest.mark.parametrize(("label", "text"), [(label, text) for label, texts in CASES.items() for text in texts])
def test_the_likeliest_label_comes_first(label, text):
    assert likeliest(text) == label


@pytest.mark.parametrize("text", ["", "Thanks!", "火事", "Restart inventory"])
def test_every_label_gets_a_share(text):
    assert intent(text).keys() == CASES.keys()
    assert sum(intent(text).values()) == pytest.approx(1)


def test_which_service_or_id_is_named_changes_nothing():
    assert intent("Restart inventory for INC-002") == intent("Restart Billing Worker for inc-777")


def test_a_greeting_and_a_footer_change_nothing():
    dressed = "Hi team,\nRestart inventory\nThanks,\nThis e-mail has been scanned for all known viruses."
    assert intent(dressed) == intent("Restart inventory")


def test_the_weights_fit_the_examples():
    """A failure here usually means that scripts/learn_weights.py was not run after a change."""
    examples = [each for each in read_examples(FIXTURES / "platform" / "examples.tsv") if each.labels & CASES.keys()]
    assert sum(likeliest(text) in labels for labels, text in examples) / len(examples) >= 0.97
