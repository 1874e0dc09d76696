"""`form=` with a model of one's own. The models here are scripted."""

import json
from dataclasses import dataclass
from datetime import date

import pytest
from pydantic import BaseModel, Field, RootModel

from course import Agent, CourseError, Finding, Policy
from course.models import Scripted
from course.run import read_runs


class Line(BaseModel, strict=True):
    cents: int = Field(gt=0)
    day: date
    parts: list["Line"] = []


class Claim(BaseModel):
    kind: str  # These three names are also the trace's own.
    run: int
    decision: str
    lines: list[Line]


GOOD = {"kind": "x", "run": 1, "decision": "deny", "lines": [{"cents": 5, "day": "2026-03-02", "parts": []}]}


def test_the_output_is_an_instance_and_the_trace_holds_its_json(tmp_path):
    agent = Agent(Scripted([f"Here:\n```json\n{json.dumps(GOOD)}\n```"]), form=Claim, trace=tmp_path / "t")
    run = agent.run("Go")
    assert (run.decision, run.output.lines) == ("answer", [Line(cents=5, day=date(2026, 3, 2))])
    assert json.loads(run.reply) == run.result()["output"] == next(read_runs(tmp_path / "t")).output == GOOD
    assert '"cents": integer' in agent.prompt


def test_a_wrong_object_gets_one_repair_and_then_no_output():
    bad = json.dumps({"cents": 0, "day": "2026-03-02"})
    mended = Agent(Scripted([bad, json.dumps(GOOD["lines"][0])]), form=Line).run("Go")
    assert mended.output.cents == 5 and "cents" in mended.of("note")[0]["text"]
    run = Agent(Scripted([bad, bad]), form=Line).run("Go")
    assert (run.output, run.stop, run.decision) == (None, "bad_reply", "escalate") and "LLM_SCHEMA" in run.note


def test_a_rule_reads_the_output_and_can_hold_it_back():
    policy = Policy(on_draft=[lambda draft, run: Finding("too_much") if draft.output.lines[0].cents > 1 else None])
    run = Agent(Scripted([json.dumps(GOOD)]), form=Claim, policy=policy).run("Go")
    assert (run.output, run.reasons) == (None, ["too_much"])


def test_a_plain_dataclass_will_do():
    @dataclass
    class Count:
        n: int

    assert Agent(Scripted(['{"n": 2}']), form=Count).run("Go").output == Count(2)


@pytest.mark.parametrize("form", [int, RootModel[list[int]], BaseModel, Exception, "Claim"])
def test_what_cannot_be_a_form_is_refused_at_once(form):
    with pytest.raises(CourseError, match="A form is"):
        Agent(Scripted([]), form=form)
