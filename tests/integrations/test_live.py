"""The live adapter, through the real litellm, against loopback servers. Their replies are scripted."""

import json
import os
import random
import re
import subprocess
import sys
import time
from dataclasses import replace
from datetime import date
from decimal import Decimal
from email.utils import formatdate
from types import SimpleNamespace
from typing import Annotated, Any, Literal

import pytest
from jsonschema import Draft202012Validator
from providers import (
    FORMATS,
    KEY,
    SIGNATURE,
    UNBOUND,
    Provider,
    Reply,
    anthropic_error,
    failure,
    gemini_error,
    openai_error,
    signing,
)
from pydantic import BaseModel, Field, HttpUrl, create_model

from course import Agent, Budget, CourseError, Policy, choose
from course.cli import main
from course.desks.triage import triage
from course.desks.workflow import workflow
from course.drafts import output_schema
from course.integrations import live
from course.models import Prepared, Request, Scripted, final
from course.run import read_runs

TICKET = "This is C-102. Our sync jobs have been running late all morning."
DRAFT = final("answer", "Sync is degraded in us-east.", ["INC-42"])
LOOK = [("service_status", {"service": "sync"})]
only_openai = pytest.mark.parametrize("provider", ["openai"], indirect=True)


@pytest.fixture(params=FORMATS)
def provider(request, monkeypatch):
    with Provider(request.param) as server:
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between tries, noted and not slept."""
    noted = []
    monkeypatch.setattr(live, "time", SimpleNamespace(sleep=noted.append, monotonic=time.monotonic, time=time.time))
    return noted


def service_status(service: str = "sync") -> dict:
    """Report the state of one service."""
    return {"service": service, "status": "degraded"}


def ask(**changes):
    return Agent(Prepared(["A prepared reply."]), [service_status], "Use the tools.", **changes).run("Is sync down?")


def call_and_result(provider):
    """The model's call and our result, as the second request carried them."""
    sent = provider.sent[1]
    if provider.name == "openai":
        call, result = sent["messages"][2]["tool_calls"][0], sent["messages"][3]
        return call["id"], json.loads(call["function"]["arguments"]), result["tool_call_id"], result["content"]
    if provider.name == "anthropic":
        call, result = sent["messages"][1]["content"][-1], sent["messages"][2]["content"][0]
        return call["id"], call["input"], result["tool_use_id"], result["content"]
    call, result = sent["contents"][1]["parts"][0]["function_call"], sent["contents"][2]["parts"][0]
    return call["id"], call["args"], result["function_response"]["id"], json.dumps(result)


def test_the_second_turn_carries_the_call_its_result_and_the_providers_own_fields(provider):
    provider.replies = [provider.say(calls=LOOK), provider.say("It is degraded.")]
    run = ask()
    assert (run.reply, run.model) == ("It is degraded.", f"live {os.environ['LLM_MODEL']}")
    call_id, arguments, answered, result = call_and_result(provider)
    assert call_id == answered and arguments == {"service": "sync"} and "degraded" in result
    if provider.name == "anthropic":
        thought = {"type": "thinking", "thinking": "I should look.", "signature": SIGNATURE}
        assert provider.sent[1]["messages"][1]["content"][0] == thought
    if provider.name == "gemini":
        assert provider.sent[1]["contents"][1]["parts"][0]["thoughtSignature"] == SIGNATURE
    assert run.spent["tokens"] == 240 and all(event["cost"] > 0 for event in run.of("model"))


@pytest.mark.parametrize("provider", ["openai", "gemini"], indirect=True)
def test_the_last_call_offers_no_tools_and_keeps_the_history(provider):
    provider.replies = [provider.say(calls=LOOK), provider.say("It is degraded.")]
    assert ask(budget=Budget(model_calls=2)).stop == "finished"
    assert "degraded" in call_and_result(provider)[3]
    assert "service_status" in json.dumps(provider.sent[0]["tools"])
    assert not provider.sent[1].keys() & {"tools", "tool_choice", "toolConfig"}


@pytest.fixture
def claude(monkeypatch):
    with Provider("anthropic") as server:
        for name, value in (server.settings | {"LLM_MODEL": "anthropic/claude-haiku-5-5"}).items():
            monkeypatch.setenv(name, value)
        yield server
        assert not re.search("dummy_tool|thought_after", json.dumps(server.sent))


