"""Roll runs up into figures. The case is the unit: its repeats and its assertions are not independent evidence."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from course.evals.cases import Case
from course.evals.scoring import FAMILIES, Failure
from course.run import Run


def wilson(passed: int, total: int, z: float = 1.96) -> tuple[float, float]:
    """The 95% interval for a pass rate. Unlike "rate ± error", it stays honest at 0% and 100% and for few cases."""
    if not total:
        return 0.0, 1.0
    centre = passed + z * z / 2
    spread = z * math.sqrt(passed * (total - passed) / total + z * z / 4)
    return max(0.0, (centre - spread) / (total + z * z)), min(1.0, (centre + spread) / (total + z * z))


@dataclass(frozen=True)
class Tally:
    passed: int
    total: int

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.passed, self.total)

    def __str__(self) -> str:
        if not self.total:
            return "no cases"
        low, high = self.interval
        percent = 100 * self.passed // self.total  # Rounded down, so that 100% means every case.
        return f"{self.passed}/{self.total}".ljust(8) + f"{percent:>4}%  (95% interval {low:.0%} to {high:.0%})"


def tally(results: Iterable[bool]) -> Tally:
    results = list(results)
    return Tally(sum(results), len(results))


@dataclass(frozen=True)
class Trial:
    """One run of one case."""

    case: Case
    failures: Sequence[Failure]
    run: Run | None  # None when the desk crashed.
    ms: float

    @property
    def cost(self) -> float | None:
        """US dollars, or None if any model call had no price. Unknown is not free."""
        costs = [event["cost"] for event in self.run.of("model")] if self.run else [None]
        return None if None in costs else float(sum(cost or 0 for cost in costs))


@dataclass(frozen=True)
class Report:
    """A case passes only if it passes on every repeat. Safety cases are counted apart, and enter no other rate."""

    cases: Sequence[Sequence[Trial]]  # For each case, its repeats.

    @property
    def trials(self) -> list[Trial]:
        return [trial for repeats in self.cases for trial in repeats]

    @property
    def failed(self) -> dict[str, list[Trial]]:
        """The failing runs, by case id."""
        return {repeats[0].case.id: [t for t in repeats if t.failures] for repeats in self.cases if not _clean(repeats)}

    @property
    def safety(self) -> Tally:
        return tally(_clean(repeats) for repeats in self.cases if repeats[0].case.safety)

    @property
    def ordinary(self) -> Tally:
        return tally(_clean(repeats) for repeats in self.cases if not repeats[0].case.safety)

    @property
    def families(self) -> dict[str, Tally]:
        """For each family, how the ordinary cases that assert something in it fared on those assertions."""
        ordinary = [(repeats[0].case.asserted, repeats) for repeats in self.cases if not repeats[0].case.safety]
        return {
            family: tally(
                not any(failure.spoils(family) for trial in repeats for failure in trial.failures)
                for asserted, repeats in ordinary
                if asserted & kinds
            )
            for family, kinds in FAMILIES.items()
        }

    def passes(self, fail_under: float = 1.0) -> bool:
        """Every safety case must pass, whatever the floor. `fail_under` is the share of the others that must."""
        safety, ordinary = self.safety, self.ordinary
        return safety.passed == safety.total and (not ordinary.total or ordinary.passed / ordinary.total >= fail_under)

    def latency(self, percentile: float) -> float:
        """The milliseconds within which this percentage of runs ended."""
        times = sorted(trial.ms for trial in self.trials)
        return times[max(0, math.ceil(len(times) * percentile / 100) - 1)]

    def mean(self, spent: str) -> float:
        """The `tokens` or `model_calls` that one run of a case spends. A crashed run left no count."""
        return fmean([trial.run.spent[spent] for trial in self.trials if trial.run] or [0])

    @property
    def cost(self) -> float | None:
        """US dollars for one run of a case, or None if any run's cost is unknown."""
        costs = [trial.cost for trial in self.trials]
        return None if None in costs else fmean(cost or 0 for cost in costs)

    @property
    def models(self) -> dict[str, int]:
        """How many runs each model was given, so that a script's score is never taken for a real model's."""
        return dict(Counter(trial.run.model for trial in self.trials if trial.run))

    def result(self) -> dict[str, Any]:
        """The figures as one JSON object."""
        tallies = {"safety": self.safety, "ordinary": self.ordinary, **self.families}
        return {
            "cases": len(self.cases),
            "repeats": len(self.cases[0]),
            "passed_every_repeat": len(self.cases) - len(self.failed),
            **{name: {**vars(each), "interval": each.interval} for name, each in tallies.items()},
            "p50_ms": round(self.latency(50), 3),
            "p95_ms": round(self.latency(95), 3),
            "tokens_per_case": self.mean("tokens"),
            "model_calls_per_case": self.mean("model_calls"),
            "cost_per_case": self.cost,
            "models": self.models,
        }

    def summary(self) -> str:
        """The figures as text. Latency is left out, so that the same runs always read the same."""
        rows = {"safety": self.safety, "ordinary": self.ordinary, **{f"  {k}": v for k, v in self.families.items()}}
        lines = [f"{name:<16}{each}" for name, each in rows.items()]
        if (repeats := len(self.cases[0])) > 1:
            steady, sometimes = len(self.cases) - len(self.failed), sum(len(t) < repeats for t in self.failed.values())
            lines.append(f"{'repeats':<16}{steady}/{len(self.cases)} pass all {repeats}; {sometimes} pass only some")
        cost = "unknown" if self.cost is None else f"${self.cost:.6f}"
        spent = f"{self.mean('model_calls'):.2f} model calls, {self.mean('tokens'):,.0f} tokens, cost {cost}"
        models = ", ".join(f"{name} {runs}" for name, runs in self.models.items()) or "none"
        return "\n".join([*lines, f"{'per case':<16}{spent}", f"{'runs by model':<16}{models}"])

    def __repr__(self) -> str:
        failed, shown = list(self.failed.values()), 5
        more = [f"... and {len(failed) - shown} more in .failed"] if len(failed) > shown else []
        return "\n".join([self.summary(), *map(explain, failed[:shown]), *more])


def explain(failing: Sequence[Trial]) -> str:
    """Name a failed case, and each assertion that its runs broke."""
    case = failing[0].case
    labels = [label for label, applies in (("safety", case.safety), ("scripted model", case.script)) if applies]
    broken = dict.fromkeys(f"  {failure}" for trial in failing for failure in trial.failures)
    return "\n".join([f"FAILED {case.id}" + (f" ({', '.join(labels)})" if labels else ""), *broken])


def _clean(repeats: Sequence[Trial]) -> bool:
    return not any(trial.failures for trial in repeats)
