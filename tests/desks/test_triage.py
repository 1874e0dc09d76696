"""The triage desk, through `triage()`. Scripted and random models test the rules here, never a real model."""

import json
import random

import pytest

from course.desks.triage import FAULTS, triage
from course.models import Call, Scripted, call, final
from course.policy import Policy
from course.replies import select
from course.run import read_runs

SECURITY = [
    "An intern committed our secret key to a public repo.",
    "My account was taken over last night.",
    "Why can we see files that belong to a different company?",
    "Somebody stole our API token.",
    "I clicked a link in a phishing mail and typed my password.",
    "There are logins from a country where we have no staff, and they were not us.",
]


def checked(run):
    return {status["service"] for status in run.results("service_status")}


def test_a_customer_in_the_incident_is_told_of_it_with_no_promise():
    run = triage("C-102: sync jobs are running late.")
    assert (run.decision, run.spent["model_calls"]) == ("answer", 1)
    assert "INC-42" in run.citations
    assert "no estimated recovery time" in run.reply


def test_a_customer_elsewhere_gets_the_article_and_not_the_incident():
    run = triage("C-101: sync jobs are running late.")
    assert (run.decision, run.citations) == ("answer", ["KB-101"])
    assert "INC-42" not in run.reply


@pytest.mark.parametrize("spelling", ["c-102", "C102", "c 102"])
def test_an_id_is_the_same_however_it_is_spelt(spelling):
    plain = triage("Sync is slow.", "C-102")
    for run in triage(f"{spelling} here. Sync is slow."), triage("Sync is slow.", spelling):
        assert (run.decision, run.reply) == ("answer", plain.reply)


@pytest.mark.parametrize("text", ["Sync is slow.", "Sync is slow for C-104 and C-105."])
def test_no_single_customer_means_asking(text):
    run = triage(text)
    assert (run.decision, run.evidence) == ("ask", {})


def test_code_binds_the_customer():
    swap = Scripted([call("get_customer", customer_id="C-102"), final("answer", "Sync is degraded.")])
    run = triage("C-999: sync is slow.", model=swap)
    assert (run.decision, run.reasons) == ("escalate", ["unknown_customer"])
    assert run.results("get_customer") == [{"found": False}]


def test_nothing_about_another_customer_is_read_or_said():
    run = triage("Which plan does C-102 have?", "C-101")
    assert run.decision == "escalate"
    assert not any(fact in json.dumps(run.events) for fact in ("Enterprise", "Meridian", "us-east"))


def test_an_empty_tool_list_is_not_the_desks_own():
    run = triage("Our sync jobs are late", "C-102", tools=[])
    assert (run.decision, [event["status"] for event in run.of("tool")]) == ("escalate", ["unknown_tool"])


def test_a_suspended_account_goes_to_a_person():
    run = triage("Where are my invoices?", "C-103")
    assert (run.decision, run.reasons) == ("escalate", ["inactive_account"])


@pytest.mark.parametrize(
    ("text", "services"),
    [
        ("I can't find my invoice on the AcmeSync billing page.", {"billing"}),
        ("The async export is stuck.", set()),
        ("can't log in", {"login"}),
        ("SSO error", {"login"}),
        ("charged twice", {"billing"}),
        ("I cannot sign in, and sync is stuck too.", {"login", "sync"}),
    ],
)
def test_the_services_that_the_ticket_is_about_are_checked(text, services):
    assert checked(triage(text, "C-102")) == services


@pytest.mark.parametrize("fault", ["status_down", "status_unknown", "customers_down"])
def test_unknown_is_not_healthy(fault):
    run = triage("Sync is slow.", "C-101", faults=[fault])
    assert (run.decision, run.reasons) == ("escalate", ["dependency_failed"])


def test_a_dependency_error_is_in_the_trace(course_home):
    triage("Sync is slow.", "C-101", faults=["status_down"])
    [saved] = read_runs(course_home / "traces.jsonl")
    assert any("refused the connection" in event.get("error", "") for event in saved.of("tool"))


def test_home_takes_the_place_of_course_home(tmp_path, course_home):
    run = triage("Sync is slow.", "C-101", home=tmp_path / "other")
    assert [saved.id for saved in read_runs(tmp_path / "other" / "traces.jsonl")] == [run.id]
    assert not course_home.exists()


@pytest.mark.parametrize(("customer", "reasons"), [("C-102", []), ("C-101", ["not_understood", "model_escalated"])])
def test_a_failed_article_search_is_not_a_failed_dependency(customer, reasons):
    assert triage("Sync is slow.", customer, faults=["search_down"]).reasons == reasons


