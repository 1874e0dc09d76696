"""Plan, then report. Planning is the loop of every desk; one closing call is kept back from it. Lesson 15."""

from contextlib import suppress
from dataclasses import replace

from course.agent import Agent, Ending
from course.budget import Budget
from course.desks.investigator.checks import pending
from course.desks.investigator.context import TASKS, stage
from course.desks.investigator.report import Report
from course.dispatcher import Dispatcher
from course.integrations.recordings import turn_of
from course.models import Model
from course.policy import Finding
from course.run import Run
from course.trace import Event


def stages(agent: Agent, model: Model, door: Dispatcher, run: Run, *, budget: Budget) -> Ending:
    planning = replace(agent, form=None, budget=budget)  # If the loop gets to its last call, that is the closing one.
    while stage(run, budget) == "plan":
        stop, _ = planning.loop(model, door, run)
        if stop in ("model_error", "token_budget", "filtered"):
            return stop, None
        if stage(run, budget) == "plan":
            feedback = f"You cannot finish with {', '.join(pending(run))} pending. Get the evidence, and close it."
            run.record("note", text=feedback, feedback=feedback)

    if stage(run, budget) == "report" and (feedback := _objections(agent, run)):
        run.record("note", text=TASKS["report"], feedback=feedback)
        if isinstance(turn := agent.ask(model, run, with_tools=False), str):
            return turn, None
        for call in turn.calls:
            door.refuse(call, Finding("over_budget", "No tools were offered on this turn."))
    if reports := [report for turn in run.of("model")[-2:] if (report := _report_in(agent, turn))]:
        return "finished", reports[-1]
    return "cut_off" if run.latest["model"]["finish"] == "length" else "bad_reply", None


def _objections(agent: Agent, run: Run) -> str:
    """What is wrong with the last turn as a report. One that passes the checks needs no further call."""
    if "model" not in run.latest or not (report := _report_in(agent, run.latest["model"])):
        return "There is no report yet that can be read."
    findings = [found for rule in agent.policy.on_draft if (found := rule(report, run))]
    return " ".join(each.detail for each in findings if each.reason == "unsupported_claim")


def _report_in(agent: Agent, turn: Event) -> Report | None:
    with suppress(ValueError):
        if isinstance(draft := agent.read(turn_of(turn)), Report):
            return draft
    return None
