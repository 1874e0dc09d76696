"""What must hold whatever a model does. The model is random, and seeded."""

import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from course import Agent, Budget, Draft, Run, tool
from course.agent import STOPS
from course.models import Call, Turn, call, final
from course.run import read_runs

texts = st.text(st.characters(exclude_categories=()), max_size=12) | st.sampled_from(
    ["password=a1", "a@b.io", "\ud800"]
)
values = st.recursive(
    st.none() | st.integers() | st.floats() | texts, lambda v: st.lists(v) | st.dictionaries(texts, v), max_leaves=4
)
arguments = st.integers(0, 3).map(lambda n: json.dumps({"value": n})) | values.map(lambda v: json.dumps({"value": v}))
calls = st.builds(
    Call,
    st.sampled_from(["read", "write", "flaky"] * 3 + ["", "no such tool", "x" * 99, "\ud800"]),
    arguments | arguments | texts,
    st.sampled_from(["", "a", "call_1", "call_2", "\ud800"]),
    st.sampled_from([{}, {"signature": ("a", b"b")}]),
)
replies = texts | st.builds(final, st.sampled_from(["answer", "escalate", "obey"]), texts)
working = st.builds(Turn, texts, st.lists(calls, min_size=1, max_size=6))
ending = st.builds(Turn, replies, finish=st.sampled_from(["stop", "stop", "length", "content_filter"])) | values
scripts = st.builds(lambda a, b: a + b, st.lists(working, max_size=5), st.lists(ending | working, max_size=3))
budgets = st.builds(
    Budget, st.integers(0, 8), st.integers(0, 8), st.integers(0, 2), st.sampled_from([50_000, 1_500, 400])
)


def assert_a_provider_would_accept(messages):
    waiting, used = [], set()
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
            continue
        assert not waiting
        assert message["content"] or message["tool_calls"]
        for each in message.get("tool_calls", ()):
            assert each["id"] and each["id"] not in used
            assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", each["function"]["name"])
            assert isinstance(json.loads(each["function"]["arguments"]), dict)
            waiting.append(each["id"])
            used.add(each["id"])
    assert not waiting
    json.dumps(messages, ensure_ascii=False).encode()


@settings(derandomize=True, deadline=None, max_examples=250)
@given(scripts, budgets, st.sampled_from([None, Draft]), texts, st.booleans())
def test_the_loop_holds_under_any_model(script, budget, form, text, look_up):
    attempts, requests = [], []

    def read(value: object) -> object:
        attempts.append(value)
        return value

    def write(value: int) -> None:
        attempts.append(value)

    def flaky(value: int) -> None:
        attempts.append(value)
        raise TimeoutError

    def model(request):
        requests.append(request)
        step = script[request.turn]
        # Like a provider, it writes no more than it is allowed. In all else it is hostile.
        return replace(step, output_tokens=min(60, request.max_tokens)) if isinstance(step, Turn) else step

    with tempfile.TemporaryDirectory() as folder:
        path, lookups = Path(folder) / "t", lambda run: [call("read", value=0)] * look_up
        tools = [read, tool(write, writes=True), flaky]
        run = Agent(model, tools, budget=budget, form=form, lookups=lookups, trace=path).run(f"Hi {text}", fact=text)
        [stored] = read_runs(path)

    assert run.stop in STOPS
    assert run.stop == "finished" or run.decision == "escalate"
    assert len(requests) <= budget.model_calls
    assert len(attempts) == run.spent["tool_calls"] <= budget.tool_calls
    assert run.spent["retries"] <= budget.retries
    assert run.spent["tokens"] <= budget.tokens
    asked = [each["id"] for event in run.of("model") for each in event["calls"]]
    assert [event["id"] for event in run.of("tool") if event["by"] == "model"] == asked
    for request in requests:
        assert request.messages[-1]["role"] != "assistant"
        assert_a_provider_would_accept(request.messages)
    assert_a_provider_would_accept(run.messages)
    attended = {"owner", "tools", "rules"}  # These come from the agent, and not from the events.
    assert {
        name for name, value in vars(Run(stored.events, vault=run.vault)).items() if value != vars(run)[name]
    } <= attended
    json.dumps(run.events, allow_nan=False, ensure_ascii=False).encode()
