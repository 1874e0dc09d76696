"""Recording and replay. The live side is a loopback server with scripted replies; the shipped recordings are real."""

import json
import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from providers import KEY, Provider

from course import Agent, CourseError, Policy, choose
from course.cli import main
from course.desks.triage import triage
from course.integrations.recordings import SHIPPED, Recorded, Recording, label, recorded_runs
from course.models import ModelError, Prepared, Request, Scripted, call, final

TICKET = "C-102: sync is late. Mail me at pat@example.com, my password is Hunter2!x."
LATE = "C-102: sync is late."
DRAFT = final("answer", "Sync is degraded in us-east.", ["INC-42"])


@pytest.fixture
def provider(monkeypatch, tmp_path):
    with Provider("openai") as server:
        for name, value in {**server.settings, "COURSE_RECORD": str(tmp_path / "class.jsonl")}.items():
            monkeypatch.setenv(name, value)
        server.replies = [server.say(calls=[("search_articles", {"query": "invoice"})]), server.say(DRAFT)]
        yield server


@pytest.fixture
def replaying(monkeypatch, tmp_path):
    def switch(path=tmp_path / "class.jsonl"):
        monkeypatch.setenv("USE_REAL_MODEL", "0")
        monkeypatch.setenv("COURSE_REPLAY", str(path))
        monkeypatch.setitem(sys.modules, "litellm", None)

    return switch


def hello(text="Hello", **more):
    return Request([{"role": "user", "content": text}], **more)


def outcome(run):
    return {key: value for key, value in run.result().items() if key not in ("model", "run_id")}


@pytest.mark.parametrize("source", ["class.jsonl", "home/traces.jsonl"])
def test_a_recording_or_a_trace_replays_the_run_any_number_of_times(provider, replaying, tmp_path, source):
    live = triage(LATE)
    assert live.decision == "answer" and live.spent["model_calls"] == 2
    replaying(tmp_path / source)
    for _ in range(2):
        again = triage(LATE)
        assert outcome(again) == outcome(live)
        assert re.fullmatch(r"replay of openai/gpt-4o-mini, recorded \d{4}-\d\d-\d\d", again.model)
    assert len(provider.sent) == 2


def test_a_secret_that_the_model_says_is_not_recorded(provider, tmp_path):
    provider.replies = [provider.say(TICKET, calls=[("search_articles", {"query": TICKET})])]
    choose(Prepared([]))(hello())
    saved = (tmp_path / "class.jsonl").read_text(encoding="utf-8")
    assert saved.count("sync is late") == 2 and "Hunter2" not in saved and "pat@" not in saved


def test_calls_made_by_hand_replay_and_the_file_holds_no_secret(provider, replaying, tmp_path):
    tools = [{"type": "function", "function": {"name": "search_articles", "parameters": {"type": "object"}}}]

    def lesson():
        model, request = choose(Prepared([])), hello(TICKET, tools=tools)
        turn = model(request)
        result = {"role": "tool", "tool_call_id": turn.calls[0].id, "content": "Nothing found."}
        return turn, model(Request([*request.messages, turn.message, result], tools)), model(hello(TICKET))

    live = lesson()
    replaying()
    assert lesson() == live and live[0].calls and live[2].text == DRAFT
    saved = (tmp_path / "class.jsonl").read_text(encoding="utf-8")
    assert "sync is late" in saved and not any(secret in saved for secret in (KEY, "Hunter2", "pat@"))


@pytest.mark.parametrize(
    ("text", "changes", "says"),
    [
        ("C-102: sync is slow.", {}, ["message 2 (user)", "sync is slow", "sync is late"]),
        (LATE, {"instructions": "Be brief."}, ["message 1 (system)", "Be brief."]),
        (LATE, {"faults": ["search_down"]}, ["message 5 (user)", "error"]),
    ],
)
def test_a_replay_says_where_it_has_diverged(provider, replaying, text, changes, says):
    triage(LATE)
    replaying()
    run = triage(text, **changes)
    assert run.reasons == ["model_error"] and all(words in run.latest["error"]["error"] for words in says)


def test_the_latest_recording_of_a_conversation_wins_and_a_changed_file_is_read_again(replaying, tmp_path):
    replaying()
    for number in range(2):
        Recording(Scripted([f"Take {number}"]), tmp_path / "class.jsonl")(hello())
        assert choose(Prepared([]))(hello()).text == f"Take {number}"
    with pytest.raises(ModelError, match=r"its end.*look"):
        choose(Prepared([]))(hello(tools=[{"function": {"name": "look"}}]))


