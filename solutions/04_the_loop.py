"""Answers for lesson 04."""

import json

from course.models import Request


def fingerprint(call, defaults):
    arguments = defaults | json.loads(call.arguments)
    return call.name, json.dumps(arguments, sort_keys=True)


def careful_loop(model, messages, schemas, run_tool, limit):
    for number in range(1, limit + 1):
        last = number == limit
        turn = model(Request(messages, [] if last else schemas))
        if not turn.calls:
            return "finished", turn.text
        if not last:  # Offering no tools is a request. Not running them is the guarantee.
            messages += [turn.message, *map(run_tool, turn.calls)]
    return "model_budget", None


def look_up(calls, use):
    messages, failed = [], []
    for call in calls:  # One at a time, since the next call may be made from this one's result.
        outcome = use(call)
        content = json.dumps({"lookup": call.name, **outcome})
        messages.append({"role": "user", "content": content})
        if "error" in outcome:
            failed.append(call.name)
    return messages, failed
