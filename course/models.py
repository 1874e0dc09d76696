"""A model is a function from a request to its next turn. Lessons 01 and 03 use one by hand."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

Message = dict[str, Any]


class ModelError(Exception):
    """The model gave no turn. The run stops with `model_error`."""


@dataclass(frozen=True)
class Call:
    """A request to run a tool. The arguments are text, as a provider sends them, and may not be valid JSON."""

    name: str
    arguments: str = "{}"
    id: str = ""
    opaque: Mapping[str, Any] = field(default_factory=dict, repr=False)  # A provider's own fields, sent back as is.


@dataclass(frozen=True)
class Turn:
    """What a model said: text, tool calls or both. A count or cost of None means that nobody reported it."""

    text: str = ""
    calls: Sequence[Call] = ()
    finish: str = field(default="stop", repr=False)  # Or "length" (cut off), or "content_filter".
    input_tokens: int | None = field(default=None, repr=False)
    output_tokens: int | None = field(default=None, repr=False)
    cost: float | None = field(default=None, repr=False)  # US dollars.
    opaque: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def message(self) -> Message:
        """This turn as it goes back into the conversation."""
        message: Message = {**self.opaque, "role": "assistant", "content": self.text or None}
        if self.calls:
            message["tool_calls"] = [
                {**c.opaque, "id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
                for c in self.calls
            ]
        return message


@dataclass(frozen=True)
class Request:
    """All that a model is given. It remembers nothing from one request to the next."""

    messages: Sequence[Message]
    tools: Sequence[Mapping[str, Any]] = ()
    max_tokens: int = 4_096
    form: type | None = None  # The dataclass whose JSON a final reply must be, if there is one.
    turns: int | None = None  # Turns so far, when the caller already knows: it saves counting the messages.
    withheld: Sequence[Mapping[str, Any]] = ()  # Tools that earlier turns were offered, and that this one may not call.

    @property
    def turn(self) -> int:
        """How many turns the model has already taken in this conversation."""
        return sum(m["role"] == "assistant" for m in self.messages) if self.turns is None else self.turns


Step = Turn | str | Call | list[Call]  # The last three are shorthand for a turn.
Model = Callable[[Request], Step]


def call(name: str, /, **arguments: Any) -> Call:
    """Write a tool call in one line."""
    return Call(name, json.dumps(arguments))


def final(decision: str, reply: str = "", citations: Sequence[str] = (), **more: Any) -> str:
    """Write the JSON object with which a desk's model ends."""
    return json.dumps({"decision": decision, "reply": reply, "citations": list(citations), **more}, ensure_ascii=False)


def as_turn(step: Step) -> Turn:
    if isinstance(step, Turn):
        return step
    if isinstance(step, str):
        return Turn(text=step)
    if isinstance(step, Call | list | tuple):
        return Turn(calls=[step] if isinstance(step, Call) else list(step))
    raise ModelError(f"a model must return text, calls or a Turn, not {type(step).__name__}")


class Scripted:
    """Plays the given turns in order, whatever it is asked and whatever USE_REAL_MODEL says.

    Use it to test rules against a model that misbehaves. It finds its place from the conversation, not from a counter,
    so one script serves any number of runs.
    """

    name = "scripted"

    def __init__(self, steps: Sequence[Step]) -> None:
        self.turns: list[Turn] = []
        for n, turn in enumerate(map(as_turn, steps), 1):
            calls = [replace(c, id=c.id or f"call_{n}_{i}") for i, c in enumerate(turn.calls, 1)]
            self.turns.append(replace(turn, calls=calls, cost=turn.cost or 0.0))

    def __call__(self, request: Request) -> Turn:
        if request.turn >= len(self.turns):
            raise ModelError(f"the script has no turn {request.turn + 1}")
        return self.turns[request.turn]


class Prepared(Scripted):
    """A script that stands in for a real model. With USE_REAL_MODEL=1, the live model takes its place."""

    name = "prepared"
    stands_in = True


@dataclass(frozen=True)
class Planner:
    """Plain code that stands in for a real model, for input that has no script. It is the control in every eval."""

    plan: Model
    name = "rules"
    stands_in = True

    def __call__(self, request: Request) -> Turn:
        return replace(as_turn(self.plan(request)), cost=0.0)


def name_of(model: Model) -> str:
    return str(getattr(model, "name", None) or getattr(model, "__name__", type(model).__name__))
