"""The object that a notebook begins with. It says which model is on, and checks, hints at and reveals exercises."""

import ast
import importlib
import os
from pathlib import Path

from course.classroom import views
from course.classroom.checks import Answer, Exercise, judge
from course.settings import ROOT, CourseError, use_real_model


class Lesson:
    def __init__(self, number: int) -> None:
        self.number = number
        views.install()

    @property
    def notebook(self) -> Path:
        for path in (ROOT / "notebooks").glob(f"{self.number:02}_*.ipynb"):
            return path
        raise CourseError(f"There is no lesson {self.number:02}.")

    @property
    def exercises(self) -> dict[str, Exercise]:
        module = importlib.import_module(f"course.classroom.exercises.lesson{self.number:02}")
        return {each.name: each for each in vars(module).values() if isinstance(each, Exercise)}

    def mode(self) -> views.View:
        """Say whether this notebook is offline or live."""
        if use_real_model():
            model = os.environ.get("LLM_MODEL") or "no model yet: set LLM_MODEL"
            return views.notice(f"Live ({model}).", "Cells send their text to this model and may cost money.", "warn")
        return views.notice("Offline.", "Replies are prepared or rule-based. Nothing leaves this machine.", "plain")

    def check(self, answer: Answer) -> views.View:
        """Test the learner's function on several inputs."""
        exercise = self._exercise(answer)
        return views.verdict(exercise.name, judge(exercise, answer))

    def solved(self, answer: Answer) -> bool:
        """For a cell that puts an answer to work, so that the notebook runs whether or not it has been solved."""
        exercise = self._exercise(answer)
        right = judge(exercise, answer).status == "right"
        if not right:
            print(f"Once {exercise.name} passes its check, run this cell again to see it at work.")
        return right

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
