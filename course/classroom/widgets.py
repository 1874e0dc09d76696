"""Controls for trying things out. Each redraws one HTML panel, which keeps a notebook's saved output stable."""

from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets

from course.classroom import views
from course.context import messages_for
from course.models import Turn
from course.run import Run
from course.settings import CourseError


class Panel(ipywidgets.VBox):  # type: ignore[misc]
    """Controls above a view. `draw` is given their values: at each change, or at each click if there is a button."""

    def __init__(self, about: str, draw: Callable[..., views.View | Run], button: str = "", **controls: Any) -> None:
        self.about, self.draw, self.controls, self.screen = about, draw, controls, ipywidgets.HTML()
        self.button = ipywidgets.Button(description=button, button_style="primary") if button else None
        super().__init__([*controls.values(), *filter(None, [self.button]), self.screen])
        if self.button:
            self.button.on_click(self.redraw)
        else:
            for control in controls.values():
                control.observe(self.redraw, "value")
            self.redraw()

    def redraw(self, _: Any = None) -> None:
        try:
            shown = self.draw(**{name: control.value for name, control in self.controls.items()})
        except Exception as error:  # Jupyter would put it in a log that nobody has open.
            said = str(error) if isinstance(error, CourseError) else f"{type(error).__name__}: {error}"
            shown = views.notice("That did not run.", said, "bad")
        self.screen.value = (views.transcript(shown) if isinstance(shown, Run) else shown)._repr_html_() or ""

    def __repr__(self) -> str:
        return f"[Run this cell in JupyterLab to {self.about}.]"


def slider(label: str, value: float, low: float, high: float, step: float = 1) -> Any:
    kind = ipywidgets.IntSlider if isinstance(step, int) else ipywidgets.FloatSlider
    style, layout = {"description_width": "8em"}, {"width": "32em", "max_width": "95%"}
    return kind(value, min=low, max=high, step=step, description=label, style=style, layout=layout)


def text_box(text: str) -> Any:
    return ipywidgets.Textarea(text, rows=3, layout={"width": "95%", "max_width": "58em"})


def step_through(run: Run) -> Panel:
    """See exactly what the model was sent at each turn, and what it said."""
    turns = [n for n, event in enumerate(run.events) if event["kind"] == "model"]

    def draw(turn: int) -> views.View:
        if not turns:
            return views.notice("No turns.", "This run never asked the model.")
        event = run.events[n := turns[turn - 1]]
        sent = event.get("context") or Run(run.events[:n]).messages
        offered = ", ".join(event["offered"]) or "none"
        seen = views.conversation(sent, f"{event['input_tokens']:,} tokens read · tools offered: {offered}")
        said = views.conversation([Turn(event["text"]).message] if "question" in event else messages_for(event))
        return views.View(seen.text, f"<b>The model was sent</b>{seen.html}<b>and said</b>{said.html}")

    return Panel("step through the run, turn by turn", draw, turn=slider("turn", 1, 1, max(len(turns), 1)))


def ticket_box(desk: Callable[..., Run], text: str, faults: Iterable[str] = ()) -> Panel:
    """Type a ticket, switch faults on, and send it to a desk."""
    boxes = {name: ipywidgets.Checkbox(description=name, indent=False) for name in faults}

    def draw(ticket: str, **switched: bool) -> Run:
        on = [name for name, value in switched.items() if value]
        return desk(ticket, faults=on) if on else desk(ticket)

    return Panel("type a ticket of your own", draw, "Send", ticket=text_box(text), **boxes)


def budget_slider(run_with: Callable[..., Run], **limits: tuple[int, int, int]) -> Panel:
    """Run again as limits move. Each keyword is a limit's name, with its (start, lowest, highest) values."""
    return Panel("slide the budget", run_with, **{name: slider(name, *span) for name, span in limits.items()})
