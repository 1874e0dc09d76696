"""From a file's text to our records. This module tells the formats apart, and its neighbours read them."""

import json
import re
from typing import Any

from course.telemetry.formats import logs, metrics, traces
from course.telemetry.formats.times import Clock
from course.telemetry.records import Release, Telemetry

MALFORMED = (KeyError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)  # A wrong shape.
NOT_AN_EXPORT = "it is not JSON, and its lines do not start as a log's do"

_TEXT = re.compile(r"\S")
_DECODER = json.JSONDecoder(strict=False)


class Export:
    """What one file holds. `name` is for a series that has none."""

    def __init__(self, text: str, name: str) -> None:
        self.name, self.clock = name, Clock(text)
        self.found, self.samples = Telemetry(), list[metrics.Sample]()
        self.faults: list[str] = []  # Why a part could not be read.
        self.doubts: list[str] = []  # What to know about the parts that were.
        if not _TEXT.search(text):
            self.faults.append("it is empty")
        elif "\0" in text[:4]:
            self.faults.append("it is not text, or is UTF-16 with no byte-order mark")
        else:
            self._read_documents(text)
        self.found.logs = logs.joined(self.found.logs)
        self.doubts += self.clock.doubts()

    def _read_documents(self, text: str) -> None:
        """One JSON document, one a line, or several in a row, for as long as they last."""
        position, line = 0, 1
        while opening := _TEXT.search(text, position):
            start, line = opening.start(), line + text.count("\n", position, opening.start())
            if opening[0] not in "{[":
                return self._read_lines(text[max(position, text.rfind("\n", 0, start)) :], line, NOT_AN_EXPORT)
            try:
                document, position = _DECODER.raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                return self._read_lines(text[start:], line, _cause(error))
            self._try(document, line)
            line += text.count("\n", start, position)

    def _read_lines(self, text: str, first: int, fault: str) -> None:
        """A log as text, or the rest of JSON lines after a broken one, which costs only itself."""
        lines = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\n").split("\n")
        is_log = lines[0].strip() not in ("{", "[") and (bool(self.found.logs) or logs.is_a_log(lines))
        if not is_log:
            self.faults.append(fault)
        for number, line in enumerate(lines, first):
            if line.startswith(('{"', '{ "')):
                try:
                    self._try(_DECODER.decode(line), number)
                except (ValueError, RecursionError):
                    self.faults += [f"broken JSON on line {number}"] if is_log or number > first else []
            elif is_log and line.strip():
                self.found.logs.append(logs.text_log(line, self.clock.read))

    def _try(self, document: Any, line: int) -> None:
        try:
            self._add(document, line)
        except MALFORMED as error:
            self.faults.append(f"{_cause(error)}, in the JSON that starts on line {line}")

    def _add(self, document: Any, line: int) -> None:
        found = self.found
        match document:
            case list():
                for each in document:
                    self._try(each, line)
            case dict() if log := logs.json_log(document, self.clock.read):
                found.logs.append(log)
            case {"resourceSpans": _} | {"batches": list()}:
                found.spans += list(traces.otlp_spans(document))  # A list first, so that a bad document adds nothing.
            case {"traceId": _, "id": _}:
                found.spans.append(traces.zipkin_span(document))
            case {"spans": list()}:
                found.spans += list(traces.jaeger_spans(document))
            case {"resourceLogs": _}:
                found.logs += list(logs.otlp_logs(document, self.clock.read))
            case {"resourceMetrics": _}:
                self.samples += list(metrics.otlp_samples(document, self.doubts))
            case {"metric": dict()} if document.keys() & {"values", "value", "histograms", "histogram"}:
                found.series += metrics.prometheus_series(document, self.name, self.doubts)
            case {"releases": list(), "service": _}:
                found.releases += self._releases(document)
            case {"status": "error", "error": error}:
                raise ValueError(f"it is a failed query's response ({error})")
            case {"trace": dict() as inner}:  # Tempo's envelope.
                if document.get("status") in ("PARTIAL", 1):
                    self.doubts.append("Tempo returned only part of a trace")
                self._add(inner, line)
            case {"data": dict() | list() as inner} | {"result": dict() | list() as inner}:  # Most APIs'.
                self.doubts += metrics.warnings(document)
                self._add(inner, line)
            case {"attributes": dict() as inner} | {"_source": dict() as inner}:  # Datadog's, Elastic's.
                self._add(inner, line)
            case {"hits": dict() | list() as inner}:
                self._add(inner, line)
            case _:
                raise ValueError("it is not a known format of metrics, traces or logs")

    def _releases(self, document: Any) -> list[Release]:
        """No standard covers a history of settings, so this format is ours. docs/investigator.md describes it."""
        if document.get("format", 1) not in (1, "1"):
            raise ValueError("this release reads only format 1 of a configuration history")
        service = str(document["service"] or "").strip()
        return [
            Release(self.clock.exactly(each["time"]), service, str(each["version"]), dict(each["settings"]))
            for each in document["releases"]
        ]


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"its JSON is broken ({error.msg}: line {error.lineno}, column {error.colno})"
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, ArithmeticError):
        return "a time or a value is not a number"
    return str(error)[:300] if isinstance(error, ValueError) else "a field has the wrong type"
