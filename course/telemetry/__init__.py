"""Metrics, logs and spans in their standard formats, and the arithmetic on them. Lesson 13 builds the pieces."""

from course.telemetry.readers import read_file, read_folder
from course.telemetry.records import Log, Release, Series, Span, Telemetry
from course.telemetry.series import find_rise, summarise
from course.telemetry.spans import by_operation, covered, critical_path, self_times

__all__ = [
    "Log",
    "Release",
    "Series",
    "Span",
    "Telemetry",
    "by_operation",
    "covered",
    "critical_path",
    "find_rise",
    "read_file",
    "read_folder",
    "self_times",
    "summarise",
]
