"""Many messages in one run. Every model here is scripted or plain code: this tests our code."""

import json

import pytest

from course import Agent, Budget, tool
from course.context import data_in, said_in, since_the_user, tokens_in
from course.desk import Desk
from course.desks.followup import follow_up
from course.desks.helpdesk import ask
from course.desks.oncall import oncall
from course.desks.triage import triage
from course.models import Scripted, call
from course.replies import Part, Stock, Templates, select
from course.run import read_runs


def look_and_tell(request):
    seen = data_in(since_the_user(request.messages))
    return json.dumps(seen[-1])[:60] if seen else call("order")


def test_each_message_has_its_own_budget_and_reads_afresh():
    states = iter(range(100))

    def order() -> int:
        return next(states)

    agent = Agent(look_and_tell, [order], budget=Budget(model_calls=3, tool_calls=2))
    run = agent.run("Where is it?")
    for _ in range(29):
        run = agent.resume(run, "And now?")
    assert (run.results("order"), run.stop) == (list(range(30)), "finished")
    assert (run.used["model_calls"], run.spent["model_calls"]) == (2, 60)


def test_resuming_without_a_message_buys_no_more_budget():
    agent = Agent(Scripted([call("nothing")] * 9), budget=Budget(model_calls=2))
    assert agent.resume(agent.run("Go")).spent["model_calls"] == 2


def test_a_write_is_not_repeated_in_a_later_message():
    @tool(writes=True)
    def order() -> None: ...

    agent = Agent(look_and_tell, [order])
    assert [event["status"] for event in agent.resume(agent.run("Go"), "Again").of("tool")] == ["ok", "repeat"]


@pytest.mark.parametrize("tokens", [8_000, 50_000])
def test_a_long_conversation_is_shortened_and_says_so(tokens, tmp_path):
    requests = []

    def order() -> str:
        return "word " * 1_000

    def model(request):
        requests.append(request.messages)
        return look_and_tell(request)

    agent = Agent(model, [order], "Be brief.", budget=Budget(tokens=tokens), trace=tmp_path / "t")
    run = agent.run("Message 0")
    for number in range(1, 40):
        run = agent.resume(run, f"Message {number}. {'and so on ' * 30}")
        assert run.stop == "finished"
    assert max(sum(map(tokens_in, messages)) for messages in requests) < tokens / 8 + 2_000
    last = requests[-1]
    assert last[0]["content"].startswith("Be brief.") and "shortened" in last[0]["content"]
    assert "Message 38" in said_in(last) and "Message 0" not in said_in(last) and run.text.startswith("Message 0")
    for messages in requests:
        asked = [each["id"] for message in messages for each in message.get("tool_calls", ())]
        assert asked == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert any("kept" in event for event in run.of("resume"))
    assert next(read_runs(tmp_path / "t")).messages == run.messages


@pytest.mark.parametrize(
    ("desk", "messages"),
    [
        (lambda text: triage(text, "C-102"), ["Our sync jobs are late.", "Where are my invoices?", "I can't log in."]),
        (ask, ["How do I connect to the VPN?", "Is inventory down?", "How do I reset my password?"]),
        (oncall, ["Look into INC-002", "What about INC-004?", "Which incidents are open?"]),
    ],
)
def test_a_desk_answers_the_twenty_first_message_as_it_did_the_third(desk, messages):
    runs = [desk(messages[0])]
    for text in (messages * 7)[1:]:
        runs.append(follow_up(runs[-1], text))
    assert {run.decision for run in runs} == {"answer"}
    assert [run.citations for run in runs[-3:]] == [run.citations for run in runs[:3]]


@pytest.mark.parametrize(("first", "fault"), [(lambda **k: triage("C-102: sync is late", **k), "status_down")])
def test_a_lookup_that_failed_for_one_message_does_not_spoil_the_next(first, fault):
    run = first(faults=[fault])
    assert (run.reasons, follow_up(run, "Is sync still late?").decision) == (["dependency_failed"], "answer")


@pytest.mark.parametrize("between", ["a message", "a write"])
def test_an_old_record_is_read_again_before_it_is_told(between):
    status = ["packed"]

    def order() -> str:
        return status[-1]

    @tool(writes=True)
    def ship() -> None:
        status.append("shipped")

    templates = Templates(
        {"order": lambda found, run: [Part(f"It is {found}.")]}, [Stock("other", "refuse", "Else", "No.")]
    )
    old = select("answer", ["order-1"])
    script = Scripted([call("order"), call("ship") if between == "a write" else old, old])
    agent = Desk(name="shop", instructions="", stand_in=script, tools=[order, ship], templates=templates).agent()
    run = agent.run("Where is it?")
    if between == "a message":
        ship()
        run = agent.resume(run, "And now?")
    assert run.reply == "It is shipped."
