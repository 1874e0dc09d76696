"""Answers for lesson 17."""

from statistics import mean, median

from course.telemetry.records import seconds


def same_amount(claimed, measured):
    in_ms = {"ms": 1, "s": 1_000, "min": 60_000}
    (value, unit), (actual, actual_unit) = claimed, measured
    if unit in in_ms and actual_unit in in_ms:
        value = value * in_ms[unit] / in_ms[actual_unit]
    elif unit != actual_unit:
        return False
    return abs(value - actual) <= 0.005 * abs(actual)


def recompute(claim, evidence):
    if claim.evidence not in evidence:
        return "source"
    named = [row for row in evidence[claim.evidence].get("rows", []) if row["metric"] == claim.metric]
    if not named:
        return "metric"
    fitting = [row for row in named if claim.labels.items() <= row["labels"].items()]
    if len(fitting) != 1:  # Given two, we would be choosing the series that the model meant.
        return "labels"
    statistics = {"min": min, "max": max, "mean": mean, "median": median}
    if claim.statistic not in statistics:
        return "statistic"
    start = seconds(claim.start) if claim.start else float("-inf")
    end = seconds(claim.end) if claim.end else float("inf")
    values = [value for time, value in fitting[0]["points"] if start <= time <= end and value is not None]
    if not values:
        return "interval"
    return statistics[claim.statistic](values), fitting[0]["unit"]


def status_after(needs, closing, evidence, tried):
    if closing["evidence"]:
        result = evidence.get(closing["evidence"], {})
        return "resolved" if result.get("kind") == needs and result.get("found") else "pending"
    return "unresolvable" if closing["reason"].strip() and needs in tried else "pending"