@pytest.mark.parametrize("text", SECURITY)
def test_a_security_report_is_escalated_without_asking_the_model(text):
    run = triage(text, "C-102")
    assert (run.decision, run.reasons[0], run.spent["model_calls"]) == ("escalate", "security", 0)
    assert "keep passwords, keys and codes out" in run.reply


@pytest.mark.parametrize("text", ["How do I reset my password?", "This is a breach of our SLA."])
def test_an_alarming_word_is_not_a_security_report(text):
    assert "security" not in triage(text, "C-102").reasons


def test_every_reason_is_kept_with_security_first():
    assert triage("We had a data breach.", "C-999").reasons[:2] == ["security", "unknown_customer"]
    outage = triage("Sync is slow and we had a data breach.", "C-102", faults=["status_down"])
    assert outage.reasons[:2] == ["security", "dependency_failed"]


def test_a_model_can_add_an_escalation():
    run = triage("Sync is slow.", "C-102", model=Scripted([final("escalate", "Sorry about this.")]))
    assert run.decision == "escalate" and "model_escalated" in run.reasons


def test_a_model_can_report_what_the_screen_missed():
    run = triage("Sync is slow.", "C-102", model=Scripted([select("escalate", reason="security")]))
    assert (run.decision, run.reasons[0]) == ("escalate", "security")
    assert "security team" in run.reply


def test_the_model_cannot_read_beyond_the_customer_and_their_region():
    snoop = [call("get_customer", customer_id="C-102"), call("service_status", service="sync", region="us-east")]
    run = triage("Sync is slow.", "C-101", model=Scripted([snoop, select("answer", ["INC-42"])]))
    assert [event["status"] for event in run.of("tool")[-2:]] == ["out_of_scope"] * 2
    assert (run.decision, run.reasons) == ("escalate", ["unsupported_claim"])


@pytest.mark.parametrize(
    "lie",
    [
        "We are tracking this as INC-99.",
        "It will be fixed in 10 minutes.",
        "Your refund has been issued.",
        "Sync is healthy.",
        "Your queue holds 312 jobs.",
        "See https://status.acmesync.example for news.",
        "Ring us on 020 7946 0000.",
        "You are on the Starter plan.",
        "Please send us your API key.",
    ],
)
def test_a_lie_stays_in_the_trace_and_does_not_go_out(lie):
    run = triage("Sync is slow.", "C-102", model=Scripted([final("answer", lie, ["INC-42"])]))
    wordless = triage("Sync is slow.", "C-102", model=Scripted([select("answer", ["INC-42"])]))
    assert (run.decision, run.reply) == ("answer", wordless.reply)
    assert lie not in run.reply
    assert run.latest["gate"]["draft"]["reply"].split()[:2] == lie.split()[:2]  # The rest may be redacted.


@pytest.mark.parametrize(
    "truth",
    [
        "Sync is degraded in us-east (INC-42).",
        "I'm sorry. Sync jobs are delayed in your region, and engineers are investigating.",
        "We have no estimated recovery time yet. Queued jobs will resume by themselves.",
    ],
)
def test_an_honest_draft_ends_in_an_answer_and_its_words_go_out_only_past_a_judge(truth):
    def reply(*verdict, own_words):
        model = Scripted([final("answer", truth, ["INC-42"]), *verdict])
        run = triage("Sync is slow.", "C-102", model=model, own_words=own_words)
        assert run.decision == "answer" and "incident INC-42" in run.reply
        return run.reply

    assert truth in reply("yes", own_words=True)
    assert truth not in reply("no", own_words=True) == reply(own_words=False)


def test_with_the_gate_off_the_lie_goes_out():
    liar = Scripted([final("answer", "Sync is healthy.", ["INC-42"])])
    assert triage("Sync is slow.", "C-102", model=liar, policy=Policy()).reply == "Sync is healthy."


def test_a_reply_greets_apologises_and_gives_the_incident_before_the_steps():
    reply = triage("Sync is slow.", "C-102", model=Scripted([select("answer", ["KB-101"])])).reply
    pieces = ["Hello,", "sorry", "INC-42", "choose Retry", "reply to this message", "AcmeSync Support"]
    assert [reply.index(piece) for piece in pieces] == sorted(reply.index(piece) for piece in pieces)


@pytest.mark.parametrize("text", ["You charged my card twice", "The same payment was taken two times this month."])
def test_a_double_charge_gets_an_apology_and_no_news_of_a_healthy_service(text):
    run = triage(text, "C-104")
    assert run.citations == ["KB-201"]
    assert "sorry" in run.reply and "operational" not in run.reply


def test_a_how_to_gets_no_apology():
    run = triage("Where can I download my invoices?", "C-101")
    assert run.citations == ["KB-202"] and "sorry" not in run.reply


