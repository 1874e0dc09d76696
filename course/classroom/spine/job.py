"""What the learner's agent is given, and what it gives back. Both are plain data."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from course.classroom import views
from course.integrations.transcript import Row, signature
from course.models import Call, Message, Model
from course.run import Run
from course.safety.vault import Vault
from course.tools import Tool

SENTENCES = {
    "ask": "Could you tell me more about what you need?",
    "escalate": "I cannot settle this myself, so I have passed your message to a colleague.",
    "propose": "I have asked a colleague to approve this, as {approval}. Nothing has been changed yet.",
}


@dataclass(frozen=True)
class Fact:
    """A sentence that code wrote from a result. It goes out if the model cites its id."""

    id: str
    text: str
    required: bool = False  # It is part of any answer, whatever the model cites.


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that differs between one desk and another. The agent that does the job stays the same."""

    instructions: str
    stand_in: Model  # Plays the model offline.
    tools: Sequence[Tool] = ()
    pages: Mapping[str, str] = field(default_factory=dict)  # Texts by id. With any, the agent has a `search` tool.
    lookups: Callable[["Result"], Iterable[Call]] = lambda result: ()  # The calls that code makes first.
    objections: Callable[["Result"], list[str]] = lambda result: []  # Reasons to hand the message to a person.
    question: Callable[["Result"], str | None] = lambda result: None  # What the user must say before work can begin.
    may_call: Callable[..., str | None] = lambda name, arguments, result: None  # Why a call may not run, if it may not.
    say: Callable[[str, Any], Iterable[Fact]] = lambda name, found: ()  # One result of a tool, in words.
    fields: Mapping[str, Any] = field(default_factory=dict)  # For each tool, the fields of its result that may be seen.
    needs_approval: Set[str] = frozenset()  # Tools,
    approvers: Set[str] = frozenset()  # and the roles that may approve their calls.
    sentences: Mapping[str, str] = field(default_factory=lambda: SENTENCES)  # For each decision that is no answer.


@dataclass(repr=False)
class Result:
    """One message, and all that has come of it so far."""

    id: str
    text: str  # With any earlier messages of the conversation above it.
    facts: dict[str, Any]  # What the caller vouched for.
    messages: list[Message] = field(default_factory=list)
    events: list[dict[str, Any]] = field(default_factory=list)
    evidence: dict[str, str] = field(default_factory=dict)  # All that could be said, by id.
    required: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # What the agent did, in words.
    stop: str = "screened"
    decision: str = ""
    reasons: list[str] = field(default_factory=list)
    reply: str = ""
    citations: list[str] = field(default_factory=list)
    approval: str = ""  # The id of the proposal that it paused on.
    vault: Vault = field(default_factory=Vault)  # The real values behind the placeholders in `messages`.

    def learn(self, name: str, found: Any, job: Job, is_a_change: bool) -> None:
        """Add what can be said of a tool's result to the evidence. A later fact replaces an earlier one of its id."""
        pages = [Fact(hit["id"], f"From {hit['id']}: {hit['text']}") for hit in found] if name == "search" else []
        for fact in pages or job.say(name, found):
            self.evidence[fact.id] = fact.text
            self.required += [fact.id] if fact.required or is_a_change else []
            self.changes += [fact.text] if is_a_change else []

    def of(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["kind"] == kind]

    def results(self, tool: str) -> list[Any]:
        """What one tool returned, each time that it worked."""
        return [event["result"] for event in self.of("tool") if event["name"] == tool and event["status"] == "ok"]

    @property
    def ran(self) -> list[str]:
        """The tools that really ran, in order. A refused call did nothing."""
        return [event["name"] for event in self.of("tool") if event["status"] != "refused"]

    @property
    def model_calls(self) -> int:
        return len(self.of("model"))

    def view(self) -> views.View:
        footer = f"your agent · model: {self.events[0]['model']} · model calls: {self.model_calls} · stop: {self.stop}"
        return views.rows([row for event in self.events for row in _rows(event)], footer)

    def __repr__(self) -> str:
        return self.view().text

    def _repr_html_(self) -> str | None:
        return self.view()._repr_html_()

    def as_run(self) -> Run:
        """The same story as one of the package's runs, which its evals can score. Tokens are not counted."""
        run = Run(id=self.id)
        turn: dict[str, Any] = {"text": "", "calls": [], "finish": "stop", "opaque": {}, "cost": None, "ms": 0}
        run.record("start", agent="my_agent", model=self.events[0]["model"], instructions="", text=self.text, facts={})
        for number, event in enumerate(self.events):
            if event["kind"] == "model":
                run.add("model", **turn, offered=event["tools"], input_tokens=0, output_tokens=0, estimated=True)
            elif event["kind"] == "tool":
                told = {key: event[key] for key in event.keys() - {"run", "time", "kind"}}
                evidence = {"evidence": f"{event['name']}-{number}"} if event["status"] == "ok" else {}
                run.record("tool", **told, **evidence, id=str(number), ran=event["status"] != "refused", ms=0)
        ending = ("stop", "decision", "reasons", "reply", "citations")
        run.record("end", **{name: getattr(self, name) for name in ending})
        return run


def _rows(event: dict[str, Any]) -> Iterable[Row]:
    match event["kind"]:
        case "start":
            yield Row("User", event["text"])
        case "tool":
            worked, found = event["status"] == "ok", str(event.get("result", event.get("error")))
            shown = found if len(found) <= 200 else f"{found[:200].rpartition(' ')[0]} …"
            tone = "warn" if not worked else "model" if event["by"] == "model" else "plain"
            said = f"→ {shown}" if worked else f"→ {event['status']}: {shown}"
            yield Row(event["by"].capitalize(), signature(event), said, tone)
        case "draft":
            yield Row("Model", "ends with", event["text"], "model")
        case "error":
            yield Row("Model", "failed", event["error"], "bad")
        case "end":
            reasons = f"reasons: {', '.join(event['reasons'])}" if event["reasons"] else ""
            tone = "good" if event["decision"] == "answer" else "warn"
            yield Row(str(event["decision"]).capitalize(), event["reply"], reasons, tone)


def rehearsal(tool: Tool) -> Tool:
    """The same tool, as far as a dispatcher can tell. It does nothing, and returns its arguments."""
    twin = copy(tool)
    twin.function = lambda **arguments: arguments
    return twin
