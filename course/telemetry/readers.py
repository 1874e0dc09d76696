"""Read exports. A file is known by what it holds, never by its name, and a bad one costs no other."""

import gzip
import zlib
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from course.integrations.text import decoded
from course.settings import CourseError
from course.telemetry.formats import NOT_AN_EXPORT, Export, metrics, times, traces
from course.telemetry.records import Telemetry, stamp

MAX_BYTES, MAX_FILES = 500_000_000, 10_000  # In one file, and in one folder.
MOST_DOUBTS = 5  # About one file.

GZIP = b"\x1f\x8b"  # How every gzip file starts.
DAY = 86_400


def read_file(path: str | Path) -> Telemetry:
    """One export. If it holds nothing that can be read, the error says why."""
    found = _read({str(Path(path)): Path(path)})
    if found.problems and not found:
        raise CourseError(found.problems[0])
    return found


def read_folder(path: str | Path) -> Telemetry:
    """Every export in a folder and below it, or one file. What cannot be read is listed in `problems`."""
    if not (folder := Path(path)).is_dir():
        return read_file(folder)
    names = (each.relative_to(folder) for each in folder.rglob("*") if each.is_file())
    files = sorted(islice((name for name in names if not any(p[0] == "." for p in name.parts)), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise CourseError(f"{folder} holds more than {MAX_FILES:,} files. Give the folder with just the exports.")
    found = _read({name.as_posix(): folder / name for name in files})
    found.problems.sort(key=lambda problem: NOT_AN_EXPORT in problem)  # A broken export matters more than a README.
    if not found:
        raise CourseError(" ".join([f"{folder} holds no metrics, traces or logs.", *found.problems[:3]]))
    return found


def _read(files: Mapping[str, Path]) -> Telemetry:
    found, samples, saved = Telemetry(), list[metrics.Sample](), 0.0
    for name, path in files.items():
        try:
            data = _contents(path)
            saved = max(saved, path.stat().st_mtime)
        except OSError as error:
            found.problems.append(f"{name} cannot be read: {error.strerror or error}.")
            continue
        export = Export(decoded(data), Path(path.name.removesuffix(".gz")).stem)
        found.spans += export.found.spans
        found.series += export.found.series
        found.logs += export.found.logs
        found.releases += export.found.releases
        samples += export.samples
        if export.found or export.samples:
            found.checksum = zlib.crc32(data, found.checksum)
        found.problems += _problems(name, export)
    found.spans = traces.tidied(found.spans, found.problems)
    found.series += metrics.gathered(samples)
    _give_years(found, saved)
    return found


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


def _problems(name: str, export: Export) -> list[str]:
    doubts = list(dict.fromkeys(export.doubts))
    problems = [f"In {name}, {doubt.rstrip('.')}." for doubt in doubts[:MOST_DOUBTS]]
    if len(doubts) > MOST_DOUBTS:
        problems.append(f"In {name}, there is more of the kind: {len(doubts) - MOST_DOUBTS:,}.")
    if export.faults and (export.found or export.samples):
        more = f" (and {len(export.faults) - 1:,} more)" if len(export.faults) > 1 else ""
        problems.insert(0, f"{name} was read only in part: {export.faults[0]}{more}.")
    elif export.faults:
        problems.insert(0, f"{name} was not read: {export.faults[0]}.")
    return problems


def _give_years(found: Telemetry, saved: float) -> None:
    """Syslog writes no year. Take the one nearest to the other telemetry, or else go by when the files were saved."""
    if not (yearless := {n: log.time for n, log in enumerate(found.logs) if log.time and log.time < times.EARLIEST}):
        return
    known = [span.end / 1e9 for span in found.spans] + [log.time or 0 for log in found.logs]
    known += [time for each in found.series for time, _ in each.points[-1:]]
    latest = max(known) + 182 * DAY if max(known) >= times.EARLIEST else saved + DAY
    for n, time in yearless.items():
        found.logs[n] = found.logs[n]._replace(time=times.in_year(time, latest))
    if max(known) < times.EARLIEST:
        found.problems.append(
            f"Log lines have no year. They were taken to be from the year up to {stamp(latest)[:10]}."
        )
