"""Give a learner their own copies of the lessons, and open JupyterLab on them. The tested notebooks stay untouched."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from course.settings import ROOT, CourseError

LESSONS = ROOT / "notebooks"


def copy_lessons(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the lessons, without outputs, and their pictures. Returns the files copied, and those already there."""
    first_lesson()
    folder = folder.expanduser()
    if folder.resolve().is_relative_to(LESSONS.resolve()):
        raise CourseError(f"{folder} is where the course keeps its own lessons. Choose another folder.")
    copied, kept = list[Path](), list[Path]()
    for source in sorted(LESSONS.rglob("*")):
        name = source.relative_to(LESSONS)
        if source.is_dir() or any(part.startswith((".", "__")) for part in name.parts):
            continue
        if os.path.lexists(target := folder / name):
            kept.append(target)
        else:
            _create(target, _cleared(source) if source.suffix == ".ipynb" else source.read_bytes())
            copied.append(target)
    return copied, kept


def first_lesson() -> str:
    if first := min((path.name for path in LESSONS.glob("*.ipynb")), default=""):
        return first
    raise CourseError(f"There are no lessons in {LESSONS}. Install the course again.")


def open_lab(folder: Path, arguments: Sequence[str] = ()) -> int:
    """Run this interpreter's JupyterLab on the first lesson until it is stopped, and return its exit code."""
    if find_spec("jupyterlab") is None:
        raise CourseError('JupyterLab is not installed. In the course\'s folder, run: pip install ".[lab]"')
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{first_lesson()}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in arguments:
        command.append("--allow-root")  # In a container, root is often the only user.
    # `!course ...` in a cell must find this installation, even when its environment was never activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    with subprocess.Popen([*command, *arguments], cwd=folder.expanduser(), env={**os.environ, "PATH": path}) as server:
        while True:
            with suppress(KeyboardInterrupt):  # JupyterLab gets the Ctrl-C too, and asks before it stops any kernel.
                return server.wait()


def _cleared(source: Path) -> bytes:
    notebook = json.loads(source.read_bytes())
    notebook["metadata"].pop("widgets", None)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
            cell["metadata"].pop("execution", None)
    return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode()


def _create(target: Path, content: bytes) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file = target.open("xb")
        try:
            with file:
                file.write(content)
        except BaseException:
            target.unlink()  # Half a lesson would pass for the learner's own next time, and never be replaced.
            raise
    except OSError as error:
        raise CourseError(f"Cannot write {target}: {error.strerror}.") from error
