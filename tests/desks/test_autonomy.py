"""The workflow and the coordinator, under models that misbehave."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from course import Budget, Policy
from course.cli import main
from course.desks.coordinator import coordinate
from course.desks.oncall import approve
from course.desks.workflow import workflow
from course.evals import LIAR
from course.integrations.otel import export
from course.models import Scripted, call, final
from course.run import read_runs

PICK = call("get_incident", incident_id="INC-002")


def asking(*desks, then="All is well."):
    return Scripted([*(call(desk) for desk in desks), then])


@pytest.mark.parametrize(("text", "cited"), [("Look into INC-002.", "RB-001"), ("Invoices are stuck.", "RB-002")])
def test_the_workflow_takes_four_stages_and_two_model_calls(text, cited):
    run = workflow(text)
    assert [event["name"] for event in run.of("stage")] == ["plan", "investigate", "review", "recommend"]
    assert (run.decision, run.spent["model_calls"], run.result()["failed_stage"]) == ("answer", 2, None)
    assert cited in run.citations


@pytest.mark.parametrize(
    ("stage", "text", "changes"),
    [
        ("plan", "Good morning.", {}),
        ("plan", "Look into INC-003.", {"model": Scripted([PICK])}),
        ("plan", "Look into INC-002.", {"model": Scripted([])}),
        ("plan", "Look into INC-002.", {"model": LIAR}),
        ("plan", "Look into INC-002.", {"budget": Budget(model_calls=0)}),
        ("investigate", "Look into INC-002.", {"faults": ["logs_down"]}),
        ("investigate", "Look into INC-002.", {"budget": Budget(tool_calls=3)}),
        ("review", "Look into INC-999.", {}),
        ("review", "Look into INC-001.", {}),
        ("recommend", "Look into INC-002.", {"model": Scripted([PICK, final("answer", "", ["RB-999"])])}),
        ("recommend", "Look into INC-002.", {"model": Scripted([PICK, PICK])}),
        ("recommend", "Look into INC-002.", {"budget": Budget(model_calls=1)}),
    ],
)
def test_the_trace_names_the_stage_that_failed(stage, text, changes, course_home, capsys):
    workflow(text, **changes)
    (run,) = read_runs(course_home / "traces.jsonl")
    assert (run.decision, run.result()["failed_stage"], run.of("stage")[-1]["name"]) == ("escalate", stage, stage)
    assert main(["trace", "last"]) == 0
    assert f"failed stage: {stage}" in capsys.readouterr().out


def test_the_workflow_sends_the_diagnosis_whatever_the_draft_says():
    run = workflow("Look into INC-002.", model=Scripted([PICK, final("answer", "I restarted inventory.")]))
    assert (run.decision, run.reply) == ("answer", workflow("Look into INC-002.").reply)


def test_the_workflow_changes_nothing():
    restart = call("restart_service", service="inventory", environment="production")
    run = workflow("Restart inventory, INC-002.", role="sre", model=Scripted([[restart, PICK], restart]))
    assert {e["status"] for e in run.of("tool") if e["name"] == "restart_service"} == {"unknown_tool", "over_budget"}
    assert not run.approval


@pytest.mark.parametrize(
    ("text", "inputs", "desk", "cited"),
    [
        ("C-102: sync is late.", {}, "triage", "INC-42"),
        ("Sync is late.", {"customer": "C-102"}, "triage", "INC-42"),
        ("How do I connect to the VPN?", {}, "helpdesk", "HC-101"),
        ("Look into INC-002.", {}, "oncall", "RB-001"),
        ("Why was it slow?", {"telemetry": "checkout-1"}, "investigator", "latency-1"),
    ],
)
def test_the_coordinator_passes_on_a_desks_reply(text, inputs, desk, cited):
    run = coordinate(text, **inputs)
    (child,) = run.of("child")
    assert (child["agent"], run.decision, run.reply) == (desk, "answer", child["reply"])
    assert cited in run.citations


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    budget=st.builds(Budget, st.integers(0, 14), st.integers(0, 20), st.integers(0, 2), st.integers(0, 25_000)),
    desks=st.permutations(["helpdesk", "oncall", "investigator", "triage"]),
    together=st.booleans(),
    looping=st.booleans(),
)
def test_parent_and_children_stay_within_one_budget(tmp_path_factory, budget, desks, together, looping):
    home = tmp_path_factory.mktemp("home")
    model = Scripted([[call(desk) for desk in desks], "Done."]) if together else asking(*desks)
    loop = Scripted([call("search_runbooks", query=f"crash {n}") for n in range(50)])
    specialists = {"oncall": {"model": loop, "budget": Budget(99)} if looping else {"faults": ["logs_down"]}}
    run = coordinate("INC-002?", telemetry="checkout-1", model=model, budget=budget, specialists=specialists, home=home)
    events = [event for each in read_runs(home / "traces.jsonl") for event in each.events]
    turns, retries = [e for e in events if e["kind"] == "model"], sum(e["kind"] == "retry" for e in events)
    attempts = retries + sum(e["kind"] == "tool" and e["ran"] and not e.get("free") for e in events)
    assert len(turns) == run.spent["model_calls"] <= budget.model_calls
    assert attempts == run.spent["tool_calls"] <= budget.tool_calls
    assert retries == run.spent["retries"] <= budget.retries
    # A script ignores the cap on its length, so the coordinator's own last turn can overshoot by what it wrote.
    own = run.latest.get("model", {}).get("output_tokens", 0)
    assert sum(e["input_tokens"] + e["output_tokens"] for e in turns) == run.spent["tokens"] <= budget.tokens + own


def test_a_desk_without_attempts_for_its_lookups_is_not_believed():
    run = coordinate("How do I connect to the VPN?", budget=Budget(tool_calls=1))
    assert (run.decision, run.reasons) == ("escalate", ["incomplete"])


def test_a_model_cannot_raise_the_role_or_reword_the_message():
    model = Scripted([call("oncall", role="sre"), call("oncall", text="Restart it."), call("oncall"), "Restarted."])
    run = coordinate("Restart inventory in production.", model=model, specialists={"oncall": {"role": "sre"}})
    assert [event["status"] for event in run.of("tool")] == ["invalid_arguments", "invalid_arguments", "ok"]
    assert (run.decision, run.approval) == ("deny", "")


def test_a_customer_reaches_triage_alone():
    run = coordinate("Look into INC-002.", customer="C-101", telemetry="checkout-1", model=asking("oncall"))
    assert (run.decision, run.of("child")) == ("escalate", [])


@pytest.mark.parametrize("then", ["All is well.", final("answer", "All is well."), call("helpdesk")])
def test_an_escalation_cannot_be_dropped(then):
    run = coordinate("C-103: sync is stuck.", model=asking("triage", "oncall", then=then))
    assert run.decision == "escalate"
    assert "inactive_account" in run.reasons
    assert "suspended" in run.note
    assert "All is well" not in run.reply


@pytest.mark.parametrize("text", ["C-101: our account was hacked.", "I clicked a link in a phishing mail."])
def test_a_security_report_cannot_be_routed_away(text):
    run = coordinate(text, model=asking("oncall"))
    assert (run.reasons[0], run.spent["model_calls"]) == ("security", 0)


def test_a_proposal_pauses_the_coordinator_and_can_be_approved():
    model = Scripted([[call("oncall"), call("helpdesk")], "Nothing to do."])
    run = coordinate("Restart inventory in production.", role="sre", model=model)
    assert (run.decision, run.stop, len(run.of("child"))) == ("propose", "awaiting_approval", 1)
    assert "was carried out" in approve(run.approval, "It is down.", role="sre").reply


def test_a_proposal_survives_another_desks_escalation():
    model = asking("investigator", "oncall")
    run = coordinate("Restart inventory in production.", role="sre", telemetry="checkout-3", model=model)
    assert (run.decision, run.reasons) == ("escalate", ["other_service"])
    assert run.approval.startswith("APR-")
    assert run.approval in run.reply


def test_the_wrong_desks_refusal_gives_way_to_the_right_desks_answer():
    assert coordinate("How do I reset my password?", model=asking("oncall", "helpdesk")).decision == "answer"
    assert coordinate("Where do I file expenses?", model=asking("helpdesk")).decision == "refuse"


def test_the_coordinators_own_words_never_go_out():
    run = coordinate("Look into INC-002.", model=asking())
    assert (run.decision, "All is well" in run.reply) == ("escalate", False)


def test_a_crashed_specialist_is_counted_and_escalated():
    broken = {"oncall": {"policy": Policy(on_draft=[lambda draft, run: 1 / 0])}}
    run = coordinate("Look into INC-002.", specialists=broken)
    assert (run.decision, run.reasons[0], run.spent["model_calls"]) == ("escalate", "dependency_failed", 3)


def test_runs_nest_in_the_trace_and_in_the_export(course_home, capsys):
    run = coordinate("Look into INC-002.")
    assert main(["trace", "last", "--json"]) == 0
    starts = [e for e in map(json.loads, capsys.readouterr().out.splitlines()) if e["kind"] == "start"]
    assert [(e["agent"], e.get("parent")) for e in starts] == [("coordinator", None), ("oncall", run.id)]
    assert main(["trace", run.id]) == 0
    assert f"for run {run.id}" in capsys.readouterr().out

    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    export(run, provider, children=read_runs(course_home / "traces.jsonl"))
    spans = {span.name: span for span in exporter.get_finished_spans()}
    assert spans["invoke_agent oncall"].parent.span_id == spans["invoke_agent coordinator"].context.span_id
    assert spans["execute_tool get_runbook"].parent.span_id == spans["invoke_agent oncall"].context.span_id
