"""Answers for lesson 04."""

import json
import re

from course.models import Request, call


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


def status_checks(text, customer, phrases):
    if "region" not in customer:
        return []
    return [
        call("service_status", service=service, region=customer["region"])
        for service, wordings in phrases.items()
        if any(re.search(rf"\b{re.escape(wording)}\b", text, re.IGNORECASE) for wording in wordings)
    ]
