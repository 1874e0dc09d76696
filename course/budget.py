"""What one message may cost. Lesson 04 shows why each limit is counted apart."""

import math
from dataclasses import dataclass

from course.settings import CourseError


@dataclass(frozen=True)
class Budget:
    model_calls: int = 8  # The last one is offered no tools, so that it can write the answer.
    tool_calls: int = 12  # Attempts: a retry counts, and a refused call does not.
    retries: int = 2  # For all calls together. No single call is retried more than once.
    tokens: int = 50_000  # Read and written, summed over every model call.
    reply_tokens: int = 4_096  # The most that one model call may write.
    tool_seconds: float = 10.0  # The deadline of a tool that sets none of its own.

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if not isinstance(limit, int | float) or not 0 <= limit < math.inf:
                raise CourseError(f"Budget.{name} must be a finite number, zero or more, not {limit!r}.")
            if limit % 1 and name != "tool_seconds":
                raise CourseError(f"Budget.{name} must be a whole number, not {limit!r}.")


def estimate_tokens(text: str) -> int:
    """A count for when no provider gives one. English runs near four bytes a token, so three errs on the safe side."""
    return len(text.encode(errors="replace")) // 3 + 1
