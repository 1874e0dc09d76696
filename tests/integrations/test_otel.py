"""Scripted runs, exported to the SDK's in-memory exporter."""

import json
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import SpanKind, StatusCode

from course import Agent, CourseError, Run, tool
from course.desk import failing
from course.desks.triage import triage
from course.integrations.otel import export
from course.models import Scripted, Turn, call, final
from course.run import read_runs


def spans_of(run, **options):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    export(run, provider, **options)
    return exporter.get_finished_spans()


@pytest.fixture
def run(tmp_path):
    clock = SimpleNamespace(now=1_000)
    script = Scripted([call("status", service="walrus"), Turn("Walrus is late.", input_tokens=70, output_tokens=5)])

    def status(service: str) -> str:
        clock.now += 0.5
        return f"{service} is degraded"

    def slow(request):
        clock.now += 2
        return script(request)

    flaky = failing(tool(status), ConnectionError("walrus hung up"), times=1)
    agent = Agent(slow, [flaky], "Mind the walrus.", name="desk", clock=lambda: clock.now, trace=tmp_path / "t")
    return agent.run("Is walrus down? ana@example.com")


def test_spans_have_the_run_s_names_times_and_shape(run):
    *steps, root = spans = spans_of(run)
    assert [(s.name, s.start_time / 1e9, s.end_time / 1e9) for s in spans] == [
        ("chat slow", 1000, 1002),
        ("execute_tool status", 1002, 1002),
        ("execute_tool status", 1002, 1002.5),
        ("chat slow", 1002.5, 1004.5),
        ("invoke_agent desk", 1000, 1004.5),
    ]
    assert root.parent is None
    assert all(step.parent == root.context for step in steps)
    assert [s.attributes.get("error.type") for s in spans] == [None, "retried", None, None, None]
    assert all(s.attributes["gen_ai.operation.name"] == s.name.split()[0] for s in spans)
    chat = steps[-1]
    assert chat.kind == SpanKind.CLIENT
    assert (chat.attributes["gen_ai.usage.input_tokens"], chat.attributes["gen_ai.usage.output_tokens"]) == (70, 5)


def test_content_is_opt_in_and_redacted(run):
    assert "walrus" not in "".join(span.to_json() for span in spans_of(run)).lower()
    asking, retry, result, _, root = spans_of(run, content=True)
    assert json.loads(root.attributes["gen_ai.input.messages"])[0]["parts"][0]["content"] == "Is walrus down? [email-1]"
    assert json.loads(asking.attributes["gen_ai.output.messages"])[0]["parts"][0]["arguments"] == {"service": "walrus"}
    assert result.attributes["gen_ai.tool.call.result"] == '"walrus is degraded"'
    assert retry.status.description == "ConnectionError: walrus hung up"


def test_only_the_events_are_exported_whatever_else_the_run_knows(run):
    run.text = "Is walrus down? ana@example.com"
    assert "ana@" not in "".join(span.to_json() for span in spans_of(run, content=True))


def test_a_sampler_sees_the_operation(run):
    sampler = Mock(wraps=ALWAYS_ON)
    export(run, TracerProvider(sampler, shutdown_on_exit=False))
    seen = {asked.args[4]["gen_ai.operation.name"] for asked in sampler.should_sample.call_args_list}
    assert seen == {"invoke_agent", "chat", "execute_tool"}


def test_a_turn_that_calls_a_tool_says_so(run):
    chats = [span.attributes for span in spans_of(run, content=True) if span.name.startswith("chat")]
    assert [chat["gen_ai.response.finish_reasons"] for chat in chats] == [("tool_call",), ("stop",)]
    assert [json.loads(chat["gen_ai.output.messages"])[0]["finish_reason"] for chat in chats] == ["tool_call", "stop"]


def test_a_run_read_from_the_trace_gives_the_same_spans(run, tmp_path):
    [stored] = read_runs(tmp_path / "t")
    live, read = ([(s.name, s.end_time, dict(s.attributes)) for s in spans_of(r, content=True)] for r in (run, stored))
    assert live == read


def test_failures_have_error_status():
    spans = spans_of(Agent(Scripted([call("invented")])).run("Hello"))
    assert [(s.name, s.attributes["error.type"]) for s in spans if s.status.status_code == StatusCode.ERROR] == [
        ("execute_tool unknown", "unknown_tool"),
        ("chat scripted", "model_error"),
        ("invoke_agent agent", "model_error"),
    ]


def judged(*verdict):
    script = Scripted([final("answer", "Try the walrus again.", ["KB-101"]), *verdict])
    return triage("C-102: sync is stuck", model=script, own_words=True)


def test_a_side_question_is_a_span_whose_prompt_is_content():
    run = judged("yes")
    *_, turn, side, root = spans = spans_of(run)
    assert (turn.name, side.name, side.parent) == ("chat scripted", "chat scripted", root.context)
    assert (turn.attributes.get("course.question"), side.attributes["course.question"]) == (None, "judge")
    tokens = [s.attributes[f"gen_ai.usage.{way}_tokens"] for s in (turn, side) for way in ("input", "output")]
    assert (sum(tokens), root.attributes["course.own_words_sent"]) == (run.spent["tokens"], True)
    assert "walrus" not in "".join(span.to_json() for span in spans)
    side = spans_of(run, content=True)[-2]
    assert "<draft>\nTry the walrus" in json.loads(side.attributes["gen_ai.input.messages"])[0]["parts"][0]["content"]


def test_a_failed_side_question_does_not_fail_the_run():
    *_, side, root = spans_of(judged())
    assert (side.attributes["course.question"], side.attributes["error.type"]) == ("judge", "model_error")
    assert (root.status.status_code, root.attributes["course.own_words_sent"]) == (StatusCode.UNSET, False)


def test_the_passage_that_a_question_names_is_not_exported():
    def confirming(agent, model, door, run):
        run.consult("confirm walrus.md", "Does it fit?")
        return agent.loop(model, door, run)

    side, *_ = spans_of(Agent(Scripted(["yes", "Hello."]), steps=confirming).run("Hello"))
    assert side.attributes["course.question"] == "confirm" and "walrus" not in side.to_json()


def test_a_killed_run_is_an_error(run):
    assert spans_of(Run(run.events[:2]))[-1].attributes["error.type"] == "unfinished"


@pytest.mark.parametrize(
    ("name", "provider", "model"),
    [
        ("live gemini/flash", "gcp.gemini", "flash"),
        ("live openai/a/b (schema)", "openai", "a/b"),
        ("live mistral/small", "mistral_ai", "small"),
        ("live xai/grok", "x_ai", "grok"),
        ("rules", "course", "rules"),
    ],
)
def test_the_provider_comes_from_the_model_s_name(name, provider, model):
    script = Scripted(["Hello."])
    script.name = name
    chat = spans_of(Agent(script).run("Hello"))[0].attributes
    assert (chat["gen_ai.provider.name"], chat["gen_ai.request.model"]) == (provider, model)


def test_spans_are_never_dropped_in_silence(run):
    with pytest.raises(CourseError, match="No tracer provider"):
        export(run)
