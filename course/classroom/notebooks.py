"""Read the lessons as files, and run one in a fresh kernel."""

import os
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from course.classroom.lesson import Lesson
from course.settings import ROOT


def lessons() -> list[Lesson]:
    return [Lesson(int(path.name[:2])) for path in sorted((ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))]


def read(path: Path) -> Any:
    return nbformat.read(path, as_version=4)


def with_solutions(lesson: Lesson) -> Any:
    """The lesson's notebook with each stub, a cell whose metadata names its `exercise`, replaced by the answer."""
    notebook = read(lesson.notebook)
    for cell in notebook.cells:
        if name := cell.metadata.get("exercise"):
            cell.source = lesson.solution_source(name)
    return notebook


def execute(notebook: Any) -> Any:
    """Run every cell, offline and in a scratch folder. Raises at the first cell that fails."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        settings = {**os.environ, "USE_REAL_MODEL": "0", "COURSE_HOME": str(Path(folder, ".course"))}
        client = NotebookClient(notebook, record_timing=False, store_widget_state=False, coalesce_streams=True)
        return client.execute(cwd=folder, env=settings)
