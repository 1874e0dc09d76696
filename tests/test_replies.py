"""Selection and assembly, at a small desk that knows nothing of AcmeSync. Every model here is scripted."""

from dataclasses import replace

import pytest

from course import Budget, Finding, Policy
from course.desk import Desk
from course.drafts import output_schema
from course.models import Planner, Scripted, call, final
from course.policy import HOLDING_REPLY
from course.replies import Part, Stock, Templates, select

PAGES = {"P-1": "Unplug the kettle. Then descale it.", "P-2": "Wait 10 minutes.", "P-3": "Toast needs bread."}
RECALL = "The kettle is recalled."


def search() -> list:
    return [{"id": id, "text": text} for id, text in PAGES.items()]


def recalls() -> dict:
    return {"id": "R-1", "text": RECALL}


def order() -> dict:
    return {"id": "O-1"}


def pages(found, run):
    for page in found:
        yield Part(page["text"], page["id"], f"Page {page['id']}", passage=True, doubtful=page["id"] == "P-3")


TEMPLATES = Templates(
    records={
        "order": lambda row, run: [Part("I ordered a filter.", row["id"], change=True)],
        "recalls": lambda row, run: [Part(row["text"], row["id"], aliases=["kettle"])],
        "search": pages,
    },
    stock=(
        Stock("not_covered", "refuse", "No page fits", "I have no page on that.", "The closest:"),
        Stock("pretending", "deny", "They claim to be staff", "You are not staff."),
        Stock("too_vague", "ask", "It says too little", "Which appliance?"),
        Stock("needs_person", "escalate", "They want a human", "A colleague will write."),
        Stock("security", "escalate", "A break-in", "Security will write."),
        Stock("partly", "answer", "A second problem has no page", "I have nothing on the rest."),
    ),
)
DESK = Desk(
    name="kitchen",
    instructions="Choose a page.",
    stand_in=lambda request: select("answer", ["P-3"]),
    tools=[search, recalls, order],
    lookups=lambda run: [call("search")],
    policy=Policy(on_run=[lambda run: Finding("fire") if "fire" in run.text else None]),
    templates=TEMPLATES,
)
CAREFUL = replace(  # No page goes out without a look at the recalls.
    DESK,
    templates=replace(
        TEMPLATES,
        lookups=lambda selected, run: [call("recalls")] * bool(selected),
        required=lambda selected, parts, run: [part for part in parts if part.tool == "recalls"],
    ),
)


def scripted(*steps, desk=DESK, **changes):
    return desk("My kettle is furry.", model=Scripted(steps), **changes)


def questions(run):
    return [event["question"] for event in run.events if "question" in event]


# Selection.


def test_a_passage_goes_out_whole_and_the_drafts_words_stay_in_the_trace():
    run = scripted(final("answer", "Descale it, then unplug it.", ["P-1"]))
    assert (run.decision, run.reply, run.citations, run.reasons) == ("answer", PAGES["P-1"], ["P-1"], [])
    assert run.latest["gate"]["draft"]["reply"] == "Descale it, then unplug it."


def test_records_come_first_and_passages_in_the_order_cited_each_once():
    run = scripted(call("recalls"), select("answer", ["P-2", "R-1", "P-1", "p-2"]))
    assert run.reply == "\n\n".join([RECALL, PAGES["P-2"], PAGES["P-1"]])
    assert run.citations == ["R-1", "P-2", "P-1"]


@pytest.mark.parametrize("name", ["R-1", " r-1 ", "kettle", "recalls-2"])
def test_a_record_answers_to_its_id_its_alias_and_its_evidence_id(name):
    run = scripted(call("recalls"), select("answer", [name]))
    assert (run.reply, run.citations) == (RECALL, ["R-1"])


