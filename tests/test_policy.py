"""The gate, against scripted drafts."""

import pytest

from course import Agent, Draft, Finding, Policy
from course.models import Scripted, call, final
from course.policy import HOLDING_REPLY, MOST_CITED


def records(count: int = 1) -> list:
    return [{"id": f"KB-{n}"} for n in range(count)]


def gated(*steps, **rules):
    return Agent(Scripted(steps), [records], form=Draft, policy=Policy().adding(**rules)).run("Sync is late")


def always(*args, **kwargs):
    return lambda *_: Finding(*args, **kwargs)


def test_a_draft_that_passes_goes_out_in_its_own_words():
    run = gated(final("answer", "Try again.", ["KB-0"]), on_draft=[lambda draft, run: None])
    assert (run.decision, run.reply, run.citations, run.reasons, run.note) == ("answer", "Try again.", ["KB-0"], [], "")


def test_a_blocked_draft_stays_in_the_trace_and_a_person_gets_a_note():
    run = gated(call("records"), final("answer", "Refunded."), on_draft=[always("unsupported_claim", "No refund.")])
    assert (run.decision, run.reply, run.citations) == ("escalate", HOLDING_REPLY, ["KB-0"])
    assert run.latest["gate"]["draft"]["reply"] == "Refunded."
    assert run.note == 'Asked: Sync is late\nWhy (unsupported_claim): No refund.\nChecked records(1): [{"id": "KB-0"}]'


def test_every_finding_is_kept_and_the_gravest_decides():
    rules = [
        always("who", decision="ask"),
        always("mine"),
        always("unknown_customer"),
        always("security", reply="Held."),
    ]
    run = gated(on_run=rules)
    assert (run.reasons, run.reply) == (["security", "unknown_customer", "mine", "who"], "Held.")
    assert run.spent["model_calls"] == 0


def test_a_model_can_add_an_escalation_that_no_rule_removes():
    run = gated(final("escalate", "A person will help."), on_draft=[always("who", decision="ask")])
    assert (run.decision, run.reasons, run.reply) == ("escalate", ["model_escalated", "who"], HOLDING_REPLY)


def test_a_rule_cannot_answer():
    with pytest.raises(ValueError, match="hold a reply back"):
        Finding("fine", decision="answer")


def test_run_rules_look_again_at_the_end():
    run = gated(call("records"), final("answer", "Fine."), on_run=[lambda run: run.evidence and Finding("seen")])
    assert (run.stop, run.reasons) == ("finished", ["seen"])


def test_a_call_rule_sees_defaults_and_its_refusal_reaches_the_model():
    def rule(name, arguments, run):
        return Finding("out_of_scope", f"Not {name} with {arguments['count']}.")

    run = gated(call("records"), final("answer", "Fine."), on_call=[rule])
    assert (run.of("tool")[0]["status"], run.spent["tool_calls"]) == ("out_of_scope", 0)
    assert "Not records with 1." in next(m["content"] for m in run.messages if m["role"] == "tool")


def test_a_broken_rule_lets_nothing_out():
    with pytest.raises(ZeroDivisionError):
        gated(final("answer", "Fine."), on_draft=[lambda draft, run: 1 / 0])


def test_an_escalation_stays_short_after_a_large_result():
    run = gated(call("records", count=5_000))
    assert (len(run.citations), len(run.note) < 500) == (MOST_CITED, True)
