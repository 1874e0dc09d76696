"""The next day: which lesson to open, and what a saved notebook says while Python has not yet run it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from course.classroom import lab, progress, views
from course.classroom.editions import load, stamped
from course.settings import CourseError

RUN_ALL = "Python starts afresh each time, so choose Run > Run All Cells before you go on."
WIDGET = "application/vnd.jupyter.widget-view+json"
REMINDER = views.notice("These outputs were saved earlier.", RUN_ALL, "warn")


def last_lesson(folder: Path) -> str:
    """The lesson that was last saved with a cell run, or last checked. Empty if the learner has not begun."""
    worked = [(0.0, "")]
    names = [name for name in lab.originals() if name.endswith(".ipynb")]
    for name in names:
        with suppress(CourseError):
            if any(cell.get("execution_count") for cell in load(folder / name)["cells"]):
                worked.append(((folder / name).stat().st_mtime, name))
    record = progress.files(folder)[0]
    with suppress(CourseError, OSError):
        for number, _, _ in list(progress.results(record))[-1:]:
            worked += [(record.stat().st_mtime, name) for name in names if name.startswith(f"{number:02}_")]
    return max(worked)[1]


def before_save(model: dict[str, Any], **_: Any) -> None:
    """JupyterLab calls this on what it is about to write. The notebook on the screen is not changed.

    A widget dies with its kernel, so only its text is saved, which says to run the cell. The first cell's output gets a
    reminder, which running that cell removes.
    """
    if model.get("type") != "notebook" or not stamped(model["content"]):
        return
    cells = [cell for cell in model["content"]["cells"] if cell["cell_type"] == "code"]
    for cell in cells:
        cell["outputs"] = [each for each in cell["outputs"] if "course_reminder" not in each.get("metadata", {})]
        for output in cell["outputs"]:
            output.get("data", {}).pop(WIDGET, None)
    if any(cell["execution_count"] for cell in cells):
        data = {"text/plain": REMINDER.text, "text/html": REMINDER._repr_html_()}
        cells[0]["outputs"].insert(0, {"output_type": "display_data", "data": data, "metadata": {"course_reminder": 1}})
