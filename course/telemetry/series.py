"""Say a long series in a few numbers without hiding its peak, and find when it rose. Lesson 14 builds the summary."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean, median
from typing import Any

from course.telemetry.records import Point, stamp

STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    "min": min,
    "max": max,
    "mean": fmean,
    "median": median,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
}
NOTICEABLE = 1.2  # A smaller ratio is not reported as a rise.
FEWEST = 3  # Values needed to call a level usual.
BEYOND_CHANCE = 4.5  # Standard deviations. High, because the best of all possible stretches is being tested.


def present(points: Sequence[Point]) -> list[tuple[float, float]]:
    return [(time, value) for time, value in points if value is not None]


def missing(points: Sequence[Point]) -> int:
    """Samples with no value, and those that Prometheus left out: a gap of three steps lacks two."""
    gaps = [later[0] - earlier[0] for earlier, later in pairwise(points)]
    step = sorted(gaps)[(len(gaps) - 1) // 2] if gaps else 0
    return sum(value is None for _, value in points) + sum(max(round(gap / step) - 1, 0) for gap in gaps if step)


def short(value: float) -> float:
    """Four significant digits, or every digit before the point."""
    return round(value) if abs(value) >= 1000 else float(f"{value:.4g}")


def summarise(points: Sequence[Point]) -> dict[str, Any]:
    """The same few fields for any length of series. A mean alone, or the last few samples, would hide a peak."""
    known = present(points)
    summary: dict[str, Any] = {"samples_omitted": len(known), "missing": missing(points)}
    if known:
        values = [value for _, value in known]
        summary |= {name: short(STATISTICS[name](values)) for name in ("min", "max", "median", "first", "last")}
        summary |= {f"{pick.__name__}_at": stamp(known[values.index(pick(values))][0]) for pick in (min, max)}
    return summary


@dataclass(frozen=True)
class Rise:
    """`values[start:stop]` stand above the rest. With `start` at 0, the values began high and fell."""

    start: int
    stop: int
    statistic: str  # The median, unless too few of the stretch's values rose to move it.
    usual: float
    during: float


def find_rise(values: Sequence[float], shortest: int = 1) -> Rise | None:
    """The stretch in which high values gather, if they do so by more than chance."""
    if len(values) < FEWEST + shortest or min(values) == max(values):
        return None
    limit, total = _between_levels(values), len(values)
    high = [value > limit for value in values]
    share = sum(high) / total
    start, stop = _best_stretch([each - share for each in high])
    length, inside = stop - start, sum(high[start:stop])
    if inside < shortest or total - length < FEWEST:
        return None
    statistic = "median" if inside > 0.6 * length else "mean"
    rest = values[:start] or values[stop:]
    usual, during = STATISTICS[statistic](rest), STATISTICS[statistic](values[start:stop])
    deviations = (inside - share * length) / math.sqrt(share * (1 - share) * length * (total - length) / total)
    # A short series has too few values for that test. There, the stretch must clear everything outside it.
    apart = inside == length and during >= 1.5 * max([*values[:start], *values[stop:]])
    if during > max(usual * NOTICEABLE, usual) and (apart or (deviations >= BEYOND_CHANCE and inside >= FEWEST)):
        return Rise(start, stop, statistic, usual, during)
    return None


def _between_levels(values: Sequence[float]) -> float:
    """The value that best parts low from high (Otsu's method), on a log scale so that one outlier cannot decide."""
    ordered, count = sorted(values), len(values)
    floor = min(0, ordered[0]) - (ordered[-1] - ordered[0]) / 1000
    sums = list(accumulate(math.log(value - floor or 1e-300) for value in ordered))

    def parting(low: int) -> float:
        return low * (count - low) * (sums[low - 1] / low - (sums[-1] - sums[low - 1]) / (count - low)) ** 2

    return ordered[max((n for n in range(1, count) if ordered[n - 1] < ordered[n]), key=parting) - 1]


def _best_stretch(scores: Sequence[float]) -> tuple[int, int]:
    """The slice with the largest sum."""
    best, found, start, running = 0.0, (0, 0), 0, 0.0
    for n, score in enumerate(scores):
        if running <= 0:
            start, running = n, 0
        running += score
        if running > best:
            best, found = running, (start, n + 1)
    return found
