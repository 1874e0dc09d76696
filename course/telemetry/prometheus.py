"""Ask a running Prometheus for a range. The queries come from a file; a model only ever picks one by name."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from statistics import median_high
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode, urlsplit
from urllib.request import urlopen

from course.settings import CourseError
from course.telemetry.formats.metrics import prometheus_series, warnings
from course.telemetry.records import Series

STEPS = 60  # At most, in one range, however long it is.
USUAL_SCRAPE = 60.0  # Seconds. Prometheus's default, for where the interval cannot be measured.
MAX_BYTES = 50_000_000  # In one response.


def read_queries(path: str | Path) -> dict[str, tuple[str, str]]:
    """For each name in a TOML file, what to call the result and its PromQL, which `filled` completes."""
    try:
        tables = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        if tables.pop("format", 1) != 1:
            raise ValueError("this release reads only format 1")
        return {name: (str(table["metric"]), str(table["query"])) for name, table in tables.items()}
    except (KeyError, TypeError):
        raise CourseError(f"{path}: each table needs a `metric` and a `query`.") from None
    except (OSError, ValueError) as error:
        raise CourseError(f"Cannot read the queries in {path}: {error}.") from error


def filled(query: str, service: str, window: float) -> str:
    """The PromQL with its blanks filled in. The service's name is quoted, so whatever it holds, it stays a value."""
    blanks = {
        "$service": json.dumps(service, ensure_ascii=False),
        "$job": json.dumps(f"(.*/)?{re.escape(service)}", ensure_ascii=False),  # Prometheus anchors both ends.
        "$window": f"{round(window * 1000)}ms",
    }
    return re.sub(r"\$(?:service|job|window)\b", lambda blank: blanks[blank[0]], query)


@dataclass(frozen=True)
class Prometheus:
    url: str
    queries: Mapping[str, tuple[str, str]] = field(repr=False)
    seconds: float = 10.0

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
        except ValueError:
            usable = False
        if not usable:
            raise CourseError("The address of Prometheus must look like http://host:9090, with no password in it.")

    def series(
        self, name: str, service: str, start: float, end: float, doubts: list[str] | None = None
    ) -> list[Series]:
        """One query's result. Reasons not to trust it, such as the server's warnings, are added to `doubts`."""
        (metric, query), doubts = self.queries[name], [] if doubts is None else doubts
        scrape = self._scrape_interval(query, service, start, end) if "$window" in query else 0
        step = max(round((end - start) / STEPS, 3), scrape, 0.001)  # A finer step would only repeat each sample.
        start = round(end - int((end - start) / step + 1e-6) * step, 3)  # So that the last step falls on the end.
        window = step + 1.5 * scrape  # It holds two samples at least, and no increase falls between two steps.
        response = json.loads(self.query_range(filled(query, service, window), start, end, step))
        doubts += warnings(response)
        rows = [row | {"metric": row["metric"] | {"__name__": None}} for row in response["data"]["result"]]
        found = [each for row in rows for each in prometheus_series(row, metric, doubts)]
        if "$job" in query and len(jobs := sorted({each.labels.get("job", "") for each in found})) > 1:
            doubts.append(f"the service's name fits several jobs: {', '.join(jobs)}")
        return found

    def _scrape_interval(self, query: str, service: str, start: float, end: float) -> float:
        """Seconds between the samples of the query's counter: its last increase, divided by that increase a second."""
        if not (counter := re.search(r"([\w:]+\s*(?:\{[^{}]*\})?)\s*\[\$window\]", query)):
            return USUAL_SCRAPE
        probe = filled(f"max(idelta({counter[1]}[15m]) / irate({counter[1]}[15m]) > 0)", service, 0)
        rows = json.loads(self.query_range(probe, start, end))["data"]["result"]
        gaps = [float(value) for row in rows for _, value in row.get("values", ())]
        return round(median_high(gaps), 3) if gaps else USUAL_SCRAPE

    def query_range(self, query: str, start: float, end: float, step: float = 0) -> bytes:
        """Raises `TimeoutError` or `ConnectionError` where a second try may work, and `ValueError` where it cannot."""
        step = step or max(round((end - start) / STEPS, 3), 0.001)
        asked = {"query": query, "start": start, "end": end, "step": step}
        try:
            with urlopen(f"{self.url.rstrip('/')}/api/v1/query_range?{urlencode(asked)}", timeout=self.seconds) as got:
                body: bytes = got.read(MAX_BYTES + 1)
        except HTTPError as error:
            with error:
                said = f"Prometheus answered {error.code}: {error.read(300).decode(errors='replace')}"
            raise (ConnectionError if error.code == 429 or error.code >= 500 else ValueError)(said) from None
        except (URLError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            passing = TimeoutError if isinstance(reason, TimeoutError) else ConnectionError
            raise passing(f"Prometheus did not answer: {reason}") from None
        if len(body) > MAX_BYTES:
            raise ValueError(f"the response is over the limit of {MAX_BYTES:,} bytes")
        return body
