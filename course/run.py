"""A run is its events. The model's context, the evidence and the spending are all worked out from them, here."""

import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, overload

from course import trace
from course.budget import estimate_tokens
from course.models import Call, Message, Turn
from course.settings import CourseError
from course.trace import COMMON, FORMAT, Event, Listener, read_events

RESULT_CHARACTERS = 8_000  # The most of one result that a model sees. The evidence keeps all of it.
FOLLOW_UP = "The user adds: "

_dumps = json.JSONEncoder(ensure_ascii=False).encode


def nobody(question: str, prompt: str) -> str:
    return ""


class Run:
    """One run, finished or not. `Run(events[:n])` is that run as it stood after n events."""

    def __init__(self, events: Iterable[Event] = (), *, id: str = "", clock: Callable[[], float] = time.time) -> None:
        self.id, self.clock = id, clock
        self.listeners: list[Listener] = []
        # While an agent is at work: put a named question to its model, outside the conversation. "" is no answer.
        self.consult: Callable[[str, str], str] = nobody
        self.tools: dict[str, list[str]] = {}  # The agent's tools, each with the names of its arguments,
        self.rules: tuple[Callable[..., Any], ...] = ()  # and its rules. Neither is in the events.
        self.events: list[Event] = []
        self.latest: trace.ByKind = {}  # The newest event of each kind.
        self.messages: list[Message] = []  # What the model would see next,
        self.context_tokens = 0  # and about how long that is.
        self.evidence: dict[str, Any] = {}  # Whole results, by evidence id.
        self.spent: Counter[str] = Counter()  # model_calls, tool_calls, retries and tokens.
        self.turns = 0  # This run's own model calls. `spent` also counts those of runs that worked for it.
        self.call_ids: set[str] = set()
        self.proposal: dict[str, Any] | None = None  # What the run is paused on, until it is resumed.
        self.unread: Turn | None = None  # A last turn that was paid for, if the process died before it was read.
        self.text = ""  # The user's message, redacted, with any that followed it.
        self.last_message = ""  # The newest of those,
        self.last_message_at = 0  # and its place among the events.
        self._facts: dict[str, Any] = {}
        for event in events:
            self._absorb(event)

    def record(self, kind: str, **fields: Any) -> Event:
        """Add an event and tell the listeners. The caller has redacted whatever came from outside."""
        event = {"format": FORMAT, "run": self.id, "time": self.clock(), "kind": kind, **fields}
        self._absorb(event)
        for listener in self.listeners:
            listener(event)
        return event

    def ms_since(self, began: float) -> float:
        return round((self.clock() - began) * 1000, 3)

    def _absorb(self, event: Event) -> None:
        self.id = event["run"]
        self.events.append(event)
        if event["kind"] == "model":
            self.turns += 1
            self.spent["model_calls"] += 1
            self.spent["tokens"] += event["input_tokens"] + event["output_tokens"]
        if "question" in event and event["kind"] != "end":  # Asked on the side, outside the conversation.
            return
        self.latest[event["kind"]] = event  # type: ignore[literal-required]
        if event["kind"] != "gate" and (event["kind"] != "resume" or event["text"]):
            self.unread = None
        match event["kind"]:
            case "start" | "resume":
                self.text = "\n".join(filter(None, [self.text, event.get("text")]))
                if event.get("text"):
                    self.last_message, self.last_message_at = event["text"], len(self.events) - 1
                self._facts |= event.get("facts", {})
                self.proposal = None
                self.latest.pop("end", None)
            case "model":
                if not event["estimated"]:  # The provider's count corrects an estimate that ran low.
                    self.context_tokens = max(self.context_tokens, event["input_tokens"])
                self.call_ids.update(call["id"] for call in event["calls"])
                if not event["calls"] and event.get("finish") == "stop":
                    self.unread = Turn(event["text"])
            case "child":  # A run that worked for this one spent this one's budget, and may have paused it.
                self.spent.update(event["spent"])
                self.proposal = event.get("proposal")
            case "retry":
                self.spent["tool_calls"] += 1
                self.spent["retries"] += 1
            case "tool":
                self.spent["tool_calls"] += event["ran"] and not event.get("free")
                self.proposal = event.get("proposal", self.proposal)
                if event["status"] == "ok":
                    self.evidence[event["evidence"]] = event["result"]
        for message in messages_for(event):
            self.messages.append(message)
            self.context_tokens += estimate_tokens(f"{message['content']}{message.get('tool_calls', '')}")

    @overload
    def of(self, kind: Literal["start"]) -> list[trace.StartEvent]: ...
    @overload
    def of(self, kind: Literal["resume"]) -> list[trace.ResumeEvent]: ...
    @overload
    def of(self, kind: Literal["model"]) -> list[trace.ModelEvent]: ...
    @overload
    def of(self, kind: Literal["error"]) -> list[trace.ErrorEvent]: ...
    @overload
    def of(self, kind: Literal["retry"]) -> list[trace.RetryEvent]: ...
    @overload
    def of(self, kind: Literal["tool"]) -> list[trace.ToolEvent]: ...
    @overload
    def of(self, kind: Literal["note"]) -> list[trace.NoteEvent]: ...
    @overload
    def of(self, kind: Literal["stage"]) -> list[trace.StageEvent]: ...
    @overload
    def of(self, kind: Literal["child"]) -> list[trace.ChildEvent]: ...
    @overload
    def of(self, kind: Literal["gate"]) -> list[trace.GateEvent]: ...
    @overload
    def of(self, kind: Literal["end"]) -> list[trace.EndEvent]: ...
    @overload
    def of(self, kind: str) -> Sequence[Event]: ...
    def of(self, kind: str) -> Sequence[Event]:
        """The events of one kind, in order."""
        return [event for event in self.events if event["kind"] == kind]

    def results(self, tool: str) -> list[Any]:
        """What one tool returned, each time that it worked."""
        return [e["result"] for e in self.of("tool") if e["name"] == tool and e["status"] == "ok"]

    def unanswered(self) -> list[Call]:
        """The calls of the model's last turn that have no result, because the process was killed."""
        answered = {event["id"] for event in self.of("tool") if event["by"] == "model"}
        turn: Event = self.latest.get("model", {})
        return [_sendable(call) for call in turn.get("calls", ()) if call["id"] not in answered]

    @property
    def facts(self) -> dict[str, Any]:
        """What the caller vouched for, such as the customer or the role. A model cannot change these."""
        return dict(self._facts)

    @property
    def model(self) -> str:
        return str(self.latest.get("resume", self.latest["start"])["model"])

    @property
    def stop(self) -> str:
        return str(self._ending("stop", "unfinished"))

    @property
    def decision(self) -> str:
        return str(self._ending("decision", ""))

    @property
    def reply(self) -> str:
        return str(self._ending("reply", ""))

    @property
    def reasons(self) -> list[str]:
        return list(self._ending("reasons", ()))

    @property
    def citations(self) -> list[str]:
        return list(self._ending("citations", ()))

    @property
    def approval(self) -> str:
        """The id to approve, when the decision is `propose`."""
        return str(self._ending("approval", ""))

    @property
    def note(self) -> str:
        """The hand-off note, for the person who takes over. It is not for the customer."""
        return str(self._ending("note", ""))

    def _ending(self, field: str, default: Any) -> Any:
        return self.latest.get("end", {}).get(field, default)

    def result(self) -> dict[str, Any]:
        """The run as one JSON object, as `--json` prints it."""
        ending = {k: v for k, v in self.latest.get("end", {}).items() if k not in COMMON}
        calls = [{key: event[key] for key in ("name", "arguments", "status")} for event in self.of("tool")]
        counts = {"model_calls": self.spent["model_calls"], "tokens": self.spent["tokens"]}
        return {**ending, "tool_calls": calls, "model": self.model, **counts, "stop": self.stop, "run_id": self.id}

    def __repr__(self) -> str:
        return f"Run(stop={self.stop!r}, decision={self.decision!r}, reasons={self.reasons}, reply={self.reply!r})"


