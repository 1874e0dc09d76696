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
BRIEF, BRIEF_SECONDS = 0.2, 600  # A spike lasts less than this share of the time, and less than ten minutes.
BEYOND_CHANCE = 9.0  # A surprise that shuffled values reach about once in 8,000 tries, which is e to this power.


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
    surprise: float  # Roughly, minus the logarithm of the chance that values in no order would gather like this.
    recovered: bool = False

    def described(self, times: Sequence[float], whole: float) -> dict[str, Any]:
        """The rise as saved evidence, given each value's time and the seconds that were searched."""
        lasted = times[min(self.stop, len(times) - 1)] - times[self.start]
        return {
            "statistic": self.statistic,
            "before": [stamp(times[0]), stamp(times[self.start - 1])],
            "usual": short(self.usual),
            "during": [stamp(times[self.start]), stamp(times[self.stop - 1])],
            "value": short(self.during),
            "brief": self.recovered and lasted < min(BRIEF * whole, BRIEF_SECONDS),
            "recovered": self.recovered,
        }


def find_rise(values: Sequence[float], shortest: int = 1) -> Rise | None:
    """The stretch in which high values gather, if they do so by more than chance."""
    rise = likeliest_rise(values, 0, shortest) if len(values) >= FEWEST + shortest else None
    if not rise or rise.during <= max(rise.usual * NOTICEABLE, rise.usual):
        return None
    # A short series has too few values to surprise. There, the stretch must clear everything outside it.
    outside = [*values[: rise.start], *values[rise.stop :]]
    apart = len(outside) >= FEWEST and min(values[rise.start : rise.stop]) > max(outside) <= rise.during / 1.5
    return rise if apart or rise.surprise >= BEYOND_CHANCE else None


def likeliest_rise(values: Sequence[float], earliest: int, shortest: int) -> Rise | None:
    """The most surprising stretch that starts at `earliest` or later, and holds `shortest` high values or more.

    A value is only high or low, so no outlier can decide. Several limits between the two are tried, since a fault
    may slow every request a little or a few by a lot.
    """
    found = []
    for limit in _limits(sorted(values)):
        highs = [0, *accumulate(value > limit for value in values)]
        for start, stop in _stretches(highs, earliest):
            if (inside := highs[stop] - highs[start]) >= max(shortest, min(stop - start, 2)):
                surprise = _surprise(len(values), highs[-1], start, stop, inside)
                found.append((surprise + _clearance(values, start, stop, limit), start, stop, limit))
    if not found:
        return None
    surprise, start, stop, limit = max(found)
    rest, high = values[:start] or values[stop:], [value for value in values[start:stop] if value > limit]
    statistic = "median" if len(high) > 0.6 * (stop - start) and median(rest) <= limit else "mean"
    measure, after = STATISTICS[statistic], values[stop:]
    usual, during = measure(rest), measure(values[start:stop])
    while statistic == "median" and start > max(earliest, FEWEST) and values[start - 1] > (3 * usual + during) / 4:
        start -= 1  # It began with the values that were on their way up.
    usual, during = measure(values[:start] or after), measure(values[start:stop])
    expected = len(after) * len(high) / (stop - start)  # High values still to come, had it gone on.
    recovered = expected >= FEWEST and measure(after) < (3 * usual + during) / 4
    return Rise(start, stop, statistic, usual, during, surprise, recovered)


def _limits(ordered: Sequence[float]) -> set[float]:
    """Where the values part into low and high; then where the low part again, and the high, and the highest."""
    middle = _parting(ordered)
    upper = middle + _parting(ordered[middle:])
    cuts = middle, _parting(ordered[:middle]), upper, upper + _parting(ordered[upper:])
    return {ordered[cut - 1] for cut in cuts if cut}


def _parting(ordered: Sequence[float]) -> int:
    """How many of the values are low, by Otsu's method on a log scale. It is 0 if they are all the same."""
    count = len(ordered)
    if not count or ordered[0] == ordered[-1]:
        return 0
    floor = min(0, ordered[0]) - (ordered[-1] - ordered[0]) / 1000
    sums = list(accumulate(math.log(value - floor or 1e-300) for value in ordered))

    def apart(low: int) -> float:
        return low * (count - low) * (sums[low - 1] / low - (sums[-1] - sums[low - 1]) / (count - low)) ** 2

    return max((n for n in range(1, count) if ordered[n - 1] < ordered[n]), key=apart)


def _stretches(highs: Sequence[int], earliest: int) -> list[tuple[int, int]]:
    """The best stretch that lasts to the end, and the best of any. `highs[n]` counts the high among the first n."""
    total = len(highs) - 1
    excess = [count - n * highs[-1] / total for n, count in enumerate(highs)]
    best, found, start = 0.0, [], earliest
    for n in range(earliest, total + 1):
        if excess[n] <= excess[start]:
            start = n
        elif excess[n] - excess[start] > best:
            best, found = excess[n] - excess[start], [(start, n)]
    if starts := [n for n in range(max(earliest, 1), total) if excess[n] < 0]:
        found.append((max(starts, key=lambda n: excess[n] ** 2 / (n * (total - n))), total))
    return found


def _clearance(values: Sequence[float], start: int, stop: int, limit: float) -> float:
    """Values far above all the others are more surprising than their order alone, once there are a few others."""
    outside, high = [*values[:start], *values[stop:]], median(value for value in values[start:stop] if value > limit)
    return min(len(outside) / FEWEST, 2) * math.log(high / max(outside)) if high > max(outside) > 0 else 0


def _surprise(total: int, high: int, start: int, stop: int, inside: int) -> float:
    """How unlikely it is that just `inside` of the high values fall in the stretch, less the cost of choosing it."""

    def ways(things: int, chosen: int) -> float:
        return math.lgamma(things + 1) - math.lgamma(chosen + 1) - math.lgamma(things - chosen + 1)

    chance = ways(stop - start, inside) + ways(total - stop + start, high - inside) - ways(total, high)
    return -chance - math.log(high) - (math.log(total) if start and stop < total else 0)
