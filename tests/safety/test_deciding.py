"""Approvals for an agent of one's own. Every model here is scripted: this tests our code."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest

from course import Agent, CourseError, Finding, Policy, Run, tool
from course.classroom.clock import FakeClock
from course.cli import main
from course.desks import oncall
from course.models import Prepared, Scripted, call
from course.safety.approvals import LIFETIME, ApprovalError, waiting
from course.safety.state import State

ANN, BOB = "ann@example.com", "bob@example.com"
TO_ANN = call("send", to=ANN)


@pytest.fixture
def sent():
    return []


@pytest.fixture
def mailer(sent):
    def make(*steps, approval=True, fault=None, precondition=None, **more):
        @tool(approval=approval, precondition=precondition)
        def send(to: str, amount: Decimal = Decimal("1.10"), day: date | None = None) -> object:
            sent.append((to, amount, day))
            if fault:
                raise fault
            return "sent"

        def note(text: str) -> str:
            return text

        return Agent(Scripted(steps or [TO_ANN]), [send, note], **more)

    return make


def audited():
    return [entry["event"] for entry in State().audit_log()]


def test_the_approver_sees_the_real_call_and_a_fresh_agent_makes_it_once(mailer, sent):
    run = mailer(call("send", to="[email-1]", amount="2.50", day="2026-03-02")).run(f"Pay {ANN}", user=BOB)
    (proposal,) = waiting()
    assert (run.decision, sent, proposal.id) == ("propose", [], run.approval)
    assert (proposal.arguments["to"], proposal.requester, proposal.run.text) == (ANN, BOB, f"Pay {ANN}")
    done = mailer().approve(run.approval, "It is due", user="lee@example.com")
    assert (done.decision, done.id, done.spent["model_calls"]) == ("answer", run.id, 1)
    assert "was carried out" in done.reply and sent == [(ANN, Decimal("2.50"), date(2026, 3, 2))]
    with pytest.raises(ApprovalError, match=r"already approved by lee@example\.com"):
        mailer().approve(run.approval, "Again")
    assert audited() == ["proposed", "approved", "acted", "refused"]
    assert ANN.encode() not in State().path.read_bytes() and BOB.encode() not in State().path.read_bytes()


def test_an_approval_fits_no_other_address_and_is_not_spent_again_on_resuming(mailer, sent):
    agent = mailer(TO_ANN, [TO_ANN, call("send", to=BOB)])
    paused = agent.run("Go")
    for run in (agent.approve(paused.approval, "Fine"), paused):  # The second knows nothing of the approval.
        again = agent.resume(run, "Go on")
        assert [event["status"] for event in again.recent_calls] == ["repeat", "awaiting_approval"]
    assert ([to for to, *_ in sent], [each.arguments["to"] for each in waiting()]) == ([ANN], [BOB])


def test_a_call_that_is_asked_for_twice_waits_once(mailer):
    agent = mailer(TO_ANN, TO_ANN)
    first = agent.run("Go")
    assert [agent.resume(first, "Well?").approval] == [each.id for each in waiting()] == [first.approval]
    assert agent.approve(first.approval, "Fine").text == "Go\nWell?"


@pytest.mark.parametrize("events", [2, 3, 4])
def test_a_run_killed_before_its_proposal_was_kept_proposes_it_again(events, mailer, sent, tmp_path):
    whole = mailer(trace=tmp_path / "t", home=tmp_path / "lost").run("Go")
    run = mailer(trace=tmp_path / "t").resume(Run(whole.events[:events]))
    assert mailer().approve(run.approval, "Fine").decision == "answer" and len(sent) == 1


def test_only_the_named_roles_decide(mailer, sent):
    agent = mailer(approval={"Manager", "owner"})
    id = agent.run("Go").approval
    for attempt in (lambda: agent.approve(id, "Yes"), lambda: agent.approve(id, "Yes", role="clerk")):
        with pytest.raises(ApprovalError, match="Only a manager or an owner"):
            attempt()
    with pytest.raises(ApprovalError, match="your role is clerk"):
        agent.reject(id, role="clerk")
    assert not sent and agent.approve(id, "Yes", role="MANAGER").decision == "answer"
    assert audited() == ["proposed", "denied", "denied", "denied", "approved", "acted"]


@pytest.mark.parametrize("approval", [set(), "", None, [1]])
def test_an_empty_list_of_approvers_is_not_taken_for_no_approval(approval, mailer):
    with pytest.raises(CourseError, match="roles that may approve"):
        mailer(approval=approval)


def test_a_rejection_changes_nothing_and_the_model_hears_of_it(mailer, sent):
    agent = mailer(TO_ANN, "I am sorry.", approval="manager")
    run = agent.reject(agent.run("Go").approval, "Too much")
    assert (run.decision, run.reasons, sent, waiting()) == ("refuse", ["rejected"], [], [])
    assert "Too much" in run.messages[-1]["content"] and agent.resume(run).reply == "I am sorry."


def test_it_expires(mailer, sent):
    agent = mailer(clock=(clock := FakeClock()))
    id = agent.run("Go").approval
    clock.now += LIFETIME
    with pytest.raises(ApprovalError, match="expired"):
        agent.approve(id, "Late")


def test_rules_and_conditions_are_checked_again_before_it_is_used_up(mailer, sent):
    id, no = mailer().run("Go").approval, lambda *_, **__: Finding("no", "Not today.")
    for agent in (mailer(policy=Policy(on_call=[no])), mailer(precondition=no)):
        with pytest.raises(ApprovalError, match="Not today"):
            agent.approve(id, "Fine")
    assert not sent and mailer().approve(id, "Fine").decision == "answer"


def test_another_agents_tool_of_the_same_name_is_never_run(mailer, sent, capsys):
    @tool(approval=True)
    def restart_service(service: str, environment: str) -> None: ...

    restart = call("restart_service", service="inventory", environment="production")
    mine = Agent(Scripted([restart]), [restart_service], name="mine")
    id, theirs = mine.run("Go", role="sre").approval, oncall.oncall("Restart inventory", role="sre").approval
    attempts = [
        lambda: oncall.approve(id, "Fine", role="sre"),
        lambda: replace(mine, name="other").approve(id, "Fine"),
        lambda: mine.approve(theirs, "Fine"),
    ]
    for attempt in attempts:
        with pytest.raises(ApprovalError, match="a tool of"):
            attempt()
    assert main(["approve", id, "--why", "Fine", "--role", "sre"]) == 1 and "--desk" in capsys.readouterr().err
    assert main(["approvals", "--json"]) == 0
    assert [json.loads(line)["agent"] for line in capsys.readouterr().out.splitlines()] == ["mine", ""]


@pytest.mark.parametrize("to", ["4111 1111 1111 1111", "https://x.example/d/1aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5zA7"])
def test_a_call_that_could_not_be_stored_whole_is_not_proposed(to, mailer):
    run = mailer(call("send", to=to), "Sorry.").run("Go")
    assert (run.of("tool")[0]["status"], waiting()) == ("invalid_arguments", [])


def test_without_its_real_values_a_proposal_cannot_be_approved(mailer, sent, course_home):
    id = mailer().run("Go").approval
    shutil.rmtree(course_home / "state.db.private")
    with pytest.raises(ApprovalError, match="placeholder"):
        mailer().approve(id, "Fine")
    assert sent == []


def test_racing_approvers_make_one_action(mailer, sent):
    def attempt(id):
        try:
            return mailer().approve(id, "Race").decision
        except ApprovalError:
            return "refused"

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(attempt, [mailer().run("Go").approval] * 8)) == ["answer"] + ["refused"] * 7
    assert len(sent) == 1


def test_each_held_up_call_is_proposed_or_named_and_the_model_can_go_on(mailer, sent):
    agent = mailer([TO_ANN, call("send", to=BOB), call("note", text="hi")], call("note", text="hi"), "All done.")
    second = agent.approve(agent.run("Go").approval, "Fine")
    done = agent.approve(second.approval, "Fine")
    assert (second.decision, done.decision, [to for to, *_ in sent]) == ("propose", "answer", [ANN, BOB])
    assert done.reply.endswith("Not done yet: note.") and agent.resume(done).reply == "All done."


@pytest.mark.parametrize(
    ("fault", "reason", "said", "entry"),
    [
        (TimeoutError(), "outcome_unknown", "outcome unknown", "unknown"),
        (KeyError(), "not_carried_out", "failed", "failed"),
    ],
)
def test_a_failed_action_is_reported_and_never_sent_again(fault, reason, said, entry, mailer, sent):
    agent = mailer(fault=fault)
    run = agent.approve(agent.run("Go").approval, "Fine")
    assert (run.reasons, len(sent), audited()[-1]) == ([reason], 1, entry) and said in run.reply


def test_approving_needs_no_provider(mailer, sent, monkeypatch):
    id = mailer().run("Go").approval
    monkeypatch.setenv("USE_REAL_MODEL", "1")  # With no LLM_MODEL, any use of the model would raise.
    assert replace(mailer(), model=Prepared([])).approve(id, "Fine").decision == "answer"


@pytest.mark.parametrize("desk", ["own", "oncall"])
@pytest.mark.parametrize(("full_at", "happened"), [("resume", False), ("tool", True), ("gate", True), ("end", True)])
def test_whatever_fails_afterwards_the_person_is_told_what_happened(desk, full_at, happened, mailer, sent):
    def disk(event):
        if event["kind"] == full_at:
            raise CourseError("Cannot write the trace: the disk is full.")

    if desk == "own":
        run = mailer(watch=disk).approve(mailer().run("Go").approval, "Fine")
    else:
        run = oncall.approve(oncall.oncall("Restart inventory", role="sre").approval, "Fine", role="sre", watch=disk)
    assert ("was carried out" if happened else "was not carried out") in run.reply and "disk is full" in run.reply
    assert ("acted" in audited(), "not_carried_out" not in run.reasons) == (happened, happened)
    assert len(sent) == (happened and desk == "own")


def test_an_action_whose_result_is_not_json_is_still_reported_as_done():
    @tool(approval=True)
    def act() -> object:
        return object()

    agent = Agent(Scripted([call("act")]), [act])
    run = agent.approve(agent.run("Go").approval, "Fine")
    assert "was carried out" in run.reply and "cannot be shown" in run.results("act")[0]


def test_the_approver_and_the_rules_see_what_happened_while_it_waited(mailer, sent):
    def once(name, arguments, run):
        return Finding("twice", "It was sent already.") if name == "send" and run.results("send") else None

    agent = mailer(TO_ANN, call("send", to=BOB), policy=Policy(on_call=[once]))
    first = agent.run("Write to Ann")
    second = agent.resume(first, "No, to Bob")
    assert [(each.arguments["to"], each.run.last_message) for each in waiting()] == [
        (ANN, "No, to Bob"),
        (BOB, "No, to Bob"),
    ]
    assert first.approval in waiting()[0].case and agent.approve(second.approval, "Fine").decision == "answer"
    with pytest.raises(ApprovalError, match="sent already"):
        agent.approve(first.approval, "Fine")


def test_a_secret_fact_can_be_given_again_at_approval(mailer, sent):
    signed_in = lambda name, arguments, run: None if run.facts["api_key"] == "Zx81kq0PmA77" else Finding("no")  # noqa: E731
    agent = mailer(policy=Policy(on_call=[signed_in]))
    id = agent.run("Go", api_key="Zx81kq0PmA77").approval
    with pytest.raises(ApprovalError, match="cannot be carried out"):
        agent.approve(id, "Fine")
    assert agent.approve(id, "Fine", api_key="Zx81kq0PmA77").decision == "answer"


def test_a_number_that_the_run_knows_stays_out_of_the_audit_log(mailer):
    id = mailer(call("send", to="[phone-1]")).run("Call me on 4155550177").approval
    with pytest.raises(ApprovalError):
        mailer(precondition=lambda to, **_: Finding("no", f"Not {to}.")).approve(id, "Fine")
    mailer().approve(id, "I rang 4155550177")
    assert b"4155550177" not in State().path.read_bytes()
