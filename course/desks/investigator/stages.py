"""Plan, review, report. Planning is the loop of every desk; the two closing calls are kept back from it. Lesson 15."""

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


def stages(agent: Agent, model: Model, door: Dispatcher, run: Run, *, budget: Budget) -> Ending:
    # The loop keeps its last call free of tools. If planning gets that far, that call is the review.
    planning = replace(agent, form=None, budget=replace(budget, model_calls=budget.model_calls - 1))
    while stage(run, budget) == "plan":
        stop, _ = planning.loop(model, door, run)
        if stop in ("model_error", "token_budget", "filtered"):
            return stop, None
        if stage(run, budget) == "plan":
            feedback = f"You cannot finish with {', '.join(pending(run))} pending. Get the evidence, and close it."
            run.record("note", text=feedback, feedback=feedback)

    proposal = _latest_report(agent, run)
    if stage(run, budget) == "review" and proposal and proposal.cause in ("unknown", "nothing_wrong"):
        return "finished", proposal  # It blames nothing, so there is nothing to review.
    objections = [found for rule in agent.policy.on_draft if proposal and (found := rule(proposal, run))]
    feedback = " ".join(each.detail for each in objections if each.reason == "unsupported_claim")
    for name, asker in (("review", planning), ("report", agent)):
        if stage(run, budget) == name:
            run.record("note", text=TASKS[name], feedback=feedback)
            if isinstance(turn := asker.ask(model, run, with_tools=False), str):
                return turn, None
            for call in turn.calls:
                door.refuse(call, Finding("over_budget", "No tools were offered on this turn."))
    if report := _latest_report(agent, run):
        return "finished", report
    return "cut_off" if run.latest["model"]["finish"] == "length" else "bad_reply", None


def _latest_report(agent: Agent, run: Run) -> Report | None:
    with suppress(ValueError):
        if "model" in run.latest and isinstance(draft := agent.read(turn_of(run.latest["model"])), Report):
            return draft
    return None
