"""Decide a proposal in a notebook, with its evidence beside the buttons."""

import time
from collections.abc import Callable
from pathlib import Path

import ipywidgets

from course.classroom import views
from course.desks.oncall import approve, reject
from course.run import Run
from course.safety.approvals import Approval, find
from course.safety.state import DEFAULT_USER, State
from course.settings import CourseError


class ApprovalPanel(ipywidgets.VBox):  # type: ignore[misc]
    """Decides one proposal, once. If the run goes on to propose another, that gets a panel of its own, in `next`.

    The buttons call the same `approve` and `reject` as the command line, so every check applies here too.
    """

    def __init__(
        self,
        id: str,
        user: str = DEFAULT_USER,
        role: str = "employee",
        *,
        home: str | Path | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.state, self.user, self.role = State(home, clock), user, role
        if (found := find(self.state, id)) is None:
            raise CourseError(f"There is no approval {id!r}.")
        self.id, self.shown = found.id, _evidence(found)
        self.children: tuple[ipywidgets.Widget, ...]
        self.next: ApprovalPanel | None = None
        self.evidence, self.screen = ipywidgets.HTML(self.shown, layout={"flex": "3 1 32em"}), ipywidgets.HTML()
        self.why = ipywidgets.Textarea(placeholder="Why is this right, or wrong?", rows=4, layout={"width": "98%"})
        self.approve = ipywidgets.Button(description="Approve", button_style="primary")
        self.reject = ipywidgets.Button(description="Reject")
        self.approve.on_click(lambda _: self._decide(approve))
        self.reject.on_click(lambda _: self._decide(reject))
        who = ipywidgets.HTML(views.escape(f"Deciding as {user} ({role})"))
        buttons = ipywidgets.HBox([self.approve, self.reject])
        controls = ipywidgets.VBox([who, self.why, buttons], layout={"flex": "1 1 16em", "margin": "0 0 0 1em"})
        beside = ipywidgets.HBox([self.evidence, controls], layout={"flex_flow": "row wrap", "max_width": "70em"})
        super().__init__([beside, self.screen])
        self._is_open()

    def _is_open(self) -> bool:
        """Whether the proposal on show still waits. A cell, a command or another panel may have decided it."""
        found = find(self.state, self.id)
        if found is None or _evidence(found) != self.shown:
            self._end(views.notice("Out of date.", "This proposal is gone. Run the cell again.", "warn"))
        elif found.status != "waiting":
            verdict = "rejected" if found.status == "rejected" else "approved"
            self._end(views.notice("Already decided.", f"{found.id} was {verdict} by {found.approver}."))
        return not self.approve.disabled

    def _decide(self, decide: Callable[..., Run]) -> None:
        try:
            if self.approve.disabled or not self._is_open():  # A second click is sent before the button turns grey.
                return
            run = decide(self.id, self.why.value, self.user, self.role, home=self.state.home, clock=self.state.clock)
        except CourseError as error:
            self.screen.value = views.notice("Refused.", str(error), "bad")._repr_html_()
            return
        tone = "good" if run.decision == "answer" else "warn"
        self._end(views.rows([views.Row(run.decision.capitalize(), run.reply, tone=tone)]))
        if run.approval:
            self.next = ApprovalPanel(run.approval, self.user, self.role, home=self.state.home, clock=self.state.clock)
            self.children = (*self.children, self.next)

    def _end(self, outcome: views.View) -> None:
        self.approve.disabled = self.reject.disabled = self.why.disabled = True
        self.screen.value = outcome._repr_html_()

    def __repr__(self) -> str:
        return "[Run this cell in JupyterLab to approve or reject the proposal.]"


def proposal_of(user: str, text: str, state: State | None = None) -> str | None:
    """The id of the latest proposal that this message led to, unless it expired undecided.

    With it, a cell that is run again shows the same proposal, and adds nothing to the audit log.
    """
    state = state or State()
    for entry in reversed(state.audit_log()):
        found = find(state, entry["approval"]) if (entry["event"], entry["user"]) == ("proposed", user) else None
        if found and found.run.text == text:
            return None if found.status == "waiting" and found.expires <= state.clock() else found.id
    return None


def _evidence(approval: Approval) -> str | None:
    run, case = approval.run, approval.case.rpartition("\n\n")[0]  # Its last paragraph says that it is undecided.
    shown = [
        views.Row("Action", approval.id, approval.action, "warn"),
        views.Row("Asked", f"{approval.requester}: {run.text}"),
        views.Row("Evidence", case, f"cites {', '.join(approval.citations) or 'nothing'}"),
    ]
    return views.rows(shown)._repr_html_()