def thoughts(sent):
    return sum(block["type"] == "thinking" for message in sent["messages"] for block in message["content"])


@pytest.mark.parametrize("repair", [False, True])
def test_claudes_last_turn_and_repair_turn_keep_the_tools_that_its_thinking_was_signed_with(claude, repair):
    first = claude.say("It is", finish="length") if repair else claude.say(calls=LOOK)
    claude.replies = signing(first, claude.say("It is degraded."))
    assert ask(budget=Budget(model_calls=5 if repair else 2)).reply == "It is degraded."
    before, last = claude.sent
    assert (last["tools"], last["tool_choice"], thoughts(last)) == (before["tools"], {"type": "none"}, 1)


def test_thinking_is_dropped_where_a_context_rewrote_its_past_and_nowhere_else(claude):
    def context(run):
        system, *rest = run.messages
        return [system | {"content": "Hurry."} if run.turns > 1 else system, *rest]

    looks = [claude.say(calls=[("service_status", {"service": name})]) for name in "abcd"]
    claude.replies = signing(*looks, claude.say("Done."))
    assert ask(context=context, budget=Budget(model_calls=9)).reply == "Done."
    assert [thoughts(sent) for sent in claude.sent] == [0, 1, 0, 1, 2]


def test_no_rewriting_of_history_or_tools_makes_claude_refuse(claude):
    rng, tools = random.Random(1), Agent(Scripted([]), [service_status]).schemas
    others = [{"type": "function", "function": {**tools[0]["function"], "name": "other"}}, *tools]
    claude.replies = signing(*(claude.say(calls=LOOK) for _ in range(30)))
    model, exchanges = live.Live(), []
    for n in range(30):
        if exchanges and rng.random() < 0.3:
            del exchanges[rng.randrange(len(exchanges))]
        offered, withheld = rng.choice([(tools, ())] * 5 + [(others, ()), ((), tools), ((), ())])
        messages = [{"role": "user", "content": "Look."}, *(message for each in exchanges for message in each)]
        turn = model(Request(messages, offered, withheld=withheld))
        turn = replace(turn, calls=[replace(turn.calls[0], id=f"c{n}")])
        exchanges.append([turn.message, {"role": "tool", "tool_call_id": f"c{n}", "content": "Fine."}])
    assert len(claude.sent) == 30 and sum(map(thoughts, claude.sent)) > 10


@pytest.mark.parametrize("schema", ["0", "1"])
def test_the_workflow_changes_its_tools_and_claude_still_reads_what_was_called(claude, monkeypatch, schema):
    monkeypatch.setenv("LLM_SCHEMA", schema)
    chosen = claude.say(calls=[("get_incident", {"incident_id": "INC-002"})])
    claude.replies = signing(chosen, claude.say(final("answer", citations=["INC-002"])))
    assert workflow("Look into INC-002.").decision == "answer"
    _, last = claude.sent
    assert "tools" not in last and ("json_schema" in json.dumps(last)) == (schema == "1")
    assert "I called get_incident" in json.dumps(last) and "get_incident-" in json.dumps(last)


@pytest.mark.parametrize("objection", [UNBOUND, "tool_choice: Extra inputs are not permitted"])
def test_a_refused_history_is_sent_once_more_in_plain_words(claude, waits, objection):
    claude.replies = [claude.say(calls=LOOK), anthropic_error(400, objection), claude.say("It is degraded.")]
    assert (ask(budget=Budget(model_calls=2)).reply, waits) == ("It is degraded.", [])
    assert not claude.sent[2].keys() & {"tools", "tool_choice"} and not thoughts(claude.sent[2])
    claude.sent.clear()
    claude.replies.pop()
    assert (ask(budget=Budget(model_calls=2)).stop, len(claude.sent)) == ("model_error", 3)


def test_a_local_model_behind_claudes_format_is_offered_no_tools_at_the_end(claude, monkeypatch):
    monkeypatch.setenv("LLM_MODEL", "anthropic/home-made")
    looking = claude.say(calls=LOOK)
    del looking.body["content"][0]  # It signs no thinking, and it ignores `tool_choice`.
    claude.replies = [lambda sent: looking if "tools" in sent else claude.say("It is degraded.")]
    assert ask(budget=Budget(model_calls=2)).reply == "It is degraded."


