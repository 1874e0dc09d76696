"""Check an exercise by its behaviour. The result is "not attempted", "wrong" or "right", and never an exception."""

import dis
import gc
import inspect
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import dropwhile, takewhile
from types import CodeType
from typing import Any, Literal, cast

from course.classroom.watchdog import Runaway as Runaway
from course.classroom.watchdog import Watchdog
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
    printed: str = field(default="", compare=False)  # The start of what a wrong answer printed.

    def __repr__(self) -> str:
        if self.status != "wrong":
            return self.status
        return f"wrong. Given {self.given}: expected {self.expected}, got {self.got}. {self.hint}"


class _Wrong(BaseException):
    """Carries a failed case's result. If the answer raised an error, that is the cause."""


def exercise(hint: str) -> Callable[[Callable[[Answer], None]], Exercise]:
    """Declare an exercise. The decorated function bears its name, takes the learner's answer, and calls `expect`."""
    return lambda test: Exercise(test.__name__, hint, test)


def expect(
    given: str, attempt: Callable[[], Any], expected: Any, hint: str, accept: Callable[[Any], bool] | None = None
) -> None:
    """One case. `attempt` must return `expected`; or, with `accept`, satisfy it, and `expected` says how in words."""
    try:
        got = attempt()
    except (Exception, Runaway, SystemExit) as error:
        raise _Wrong(Result("wrong", given, expected if accept else repr(expected), hint=hint)) from error
    shown = repr(got)
    with suppress(Exception):  # The answer has a shape that `accept` cannot read, which is one more way to be wrong.
        if accept(got) if accept else got == expected:
            return
    raise _Wrong(Result("wrong", given, expected if accept else repr(expected), cut(shown, 600), hint))


def judge(exercise: Exercise, answer: Answer) -> Result:
    """Run an exercise's cases, up to the first that fails. It prints nothing, and ends an endless loop."""
    code = getattr(inspect.unwrap(getattr(answer, "function", answer)), "__code__", None)
    if code and (_is_empty(code) or (_only_raises(code) and code.co_names == ("NotImplementedError",))):
        return Result("not attempted")
    watchdog = Watchdog(code.co_filename if code else "")
    result = Result("wrong", "the check's inputs", "no error", hint=exercise.hint)
    try:
        with offline():
            watchdog.run(lambda: exercise.test(answer))
        if not watchdog.stopped:
            return Result("right")
    except (_Wrong, Exception, Runaway, SystemExit) as raised:
        result = _failed(result, raised, code, watchdog)
    if watchdog.stopped:
        gc.collect()  # The stopped call's frames are in a cycle, and hold all that it piled up.
    return replace(result, got=watchdog.stopped or result.got, printed=watchdog.printed)


def _failed(result: Result, error: BaseException, code: CodeType | None, watchdog: Watchdog) -> Result:
    """What to say of the exception that ended a check. `code` is the answer's, if that is a function."""
    while isinstance(error, _Wrong):
        result = cast(Result, error.args[0])
        if error.__cause__ is None:
            return result
        error = error.__cause__
    places = list(traceback.walk_tb(error.__traceback__))
    said = str(error) if isinstance(error, Runaway) else f"{type(error).__name__}: {error}"
    if isinstance(error, NotImplementedError):
        raiser = places[-1][0].f_code
        if _only_raises(raiser) and code in (raiser, None):
            return Result("not attempted")
        said = "NotImplementedError: it reached the stub's `raise` without returning"
    return replace(result, got=cut(said, 600) + watchdog.line(places))


@contextmanager
def offline() -> Iterator[None]:
    """Switch the live model and any replay off for a while: a check must cost nothing, and give one verdict to all."""
    before = {name: os.environ.pop(name) for name in ("USE_REAL_MODEL", "COURSE_REPLAY") if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(before)


def _is_empty(code: CodeType) -> bool:
    """A body of `pass`, `...` or a docstring alone is no attempt."""
    return _steps(code) == _steps((lambda: None).__code__)


def _only_raises(code: CodeType) -> bool:
    """Whether the first statement is a `raise`: before it, nothing is decided, stored, returned or thrown away."""
    names = [name for name, _ in _steps(code)]
    before = takewhile(lambda name: name != "RAISE_VARARGS", names)
    return "RAISE_VARARGS" in names and all(name.startswith(("LOAD", "PUSH", "PRECALL", "CALL")) for name in before)


def _steps(code: CodeType) -> list[tuple[str, Any]]:
    body = dropwhile(lambda step: step.opname != "RESUME", dis.get_instructions(code))
    return [(step.opname, step.argval) for step in body if step.opname not in ("RESUME", "NOP")]
