from course.classroom.thresholds import strips, threshold_slider


def test_each_score_is_a_dot_in_its_own_row():
    axes = strips([9, 3], [4, 1, 2], 3.5, title="t", x="x", alt="a").axes
    dots = [[(x, round(y)) for x, y in each.get_offsets()] for each in axes.collections]
    assert dots == [[(1, 0), (2, 0), (4, 0)], [(3, 1), (9, 1)]]
    assert axes.lines[0].get_xdata()[0] == 3.5


def test_the_slider_counts_both_mistakes():
    panel = threshold_slider([9, 3], [4, 1, 2], start=2)
    assert "0 answerable refused, 2 unanswerable answered" in panel.screen.value
    panel.controls["threshold"].value = 5
    assert "1 answerable refused, 0 unanswerable answered" in panel.screen.value
