"""The world of lesson 19: the equipment store's records, and a stand-in model. The learner's saved job imports it."""

import re

from course.context import data_in, said_in, since_the_user
from course.models import Planner, Request, Step, call, final

Shelf = dict[str, dict[str, str]]


def new_shelf() -> Shelf:
    """The loans, by id. Each call makes them afresh, since an agent changes them."""
    fields = ("id", "borrower", "item", "due", "reserved_by", "locker")
    rows = [
        ("L-101", "dana", "laptop", "2026-03-20", "", "B7-4471"),
        ("L-102", "dana", "projector", "2026-03-31", "", "A2-9035"),
        ("L-103", "sam", "camera", "2026-03-18", "", "C1-2268"),
        ("L-104", "dana", "tripod", "2026-03-24", "sam", "D4-5810"),
    ]
    return {row[0]: dict(zip(fields, row, strict=True)) for row in rows}


def loans_in(text: str) -> list[str]:
    """The loan ids in a message, once each."""
    return list(dict.fromkeys(f"L-{number}" for number in re.findall(r"(?i)\bL-?([0-9]{3})\b", text)))


def _clerk(request: Request) -> Step:
    """Plays the model by looking for a few words and a number of days, which is far less than a model can read."""
    turn = since_the_user(request.messages)
    text, data = said_in(turn), data_in(turn)
    named = loans_in(text) or loans_in(said_in(request.messages))[-1:]  # "It" is the loan that was named last.
    if re.search(r"(?i)\b(lost|stolen|broken)\b", text):
        return final("escalate", "This needs a person.")
    if not named:
        return final("ask", "Which loan is it?")
    days = re.search(r"(?i)\b([0-9]{1,4}) (?:more )?days?\b", text)
    if days and request.tools and all("lookup" in each for each in data):
        return call("extend_loan", loan_id=named[0], days=int(days[1]))
    read = {each["result"].get("id") for each in data if isinstance(each.get("result"), dict)}
    if not read >= set(named) or any("error" in each for each in data):
        return final("escalate", "I could not do that.")
    return final("answer", "Here is the loan.", named)


CLERK = Planner(_clerk)
