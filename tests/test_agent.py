"""The loop. Every model here is scripted: these test our rules, not a model."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, make_dataclass
from datetime import date
from functools import partial

import pytest

from course import Agent, Budget, CourseError, Draft, Finding, Policy, tool
from course.agent import MAX_CHARACTERS, STOPS
from course.models import Call, Prepared, Scripted, Turn, call, final
from course.run import read_runs


def echo(text: str = "") -> str:
    return text


def endless(request):
    return call("echo", text=str(request.turn))


def test_the_first_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    @tool
    def service_status(service: str) -> dict:
        """Report the state of one service."""
        return {"service": service, "status": "degraded"}

    model = Prepared([call("service_status", service="sync"), "Sync is degraded."])
    agent = Agent(model, tools=[service_status], instructions="Answer from the tools.",
                  budget=Budget(model_calls=6, tool_calls=8, tokens=50_000), trace="traces.jsonl")  # fmt: skip
    run = agent.run("Is sync down?")
    assert (run.reply, run.stop) == ("Sync is degraded.", "finished")
    assert [event["kind"] for event in run.events] == ["start", "model", "tool", "model", "gate", "end"]
    assert next(read_runs("traces.jsonl")).events == run.events


def ctrl_c(request):
    raise KeyboardInterrupt


guarded = tool(echo, writes=True)
guarded.approval = lambda arguments, run: {"approval": "A-1", "reply": "May I?", "citations": []}

REACHES = {
    "awaiting_approval": Agent(endless, [guarded]),
    "finished": Agent(Scripted(["Hello."])),
    "screened": Agent(ctrl_c, policy=Policy(on_run=[lambda run: Finding("security")])),
    "model_budget": Agent(endless, [echo], budget=Budget(model_calls=3)),
    "tool_budget": Agent(endless, [echo], budget=Budget(tool_calls=2)),
    "token_budget": Agent(endless, [echo], budget=Budget(tokens=300)),
    "bad_reply": Agent(Scripted(["", " "])),
    "cut_off": Agent(Scripted([Turn("Sync is", finish="length")] * 2)),
    "filtered": Agent(Scripted([Turn(finish="content_filter")])),
    "model_error": Agent(Scripted([])),
}


@pytest.mark.parametrize("stop", [stop for stop in STOPS if stop != "interrupted"])
def test_every_stop_is_reached_and_only_one_answers(stop):
    run = REACHES[stop].run("Hello")
    assert (run.stop, run.decision) == (
        stop,
        {"finished": "answer", "awaiting_approval": "propose"}.get(stop, "escalate"),
    )


def test_ctrl_c_is_raised_and_closes_the_trace(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Agent(ctrl_c, trace=tmp_path / "t").run("Hello")
    assert next(read_runs(tmp_path / "t")).stop == "interrupted"


def test_500_calls_in_one_turn():
    run = Agent(Scripted([[call("echo", text=str(n)) for n in range(500)], "Done."]), [echo]).run("Go")
    assert [event["status"] for event in run.of("tool")] == ["ok"] * 12 + ["over_budget"] * 488
    assert run.stop == "finished"


@pytest.mark.parametrize("budget", [Budget(model_calls=4), Budget(tool_calls=3)])
def test_a_call_is_kept_for_the_answer(budget):
    run = Agent(lambda request: endless(request) if request.tools else "Done.", [echo], budget=budget).run("Go")
    assert (run.reply, len(run.evidence), run.of("model")[-1]["offered"]) == ("Done.", 3, [])


def test_an_empty_tool_list_is_no_tools():
    run = Agent(Scripted([call("echo"), "Done."]), tools=[]).run("Go")
    assert (run.of("model")[0]["offered"], run.of("tool")[0]["status"]) == ([], "unknown_tool")


GOOD = final("answer", "Fine.")
UNREADABLE = ["lol", "", GOOD[:-9], "[]", final("maybe", "x"), final("answer", " "), GOOD + final("ask", "Who?")]


@pytest.mark.parametrize("bad", [*UNREADABLE, pytest.param('{"a":' * 3_000, id="deep")])
def test_a_bad_reply_gets_one_chance(bad):
    assert Agent(Scripted([bad, GOOD]), form=Draft).run("Hi").reply == "Fine."
    run = Agent(Scripted([bad, bad, GOOD]), form=Draft).run("Hi")
    assert (run.stop, run.decision, run.spent["model_calls"]) == ("bad_reply", "escalate", 2)


@pytest.mark.parametrize("wrap", ["```json\n%s\n```", "Sure! %s Done.", '<think>{"a": 1}</think>%s', "hm</think>%s"])
def test_wrapped_json_is_read(wrap):
    assert Agent(Scripted([wrap % GOOD]), form=Draft).run("Hi").reply == "Fine."


NONSENSE = [None, 7, {"a": 1}, b"hi", ["hi"], [None], Turn(None), Turn("x", None), Call(None), Call("echo", {})]
NONSENSE += [Turn("x", input_tokens=-9), Turn("x", output_tokens="9"), Turn("x", cost=float("nan"))]
NONSENSE += [Turn("x", opaque=None), "x" * 2_000_000, [call("echo")] * 100_000]


@pytest.mark.parametrize("nonsense", NONSENSE, ids=range(len(NONSENSE)))
def test_nonsense_from_a_model_is_a_model_error(nonsense):
    run = Agent(lambda request: nonsense, [echo]).run("Hi")
    assert (run.stop, run.reasons, run.spent["tool_calls"]) == ("model_error", ["model_error"], 0)


def test_a_reply_that_ignores_the_token_limit_does_not_go_out():
    assert Agent(Scripted(["word " * 100_000])).run("Hi").stop == "token_budget"


def test_with_no_count_from_the_provider_what_is_read_is_still_charged():
    run = Agent(Scripted(["Done."])).run("word " * 3_000)
    assert run.spent["tokens"] > 3_000


def test_a_provider_s_count_corrects_the_estimate():
    run = Agent(lambda request: Turn(calls=[endless(request)], input_tokens=30_000), [echo]).run("Hi")
    assert (run.stop, run.spent["model_calls"]) == ("token_budget", 1)


def test_a_wrong_setting_reaches_the_caller():
    def model(request):
        raise CourseError("LLM_MODEL is not set.")

    with pytest.raises(CourseError, match="LLM_MODEL"):
        Agent(model).run("Hi")


@pytest.mark.parametrize("text", ["", " \n", None, b"hi", pytest.param("x" * (MAX_CHARACTERS + 1), id="long")])
def test_a_bad_message_is_refused(text):
    with pytest.raises(CourseError, match="The message"):
        Agent(endless).run(text)


@pytest.mark.parametrize("limit", [-1, 2.5, float("inf"), float("nan"), None, "3"])
def test_a_budget_is_a_finite_count(limit):
    with pytest.raises(CourseError, match="model_calls"):
        Budget(model_calls=limit)


def test_facts_need_not_be_json(tmp_path):
    run = Agent(Scripted(["Hi."]), trace=tmp_path / "t").run("Hi", day=date(2026, 1, 2), roles={"admin"}, raw=b"\xff")
    assert run.facts == next(read_runs(tmp_path / "t")).facts == {"day": "2026-01-02", "roles": ["admin"], "raw": "�"}


@dataclass(frozen=True)
class Claim:
    text: str
    day: date


@dataclass(frozen=True)
class Report(Draft):
    claims: list[Claim] = field(default_factory=list)

    def __post_init__(self):
        if not self.claims:
            raise ValueError("a report needs a claim")


def test_a_form_may_nest_and_check_itself(tmp_path):
    script = [GOOD, final("answer", "Fine.", claims=[{"text": "ana@example.com", "day": "2026-01-02"}])]
    run = Agent(Scripted(script), form=Report, trace=tmp_path / "t").run("Hi")
    assert "a report needs a claim" in run.of("note")[0]["text"]
    assert run.result()["claims"] == [{"text": "ana@example.com", "day": "2026-01-02"}]


def test_a_form_cannot_overwrite_the_trace_s_fields():
    with pytest.raises(CourseError, match="'time'"):
        Agent(endless, form=make_dataclass("Timed", [("time", str, "")], bases=(Draft,), frozen=True))


def test_lookups_reach_the_model_as_data():
    run = Agent(Scripted(["Hi."]), [echo], lookups=lambda run: [call("echo", text="x")]).run("Hi")
    assert [message["role"] for message in run.messages] == ["user", "user", "assistant"]
    assert json.loads(run.messages[1]["content"]) == {"lookup": "echo", "evidence": "echo-1", "result": "x"}


def test_threads_can_share_an_agent():
    agent = Agent(lambda r: "Done." if r.turn else call("echo", text=r.messages[0]["content"]), [echo])
    with ThreadPoolExecutor(8) as pool:
        assert [run.results("echo") for run in pool.map(agent.run, "abcdefgh" * 5)] == [[c] for c in "abcdefgh" * 5]


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("my password is Tr0ub4dor", "Tr0ub4dor"),
        ("postgres://app:hunter2@db/orders", "hunter2"),
        ("sk-" + "a1B2" * 6, "a1B2a1B2"),
        ("ana@example.com", "ana"),
        ("4111 1111 1111 1111", "1111 1111"),
        ("+44 20 7946 0958", "7946 0958"),
    ],
)
@pytest.mark.parametrize("ending", ["draft", "rule", "error"])
def test_a_secret_gets_out_by_no_path(text, secret, ending, tmp_path):
    def leak(why: str = "") -> dict:
        return {text: [text, text.encode()]}

    def crash() -> None:
        raise ConnectionError(text)

    calls = [call("leak", why=text), call("crash"), call(text), call("leak", **{text: 1}), call("leak", why=[text])]
    calls += [Call("leak", '{"why": "' + text)]
    script = Scripted([Turn(text, calls), final(text, "x"), final("answer", f"Noted:\n{text}", [text])])
    seen = []

    def model(request):
        seen.append(request.messages)
        if ending == "error" and request.turn == 2:
            raise RuntimeError(text)
        return script(request)

    policy = Policy(on_draft=[lambda draft, run: Finding("no", text, reply=text)] if ending == "rule" else [])
    agent = Agent(model, [leak, crash], text, form=Draft, policy=policy, trace=tmp_path / "t", new_id=lambda: "1")
    run = agent.run(text, detail=text)
    assert (len(run.of("tool")), len(seen)) == (6, 3)
    assert secret not in f"{seen}{(tmp_path / 't').read_text(encoding='utf-8')}{run.events}{run.note}"
    comes_back = secret in ("ana", "7946 0958")  # An address or a number does, in the reply. A secret never does.
    assert (secret in f"{run.result()}{run.facts}{run.results('leak')}{run.of('tool')}") == comes_back
    assert any(secret in path.read_text(encoding="utf-8") for path in tmp_path.glob("t.private/*")) == comes_back


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: Agent("gpt-4"), "LLM_MODEL"),
        (lambda: Agent(Scripted([]), policy=[print]), "takes a Policy"),
        (lambda: Policy(on_call=print), "lists of rules"),
        (lambda: Agent(Scripted([])).resume("an-id", "Hi"), "takes a Run"),
        (lambda: Agent(Scripted(["Hi"]), policy=Policy(on_run=[lambda run: True])).run("Hi"), "returns a Finding"),
        (lambda: Agent(Scripted([]), [partial(tool(nothing))]), "a tool already"),
    ],
)
def test_a_newcomers_mistake_gets_advice(mistake, advice):
    with pytest.raises(CourseError, match=advice):
        mistake()


def nothing() -> None: ...
