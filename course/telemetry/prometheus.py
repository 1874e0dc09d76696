"""Ask a running Prometheus for a range. The queries come from a file; a model only ever picks one by name."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode, urlsplit
from urllib.request import urlopen

from course.settings import CourseError
from course.telemetry.formats import prometheus_series
from course.telemetry.records import Series

STEPS = 60  # In one range, however long it is.
MAX_BYTES = 50_000_000  # In one response.


def read_queries(path: str | Path) -> dict[str, tuple[str, str]]:
    """For each name in a TOML file, what to call the result and its PromQL, in which `$service` is the scope's."""
    try:
        tables = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        if tables.pop("format", 1) != 1:
            raise ValueError("this release reads only format 1")
        return {name: (str(table["metric"]), str(table["query"])) for name, table in tables.items()}
    except (KeyError, TypeError):
        raise CourseError(f"{path}: each table needs a `metric` and a `query`.") from None
    except (OSError, ValueError) as error:
        raise CourseError(f"Cannot read the queries in {path}: {error}.") from error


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

    def series(self, name: str, service: str, start: float, end: float) -> list[Series]:
        metric, query = self.queries[name]
        query = query.replace("$service", json.dumps(service, ensure_ascii=False))  # Quoted, so it stays a value.
        rows = json.loads(self.query_range(query, start, end))["data"]["result"]
        return [Series(metric, each.labels, each.points) for each in (prometheus_series(row, metric) for row in rows)]

    def query_range(self, query: str, start: float, end: float) -> bytes:
        """Raises `TimeoutError` or `ConnectionError` where a second try may work, and `ValueError` where it cannot."""
        asked = {"query": query, "start": start, "end": end, "step": max(round((end - start) / STEPS, 3), 0.001)}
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
