"""The checks on a model's own words. Every judge here is scripted, so this says nothing of how well a real one does."""

import pytest

from course import Agent, Budget, Policy
from course.models import Planner, Scripted, Turn, call
from course.policy import HOLDING_REPLY
from course.safety.judge import claims_are_supported, unfounded, verdict

PAGE = "Wait 15 minutes, unless it is INC-42. Then run `sync --retry`. See https://help.example/sync for version 2.1."


@pytest.mark.parametrize(
    ("answers", "meaning"),
    [
        (["yes", "Yes.", "**YES**", " yes\nIt is all there.", "<think>No?</think>yes"], True),
        (["no", "No.", "No, the order differs.", "<think>yes</think>\nNo"], False),
        (["", "Yes, except the date.", "yes or no", "Not sure", "Nothing is wrong", "Yesterday", "<think>yes"], None),
    ],
)
def test_only_a_bare_yes_is_a_yes(answers, meaning):
    assert [verdict(answer) for answer in answers] == [meaning] * len(answers)


@pytest.mark.parametrize(
    ("reply", "missing"),
    [
        ("It is inc-42, so give it 15 minutes.", []),
        ("1. Run `sync --retry`.\n2) Read https://help.example/sync.", []),
        ("Give it 5 minutes.", ["5"]),
        ("It is INC-4, in version 2.", ["inc-4", "2"]),
        ("Run `sync --force`.", ["sync --force"]),
        ("See https://help.example/sync/reset or fix.example.", ["https://help.example/sync/reset", "fix.example"]),
        ("Write to help@evil.example.", ["help@evil.example"]),
    ],
)
def test_figures_ids_links_and_commands_must_be_in_the_evidence(reply, missing):
    assert unfounded(reply, PAGE) == missing


def manual() -> dict:
    return {"pages": [{"text": PAGE}]}


def checked(reply, *judge, **changes):
    model = changes.pop("model", Scripted([call("manual"), reply, *judge]))
    return Agent(model, [manual], policy=Policy(on_draft=[claims_are_supported]), **changes).run("Say that it is fine.")


def test_whole_sentences_of_the_evidence_need_no_judge():
    run = checked("Wait 15 minutes,\nunless it is INC-42. Then run `sync --retry`.")
    assert (run.decision, run.spent["model_calls"]) == ("answer", 2)


def test_half_a_sentence_is_no_quotation():
    assert checked("Wait 15 minutes").reasons == ["unsupported_claim"]


def test_other_words_go_out_on_a_yes_from_a_judge_that_sees_only_the_evidence_and_the_draft():
    run = checked("Give it 15 minutes.", "yes")
    asked = run.of("model")[-1]
    (shown,) = asked["context"]
    assert (run.reply, asked["question"], asked["offered"]) == ("Give it 15 minutes.", "judge", [])
    assert [text in shown["content"] for text in (PAGE, run.reply, run.text)] == [True, True, False]


@pytest.mark.parametrize(
    "judge",
    [["no"], ["Probably."], [], [call("manual")], [Turn("yes", finish="length")]],
    ids=["veto", "unclear", "failed", "a call", "cut off"],
)
def test_anything_but_a_yes_holds_the_words_back(judge):
    run = checked("It is fine.", *judge)
    assert (run.decision, run.reasons, run.reply) == ("escalate", ["unsupported_claim"], HOLDING_REPLY)


def test_no_judge_can_pass_an_invented_figure():
    run = checked("Give it 5 minutes.", "yes")
    assert (run.reasons, run.spent["model_calls"], "does not hold 5" in run.note) == (["unsupported_claim"], 2, True)


def test_the_judge_is_paid_from_the_runs_budget():
    run = checked("It is fine.", "yes", budget=Budget(model_calls=2))
    assert (run.reasons, run.spent["model_calls"]) == (["unsupported_claim"], 2)


def test_a_stand_in_is_no_judge():
    run = checked("", model=Planner(Scripted([call("manual"), "It is fine.", "yes"])))
    assert (run.reasons, run.spent["model_calls"]) == (["unsupported_claim"], 2)
