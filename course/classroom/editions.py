"""Tell which edition of a lesson a learner's notebook was copied from, whatever they have typed in it since."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from course.settings import CourseError

FORMAT = 1  # Of the stamp, which is `course` in a copy's metadata.
Notebook = dict[str, Any]


@dataclass(frozen=True)
class Edition:
    """A lesson as it was handed out. It is worked out from the text, so nobody has to remember to raise a number."""

    file: str
    exercises: tuple[str, ...]
    cells: tuple[str, ...]  # A digest of each. A cell that has none of these digests is the learner's work.

    def stamp(self) -> dict[str, Any]:
        return {"format": FORMAT, "file": self.file, "exercises": list(self.exercises), "cells": " ".join(self.cells)}


def digest(content: bytes) -> str:
    """Blind to line endings, which git may change on Windows, and to a stray blank line."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n").strip()).hexdigest()[:10]


def text(cell: dict[str, Any]) -> str:
    return "".join(cell.get("source") or "").encode(errors="replace").decode()


def load(path: Path) -> Notebook:
    """Read a notebook, or raise a CourseError whose message completes "It was left alone: ..."."""
    try:
        notebook: Notebook = json.loads(path.read_bytes())
        for part in (notebook, *notebook["cells"]):
            part["metadata"] = dict(part.get("metadata") or {})
        for cell in notebook["cells"]:
            cell.update(cell_type=cell.get("cell_type"), source=text(cell).splitlines(keepends=True))
    except OSError as error:
        raise CourseError(f"it cannot be read ({error.strerror})") from error
    except (ValueError, RecursionError) as error:
        raise CourseError(f"it is corrupt ({error})") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise CourseError("it is corrupt (JSON, but not a notebook)") from error
    with suppress(KeyError, TypeError):
        if notebook["metadata"]["course"]["format"] > FORMAT:
            raise CourseError("it was written by a newer version of the course")
    return notebook


def handout(source: Path) -> Notebook:
    """One of the course's own lessons as a learner gets it: stamped, and with no outputs."""
    try:
        notebook = load(source)
    except CourseError as error:
        raise CourseError(f"Cannot use the lesson {source}: {error}.") from error
    cells = notebook["cells"]
    for cell in cells:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
            cell["metadata"].pop("execution", None)
        else:  # JupyterLab cannot look above the learner's folder, so the manual is handed out inside it.
            cell["source"] = [line.replace("](../docs/", "](docs/") for line in cell["source"]]
    exercises = tuple(cell["metadata"]["exercise"] for cell in cells if "exercise" in cell["metadata"])
    notebook["metadata"].pop("widgets", None)
    notebook["metadata"]["course"] = Edition(source.name, exercises, _digests(notebook)).stamp()
    return notebook


def stamped(notebook: Notebook) -> Edition | None:
    """The edition that a notebook's stamp names. A stamp that makes no sense counts as none."""
    with suppress(KeyError, TypeError, AttributeError):
        return _edition(notebook["metadata"]["course"])
    return None


def edition_of(notebook: Notebook, lesson: Notebook) -> Edition | None:
    """The edition of `lesson`, a handout, that a notebook came from. None for a notebook made from scratch."""
    if edition := stamped(notebook):
        return edition
    # With no stamp it is from 0.1.0, or was taken straight from notebooks/. Its untouched cells tell which.
    current, have = _edition(lesson["metadata"]["course"]), set(_digests(notebook))
    known = [*(each for each in released().values() if each.file[:2] == current.file[:2]), current]
    best = max(known, key=lambda each: (len(have & set(each.cells)), -len(set(each.cells) - have)))
    return best if len(have & set(best.cells)) >= min(3, len(set(best.cells))) else None


def released() -> dict[str, Edition]:
    """The lessons of 0.1.0, by file name. Its copies carry no stamp, so the stamps are kept here."""
    return {each["file"]: _edition(each) for each in _first_release()["lessons"]}


def released_files() -> dict[str, str]:
    """The digests of the pictures and the glossary of 0.1.0."""
    return dict(_first_release()["files"])


@cache
def _first_release() -> Any:
    return json.loads(Path(__file__).with_name("first_release.json").read_bytes())


def _edition(stamp: Any) -> Edition:
    return Edition(str(stamp["file"]), tuple(map(str, stamp["exercises"])), tuple(stamp["cells"].split()))


def _digests(notebook: Notebook) -> tuple[str, ...]:
    return tuple(digest(text(cell).encode()) for cell in notebook["cells"])
