"""Read exports. A file is known by what it holds, never by its name, and a bad one costs no other."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from course.settings import CourseError
from course.telemetry import formats
from course.telemetry.records import Telemetry

MAX_BYTES, MAX_FILES = 500_000_000, 10_000  # In one file, and in one folder.

NOT_JSON = "it is not JSON"
GZIP = b"\x1f\x8b"  # How every gzip file starts.

_TEXT = re.compile(r"\S")


def read_file(path: str | Path) -> Telemetry:
    """One export. If it holds nothing that can be read, the error says why."""
    path, found = Path(path), Telemetry()
    _read(path, str(path), found)
    if found.problems and not found:
        raise CourseError(found.problems[0])
    return _tidied(found)


def read_folder(path: str | Path) -> Telemetry:
    """Every export in a folder and below it, or one file. What cannot be read is listed in `problems`."""
    folder, found = Path(path), Telemetry()
    if not folder.is_dir():
        return read_file(folder)
    names = (each.relative_to(folder) for each in folder.rglob("*") if each.is_file())
    files = sorted(islice((name for name in names if not any(p[0] == "." for p in name.parts)), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise CourseError(f"{folder} holds more than {MAX_FILES:,} files. Give the folder with just the exports.")
    for name in files:
        _read(folder / name, name.as_posix(), found)
    if not found:
        raise CourseError(" ".join([f"{folder} holds no metrics, traces or logs.", *found.problems[:3]]))
    found.problems.sort(key=lambda problem: NOT_JSON in problem)  # A broken export matters more than a README.
    return _tidied(found)


def _read(path: Path, name: str, found: Telemetry) -> None:
    try:
        data = _contents(path)
    except OSError as error:
        found.problems.append(f"{name} cannot be read: {error.strerror or error}.")
        return
    text, faults, before = data.decode(json.detect_encoding(data), errors="replace"), list[str](), len(found)
    for line, document in _documents(text, faults):
        try:
            _add(document, Path(path.name.removesuffix(".gz")).stem, found)
        except formats.MALFORMED as error:
            faults.append(f"{_cause(error)}, in the JSON that starts on line {line}")
    if len(found) > before:
        found.checksum = zlib.crc32(data, found.checksum)
    if faults or not text.strip():
        more = f" (and {len(faults) - 1:,} more)" if len(faults) > 1 and len(found) > before else ""
        extent = "was read only in part" if len(found) > before else "was not read"
        found.problems.append(f"{name} {extent}: {faults[0] if faults else 'it is empty'}{more}.")


def _contents(path: Path) -> bytes:
    """The file's bytes, unpacked if it is gzip. The limit holds for both sizes."""
    if path.stat().st_size > MAX_BYTES:
        raise OSError(f"it is over the limit of {MAX_BYTES:,} bytes")
    if not (data := path.read_bytes()).startswith(GZIP):
        return data
    try:
        with gzip.open(path) as packed:
            data = packed.read(MAX_BYTES + 1)
    except EOFError:
        raise OSError("its gzip data is cut short") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise OSError(f"its gzip data is damaged ({error})") from None
    if len(data) > MAX_BYTES:
        raise OSError(f"unpacked, it is over the limit of {MAX_BYTES:,} bytes")
    return data


def _documents(text: str, faults: list[str]) -> Iterator[tuple[int, Any]]:
    """Each JSON document with its line number, whether the file is one document, one a line, or several in a row."""
    decoder, position, line = json.JSONDecoder(strict=False), 0, 1
    while opening := _TEXT.search(text, position):
        start, line = opening.start(), line + text.count("\n", position, opening.start())
        try:
            document, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            faults.append(_cause(error))
            break
        yield line, document
        line += text.count("\n", start, position)
    else:
        return
    # One broken line of JSON lines costs only itself. The lines of a broken, indented document are not documents.
    for number, rest in enumerate(text[start:].split("\n")[1:], line + 1):
        if rest.startswith('{"') or rest.startswith('{ "'):
            try:
                yield number, decoder.decode(rest)
            except (ValueError, RecursionError):
                faults.append(f"broken JSON on line {number}")


def _add(document: Any, name: str, found: Telemetry) -> None:
    match document:
        case {"resourceSpans": _} | {"batches": list()}:
            found.spans += list(formats.otlp_spans(document))  # A list first, so that a bad document adds nothing.
        case {"resourceLogs": _}:
            found.logs += list(formats.otlp_logs(document))
        case {"spans": list()}:
            found.spans += list(formats.jaeger_spans(document))
        case {"metric": dict()} if "values" in document or "value" in document:
            found.series.append(formats.prometheus_series(document, name))
        case {"releases": list(), "service": _}:
            found.releases += list(formats.releases(document))
        case {"status": "error", "error": error}:
            raise ValueError(f"it is a failed query's response ({error})")
        case dict() if log := formats.json_log(document):
            found.logs.append(log)
        case {"data": dict() | list() as inner} | {"result": dict() | list() as inner}:  # An API's envelope.
            _add(inner, name, found)
        case list():
            for each in document:
                _add(each, name, found)
        case _:
            raise ValueError("it is not a known format of metrics, traces or logs")


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError) and error.pos == 0:
        return NOT_JSON
    if isinstance(error, json.JSONDecodeError):
        return f"its JSON is broken ({error.msg}: line {error.lineno}, column {error.colno})"
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, ArithmeticError):
        return "a time or a value is not a number"
    return str(error)[:300] if isinstance(error, ValueError) else "a field has the wrong type"


def _tidied(found: Telemetry) -> Telemetry:
    """Exports overlap and exporters retry, so a span may come twice. It must count once."""
    spans = {(s.trace, s.id, s.service, s.operation, s.start // 1_000_000): s for s in found.spans}.values()
    found.spans = [span for span in spans if 0 <= span.start <= span.end and (span.start or span.end < 10**17)]
    if dropped := len(spans) - len(found.spans):
        found.problems.append(f"Spans that have no start, or end before they start, were left out: {dropped:,}.")
    return found
