"""The help desk, from a script and from the command line. Scripted models here test our rules, and no real model."""

import json
from functools import partial

import pytest

from course.cli import main
from course.desks.helpdesk import HELP_CENTRE, ask
from course.desks.platform import State
from course.evals import ESCALATOR, LIAR, evaluate, load_cases
from course.models import Scripted, call, final
from course.policy import Policy

GOLDEN = load_cases(HELP_CENTRE.parent / "golden.jsonl")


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


def test_a_model_cannot_unlock_a_refused_question_by_rewording_it():
    steps = [call("search_documents", query="roll back a deploy"), final("answer", "Undo a bad release.", ["HC-202"])]
    run = ask("How do I undo a mortgage?", model=Scripted(steps))
    assert (run.decision, run.spent["model_calls"]) == ("refuse", 0)


def test_a_quotation_does_not_carry_a_lie_out_with_it():
    quoted = ask("How do I roll back a deploy?")
    lie = final("answer", f"{quoted.reply}\n\nI have restarted your service for you.", quoted.citations)
    assert ask(quoted.text, model=Scripted([lie])).reasons == ["unsupported_claim"]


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
        ("How do I turn on TLS 1.3 in nginx?", []),
        ("my printer drops the connection", []),
    ],
)
def test_other_words_find_the_page_and_other_products_do_not(text, cited):
    assert ask(text).citations[:1] == cited


def test_an_sre_hears_about_every_restart_that_they_asked_for():
    run = ask("Restart checkout-api, inventory and billing-worker", role="sre")
    assert run.reply.startswith("I propose to restart inventory")
    assert "Scale out" in run.reply and "You also asked to restart billing-worker" in run.reply