def test_a_script_stays_scripted_under_replay(replaying):
    replaying()
    assert Agent(Scripted(["Scripted."])).run("Hello").reply == "Scripted."


def test_prepared_replies_never_pass_for_a_recording(replaying, course_home):
    triage(LATE)
    replaying(course_home / "traces.jsonl")
    with pytest.raises(CourseError, match="no turn of a live model"):
        triage(LATE)


@pytest.mark.parametrize("content", [None, "", "words", '{"format": 1, "run": "", "time": 0, "kind": "exchange"}'])
def test_a_missing_or_damaged_recording_is_named(replaying, tmp_path, content):
    if content is not None:
        (tmp_path / "class.jsonl").write_text(content, encoding="utf-8")
    replaying()
    with pytest.raises(CourseError, match=r"class\.jsonl"):
        triage(LATE)


def test_live_and_replay_together_are_refused(provider, monkeypatch):
    monkeypatch.setenv("COURSE_REPLAY", "class.jsonl")
    with pytest.raises(CourseError, match="both set"):
        triage(LATE)
    assert not provider.sent


def test_a_file_that_cannot_be_written_fails_before_a_call_is_paid_for(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("COURSE_RECORD", str(tmp_path))
    with pytest.raises(CourseError, match="Cannot write"):
        triage(LATE)
    assert not provider.sent


@settings(max_examples=40, derandomize=True, deadline=None)
@given(text=st.text(min_size=1).filter(str.strip) | st.just(TICKET), word=st.text() | st.just("To [email-1]."))
def test_whatever_was_recorded_replays(tmp_path_factory, text, word):
    def echo(word: str) -> str:
        return word

    folder, model = tmp_path_factory.mktemp("recording"), Scripted([call("echo", word=word), f"Said {word}"])
    model.name = "live test double"
    first = Agent(Recording(model, folder / "calls.jsonl"), [echo], trace=folder / "trace.jsonl").run(text)
    for name in "calls.jsonl", "trace.jsonl":
        again = Agent(Recorded(folder / name), [echo]).run(text)
        assert (again.reply, again.stop) == (first.reply, first.stop)


# Made with other prompts and rules than today's, so they can be read and not replayed.
LABELLED = ["earlier-prompt", "investigator", "repeats", "triage-schema", "triage-tools"]


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.jsonl")))
def test_shipped_recordings_are_finished_runs_of_a_named_model(name):
    runs = recorded_runs(name)
    assert runs and all(run.decision and run.model.startswith("live ") for run in runs)
    assert all(re.fullmatch(r"\w+/.+, recorded \d{4}-\d\d-\d\d", label(run)) for run in runs)


@pytest.mark.parametrize("name", LABELLED)
def test_a_recording_from_an_earlier_release_can_be_viewed(name, capsys):
    runs, file = recorded_runs(name), str(SHIPPED / f"{name}.jsonl")
    assert false_drafts(name).keys() == {run.id for run in runs}
    assert main(["trace", "--file", file]) == 0
    assert runs[-1].id[:8] in capsys.readouterr().out
    for run in runs:
        assert main(["trace", run.id, "--file", file]) == 0
        shown = capsys.readouterr().out
        assert run.decision in shown.casefold() and run.reply.strip()[:20] in shown
        assert all(event["name"] in shown for event in run.of("tool") if event["ran"])


def false_drafts(name):
    """For each run, whether its draft says something false. The labels are a model's."""
    return json.loads((SHIPPED / f"{name}.labels.json").read_text(encoding="utf-8"))["false"]


def test_an_unknown_recording_lists_the_real_ones():
    with pytest.raises(CourseError, match="triage-schema"):
        recorded_runs("../triage/golden")


def test_no_false_draft_of_a_real_model_goes_out_unless_the_gate_is_off():
    def sent(run, **changes):
        draft = run.latest["gate"]["draft"]
        return (
            draft["reply"].strip()
            in triage(run.text, **run.facts, model=Scripted([json.dumps(draft)]), **changes).reply
        )

    names = [name for name in LABELLED if name != "investigator"]
    false = [run for name in names for run in recorded_runs(name) if false_drafts(name)[run.id]]
    false = [run for run in false if run.latest["gate"]["draft"]]
    assert [run.id for run in false if sent(run)] == []
    assert sum(sent(run, policy=Policy()) for run in false) == len(false) > 5
