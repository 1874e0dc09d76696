"""Scripts as data: the form that a model's turns take in `fixtures/` and in eval cases."""

import json
from functools import cache
from typing import Any

from course.models import Model, Planner, Prepared, Step, call
from course.settings import FIXTURES


def step_from(data: Any) -> Step:
    """Text is said as it is, an object is a final reply, and a list holds `{"name", "arguments"}` calls."""
    if isinstance(data, list):
        return [call(each["name"], **each.get("arguments", {})) for each in data]
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def offline_model(desk: str, text: str, plan: Model) -> Model:
    """The script written for exactly this message, or else the desk's planner. An edited ticket gets the planner."""
    return _scripts(desk).get(text) or Planner(plan)


@cache
def _scripts(desk: str) -> dict[str, Prepared]:
    scripts = json.loads((FIXTURES / desk / "prepared.json").read_text(encoding="utf-8"))
    return {text: Prepared([step_from(step) for step in steps]) for text, steps in scripts.items()}
