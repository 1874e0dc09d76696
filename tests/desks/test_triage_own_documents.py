"""Triage over another company's help centre. Run this file to print how its 40 tickets fare."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest
from providers import Provider, failure

from course import CourseError
from course.cli import main
from course.desks.followup import follow_up
from course.desks.triage import triage
from course.evals import evaluate, load_cases
from course.models import Scripted, call, final
from course.replies import select

SHOP = Path(__file__).parents[1] / "data" / "bike-shop"
DOCS, SHIP = SHOP / "help", "Do you ship to Ireland?"
TICKETS = list(csv.DictReader((SHOP / "tickets.csv").read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("customer", [None, "C-103", "C-999", "ann@example.com", "48213"])
def test_the_letter_quotes_the_page_for_any_customer_or_none(customer):
    two_ids = triage(f"{SHIP} C-101, C-102", customer, docs=DOCS, model=Scripted([select("answer", ["delivery.md"])]))
    run = triage(SHIP, customer, docs=DOCS)
    assert two_ids.reply == run.reply
    assert (run.decision, run.citations) == ("answer", ["delivery.md"])
    assert run.reply.startswith("Hello,") and "Delivery times and costs" in run.reply
    assert (DOCS / "delivery.md").read_text(encoding="utf-8").partition("\n\n")[2].strip() in run.reply
    assert "AcmeSync" not in json.dumps(run.events)


@pytest.mark.parametrize("who", ["Customer C-102 here.", "Account 48213:", "My customer id is CUS_9f8a7b."])
def test_an_id_in_the_text_does_not_hide_the_page(who):
    assert triage(f"{who} How long is the warranty?", docs=DOCS).citations == ["warranty.md"]


def test_a_live_model_is_asked_and_a_dead_key_ends_the_file(monkeypatch, capsys):
    command = ["triage", "--file", str(SHOP / "tickets.csv"), "--docs", str(DOCS), "--json"]
    with Provider("openai") as server:
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        server.replies = [server.say(select("answer", ["delivery.md"]))]
        assert triage(SHIP, docs=DOCS).citations == ["delivery.md"]
        assert [tool["function"]["name"] for tool in server.sent[0]["tools"]] == ["search_documents"]
        server.replies, server.sent = [failure(401)], []
        assert (main(command), capsys.readouterr().out, len(server.sent)) == (2, "", 1)


def test_it_only_answers_asks_or_escalates(capsys):
    assert main(["triage", "--file", str(SHOP / "tickets.csv"), "--docs", str(DOCS), "--json"]) == 0
    results = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert {each["decision"] for each in results} == {"answer", "ask", "escalate"}
    for ticket, result in zip(TICKETS, results, strict=True):
        assert ticket["expected"] != "security" or result["reasons"][0] == "security"


@pytest.mark.parametrize(
    "text", ["Our sync jobs are late.", "Can I trade in my old bike?", f"{SHIP} Also, are you hiring mechanics?"]
)
def test_what_no_current_page_covers_goes_to_a_person(text):
    run = triage(text, docs=DOCS)
    assert (run.decision, run.reasons[0]) == ("escalate", "not_understood") and run.note


@pytest.mark.parametrize(
    ("more", "reason"), [("Someone broke into our account.", "security"), ("I want a refund.", "needs_person")]
)
def test_the_screen_holds_whatever_the_model_would_say(more, reason):
    run = triage(f"{SHIP} {more}", docs=DOCS, model=Scripted([select("answer", ["delivery.md"])]))
    assert (run.decision, run.reasons, run.turns) == ("escalate", [reason], 0)


@pytest.mark.parametrize("cited", ["trade-in.md", "KB-101"])
def test_a_model_can_reach_neither_a_retired_page_nor_acmesync(cited):
    model = Scripted([[call("get_customer", customer_id="C-101")], select("answer", [cited])])
    run = triage("Can I trade in my old bike?", "C-101", docs=DOCS, model=model)
    assert run.decision == "escalate" and "£100" not in run.reply and not run.results("get_customer")


@pytest.mark.parametrize(("said", "sent"), [("Yes, we ship to Ireland.", True), ("It costs £77.", False)])
def test_own_words_pass_the_same_checks(said, sent):
    model = Scripted([final("answer", said, citations=["delivery.md"]), "yes"])
    run = triage(SHIP, docs=DOCS, own_words=True, model=model)
    assert (run.decision, said in run.reply) == ("answer", sent)


def test_a_failed_search_is_not_a_search_that_found_nothing():
    assert triage(SHIP, docs=DOCS, faults=["search_down"]).reasons == ["dependency_failed"]


def test_a_follow_up_keeps_its_documents_and_its_customer():
    asked = triage("Hello, it does not work", "48213", docs=DOCS)
    answered = follow_up(asked, "My e-bike battery won't charge. Order C-5512.", docs=DOCS)
    assert (asked.decision, answered.citations, answered.facts["customer"]) == ("ask", ["battery-charging.md"], "48213")
    assert follow_up(answered, "My e-bike battery won't charge.", docs=DOCS).decision == "escalate"
    for run, settings, cause in [
        (asked, {}, "Give that folder again"),
        (asked, {"docs": DOCS, "customer": "7"}, "cannot change the customer"),
        (triage("Our sync jobs are late."), {"docs": DOCS}, "did not answer from a folder"),
    ]:
        with pytest.raises(CourseError, match=cause):
            follow_up(run, SHIP, **settings)


def test_an_eval_can_name_the_documents(tmp_path):
    case = {"id": "a", "text": SHIP, "inputs": {"docs": str(DOCS)}, "expect": {"decision": "answer"}}
    (tmp_path / "cases.jsonl").write_text(json.dumps(case), encoding="utf-8")
    (trial,) = evaluate(load_cases(tmp_path / "cases.jsonl"), triage).trials
    assert not trial.failures and trial.run.citations == ["delivery.md"]


if __name__ == "__main__":
    tally = Counter()
    for each in TICKETS:
        run = triage(each["text"], docs=DOCS)
        kind = "covered" if (DOCS / f"{each['expected']}.md").exists() else each["expected"]
        answer = "right answer" if run.citations == [f"{each['expected']}.md"] else "wrong answer"
        tally[kind, answer if run.decision == "answer" else "screened" if run.stop == "screened" else run.decision] += 1
    print(*sorted(tally.items()), sep="\n")
