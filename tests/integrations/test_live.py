"""The live adapter, through the real litellm, against loopback servers. Their replies are scripted."""

import json
import os
import subprocess
import sys
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from providers import FORMATS, KEY, SIGNATURE, Provider, Reply, failure

from course import Agent, Budget, CourseError, Policy, choose
from course.desks.triage import triage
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


def test_the_last_call_offers_none_of_our_tools_and_keeps_the_history(provider):
    provider.replies = [provider.say(calls=LOOK), provider.say("It is degraded.")]
    assert ask(budget=Budget(model_calls=2)).stop == "finished"
    assert "degraded" in call_and_result(provider)[3]
    assert "service_status" in json.dumps(provider.sent[0]["tools"])
    assert "service_status" not in json.dumps(provider.sent[1].get("tools"))
    if provider.name == "anthropic":  # It refuses a history of calls with no `tools`, so litellm adds a dummy.
        assert provider.sent[1]["tools"]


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
    assert run.reasons == ["model_error"] and "no answer within 0.2 s (LLM_TIMEOUT)" in run.note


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
    assert ask().stop == "model_error"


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
