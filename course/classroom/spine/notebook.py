"""After each cell of a lesson: save a part that the cell defined, and say which parts the cell borrowed."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from course.classroom import views
from course.classroom.checks import Exercise, judge
from course.classroom.spine.parts import FOLDER, PARTS, chosen
from course.classroom.statements import statements
from course.settings import CourseError

JOBS = {"loan_job": "loans.py"}  # Exercises that are saved too, and are no part of the agent itself.
MOST_NAMED = 5
USED: dict[str, str] = {}  # The parts that the running cell has used, each with why it was not the learner's.


def folder() -> Path:
    """Beside the notebook, since a kernel starts in its notebook's folder."""
    return Path(FOLDER).absolute()


class AfterEachCell:
    def __init__(self, shell: Any, lesson: int, exercises: Callable[[], Mapping[str, Exercise]]) -> None:
        self.shell, self.lesson, self.exercises = shell, lesson, exercises
        self.files = {part.name: part.file for part in PARTS.values() if part.lesson == lesson}
        self.files |= JOBS if lesson == 19 else {}

    def install(self) -> None:
        """Once, however often the lesson's first cell is run."""
        for earlier in self.shell.events.callbacks["post_run_cell"][:]:
            if isinstance(earlier, AfterEachCell):
                self.shell.events.unregister("post_run_cell", earlier)
        self.shell.events.register("post_run_cell", self)

    def __call__(self, ran: Any) -> None:
        from IPython.display import display

        if note := borrowing():
            display(note)
        cell = ran.info.raw_cell if ran and ran.success else ""
        defined = {name for each in statements(cell) if "def " in each.code for name in each.sets}
        for name in sorted(name for name in self.files if name in defined or self.is_built_on(name, defined)):
            if judge(self.exercises()[name], self.shell.user_ns[name]).status != "not attempted":
                display(self.save(name))

    def is_built_on(self, name: str, functions: set[str]) -> bool:
        """A job's file holds a copy of each function that the job uses, so it is saved again when one changes."""
        from course.classroom.spine.saving import source

        cells = self.shell.history_manager.input_hist_raw
        if not (functions and name in JOBS and name in self.shell.user_ns and f"def {name}(" in "".join(cells)):
            return False
        return any(each.sets & functions for each in statements(source(name, cells)))

    def save(self, name: str) -> views.View:
        from course.classroom.spine.saving import save

        try:
            said = save(name, self.shell.history_manager.input_hist_raw, folder() / self.files[name], self.lesson)
        except CourseError as error:
            return views.notice("Not saved.", str(error), "bad")
        if name in PARTS and (fault := chosen(folder(), name)[1]):
            return views.notice(said, f"Your agent will borrow ours for now, because {fault}", "warn")
        use = "Your agent uses it from now on." if name in PARTS else f"A terminal runs it: python -m {FOLDER} --help"
        return views.notice(said, use, "good")


def borrowing() -> views.View | None:
    """Whose parts have been used since this was last asked."""
    used = {name: USED.pop(name) for name in PARTS if name in USED}
    if not used:
        return None
    own, borrowed = [name for name in used if not used[name]], [name for name in used if used[name]]
    said = [f"Your own parts ran: {', '.join(own)}."] if own else []
    which = ", ".join(borrowed) if len(borrowed) <= MOST_NAMED else f"{len(borrowed)} parts"
    said += [f"Your agent borrowed {which} from us for this."] if borrowed else []
    said += [f"Your {fault}" for fault in used.values() if fault not in ("", "missing")]
    return views.rows([], " ".join(said))
