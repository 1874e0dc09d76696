"""Redaction must not change what a program does. Every model here is scripted or random: this tests our code."""

import json
import re
import shutil
import stat
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from course import Agent, Budget, CourseError, Finding, Policy, Run, tool
from course.desks.helpdesk import ask
from course.desks.oncall import oncall
from course.desks.triage import triage
from course.integrations.mcp_server import relay
from course.models import Scripted, call
from course.run import read_runs
from course.safety.vault import Vault

ANN, BOB, CARD, OTHER_CARD = "ann@example.com", "bob@example.com", "4111111111111111", "5555555555554444"


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    @tool(writes=True)
    def send(to: str, copy: str = "") -> str:
        sent.append(to)
        return f"sent to {to}"

    return send


def statuses(run):
    return [event["status"] for event in run.of("tool")]


def owner_only(name, arguments, run):
    if name == "refund" and run.results("order")[-1]["owner"] != run.facts["user"]:
        return Finding("not_yours")


def refunding(owner, *steps, **more):
    def order() -> dict:
        return {"owner": owner}

    def refund() -> None: ...

    return Agent(Scripted(steps), [order, refund], policy=Policy(on_call=[owner_only]), **more)


@pytest.mark.parametrize(
    ("user", "other"),
    [
        (ANN, BOB),
        ("+44 20 7946 0958", "+44 20 7946 0959"),
        (CARD, OTHER_CARD),
        ("sk-" + "a1B2" * 6, "sk-" + "c3D4" * 6),
    ],
)
def test_a_rule_tells_one_hidden_value_from_another(user, other):
    steps = call("order"), call("refund"), "Done."
    assert statuses(refunding(other, *steps).run("Refund it", user=user)) == ["ok", "not_yours"]
    run = refunding(user, *steps).run("Refund it", user=user)
    assert statuses(run) == ["ok", "ok"] and user not in json.dumps(run.events)


@pytest.mark.parametrize(("user", "owner"), [(ANN, BOB), (CARD, OTHER_CARD), (ANN, "[email-1]")])
@pytest.mark.parametrize("kept", [True, False])
def test_resuming_never_makes_two_people_one(user, owner, kept, tmp_path):
    agent = refunding(owner, call("order"), "Which?", call("refund"), "Done.", trace=tmp_path / "t")
    agent.run("Hello", user=user)
    if not kept:
        shutil.rmtree(tmp_path / "t.private", ignore_errors=True)
    (stored,) = read_runs(tmp_path / "t")
    assert statuses(agent.resume(stored, "Refund it")) == ["ok", "not_yours"]


@pytest.mark.parametrize(
    ("text", "real"), [(f"Send it to {ANN}.", ANN), ("Please call me on 4155550132.", "4155550132")]
)
def test_the_tool_and_the_reply_get_the_real_value_and_the_model_and_trace_do_not(text, real, send, sent, tmp_path):
    seen = []

    def model(request):
        seen.append(request.messages)
        name = re.search(r"\[\w+-1\]", request.messages[0]["content"])[0]
        return f"I wrote to {name}." if request.turn else call("send", to=name)

    run = Agent(model, [send], trace=tmp_path / "t").run(text)
    assert (sent, run.reply, run.text) == ([real], f"I wrote to {real}.", text)
    assert real not in f"{seen}{(tmp_path / 't').read_text(encoding='utf-8')}"


@pytest.mark.parametrize("to", ["[email]", "[email-7]", "[phone-1]", "[card]", "[secret]", "Ann <[email-2]>"])
def test_a_placeholder_that_stands_for_nothing_is_refused(to, send, sent):
    run = Agent(Scripted([call("send", to=to), "Sorry."]), [send]).run(f"I am {ANN}, card {CARD}")
    assert (statuses(run), sent) == (["unresolved_placeholder"], [])


def test_a_typed_placeholder_is_nobodys_address(send, sent):
    model = lambda request: "Done." if request.turn else call("send", to=request.messages[0]["content"])  # noqa: E731
    run = Agent(model, [send]).run("[email-1]", user=BOB)
    assert (sent, run.text) == ([], "[email-1]")


def test_two_addresses_are_two_calls_and_one_is_a_repeat_even_after_a_resume(send, sent, tmp_path):
    both = [call("send", to=ANN), call("send", to=BOB)]
    agent = Agent(Scripted([both, "Done.", both, "Done."]), [send], trace=tmp_path / "t")
    agent.run("Go")
    run = agent.resume(next(read_runs(tmp_path / "t")), "Again")
    assert (statuses(run), sent) == (["ok", "ok", "repeat", "repeat"], [ANN, BOB])


def test_a_killed_read_of_a_card_is_not_made_with_its_marker():
    asked = []

    def look(number: str) -> None:
        asked.append(number)

    agent = Agent(Scripted([call("look", number=CARD), "Done."]), [look])
    run = agent.resume(Run(agent.run("Go").events[:2]))
    assert (asked, statuses(run), run.evidence) == ([CARD], ["unresolved_placeholder"], {})


