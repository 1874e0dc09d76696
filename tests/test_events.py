"""The events that the desks record, their types and the manual all name the same fields."""

import re
from dataclasses import make_dataclass, replace
from pathlib import Path
from typing import get_type_hints

import pytest
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from course import Agent, Budget, Run
from course.desks.coordinator import coordinate
from course.desks.followup import follow_up
from course.desks.helpdesk import ask
from course.desks.investigator import investigate
from course.desks.oncall import approve, oncall
from course.desks.triage import triage
from course.desks.workflow import workflow
from course.integrations.mcp_server import relay
from course.models import Scripted, call, final
from course.tools import Tool
from course.trace import COMMON, ByKind, read_events

ROOT = Path(__file__).parents[1]
TYPES = get_type_hints(ByKind)
# What the investigator adds to its `end`.
REPORT = {"suspects", "cause", "confidence", "hypothesis", "changes", "claims", "unknowns"}
LATE = "C-102: our sync jobs are late."


def fields(kind):
    return set(get_type_hints(TYPES[kind]))


def check(event):
    """Raise unless the event has every required field, no unknown one, and each of its type."""
    hints = get_type_hints(TYPES[event["kind"]], include_extras=True)
    adapter = TypeAdapter(TypedDict("Copy", hints))  # Before Python 3.12, pydantic reads only this TypedDict.
    adapter.validate_python(event, strict=True)
    assert event.keys() - hints.keys() <= (REPORT if event["kind"] == "end" else set()), event


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """The trace of every desk, on the stand-ins and on scripted models."""
    home = tmp_path_factory.mktemp("home")
    worded = final("answer", "Try it again.", ["KB-101"])
    follow_up(triage("Our sync jobs are late.", home=home), "This is C-102.", home=home)
    triage(LATE, faults=["status_flaky", "search_down"], home=home)
    triage(LATE, model=Scripted([call("invented"), "Not JSON", worded, "yes"]), own_words=True, home=home)
    triage(LATE, model=Scripted([worded]), own_words=True, home=home)  # The judge fails.
    ask("How do I connect to the VPN?", home=home)
    approve(oncall("Restart inventory in production", role="sre", home=home).approval, "Down", role="sre", home=home)
    workflow("Look into INC-002.", home=home)
    workflow("Look into INC-002.", model=Scripted([]), home=home)
    coordinate("Restart billing-worker in production", role="sre", home=home)
    investigate("checkout-1", home=home)
    investigate("checkout-1", home=home, model=lambda request: "No report.")

    def offline() -> str:
        raise ConnectionError

    brief = Agent(Scripted(["Yes. " * 200, '{"n": 1}']), budget=Budget(tokens=2_000), trace=home / "traces.jsonl")
    replace(brief, form=make_dataclass("Count", [("n", int)])).resume(brief.run("Hello"), "How many?")
    costless = Tool(offline)
    costless.free = True
    relay(Agent(Scripted([]), [costless], trace=home / "traces.jsonl"), {}, "offline", {})
    return list(read_events(home / "traces.jsonl"))


def test_every_event_fits_its_type(events):
    for event in [*events, *read_events(ROOT / "tests" / "data" / "trace-format-1.jsonl")]:
        check(event)


@pytest.mark.parametrize("kind", TYPES)
def test_every_field_of_a_type_is_one_that_a_run_records(events, kind):
    assert fields(kind) <= {field for event in events if event["kind"] == kind for field in event}


@pytest.mark.parametrize("fields", [{}, {"name": 1}, {"name": "plan", "extra": 1}])
def test_an_event_that_does_not_fit_is_noticed(fields):
    check(Run().record("stage", name="plan"))
    with pytest.raises((ValueError, AssertionError)):
        check(Run().record("stage", **fields))


def test_the_manual_lists_the_same_fields():
    manual = (ROOT / "docs" / "traces.md").read_text(encoding="utf-8")
    table = manual.partition("## Format 1")[2].partition("\n## ")[0]
    listed = {}
    for kind, cell in re.findall(r"(?m)^\| `(\w+)` \|.*\| (.*) \|$", table):
        always, _, optional = re.sub(r"\(.*?\)", "", cell).partition(";")
        listed[kind] = {*COMMON, *re.findall(r"`(\w+)`", always)}, set(re.findall(r"`(\w+)`", optional))
    assert listed == {kind: (each.__required_keys__, each.__optional_keys__) for kind, each in TYPES.items()}
