"""`course trace`: the latest runs, or one of them step by step."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from course.cli.terminal import Json, Piece, console, emit, one_line, say, styled
from course.cli.views import block, brief, duration, footer, signature, tool_call, verdict
from course.run import Run, read_runs
from course.settings import CourseError, default_trace
from course.trace import Event, read_events

app = typer.Typer()

MARGIN = 18  # The width of a timeline's first two columns.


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
    path = file or default_trace()
    try:
        if run:
            _show(path, find_run(path, run), as_json)
        else:
            _list(path, _latest(path, limit) if file or path.exists() else [], as_json)
    except (KeyError, TypeError, AttributeError) as error:  # A trace is a text file, and people edit those.
        raise CourseError(f"{path} holds an event with a missing or wrong field: {error}.") from error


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
    found = None
    for run in _latest(path, 1) if wanted == "last" else read_runs(path, wanted):
        if wanted == "last" and (parent := run.latest["start"].get("parent")):
            return next((each for each in read_runs(path, parent) if each.id == parent), run)
        if run.id == wanted:
            return run
        if found and found.id != run.id:
            raise CourseError(f"Several runs start with {wanted!r}, such as {found.id} and {run.id}. Give more of it.")
        found = run
    if found is None:
        raise CourseError(f"There is no run {wanted!r} in {path}. `course trace` lists the latest.")
    return found


def _list(path: Path, runs: list[Run], as_json: bool) -> None:
    if as_json:
        for run in runs:
            emit(run.result())
        return
    if not runs:
        say(f"There are no runs in {path} yet.")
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
    say(("`course trace RUN` shows one run step by step.", "dim"))


def _show(path: Path, run: Run, as_json: bool) -> None:
    for event in _with_children(path, run):
        if as_json:
            emit(event)
        else:
            since, inset = duration((event["time"] - run.events[0]["time"]) * 1000), "    " * (event["run"] != run.id)
            pieces = [(f"{since:>9}  {inset}", "dim"), (f"{event['kind']:<6} ", "bold"), *_describe(event)]
            styled_pieces = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
            say(*((text.replace("\n", f"\n{inset}"), style) for text, style in styled_pieces))
    if not as_json:
        say("" if "end" in run.latest else "This run has no end: it is still going, or its process was killed.")
        say((footer(run), "dim"))


def _with_children(path: Path, run: Run) -> Iterator[Event]:
    """The run's events, with each specialist's set in where it worked."""
    for event in run.events:
        if event["kind"] == "child" and path.is_file():
            yield from (
                each for child in read_runs(path, event["id"]) if child.id == event["id"] for each in child.events
            )
        yield event


def _describe(event: Event) -> Iterator[Piece]:
    below = "\n" + " " * MARGIN
    match event["kind"]:
        case "start":
            facts = {name: value for name, value in event["facts"].items() if value is not None}
            yield f"{event['agent']} {brief(facts) if facts else ''}".strip()
            yield f", for run {event['parent']}" if "parent" in event else ""
            yield from block("Message", event["text"], MARGIN)
        case "stage":
            yield event["name"]
        case "child":
            yield f"{event['agent']} (run {event['id']}) spent {brief(event['spent'])}: "
            yield from verdict(event["decision"] or "no decision", event["reasons"])
        case "resume":
            yield f"the run goes on {brief(event['facts'], 300) if event['facts'] else ''}".strip()
            if event["text"]:
                yield from block("Message", event["text"], MARGIN)
        case "tool" | "retry":
            yield from tool_call(event)
            if "result" in event:
                yield f"{below}{event['evidence']}: {brief(event['result'], 200)}", "dim"
        case "model":
            about = "about " if event["estimated"] else ""
            yield f"{about}{event['input_tokens']:,} tokens in, {event['output_tokens']:,} out, {duration(event['ms'])}"
            yield from (f"{below}asks for {signature(call)}" for call in event["calls"])
            if event["text"]:
                yield f"{below}says {one_line(event['text'], 200)}", "dim"
        case "gate":
            passed = "passed the draft" if event["draft"] else "passed the proposal"
            yield (passed, "green") if event["passed"] else ("objected", "red")
            yield from (f"{below}{each['reason']}: {one_line(each['detail'], 500)}" for each in event["findings"])
            if draft := event["draft"]:
                yield from block(f"Draft ({draft['decision']})", draft["reply"], MARGIN)
        case "end":
            yield from verdict(event.get("decision", "no decision"), event.get("reasons", []))
            yield f", stop: {event['stop']}"
            yield f", failed stage: {event['failed_stage']}" if event.get("failed_stage") else ""
            if event.get("citations"):
                yield f", citing {one_line(', '.join(event['citations']), 500)}"
            for label, field in (("Reply", "reply"), ("Hand-off note", "note")):
                if event.get(field):
                    yield from block(label, event[field], MARGIN)
        case _:
            yield brief({k: v for k, v in event.items() if k not in ("format", "run", "time", "kind")}, 500)