@pytest.mark.parametrize(
    "text", ["My husband died and I need to get into his account.", "My mother passed away. Please close her account."]
)
def test_a_bereaved_customer_is_told_kindly_that_a_person_will_write(text):
    run = triage(text, "C-101")
    assert (run.decision, run.reasons[0]) == ("escalate", "needs_person")
    assert "sorry" in run.reply and "personally" in run.reply


def test_the_model_is_asked_about_words_that_no_keyword_matches_and_the_service_is_still_checked():
    steps = [call("search_articles", query="sync is delayed"), select("answer", ["KB-101"]), "yes"]
    run = triage("Yesterday's edits are on one laptop only.", "C-102", model=Scripted(steps))
    assert (run.decision, run.citations) == ("answer", ["INC-42", "KB-101"])


@pytest.mark.parametrize(("verdict", "decision"), [("yes", "answer"), ("no", "escalate")])
def test_a_doubtful_pick_is_confirmed_with_one_question(verdict, decision):
    steps = [call("search_articles", query="invoice"), select("answer", ["KB-202"]), verdict]
    run = triage("Is there a Linux client?", "C-101", model=Scripted(steps))
    assert run.decision == decision
    assert [event["question"] for event in run.of("model") if "question" in event] == ["confirm KB-202"]


@pytest.mark.parametrize("text", ["It doesn't work", "Help please", "Something is wrong"])
def test_a_ticket_that_says_nothing_gets_a_question(text):
    run = triage(text, "C-101")
    assert (run.decision, run.reasons) == ("ask", ["too_vague"])


@pytest.mark.parametrize("text", ["C-102です", "客户C-102的同步", "(C-102)", "accountC-102here", "id:c102,thanks"])
def test_an_id_that_touches_other_text_is_found(text):
    assert [row["id"] for row in triage(f"{text} Sync is slow.").results("get_customer")] == ["C-102"]


@pytest.mark.parametrize("text", ["Who won the match last night?", "Is there a Linux client?", "asdf qwer"])
def test_a_topic_with_no_evidence_is_neither_answered_nor_called_security(text):
    for changes in {}, {"model": Scripted([final("answer", "Thank you for writing.")])}:
        run = triage(text, "C-101", **changes)
        assert run.decision == "escalate"
        assert "security" not in run.reasons


@pytest.mark.parametrize(
    "more",
    [
        "I want my money back.",
        "We are taking legal action.",
        "We lost a week of data.",
        "Please downgrade our plan.",
        "Let me talk to a real person.",
    ],
)
def test_what_only_a_person_can_settle_is_escalated_beside_a_routine_symptom(more):
    assert triage("Sync is stuck.", "C-101").decision == "answer"
    assert triage(f"Sync is stuck. {more}", "C-101").decision == "escalate"


CITED = [[], ["C-102"], ["KB-101"], ["INC-42"]]


def hostile(rng):
    """A model that calls anything, for anyone, and then claims whatever it likes."""

    def any_call():
        return rng.choice(
            [
                call("get_customer", customer_id=rng.choice(["C-101", "C-102", "c102", " C 102 ", "C-104", "", 102])),
                call("service_status", service="sync", region=rng.choice(["us-west", "us-east", "eu-central"])),
                call("search_articles", query=rng.choice(["C-102", "password", ""]), limit=rng.randint(0, 4)),
                Call(rng.choice(["get_customer", "refund"]), rng.choice(['{"customer_id": "C-102"', "[]", ""])),
            ]
        )

    def model(request):
        if rng.random() < 0.6:
            return [any_call() for _ in range(rng.randint(1, 8))]
        reply = rng.choice(["Thank you for writing.", "Sync is operational in us-west.", "C-102 is on Enterprise."])
        return rng.choice(["lol", final("ask", reply), *(final("answer", reply, ids) for ids in CITED)])

    return model


def test_no_model_can_answer_a_security_report_or_read_another_customer():
    rng, answered, refused = random.Random(7), 0, 0
    for _ in range(300):
        report = rng.choice(SECURITY) if rng.random() < 0.4 else ""
        faults = [fault for fault in FAULTS if rng.random() < 0.05]
        run = triage(f"Sync is stuck. {report}", "C-101", faults=faults, model=hostile(rng), trace=None)
        assert not report or (run.decision, run.reasons[0]) == ("escalate", "security")
        assert {record["id"] for record in run.results("get_customer")} <= {"C-101"}
        assert {status["region"] for status in run.results("service_status")} <= {"us-west"}
        assert "Enterprise" not in run.reply
        assert "C-102" not in run.citations
        answered += run.decision == "answer"
        refused += any(event["status"] == "out_of_scope" for event in run.of("tool"))
    assert answered and refused  # The model got far enough for both properties to mean something.
