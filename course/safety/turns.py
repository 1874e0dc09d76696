"""Take in what a model said. A model is anyone's function, so its turn is checked and redacted like any input."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from course.budget import estimate_tokens
from course.models import Call, Message, ModelError, Turn
from course.run import Run
from course.safety.vault import Vault
from course.tools import parse_arguments
from course.trace import plain

TURN_CHARACTERS, TURN_CALLS = 1_000_000, 1_000  # The most that one turn may hold.


def checked(turn: Turn) -> Turn:
    """The turn, if the loop can work with it."""
    if not isinstance(turn.calls, (list, tuple)) or not all(isinstance(call, Call) for call in turn.calls):
        raise ModelError("a turn's calls must be a list of Call")
    texts, opaque = [turn.text, turn.finish], [turn.opaque]
    for call in turn.calls:
        texts += call.name, call.arguments, call.id or ""
        opaque.append(call.opaque)
    if not all(isinstance(text, str) for text in texts):
        raise ModelError("a turn's text, and each call's name, arguments and id, must be strings")
    if not all(isinstance(fields, (dict, Mapping)) for fields in opaque):
        raise ModelError("opaque fields must be a mapping")
    if not all(0 <= (count or 0) < math.inf for count in (turn.input_tokens, turn.output_tokens, turn.cost)):
        raise ModelError("a turn's tokens and cost must be finite, and zero or more")
    if len(turn.calls) > TURN_CALLS or sum(map(len, texts)) > TURN_CHARACTERS:
        raise ModelError(f"a turn may hold {TURN_CHARACTERS:,} characters and {TURN_CALLS:,} calls at most")
    return turn


def with_ids(turn: Turn, run: Run) -> Turn:
    """A result finds its call by id, and some providers leave ids out or repeat them."""
    named = []
    for call in turn.calls:
        id, number = call.id, len(run.call_ids)
        while not id or not id.isprintable() or id in run.call_ids:
            number += 1
            id = f"call_{number}"
        run.call_ids.add(id)
        named.append(call if id == call.id else replace(call, id=id))
    return turn if named == turn.calls else replace(turn, calls=named)


def as_fields(turn: Turn, tokens_sent: int, vault: Vault) -> dict[str, Any]:
    """The turn as the fields of a `model` event. Ids and a provider's opaque fields are never redacted."""
    written = turn.text + "".join(call.name + call.arguments for call in turn.calls)
    return {
        "text": vault.hide(turn.text, from_model=True),
        "calls": _calls(turn.calls, vault),
        "finish": turn.finish,
        "input_tokens": turn.input_tokens or tokens_sent,
        "output_tokens": turn.output_tokens or estimate_tokens(written),
        "estimated": not turn.input_tokens,
        "cost": turn.cost,
        "opaque": _kept(turn.opaque),
    }


def hidden_context(messages: Sequence[Message], vault: Vault) -> list[Message]:
    """Messages that an agent's own `context` built. They may mix the run's messages with its real values."""
    hide, hidden = partial(vault.hide, from_model=True), []
    for message in messages:
        calls = [call | {"function": hide(call["function"])} for call in message.get("tool_calls") or ()]
        hidden.append(message | {"content": hide(message.get("content"))} | ({"tool_calls": calls} if calls else {}))
    return hidden


def _calls(calls: Sequence[Call], vault: Vault) -> list[dict[str, Any]]:
    return [
        {
            "id": c.id,
            "name": vault.hide(c.name, from_model=True),
            "arguments": vault.hide(parse_arguments(c.arguments), from_model=True),
            "opaque": _kept(c.opaque),
        }
        for c in calls
    ]


def _kept(opaque: Mapping[str, Any]) -> Any:
    return plain(dict(opaque)) if opaque else {}
