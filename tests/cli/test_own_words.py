"""`--own-words` at each desk, through a loopback provider. Its replies are scripted: no model is behind it."""

import json

import pytest
from providers import Provider, openai

from course.models import final

WORDS = "Here is how I would put it."
DESKS = {
    "triage": (["Our sync jobs are late.", "--customer", "C-102"], "KB-101"),
    "ask": (["How do I connect to the VPN?"], "HC-101"),
    "oncall": (["Look into INC-002."], "INC-002"),
    "investigate": (["checkout-1"], "latency-1"),
}
each_desk = pytest.mark.parametrize("desk", DESKS)


@pytest.fixture
def provider(monkeypatch):
    with Provider("openai") as server:
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def drafting(course, provider):
    """Run a desk's command on a provider that drafts `words`, and then gives `verdict` if it is asked again."""

    def run(desk, *options, words=WORDS, verdict="yes"):
        arguments, cited = DESKS[desk]
        turns = [openai(final("answer", words, [cited]))]
        if desk == "investigate":
            turns = [openai(final("answer", words, [cited], cause="pool_reduced", confidence="high"))]
        provider.replies, provider.sent = [*turns, openai(verdict)], []
        code, out, err = course(desk, *arguments, *options)
        assert code == 0, err
        return out, err

    return run


def judged(provider):
    return ["<draft>" in json.dumps(request) for request in provider.sent]


@each_desk
def test_words_that_the_judge_accepts_are_sent(drafting, provider, desk):
    out, _ = drafting(desk, "--own-words")
    assert WORDS in out and "\nOwn words: Sent.\n" in out
    assert judged(provider)[-2:] == [False, True]


@each_desk
def test_a_veto_sends_the_assembled_reply_and_says_so(drafting, desk):
    out, _ = drafting(desk, "--own-words", verdict="no")
    assert WORDS not in out and "Decision: answer" in out
    assert "\nOwn words: Not sent. The judge vetoed the draft.\n" in out


@each_desk
def test_an_invented_figure_never_reaches_the_judge(drafting, provider, desk):
    result = json.loads(drafting(desk, "--own-words", "--json", words="It takes 987 minutes.")[0])
    assert (result["decision"], result["own_words"]) == ("answer", "Not sent. The evidence does not hold 987.")
    assert "987" not in result["reply"] and not any(judged(provider))


@each_desk
def test_without_the_option_the_words_are_neither_judged_nor_sent(drafting, provider, desk):
    out, _ = drafting(desk)
    assert "Decision: answer" in out and WORDS not in out and "Own words" not in out and not any(judged(provider))


@each_desk
def test_offline_the_user_is_told_that_code_wrote_the_reply(course, desk):
    code, out, _ = course(desk, *DESKS[desk][0], "--own-words")
    assert code == 0 and "\nOwn words: Not sent. Code wrote the reply.\n" in out


def test_a_markdown_report_keeps_the_notice_out_of_standard_output(drafting):
    out, err = drafting("investigate", "--own-words", "--markdown")
    assert WORDS in out and "Own words" not in out and err == "course: Own words: Sent.\n"


@pytest.mark.parametrize("desk", ["triage", "ask", "oncall"])
def test_a_follow_up_takes_the_option(course, drafting, provider, desk):
    drafting(desk)
    provider.sent.clear()
    code, out, _ = course(desk, "Please say that again.", "--continue", "last", "--own-words")
    assert code == 0 and WORDS in out and "\nOwn words: Sent.\n" in out
