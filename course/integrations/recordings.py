"""Record a live model once, and replay it offline. Lesson 08 reads the recordings that ship with the course.

A recording is a trace file. The trace of a live run already holds every turn of the model. COURSE_RECORD also catches
the calls that no trace sees, such as those made by hand, and writes each as one `exchange` event.
"""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import takewhile
from operator import eq
from pathlib import Path

from course.models import Call, Message, Model, ModelError, Request, Turn, as_turn, name_of
from course.run import Run, read_runs
from course.safety.redaction import redact
from course.settings import FIXTURES, CourseError
from course.trace import FORMAT, Event, appending, read_events

SHIPPED = FIXTURES / "recordings"

Asked = tuple[str, ...]  # A request as a replay compares it: a line for each message, then one for the tools.


@dataclass(frozen=True)
class Recording:
    """A model that also appends each of its turns to a file."""

    model: Model
    path: Path

    @property
    def name(self) -> str:
        return name_of(self.model)

    def __call__(self, request: Request) -> Turn:
        with appending(self.path) as write:  # Opened first, so that a bad path fails before a call is paid for.
            turn = as_turn(self.model(request))
            event = {"format": FORMAT, "run": "", "time": time.time(), "kind": "exchange", "model": self.name}
            calls = [{"id": c.id, **redact({"name": c.name, "arguments": c.arguments})} for c in turn.calls]
            # Opaque fields are left out: only their provider wants them, and they can hold unredacted reasoning.
            said = {key: getattr(turn, key) for key in ("finish", "input_tokens", "output_tokens", "cost")}
            write({**event, "asked": _asked_in(request), "text": redact(turn.text), "calls": calls, **said})
        return turn


class Recorded:
    """Gives the turn that a live model once gave to this same conversation. Of several, it gives the latest."""

    def __init__(self, path: str | Path) -> None:
        self.turns: dict[Asked, Turn] = {}
        dates: dict[str, str] = {}
        try:
            for model, asked, event in _exchanges(path):
                self.turns[asked], dates[model.removeprefix("live ")] = turn_of(event), _day(event)
        except (KeyError, TypeError, AttributeError) as error:
            raise CourseError(f"The recording {path} has a damaged event ({error!r}).") from None
        if not self.turns:
            raise CourseError(f"{path} holds no turn of a live model, so there is nothing to replay.")
        self.name = "replay of " + " and ".join(f"{model}, recorded {date}" for model, date in dates.items())

    def __call__(self, request: Request) -> Turn:
        asked = _asked_in(request)
        if asked not in self.turns:
            raise ModelError(_divergence(asked, self.turns))
        return self.turns[asked]


def replay(path: Path) -> Recorded:
    """`Recorded(path)`, read again only when the file changes. Every run of a batch asks for it."""
    return _replay(path.resolve(), path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=1)
def _replay(path: Path, changed: int) -> Recorded:
    return Recorded(path)


def recorded_runs(name: str) -> list[Run]:
    """The real runs in one shipped recording, exactly as they happened. No prompt, tool or rule of today is used."""
    names = sorted(path.stem for path in SHIPPED.glob("*.jsonl"))
    if name not in names:
        raise CourseError(f"There is no recording called {name!r}. The recordings are: {', '.join(names)}.")
    return list(read_runs(SHIPPED / f"{name}.jsonl"))


def label(run: Run) -> str:
    """Which model made a recorded run, and when."""
    return f"{run.model.removeprefix('live ')}, recorded {_day(run.events[0])}"


def _exchanges(path: str | Path) -> Iterator[tuple[str, Asked, Event]]:
    """Each turn of a live model in the file: who gave it, what it answered, and its event."""
    for run in read_runs(path):
        if run.model.startswith("live "):  # Prepared replies must never pass for a recording.
            for place, event in enumerate(run.events):
                if event["kind"] == "model":
                    yield (
                        run.model,
                        _asked(event.get("context") or Run(run.events[:place]).messages, event["offered"]),
                        event,
                    )
    for event in read_events(path, mentioning='"exchange"'):
        if event["kind"] == "exchange":
            yield event["model"], tuple(event["asked"]), event


def turn_of(event: Event) -> Turn:
    """The turn that a `model` or `exchange` event holds."""
    calls = [
        Call(c["name"], c["arguments"] if isinstance(c["arguments"], str) else json.dumps(c["arguments"]), c["id"])
        for c in event["calls"]
    ]
    read, written = (None, None) if event.get("estimated") else (event["input_tokens"], event["output_tokens"])
    return Turn(event["text"], calls, event["finish"], read, written, event["cost"])


def _asked_in(request: Request) -> Asked:
    return _asked(request.messages, [tool["function"]["name"] for tool in request.tools])


def _asked(messages: Sequence[Message], tools: Sequence[str]) -> Asked:
    lines = []
    for message in messages:
        calls = (f"{c['function']['name']}({c['function']['arguments']})" for c in message.get("tool_calls") or ())
        lines.append(f"{message['role']}: {redact(str(message.get('content') or ''))}{redact(' '.join(calls))}")
    return (*lines, f"tools offered: {', '.join(tools) or 'none'}")


def _divergence(asked: Asked, recorded: Iterable[Asked]) -> str:
    """Say where this conversation leaves the recorded one that it follows the longest."""
    now = "\0".join(asked)
    then = max(("\0".join(each) for each in recorded), key=lambda each: _shared(now, each))
    fork = _shared(now, then)
    place, start = now.count("\0", 0, fork), max(now.rfind("\0", 0, fork) + 1, fork - 30)
    where = f"message {place + 1} ({asked[place].partition(':')[0]})" if place + 1 < len(asked) else "its end"
    ours, theirs = (text[start : fork + 50].partition("\0")[0] for text in (now, then))
    return f"the replay has diverged at {where}: this run has {ours!r} where the recording has {theirs!r}"


def _shared(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))


def _day(event: Event) -> str:
    return datetime.fromtimestamp(event["time"], UTC).date().isoformat()
