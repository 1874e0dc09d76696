"""What the readers make of every format. Times are seconds since 1970, except a span's, which are nanoseconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

Point = tuple[float, float | None]  # A time and a value. None is a missing sample, which is not zero.

LAST_SECOND = 10**11  # A time in seconds stays below this until the year 5138.
KINDS = ("internal", "server", "client", "producer", "consumer")  # Of spans. OTLP numbers them from 1.


class Span(NamedTuple):
    """One timed operation. An id means something only within its trace."""

    trace: str
    id: str
    parent: str
    service: str
    operation: str
    start: int
    end: int
    calls: str = ""  # "database" or "service", when the span times a call to one.
    peer: str = ""  # Whom it calls, if it says.
    failed: bool = False
    kind: str = ""  # One of KINDS, if it says.
    system: str = ""  # What it speaks, as in "postgresql", "redis", "grpc", "kafka" or "http".
    route: str = ""  # An HTTP method and the template of its path, as in "GET /orders/{id}".
    status: str = ""  # An HTTP or gRPC status code.

    @property
    def ms(self) -> float:
        return (self.end - self.start) / 1e6


@dataclass(frozen=True)
class Series:
    name: str
    labels: Mapping[str, str]
    points: Sequence[Point] = field(repr=False)


class Log(NamedTuple):
    time: float | None
    level: str  # "error", "warning" or "info".
    service: str
    message: str


class Release(NamedTuple):
    """The settings with which a service ran from `time` on."""

    time: float
    service: str
    version: str
    settings: Mapping[str, Any]


@dataclass(repr=False)
class Telemetry:
    spans: list[Span] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    logs: list[Log] = field(default_factory=list)
    releases: list[Release] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # What could not be read, each with its file and its cause.
    checksum: int = 0  # Of the bytes read, to tell whether a resumed run has the same files.

    def __len__(self) -> int:
        return len(self.spans) + len(self.series) + len(self.logs) + len(self.releases)

    def __repr__(self) -> str:
        parts = ("spans", "series", "logs", "releases", "problems")
        return f"Telemetry({', '.join(f'{len(getattr(self, part))} {part}' for part in parts)})"


def seconds(value: Any) -> float:
    """An ISO 8601 time, in UTC unless it says otherwise; or a count of seconds, or of their thousandths and so on."""
    try:
        number = float(value)
    except ValueError:
        moment = datetime.fromisoformat(value.strip())
        number = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not 0 <= number < LAST_SECOND * 1e9:
        raise ValueError("a time is out of range")
    while number >= LAST_SECOND:
        number /= 1000
    return number


def stamp(time: float) -> str:
    """A time as ISO 8601 in UTC, to the millisecond."""
    text = datetime.fromtimestamp(round(time, 3), UTC).isoformat(timespec="milliseconds")
    return text.removesuffix("+00:00").removesuffix(".000") + "Z"
