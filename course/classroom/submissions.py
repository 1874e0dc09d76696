"""Find the notebooks in a learner's folder, and tell which lesson each one is."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

MAX_BYTES = 100_000_000
MAX_DEPTH = 6  # Folders below the learner's own.


@dataclass(frozen=True)
class Submission:
    file: str  # Its path within the learner's folder.
    lesson: int | None
    cells: tuple[str, ...] = ()  # Only the code. Outputs, tags and the choice of kernel are left behind.
    unreadable: str = ""


def submissions(folder: Path, exercises: Mapping[int, Sequence[str]]) -> Iterator[Submission]:
    """Every notebook in the folder. `exercises` has the names of each lesson's exercises."""
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        folders[:] = sorted(filter(visible, folders)) if len(here.relative_to(folder).parts) < MAX_DEPTH else []
        for name in sorted(filter(visible, files)):
            if not name.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt")):  # Browsers add those on download.
                continue
            cells, unreadable = _read(here / name)
            lesson = _lesson(name, "\n".join(cells), exercises)
            yield Submission((here / name).relative_to(folder).as_posix(), lesson, cells, unreadable)


def visible(name: str) -> bool:
    """Leaves out checkpoints, virtual environments and what a Mac adds to an archive."""
    return not name.startswith(".") and name not in ("__MACOSX", "__pycache__", "site-packages", "venv")


def defines(code: str, name: str) -> bool:
    return bool(re.search(rf"^[ \t]*def +{name}\b", code, re.MULTILINE))


def _read(path: Path) -> tuple[tuple[str, ...], str]:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            return (), f"it is not a file of at most {MAX_BYTES // 1_000_000} MB"
        cells = json.loads(path.read_bytes())["cells"]
        code = ("".join(cell.get("source") or "") for cell in cells if cell.get("cell_type") == "code")
        return tuple(text.encode(errors="replace").decode() for text in code), ""
    except OSError as error:
        return (), f"it cannot be read ({error.strerror})"
    except (ValueError, RecursionError) as error:
        return (), f"it is corrupt ({error})"
    except (KeyError, TypeError, AttributeError):
        return (), "it is corrupt (JSON, but not a notebook)"


def _lesson(name: str, code: str, exercises: Mapping[int, Sequence[str]]) -> int | None:
    """By its `Lesson(4)`; or else by the exercises that it defines; or else by the number in its name."""
    if (said := re.search(r"^[^#\n]*\bLesson\((\d\d?)\)", code, re.MULTILINE)) and int(said[1]) in exercises:
        return int(said[1])
    numbers = [int(digits) for digits in re.findall(r"(?<!\d)\d\d(?!\d)", name)]
    signs = {n: (sum(defines(code, each) for each in names), n in numbers) for n, names in exercises.items()}
    best = max(signs, key=signs.__getitem__)
    return best if any(signs[best]) else None
