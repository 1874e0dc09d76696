"""Answers for lesson 01."""

import re

from course import CourseError
from course.models import ModelError, Request, as_turn


def chat(model, instructions, lines):
    messages = [{"role": "system", "content": instructions}]
    for line in lines:
        messages.append({"role": "user", "content": line})
        messages.append(model(Request(messages)).message)
    return messages


def invented(reply, sources):
    def words(text):
        return re.findall(r"[^\W_]+(?:[-.:,][^\W_]+)*", text)  # [^\W_] is a letter or a digit.

    seen = {word.lower() for text in sources for word in words(text)}
    details = []
    for word in words(reply):
        if re.search(r"\d", word) and word.lower() not in seen:
            details.append(word)
            seen.add(word.lower())
    return details


def ask_model(model, request):
    try:
        turn = as_turn(model(request))
    except CourseError:
        raise
    except Exception as error:
        raise ModelError(f"The model failed: {error}") from error
    if turn.finish != "stop":
        raise ModelError(f"The turn ended on {turn.finish}.")
    if not (turn.text.strip() or turn.calls):
        raise ModelError("The turn is empty.")
    return turn
