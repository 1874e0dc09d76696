"""Whose ticket is this, and what is it about? Code settles both, so no model can change the answer."""

import re
from dataclasses import dataclass
from functools import lru_cache

from course.desks.triage.understanding import Understanding, understand
from course.run import Run
from course.vocabulary import tidy

_ID = re.compile(
    r"(?i)(?<![^\W_])(?:c ?[-‐–—_#]? ?|customer (?:id|number|no)\b[ .:#]{0,3}(?:is )?)([0-9]{3,9})(?![^\W_])"
)

_INTRODUCTION = re.compile(rf"(?i)(?:\b(?:this is|customer|account|id)[ :]{{1,2}}){{0,3}}{_ID.pattern[4:]}(?: here\b)?")


@dataclass(frozen=True)
class Ticket:
    customer: str | None  # None when nobody is named, or when several are and the caller vouched for none.
    others: tuple[str, ...]  # The other customers that the text names.
    about: Understanding


def customer_id(text: str) -> str:
    """`c-102` and `C102` are both C-102."""
    match = _ID.fullmatch(tidy(text).strip())
    return f"C-{match[1]}" if match else text.strip()


def ticket_of(run: Run) -> Ticket:
    return read_ticket(run.text, run.facts.get("customer"))


@lru_cache(maxsize=32)  # Every rule asks.
def read_ticket(text: str, vouched: str | None = None) -> Ticket:
    named = list(dict.fromkeys(f"C-{number}" for number in _ID.findall(tidy(text))))
    customer = customer_id(vouched or "") or (named[0] if len(named) == 1 else None)
    return Ticket(customer, tuple(each for each in named if each != customer), understand(_INTRODUCTION.sub(" ", text)))
