"""How a run's result reads in a terminal. The desks and `course trace` share these."""

from textwrap import indent

from course.cli.terminal import Piece, one_line, say
from course.integrations.transcript import shortening, signature
from course.run import Run
from course.trace import Event

MODELS = {"rules": "rules (offline, no language model)", "prepared": "prepared (offline, a scripted reply)"}


def duration(ms: float) -> str:
    return f"{ms:.1f} ms" if ms < 1000 else f"{ms / 1000:,.2f} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def block(label: str, text: str, margin: int = 0) -> list[Piece]:
    """A label with text below it. Every line is set in, so that none can pass for a line of ours."""
    return ["\n" + " " * margin, (f"{label}:", "bold"), "\n" + indent(text, " " * (margin + 2))]


def verdict(decision: str, reasons: list[str]) -> list[Piece]:
    colour = {"answer": "green", "escalate": "red", "deny": "red"}.get(decision, "yellow")
    return [(decision, f"bold {colour}"), f" ({', '.join(reasons)})" if reasons else ""]


def show_call(event: Event) -> None:
    """An agent's `watch`: show each tool attempt or refusal as it happens, with who asked and how it went."""
    if event["kind"] in ("tool", "retry"):
        call, status = one_line(signature(event), 160), event.get("status", "retrying")
        outcome = status, "green" if status == "ok" else "red"
        error = f"  {one_line(event['error'], 200)}" if "error" in event else ""
        say("> ", (call, "cyan"), " ", outcome, (f"  by {event['by']}, {duration(event['ms'])}", "dim"), error)


def footer(run: Run, whole: bool = True) -> str:
    """Which model it was, and what was spent: on the whole conversation, or on its newest message."""
    events, spent = (run.events, run.spent) if whole else (run.recent, run.used)
    turns = [event for event in events if event["kind"] == "model"]
    costs = [turn["cost"] for turn in turns]
    about = "about " if any(turn["estimated"] for turn in turns) else ""
    facts = [
        f"model: {MODELS.get(run.model, run.model)}",
        count(spent["model_calls"], "model call"),
        count(spent["tool_calls"], "tool call"),
        about + count(spent["tokens"], "token"),
        duration((events[-1]["time"] - events[0]["time"]) * 1000),
        "cost unknown" if None in costs else f"cost ${sum(filter(None, costs)):.4f}",
        f"run {run.id}",
    ]
    return " | ".join(facts)


def own_words_of(run: Run) -> str:
    """Whether the model's words went out. The `end` event says so only if there were some to check."""
    return one_line(run.latest["end"].get("own_words", "Not sent. Code wrote the reply."), 300)


def show_result(run: Run, own_words: bool = False) -> None:
    pieces = [("Decision: ", "bold"), *verdict(run.decision, run.reasons), *block("Reply", run.reply)]
    if run.recent and "kept" in run.recent[0]:
        pieces += [("\nShortened: ", "bold"), shortening(run.recent[0])]
    if run.citations:
        pieces += [("\nCitations: ", "bold"), one_line(", ".join(run.citations), 1_000)]
    if own_words:
        pieces += [("\nOwn words: ", "bold"), own_words_of(run)]
    if run.note:
        pieces += block("Hand-off note", run.note)
    say(*pieces, "\n", (footer(run, whole=False), "dim"))
