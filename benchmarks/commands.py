"""CPU time and peak memory of each command, offline, on a small input and on one ten times as large.

    python benchmarks/commands.py [WORD ...]

A word picks the rows whose name holds it. Every figure is a fresh process. It needs Linux or macOS, for `os.wait4`.
"""

import json
import os
import random
import subprocess
import sys
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

# Nothing of the course is imported here: on Linux, a child's peak memory starts from its parent's.
ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "fixtures"
TICKET, QUESTION = "Our sync jobs are late", "How do I roll back a deploy?"
COURSE = [sys.executable, "-m", "course"]


def lines(path: Path, records: Iterable[Any]) -> str:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return str(path)


def cases(desk: str, n: int) -> Iterable[dict[str, Any]]:
    """A desk's golden cases that need no script, over and over."""
    rows = map(json.loads, (FIXTURES / desk / "golden.jsonl").read_text(encoding="utf-8").splitlines())
    plain = [row for row in rows if "script" not in row]
    return (row | {"id": f"case-{number}"} for number, row in enumerate(islice(cycle(plain), n)))


def messages(desk: str, n: int, folder: Path) -> str:
    """No two are alike, so that no cache can answer for the desk."""
    rows = ({**row.get("inputs", {}), "text": f"{row['text']} (#{i})"} for i, row in enumerate(cases(desk, n)))
    return lines(folder / "messages.jsonl", ({key: row[key] for key in row if key != "role"} for row in rows))


def documents(n: int, folder: Path) -> str:
    pages = sorted((FIXTURES / "helpdesk" / "documents").rglob("*.md"))
    for number, page in enumerate(islice(cycle(pages), n)):
        body = page.read_text(encoding="utf-8").split("---\n", 2)[-1]
        (folder / f"{number}.md").write_text(f"{body}\nPage {number}.", encoding="utf-8")
    return str(folder)


