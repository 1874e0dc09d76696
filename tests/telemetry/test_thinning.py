"""Lesson 14's slider, built by the notebook's own cells, shows what the lesson says about thinning a series."""

import re

from course.classroom import Lesson
from course.classroom.notebooks import read

CELLS = ('load("checkout-4")', "def typical(", "latency = metric(", "def thinned(", "Panel(")


def test_only_a_step_no_wider_than_the_peak_is_sure_to_catch_it():
    code = [cell.source for cell in read(Lesson(14).notebook).cells if cell.cell_type == "code"]
    *setup, last = "\n".join([code[0], *(cell for cell in code if any(text in cell for text in CELLS))]).splitlines()
    names = {}
    exec("\n".join(setup), names)
    panel, highest = eval(last, names), {}
    slider = panel.controls["step"]
    for step in range(slider.min, slider.max + 1):
        slider.value = step
        shown, sent, highest[step] = map(float, re.findall(r"<td[^>]*>(.*?)</td>", panel.screen.value))
        assert (shown, sent) == (step, len(names["latency"][::step]))

    assert sum(value > 0.5 for _, value in names["latency"]) == 6
    lost = [step for step, value in highest.items() if value < 0.5]
    assert min(lost) > 6
    assert 12 in lost
    assert 10 not in lost