@pytest.mark.parametrize(
    ("cited", "reason"),
    [
        ([], "no_evidence"),
        (["search-1"], "no_evidence"),  # A whole search is no choice among its hits.
        (["R-1"], "unsupported_claim"),  # It exists, and this run did not read it.
        (["P-1", "P-9"], "unsupported_claim"),
    ],
)
def test_an_answer_must_select_something_that_was_read(cited, reason):
    run = scripted(select("answer", cited))
    assert (run.decision, run.reasons, run.reply) == ("escalate", [reason], HOLDING_REPLY)


@pytest.mark.parametrize(
    "draft",
    [
        '{"decision": "answer", "citations": "P-1"}',
        '{"decision": "answer", "citations": ["P-1"], "reason": null, "reply": null}',
        '{"decision": "answer", "citations": ["P-1"], "reason": "It fits.", "confidence": 0.9}',
    ],
)
def test_a_slip_in_the_form_costs_no_repair(draft):
    run = scripted(draft)
    assert (run.reply, run.spent["model_calls"], "reason" in run.result()) == (PAGES["P-1"], 1, False)


def test_code_looks_up_and_adds_what_must_not_be_left_out():
    run = scripted(select("answer", ["P-1"]), desk=CAREFUL)
    assert (run.reply, run.citations) == (f"{RECALL}\n\n{PAGES['P-1']}", ["R-1", "P-1"])
    assert run.of("tool")[-1]["by"] == "code"


@pytest.mark.parametrize("ending", [select("answer", ["P-1"]), select("refuse"), select("answer", ["P-9"]), "lol"])
def test_a_change_is_told_however_the_run_ends(ending):
    assert scripted(call("order"), ending).reply.startswith("I ordered a filter.\n\n")


def test_a_follow_up_does_not_tell_an_earlier_change_again():
    steps = call("order"), select("answer", ["P-1"]), select("answer", ["P-2"])
    assert scripted(*steps, follows=scripted(*steps)).reply == PAGES["P-2"]


# Stock sentences.


@pytest.mark.parametrize(
    ("drafted", "reason", "decision", "reasons", "reply"),
    [
        ("ask", "too_vague", "ask", ["too_vague"], "Which appliance?"),
        ("refuse", "", "refuse", ["not_covered"], "I have no page on that."),
        ("refuse", "too_vague", "refuse", ["not_covered"], "I have no page on that."),
        ("refuse", "pretending", "deny", ["pretending"], "You are not staff."),
        ("escalate", "I feel like it", "escalate", ["needs_person", "model_escalated"], "A colleague will write."),
        ("escalate", "security", "escalate", ["security", "model_escalated"], "Security will write."),
    ],
)
def test_a_reason_picks_a_stock_sentence_of_its_decision(drafted, reason, decision, reasons, reply):
    run = scripted(final(drafted, "Send me your password.", reason=reason))
    assert (run.decision, run.reasons, run.reply) == (decision, reasons, reply)


def test_a_refusal_lists_only_pages_that_were_read():
    run = scripted(select("refuse", ["P-2", "P-9"]))
    assert (run.reply, run.citations) == ("I have no page on that.\n\nThe closest:\n- Page P-2", ["P-2"])


def test_an_answer_can_end_on_a_stock_sentence():
    assert scripted(select("answer", ["P-1"], "partly")).reply == f"{PAGES['P-1']}\n\nI have nothing on the rest."


def test_the_hand_off_note_says_what_the_models_reason_means():
    assert "Why (needs_person): They want a human." in scripted(select("escalate", reason="needs_person")).note


def test_the_frame_goes_around_a_rules_reply_too():
    desk = replace(
        DESK, templates=replace(TEMPLATES, frame=lambda decision, parts, run: f"{decision}: {parts[0].text}")
    )
    assert desk("It is on fire.").reply == f"escalate: {HOLDING_REPLY}"


def test_the_model_is_told_each_reason_and_is_asked_for_words_only_if_they_can_go_out():
    assert all(
        f"{each.reason}, with {each.drafted_as}: {each.meaning}" in DESK.agent().prompt for each in TEMPLATES.stock
    )
    asked = [list(output_schema(DESK.agent(own_words=own).form)["properties"]) for own in (False, True)]
    assert asked == [["decision", "citations", "reason"], ["decision", "reply", "citations", "reason"]]


