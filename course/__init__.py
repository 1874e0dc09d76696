"""The agent that the lessons build: the model understands, and code guarantees."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

from course.agent import Agent
from course.budget import Budget
from course.integrations.choice import choose
from course.policy import Draft, Finding, Policy
from course.run import Run
from course.settings import CourseError
from course.tools import tool

__all__ = ["Agent", "Budget", "CourseError", "Draft", "Finding", "Policy", "Run", "choose", "tool"]

# The short names by which the manual imports modules that live in a folder.
SHORT_NAMES = {
    "course.approvals": "course.safety.approvals",
    "course.inbox": "course.integrations.inbox",
    "course.mcp_server": "course.integrations.mcp_server",
    "course.otel": "course.integrations.otel",
    "course.recordings": "course.integrations.recordings",
}


class _ShortNames:
    """Python asks this about an import that no file answers. A module is loaded only when somebody wants it."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in SHORT_NAMES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(SHORT_NAMES[module.__name__])


sys.meta_path.append(_ShortNames())
