"""Bring a learner's folder up to date. A file is replaced in one step, and only once its old copy is safe."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from course.classroom import lab
from course.classroom.answers import Work, carried
from course.classroom.editions import Edition, Notebook, digest, edition_of, handout, load, released, stamped
from course.classroom.moves import lost_imports
from course.settings import CourseError


@dataclass(frozen=True)
class Change:
    file: str
    old: Path | None = None
    answers: list[str] = field(default_factory=list)  # Those that were carried over.
    notes: list[str] = field(default_factory=list)  # What the learner has to see to.
    fault: str = ""  # Why the file was left alone.


def outdated(folder: Path) -> list[str]:
    """The files that the course has changed since they were copied. The learner's own changes do not count."""
    folder = lab.theirs(folder)
    names = list(_outdated_files(folder))
    for name, lesson in _lessons().items():
        with suppress(CourseError):  # Whether a damaged notebook is out of date cannot be told.
            if _to_replace(folder / name, lesson):
                names.append(name)
    return names


def update(folder: Path) -> Iterator[Change]:
    """Update each outdated file in turn. If it is interrupted, running it again finishes the job."""
    folder, lessons = lab.theirs(folder), _lessons()
    homes = {name: file for file, each in lessons.items() for name in each["metadata"]["course"]["exercises"]}
    for name, lesson in lessons.items():
        try:
            copies = _to_replace(folder / name, lesson)
        except CourseError as error:
            yield Change(name, fault=str(error))
            continue
        if copies:
            yield _update_lesson(folder / name, lesson, copies, homes)
    given = lab.handed_out(folder)
    for name, content in _outdated_files(folder).items():
        target, old = folder / name, None
        if digest(target.read_bytes()) not in (given.get(name), digest(content)):
            old = _keep(target)
        lab.write(target, content)
        lab.note_handed_out(folder, given := given | {name: digest(content)})
        yield Change(name, old)


def _lessons() -> dict[str, Notebook]:
    return {name: handout(source) for name, source in lab.originals().items() if source.suffix == ".ipynb"}


def _outdated_files(folder: Path) -> dict[str, bytes]:
    """The new content of each picture, or the glossary, that is not what the learner was given."""
    given = lab.handed_out(folder)
    ours = {name: source.read_bytes() for name, source in lab.originals().items() if source.suffix != ".ipynb"}
    return {name: new for name, new in ours.items() if (folder / name).is_file() and given.get(name) != digest(new)}


def _to_replace(target: Path, lesson: Notebook) -> dict[Path, Work]:
    """The learner's copy of a lesson, and any under a name that it used to have. Nothing if all is up to date."""
    copies: dict[Path, tuple[Notebook, Edition | None]] = {}
    if os.path.lexists(target):
        notebook = load(target)
        copies[target] = notebook, edition_of(notebook, lesson) or released().get(target.name)
    for path in sorted(target.parent.glob(f"{target.name[:2]}_*.ipynb")):
        if path.name not in lab.originals():
            with suppress(CourseError):
                edition = edition_of(notebook := load(path), lesson)
                if edition and edition.file == path.name:  # Otherwise it is an old copy, or one that they made.
                    copies[path] = notebook, edition
    works = {path: Work(*copy) for path, copy in copies.items()}
    changed = any(edition != stamped(lesson) for _, edition in copies.values())
    return works if changed or any(work.has_old_imports for work in works.values()) else {}


def _update_lesson(target: Path, lesson: Notebook, copies: dict[Path, Work], homes: dict[str, str]) -> Change:
    """`homes` has the lesson that each exercise is in now."""
    had = {name for work in copies.values() for name in work.exercises}
    arrivals = {name for name, file in homes.items() if file == target.name} - had
    notebook, answers = carried(lesson, [*copies.values(), *_elsewhere(target.parent, arrivals)])
    kept = {path: _keep(path) for path in copies}
    lab.write(target, lab.encoded(notebook))
    for path in copies.keys() - {target}:
        path.unlink()
    notes = []
    for path, work in copies.items():
        for name in work.exercises:
            if name not in answers and work.cell_of(name) is not None:
                fate = f"has moved to {homes[name]}" if name in homes else "is gone"
                notes.append(f"The exercise {name} {fate}. Your answer is still in {kept[path]}.")
    for name, code in answers.items():
        notes += [f"Your {name} imports {lost}, which the course no longer has." for lost in lost_imports(code)]
    return Change(target.name, list(kept.values())[-1], list(answers), notes)


def _elsewhere(folder: Path, arrivals: set[str]) -> Iterator[Work]:
    """The other lessons' copies that have exercises which moved here. They may be old copies by now."""
    for path in sorted(folder.glob("[0-9][0-9]_*.ipynb"), reverse=True) if arrivals else ():
        with suppress(CourseError):
            notebook = load(path)
            edition = stamped(notebook) or released().get(f"{path.name.partition('.')[0]}.ipynb")
            if edition and arrivals & set(edition.exercises):
                yield Work(notebook, edition)


def _keep(path: Path) -> Path:
    """Copy a file to the first free name beside it, unless an interrupted update has done so already."""
    content = path.read_bytes()
    names = lab.old_names(path)
    old = next(each for each in names if not os.path.lexists(each) or (each.is_file() and each.read_bytes() == content))
    if not old.exists():
        lab.write(old, content)
    return old
