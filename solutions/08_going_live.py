"""Answers for lesson 08."""

import json

from course.classroom.exercises.lesson08 import ProviderError
from course.models import ModelError


def capped(model, limit):
    spent = 0

    def limited(request):
        nonlocal spent
        if spent >= limit:
            raise ModelError("the allowance is spent")
        turn = model(request)
        for count in (turn.input_tokens, turn.output_tokens):
            spent += request.max_tokens if count is None else count  # Unknown is not free.
        return turn

    return limited


def with_retries(send, sleep, tries, patience):
    waited = 0
    for number in range(1, tries + 1):
        try:
            return send()
        except ProviderError as error:
            may_pass = error.status in (408, 429) or error.status >= 500
            wait = 2 ** (number - 1) if error.retry_after is None else error.retry_after
            if not may_pass or number == tries or waited + wait > patience:
                raise
            sleep(wait)
            waited += wait


def read_object(text, finish):
    if finish == "length":
        return None
    text = text.rpartition("</think>")[2].partition("<think>")[0]
    try:
        found, end = json.JSONDecoder().raw_decode(text, text.index("{"))
    except ValueError:
        return None
    return None if "{" in text[end:] else found  # Given two, we cannot know which the model meant.