def read_runs(path: str | Path, id: str = "") -> Iterator[Run]:
    """Yield the runs in a trace whose id starts with `id`: each as it ends, then the resumed and the unfinished."""
    open_runs: dict[str, list[Event]] = {}
    try:
        marked = read_events(path, mentioning='"resume"')
        # An end is not the last word on a run that is resumed later. A pipe can be read only once, so it keeps all.
        resumed = {e["run"] for e in marked if e["kind"] == "resume"} if Path(path).is_file() else None
        for event in read_events(path, mentioning=id):
            if event["kind"] == "start" and event["run"].startswith(id):
                if event["run"] in open_runs:  # A fixed id was used again after a kill.
                    yield Run(open_runs[event["run"]])
                open_runs[event["run"]] = []
            if event["run"] in open_runs:
                open_runs[event["run"]].append(event)
                if event["kind"] == "end" and resumed is not None and event["run"] not in resumed:
                    yield Run(open_runs.pop(event["run"]))
        yield from map(Run, open_runs.values())
    except (KeyError, TypeError) as error:
        raise CourseError(f"The trace {path} has an event with a missing or mistyped field: {error}.") from error


def messages_for(event: Event) -> list[Message]:
    """What one event adds to the model's context."""
    match event["kind"]:
        case "start":
            system = [{"role": "system", "content": event["instructions"]}] if event["instructions"] else []
            return [*system, {"role": "user", "content": event["text"]}]
        case "model" if "question" not in event and (event["text"] or event["calls"]):
            calls = [_sendable(call) for call in event["calls"]]
            return [Turn(event["text"], calls, opaque=event["opaque"]).message]
        case "tool":
            data = {key: event[key] for key in ("evidence", "result", "error") if key in event}
            if event["by"] == "model":
                return [{"role": "tool", "tool_call_id": event["id"], "content": cut(_dumps(data))}]
            # The model did not ask for this, so it must not look as though it had.
            return [{"role": "user", "content": cut(_dumps({"lookup": event["name"], **data}))}]
        case "resume" if event["text"]:  # Labelled, so that no message can pass for the JSON of a lookup.
            return [{"role": "user", "content": FOLLOW_UP + event["text"]}]
        case "note":
            return [{"role": "user", "content": event["text"]}]
    return []


