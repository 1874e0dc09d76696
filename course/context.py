"""What the model sees: the messages that events become, and how a long conversation is shortened. See lesson 14."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from course.budget import estimate_tokens
from course.models import Call, Message, Turn
from course.trace import Event

RESULT_CHARACTERS = 8_000  # The most of one result that a model sees. The evidence keeps all of it.
BRIEF_CHARACTERS = 2_000  # The most of an earlier message or reply that a shortened conversation keeps.
FOLLOW_UP = "The user adds: "
SHORTENED = (
    "This conversation was shortened to fit. Earlier tool results are left out, so look things up again. "
    "Messages left out at the start: {}. If you need one of them, ask the user."
)

_dumps = json.JSONEncoder(ensure_ascii=False).encode


def messages_for(event: Event) -> list[Message]:
    """What one event adds to the model's context."""
    match event["kind"]:
        case "start":
            system = [{"role": "system", "content": event["instructions"]}] if event["instructions"] else []
            return [*system, {"role": "user", "content": event["text"]}]
        case "model" if "question" not in event and (event["text"] or event["calls"]):
            calls = [sendable(call) for call in event["calls"]]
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


def sendable(call: dict[str, Any]) -> Call:
    """Providers reject a history that holds a broken name or arguments. The refusal after it says what was wrong."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call["name"][:64]) or "_"
    return Call(
        name, _dumps(call["arguments"] if isinstance(call["arguments"], dict) else {}), call["id"], call["opaque"]
    )


def tokens_in(message: Message) -> int:
    return estimate_tokens(f"{message['content']}{message.get('tool_calls', '')}")


def cut(text: str, limit: int = RESULT_CHARACTERS) -> str:
    """Shorten text, and say so: a reader who is not told takes the part for the whole."""
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit:,} more characters omitted]"


# Shortening. An exchange is one message from the user and the model's last words about it.


def exchanges_in(events: Sequence[Event]) -> list[list[Message]]:
    found: list[list[Message]] = []
    for event in events:
        if event["kind"] in ("start", "resume") and event["text"]:
            found.append([{"role": "user", "content": FOLLOW_UP * bool(found) + cut(event["text"], BRIEF_CHARACTERS)}])
        elif event["kind"] == "model" and event["text"] and not event["calls"] and "question" not in event:
            found[-1][1:] = [{"role": "assistant", "content": cut(event["text"], BRIEF_CHARACTERS)}]
    return found


def exchanges_within(tokens: int, events: Sequence[Event]) -> int:
    """How many of the newest exchanges fit."""
    count = 0
    for exchange in reversed(exchanges_in(events)):
        if (tokens := tokens - sum(map(tokens_in, exchange))) < 0:
            break
        count += 1
    return count


def shortened(events: Sequence[Event], kept: int) -> list[Message]:
    """The instructions and the newest exchanges. Calls and results go together, so neither is left as an orphan."""
    exchanges = exchanges_in(events)
    system = f"{events[0]['instructions']}\n\n{SHORTENED.format(len(exchanges) - kept)}".strip()
    return [{"role": "system", "content": system}, *(m for each in exchanges[len(exchanges) - kept :] for m in each)]


# Reading a context, for code that plays the model.


def data_in(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """The tool results and refusals. The user's message is never one."""
    after_the_user = [m for m in messages if m["role"] in ("user", "tool")][1:]
    return [json.loads(m["content"]) for m in after_the_user if m["content"][:1] + m["content"][-1:] == "{}"]


def results_in(messages: Sequence[Message]) -> dict[str, list[Any]]:
    """What each tool has returned."""
    found: dict[str, list[Any]] = defaultdict(list)
    for data in data_in(messages):
        if "result" in data:
            found[data["evidence"].rpartition("-")[0]].append(data["result"])
    return found


def since_the_user(messages: Sequence[Message]) -> Sequence[Message]:
    """The context from the user's newest message on. `said_in` and `data_in` can read it like a whole one."""
    later = [n for n, m in enumerate(messages) if m["role"] == "user" and m["content"].startswith(FOLLOW_UP)]
    if not later:
        return messages
    newest, *rest = messages[later[-1] :]
    return [{**newest, "content": newest["content"].removeprefix(FOLLOW_UP)}, *rest]


def said_in(messages: Sequence[Message]) -> str:
    """All that the user has said."""
    first, *rest = [m["content"] for m in messages if m["role"] == "user"]
    said = [first, *(text for text in rest if text.startswith(FOLLOW_UP))]
    return "\n".join(text.removeprefix(FOLLOW_UP) for text in said)
