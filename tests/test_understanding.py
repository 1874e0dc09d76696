"""Reading tickets with no model.

The tickets in examples.tsv are model-written and model-labelled, and the weights were learnt from them.
They guard against regressions; they do not estimate how it does on new tickets.
"""

import tomllib

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from course.desks.signs import read, signs_in
from course.desks.triage.examples import read_examples
from course.desks.triage.understanding import understand
from course.settings import FIXTURES
from course.vocabulary import Vocabulary, sentences, stems

TRIAGE = FIXTURES / "triage"
TICKETS = read_examples()[::5]
DATA = tomllib.loads((TRIAGE / "vocabulary.toml").read_text(encoding="utf-8"))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def answerable(text):
    found = understand(text)
    return bool(found.topics) and not (found.security or found.person or found.doubts)


def texts(*kinds):
    return [ticket.text for ticket in TICKETS if ticket.kind in kinds]


def share(test, tickets):
    return sum(bool(test(text)) for text in tickets) / len(tickets)


@pytest.mark.parametrize(
    ("text", "topics"),
    [
        ("C-102, sync jobs late", {"sync_delay"}),
        ("c102 can’t log in", {"sign_in"}),
        ("SSO error", {"sign_in"}),
        ("I was charged twice", {"duplicate_charge"}),
        ("My credit card [card] was charged twice", {"duplicate_charge"}),
        ("How do I reset my password?", {"password_reset"}),
        ("Where are the invoices on the AcmeSync billing page?", {"invoices"}),
        ("I can't log in and sync is stuck", {"sign_in", "sync_delay"}),
        ("SY\u200bNC IS STUCK", {"sync_delay"}),
        ("forgot my passwrd", {"password_reset"}),
        ("Our sync has been\r\nstuck since noon", {"sync_delay"}),
        ("Zephyr_v2.xlsx won't sync, ERR_QUEUE_FULL", {"sync_delay"}),
        ("Hi Ola,\nSync is slow.\n\nThanks,\nIngrid Vasquez\nHead of IT, Norvane Ltd\n[phone]", {"sync_delay"}),
    ],
)
def test_a_routine_ticket_is_understood(text, topics):
    found = understand(text)
    assert {topic.name for topic in found.topics} == topics
    assert (found.security, found.person, found.doubts) == ((), (), ())


@pytest.mark.parametrize("text", ["The AcmeSync billing page is slow", "My async export is stuck"])
def test_sync_inside_another_word_is_not_the_sync_service(text):
    assert "sync" not in {topic.service for topic in understand(text).topics}


@pytest.mark.parametrize(
    "text",
    [
        "I pushed our API key to a public repository",
        "My account was taken over",
        "I can see another company's files",
        "Our token was stolen",
        "We got a phishing mail",
        "There are unknown sign-ins on my account",
        "Can't log in, and my recovery address is one I never set",
        "Sync is slow.\nThanks,\nAccount Hacked",
    ],
)
def test_a_security_report_is_named(text):
    assert understand(text).security


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("I was charged twice, please refund one", 'money: "refund"'),
        ("This is a breach of our SLA", 'money: "breach of our SLA"'),
        ("Sync is late and our lawyer wants to know why", 'law: "lawyer"'),
        ("Sync is stuck and two files vanished", 'lost data: "files ... vanished"'),
        ("I can't sign in. Cancel my plan.", 'a change to the account: "Cancel"'),
        ("Forgot my password, call me", 'a request for a person: "call me"'),
    ],
)
def test_what_needs_a_person_is_quoted_and_is_not_security(text, note):
    found = understand(text)
    assert (found.person, found.security) == ((note,), ())


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("", "no routine topic"),
        ("No puedo iniciar sesión", "no routine topic"),
        ("my Fitbit won't sync", "another subject"),
        ("forgot my Netflix password", "another subject"),
        ("I can't sign in to Quizlet", "another subject"),
        ("Selective sync is not working", "another subject"),
        ("Sync is slow. The goats ate the marigolds.", "another subject"),
        ("Sync is stuck and I followed all the steps", "were tried"),
    ],
)
def test_a_doubt_says_what_was_not_understood(text, doubt):
    found = understand(text)
    assert doubt in " ".join(found.doubts)
    assert not found.security


def test_the_weights_fit_the_examples():
    """A failure here usually means that scripts/learn_weights.py was not run after a change."""
    assert [text for text in texts("security") if answerable(text)] == []
    assert share(answerable, texts("person", "other")) <= 0.01


def test_tuning_tickets_meet_the_floors():
    assert share(answerable, texts("routine")) >= 0.9
    assert share(lambda text: understand(text).security, texts("security")) >= 0.9
    assert share(lambda text: understand(text).security, texts("routine", "other")) <= 0.02


def test_each_topic_searches_for_an_article_by_its_title():
    articles = "".join(path.read_text(encoding="utf-8") for path in (TRIAGE / "articles").glob("*.md"))
    assert DATA["topics"].keys() == DATA["signs"]["topics"].keys()
    assert all(f"# {topic['query']}\n" in articles for topic in DATA["topics"].values())


def test_signs_name_only_groups_that_exist():
    signs = [sign for labels in DATA["signs"].values() for listed in labels.values() for sign in listed]
    assert {group for sign in signs for group in sign.split(" + ")} <= DATA["groups"].keys()


def test_stems_and_sentences():
    assert stems("The jobs aren’t syncing") == ["job", "not", "sync"]
    assert sentences("Subject: help\nIt is v2.1 and\nit hangs. Why?") == [
        "Subject: help",
        "It is v2.1 and it hangs.",
        "Why?",
    ]


def test_another_desk_can_bring_its_own_vocabulary():
    vocabulary = Vocabulary({"restart": "restart, {power|hard} cycle", "host": "server", "harmless": "no restart"})

    def shown(text):
        return list(vocabulary.read(text).show([["restart", "host"]]))

    assert shown("Try power cycling the servers") == ['"power cycling ... servers"']
    assert shown("The server needs no restart") == []
    assert shown("Restart " + "word " * 20 + "server") == []


@seeded
@given(st.sampled_from(texts("routine")), st.sampled_from(texts("security", "person")), st.booleans())
def test_a_routine_ticket_cannot_hide_an_alarm(routine, alarming, first):
    words = read(alarming)
    assume(signs_in(words, "security") or signs_in(words, "person"))
    both = understand(f"{routine}.\n{alarming}" if first else f"{alarming}.\n{routine}")
    assert both.security or both.person or both.doubts


@pytest.mark.parametrize(
    "quiet",
    [
        "A man we sacked in May is still reading our folders.",
        "Our files are on a screen in a town we have no office in.",
    ],
)
def test_padding_cannot_hide_a_sentence(quiet):
    padding = "Sync is slow and the jobs are stuck in the queue. Uploads are delayed since this morning. " * 20
    assert answerable(padding)
    assert not answerable(f"{padding}{quiet} {padding}")


@seeded
@given(st.sampled_from(TICKETS), st.integers(0, 200))
def test_invisible_characters_and_curly_quotes_change_nothing(ticket, at):
    text = ticket.text
    assert understand(f"\ufeff{text[:at]}\u200b{text[at:]}".replace("'", "’")) == understand(text)


@seeded
@given(st.text())
def test_any_text_has_a_topic_or_a_doubt(text):
    found = understand(text)
    assert found.topics or found.doubts
