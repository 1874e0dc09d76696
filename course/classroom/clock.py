"""A clock for lessons: the same output on every run, and telling durations without any waiting."""

from dataclasses import dataclass
from typing import Any

from course.desk import replaced
from course.models import Model, Request, Step, name_of
from course.tools import Tool


@dataclass
class FakeClock:
    """Stands still until something takes time. Pass it to an agent as `clock`."""

    now: float = 1_772_447_400.0  # 10:30 UTC on 2 March 2026.

    def __call__(self) -> float:
        return self.now

    def slow_tool(self, tool: Tool, seconds: float) -> Tool:
        """The same tool, taking this long by this clock, whether it works or fails."""

        def function(**arguments: Any) -> Any:
            self.now += seconds
            return tool(**arguments)

        slow = replaced(tool, function)
        slow.alone = True  # This clock cannot show two things at once.
        return slow

    def slow_model(self, model: Model, seconds: float) -> Model:
        """The same model, taking this long a turn by this clock. It stays offline whatever the flag says."""

        def slow(request: Request) -> Step:
            self.now += seconds
            return model(request)

        slow.__name__ = name_of(model)
        return slow
