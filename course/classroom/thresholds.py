"""See two kinds of question against one threshold. Lesson 10 uses both."""

from collections.abc import Sequence

from course.classroom import views
from course.classroom.plots import BLUE, GREY, ORANGE, Picture, canvas
from course.classroom.widgets import Panel, slider


def strips(
    answerable: Sequence[float], unanswerable: Sequence[float], threshold: float, *, title: str, x: str, alt: str
) -> Picture:
    """One dot for each question, in two rows, with the threshold drawn through both."""
    axes = canvas(title, x, "kind of question", height=2.6)
    for row, (scores, colour) in enumerate([(unanswerable, ORANGE), (answerable, BLUE)]):
        heights = [row + (n % 5 - 2) * 0.09 for n in range(len(scores))]  # Staggered, so that equal scores all show.
        axes.scatter(sorted(scores), heights, color=colour, alpha=0.8, s=26, linewidths=0)
    axes.axvline(threshold, color=GREY, linestyle="--")
    for words, side, shift in ("refused", "right", -5), ("answered", "left", 5):
        axes.annotate(words, (threshold, 1.45), (shift, 0), textcoords="offset points", ha=side, fontsize=9)
    axes.set_yticks([0, 1], ["unanswerable", "answerable"])
    axes.set_ylim(-0.5, 1.7)
    return Picture(axes, alt)


def threshold_slider(answerable: Sequence[float], unanswerable: Sequence[float], start: float) -> Panel:
    """The same picture, with a threshold that moves."""

    def draw(threshold: float) -> views.View:
        lost, wrong = sum(s < threshold for s in answerable), sum(s >= threshold for s in unanswerable)
        said = f"{lost} answerable refused, {wrong} unanswerable answered"
        png, about = strips(answerable, unanswerable, threshold, title=said, x="score", alt=said)._repr_png_()
        size = f"width:{about['width']}px;max-width:100%"
        return views.View(said, f'<img alt="{said}" style="{size}" src="data:image/png;base64,{png}">')

    control = slider("threshold", start, 0, max(*answerable, *unanswerable) + 1, 0.25)
    control.continuous_update = False  # Drawing is slower than dragging.
    return Panel("slide the threshold", draw, threshold=control)
