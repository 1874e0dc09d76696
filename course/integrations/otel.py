"""Send a finished run to any OpenTelemetry backend, as GenAI spans. docs/traces.md lists the attributes."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from course.context import cut
from course.run import Run
from course.settings import CourseError
from course.trace import Event

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider

PROVIDERS = {  # Where litellm's name is not the conventions'.
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "cohere_chat": "cohere",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}


def export(
    run: Run, tracer_provider: "TracerProvider | None" = None, content: bool = False, children: Iterable[Run] = ()
) -> None:
    """Emit a span for the run, and one under it for each model call and tool call, with the times that they had.

    With no provider, the global one is used. Messages, arguments, results and error text go out only with `content`.
    Those of `children` that worked for this run go under its span. A whole trace will do: `read_runs(path)`.
    """
    run = Run(run.events)  # Only the events are redacted. The caller's run may give real values.
    try:
        from opentelemetry import trace
    except ImportError as error:
        raise CourseError("Exporting spans needs OpenTelemetry: pip install opentelemetry-sdk.") from error
    if "start" not in run.latest:
        raise CourseError("This run has no start event, so there is nothing to export.")
    provider = tracer_provider or trace.get_tracer_provider()
    if isinstance(provider, trace.ProxyTracerProvider):  # It would drop every span without a word.
        raise CourseError("No tracer provider is set up. Pass one, or call opentelemetry.trace.set_tracer_provider.")
    tracer, model = provider.get_tracer("course"), _model(run)

    def start(operation: str, subject: str, began: float, attributes: dict[str, Any], parent: Any = None) -> trace.Span:
        known = {name: value for name, value in attributes.items() if value is not None}
        known["gen_ai.operation.name"] = operation  # A sampler sees only what a span starts with.
        kind = trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL
        return tracer.start_span(f"{operation} {subject}", parent, kind, known, start_time=_ns(began))

    def end(span: trace.Span, event: Event, failure: str | None) -> None:
        if failure:
            span.set_attribute("error.type", failure)
            span.set_status(trace.StatusCode.ERROR, event.get("error") if content else None)
        span.end(_ns(event["time"]))

    first = run.latest["start"]
    root = start("invoke_agent", first["agent"], first["time"], model | _about_run(run, content))
    under = trace.set_span_in_context(root)
    for event in run.events:
        began = max(first["time"], event["time"] - event.get("ms", 0) / 1000)  # An event is written as its step ends.
        if event["kind"] in ("model", "error"):
            span = start("chat", model["gen_ai.request.model"], began, model | _about_turn(event, content), under)
            end(span, event, "model_error" if event["kind"] == "error" else None)
        elif event["kind"] in ("tool", "retry"):
            status = event.get("status", "retried")
            name = "unknown" if status == "unknown_tool" else event["name"]  # An invented name is the model's text.
            span = start("execute_tool", name, began, {"gen_ai.tool.name": name} | _about_call(event, content), under)
            end(span, event, None if status in ("ok", "awaiting_approval") else status)
    for child in children if "child" in run.latest else ():
        if child.latest["start"].get("parent") == run.id:
            with trace.use_span(root):
                export(child, provider, content)
    end(root, run.events[-1], None if run.stop in ("finished", "screened", "awaiting_approval") else run.stop)


def _model(run: Run) -> dict[str, Any]:
    """A live run names its model as `live provider/model`. Any other model is this package's own."""
    name = run.model.removeprefix("live ").removesuffix(" (schema)")
    provider, slash, model = name.partition("/")
    if not slash:
        provider, model = "litellm" if run.model.startswith("live ") else "course", name
    return {"gen_ai.provider.name": PROVIDERS.get(provider, provider), "gen_ai.request.model": model}


def _about_run(run: Run, content: bool) -> dict[str, Any]:
    start = run.latest["start"]
    own_words = run.latest.get("end", {}).get("own_words")
    about: dict[str, Any] = {
        "gen_ai.agent.name": start["agent"],
        "gen_ai.conversation.id": run.id,
        "course.parent_run": start.get("parent"),
        "course.failed_stage": run.latest.get("end", {}).get("failed_stage"),
        "course.stop": run.stop,
        "course.decision": run.decision,
        "course.reasons": run.reasons,
        "course.own_words_sent": None if own_words is None else own_words == "Sent.",
    }
    if content:
        about["gen_ai.system_instructions"] = json.dumps(_text(start["instructions"]))
        about["gen_ai.input.messages"] = json.dumps([{"role": "user", "parts": _text(run.text)}])
        about["gen_ai.output.messages"] = _output(_text(run.reply), run.stop)
    return about


def _about_turn(event: Event, content: bool) -> dict[str, Any]:
    about: dict[str, Any] = {}
    if "question" in event:  # Only its first word: the rest names a passage, which is content.
        about["course.question"] = event["question"].partition(" ")[0]
        if content:  # The run's own span holds the conversation, and this prompt is no part of that.
            asked = [{"role": each["role"], "parts": _text(each["content"])} for each in event["context"]]
            about["gen_ai.input.messages"] = json.dumps(asked)
    if event["kind"] == "error":
        return about
    finish = "tool_call" if event["calls"] and event["finish"] == "stop" else event["finish"]
    about |= {
        "gen_ai.usage.input_tokens": event["input_tokens"],
        "gen_ai.usage.output_tokens": event["output_tokens"],
        "gen_ai.response.finish_reasons": [finish],
        "course.tokens_estimated": event["estimated"],
        "course.cost_usd": event["cost"],
    }
    if content:
        calls = [{"type": "tool_call"} | {key: c[key] for key in ("id", "name", "arguments")} for c in event["calls"]]
        about["gen_ai.output.messages"] = _output(_text(event["text"]) + calls, finish)
    return about


def _about_call(event: Event, content: bool) -> dict[str, Any]:
    about = {"gen_ai.tool.type": "function", "gen_ai.tool.call.id": event["id"] or None, "course.by": event["by"]}
    if content:
        about |= {
            f"gen_ai.tool.call.{key}": cut(json.dumps(event[key])) for key in ("arguments", "result") if key in event
        }
    return about


def _text(text: str) -> list[dict[str, Any]]:
    return [{"type": "text", "content": cut(text)}] if text else []


def _output(parts: list[dict[str, Any]], finish: str) -> str:
    return json.dumps([{"role": "assistant", "parts": parts, "finish_reason": finish}])


def _ns(seconds: float) -> int:
    return round(seconds * 1_000_000) * 1_000
