"""Give a learner their own copies of the lessons, and open JupyterLab on them. The tested notebooks stay untouched."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from course.settings import ROOT, CourseError, file_setting

LESSONS = ROOT / "notebooks"
OFFLINE = [  # Left alone, JupyterLab fetches its news, looks for an update, and lists extensions from the internet.
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


def copy_lessons(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the lessons, without outputs, and their pictures. Returns the files copied, and those already there."""
    first_lesson()
    folder = _theirs(folder)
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


def set_aside(folder: Path, number: int) -> tuple[str, Path | None]:
    """Rename the learner's copy of a lesson, so that a fresh one can be made. Returns its name, and where it went."""
    source = next(LESSONS.glob(f"{number:02}_*.ipynb"), None)
    if source is None:
        raise CourseError(f"There is no lesson {number:02}.")
    mine = _theirs(folder) / source.name
    if not os.path.lexists(mine):
        return source.name, None
    names = (mine.with_name(f"{mine.stem}.old-{n}.ipynb") for n in count(1))
    return source.name, mine.rename(next(name for name in names if not os.path.lexists(name)))


def first_lesson() -> str:
    if first := min((path.name for path in LESSONS.glob("*.ipynb")), default=""):
        return first
    raise CourseError(f"There are no lessons in {LESSONS}. Install the course again.")


def open_lab(folder: Path, arguments: Sequence[str] = (), lesson: str = "") -> int:
    """Run this interpreter's JupyterLab on a lesson, or the first, until it is stopped, and return its exit code."""
    if find_spec("jupyterlab") is None:
        raise CourseError("JupyterLab is not installed. Run: pip install jupyterlab")
    ours = [f"--LabApp.default_url=/lab/tree/{lesson or first_lesson()}", *OFFLINE]
    given = {argument.partition("=")[0] for argument in arguments}  # JupyterLab refuses an option that comes twice.
    command = [sys.executable, "-m", "jupyterlab", *(each for each in ours if each.partition("=")[0] not in given)]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in arguments:
        command.append("--allow-root")  # In a container, root is often the only user.
    # `!course ...` in a cell must find this installation, even when its environment was never activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    settings = {**os.environ, "PATH": path}
    for name in ("COURSE_RECORD", "COURSE_REPLAY"):  # They were typed in this folder, and kernels run in another.
        if file := file_setting(name):
            settings[name] = str(file.absolute())
    with subprocess.Popen([*command, *arguments], cwd=folder.expanduser(), env=settings) as server:
        while True:
            with suppress(KeyboardInterrupt):  # JupyterLab gets the Ctrl-C too, and asks before it stops any kernel.
                return server.wait()


def _theirs(folder: Path) -> Path:
    folder = folder.expanduser()
    if folder.resolve().is_relative_to(LESSONS.resolve()):
        raise CourseError(f"{folder} is where the course keeps its own lessons. Choose another folder.")
    return folder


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
