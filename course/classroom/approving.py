"""Decide a proposal in a notebook, with its evidence beside the buttons."""

import time
from collections.abc import Callable
from pathlib import Path

import ipywidgets

from course.classroom import views
from course.desks.oncall import approve, reject
from course.run import Run
from course.safety.approvals import find
from course.safety.state import DEFAULT_USER, State
from course.settings import CourseError


class ApprovalPanel(ipywidgets.VBox):  # type: ignore[misc]
    """The buttons call the same `approve` and `reject` as the command line, so every check applies here too."""

    def __init__(
        self,
        id: str,
        user: str = DEFAULT_USER,
        role: str = "employee",
        *,
        home: str | Path | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.state = State(home, clock)
        self.evidence, self.screen = ipywidgets.HTML(layout={"flex": "3 1 24em"}), ipywidgets.HTML()
        self.why = ipywidgets.Textarea(placeholder="Why is this right, or wrong?", rows=4, layout={"width": "98%"})
        self.approve = ipywidgets.Button(description="Approve", button_style="primary")
        self.reject = ipywidgets.Button(description="Reject")
        self.approve.on_click(lambda _: self._decide(approve, user, role))
        self.reject.on_click(lambda _: self._decide(reject, user, role))
        who = ipywidgets.HTML(views.escape(f"Deciding as {user} ({role})"))
        buttons = ipywidgets.HBox([self.approve, self.reject])
        controls = ipywidgets.VBox([who, self.why, buttons], layout={"flex": "1 1 16em", "margin": "0 0 0 1em"})
        beside = ipywidgets.HBox([self.evidence, controls], layout={"flex_flow": "row wrap", "max_width": "70em"})
        super().__init__([beside, self.screen])
        self._offer(id)

    def _offer(self, id: str) -> None:
        if (found := find(self.state, id)) is None:
            raise CourseError(f"There is no approval {id!r}.")
        self.id, self.why.value = found.id, ""
        shown = [
            views.Row("Action", found.id, found.action, "warn"),
            views.Row("Asked", f"{found.requester}: {found.run.text}"),
            views.Row("Evidence", found.case, f"cites {', '.join(found.citations) or 'nothing'}"),
        ]
        self.evidence.value = views.rows(shown)._repr_html_()

    def _decide(self, decide: Callable[..., Run], user: str, role: str) -> None:
        try:
            run = decide(self.id, self.why.value, user, role, home=self.state.home, clock=self.state.clock)
        except CourseError as error:
            self.screen.value = views.notice("Refused.", str(error), "bad")._repr_html_()
            return
        tone = "good" if run.decision == "answer" else "warn"
        self.screen.value = views.rows([views.Row(run.decision.capitalize(), run.reply, tone=tone)])._repr_html_()
        if run.approval:  # The rationale is cleared, so a double click cannot approve the next action as well.
            self._offer(run.approval)
        else:
            self.approve.disabled = self.reject.disabled = self.why.disabled = True

    def __repr__(self) -> str:
        return "[Run this cell in JupyterLab to approve or reject the proposal.]"