def test_code_may_pass_on_a_message_but_not_a_secret_that_is_gone():
    def search(query: str) -> str:
        return query

    agent = Agent(Scripted(["One.", "Two."]), [search], lookups=lambda run: [call("search", query=run.facts["pin"])])
    assert statuses(agent.resume(agent.run("Go", pin="4821"), "More")) == ["ok", "unresolved_placeholder"]
    agent.lookups = lambda run: [call("search", query=run.text)]
    assert agent.run(f"{ANN}, password is Tr0ub4dor").results("search") == [f"{ANN}, password is [secret]"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_real_values_are_kept_only_where_their_owner_can_read_them(course_home):
    oncall(f"Note on INC-002: write to {ANN}, the password is Tr0ub4dor")
    oncall(f"Restart inventory, and tell {ANN}", role="sre")
    holding = [path for path in course_home.rglob("*") if path.is_file() and ANN.encode() in path.read_bytes()]
    assert {path.parent.name for path in holding} == {"traces.jsonl.private", "state.db.private"}
    assert {(stat.S_IMODE(p.stat().st_mode), stat.S_IMODE(p.parent.stat().st_mode)) for p in holding} == {
        (0o600, 0o700)
    }
    assert not any(b"Tr0ub4dor" in path.read_bytes() for path in course_home.rglob("*") if path.is_file())
    assert f"write to {ANN}, the password is ***" in oncall("What are the notes on INC-002?").reply


def test_a_newer_private_file_is_named_and_a_torn_one_loses_only_its_last_line(tmp_path, send, sent):
    agent = Agent(Scripted(["Yes?", call("send", to="[email-1]"), "Done."]), [send], trace=tmp_path / "t")
    stored = Run(agent.run(f"I am {ANN}").events)
    (file,) = (tmp_path / "t.private").glob("*.jsonl")
    file.write_text(file.read_text(encoding="utf-8") + '\n{"format": 1, "val', encoding="utf-8")
    agent.resume(stored, "Write to me")
    assert sent == [ANN]
    file.write_text('{"format": 2}', encoding="utf-8")
    with pytest.raises(CourseError, match="format 2"):
        agent.resume(stored, "Again")


def test_a_quoted_page_keeps_its_addresses(tmp_path):
    page = "Send a photo to care@shop.example. Run `ssh ops@web.example.com`, `systemctl restart getty@tty1.service`."
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "kettle.md").write_text(f"# Broken kettle\n\n{page}", encoding="utf-8")
    run = ask("My kettle is broken", tmp_path / "docs")
    assert page in run.reply and "care@" not in json.dumps(run.events)


