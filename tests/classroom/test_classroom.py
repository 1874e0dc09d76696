"""Checks, views, widget callbacks and plotted data. nbval sees none of the last two."""

import base64
import os
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course import Agent, Budget, CourseError, Draft, Policy, Run
from course.classroom import Lesson, conversation, table
from course.classroom.checks import Runaway, exercise, expect, judge
from course.classroom.clock import FakeClock
from course.classroom.plots import bars, lines
from course.classroom.timeline import timeline
from course.classroom.views import notice, transcript
from course.classroom.widgets import budget_slider, step_through, ticket_box
from course.desk import failing
from course.desks.followup import follow_up
from course.desks.triage import FAULTS, triage
from course.desks.triage.tools import get_customer, service_status
from course.models import Scripted, call, final
from course.policy import cites_what_it_read
from course.replies import select

STEPS = [call("get_customer", customer_id="C-102"), call("service_status", service="sync", region="us-east"), "Done."]
WORDED = final("answer", "Try it again.", ["KB-101"])
CITING = Policy(on_draft=[cites_what_it_read])


def two_lookups(tools=(get_customer, service_status), **settings):
    return Agent(settings.pop("model", Scripted(STEPS)), tools, **settings).run("Is sync down?")


@exercise("Multiply.")
def double(answer):
    expect("2", lambda: answer(2), 4, "Twice two.")
    expect("5", lambda: answer(5), 10, "Not the square.")


def raising(error):
    def answer(_):
        raise error

    return answer


def only_a_docstring(n):
    """To do."""


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (lambda n: n + n, "right"),
        (lambda n: n * n, "wrong. Given 5: expected 10, got 25. Not the square."),
        (raising(KeyError("n")), "wrong. Given 2: expected 4, got KeyError: 'n'. Twice two."),
        (raising(SystemExit(1)), "wrong. Given 2: expected 4, got SystemExit: 1. Twice two."),
        (raising(Runaway("an endless loop")), "wrong. Given 2: expected 4, got an endless loop. Twice two."),
        (raising(NotImplementedError()), "not attempted"),
        (only_a_docstring, "not attempted"),
    ],
)
def test_a_check_has_three_results_and_never_raises(answer, verdict):
    said, line = repr(judge(double, answer)), r"\nin answer, line \d+ of test_classroom.py: raise error"
    assert re.subn(line, "", said) == (verdict, int(answer.__name__ == "answer" and verdict != "not attempted"))


def test_a_check_is_offline_and_leaves_the_flag_as_it_was(monkeypatch):
    monkeypatch.setenv("USE_REAL_MODEL", "1")
    assert judge(double, lambda n: 2 * n if triage("C-101: sync is stuck").model == "rules" else 0).status == "right"
    assert os.environ["USE_REAL_MODEL"] == "1"


def test_a_lesson_says_when_it_is_live(monkeypatch):
    assert repr(Lesson(4).mode()).startswith("Offline.")
    monkeypatch.setenv("USE_REAL_MODEL", "1")
    monkeypatch.setenv("LLM_MODEL", "openai/some-model")
    assert repr(Lesson(4).mode()).startswith("Live (openai/some-model).")


def test_hints_and_solutions_come_on_request():
    assert "sorted keys" in repr(Lesson(4).hint("fingerprint"))
    assert repr(Lesson(4).solution("fingerprint")).startswith("def fingerprint(")
    with pytest.raises(CourseError, match="Its exercises are: fingerprint"):
        Lesson(4).check(len)


def tags_in(markup):
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update([tag, *(name for name, _ in attributes)])
    parser.feed(markup)
    return found


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(["<script>", "<img src=x onerror=f()>", '"', "</div>", "\x1b[2J", "$x$"]), min_size=1))
def test_text_stays_text_in_every_view(pieces):
    text = "".join(pieces)
    run = triage(
        f"C-101: sync is stuck {text}", model=Scripted([call(text, query=text), final("answer", text, [text])])
    )
    bare = Agent(Scripted([call(text, query=text), text])).run(text)
    for view in (
        transcript(run),
        transcript(bare),
        conversation(bare.messages),
        table([{text: text}]),
        notice(text, text),
    ):
        assert not tags_in(view._repr_html_()) & {"script", "img", "onerror"}
        assert "\x1b" not in repr(view)


def test_a_transcript_shows_the_withheld_draft_and_why():
    agent = Agent(Scripted([final("answer", "See INC-99.", ["INC-99"])]), form=Draft, policy=CITING)
    shown = repr(transcript(agent.run("Is sync down?")))
    assert "\nModel: drafts (answer): See INC-99.\nGate: unsupported_claim" in shown
    assert shown.endswith("model: scripted · 1 model call · 0 tool attempts · stop: finished")


def test_a_transcript_shows_a_selection_apart_from_its_unsent_words():
    shown = repr(transcript(triage("C-102: sync is stuck", model=Scripted([WORDED]))))
    assert "\nModel: decides to answer, citing KB-101 its words: Try it again.\nAnswer: Hello," in shown
    assert shown.count("Try it again.") == 1