def spans(n: int, folder: Path) -> str:
    """Requests of ten spans, in Jaeger's JSON. In the second half, one step is five times as slow."""

    def request(number: int) -> dict[str, Any]:
        start, step = 1_772_447_400_000_000 + number * 100_000, 50_000 if number * 20 > n else 10_000
        steps = [
            ("GET /", 0, step + 8_000),
            *((f"step {i}", i * 1_000, 1_000) for i in range(8)),
            ("find", 8_000, step),
        ]
        rows = [
            {"spanID": i, "parentSpanID": int(i > 1), "operationName": name, "startTime": start + at, "duration": took}
            for i, (name, at, took) in enumerate(steps, 1)
        ]
        return {"traceID": number + 1, "spans": rows}

    return lines(folder / "spans.jsonl", map(request, range(n // 10)))


def trace(n: int, folder: Path) -> str:
    """One real run, copied under n ids."""
    id = json.loads(subprocess.check_output([*COURSE, "triage", TICKET, "--customer", "C-102", "--json"]))["run_id"]
    run = (Path(os.environ["COURSE_HOME"]) / "traces.jsonl").read_bytes()
    with (folder / "trace.jsonl").open("wb") as file:
        file.writelines(run.replace(id.encode(), b"run%013d" % number) for number in range(1, n + 1))
    return file.name


def proposals(n: int, folder: Path) -> str:
    """Leave n proposals waiting, and return the id of the last."""
    rows = lines(folder / "restarts.jsonl", [{"text": "Restart inventory in production"}] * n)
    out = subprocess.check_output([*COURSE, "oncall", "--role", "sre", "--json", "--file", rows])
    return str(json.loads(out.splitlines()[-1])["approval"])


def waiting(n: int, folder: Path, command: str) -> list[str]:
    proposals(n, folder)
    return [*COURSE, command]


def learners(n: int, folder: Path) -> str:
    lesson = next((ROOT / "notebooks").glob("00_*.ipynb"))
    for number in range(n):
        notebook = json.loads(lesson.read_text(encoding="utf-8"))
        last = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"][-1]
        last["source"] = "".join(last["source"]) + f"\nlearner = {number}"  # Identical notebooks are run only once.
        (folder / f"learner{number}").mkdir()
        lines(folder / f"learner{number}" / lesson.name, [notebook])
    return str(folder)


def redaction(megabytes: int, folder: Path) -> list[str]:
    """A log in which one line in five says "key" or "password", and one in a thousand holds secrets."""
    dice = random.Random(0)
    kinds = {
        "INFO cache miss for key user:{}:profile": 100,
        "WARN password check failed for account {}": 100,
        "INFO GET /orders/{} 200 in 31 ms request_id=4bf92f3577b34da6": 799,
        "ERROR cannot connect as ana@example.com with password=hunter{}": 1,
    }
    with (folder / "log").open("w", encoding="utf-8") as file:
        while file.tell() < megabytes * 1_000_000:
            for kind in dice.choices(list(kinds), list(kinds.values()), k=1_000):
                print("2026-03-02T10:32:10.224Z", kind.format(dice.randrange(10**6)), file=file)
    code = "import sys, course.safety.redaction as r; assert 'hunter' not in r.redact(open(sys.argv[1]).read())"
    return [sys.executable, "-c", code, file.name]


def course(*arguments: str) -> list[str]:
    return [*COURSE, *arguments]


# A row's name, its small size (0 if it has only one), and what makes its input and returns its command.
ROWS: list[tuple[str, int, Callable[[int, Path], list[str]]]] = [
    ("--help", 0, lambda n, f: course("--help")),
    ("triage TEXT", 0, lambda n, f: course("triage", TICKET, "--customer", "C-102")),
    ("ask TEXT", 0, lambda n, f: course("ask", QUESTION)),
    ("oncall TEXT", 0, lambda n, f: course("oncall", "Look into INC-002")),
    ("investigate checkout-1", 0, lambda n, f: course("investigate", "checkout-1")),
    ("lab --no-open", 0, lambda n, f: course("lab", str(f), "--no-open")),
    ("progress", 0, lambda n, f: course("progress")),
    ("mcp, start and stop", 0, lambda n, f: course("mcp")),
    ("triage --file, tickets", 1_000, lambda n, f: course("triage", "--json", "--file", messages("triage", n, f))),
    ("ask --file, questions", 100, lambda n, f: course("ask", "--json", "--file", messages("helpdesk", n, f))),
    ("ask --docs, pages", 100, lambda n, f: course("ask", QUESTION, "--docs", documents(n, f))),
    ("oncall --file, messages", 100, lambda n, f: course("oncall", "--json", "--file", messages("oncall", n, f))),
    ("approve, waiting", 100, lambda n, f: course("approve", proposals(n, f), "--why", "It is down", "--role", "sre")),
    ("reject, waiting", 100, lambda n, f: course("reject", proposals(n, f))),
    ("approvals, waiting", 100, lambda n, f: waiting(n, f, "approvals")),
    ("audit, entries", 100, lambda n, f: waiting(n, f, "audit")),
    ("investigate, spans", 20_000, lambda n, f: course("investigate", spans(n, f))),
    ("spans, spans", 20_000, lambda n, f: course("spans", spans(n, f))),
    ("trace, runs", 10_000, lambda n, f: course("trace", "--file", trace(n, f))),
    ("trace RUN, runs", 10_000, lambda n, f: course("trace", f"run{n:013}", "--file", trace(n, f))),
    ("eval, cases", 100, lambda n, f: course("eval", lines(f / "cases.jsonl", cases("triage", n)), "--desk", "triage")),
    ("grade, learners", 1, lambda n, f: course("grade", learners(n, f))),
    ("redact(), MB of log", 5, redaction),
]


def measure(make: Callable[[int, Path], list[str]], n: int) -> tuple[float, float]:
    """Seconds of CPU, and peak megabytes."""
    with TemporaryDirectory() as scratch:
        os.environ["COURSE_HOME"] = str(Path(scratch, "home"))
        (folder := Path(scratch, "input")).mkdir()
        process = subprocess.Popen(make(n, folder), cwd=scratch, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{process.args!r} exited with {process.returncode}.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def model_calls() -> str:
    """Over the golden tickets that are meant to be answered."""
    count = len((FIXTURES / "triage" / "golden.jsonl").read_text(encoding="utf-8").splitlines())
    routine = {row["text"]: row for row in cases("triage", count) if row.get("expect", {}).get("decision") == "answer"}
    with TemporaryDirectory() as scratch:
        os.environ["COURSE_HOME"] = scratch
        file = lines(Path(scratch, "t.jsonl"), ({**row.get("inputs", {}), "text": t} for t, row in routine.items()))
        results = subprocess.check_output(course("triage", "--json", "--file", file)).splitlines()
    calls = [json.loads(line)["model_calls"] for line in results]
    return f"Model calls for a routine ticket: {sum(calls) / len(calls):.2f}, over {len(calls)} tickets."


def main(words: list[str]) -> None:
    os.environ["USE_REAL_MODEL"] = "0"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every figure would include compiling the package.
    print(model_calls(), end="\n\n")
    print("| Command | Size | CPU, s | Peak, MB | CPU grows |\n|---|---|---|---|---|")
    for name, n, make in ROWS:
        if words and not any(word in name for word in words):
            continue
        if n:
            (cpu, peak), (more, higher) = measure(make, n), measure(make, 10 * n)
            cells = f"{n:,} / {10 * n:,} | {cpu:.2f} / {more:.2f} | {peak:.0f} / {higher:.0f} | {more / cpu:.1f}×"
        else:
            cpu, peak = min(measure(make, n) for _ in range(3))
            cells = f"| {cpu:.2f} | {peak:.0f} |"
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
