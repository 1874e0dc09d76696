"""The state is everything that the run knows. The context is the little that one model call is sent. Lesson 14."""

import json
from collections import Counter
from typing import Any

from course.budget import Budget
from course.context import cut
from course.desks.investigator.checks import checks_in, pending
from course.desks.investigator.diagnosis import diagnose
from course.desks.investigator.searches import pattern
from course.models import Message
from course.run import Run
from course.trace import ToolEvent

CLOSING_CALLS = 1  # For the report. The rest of `Budget.model_calls` is for planning.
SUMMARY_CHARACTERS = 2_000  # For one result.
SHOWN = {"changes": 5, "self_time": 5, "lines": 5, "patterns": 3, "items": 10, "rows": 3, "failures": 3, "suspects": 3}
MOST_TRIED = 12

TASKS = {
    "plan": "Write the report as one JSON object, or call one or two tools that you have not tried.",
    "report": "Write the report now, as one JSON object.",
}


def summary(result: dict[str, Any]) -> dict[str, Any]:
    """A saved result at a bounded size. Each list keeps its head, and says how many entries it omits."""
    brief = {key: value for key, value in result.items() if key != "example"}
    if "lines" in brief:
        brief["lines"] = _distinct(brief["lines"])
    if brief.get("suspects"):  # With a comparison in hand, the totals say less.
        brief["self_time"] = []
    lists = [key for key in SHOWN if key in brief]
    totals = {key: len(brief[key]) for key in lists} | (
        {"self_time": brief["operations"]} if "operations" in brief else {}
    )
    for key in lists:
        brief[key] = [_clipped(each) for each in brief[key][: SHOWN[key]]]
    for key in lists:
        while len(brief[key]) > 1 and len(json.dumps(brief, ensure_ascii=False)) > SUMMARY_CHARACTERS:
            brief[key].pop()
    return brief | {f"{key}_omitted": totals[key] - len(brief[key]) for key in lists if totals[key] > len(brief[key])}


def summaries(run: Run) -> dict[str, dict[str, Any]]:
    return {id: summary(result) for id, result in run.evidence.items() if result["kind"] != "check"}


def allowance(run: Run, budget: Budget) -> dict[str, int]:
    planned = sum(bool(turn["offered"]) for turn in run.of("model"))
    calls, attempts = budget.model_calls - CLOSING_CALLS - planned, budget.tool_calls - run.used["tool_calls"]
    return {"planning_calls": calls, "tool_attempts": attempts}


def stage(run: Run, budget: Budget) -> str:
    """What the next model call is for. It is read from the events, so a resumed run is where it left off."""
    turns = run.of("model")
    if not all(turn["offered"] for turn in turns):
        return "done"
    finished = bool(turns) and not turns[-1]["calls"] and not pending(run)
    return "report" if finished or min(allowance(run, budget).values()) <= 0 else "plan"


def state(run: Run, budget: Budget) -> dict[str, Any]:
    """What the model is told of the run. Its size depends on the budget, never on the telemetry."""
    calls = [event for event in run.of("tool") if event["status"] != "ok" or not event.get("free")]
    tried = [event for event in calls if event["ran"]]
    refused = [event for event in calls if not event["ran"]]
    kept = refused[len(tried) - MOST_TRIED :] if len(tried) < MOST_TRIED else refused[-1:]
    said = [turn["text"] for turn in run.of("model") if turn["text"].strip() and not turn["calls"]][-1:]
    found = diagnose(run.evidence)
    told = {
        "stage": stage(run, budget),
        "scope": run.facts["scope"],
        "available": run.facts["available"],
        "evidence": summaries(run),
        "measured": {"cause": found.cause, "confidence": found.confidence, "statement": found.statement},
        "tried": [_attempt(event) for event in tried + kept],
        "refusals_omitted": len(refused) - len(kept),
        "checks": {id: {k: v for k, v in vars(check).items() if v} for id, check in checks_in(run).items()},
        "you_wrote": [cut(text, 1_200) for text in said],
        "feedback": run.events[-1].get("feedback"),
        "left": allowance(run, budget),
    }
    return {key: value for key, value in told.items() if value or key in ("evidence", "tried")}


def context(run: Run, budget: Budget) -> list[Message]:
    told = state(run, budget)
    return [
        {"role": "system", "content": run.latest["start"]["instructions"]},
        {"role": "user", "content": run.text},
        {"role": "user", "content": json.dumps(told, ensure_ascii=False, separators=(",", ":"))},
        {"role": "user", "content": TASKS.get(told["stage"], TASKS["report"])},
    ]


def _distinct(lines: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One line of each wording, with a count. A thousand alike must not crowd out the one that differs."""
    shapes = [(line["level"], pattern(line["message"])) for line in lines]
    counts, first = Counter(shapes), dict(zip(reversed(shapes), reversed(lines), strict=True))
    return [{**first[shape], "count": count} for shape, count in counts.items()]


def _clipped(item: Any) -> Any:
    if isinstance(item, dict):
        kept = {key: value for key, value in item.items() if key != "points"}
        return {k: v if k in ("labels", "rise") or len(str(v)) <= 240 else cut(str(v), 240) for k, v in kept.items()}
    return item


def _attempt(event: ToolEvent) -> dict[str, Any]:
    given = event["arguments"] if len(str(event["arguments"])) <= 200 else cut(str(event["arguments"]), 200)
    outcome = {"evidence": event["evidence"]} if "evidence" in event else {"error": cut(event["error"], 300)}
    return {"tool": cut(event["name"], 64), "arguments": given, "status": event["status"], **outcome}
