"""Whose ticket is this? Code settles that, so no model can change the answer."""

import re
from dataclasses import dataclass
from functools import lru_cache

from course.retrieval.terms import tidy
from course.run import Run

# Only a Latin letter or a digit joins an id to a longer word, since many scripts put no space between words. Written
# in full, as C-102, an id is found even where the space was forgotten: "accountC-102here".
_ID = re.compile(
    r"(?:(?<![A-Za-z0-9])(?i:c ?[-‐–—_#]? ?|customer (?:id|number|no)\b[ .:#]{0,3}(?:is )?)|(?<=[a-z])C-)"
    r"([0-9]{3,9})(?:(?![A-Za-z0-9])|(?<=C-...)(?=[A-Za-z][a-z]))"
)


@dataclass(frozen=True)
class Ticket:
    customer: str | None  # None when nobody is named, or when several are and the caller vouched for none.
    others: tuple[str, ...]  # The other customers that the text names.


def customer_id(text: str) -> str:
    """`c-102` and `C102` are both C-102."""
    match = _ID.fullmatch(tidy(text).strip())
    return f"C-{match[1]}" if match else text.strip()


def ticket_of(run: Run) -> Ticket:
    return read_ticket(run.prose, run.facts.get("customer"))


@lru_cache(maxsize=32)  # Every rule asks.
def read_ticket(text: str, vouched: str | None = None) -> Ticket:
    named = list(dict.fromkeys(f"C-{number}" for number in _ID.findall(tidy(text))))
    customer = customer_id(vouched or "") or (named[0] if len(named) == 1 else None)
    return Ticket(customer, tuple(each for each in named if each != customer))
