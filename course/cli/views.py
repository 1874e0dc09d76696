"""How a run and its events read in a terminal. The desks and `course trace` share these."""

import json
from textwrap import indent
from typing import Any

from course.cli.terminal import Piece, one_line, say
from course.run import Run
from course.trace import Event

MODELS = {"rules": "rules (offline, no language model)", "prepared": "prepared (offline, a scripted reply)"}


def duration(ms: float) -> str:
    return f"{ms:.1f} ms" if ms < 1000 else f"{ms / 1000:,.2f} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def brief(value: Any, limit: int = 100) -> str:
    return one_line(json.dumps(value, ensure_ascii=False), limit)


def block(label: str, text: str, margin: int = 0) -> list[Piece]:
    """A label with text below it. Every line is set in, so that none can pass for a line of ours."""
    return ["\n" + " " * margin, (f"{label}:", "bold"), "\n" + indent(text, " " * (margin + 2))]


def verdict(decision: str, reasons: list[str]) -> list[Piece]:
    colour = {"answer": "green", "escalate": "red", "deny": "red"}.get(decision, "yellow")
    return [(decision, f"bold {colour}"), f" ({', '.join(reasons)})" if reasons else ""]


def signature(call: Event) -> str:
    given = call["arguments"]
    shown = ", ".join(f"{key}={brief(v)}" for key, v in given.items()) if isinstance(given, dict) else brief(given)
    return one_line(f"{call['name']}({shown})", 160)


def tool_call(event: Event) -> list[Piece]:
    """One tool attempt or refusal: what was asked, by whom, and how it went."""
    status = event.get("status", "retrying")
    pieces: list[Piece] = [(signature(event), "cyan"), " ", (status, "green" if status == "ok" else "red")]
    pieces.append((f"  by {event['by']}, {duration(event['ms'])}", "dim"))
    return [*pieces, f"  {one_line(event['error'], 200)}"] if "error" in event else pieces


def show_call(event: Event) -> None:
    """An agent's `watch`: show each tool call as it happens."""
    if event["kind"] in ("tool", "retry"):
        say("> ", *tool_call(event))


def footer(run: Run) -> str:
    """Which model it was, and what the run spent."""
    turns = run.of("model")
    costs = [turn["cost"] for turn in turns]
    about = "about " if any(turn["estimated"] for turn in turns) else ""
    facts = [
        f"model: {MODELS.get(run.model, run.model)}",
        count(run.spent["model_calls"], "model call"),
        count(run.spent["tool_calls"], "tool call"),
        about + count(run.spent["tokens"], "token"),
        duration((run.events[-1]["time"] - run.events[0]["time"]) * 1000),
        "cost unknown" if None in costs else f"cost ${sum(filter(None, costs)):.4f}",
        f"run {run.id}",
    ]
    return " | ".join(facts)


def show_result(run: Run) -> None:
    pieces = [("Decision: ", "bold"), *verdict(run.decision, run.reasons), *block("Reply", run.reply)]
    if run.citations:
        pieces += [("\nCitations: ", "bold"), one_line(", ".join(run.citations), 1_000)]
    if run.note:
        pieces += block("Hand-off note", run.note)
    say(*pieces, "\n", (footer(run), "dim"))
