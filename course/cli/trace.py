"""`course trace`: the latest runs, or one of them step by step."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from course.cli.homes import homes, say_where
from course.cli.terminal import Json, console, emit, one_line, say, styled
from course.cli.views import duration, footer, verdict
from course.integrations.transcript import Row, signature, told
from course.run import Run, read_runs
from course.settings import CourseError, default_trace
from course.trace import COMMON, Event, read_events

app = typer.Typer()

MARGIN = 21  # The width of a timeline's first two columns.
STYLES = {"plain": "", "model": "blue", "good": "green", "warn": "yellow", "bad": "red"}


@app.command()
def trace(
    run: Annotated[
        str, typer.Argument(metavar="[RUN]", help="A run's id, the start of one, 'last', or a trace file.")
    ] = "",
    file: Annotated[Path | None, typer.Option(metavar="F", help="The trace to read, if not the desks' own.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many runs to list.")] = 20,
    as_json: Json = False,
) -> None:
    """List the latest runs, or show one of them step by step."""
    if file is None and run != "last" and os.path.isfile(run):  # noqa: PTH113 (Path.is_file raises on a long name.)
        file, run = Path(run), ""
    paths = [file] if file else [home / default_trace().name for home in homes()]
    try:
        if run:
            path, found = _find(paths, run)
            if len(paths) > 1 and not as_json:
                say((f"From {path}.", "dim"))
            _show(path, found, as_json)
        else:
            runs = [each for path in paths if file or path.exists() for each in _latest(path, limit)]
            _list(paths, (sorted(runs, key=_began) if len(paths) > 1 else runs)[-limit:], as_json)
    except (KeyError, TypeError, AttributeError) as error:  # A trace is a text file, and people edit those.
        raise CourseError(f"{_either(paths)} holds an event with a missing or wrong field: {error}.") from error


def _began(run: Run) -> float:
    return float(run.events[0]["time"])


def _either(paths: list[Path]) -> str:
    return " or ".join(map(str, paths))


def _latest(path: Path, limit: int) -> list[Run]:
    """The runs that began last, oldest first. Only the end of the trace is read, so its length does not matter."""
    size, window = path.stat().st_size if path.is_file() else 0, 1 << 18
    while window < size:
        with path.open("rb") as file, TemporaryDirectory() as scratch:
            file.seek(size - window)
            (tail := Path(scratch, path.name)).write_bytes(file.read(window))
            if len(runs := _runs(read_events(tail, mentioning='"run"'), limit)) == limit:
                return runs
        window *= 4
    return _runs(read_events(path), limit)


def _runs(events: Iterator[Event], limit: int) -> list[Run]:
    latest: dict[str, list[Event]] = {}
    for event in events:
        if event["kind"] == "start":
            latest.pop(event["run"], None)
            latest[event["run"]] = []
            if len(latest) > limit:
                del latest[next(iter(latest))]
        if event["run"] in latest:
            latest[event["run"]].append(event)
    return [Run(events) for events in latest.values()]


def find_run(path: Path, wanted: str) -> Run:
    """The run with this id, or with an id that starts so. `last` is the latest that a person began."""
    return _find([path], wanted)[1]


def _find(paths: list[Path], wanted: str) -> tuple[Path, Run]:
    there = [path for path in paths if path.exists()] if len(paths) > 1 else paths
    if wanted == "last" and (latest := [(path, run) for path in there for run in _latest(path, 1)]):
        path, run = max(latest, key=lambda each: _began(each[1]))
        if parent := run.latest["start"].get("parent"):
            run = next((each for each in read_runs(path, parent) if each.id == parent), run)
        return path, run
    found = None
    for path, run in ((file, each) for file in there for each in read_runs(file, wanted)):
        if run.id == wanted:
            return path, run
        if found and found[1].id != run.id:
            examples = f"{found[1].id} and {run.id}"
            raise CourseError(f"Several runs start with {wanted!r}, such as {examples}. Give more of it.")
        found = path, run
    if found is None:
        raise CourseError(f"There is no run {wanted!r} in {_either(paths)}. `course trace` lists the latest.")
    return found


def _list(paths: list[Path], runs: list[Run], as_json: bool) -> None:
    if as_json:
        for run in runs:
            emit(run.result())
        return
    if not runs:
        say(f"There are no runs in {_either(paths)} yet.")
        return
    from rich.table import Table

    rows = [
        (
            styled(run.id[:8]),
            time.strftime("%b %d %H:%M", time.localtime(run.events[0]["time"])),
            styled("> " if "parent" in run.events[0] else "", run.events[0]["agent"]),
            styled(*verdict(run.decision or run.stop, run.reasons[:1])),
            duration((run.events[-1]["time"] - run.events[0]["time"]) * 1000),
            styled(one_line(run.text, 60)),
        )
        for run in runs
    ]
    table = Table("Run", "Began", "Desk", "Decision", "Took", "Message", box=None, pad_edge=False, expand=True)
    for column in table.columns:
        column.no_wrap, column.overflow = True, "crop"
    table.columns[-1].ratio = 1  # On a narrow terminal the message gives way, never the id.
    for row in rows:
        table.add_row(*row)
    console().print(table)
    if len(paths) > 1:
        say_where(paths)
    say(("`course trace RUN` shows one run step by step.", "dim"))


def _show(path: Path, run: Run, as_json: bool) -> None:
    for event, rows in _with_children(path, run):
        if as_json:
            emit(event)
            continue
        since, inset = duration((event["time"] - run.events[0]["time"]) * 1000), "    " * (event["run"] != run.id)
        for row in [*rows, *_bookkeeping(event, rows)]:
            # Every further line is set in, so that none can pass for a row of ours.
            text = "\n".join(filter(None, [row.says, row.data])).replace("\n", f"\n{inset}{' ' * MARGIN}")
            say((f"{since:>9}  {inset}", "dim"), (f"{one_line(row.who, 9):<10}", f"bold {STYLES[row.tone]}"), text)
            since = ""
        if cost := _cost(event):
            say((f"{inset}{' ' * MARGIN}{cost}", "dim"))
    if not as_json:
        say("" if "end" in run.latest else "This run has no end: it is still going, or its process was killed.")
        say((footer(run), "dim"))


def _with_children(path: Path, run: Run) -> Iterator[tuple[Event, list[Row]]]:
    """The run's events and their rows, with each specialist's set in where it worked."""
    for event, rows in told(run, sys.maxsize):
        if event["kind"] == "child" and path.is_file():
            for child in read_runs(path, event["id"]):
                yield from told(child, sys.maxsize) if child.id == event["id"] else ()
        yield event, rows


def _bookkeeping(event: Event, rows: list[Row]) -> Iterator[Row]:
    """What a trace shows on top of the rows that a notebook shows."""
    match event["kind"]:
        case "start" | "resume":
            parent = f", for run {event['parent']}" if "parent" in event else ""
            yield Row("Desk", event.get("agent", "the run goes on") + parent, _pairs(event["facts"]))
        case "model" if event["calls"] or not rows:
            asks = "\n".join(f"asks for {signature(call)}" for call in event["calls"])
            yield Row("Model", asks or event["text"], tone="model")
        case "error" if "question" in event:
            yield Row("Error", event["error"], tone="bad")
        case "child":
            yield Row("Desk", f"{event['agent']} (run {event['id']}) has ended", f"spent {_pairs(event['spent'])}")
        case "gate" if event["passed"]:
            yield Row("Gate", "passed the draft" if event["draft"] else "passed the proposal", tone="good")
        case "end":
            yield from [Row("Hand-off", event["note"])] if event.get("note") else ()
            reasons = f", reasons: {', '.join(event['reasons'])}" if event.get("reasons") else ""
            stage = f", failed stage: {event['failed_stage']}" if event.get("failed_stage") else ""
            yield Row("End", f"stop: {event['stop']}{reasons}{stage}")
        case _ if not rows:  # A kind of event that somebody's own agent records.
            yield Row(event["kind"], _pairs(event))


def _pairs(fields: Event) -> str:
    return one_line(", ".join(f"{k}={v!r}" for k, v in fields.items() if v is not None and k not in COMMON), 500)


def _cost(event: Event) -> str:
    """A step's evidence id or its tokens, and how long it took."""
    what = event.get("evidence")
    if event["kind"] == "model":
        what = f"{'about ' * event['estimated']}{event['input_tokens']:,} tokens in, {event['output_tokens']:,} out"
    return ", ".join(filter(None, [what, duration(event["ms"])])) if "ms" in event else ""
