"""Fit a conversation to what Claude accepts.

Claude signs each thinking block together with the tools and messages that came before it, and refuses a request in
which any of those has changed. It also refuses a history of tool calls in a request that has no tools.
"""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

from course.models import Message

MARK = "thought_after"  # Kept beside a turn's thinking: a digest of the request that it answered. It is never sent.
THINKING = ("thinking_blocks", "reasoning_content", "provider_specific_fields", MARK)


def sendable(messages: Sequence[Message], tools: Sequence[Mapping[str, Any]]) -> tuple[list[Message], str]:
    """The messages without any thinking whose past has changed, and the mark for the turn that answers them."""
    past, kept = sha256(_bytes(list(tools))), []
    for message in messages:
        unchanged = message.get(MARK) in (None, past.hexdigest())
        kept.append(without(message, MARK) if unchanged else without(message, *THINKING))
        past.update(_bytes(kept[-1]))
    return kept, past.hexdigest()


def has_thinking(messages: Sequence[Message]) -> bool:
    return any(message.get("thinking_blocks") for message in messages)


def without_thinking(messages: Sequence[Message]) -> list[Message]:
    return [without(message, *THINKING) for message in messages]


def calls_as_text(messages: Sequence[Message]) -> list[Message]:
    """The same history for a request with no tools: each call is told in words, and each result comes as a lookup's."""
    told = []
    for message in messages:
        if message["role"] == "tool":
            told.append({"role": "user", "content": message["content"]})
        elif message.get("tool_calls"):
            calls = [
                f"I called {c['function']['name']} with {c['function']['arguments']}." for c in message["tool_calls"]
            ]
            told.append({"role": "assistant", "content": "\n".join([message.get("content") or "", *calls]).strip()})
        else:
            told.append(message)
    return told


def without(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def _bytes(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, default=str).encode()
