"""One look for every figure: a white card that reads in either theme, labelled axes, and alt text."""

import base64
import io
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

BLUE, ORANGE, GREEN, RED, GREY = "#2f6fd0", "#d98a12", "#26935a", "#cf4436", "#7a8089"
COLOURS = (BLUE, ORANGE, GREEN, RED, GREY)


@dataclass(frozen=True, repr=False)
class Picture:
    """A figure and what it shows, in words. Tests read the plotted data from `axes`."""

    axes: Axes
    alt: str

    def __repr__(self) -> str:
        return f"[Figure: {self.alt}]"

    def _repr_png_(self) -> tuple[str, dict[str, Any]]:
        figure, png = self.axes.figure, io.BytesIO()
        assert isinstance(figure, Figure)
        for text in figure.findobj(Text):
            if "$" in text.get_text() and "\\mathdefault" not in text.get_text():  # Only a log axis has formulas.
                text.set_parse_math(False)
        figure.savefig(png, format="png", dpi=144, metadata={"Software": None})
        return base64.b64encode(png.getvalue()).decode(), {"alt": self.alt, "width": int(figure.get_figwidth() * 96)}


def canvas(title: str, x: str, y: str, height: float = 3.2) -> Axes:
    """Empty axes. The title states the figure's one point; the labels give the units."""
    figure = Figure(figsize=(7.2, height), layout="constrained", facecolor="white")
    # Over the axes, long labels on the left would push the title off the card.
    figure.suptitle(textwrap.fill(title, 72), x=0.01, ha="left", fontsize=11, fontweight="bold")
    axes = figure.add_subplot()
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def lines(
    xs: Sequence[float], series: Mapping[str, Sequence[float]], *, title: str, x: str, y: str, alt: str
) -> Picture:
    axes = canvas(title, x, y)
    for colour, (label, ys) in zip(COLOURS, series.items(), strict=False):
        axes.plot(xs, ys, label=label, color=colour, linewidth=2)
    axes.grid(axis="y", alpha=0.25)
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.legend(frameon=False)
    return Picture(axes, alt)


def bars(
    labels: Sequence[str], series: Mapping[str, Sequence[float]], *, title: str, x: str, y: str, alt: str
) -> Picture:
    """Horizontal bars, grouped by label, each with its value."""
    axes, width = canvas(title, x, y, height=1.4 + 0.3 * len(labels) * len(series)), 0.8 / len(series)
    for n, (label, values) in enumerate(series.items()):
        drawn = axes.barh([i + n * width for i in range(len(labels))], values, width, label=label, color=COLOURS[n])
        axes.bar_label(drawn, fmt="{:,.10g}", padding=3, fontsize=9)
    axes.set_yticks([i + 0.4 - width / 2 for i in range(len(labels))], labels, parse_math=False)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    if len(series) > 1:
        axes.figure.legend(frameon=False, loc="outside lower center", ncols=len(series))
    return Picture(axes, alt)
