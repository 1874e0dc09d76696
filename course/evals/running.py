"""Run cases through a desk. That is an `Agent`, or any function from a message to a `Run`."""

import inspect
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from course.agent import Agent
from course.evals.cases import Case
from course.evals.names import Names, check_names, names_in
from course.evals.report import Report, Trial
from course.evals.scoring import Failure, score
from course.models import Model
from course.run import Run
from course.safety.redaction import redact
from course.settings import CourseError
from course.trace import appending

MAX_REPEATS = 1_000


def evaluate(
    cases: Iterable[Case],
    desk: Agent | Callable[..., Run],
    repeats: int = 1,
    executor: Executor | None = None,
    *,
    trace: str | Path | None = None,
    watch: Callable[[Trial], None] | None = None,
) -> Report:
    """Run each case `repeats` times as `desk(text, **inputs)`, and score every run.

    An `Agent` takes the inputs as facts. It gets an empty folder for each run, to keep its state in, and so does a desk
    with a `home` parameter. The runs are appended to `trace`, if there is one, and `watch` is told of each.
    A forbidden tool, argument or reason that the desk turns out not to have raises `CourseError`.
    """
    cases = list(cases)
    if not cases:
        raise CourseError("There are no cases to run.")
    if not 1 <= repeats <= MAX_REPEATS:
        raise CourseError(f"Each case can run from 1 to {MAX_REPEATS:,} times, not {repeats}.")
    jobs = [case for case in cases for _ in range(repeats)]
    desk = partial(run_agent, desk) if isinstance(desk, Agent) else desk
    work = partial(try_case, desk, "home" in inspect.signature(desk).parameters)
    trials, names = [], Names()
    with ExitStack() as stack:
        write = stack.enter_context(appending(Path(trace))) if trace is not None else None
        for trial, shown in (executor.map if executor else map)(work, jobs):
            trials.append(trial)
            names.add(shown)
            if write and trial.run:
                for event in trial.run.events:
                    write(event)
            if watch:
                watch(trial)
    if any(trial.run for trial in trials):  # Only now: which tools there are can depend on a case's inputs.
        check_names(cases, names, desk)
    return Report([trials[start : start + repeats] for start in range(0, len(trials), repeats)])


def run_agent(agent: Agent, text: str, /, *, home: Path, model: Model | None = None, **facts: Any) -> Run:
    """An agent as a desk, kept away from its real state and its real trace."""
    return replace(agent, model=model or agent.model, home=home, trace=None).run(text, **facts)


def try_case(desk: Callable[..., Run], takes_home: bool, case: Case) -> tuple[Trial, Names]:
    """One run of one case. What goes in and what comes out can be pickled, so it can happen in another process."""
    inputs = case.model_copy(deep=True).inputs  # A desk that changes its inputs must not change the next repeat's.
    if case.script:
        inputs["model"] = case.scripted_model()
    with ExitStack() as stack:
        if takes_home:
            inputs["home"] = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        began = time.perf_counter()
        try:
            run = desk(case.text, **inputs)
            ms = (time.perf_counter() - began) * 1000
            if not isinstance(run, Run):
                raise TypeError(f"the desk returned {type(run).__name__}")
            copy = Run(run.events)  # Redacted, and without the desk's own clock.
            return Trial(case, score(case, run), copy, ms), names_in(run, case)
        except CourseError as error:  # A wrong setting is no verdict on the agent, so it must not become a score.
            raise CourseError(f"Stopped at case {case.id!r}: {error}") from error
        except (Exception, SystemExit) as error:
            crash = Failure("run", "a Run", redact(f"{type(error).__name__}: {error}"))
            return Trial(case, [crash], None, (time.perf_counter() - began) * 1000), Names()
