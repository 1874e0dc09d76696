"""Lesson 11's panels share one audit log, and running the lesson again adds nothing to it."""

from nbformat.v4 import new_code_cell, new_notebook

from course.classroom import Lesson
from course.classroom.approving import proposal_of
from course.classroom.clock import FakeClock
from course.classroom.notebooks import execute, read
from course.desks.oncall import oncall, reject
from course.safety.approvals import LIFETIME
from course.safety.state import State

TEXT = "Restart inventory."


def test_each_decision_is_logged_once_however_often_the_lesson_is_run():
    cells = [cell.source for cell in read(Lesson(11).notebook).cells if cell.cell_type == "code"]
    cells.remove("lesson.scoreboard()")
    *before, first, second, log = cells
    click = "\npanel.why.value = 'I have read it.'\npanel.{0}.click()\npanel.{0}.click()"
    deciding = [
        cell.replace("panel_for(", "panel = panel_for(") + click.format(button)
        for cell, button in [(first, "approve"), (second, "reject")]
    ]
    steps = [*cells, *deciding, log, "%reset -f", *before, *deciding, log]
    ran = execute(new_notebook(cells=[new_code_cell(each) for each in steps])).cells

    _, decided, again = (cell.outputs[0].data["text/plain"] for cell in ran if cell.source == log)
    assert again == decided
    assert [line.split(" | ")[:3] for line in decided.splitlines()[1:]] == [
        ["noor", "proposed", "image-resizer"],
        ["noor", "proposed", "billing-worker"],
        ["you", "approved", "image-resizer"],
        ["noor", "acted", "image-resizer"],
        ["you", "rejected", "billing-worker"],
    ]


def test_a_proposal_is_found_again_unless_it_expired_undecided():
    state = State(clock=(clock := FakeClock()))
    id = oncall(TEXT, "noor", "sre", clock=clock).approval
    assert proposal_of("noor", TEXT, state) == id
    assert proposal_of("lee", TEXT, state) is proposal_of("noor", "Restart billing-worker.", state) is None

    clock.now += LIFETIME
    assert proposal_of("noor", TEXT, state) is None

    reject(id := oncall(TEXT, "noor", "sre", clock=clock).approval, clock=clock)
    clock.now += LIFETIME
    assert proposal_of("noor", TEXT, state) == id
