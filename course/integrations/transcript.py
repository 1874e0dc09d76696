"""A run's events in words, as labelled rows. The notebook and `course trace` both draw these."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from course.context import cut
from course.run import Run
from course.trace import Event


@dataclass(frozen=True)
class Row:
    who: str
    says: str = ""
    data: str = ""  # Shown below, in a fixed-width font.
    tone: str = "plain"  # Or model, good, warn or bad.


def told(run: Run, longest: int = 2_000) -> Iterator[tuple[Event, list[Row]]]:
    """Each event with its rows, which may be none. A message or a draft is cut at `longest` characters."""
    drafts: dict[int | None, Any] = {}  # What the gate read in a turn, by the turn's place. A resumed run has several.
    turn = None
    for place, event in enumerate(run.events):
        if event["kind"] == "gate":
            drafts[turn], turn = event["draft"], None
        elif event["kind"] == "model" and "question" not in event:
            turn = place
    for place, event in enumerate(run.events):
        yield event, list(_rows(event, drafts.get(place) or {}, longest))


def _rows(event: Event, draft: dict[str, Any], longest: int) -> Iterator[Row]:
    match event["kind"]:
        case "resume" if not event["text"]:
            yield Row("Code", "resumes the run")
        case "start" | "resume":
            yield from [Row("Shortened", shortening(event), tone="warn")] if "kept" in event else ()
            yield Row("User", cut(event["text"], longest))
        case "model" if "question" in event:
            answer = cut(event["text"], 200)
            yield Row("Model", f"is asked, on the side, to {event['question']}: {answer}", tone="model")
        case "error" if "question" in event:
            yield Row("Model", f"is asked, on the side, to {event['question']}, and gives no answer", tone="warn")
        case "model" if "reason" in draft and not event["calls"]:  # Only a desk with templates asks for a reason.
            reason = f" ({draft['reason']})" if draft["reason"] else ""
            cited = f", citing {', '.join(draft['citations'])}" if draft["citations"] else ""
            words = f"its words: {cut(draft['reply'], longest)}" if draft["reply"] else ""
            yield Row("Model", f"decides to {draft['decision']}{reason}{cited}", words, "model")
        case "model" if event["text"] and not draft:
            yield Row("Model", cut(event["text"], longest), tone="model")
        case "tool" | "retry":
            status = event.get("status", "will retry")
            found = json.dumps(event["result"], ensure_ascii=False) if status == "ok" else f"{status}: {event['error']}"
            tone = "warn" if status != "ok" else "model" if event["by"] == "model" else "plain"
            yield Row(event["by"].capitalize(), signature(event), f"→ {_shortened(found)}", tone)
        case "stage":
            yield Row("Stage", event["name"])
        case "note" if "reminder" not in event:  # A reminder only repeats the first row.
            yield Row("Code", f"tells the model: {event['text']}")
        case "error":
            yield Row("Model", "failed", event["error"], "bad")
        case "gate" if not event["passed"]:
            if (held := event["draft"]) and "reason" not in held:
                yield Row("Model", f"drafts ({held['decision']}): {cut(held['reply'], longest)}", tone="model")
            yield Row("Gate", "\n".join(f"{f['reason']}: {f['detail']}" for f in event["findings"]), tone="bad")
        case "end" if decision := event.get("decision"):
            if "own_words" in event:
                yield Row("Own words", event["own_words"], tone="good" if event["own_words"] == "Sent." else "bad")
            cited = f"cites {', '.join(event['citations'])}" if event.get("citations") else ""
            yield Row(decision.capitalize(), event.get("reply", ""), cited, "good" if decision == "answer" else "warn")


def shortening(event: Event) -> str:
    return f"To fit, the model sees no earlier results, and only the last {event['kept']} of the earlier messages."


def signature(call: Mapping[str, Any]) -> str:
    """Anything with a `name` and `arguments`, written as a call."""
    arguments = call["arguments"]
    shown = ", ".join(f"{k}={v!r}" for k, v in arguments.items()) if isinstance(arguments, dict) else arguments
    return _shortened(f"{call['name']}({shown})")


def _shortened(text: str, limit: int = 260) -> str:
    return text if len(text) <= limit else f"{text[:limit].rpartition(' ')[0] or text[:limit]} …"