def test_every_request_has_the_cap_and_nothing_that_a_provider_might_refuse(provider):
    provider.replies = [provider.say(DRAFT)]
    assert triage(TICKET, budget=Budget(reply_tokens=321)).decision == "answer"
    (sent,) = provider.sent
    options = {**sent.pop("generationConfig", {}), **sent}
    assert options.get("max_tokens", options.get("max_output_tokens")) == 321
    assert options.keys() <= {"model", "messages", "contents", "tools", "system", "system_instruction"} | {
        "max_tokens",
        "max_output_tokens",
    }


@only_openai
def test_schema_mode_sends_the_form_in_place_of_the_tools(provider, monkeypatch):
    monkeypatch.setenv("LLM_SCHEMA", "1")
    provider.replies = [provider.say(DRAFT)]
    run = triage(TICKET)
    schema = provider.sent[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["decision"]["enum"] == ["answer", "escalate", "ask"]
    assert schema["required"] == ["decision", "citations", "reason"]
    assert provider.sent[0]["response_format"]["json_schema"]["strict"] and schema["additionalProperties"] is False
    assert "tools" not in provider.sent[0] and run.decision == "answer" and run.model.endswith("(schema)")
    ask()
    assert "tools" in provider.sent[1] and "response_format" not in provider.sent[1]  # No form, so nothing to hold to.


@pytest.mark.parametrize("provider", ["openai", "gemini"], indirect=True)
def test_a_temperature_is_sent_only_on_request_and_a_refusal_names_it(provider, monkeypatch):
    monkeypatch.setenv("LLM_TEMPERATURE", "0")
    provider.replies = [provider.say("Up.")]
    if provider.name == "openai":
        assert ask().reply == "Up." and provider.sent[0]["temperature"] == 0
    else:
        with pytest.raises(CourseError, match="LLM_TEMPERATURE"):
            ask()


def test_passing_failures_are_retried_after_the_wait_that_was_asked_for(provider, waits):
    provider.replies = [failure(429, retry_after="7"), failure(503), provider.say("Up.")]
    run = ask()
    assert (run.reply, waits, len(provider.sent), run.spent["model_calls"]) == ("Up.", [7, 2], 3, 1)


@only_openai
@pytest.mark.parametrize(("header", "wait"), [("soon", 1), ("-5", 1), ("nan", 1), ("0.5", 0.5), (None, 20)])
def test_retry_after_in_each_form(provider, waits, header, wait):
    provider.replies = [failure(429, retry_after=header or formatdate(time.time() + 20, usegmt=True))]
    ask()
    assert waits[0] == (wait if header else pytest.approx(wait, abs=10))


@pytest.mark.parametrize(
    ("reply", "tries"), [(failure(429), 3), (failure(500), 3), (failure(429, retry_after="3600"), 1), (failure(400), 1)]
)
def test_a_lasting_failure_escalates_and_closes_the_trace(provider, course_home, reply, tries):
    provider.replies = [reply]
    run = triage(TICKET)
    assert (run.decision, run.reasons, len(provider.sent)) == ("escalate", ["model_error"], tries)
    assert [saved.stop for saved in read_runs(course_home / "traces.jsonl")] == ["model_error"]


def test_the_deadline_holds_against_an_answer_that_never_ends(provider, monkeypatch):
    monkeypatch.setenv("LLM_TIMEOUT", "0.2")
    provider.replies = [Reply("", trickle=True)]
    run = triage(TICKET)
    assert run.reasons == ["model_error"] and "no answer within 0.2 s (LLM_TIMEOUT). Try again, or" in run.note


def one_line(raised):
    message = str(raised.value)
    assert "\n" not in message and KEY not in message and "USE_REAL_MODEL=0" in message
    return message


@pytest.mark.parametrize(("status", "setting"), [(401, "_API_KEY"), (402, "credit"), (403, "_API_KEY"), (404, "LLM_")])
def test_a_refusal_names_the_setting_with_no_retry_and_no_key(provider, course_home, status, setting):
    provider.replies = [failure(status, f"Refused\n{KEY}")]
    with pytest.raises(CourseError, match=setting) as raised:
        triage(TICKET)
    assert one_line(raised) and len(provider.sent) == 1
    assert KEY not in (course_home / "traces.jsonl").read_text(encoding="utf-8")


QUOTA = "You exceeded your current quota, please check your plan and billing details."  # OpenAI and Gemini both say it.


def gemini_limit(period, delay):
    quota = {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]}
    return gemini_error(429, QUOTA, "RESOURCE_EXHAUSTED", QuotaFailure=quota, RetryInfo={"retryDelay": delay})


