"""Reading a ticket's topics with no model. These guard against regressions; they do not estimate how it does."""

import pytest

from course.desks.triage.topics import TOPICS, likely_topics, routine_topics
from course.safety.classifier import read_examples
from course.settings import FIXTURES

TICKETS = read_examples(FIXTURES / "triage" / "examples.tsv")[::5]


def answered(*kinds):
    texts = [ticket.text for ticket in TICKETS if ticket.kind in kinds]
    return sum(bool(routine_topics(text)) for text in texts) / len(texts)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("C-102, sync jobs late", {"sync_delay"}),
        ("c102 can’t log in", {"sign_in"}),
        ("SSO error", {"sign_in"}),
        ("I was charged twice", {"duplicate_charge"}),
        ("My credit card [card] was charged twice", {"duplicate_charge"}),
        ("How do I reset my password?", {"password_reset"}),
        ("Where are the invoices on the AcmeSync billing page?", {"invoices"}),
        ("I can't log in and sync is stuck", {"sign_in", "sync_delay"}),
        ("We were billed twice in May. Also, I forgot my password.", {"duplicate_charge", "password_reset"}),
        ("SY\u200bNC IS STUCK", {"sync_delay"}),
        ("forgot my passwrd", {"password_reset"}),
        ("Our sync has been\r\nstuck since noon", {"sync_delay"}),
        ("Zephyr_v2.xlsx won't sync, ERR_QUEUE_FULL", {"sync_delay"}),
        ("Hi Ola,\nSync is slow.\n\nThanks,\nIngrid Vasquez\nHead of IT, Norvane Ltd\n[phone]", {"sync_delay"}),
        ("Sync is slow.\n\nThis e-mail has been scanned for all known viruses by Northwind.", {"sync_delay"}),
        ("This email originated from outside our school.\nI can't sign in.", {"sign_in"}),
        ("Sync is slow.\n\nThis message is private. If it is not meant for you, please delete it.", {"sync_delay"}),
    ],
)
def test_a_routine_ticket_is_understood(text, names):
    assert set(routine_topics(text)) == {TOPICS[name] for name in names} <= set(likely_topics(text))


@pytest.mark.parametrize("introduction", ["This is C-102. ", "C-999 here. ", "c104: ", "Our account is C-101.\n"])
@pytest.mark.parametrize("text", ["Syncing is stuck on my laptop.", "I need last month's receipt.", "Any jobs going?"])
def test_a_customer_id_changes_nothing(introduction, text):
    assert routine_topics(introduction + text) == routine_topics(text)


@pytest.mark.parametrize("text", ["The AcmeSync billing page is slow", "My async export is stuck"])
def test_sync_inside_another_word_is_not_the_sync_service(text):
    assert "sync" not in {topic.service for topic in likely_topics(text)}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "No puedo iniciar sesión",
        "my Fitbit won't sync",
        "forgot my Netflix password",
        "I can't sign in to Quizlet",
        "Who won the match last night?",
        "Sync is slow. A man we sacked in May is still reading our folders.",
        "I was charged twice, please refund one",
    ],
)
def test_only_what_is_plainly_routine_is_answered(text):
    assert routine_topics(text) == []


def test_the_guess_is_generous_where_the_answer_is_not():
    assert likely_topics("I was charged twice, please refund one")[0] == TOPICS["duplicate_charge"]


def test_each_topic_has_its_article():
    for topic in TOPICS.values():
        article = FIXTURES / "triage" / "articles" / f"{topic.article}.md"
        assert f"# {topic.title}\n" in article.read_text(encoding="utf-8")


def test_the_weights_fit_the_examples():
    """A failure here usually means that scripts/learn_weights.py was not run after a change."""
    assert answered("security") == 0
    assert answered("person", "other") <= 0.01
    assert answered("routine") >= 0.9