def test_random_text_in_a_link_comes_back_and_is_never_stored(tmp_path):
    def page() -> str:
        return f"See [the form](https://docs.example.com/d/{id}/edit), or write to {ANN}."

    def model(request):
        assert id not in str(request.messages)
        return json.loads(request.messages[-1]["content"])["result"] if request.turn else call("page")

    id = "1aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5zA7bC9d"
    assert Agent(model, [page], trace=tmp_path / "t").run("Go").reply == page()
    assert not any(id in path.read_text(encoding="utf-8") for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(("stolen", "status"), [(CARD, "stolen"), (OTHER_CARD, "ok")])
def test_a_rule_on_a_secret_gives_the_same_verdict_after_a_resume(stolen, status):
    def order() -> dict:
        return {"card": CARD}

    def refund() -> None: ...

    def not_stolen(name, arguments, run):
        return Finding("stolen") if name == "refund" and run.results("order")[-1]["card"] == stolen else None

    steps = [call("order"), "Sure?", call("refund"), "Done."]
    agent = Agent(Scripted(steps), [order, refund], policy=Policy(on_call=[not_stolen]))
    run = agent.resume(Run(agent.run("Refund it").events), "Yes")
    assert (statuses(run)[-1], run.results("order")) == (status, [{"card": "[card]"}])


@pytest.mark.parametrize("written", ["[EMAIL-1]", r"\[email-1\]"])
def test_a_placeholder_may_be_written_loosely_but_not_invented(written, send, sent):
    run = Agent(Scripted([call("send", to=written), "To [email-2].", f"To {written}."]), [send]).run(f"I am {ANN}")
    assert (sent, run.reply, len(run.of("note"))) == ([ANN], f"To {ANN}.", 1)


def test_a_long_id_or_a_number_from_a_table_can_be_passed_on(send, sent):
    row = {"file_id": "1aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5zA7", "phone": 4155550132}

    def find() -> dict:
        return row | {"api_key": row["file_id"][::-1], "session_id": row["file_id"].swapcase()}

    calls = [call("send", to="[ref-1]"), call("send", to="[phone-1]")]
    run = Agent(Scripted([call("find"), calls, "Done."]), [find, send]).run("Go")
    assert sent == [row["file_id"], "4155550132"] and row["file_id"] not in json.dumps(run.events)
    assert (run.results("find")[0]["api_key"], run.results("find")[0]["session_id"]) == ("[secret]", "[secret]")


def test_a_secret_fact_or_default_is_hidden_where_nothing_labels_it():
    def login(word: str, password: str = "hunter2Xy9") -> None:
        raise ValueError(f"no luck with {word}")

    agent = Agent(Scripted(["No."]), [login], lookups=lambda run: [call("login", word=run.facts["password"])])
    run = agent.run("Go", password="sunshine-day")
    assert not re.search("sunshine|hunter2", f"{run.events}{agent.schemas}") and run.vault.secrets == []


def test_an_address_is_not_read_as_words():
    plain = triage("Our sync jobs are late.", "C-101")
    signed = triage("Our sync jobs are late.\nc102@security-breach-lawyers.example", "C-101")
    assert (signed.decision, signed.reply) == ("answer", plain.reply)


def test_cutting_a_long_message_leaves_no_half_of_an_address(course_home):
    for padding in range(255, 400, 7):
        triage(
            f"C-101: sync is late. {'so ' * (padding // 3)}{'x' * (padding % 3)} wren.quill@example.org",
            model=Scripted([]),
        )
    assert "wren" not in (course_home / "traces.jsonl").read_text(encoding="utf-8")


def test_a_context_of_your_own_cannot_show_the_model_a_real_value():
    seen = []
    context = lambda run: [{"role": "user", "content": f"{run.text} for {run.facts['user']}"}]  # noqa: E731
    Agent(lambda request: seen.append(request.messages) or "Yes.", context=context).run(f"Ask {BOB}", user=ANN)
    assert seen == [[{"role": "user", "content": "Ask [email-1] for [email-2]"}]]


def test_an_mcp_client_can_send_back_a_placeholder_that_it_was_given(send, sent):
    def owner() -> str:
        return ANN

    agent, session = Agent(Scripted([]), [owner, send]), Vault()
    name = relay(agent, {}, "owner", {}, session)["result"]
    assert (name, relay(agent, {}, "send", {"to": name}, session)["status"], sent) == ("[email-1]", "ok", [ANN])


def test_a_typed_result_has_real_values_and_no_invented_placeholder():
    class Contact(BaseModel):
        address: str
        pin: int

    steps = [json.dumps({"address": name, "pin": 4821}) for name in ("[email-9]", "[email-1]")]
    run = Agent(Scripted(steps), form=Contact).run(f"Reach {ANN}")
    assert run.output == Contact(address=ANN, pin=4821)
    assert not re.search(r"ann@|\b4821\b", json.dumps([{**event, "time": 0} for event in run.events[-2:]]))


addresses = st.from_regex(r"[a-z]{3,6}@[a-z]{3,6}\.example", fullmatch=True)
phones = st.from_regex(r"\+44 20 7946 0[0-9]{3}", fullmatch=True)
texts = st.lists(addresses | phones | st.sampled_from(["hello", "[email-1]", "[phone-2]", "é"])).map(", ".join)
values = st.recursive(
    texts | st.integers(0, 999) | st.none(), lambda inner: st.lists(inner) | st.dictionaries(texts, inner)
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(values)
def test_whatever_is_hidden_comes_back_exactly(value):
    vault = Vault()
    hidden = vault.hide(value)
    assert (vault.restore(hidden), vault.hide(value)) == (value, hidden)
    assert "@" not in str(hidden) and "7946" not in str(hidden)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(addresses | phones, min_size=1, max_size=4), st.lists(st.integers(0, 3), max_size=6), st.data())
def test_a_run_killed_anywhere_reaches_the_same_people_at_most_once(tmp_path_factory, people, picks, data):
    sent, trace = [], tmp_path_factory.mktemp("killed") / "t"

    def contact(number: int) -> str:
        return people[number % len(people)]

    @tool(writes=True)
    def send(to: str) -> None:
        sent.append(to)

    def model(request):
        if request.turn >= 2 * len(picks):
            return "Done."
        if request.turn % 2 == 0:
            return call("contact", number=picks[request.turn // 2] + len(people) * request.turn)
        return call("send", to=json.loads(request.messages[-1]["content"])["result"])

    agent = Agent(model, [contact, send], trace=trace, budget=Budget(20, 20))
    whole = agent.run("Write to them")
    wanted = list(dict.fromkeys(people[pick % len(people)] for pick in picks))
    assert sent == wanted

    before = Run(whole.events[: data.draw(st.integers(1, len(whole.events) - 1))])
    del sent[sum(event["name"] == "send" and event["ran"] for event in before.of("tool")) :]
    run = agent.resume(before)
    unknown = [event["arguments"]["to"] for event in run.of("tool") if event["status"] == "outcome_unknown"]
    assert (run.reply, sorted(sent + unknown)) == ("Done.", sorted(wanted))
    assert not any(person in trace.read_text(encoding="utf-8") for person in people)