@pytest.mark.parametrize(
    ("provider", "reply", "advice"),
    [
        ("openai", openai_error(429, QUOTA, "insufficient_quota", "insufficient_quota"), "no credit"),
        ("openai", openai_error(429, "Add credits.", "insufficient_quota", "credit_balance_exhausted"), "no credit"),
        ("anthropic", anthropic_error(400, "Your credit balance is too low to access the Anthropic API."), "no credit"),
        ("anthropic", anthropic_error(400, "You have reached your specified workspace API usage limits."), "limit"),
        (
            "anthropic",
            anthropic_error(429, "Paused.", "rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
            "limit",
        ),
        ("anthropic", anthropic_error(400, "This organization has been disabled."), "refused the key"),
        ("gemini", gemini_error(400, "No.", "INVALID_ARGUMENT", ErrorInfo={"reason": "API_KEY_INVALID"}), "refused"),
        ("gemini", gemini_error(400, "User location is not supported.", "FAILED_PRECONDITION"), "region"),
        ("gemini", gemini_error(429, "Your prepayment credits are depleted.", "RESOURCE_EXHAUSTED"), "no credit"),
        ("gemini", gemini_limit("Day", "20s"), "no quota left today"),
    ],
    indirect=["provider"],
)
def test_an_empty_account_or_a_dead_key_ends_the_command_in_one_line(provider, capsys, reply, advice):
    provider.replies = [reply]
    code, (out, err) = main(["triage", TICKET, "--json"]), capsys.readouterr()
    assert (code, out, err.count("\n"), len(provider.sent)) == (2, "", 1, 1)
    assert advice in err and f"{provider.name.upper()}_API_KEY" in err


@pytest.mark.parametrize(
    ("provider", "reply", "waited"),
    [
        ("openai", openai_error(429, "Rate limit reached. Add billing.", "tokens", "rate_limit_exceeded"), [1, 2]),
        ("openai", openai_error(400, "Bad value: 'insufficient_quota'", "invalid_request_error", None), []),
        ("anthropic", anthropic_error(400, "messages.0: bad text 'Your credit balance is too low'"), []),
        ("anthropic", anthropic_error(429, "This would exceed the rate limit.", "rate_limit_error"), [1, 2]),
        ("gemini", gemini_error(400, "Unknown name API_KEY_INVALID.", "INVALID_ARGUMENT"), []),
        ("gemini", gemini_limit("Minute", "17s"), [17, 17]),
        ("gemini", gemini_limit("Minute", "0.403s"), [0.403, 0.403]),
        ("gemini", gemini_limit("Minute", "3600s"), []),
        ("gemini", gemini_limit("Minute", None), [1, 2]),
        *(("openai", Reply(body, 400), []) for body in ([], {"error": None}, {"error": {"details": 3}}, "no")),
    ],
    indirect=["provider"],
)
def test_an_ordinary_failure_is_no_setting_and_waits_as_long_as_it_was_told(provider, waits, reply, waited):
    provider.replies = [reply]
    assert (ask().stop, waits, len(provider.sent)) == ("model_error", waited, len(waited) + 1)


def pose_as(provider, monkeypatch, model, prefix):
    monkeypatch.setenv("LLM_MODEL", model)
    for name in "API_BASE", "API_KEY":
        monkeypatch.setenv(f"{prefix}_{name}", provider.settings[f"OPENAI_{name}"])


@only_openai
def test_an_ollama_model_with_no_tools_names_the_schema_setting(provider, monkeypatch):
    pose_as(provider, monkeypatch, "ollama_chat/gemma3", "OLLAMA")
    provider.replies = [Reply({"error": "registry.ollama.ai/library/gemma3:latest does not support tools"}, 400)]
    with pytest.raises(CourseError, match="LLM_SCHEMA=1") as raised:
        ask()
    assert one_line(raised)


@only_openai
def test_a_refusal_and_azures_filter_are_filtered(provider, monkeypatch):
    provider.replies = [provider.say(), openai_error(400, "The response was filtered.", None, "content_filter")]
    provider.replies[0].body["choices"][0]["message"]["refusal"] = "I cannot help with that."
    assert (ask().stop, len(provider.sent)) == ("filtered", 1)
    pose_as(provider, monkeypatch, "azure/mine", "AZURE")
    assert (ask().stop, len(provider.sent)) == ("filtered", 2)


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_a_turn_with_calls_keeps_the_reason_that_it_ended_for(provider, finish):
    reply = provider.say(calls=LOOK)
    ended = provider.say("So", finish=finish).body
    if provider.name == "anthropic":
        reply.body["stop_reason"] = ended["stop_reason"]
    else:
        items, key = ("choices", "finish_reason") if provider.name == "openai" else ("candidates", "finishReason")
        reply.body[items][0][key] = ended[items][0][key]
    provider.replies = [reply]
    tools = Agent(Scripted([]), [service_status]).schemas
    assert live.Live()(Request([{"role": "user", "content": "Look."}], tools)).finish == finish


def test_a_key_that_an_error_quotes_stays_out_of_the_run(provider):
    provider.replies = [failure(500, f"Failed for {KEY}")]
    events = json.dumps(triage(TICKET).events)
    assert "Failed for" in events and KEY not in events


def test_a_missing_key_is_named(provider, monkeypatch, waits):
    key = f"{provider.name.upper()}_API_KEY"
    for name in key, "GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN":
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(CourseError, match=f"{key} is not set") as raised:
        ask()
    assert one_line(raised) and not provider.sent and not waits


@only_openai
@pytest.mark.parametrize("model", ["", " ", "no-such-model", "nobody/model"])
def test_a_missing_or_unknown_model_is_named(provider, monkeypatch, capsys, model):
    monkeypatch.setenv("LLM_MODEL", model)
    with pytest.raises(CourseError, match="LLM_MODEL") as raised:
        ask()
    assert one_line(raised) and not provider.sent and capsys.readouterr().out == ""


@only_openai
def test_missing_litellm_is_named(provider, monkeypatch):
    monkeypatch.setitem(sys.modules, "litellm", None)
    with pytest.raises(CourseError, match="pip install") as raised:
        ask()
    assert one_line(raised)


@only_openai
@pytest.mark.parametrize("value", ["0", "-1", "nan", "inf", "a minute"])
def test_a_deadline_must_be_a_finite_number(provider, monkeypatch, value):
    monkeypatch.setenv("LLM_TIMEOUT", value)
    with pytest.raises(CourseError, match="LLM_TIMEOUT"):
        ask()


@pytest.mark.parametrize(
    ("said", "stop"),
    [
        ({}, "bad_reply"),
        ({"text": "It is", "finish": "length"}, "cut_off"),
        ({"finish": "content_filter"}, "filtered"),
    ],
)
def test_an_unusable_turn_has_a_named_stop(provider, said, stop):
    provider.replies = [provider.say(**said)]
    assert ask().stop == stop


@pytest.mark.parametrize("body", [{"choices": [], "candidates": [], "content": []}, "<html>Sign in</html>"])
def test_a_reply_with_no_turn_is_a_model_error(provider, body):
    provider.replies = [Reply(body)]
    run = ask()
    assert run.stop == "model_error" and "_API_BASE setting" in run.note


@only_openai
@pytest.mark.parametrize("form", ["```json\n{}\n```", "<think>Refund them?</think>{}", "Refund them?</think>\n{}"])
def test_fences_and_reasoning_stay_out_of_the_reply(provider, form):
    provider.replies = [provider.say(form.format(DRAFT))]
    assert triage(TICKET, policy=Policy()).reply == "Sync is degraded in us-east."  # Gate off, or no words go out.


@only_openai
def test_missing_and_repeated_ids_and_empty_arguments(provider):
    first = provider.say(calls=[("service_status", {"service": name}) for name in "abcd"])
    calls = first.body["choices"][0]["message"]["tool_calls"]
    calls[1]["id"], calls[2]["id"], calls[3]["function"]["arguments"] = calls[0]["id"], "", ""
    del calls[3]["id"]
    provider.replies = [first, provider.say("Done.")]
    assert [result["service"] for result in ask().results("service_status")] == ["a", "b", "c", "sync"]
    _, _, turn, *results = provider.sent[1]["messages"]
    ids = [call["id"] for call in turn["tool_calls"]]
    assert len(set(ids)) == 4 and all(ids) and ids == [result["tool_call_id"] for result in results]


def test_with_no_usage_the_budget_holds_and_the_cost_is_unknown(provider):
    provider.replies = [provider.say("Let me look. " * 50, calls=LOOK, usage=False)]
    run = ask(budget=Budget(model_calls=50, tokens=2_000))
    assert run.stop == "token_budget" and {event["cost"] for event in run.of("model")} == {None}


@only_openai
def test_a_model_with_no_price_has_an_unknown_cost(provider, monkeypatch):
    monkeypatch.setenv("LLM_MODEL", "openai/home-made")
    provider.replies = [provider.say("Up.")]
    provider.replies[0].body["model"] = "home-made"
    turn = choose(Prepared([]))(Request([{"role": "user", "content": "Hello"}]))
    assert (turn.text, turn.input_tokens, turn.cost) == ("Up.", 100, None)


@only_openai
def test_only_the_flag_goes_live_and_a_script_never_does(provider, monkeypatch):
    assert Agent(Scripted(["Scripted."])).run("Hello").reply == "Scripted."
    monkeypatch.setenv("USE_REAL_MODEL", "0")
    assert ask().reply == "A prepared reply." and not provider.sent


@only_openai
def test_litellm_waits_for_the_first_live_call(provider):
    code = "import sys; from course.desks.triage import triage; print(triage('We were hacked.').model, *sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert words[0] == "live" and "litellm" not in words


@only_openai
def test_the_command_prints_only_json_even_when_litellm_meets_an_error(provider):
    provider.replies = [failure(503, retry_after="0.01"), provider.say(DRAFT)]
    command = [sys.executable, "-c", "from course.cli import main; main()", "triage", TICKET, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["citations"], result["model"]) == (["INC-42"], "live openai/gpt-4o-mini")


class Line(BaseModel):
    default: Decimal  # A field may be named like a keyword.
    note: str | None = Field(None, max_length=20)
    kind: Literal["line"] = "line"


class Gift(BaseModel):
    kind: Literal["gift"]
    link: HttpUrl


class Order(BaseModel):
    first: Line = Field(description="The first.")
    rest: list[Annotated[Line | Gift, Field(discriminator="kind")]] = []
    tags: set[str]
    day: date
    count: int = Field(1, ge=1)
    earlier: "Order | None" = Field(None, description="The one before.")


def sent_schema(provider, monkeypatch, form):
    monkeypatch.setenv("LLM_SCHEMA", "1")
    provider.replies = [provider.say("{}")]
    assert live.Live()(Request([{"role": "user", "content": "Order."}], form=form)).text == "{}"
    return provider.sent[-1]["response_format"]["json_schema"] if provider.name == "openai" else provider.sent[-1]


@only_openai
def test_a_nested_form_is_strict_at_every_level_and_means_the_same(provider, monkeypatch):
    def check(node):
        assert not node.keys() & {"default", "oneOf", "discriminator", "uniqueItems", "maxLength", "pattern"}
        assert node.get("format") in (None, "date") and ("$ref" not in node or len(node) == 1)
        if node.get("type") == "object":
            assert (node["additionalProperties"], node["required"]) == (False, list(node["properties"]))
        inner = [*node.get("properties", {}).values(), *node.get("$defs", {}).values(), *node.get("anyOf", ())]
        return 1 + sum(map(check, inner + ([node["items"]] if "items" in node else [])))

    before, held = json.dumps(output_schema(Order)), sent_schema(provider, monkeypatch, Order)
    assert held["strict"] and held["schema"]["type"] == "object" and check(held["schema"]) > 20
    assert json.dumps(output_schema(Order)) == before
    order = Order(first=Line(default=3), rest=[Gift(kind="gift", link="https://example.com")], tags={"a"}, day=date.max)
    data, validator = order.model_dump(mode="json"), Draft202012Validator(held["schema"])
    assert validator.is_valid(data | {"earlier": data})
    assert not any(validator.is_valid(data | wrong) for wrong in ({"count": 0}, {"first": {}}, {"more": 1}))


@pytest.mark.parametrize("kind", [dict[str, int], dict, Any, list, tuple[int, str], list[dict[str, str]] | None])
def test_a_form_that_strict_mode_cannot_express_is_sent_as_it_is(provider, monkeypatch, kind):
    form = create_model("Loose", extras=(kind, None))
    held = sent_schema(provider, monkeypatch, form)
    assert "extras" in json.dumps(held)
    if provider.name == "openai":
        assert not held["strict"] and held["schema"] == output_schema(form) | {"required": ["extras"]}
