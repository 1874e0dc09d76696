"""Answers for lesson 16."""

import re
from datetime import datetime

ADDRESS = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
PLACEHOLDER = r"\[email-\d+\]"


def within_scope(arguments, scope):
    first, last = datetime.fromisoformat(scope["start"]), datetime.fromisoformat(scope["end"])
    try:
        start, end = datetime.fromisoformat(arguments["start"]), datetime.fromisoformat(arguments["end"])
        return arguments["service"] == scope["service"] and first <= start <= end <= last
    except (KeyError, ValueError, TypeError):  # Comparing a time that has no zone is a TypeError.
        return False


def with_placeholders(text, vault):
    def placeholder(match):
        for name, real in vault.items():
            if real == match[0]:
                return name
        name = f"[email-{len(vault) + 1}]"
        vault[name] = match[0]
        return name

    # A placeholder that a stranger typed is hidden like any other value.
    # One pass finds both, so our own placeholders are never hidden again.
    return re.sub(f"{ADDRESS}|{PLACEHOLDER}", placeholder, text)


def keep_only(value, wanted):
    if wanted is True:
        return value
    if isinstance(value, list):
        return [keep_only(item, wanted) for item in value]
    if isinstance(value, dict):
        return {key: keep_only(value[key], inner) for key, inner in wanted.items() if key in value}
    return None
