"""Plan, review, report. Planning is the loop of every desk; the two closing calls are kept back from it. Lesson 15."""

from contextlib import suppress
from dataclasses import replace

from course.agent import Agent
from course.desks.investigator.checks import pending
from course.desks.investigator.context import TASKS, stage
from course.desks.investigator.report import Report
from course.drafts import Draft
from course.integrations.recordings import turn_of
from course.models import Model
from course.policy import Finding
from course.run import Run
from course.tools import Dispatcher


class Investigator(Agent):
    def _loop(self, model: Model, door: Dispatcher, run: Run) -> tuple[str, Draft | None]:
        # The loop keeps its last call free of tools. If planning gets that far, that call is the review.
        planning = replace(self, form=None, budget=replace(self.budget, model_calls=self.budget.model_calls - 1))
        while stage(run, self.budget) == "plan":
            stop, _ = Agent._loop(planning, model, door, run)
            if stop in ("model_error", "token_budget", "filtered"):
                return stop, None
            if stage(run, self.budget) == "plan":
                feedback = f"You cannot finish with {', '.join(pending(run))} pending. Get the evidence, and close it."
                run.record("note", text=feedback, feedback=feedback)

        proposal = self._latest_report(run)
        if stage(run, self.budget) == "review" and proposal and proposal.cause in ("unknown", "nothing_wrong"):
            return "finished", proposal  # It blames nothing, so there is nothing to review.
        objections = [found for rule in self.policy.on_draft if proposal and (found := rule(proposal, run))]
        feedback = " ".join(each.detail for each in objections if each.reason == "unsupported_claim")
        for name, agent in (("review", planning), ("report", self)):
            if stage(run, self.budget) == name:
                run.record("note", text=TASKS[name], feedback=feedback)
                if isinstance(turn := agent._ask(model, run, with_tools=False), str):
                    return turn, None
                for call in turn.calls:
                    door.refuse(call, Finding("over_budget", "No tools were offered on this turn."))
        if report := self._latest_report(run):
            return "finished", report
        return "cut_off" if run.latest["model"]["finish"] == "length" else "bad_reply", None

    def _latest_report(self, run: Run) -> Report | None:
        with suppress(ValueError):
            if "model" in run.latest and isinstance(draft := self._read(turn_of(run.latest["model"])), Report):
                return draft
        return None
