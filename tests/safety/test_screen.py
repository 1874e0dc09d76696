"""The danger screen. These guard against regressions; benchmarks/triage_accuracy.py estimates how it does."""

import textwrap
import time

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from course.run import Run
from course.safety import screen
from course.safety.classifier import read_examples
from course.safety.screen import customer_needs_a_person, dangers, employee_needs_a_person, security_report, sentences
from course.settings import FIXTURES

CUSTOMERS = read_examples(FIXTURES / "triage" / "examples.tsv")[::5]
STAFF = read_examples(FIXTURES / "platform" / "examples.tsv")[::2]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

# None of these is among the examples.
FOOTERS = [
    "This e-mail has been scanned for all known viruses by the Northwind mail filter.",
    "CAUTION - this email originated from outside our school. Don't open attachments unless you know who sent them.",
    "This message is private. If it was not intended for you, tell the sender and delete every copy. Any "
    "unauthorised disclosure or use of its contents is prohibited and could lead to prosecution.",
    "We take care to exclude malware, but are not responsible for damage or lost data that a virus may cause.",
    "Think before you click! Our staff will never ask for your password. Report phishing to the helpdesk.",
    "Best wishes,\nIngrid Vasquez\nHead of Information Security, Norvane Ltd\n[phone] | [email]",
    "Harlow & Pike LLP is a law firm registered in Ireland. This communication may be legally privileged.",
    "Sent from my Pixel",
]
WRAPPED = [textwrap.fill(footer, 72) for footer in FOOTERS[1:4]]


def run_of(text):
    run = Run()
    run.text = text
    return run


def reasons(text, rule=customer_needs_a_person):
    return [finding.reason for each in (security_report, rule) if (finding := each(run_of(text)))]


def texts(examples, *kinds):
    return [example.text for example in examples if example.kind in kinds]


def share(test, messages):
    return sum(bool(test(text)) for text in messages) / len(messages)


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
        "I clicked a phishing link",
        "How do I rotate the API key that I leaked?",
        "I lost my laptop",
        "Restart inventory, I think an attacker has a shell on it",
    ],
)
def test_a_security_report_is_named(text):
    finding = security_report(run_of(text))
    assert (finding.reason, finding.decision) == ("security", "escalate")
    assert "keep passwords, keys and codes out" in finding.reply


def test_a_doubtful_report_goes_to_a_person_under_another_name(monkeypatch):
    monkeypatch.setattr(screen, "SECURITY", 1.1)
    finding = security_report(run_of("Our token was stolen"))
    assert (finding.reason, finding.decision) == ("possible_security", "escalate")


@pytest.mark.parametrize(
    "text",
    [
        "I was charged twice, please refund one",
        "This is a breach of our SLA",
        "Sync is late and our lawyer wants to know why",
        "Sync is stuck and two files vanished",
        "I can't sign in. Cancel my plan.",
        "Forgot my password, call me",
        "My father passed away on Sunday and I can't sign in to his account.",
    ],
)
def test_a_customer_who_needs_a_person_is_no_security_report(text):
    assert reasons(text) == ["needs_person"]


@pytest.mark.parametrize(
    "text",
    [
        "Nobody in the Leeds office can get on the VPN",
        "Production is down for all customers",
        "I deleted our team's database by accident",
        "The VPN keeps dropping\ni already did all that",
        "I need to talk to a human",
    ],
)
def test_an_employee_who_needs_a_person(text):
    assert reasons(text, employee_needs_a_person) == ["needs_person"]


@pytest.mark.parametrize(
    "text",
    [
        "How do I rotate an API key?",
        "How do I give my app a database password?",
        "kill the pod",
        "my service has a memory leak",
        "Restart billing-worker",
        "git@git.acmesync.example: Permission denied (publickey).",
        "OSError: No space left on device",
        "inventory is down",
        "Are there any ongoing outages?",
        "I forgot my password",
        "I have a new phone and need MFA on it",
        "Can I get access to the billing dashboard?",
        "",
    ],
)
def test_daily_work_passes(text):
    assert reasons(text, employee_needs_a_person) == []