def _sendable(call: dict[str, Any]) -> Call:
    """Providers reject a history that holds a broken name or arguments. The refusal after it says what was wrong."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call["name"][:64]) or "_"
    return Call(
        name, _dumps(call["arguments"] if isinstance(call["arguments"], dict) else {}), call["id"], call["opaque"]
    )


def data_in(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """The tool results and refusals in a context, for code that plays the model. The user's message is never one."""
    after_the_user = [m for m in messages if m["role"] in ("user", "tool")][1:]
    return [json.loads(m["content"]) for m in after_the_user if m["content"][:1] + m["content"][-1:] == "{}"]


def results_in(messages: Sequence[Message]) -> dict[str, list[Any]]:
    """What each tool has returned in a context, for code that plays the model."""
    found: dict[str, list[Any]] = defaultdict(list)
    for data in data_in(messages):
        if "result" in data:
            found[data["evidence"].rpartition("-")[0]].append(data["result"])
    return found


def since_the_user(messages: Sequence[Message]) -> Sequence[Message]:
    """A context from the user's newest message on. `said_in` and `data_in` can read it like a whole one."""
    later = [n for n, m in enumerate(messages) if m["role"] == "user" and m["content"].startswith(FOLLOW_UP)]
    if not later:
        return messages
    newest, *rest = messages[later[-1] :]
    return [{**newest, "content": newest["content"].removeprefix(FOLLOW_UP)}, *rest]


def said_in(messages: Sequence[Message]) -> str:
    """All that the user has said in a context, as `run.text` gives it, for code that plays the model."""
    first, *rest = [m["content"] for m in messages if m["role"] == "user"]
    return "\n".join([first, *(text.removeprefix(FOLLOW_UP) for text in rest if text.startswith(FOLLOW_UP))])


def cut(text: str, limit: int = RESULT_CHARACTERS) -> str:
    """Shorten text, and say so: a reader who is not told takes the part for the whole."""
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit:,} more characters omitted]"
