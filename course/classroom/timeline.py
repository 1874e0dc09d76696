"""A run's steps on a time axis."""

from matplotlib.patches import Patch

from course.classroom.plots import BLUE, GREY, RED, Picture, canvas
from course.run import Run


def timeline(run: Run, title: str) -> Picture:
    """One bar for each model call and tool attempt. An event is written as its step ends, so bars run back."""
    steps = [event for event in run.events if "ms" in event]
    axes = canvas(title, "seconds since the ticket arrived", "step", height=1.5 + 0.32 * len(steps))
    names, told = [], []
    for row, event in enumerate(steps):
        seconds, name = event["ms"] / 1000, event.get("name", "model")
        outcome = {"retry": "failed, will retry", "error": "failed"}.get(event["kind"], event.get("status", "ok"))
        colour = RED if outcome != "ok" else BLUE if event["kind"] == "model" else GREY
        bar = axes.barh(row, seconds, 0.6, left=event["time"] - seconds - run.events[0]["time"], color=colour)
        label = f"{seconds:.3g} s" + ("" if outcome == "ok" else f", {outcome}")
        axes.bar_label(bar, [label], padding=4, fontsize=9)
        names.append(name)
        told.append(f"{name} {label}")
    axes.set_yticks(range(len(steps)), names, parse_math=False)
    axes.invert_yaxis()
    axes.set_xlim(0, max(axes.get_xlim()[1] * 1.25, 0.001))
    key = [Patch(color=colour, label=label) for colour, label in ((GREY, "tool"), (BLUE, "model"), (RED, "failure"))]
    axes.legend(handles=key, frameon=False, loc="lower left", fontsize=9)
    return Picture(axes, f"A timeline of the run: {'; '.join(told)}.")