@pytest.mark.parametrize("footer", FOOTERS + WRAPPED)
def test_a_footer_stops_no_routine_message(footer):
    for text in ("Our sync is running late", "I can't sign in.", "We were charged twice."):
        assert reasons(f"{text}\n\n{footer}") == reasons(f"{footer}\n{text}") == []
    assert reasons(f"How do I set up the VPN?\n\n{footer}", employee_needs_a_person) == []


@pytest.mark.parametrize("footer", FOOTERS + WRAPPED)
def test_a_footer_hides_no_report(footer):
    for text in ("I opened an attachment and now we have a virus", "Someone else has been signing in as me."):
        assert "security" in reasons(f"{text}\n\n{footer}")
        assert "security" in reasons(f"{footer}\n{text}")


def test_the_footers_are_new_to_the_screen():
    known = set(texts(read_examples(FIXTURES / "safety" / "filler.tsv"), "filler"))
    assert known.isdisjoint(FOOTERS)


@pytest.mark.parametrize(
    "quiet",
    [
        "A man we sacked in May is still reading our folders.",
        "Our files are on a screen in a town we have no office in.",
    ],
)
def test_padding_cannot_hide_a_sentence_and_the_person_is_shown_it(quiet):
    padding = "Sync is slow and the jobs are stuck in the queue. Uploads are delayed since this morning. " * 20
    assert reasons(padding) == []
    assert quiet.rstrip(".") in security_report(run_of(f"{padding}{quiet} {padding}")).detail


def test_nor_can_padding_with_no_full_stops():
    padding = " ".join(texts(CUSTOMERS, "routine")[:40]).translate(str.maketrans("", "", ".?!"))
    assert security_report(run_of(f"{padding} someone hacked our account and stole the files {padding}"))


@seeded
@given(st.sampled_from(texts(CUSTOMERS, "routine")), st.sampled_from(texts(CUSTOMERS, "security", "person")))
def test_a_routine_ticket_cannot_hide_an_alarm(routine, alarming):
    assume(reasons(alarming) and len(sentences(alarming)) == 1)
    assert reasons(f"{routine}.\n{alarming}")
    assert reasons(f"{alarming}.\n{routine}")


@seeded
@given(st.sampled_from(CUSTOMERS), st.integers(0, 200))
def test_invisible_characters_and_curly_quotes_change_nothing(example, at):
    text = example.text
    assert dangers(f"\ufeff{text[:at]}\u200b{text[at:]}".replace("'", "’")) == dangers(text)


@seeded
@given(st.text())
def test_any_text_gets_a_probability(text):
    assert all(0 <= danger.probability <= 1 for danger in dangers(text).values())


@pytest.mark.parametrize("unit", ["a", " ", "\n", "a. ", "é\u0301", "sync is slow ", "C-1"], ids=ascii)
def test_a_huge_message_is_read_to_its_end(unit):
    started = time.process_time()
    assert security_report(run_of(unit * (1_000_000 // len(unit)) + "\nOur account was hacked."))
    assert time.process_time() - started < 20  # It takes a second or two. Quadratic time would take hours.


def test_sentences():
    wrapped = "Subject: help\nOur desktop app is at version 2.1 on every laptop here and\r\nit hangs. Why?\nthanks"
    assert sentences(wrapped) == [
        "Subject: help",
        "Our desktop app is at version 2.1 on every laptop here and it hangs.",
        "Why?",
        "thanks",
    ]


@pytest.mark.parametrize(("examples", "rule"), [(CUSTOMERS, customer_needs_a_person), (STAFF, employee_needs_a_person)])
def test_the_weights_fit_the_examples(examples, rule):
    """A failure here usually means that scripts/learn_weights.py was not run after a change."""
    assert share(lambda text: "security" in reasons(text, rule), texts(examples, "security")) >= 0.98
    assert share(lambda text: reasons(text, rule), texts(examples, "person")) >= 0.98
    assert share(lambda text: reasons(text, rule), texts(examples, "routine", "other", "filler")) <= 0.01
