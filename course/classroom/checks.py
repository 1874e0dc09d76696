"""Check an exercise by its behaviour. The result is "not attempted", "wrong" or "right", and never an exception."""

import dis
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from course.context import cut

Answer = Callable[..., Any]  # The learner's function.


@dataclass(frozen=True)
class Exercise:
    name: str  # Of the function that the learner writes.
    hint: str
    test: Callable[[Answer], None]


@dataclass(frozen=True)
class Result:
    status: Literal["not attempted", "wrong", "right"]
    given: str = ""
    expected: str = ""
    got: str = ""
    hint: str = ""

    def __repr__(self) -> str:
        if self.status != "wrong":
            return self.status
        return f"wrong. Given {self.given}: expected {self.expected}, got {self.got}. {self.hint}"


class Runaway(BaseException):
    """Raised by a check's model or tool to end a loop that would never stop. `except Exception` cannot swallow it."""


class _Wrong(BaseException):
    pass


def exercise(hint: str) -> Callable[[Callable[[Answer], None]], Exercise]:
    """Declare an exercise. The decorated function bears its name, takes the learner's answer, and calls `expect`."""
    return lambda test: Exercise(test.__name__, hint, test)


def expect(
    given: str, attempt: Callable[[], Any], expected: Any, hint: str, accept: Callable[[Any], bool] | None = None
) -> None:
    """One case. `attempt` must return `expected`; or, with `accept`, satisfy it, and `expected` says how in words."""
    try:
        got = attempt()
    except NotImplementedError:
        raise
    except (Exception, Runaway, SystemExit) as error:
        shown = str(error) if isinstance(error, Runaway) else f"{type(error).__name__}: {error}"
    else:
        shown = repr(got)
        try:
            if accept(got) if accept else got == expected:
                return
        except Exception:  # The answer has a shape that `accept` cannot read, which is one more way to be wrong.
            pass
    raise _Wrong(Result("wrong", given, expected if accept else repr(expected), cut(shown, 600), hint))


def judge(exercise: Exercise, answer: Answer) -> Result:
    if _is_empty(answer):
        return Result("not attempted")
    try:
        with offline():
            exercise.test(answer)
    except NotImplementedError:
        return Result("not attempted")
    except _Wrong as wrong:
        result: Result = wrong.args[0]
        return result
    except (Exception, Runaway, SystemExit) as error:
        return Result("wrong", "the check's inputs", "no error", f"{type(error).__name__}: {error}", exercise.hint)
    return Result("right")


@contextmanager
def offline() -> Iterator[None]:
    """Switch the live model and any replay off for a while: a check must cost nothing, and give one verdict to all."""
    before = {name: os.environ.pop(name) for name in ("USE_REAL_MODEL", "COURSE_REPLAY") if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(before)


def _is_empty(answer: Answer) -> bool:
    """A body of `pass`, `...` or a docstring alone is no attempt."""

    def nothing() -> None:
        pass

    def steps(function: Answer) -> list[tuple[str, Any]]:
        return [(step.opname, step.argval) for step in dis.get_instructions(function) if step.opname != "NOP"]

    return inspect.isfunction(answer) and steps(answer) == steps(nothing)
