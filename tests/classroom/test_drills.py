"""The faults that lessons 06 and 07 switch on, in the learner's agent and in the ticket box."""

import pytest

from course.classroom import Lesson
from course.classroom.drills import job_with
from course.classroom.widgets import ticket_box
from course.desks.triage import FAULTS, triage
from course.settings import CourseError

TICKET = "C-102: our sync jobs are late."


@pytest.fixture(autouse=True)
def no_parts_of_the_learner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_stops_the_agent_and_leaves_the_usual_job_alone(fault):
    assert Lesson(6).agent(job=job_with(fault)).run(TICKET).reasons == ["dependency_failed"]
    assert Lesson(6).agent(job=job_with()).run(TICKET).citations == ["INC-42", "KB-101"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_tool_is_described_like_the_whole_one(fault):
    describe = Lesson(6).parts.describe
    broken, whole = ([describe(each.function) for each in job.tools] for job in (job_with(fault), job_with()))
    assert broken == whole


def test_an_unknown_fault_is_refused():
    with pytest.raises(CourseError, match="no fault called"):
        job_with("status_dwon")


def test_the_box_says_that_two_faults_conflict_and_recovers():
    box = ticket_box(triage, TICKET, FAULTS)
    box.controls["status_down"].value = box.controls["status_flaky"].value = True
    box.button.click()
    assert "status_down and status_flaky conflict" in box.screen.value and "INC-42" not in box.screen.value
    box.controls["status_down"].value = False
    box.button.click()
    assert "INC-42" in box.screen.value
