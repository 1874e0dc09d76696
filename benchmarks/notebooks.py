"""The time that nbval takes for every lesson, against as many empty notebooks: `python benchmarks/notebooks.py`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat

LESSONS = Path(__file__).parents[1] / "notebooks"


def seconds(folder: Path, home: str) -> float:
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", "-p", "no:cacheprovider", "."]
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, env={**os.environ, "COURSE_HOME": home}, capture_output=True, check=True)
    return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for lesson in LESSONS.glob("*.ipynb"):
            one_cell = [nbformat.v4.new_code_cell("pass", execution_count=1)]
            nbformat.write(nbformat.v4.new_notebook(cells=one_cell), Path(scratch, lesson.name))
        empty, real = seconds(Path(scratch), scratch), seconds(LESSONS, scratch)
    print(f"lessons {real:.1f} s, empty {empty:.1f} s, ratio {real / empty:.2f}")
