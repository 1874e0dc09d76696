"""The triage desk's faults, for the learner's agent. Lessons 06 and 07."""

from dataclasses import replace
from functools import wraps

from course.classroom.spine.job import Job
from course.classroom.spine.support import support_job
from course.desk import replaced, with_faults
from course.desks.triage import FAULTS


def job_with(*faults: str) -> Job:
    """The support job, with these faults switched on. Its search is no tool of the job, so that one is taken away."""
    job = support_job()
    broken = {each.name: each for each in with_faults(job.tools, FAULTS, faults)}
    # The learner's `describe` reads the function itself, so a broken one must keep the name, docstring and hints.
    tools = [
        each if broken[each.name] is each else replaced(each, wraps(each.function)(broken[each.name].function))
        for each in job.tools
    ]
    return replace(job, tools=tools, pages={} if "search_down" in faults else job.pages)
