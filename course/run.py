"""A run is its events. The model's context, the evidence and the spending are all worked out from them, here."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, overload

from course import trace
from course.context import cut, messages_for, sendable, shortened, tokens_in
from course.models import Call, Message, Turn, call
from course.safety.redaction import SECRET
from course.safety.vault import MARKER, Vault, as_prose, private_file
from course.settings import CourseError
from course.trace import COMMON, FORMAT, Event, Listener, read_events

NOT_STORED = " (not stored)"


def nobody(question: str, prompt: str) -> str:
    return ""


def as_recorded(event: Event) -> Any:
    return event["result"]


class Run:
    """One run, finished or not. `Run(events[:n])` is that run as it stood after n events.

    `events` and `messages` are what files and the model see, with placeholders. The rest is for your code, and has the
    real values that the `vault` knows.
    """

    def __init__(
        self,
        events: Iterable[Event] = (),
        *,
        id: str = "",
        clock: Callable[[], float] = time.time,
        vault: Vault | None = None,
    ) -> None:
        self.id, self.clock, self.vault = id, clock, vault or Vault()
        self.events: list[Event] = []
        self.messages: list[Message] = []  # What the model would see next,
        self.context_tokens = 0  # and about how long that is.
        self.recent: list[Event] = []  # The events from the user's newest message on.
        self.latest: trace.ByKind = {}  # The newest event of each kind.
        self.evidence: dict[str, Any] = {}  # Whole results, by evidence id.
        self.used: Counter[str] = Counter()  # model_calls, tool_calls, retries and tokens, for the newest message,
        self.spent: Counter[str] = Counter()  # and for the whole conversation.
        self.turns = 0  # This run's own model calls. `spent` also counts those of runs that worked for it.
        self.call_ids: set[str] = set()
        self.proposal: dict[str, Any] | None = None  # What the run is paused on, until it is resumed.
        self.unread: Turn | None = None  # A last turn that was paid for, if the process died before it was read.
        self.text = ""  # The user's message, with any that followed it,
        self.last_message = ""  # and the newest of those.
        self.output: Any = None  # The result, if the agent's form is a model of your own.
        self._restored: list[Event] = []
        self._facts: dict[str, Any] = {}

        # An agent sets these as it goes to work.
        self.listeners: list[Listener] = []
        self.consult: Callable[[str, str], str] = nobody  # Put a named question to its model, on the side.
        self.with_secrets: Callable[[Event], Any] = as_recorded  # A tool event's result, as a rule should see it.
        self.home: str | Path | None = None  # Where approvals are kept, if not in COURSE_HOME.
        self.owner = ""  # The agent's name.
        self.tools: dict[str, list[str]] = {}  # Its tools' names and arguments,
        self.rules: tuple[Callable[..., Any], ...] = ()  # and its rules. Evals check their cases against both.
        self.given: dict[str, Any] = {}  # The facts as the caller gave them, secrets and all.
        for event in events:
            self._absorb(event)

    def record(self, kind: str, **fields: Any) -> Event:
        """Redact the fields, add them as an event and tell the listeners."""
        return self.add(kind, **{name: self.vault.hide(value) for name, value in fields.items()})

    def add(self, kind: str, **fields: Any) -> Event:
        """As `record`, for fields that are redacted already, or that must not be, such as ids."""
        event = {"format": FORMAT, "run": self.id, "time": self.clock(), "kind": kind, **fields}
        self._absorb(event)
        for listener in self.listeners:
            listener(event)
        return event

    def vouch(self, facts: dict[str, Any]) -> Any:
        """Take the caller's facts, and return them as an event may hold them."""
        self.given = trace.plain(facts)
        hidden = self.vault.hide(self.given)
        secrets = (self.given[name] for name in facts if hidden.get(name) == SECRET)
        self.vault.secrets = [each for each in secrets if isinstance(each, str) and len(each) >= 8]
        return hidden

    def forget_secrets(self) -> None:
        self.given, self.with_secrets = {}, as_recorded

    def restored(self, beside: str | Path | None) -> "Run":
        """A copy to go on with, that also knows the real values which were kept beside this trace."""
        vault = Vault.of(self.events, self._private_file(Path(beside)) if beside else None, self.vault)
        return Run(self.events, clock=self.clock, vault=vault)

    def keep_values(self, beside: Path, hidden: Any) -> None:
        """Save what `restored` will need to read these events. A pipe or a terminal can never be resumed from."""
        if self.vault.values and beside.is_file():
            self.vault.keep(hidden, self._private_file(beside))

    def _private_file(self, beside: Path) -> Path:
        return private_file(beside, f"{self.id} {self.events[0]['time'] if self.events else ''}")

    def brief(self, text: str, limit: int) -> str:
        """`cut`, but never through an address or a number, of which redaction would not know the half."""
        return text if len(text) <= limit else str(self.vault.restore(cut(self.vault.hide(text), limit)))

    def ms_since(self, began: float) -> float:
        return round((self.clock() - began) * 1000, 3)

    def _absorb(self, recorded: Event) -> None:
        event = self.vault.restore(recorded) if self.vault.values else recorded
        if event["kind"] in ("start", "resume") and event.get("text"):
            self._hear(event)
        self.id = event["run"]
        self.events.append(recorded)
        self._restored.append(event)
        self.recent.append(event)
        if event["kind"] == "model":
            self.turns += 1
            self._spend(model_calls=1, tokens=event["input_tokens"] + event["output_tokens"])
        if "question" in event and event["kind"] != "end":  # Asked on the side, outside the conversation.
            return
        self.latest[event["kind"]] = event  # type: ignore[literal-required]
        if event["kind"] != "gate" and (event["kind"] != "resume" or event["text"]):
            self.unread = None
        match event["kind"]:
            case "start" | "resume":
                self._facts |= {name: _unlike_any_other(fact) for name, fact in event.get("facts", {}).items()}
                self.proposal = self.output = None
                self.latest.pop("end", None)
            case "model":
                if not event["estimated"]:  # The provider's count corrects an estimate that ran low.
                    self.context_tokens = max(self.context_tokens, event["input_tokens"])
                self.call_ids.update(each["id"] for each in event["calls"])
                if not event["calls"] and event.get("finish") == "stop":
                    self.unread = Turn(recorded["text"])
            case "child":  # A run that worked for this one spent this one's budget, and may have paused it.
                self._spend(**event["spent"])
                self.proposal = event.get("proposal")
            case "retry":
                self._spend(tool_calls=1, retries=1)
            case "tool":
                self._spend(tool_calls=event["ran"] and not event.get("free"))
                self.proposal = event.get("proposal", self.proposal)
                if event["status"] == "ok":
                    self.evidence[event["evidence"]] = event["result"]
            case "end":
                self.output = event.get("output")
        for message in messages_for(recorded):
            self.messages.append(message)
            self.context_tokens += tokens_in(message)

    def _hear(self, event: Event) -> None:
        """A new message from the user. It has a budget of its own."""
        self.last_message = str(event["text"])
        self.text = "\n".join(filter(None, [self.text, self.last_message]))
        self.recent, self.used = [], Counter()
        if "kept" in event:
            self.messages = shortened(self.events, event["kept"])
            self.context_tokens = sum(map(tokens_in, self.messages))

    def _spend(self, **amounts: int) -> None:
        for name, amount in amounts.items():
            self.used[name] += amount
            self.spent[name] += amount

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
        return [event for event in self._restored if event["kind"] == kind]

    @property
    def recent_calls(self) -> list[Event]:
        """The tool events of the newest message. A lookup that failed earlier says nothing about this one."""
        return [event for event in self.recent if event["kind"] == "tool"]

    def results(self, tool: str) -> list[Any]:
        """What one tool returned, each time that it worked."""
        worked = (e for e in self.of("tool") if e["name"] == tool and e["status"] == "ok")
        return [self.with_secrets(event) for event in worked]

    def unanswered(self) -> list[Call]:
        """The calls of the model's last turn that have no result, because the process was killed."""
        answered = {event["id"] for event in self.of("tool") if event["by"] == "model"}
        turn: Event = self.latest.get("model", {})
        return [sendable(each) for each in turn.get("calls", ()) if each["id"] not in answered]

    def proposed(self) -> Call | None:
        """The call that this run last proposed, with its real arguments."""
        events = [event for event in self.of("tool") if "proposal" in event]
        return call(events[-1]["name"], **events[-1]["arguments"]) if events else None

    @property
    def prose(self) -> str:
        """`text` with markers such as [email], for code that reads words: legal@example.com is not about law."""
        return as_prose(self.text)

    @property
    def last_prose(self) -> str:
        return as_prose(self.last_message)

    @property
    def facts(self) -> dict[str, Any]:
        """What the caller vouched for, such as the customer or the role. A model cannot change these."""
        return {**self._facts, **self.given}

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
        """The hand-off note, for the person who takes over. It is not for the customer, and keeps its placeholders."""
        endings = (event for event in reversed(self.events) if event["kind"] == "end")
        return str(next(endings).get("note", "")) if "end" in self.latest else ""

    def _ending(self, field: str, default: Any) -> Any:
        return self.latest.get("end", {}).get(field, default)

    def result(self) -> dict[str, Any]:
        """The run as one JSON object, as `--json` prints it. The note and the calls keep their placeholders."""
        ending = {k: self.note if k == "note" else v for k, v in self.latest.get("end", {}).items() if k not in COMMON}
        calls = [{key: e[key] for key in ("name", "arguments", "status")} for e in self.events if e["kind"] == "tool"]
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


def _unlike_any_other(fact: Any) -> Any:
    """Two secrets have one marker. A rule must not take them for the same, so a fact's marker matches nothing."""
    return fact + NOT_STORED if isinstance(fact, str) and fact[:1] == "[" and re.fullmatch(MARKER, fact) else fact
