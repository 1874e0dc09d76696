"""Answers for lesson 16."""

import re
from datetime import datetime


def within_scope(arguments, scope):
    first, last = datetime.fromisoformat(scope["start"]), datetime.fromisoformat(scope["end"])
    try:
        start, end = datetime.fromisoformat(arguments["start"]), datetime.fromisoformat(arguments["end"])
        return arguments["service"] == scope["service"] and first <= start <= end <= last
    except (KeyError, ValueError, TypeError):  # Comparing a time that has no zone is a TypeError.
        return False


def my_redact(text):
    def card(match):
        digits = [int(digit) for digit in reversed(re.sub(r"\D", "", match[0]))]
        doubled = [2 * digit - 9 if digit > 4 else 2 * digit for digit in digits[1::2]]
        return "[hidden]" if (sum(digits[::2]) + sum(doubled)) % 10 == 0 else match[0]

    text = re.sub(r"://[^\s/:@]*:[^\s/@]+@", "://[hidden]@", text)  # First, or its end passes for a mail address.
    text = re.sub(r"(?i)(password=|token=)[^\s&]+", r"\1[hidden]", text)
    text = re.sub(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", "[hidden]", text)
    return re.sub(r"\b\d{4}(?:[ -]?\d{4}){3}\b", card, text)


def keep_only(value, wanted):
    if wanted is True:
        return value
    if isinstance(value, list):
        return [keep_only(item, wanted) for item in value]
    if isinstance(value, dict):
        return {key: keep_only(value[key], inner) for key, inner in wanted.items() if key in value}
    return None