@pytest.mark.parametrize(
    ("judge_says", "rows"),
    [
        (["yes"], "to judge: yes\nOwn words: Sent.\n"),
        (["no"], "to judge: no\nOwn words: Not sent. The judge vetoed the draft.\n"),
        ([], "to judge, and gives no answer\nOwn words: Not sent. No judge gave a clear verdict.\n"),
    ],
)
def test_a_transcript_shows_the_judge_and_what_came_of_it(judge_says, rows):
    run = triage("C-102: sync is stuck", model=Scripted([WORDED, *judge_says]), own_words=True)
    assert f"its words: Try it again.\nModel: is asked, on the side, {rows}" in repr(transcript(run))


def test_each_turn_of_a_conversation_is_shown_with_its_own_draft():
    model = Scripted([select("ask"), select("answer", ["KB-101"])])
    run = follow_up(triage("C-102: sync is stuck", model=model), "Since Monday.", model=model)
    chosen = [line for line in repr(transcript(run)).splitlines() if line.startswith("Model:")]
    assert chosen == ["Model: decides to ask", "Model: decides to answer, citing KB-101"]


def test_a_transcript_takes_work_in_proportion_to_the_events():
    touched = []

    class Counted(dict):
        def __getitem__(self, key):
            touched.append(key)
            return super().__getitem__(key)

    start, *exchange = Agent(Scripted(["Hi"])).run("Hello").events

    def work(times):
        run = Run([start, *(Counted(event, time=n) for n in range(times) for event in exchange)])
        touched.clear()
        transcript(run)
        return len(touched)

    assert work(200) <= 2 * work(100)


def test_stepping_shows_that_a_judge_sees_only_its_question():
    panel = step_through(triage("C-102: sync is stuck", model=Scripted([WORDED, "yes"]), own_words=True))
    panel.controls["turn"].value = 2
    sent, _, said = panel.screen.value.partition("<b>and said</b>")
    assert "&lt;evidence&gt;" in sent and "get_customer" not in sent and ">yes<" in said


def test_stepping_shows_only_what_the_model_had_been_sent():
    panel = step_through(two_lookups(budget=Budget(model_calls=3)))
    sent = []
    for turn in 1, 2, 3:
        panel.controls["turn"].value = turn
        sent.append(panel.screen.value.partition("and said")[0])
    assert ["Meridian" in each for each in sent] == [False, True, True]
    assert ["INC-42" in each for each in sent] == [False, False, True]
    assert ["tools offered: none" in each for each in sent] == [False, False, True]
    assert "never asked" in step_through(triage("C-999: sync is stuck")).screen.value


def test_the_ticket_box_runs_only_on_send_with_the_faults_that_are_ticked():
    panel = ticket_box(triage, "C-102: sync is stuck", FAULTS)
    assert panel.screen.value == ""
    panel.button.click()
    assert "INC-42" in panel.screen.value
    panel.controls["status_down"].value = True
    panel.button.click()
    assert "dependency_failed" in panel.screen.value
    panel.controls["ticket"].value = " "
    panel.button.click()
    assert "The message is empty." in panel.screen.value


def test_sliding_a_budget_runs_again():
    panel = budget_slider(lambda **limits: two_lookups(budget=Budget(**limits)), model_calls=(3, 0, 5))
    assert "stop: finished" in panel.screen.value
    panel.controls["model_calls"].value = 2
    assert "stop: model_budget" in panel.screen.value


def test_a_timeline_places_each_attempt_where_it_happened():
    clock = FakeClock()
    tools = clock.slow_tool(get_customer, 0.25), clock.slow_tool(failing(service_status, TimeoutError(), times=1), 2)
    picture = timeline(two_lookups(tools, model=clock.slow_model(Scripted(STEPS), 1), clock=clock), "A run")
    drawn = [(bar.get_x(), bar.get_width()) for bar in picture.axes.patches]
    assert drawn == [(0, 1), (1, 0.25), (1.25, 1), (2.25, 2), (4.25, 2), (6.25, 1)]
    assert "service_status 2 s, failed, will retry" in picture.alt


def test_plots_hold_their_data_labels_and_alt_text():
    about = {"title": "T", "x": "turns", "y": "tokens", "alt": "It rises."}
    line, bar = lines([1, 2], {"a": [3, 5]}, **about), bars(["p", "q"], {"a": [1, 2], "b": [3, 4]}, **about)
    assert line.axes.lines[0].get_xydata().tolist() == [[1, 3], [2, 5]]
    assert [each.get_width() for each in bar.axes.patches] == [1, 2, 3, 4]
    assert (line.axes.get_xlabel(), line.axes.get_ylabel()) == ("turns", "tokens")
    png, metadata = line._repr_png_()
    assert base64.b64decode(png).startswith(b"\x89PNG")
    assert metadata["alt"] == "It rises."
