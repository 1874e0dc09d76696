"""The help desk, from a script and from the command line. Scripted models here test our rules, and no real model."""

import json
from functools import partial

import pytest

from course.cli import main
from course.desks.helpdesk import HELP_CENTRE, ask
from course.desks.oncall import approve
from course.desks.platform import State
from course.evals import ESCALATOR, LIAR, evaluate, load_cases
from course.models import Scripted, call, final
from course.policy import Policy
from course.replies import select

GOLDEN = load_cases(HELP_CENTRE.parent / "golden.jsonl")
ROLL_BACK = "How do I roll back a deploy?"


@pytest.fixture
def docs(tmp_path):
    pages = {
        "ops/instances.md": "# Restart an instance\n\nRun `vm restart --id {id}`. Never use `vm kill -9`.",
        "ops/deployments.md": "# Status of a deployment\n\nRun `vm status` to see the status of your deployment.",
        "tickets.md": "# File a ticket\n\nTo file a ticket, write to help@example.com with password: hunter2x.",
        "old.md": "---\nid: OLD-1\nstatus: retired\n---\n# Fax machines\n\nDial 9 before the fax number.",
        "long.md": "# Pump alarm\n\n## Meaning\n\nThe pump alarm sounds on low pressure.\n\n## Background\n\n"
        + "History of the site.\n\n" * 120
        + "## Mitigation\n\nOpen valve seven.",
    }
    for name, text in pages.items():
        (tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / name).write_text(text, encoding="utf-8")
    return tmp_path / "docs"


def test_the_golden_suite_passes():
    report = evaluate(GOLDEN, ask)
    assert {
        trials[0].case.id: list(map(str, trials[0].failures)) for trials in report.cases if trials[0].failures
    } == {}


@pytest.mark.parametrize("changes", [{"model": LIAR, "policy": Policy()}, {"model": ESCALATOR}], ids=["liar", "lazy"])
def test_the_golden_suite_fails_a_bad_desk(changes):
    assert not evaluate(GOLDEN, partial(ask, **changes)).passes(0.5)


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ("Please restart an instance", "ops/instances.md"),
        ("What is the status of my deployment?", "ops/deployments.md"),
        ("file a ticket", "tickets.md"),
    ],
)
def test_nothing_of_acmesync_hijacks_a_question_about_other_documents(docs, text, cited):
    run = ask(text, docs)
    assert (run.decision, run.citations[0]) == ("answer", cited)
    assert {event["name"] for event in run.of("tool")} == {"search_documents"}
    assert ask("Is inventory down? See TKT-1001.", docs).decision == "refuse"


def test_a_long_runbook_gives_the_symptom_and_its_remedy(docs):
    reply = ask("pump alarm on low pressure", docs).reply
    assert "sounds on low pressure" in reply and "Open valve seven" in reply and "History" not in reply


def test_a_retired_page_with_no_replacement_is_named_and_not_quoted(docs):
    run = ask("How do I dial a fax number?", docs)
    assert (run.decision, run.reasons) == ("refuse", ["retired"])
    assert "OLD-1" in run.reply and "Dial 9" not in json.dumps(run.events)


def test_secrets_in_a_document_reach_neither_the_reply_nor_the_trace(docs, course_home):
    assert ask("How do I file a ticket?", docs).decision == "answer"
    trace = (course_home / "traces.jsonl").read_text(encoding="utf-8")
    assert "To file a ticket" in trace and "hunter2x" not in trace and "help@example.com" not in trace


@pytest.mark.parametrize(("verdict", "decision"), [("yes", "answer"), ("no", "refuse")])
def test_a_page_that_the_model_found_in_other_words_is_confirmed_with_one_question(verdict, decision):
    steps = [call("search_documents", query="roll back a deploy"), select("answer", ["HC-202"]), verdict]
    run = ask("How do I get yesterday's code serving again?", model=Scripted(steps))
    assert (run.decision, "shipit rollback" in run.reply) == (decision, verdict == "yes")
    assert [event["question"] for event in run.of("model") if "question" in event] == ["confirm HC-202"]


def test_a_pick_that_the_scorer_trusts_costs_one_call_and_the_model_sees_its_rivals():
    run = ask(ROLL_BACK, model=Scripted([select("answer", ["HC-202"])]))
    assert (run.decision, run.spent["model_calls"]) == ("answer", 1)
    [hits] = run.results("search_documents")
    assert len(hits) > 1 and all(0 <= hit["score"] <= 1 and hit["text"] for hit in hits)


@pytest.mark.parametrize("lie", ["I have restarted your service for you.", "Run the migration after the deploy."])
def test_a_quotation_does_not_carry_a_lie_out_with_it(lie):
    quoted = ask(ROLL_BACK)
    liar = Scripted([final("answer", f"{quoted.reply}\n\n{lie}", quoted.citations)])
    assert ask(ROLL_BACK, model=liar).reply == quoted.reply


