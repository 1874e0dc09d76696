"""Read the lessons as files, and run one in a fresh kernel."""

import os
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from course.classroom.lesson import Lesson, lessons

__all__ = ["client_for", "execute", "lessons", "read", "with_solutions"]


def read(path: Path) -> Any:
    return nbformat.read(path, as_version=4)


def with_solutions(lesson: Lesson) -> Any:
    """The lesson's notebook with each stub, a cell whose metadata names its `exercise`, replaced by the answer."""
    notebook = read(lesson.notebook)
    for cell in notebook.cells:
        if name := cell.metadata.get("exercise"):
            cell.source = lesson.solution_source(name)
    return notebook


def client_for(notebook: Any, **options: Any) -> NotebookClient:
    """A client whose kernel is this very Python, whatever the notebook names and whatever kernels the user has."""
    client = NotebookClient(notebook, record_timing=False, store_widget_state=False, **options)
    client.km = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    return client


def execute(notebook: Any) -> Any:
    """Run every cell, offline and in a scratch folder. Raises at the first cell that fails."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shell = {name: value for name, value in os.environ.items() if not name.startswith(("COURSE_", "LLM_"))}
        settings = {**shell, "USE_REAL_MODEL": "0", "COURSE_HOME": str(Path(folder, ".course"))}
        return client_for(notebook, coalesce_streams=True).execute(cwd=folder, env=settings)
