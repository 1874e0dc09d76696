"""What an investigation may look at. The caller fixes it before the model is asked, and no tool takes it as input."""

import os
from dataclasses import dataclass
from pathlib import Path

from course.settings import FIXTURES, CourseError
from course.telemetry import Telemetry, read_folder
from course.telemetry.records import seconds, stamp

INCIDENTS = FIXTURES / "investigator" / "incidents"


@dataclass(frozen=True)
class Scope:
    service: str | None  # None is every service in the files.
    start: float
    end: float

    def holds(self, time: float) -> bool:
        return self.start - 0.001 <= time <= self.end + 0.001  # Times are kept to the millisecond.

    def described(self) -> dict[str, str | None]:
        return {"service": self.service, "start": stamp(self.start), "end": stamp(self.end)}


CHECKOUT = Scope("checkout", seconds("2026-03-02T10:30:00Z"), seconds("2026-03-02T10:35:00Z"))


def incidents() -> list[str]:
    """The bundled incidents. They are numbered, because a name would give the cause away."""
    return sorted(path.name for path in INCIDENTS.iterdir() if path.is_dir())


def load(source: str | Path) -> tuple[Telemetry, Scope]:
    """The telemetry of a bundled incident, a folder or a file, with its default scope."""
    if source in incidents():
        if os.path.exists(source) and not Path(source).samefile(INCIDENTS / source):  # noqa: PTH110
            raise CourseError(f"{source} is both a bundled incident and a path here. For the path, write ./{source}.")
        return read_folder(INCIDENTS / source), CHECKOUT
    if not os.path.exists(source):  # noqa: PTH110 (Path.exists raises on a long name.)
        raise CourseError(f"There is no folder or incident {str(source)!r}. The incidents: {', '.join(incidents())}.")
    telemetry = read_folder(source)
    return telemetry, covering(telemetry)


def covering(telemetry: Telemetry) -> Scope:
    times = [time / 1e9 for span in telemetry.spans for time in (span.start, span.end)]
    times += [time for series in telemetry.series for time, _ in series.points]
    times += [log.time for log in telemetry.logs if log.time is not None]
    times = times or [release.time for release in telemetry.releases] or [0]
    return Scope(None, round(min(times), 3), round(max(times), 3))


def narrowed(scope: Scope, service: str | None, start: str | None, end: str | None) -> Scope:
    """The scope, with whatever the caller chose in place of its defaults."""
    try:
        first, last = seconds(start) if start else scope.start, seconds(end) if end else scope.end
    except ValueError:
        raise CourseError("Write the start and the end like 2026-03-02T10:30:00Z.") from None
    if first > last:
        raise CourseError(f"The start, {stamp(first)}, is after the end, {stamp(last)}.")
    return Scope(service or scope.service, first, last)
