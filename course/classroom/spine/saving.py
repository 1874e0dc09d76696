"""Save an exercise's function as a file of the learner's agent, without ever losing an edit that they made there."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from course.classroom import lab
from course.classroom.answers import Work
from course.classroom.editions import digest
from course.classroom.spine.parts import WIRING
from course.classroom.statements import parse, statements

_HEADER = "# Saved from lesson {lesson:02} [{digest}]. Edit it freely: no cell will lose your edits.\n"


def source(name: str, cells: Sequence[str]) -> str:
    """The function, below the imports and helpers that it takes from these cells, each as it was last defined."""
    defining = [each.code for cell in cells for each in statements(cell) if name in each.sets]
    newest = ([each for each in defining if parse(each)] or defining)[-1]  # A cell with a syntax error never ran.
    code = [{"cell_type": "code", "metadata": {}, "source": each} for each in [*cells, newest]]
    return Work({"metadata": {}, "cells": code}, None).standalone(name)


def save(name: str, cells: Sequence[str], path: Path, lesson: int) -> str:
    """Write the function's `source` to its file. Returns what happened."""
    code, shown = f"{source(name, cells)}\n".encode(), f"{path.parent.name}/{path.name}"
    for wiring in WIRING.glob("*.py"):
        if not os.path.lexists(path.parent / wiring.name):
            lab.write(path.parent / wiring.name, wiring.read_bytes())

    kept = ""
    if path.is_file():
        header, _, body = path.read_bytes().partition(b"\n")
        as_saved = "".join(re.findall(r"\[(\w+)\]", header.decode(errors="replace"))[:1])
        if digest(body) != as_saved:  # They have edited the file.
            if digest(code) == as_saved:
                return f"You have edited {shown}, and this cell is as it was, so the file stays as you left it."
            old = path.rename(next(each for each in lab.old_names(path) if not os.path.lexists(each)))
            kept = f" You had edited that file, so your version is kept as {old.name}."
    lab.write(path, _HEADER.format(lesson=lesson, digest=digest(code)).encode() + code)
    return f"Saved {name} as {shown}.{kept}"
