"""Run the lessons and save their outputs: `python scripts/refresh.py [NUMBER ...]`. With no number, all of them."""

import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat

from course.classroom import Lesson
from course.classroom.notebooks import execute, lessons, read


def refresh(lesson: Lesson) -> str:
    notebook = execute(read(lesson.notebook))
    # Drop what differs from one machine or run to the next, so that a diff shows only what really changed.
    notebook.metadata = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python"},
    }
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    lesson.notebook.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")
    return lesson.notebook.name


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        for name in pool.map(refresh, [Lesson(int(number)) for number in sys.argv[1:]] or lessons()):
            print("refreshed", name)
