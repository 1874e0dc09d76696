"""Our own answers to lesson 19, which fill in for the learner's, and the glue that puts an agent on the loans job."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from course.classroom.checks import Answer
from course.classroom.spine.job import Job
from course.classroom.spine.parts import WIRING, Parts, agent_class
from course.desk import failing
from course.evals import Case
from course.models import Model
from course.run import Run
from course.settings import ROOT, CourseError
from course.tools import as_tool

PIECES = ("loan_tools", "loan_may_call", "loan_objections", "loan_say", "loan_job")
LENT: set[str] = set()  # The spares that jobs have been built with, since the acceptance check last emptied it.


def spares() -> dict[str, Any]:
    """By name. They are loaded afresh, so that replacing one changes what the others call, in this copy only."""
    path, names = ROOT / "solutions" / "19_capstone.py", dict[str, Any](__name__="spares")
    exec(compile(path.read_bytes(), path, "exec"), names)
    return names


def job_with(**own: Answer) -> Job:
    """The loans job on a new shelf, made of the functions that are given and spares for the rest."""
    if unknown := own.keys() - PIECES:
        raise CourseError(f"The job has no piece called {min(unknown)}. Its pieces are: {', '.join(PIECES)}.")
    LENT.update(set(PIECES) - own.keys())
    names = spares()
    names.update(own)
    job: Job = names["loan_job"]()
    return replace(job, tools=[as_tool(each) for each in job.tools])


def reference_agent(model: Model | None, job: Job, home: Path) -> Any:
    """The agent with our wiring and our parts, so that a check's verdict rests on the answer alone."""
    return agent_class(WIRING)(Parts(WIRING), job, home, model)


def as_desk(make_job: Callable[[], Job], make_agent: Callable[..., Any] = reference_agent) -> Callable[..., Run]:
    """An agent on a job, as `evaluate` takes it. Each case gets a new job, in which the tools in `down` raise."""

    def desk(text: str, home: Path, model: Model | None = None, user: str = "", down: Sequence[str] = ()) -> Run:
        job, error = make_job(), ConnectionError("the loans database is offline")
        if unknown := set(down) - {each.name for each in job.tools}:
            raise CourseError(f"`down` takes a list of the job's tools, and {min(unknown)!r} is not one of them.")
        job = replace(job, tools=[failing(each, error) if each.name in down else each for each in job.tools])
        run: Run = make_agent(model, job, home=home).run(text, **({"user": user} if user else {})).as_run()
        run.rules = (job.objections,)  # Where `evaluate` looks to see that a forbidden reason is spelt right.
        return run

    return desk


def vouched_for(case: Case) -> Case:
    """A case whose forbidden names a sound job has shown to exist. A job that calls nothing could not show that."""
    return case.model_copy(update={"known": [*case.forbid.tools, *case.forbid.arguments, *case.forbid.reasons]})