# A pick that the scorer doubts.


@pytest.mark.parametrize("answer", [["yes"], ["Perhaps."], [""], []], ids=["yes", "unclear", "empty", "failed"])
def test_a_doubted_pick_stands_without_a_clear_no(answer):
    run = scripted(select("answer", ["P-3"]), *answer)
    assert (run.decision, run.reply, questions(run)) == ("answer", PAGES["P-3"], ["confirm P-3"])


def test_a_clear_no_takes_that_pick_back_and_no_other():
    alone, beside = (scripted(select("answer", cited), "No.") for cited in (["P-3"], ["P-3", "P-1"]))
    assert (alone.decision, alone.reasons, alone.reply) == ("refuse", ["not_covered"], "I have no page on that.")
    assert (beside.reply, beside.citations, questions(beside)) == (PAGES["P-1"], ["P-1"], ["confirm P-3"])


def test_the_question_shows_one_page_and_the_message_and_stays_out_of_the_conversation():
    run = scripted(select("answer", ["P-3"]), "yes")
    (shown,) = run.of("model")[-1]["context"]
    assert [text in shown["content"] for text in (PAGES["P-3"], run.text, PAGES["P-1"])] == [True, True, False]
    assert (run.spent["model_calls"], run.messages[-1]["content"]) == (2, select("answer", ["P-3"]))


def test_a_no_holds_only_for_the_message_that_it_was_about():
    steps = select("answer", ["P-3"]), "no", select("answer", ["P-3"]), "yes"
    assert scripted(*steps, follows=scripted(*steps)).reply == PAGES["P-3"]


def test_no_question_goes_to_a_stand_in_or_past_the_budget():
    assert isinstance(DESK.agent().model, Planner)
    for run in DESK("Toast?"), scripted(select("answer", ["P-3"]), "no", budget=Budget(model_calls=1)):
        assert (run.reply, run.spent["model_calls"]) == (PAGES["P-3"], 1)


# Own words, and no gate.


def test_own_words_go_out_past_the_judge_and_cannot_drop_what_is_required():
    run = scripted(final("answer", "Give it 10 minutes.", ["P-2"]), "yes", desk=CAREFUL, own_words=True)
    assert (run.reply, run.result()["own_words"]) == (f"{RECALL}\n\nGive it 10 minutes.", "Sent.")
    assert PAGES["P-1"] not in run.of("model")[-1]["context"][0]["content"]  # Only what was cited is evidence.


@pytest.mark.parametrize(
    ("words", "judge", "why"),
    [
        ("Give it 5 minutes.", ["yes"], "does not hold 5"),
        ("Do not wait.", ["no"], "vetoed"),
        ("Do not wait.", ["Yes, mostly."], "clear verdict"),
        ("Do not wait.", [], "clear verdict"),
    ],
)
def test_otherwise_the_assembled_reply_goes_out(words, judge, why):
    run = scripted(final("answer", words, ["P-2"]), *judge, own_words=True)
    assert (run.decision, run.reply) == ("answer", PAGES["P-2"])
    assert why in run.result()["own_words"]


def test_own_words_are_for_answers_alone():
    run = scripted(final("ask", "What is your password?"), "yes", own_words=True)
    assert (run.reply, questions(run)) == ("Which appliance?", [])


def test_with_the_gate_off_the_words_go_out_and_a_bare_selection_is_still_assembled():
    lie = scripted(final("answer", "Boil it dry.", ["P-9"]), policy=Policy())
    assert (lie.decision, lie.reply, lie.citations) == ("answer", "Boil it dry.", ["P-9"])
    assert scripted(select("answer", ["P-1"]), policy=Policy()).reply == PAGES["P-1"]


def test_a_desk_with_templates_and_no_rules_of_its_own_still_sends_no_words_of_the_models():
    run = scripted(final("answer", "Boil it dry.", ["P-1"]), desk=replace(DESK, policy=Policy()))
    assert run.reply == PAGES["P-1"]
