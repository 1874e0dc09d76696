"""Telemetry in a notebook: a waterfall, a series, and an investigation's report."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from course.classroom.plots import BLUE, COLOURS, GREY, ORANGE, Picture, canvas
from course.classroom.views import Row, View, rows
from course.desks.investigator.report import sections
from course.run import Run
from course.telemetry import Span
from course.telemetry.records import Point, seconds, stamp
from course.telemetry.series import missing, present
from course.telemetry.spans import Tree, timeline


def waterfall(spans: Sequence[Span], title: str = "Where one request's time went") -> Picture:
    """The longest request among the spans. To draw another, pass only the spans of its trace."""
    tree = Tree(spans)
    return _waterfall(timeline(tree, max(tree.roots, key=lambda n: spans[n].ms)), title)


def series_plot(points: Sequence[Point], title: str, y: str, shaded: Sequence[float] = ()) -> Picture:
    """A series against time. A sample with no value breaks the line; it is never drawn as zero."""
    start, values = points[0][0], [value for _, value in present(points)]
    axes = canvas(_literal(title), f"Seconds after {stamp(start)}", _literal(y), height=2.6)
    ys = [math.nan if value is None else value for _, value in points]
    axes.plot([time - start for time, _ in points], ys, color=BLUE, linewidth=1.5, marker=".", markersize=4)
    if shaded:
        axes.axvspan(shaded[0] - start, shaded[1] - start, color=ORANGE, alpha=0.15, linewidth=0)
    axes.set_ylim(bottom=min([0, *values]))
    axes.grid(axis="y", alpha=0.25)
    spread = f"from {min(values):.4g} to {max(values):.4g}" if values else "with no values"
    return Picture(axes, f"{title}. {y}, {spread}; {missing(points)} samples are missing.")


@dataclass(frozen=True, repr=False)
class Illustrated:
    """Text and then figures, each an output of its own. A PNG inside the HTML would differ between machines."""

    text: View
    figures: Sequence[Picture]

    def __repr__(self) -> str:
        return "\n".join(map(repr, [self.text, *self.figures]))

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self.text, *self.figures)


def report(run: Run) -> Illustrated:
    """An investigation's report, with plots of the evidence on timing."""
    tones = {"Hypothesis": "good" if run.decision == "answer" else "warn", "Unknowns": "warn"}
    lines = [Row("Question", run.text)]
    for title, items in sections(run.result()).items():
        name, _, about = title.removesuffix(")").partition(" (")
        said = "\n".join(filter(None, [about, *(f"• {item}" for item in items)]))
        lines.append(Row(name.replace("Observations", "Observed"), said, tone=tones.get(name, "plain")))
    text = rows(lines, f"decision: {run.decision} · model: {run.model} · stop: {run.stop}")
    return Illustrated(text, plots(run))


def plots(run: Run) -> list[Picture]:
    figures = []
    for id, result in run.evidence.items():
        if result["kind"] == "metrics" and result["found"] and result["rows"]:
            row = result["rows"][0]
            if result["name"] == "latency" or "rise" in row:
                shaded = [seconds(time) for time in row["rise"]["during"]] if "rise" in row else []
                name, stretch = row["metric"] if result["name"] == "changed" else id, "the shaded" if shaded else "no"
                title = f"{name}: {stretch} stretch stands out"
                label = f"{'value' if result['name'] == 'changed' else result['name']} ({row['unit'] or 'no unit'})"
                figures.append(series_plot(row["points"], title, label, shaded))
        elif result.get("example"):
            which = "slow request" if result.get("suspects") else "request"
            figures.append(_waterfall(result["example"][:25], f"{id}: a typical {which}"))
    return figures


def _waterfall(bars: Sequence[Mapping[str, Any]], title: str) -> Picture:
    axes = canvas(_literal(title), "Milliseconds after the request began", "", height=1.3 + 0.24 * len(bars))
    colours = dict(zip(dict.fromkeys(bar["service"] for bar in bars), COLOURS, strict=False))
    widths, starts = [bar["ms"] for bar in bars], [bar["start_ms"] for bar in bars]
    drawn = axes.barh(range(len(bars)), widths, 0.7, starts, color=[colours.get(b["service"], GREY) for b in bars])
    axes.bar_label(drawn, [f"{ms:,.0f}" for ms in widths], padding=3, fontsize=8)
    names = [_literal(f"{bar['service']}: {bar['operation']}"[:40]) for bar in bars]
    axes.set_yticks(range(len(bars)), names, fontsize=9)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    most = max(bars, key=lambda bar: bar["self_ms"])
    held = f"{most['operation']} has the most self time, {most['self_ms']:,.0f} ms"
    return Picture(axes, f"{title}. A waterfall of {len(bars)} spans over {bars[0]['ms']:,.0f} ms; {held}.")


def _literal(text: str) -> str:
    """Matplotlib reads what lies between two dollar signs as a formula."""
    return text.replace("$", r"\$")
