"""The object that a notebook begins with. It says which model is on, and checks, hints at and reveals exercises."""

import ast
import importlib
import json
import os
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from course.classroom import progress, views
from course.classroom.checks import Answer, Exercise, judge
from course.classroom.spine.notebook import USED, AfterEachCell, folder
from course.classroom.spine.parts import FOLDER, Parts, agent_class
from course.settings import ROOT, CourseError, file_setting, home, use_real_model


class Lesson:
    def __init__(self, number: int) -> None:
        self.number = number
        if "IPython" in sys.modules:  # Otherwise this is no notebook, and a command should not wait for that import.
            views.install()

    def _watch_cells(self) -> None:
        from IPython.core.getipython import get_ipython

        if shell := get_ipython():
            AfterEachCell(shell, self.number, lambda: self.exercises).install()

    @property
    def notebook(self) -> Path:
        for path in (ROOT / "notebooks").glob(f"{self.number:02}_*.ipynb"):
            return path
        raise CourseError(f"There is no lesson {self.number:02}.")

    @property
    def exercises(self) -> dict[str, Exercise]:
        module = importlib.import_module(f"course.classroom.exercises.lesson{self.number:02}")
        return {each.name: each for each in vars(module).values() if isinstance(each, Exercise)}

    @property
    def stubs(self) -> list[str]:
        """The exercises' names, without the cost of importing their checks."""
        cells = json.loads(self.notebook.read_bytes())["cells"]
        return [cell["metadata"]["exercise"] for cell in cells if "exercise" in cell["metadata"]]

    def mode(self) -> views.View:
        """Say whether this notebook is offline or live. From then on, a cell that defines a part also saves it."""
        if "IPython" in sys.modules:
            self._watch_cells()
        if use_real_model():
            model = os.environ.get("LLM_MODEL") or "no model yet: set LLM_MODEL"
            return views.notice(f"Live ({model}).", "Cells send their text to this model and may cost money.", "warn")
        if recording := file_setting("COURSE_REPLAY"):
            return views.notice(f"Replay ({recording.name}).", "Replies are recorded. Nothing leaves this machine.")
        return views.notice("Offline.", "Replies are prepared or rule-based. Nothing leaves this machine.", "plain")

    def check(self, answer: Answer, as_if: str = "") -> views.View:
        """Test the learner's function on several inputs. With `as_if`, it is only a try at that exercise."""
        exercise = self._exercise(as_if or answer)
        result = judge(exercise, answer)
        if not as_if:
            progress.record(self.number, exercise.name, result.status)
        return views.verdict(exercise.name, result)

    def solved(self, answer: Answer, quiet: bool = False) -> bool:
        """For a cell that puts an answer to work, so that the notebook runs whether or not it has been solved."""
        exercise = self._exercise(answer)
        right = judge(exercise, answer).status == "right"
        if not (right or quiet):
            print(f"Once {exercise.name} passes its check, run this cell again to see it at work.")
        return right

    @property
    def parts(self) -> Parts:
        """The parts of the learner's agent, as in `lesson.parts.dispatch(call, tools)`."""
        return Parts(folder(), used=USED)

    def agent(self, model: Any = None, job: Any = None, without: str | Collection[str] = (), **more: Any) -> Any:
        """The learner's agent. `without` names parts to take out, so that a lesson can show what they are for."""
        from course.classroom.spine.support import support_job

        parts = Parts(folder(), [without] if isinstance(without, str) else without, USED)
        return agent_class(folder())(parts, job or support_job(), **{"home": home() / FOLDER, "model": model, **more})

    def scoreboard(self) -> views.View:
        """The same tasks and attacks in every lesson, run on the learner's agent."""
        from course.classroom.spine import scoreboard

        return scoreboard.view(scoreboard.scores(folder(), self.number))

    def progress(self) -> views.View:
        """How far the learner is in every lesson."""
        return views.table([progress_row(each) for each in overview(Path())])

    def hint(self, answer: Answer | str) -> views.View:
        return views.notice("Hint.", self._exercise(answer).hint, "plain")

    def solution(self, answer: Answer | str) -> views.View:
        return views.code(self.solution_source(self._exercise(answer).name))

    def solution_source(self, name: str) -> str:
        text = (ROOT / "solutions" / f"{self.notebook.stem}.py").read_text(encoding="utf-8")
        node = next(node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef) and node.name == name)
        return ast.get_source_segment(text, node) or ""

    def _exercise(self, answer: Answer | str) -> Exercise:
        name = answer if isinstance(answer, str) else getattr(answer, "__name__", repr(answer))
        if name not in self.exercises:
            known = ", ".join(self.exercises)
            raise CourseError(f"Lesson {self.number:02} has no exercise called {name}. Its exercises are: {known}.")
        return self.exercises[name]


def lessons() -> list[Lesson]:
    return [Lesson(int(path.name[:2])) for path in sorted((ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))]


def overview(where: Path) -> Iterator[dict[str, Any]]:
    """Each lesson's exercises, sorted by what `check` said of them in this folder."""
    results = progress.statuses(where)
    for lesson in lessons():
        groups: dict[str, list[str]] = {"solved": [], "attempted": [], "not_attempted": []}
        for name in lesson.stubs:
            status = results.get((lesson.number, name))
            groups["solved" if status == "right" else "attempted" if status == "wrong" else "not_attempted"].append(
                name
            )
        yield {"lesson": lesson.notebook.stem, **groups}


def progress_row(lesson: dict[str, Any]) -> dict[str, str]:
    solved, left = len(lesson["solved"]), len(lesson["attempted"] + lesson["not_attempted"])
    return {
        "lesson": lesson["lesson"],
        "solved": f"{solved} of {solved + left}",
        "attempted": ", ".join(lesson["attempted"]),
    }