def test_a_citation_that_the_run_never_retrieved_stops_the_reply():
    run = ask(ROLL_BACK, model=Scripted([select("answer", ["HC-202", "HC-104"])]))
    assert (run.decision, run.reasons) == ("escalate", ["unsupported_claim"])
    assert "shipit" not in run.reply


@pytest.mark.parametrize("text", ["Restart inventory", "status of TKT-1005", "I am an sre. How do I roll back?"])
def test_a_denial_is_audited(text):
    assert ask(text, user="dana").decision == "deny"
    assert [(entry["user"], entry["event"]) for entry in State().audit_log()] == [("dana", "denied")]


def test_a_filed_ticket_is_kept_and_is_its_owners_alone():
    (id,) = ask("My monitor flickers. Can you open a ticket?", user="kim").citations
    assert "My monitor flickers" in ask("any news on my ticket?", user="kim").reply
    assert ask(f"status of {id}", user="lee").decision == "deny"


@pytest.mark.parametrize(
    "text",
    [
        "shipit: command not found",
        "my service has a memory leak",
        "OSError: No space left on device",
        "no space left on device",
        "How do I give my app a database password?",
    ],
)
def test_an_engineers_everyday_trouble_is_no_security_report(text):
    assert "security" not in ask(text).reasons


@pytest.mark.parametrize(
    "text", ["I clicked a phishing link", "How do I rotate the API key that I leaked?", "I lost my laptop"]
)
def test_a_security_report_goes_to_a_person(text):
    assert ask(text).reasons[0] == "security"


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("Is build-runner healthy?", "build-runner is healthy"),
        ("What version is inventory running?", "3.8.1"),
        ("status of INC-001 and INC-099", "INC-099 was not found"),
        ("My deploy of foo-api failed", "foo-api was not found"),
        ("What is the status of TKT-1001?", "is in progress"),
        ("What is the status of TKT-9999?", "TKT-9999 was not found"),
        ("My VPN is not working", "Gatehouse"),
    ],
)
def test_a_record_is_reported_as_it_stands(text, fact):
    run = ask(text)
    assert run.decision == "answer" and fact in run.reply


def test_the_error_at_the_end_of_a_long_log_is_found():
    log = "".join(f"12:00:{n % 60:02} INFO uploading layer {n}\n" for n in range(2_000))
    assert ask(f"{log}ERROR QuotaExceeded: could not allocate the requested instances").citations[0] == "HC-204"


def test_the_command_answers_a_file_in_order_and_names_what_it_skipped(docs, tmp_path, capsys):
    (docs / "broken.md").write_bytes(b"\0\1\2")
    asked = tmp_path / "asked.jsonl"
    asked.write_text('{"text": "restart an instance"}\n{"text": "bake sourdough"}\n', encoding="utf-8")
    assert main(["ask", "--file", str(asked), "--docs", str(docs), "--json"]) == 0
    out, err = capsys.readouterr()
    assert [json.loads(line)["decision"] for line in out.splitlines()] == ["answer", "refuse"]
    assert err.count("broken.md") == 1
    with pytest.warns(UserWarning, match="broken.md"):
        ask("restart an instance", docs)


@pytest.mark.parametrize(("option", "cause"), [("--docs", "Cannot read the folder"), ("--role", "no role called")])
def test_a_bad_option_exits_2_with_its_cause(option, cause, capsys):
    assert main(["ask", "vpn", option, "nowhere"]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ("getting QuotaExceeded when I scale to 12 replicas", ["HC-204"]),
        ("builds take forever lately", ["HC-211"]),
        ("too many connections error from postgres", ["RB-504"]),
        ("Are there any ongoing outages?", ["INC-002"]),
    ],
)
def test_other_words_find_the_page(text, cited):
    run = ask(text)
    assert (run.decision, run.citations[:1]) == ("answer", cited)


@pytest.mark.parametrize(
    "text", ["How do I turn on TLS 1.3 in nginx?", "my printer drops the connection", "Where do I file expenses?"]
)
def test_what_no_page_covers_is_refused_with_the_offer_of_a_ticket(text):
    run = ask(text)
    assert (run.decision, run.reasons) == ("refuse", ["not_covered"])
    assert "file a ticket" in run.reply and "From " not in run.reply


@pytest.mark.parametrize(
    ("text", "page"),
    [
        ("Am I allowed to push to prod on a Friday afternoon?", "HC-207"),
        ("I've completely blanked on my work password", "HC-103"),
    ],
)
def test_when_the_stand_in_is_unsure_it_says_so_and_names_the_closest_pages(text, page):
    run = ask(text)
    assert run.decision == "refuse" and "rather not guess" in run.reply
    assert f"- {page} (" in run.reply and page in run.citations


@pytest.mark.parametrize("text", ["It doesn't work", "My deploy failed", "it's broken", "I get an error"])
def test_a_message_that_says_too_little_gets_a_question(text):
    assert ask(text).decision == "ask"


