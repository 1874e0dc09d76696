"""How often the investigator's first suspect is the service at fault.

    python benchmarks/faults.py DIR         # recorded faults
    python benchmarks/faults.py --made 10   # simulated ones: ten systems for each fault and style of tracing

DIR holds `before.json.gz`, with no fault in it; a file of traces for each fault, later in time; and `faults.tsv`, with
the columns `file`, `service` and `fault`. Every third fault is held aside, and is scored only with `--all`.
"""

import argparse
import csv
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from course.desks.investigator import desk_for
from course.desks.investigator.scope import covering
from course.desks.investigator.tools import Source
from course.telemetry import Span, Telemetry, read_file

Case = tuple[str, str, str | None, Sequence[Span]]  # Its group, its name, the service at fault if any, and its spans.


def recorded(folder: Path, everything: bool) -> Iterator[Case]:
    before = read_file(folder / "before.json.gz").spans
    with (folder / "faults.tsv").open(encoding="utf-8", newline="") as table:
        for n, row in enumerate(csv.DictReader(table, delimiter="\t"), 1):
            if n % 3 or everything:
                spans = [*before, *read_file(folder / row["file"]).spans]
                yield "tuned on" if n % 3 else "held aside", f"{row['file']} {row['fault']}", row["service"], spans
    traces = list(dict.fromkeys(span.trace for span in sorted(before, key=lambda span: span.start)))
    half = len(traces) // 2
    parts = {"whole": traces, "first half": traces[:half], "second half": traces[half:]}
    for name, part in (parts | {"even": traces[::2], "odd": traces[1::2]}).items():
        kept = set(part)
        yield "no fault", f"before, {name}", None, [span for span in before if span.trace in kept]


def made(count: int, seed: str) -> Iterator[Case]:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from simulator import FAULTS, STYLES, System

    for style in STYLES:
        for fault in (*FAULTS, None):
            for n in range(count):
                system = System(f"{seed} {style} {fault} {n}", fault, style)
                spans = system.spans()
                yield style if fault else "no fault", f"{fault} {n}", system.culprit, spans


def investigated(spans: Sequence[Span]) -> dict[str, Any]:
    source = Source(Telemetry(list(spans)))
    scope = covering(source.files)
    facts = {"scope": scope.described(), "available": source.offers(), "unreadable": []}
    return desk_for(source, scope).agent(trace=None).run("Why did the service become slow?", **facts).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", nargs="?", type=Path)
    source.add_argument("--made", type=int, metavar="N")
    parser.add_argument("--all", action="store_true", help="score the faults that are held aside too")
    parser.add_argument("--seed", default="scoring")
    given = parser.parse_args()
    totals: dict[str, Counter[str]] = {}
    for group, name, culprit, spans in (
        recorded(given.folder, given.all) if given.folder else made(given.made, given.seed)
    ):
        result = investigated(spans)
        first = result["suspects"][0]["service"] if result["suspects"] else None
        clear, sure = result["cause"] == "nothing_wrong", result["confidence"] != "low"
        marks = {
            "Cases": True,
            "Right first suspect": bool(culprit) and first == culprit,
            "Right, above low confidence": bool(culprit) and first == culprit and sure,
            "Wrong, at low confidence": bool(first) and first != culprit and not sure,
            "Wrong, above low": bool(first) and first != culprit and sure,
            "All-clears": clear,
        }
        totals.setdefault(group, Counter()).update(marks)
        print(f"{group}, {name}: {culprit} -> {first} ({result['cause']}, {result['confidence']})", file=sys.stderr)
    print("| |", " | ".join(marks), "|\n|---|" + "---|" * len(marks))
    for group, counts in totals.items():
        print("|", group, "|", " | ".join(str(int(counts[mark])) for mark in marks), "|")


if __name__ == "__main__":
    main()
