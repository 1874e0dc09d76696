"""Evals: run cases through a desk, and check what it did as well as what it said. Lesson 07 builds them."""

from course.evals.cases import Case, load_cases, suites
from course.evals.controls import ESCALATOR, LIAR
from course.evals.report import Report, Tally, Trial, wilson
from course.evals.running import evaluate
from course.evals.scoring import Failure, score

__all__ = [
    "ESCALATOR",
    "LIAR",
    "Case",
    "Failure",
    "Report",
    "Tally",
    "Trial",
    "evaluate",
    "load_cases",
    "score",
    "suites",
    "wilson",
]
