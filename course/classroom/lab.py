"""Give a learner their own copies of the lessons, and open JupyterLab on them. The tested notebooks stay untouched."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

from course.classroom.editions import FORMAT, digest, handout, released_files
from course.classroom.spine.parts import WIRING
from course.settings import ROOT, CourseError, file_setting

LESSONS = ROOT / "notebooks"
RECORD = ".handed-out.json"
CONFIG = Path(__file__).with_name("jupyter")  # Defaults: no question about news, and Markdown opens as a page.
COMFORTS = [
    "--FileContentsManager.pre_save_hook=course.classroom.resuming.before_save",
    "--LabApp.custom_css=True",
    f"--ServerApp.tornado_settings=static_custom_path={CONFIG}",
]
OFFLINE = [  # Left alone, JupyterLab fetches its news, looks for an update, and lists extensions from the internet.
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


def own_folder() -> Path:
    """The learner's folder, unless they name one: the course that the working folder is in, or else my-course."""
    here = Path.cwd()
    for depth, folder in enumerate([here, *here.parents]):
        from_first_release = (folder / "pictures").is_dir() and (folder / "00_start_here.ipynb").is_file()
        if (folder / RECORD).is_file() or from_first_release:
            return Path(*[".."] * depth)
        if (here / "my-course").is_dir():
            break
    return Path("my-course")


def copy_lessons(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the lessons, without outputs, and what they link to. Returns the files copied, and those already there."""
    folder = theirs(folder)
    copied, kept, given = list[Path](), list[Path](), handed_out(folder)
    for name, source in originals().items():
        if os.path.lexists(target := folder / name):
            kept.append(target)
            continue
        write(target, encoded(handout(source)) if source.suffix == ".ipynb" else source.read_bytes())
        copied.append(target)
        if source.suffix != ".ipynb":
            note_handed_out(folder, given := given | {name: digest(source.read_bytes())})
    return copied, kept


def originals() -> dict[str, Path]:
    """The lessons, pictures, glossary, manual and the agent's wiring, by their paths within the learner's folder."""
    first_lesson()
    files = {path.relative_to(LESSONS): path for path in sorted(LESSONS.rglob("*")) if not path.is_dir()}
    files |= {Path("docs", path.name): path for path in sorted(LESSONS.parent.glob("docs/*.*"))}
    shown = {name: path for name, path in files.items() if not any(p.startswith((".", "__")) for p in name.parts)}
    shown = {name: path for name, path in shown.items() if name.parts[0] != WIRING.name}  # Left by a trial run.
    shown |= {Path(WIRING.name, path.name): path for path in sorted(WIRING.glob("*.py"))}
    return {name.as_posix(): path for name, path in shown.items()}


def handed_out(folder: Path) -> dict[str, str]:
    """The digest that each picture and page had when it was copied. A notebook has its stamp instead."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        return released_files() | dict(json.loads((folder / RECORD).read_bytes())["files"])
    return released_files()


def note_handed_out(folder: Path, files: dict[str, str]) -> None:
    write(folder / RECORD, encoded({"format": FORMAT, "files": files}))


def set_aside(folder: Path, number: int) -> tuple[str, Path | None]:
    """Rename the learner's copy of a lesson, so that a fresh one can be made. Returns its name, and where it went."""
    source = next(LESSONS.glob(f"{number:02}_*.ipynb"), None)
    if source is None:
        raise CourseError(f"There is no lesson {number:02}.")
    mine = theirs(folder) / source.name
    if not os.path.lexists(mine):
        return source.name, None
    return source.name, mine.rename(next(name for name in old_names(mine) if not os.path.lexists(name)))


def old_names(path: Path) -> Iterator[Path]:
    return (path.with_name(f"{path.stem}.old-{n}{path.suffix}") for n in count(1))


def first_lesson() -> str:
    if first := min((path.name for path in LESSONS.glob("*.ipynb")), default=""):
        return first
    raise CourseError(f"There are no lessons in {LESSONS}. Install the course again.")


def open_lab(folder: Path, arguments: Sequence[str] = (), lesson: str = "") -> int:
    """Run this interpreter's JupyterLab on a lesson, or the first, until it is stopped, and return its exit code."""
    if find_spec("jupyterlab") is None:
        raise CourseError("JupyterLab is not installed. Run: pip install jupyterlab")
    ours = [f"--LabApp.default_url=/lab/tree/{lesson or first_lesson()}", *OFFLINE, *COMFORTS]
    given = {argument.partition("=")[0] for argument in arguments}  # JupyterLab refuses an option that comes twice.
    command = [sys.executable, "-m", "jupyterlab", *(each for each in ours if each.partition("=")[0] not in given)]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in arguments:
        command.append("--allow-root")  # In a container, root is often the only user.
    # `!course ...` in a cell must find this installation, even when its environment was never activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    config = os.pathsep.join(filter(None, [os.environ.get("JUPYTER_CONFIG_PATH"), str(CONFIG)]))
    settings = {**os.environ, "PATH": path, "JUPYTER_CONFIG_PATH": config}
    for name in ("COURSE_RECORD", "COURSE_REPLAY"):  # They were typed in this folder, and kernels run in another.
        if file := file_setting(name):
            settings[name] = str(file.absolute())
    with subprocess.Popen([*command, *arguments], cwd=folder.expanduser(), env=settings) as server:
        while True:
            with suppress(KeyboardInterrupt):  # JupyterLab gets the Ctrl-C too, and asks before it stops any kernel.
                return server.wait()


def theirs(folder: Path) -> Path:
    folder = folder.expanduser()
    if folder.resolve().is_relative_to(LESSONS.resolve()):
        raise CourseError(f"{folder} is where the course keeps its own lessons. Choose another folder.")
    return folder


def encoded(value: dict[str, Any]) -> bytes:
    return f"{json.dumps(value, indent=1, ensure_ascii=False)}\n".encode()


def write(target: Path, content: bytes) -> None:
    """All or nothing. Half a lesson would pass for the learner's own next time, and never be replaced."""
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CourseError(f"Cannot write {target}: {error.strerror}.") from error