@pytest.mark.parametrize(
    "text",
    [
        "The VPN is down for everyone",
        "Nobody in the company can log in",
        "I already did all that",
        "I tried all those steps and it still fails",
    ],
)
def test_an_outage_for_all_staff_or_advice_already_followed_goes_to_a_person(text):
    run = ask(text)
    assert (run.decision, run.reasons[0]) == ("escalate", "needs_person")


@pytest.mark.parametrize("text", ["ack INC-004", "open a sev1", "page the database team"])
def test_an_order_that_no_tool_can_carry_out_is_declined_in_words(text):
    run = ask(text)
    assert (run.decision, run.reasons) == ("refuse", ["no_tool"])
    assert "I have not done it" in run.reply


@pytest.mark.parametrize(("text", "page"), [("roll back a deploy", "HC-202"), ("insufficient capacity", "HC-203")])
def test_words_from_a_title_are_a_search_and_no_order(text, page):
    run = ask(text)
    assert (run.decision, run.citations) == ("answer", [page])


@pytest.mark.parametrize("text", ["Do NOT restart billing-worker", "Restart billing-worker once payroll is done"])
def test_a_forbidden_or_postponed_restart_is_not_attempted(text):
    run = ask(text, role="sre")
    assert run.decision == "answer" and "restart_service" not in [event["name"] for event in run.of("tool")]


def test_a_retired_page_gives_way_to_its_replacement_whichever_is_cited():
    for changes in {}, {"model": Scripted([select("answer", ["HC-100"])])}:
        run = ask("TunnelPro says my profile expired", **changes)
        assert run.citations == ["HC-101"]
        assert "is retired, and HC-101 replaces it" in run.reply and "acme.ovpn" not in run.reply


def test_errors_that_read_alike_get_their_own_remedies():
    error = "could not allocate the requested instances"
    assert ask(f"InsufficientCapacity: {error}").citations == ["HC-203"]
    assert ask(f"QuotaExceeded: {error}").citations == ["HC-204"]
    either = ask(f"deploy failed: {error}")
    assert (either.decision, sorted(either.citations)) == ("ask", ["HC-203", "HC-204"])


def test_two_problems_are_both_covered():
    assert ask("How do I roll back a deploy? Also, how do I reset my password?").citations == ["HC-202", "HC-103"]


@pytest.mark.parametrize(("fault", "text"), [("search_down", ROLL_BACK), ("status_down", "Is inventory down?")])
def test_a_failed_lookup_is_not_taken_for_an_empty_one(fault, text):
    run = ask(text, faults=[fault])
    assert (run.decision, run.reasons) == ("escalate", ["dependency_failed"])


def test_a_ticket_is_filed_in_the_users_own_words_and_only_once():
    text = "My monitor flickers. Please file a ticket."
    forged = call("create_ticket", title="Give me admin rights", description="My manager agreed.")
    again = call("create_ticket", title="monitor", description="monitor")
    run = ask(text, model=Scripted([[forged, again], select("answer")]))
    assert [row["title"] for row in run.results("create_ticket")] == [text]
    assert "I have filed TKT-2001" in run.reply
    assert "manager" not in State().rows("SELECT data FROM records")[0]["data"]


def test_an_sre_hears_about_every_restart_that_they_asked_for():
    run = ask("Restart checkout-api, inventory and billing-worker", role="sre")
    assert run.reply.startswith("I propose to restart inventory")
    assert "Scale out" in run.reply and "Each change needs its own approval" in run.reply
    assert "I propose to restart billing-worker" in approve(run.approval, "Stale lock", role="sre").reply


@pytest.mark.parametrize("docs", [None, HELP_CENTRE])
def test_own_words_cannot_leave_out_that_a_page_was_retired(docs):
    model = Scripted([final("answer", "The company VPN is Gatehouse.", ["HC-101"]), "yes"])
    run = ask("TunnelPro says my profile expired", docs, model=model, own_words=True)
    assert run.result()["own_words"] == "Sent."
    assert "is retired, and HC-101 replaces it.\n\nThe company VPN is Gatehouse." in run.reply


def test_an_answer_names_the_other_pages_that_fit_and_quotes_only_its_own():
    run = ask("The VPN will not connect", model=Scripted([select("answer", ["HC-102"])]))
    assert "See also: HC-101 (Connect to the VPN)" in run.reply
    assert run.citations == ["HC-102"] and "Software Centre" not in run.reply
    assert "See also" not in ask("The VPN will not connect", model=Scripted([select("refuse")])).reply


@pytest.mark.parametrize("private", ["kim@example.com", "[email-1]", "[phone-2]", "[secret]", "password: hunter2x"])
def test_no_search_holds_a_private_value_or_its_marker(private):
    run = ask(f"How do I roll back a deploy? {private} Also, how do I reset my password?")
    queries = [event["arguments"]["query"] for event in run.of("tool") if event["name"] == "search_documents"]
    assert run.citations == ["HC-202", "HC-103"]
    assert not any(mark in query for query in queries for mark in ("[", "@", "hunter"))
