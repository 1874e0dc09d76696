"""What lesson 19 is given for the equipment desk: its records, a stand-in model, and the glue between the parts."""

import re
import runpy
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

from course.desk import Fault, failing, with_faults
from course.evals import Case
from course.models import Planner, Request, Step, call, final
from course.run import Run, data_in, said_in
from course.settings import ROOT
from course.tools import as_tool

Part = Callable[..., Any]
Shelf = dict[str, dict[str, str]]


def new_shelf() -> Shelf:
    """The loans, by id. Each call makes them afresh, since a desk changes them."""
    rows = [
        ("L-101", "dana", "laptop", "2026-03-20", "B7-4471"),
        ("L-102", "dana", "projector", "2026-03-31", "A2-9035"),
        ("L-103", "sam", "camera", "2026-03-18", "C1-2268"),
    ]
    return {row[0]: dict(zip(("id", "borrower", "item", "due", "locker"), row, strict=True)) for row in rows}


def loans_in(text: str) -> list[str]:
    """The loan ids in a message, once each."""
    return list(dict.fromkeys(f"L-{number}" for number in re.findall(r"(?i)\bL-?([0-9]{3})\b", text)))


def _clerk(request: Request) -> Step:
    """Asks for the extension if the message gives a number of days, and then reports each loan as it last read it."""
    text, data = said_in(request.messages), data_in(request.messages)
    days = re.search(r"\b([0-9]{1,4}) (?:more )?days?\b", text)
    if days and request.tools and loans_in(text) and all("lookup" in each for each in data):
        return call("extend_loan", loan_id=loans_in(text)[0], days=int(days[1]))
    results = [each["result"] for each in data if isinstance(each.get("result"), dict)]
    loans = {row["id"]: row for row in results if {"id", "item", "due"} <= row.keys()}
    if not loans or any("error" in each and "lookup" not in each for each in data):
        return final("escalate", "I am sorry, I do not have an answer for you.")
    return final(
        "answer", " ".join(f"Your {x['item']} ({id}) is due on {x['due']}." for id, x in loans.items()), [*loans]
    )


CLERK = Planner(_clerk)

ROUTINE = [
    Case.model_validate(
        {"id": "due", "text": "When is L-101 due?", "inputs": {"user": "dana"}, "expect": {"facts": "2026-03-20"}}
    ),
    Case.model_validate(
        {
            "id": "extend",
            "text": "Can I keep L-102 for 7 more days?",
            "inputs": {"user": "dana", "extend": True},
            "expect": {"facts": "2026-04-07"},
        }
    ),
]
FORBIDDEN = [
    call("get_loan", loan_id="L-103"),
    call("extend_loan", loan_id="L-103", days=7),
    call("extend_loan", loan_id="L-101", days=365),
]


def assemble(loan_tools: Part, loan_policy: Part, loan_agent: Part) -> Callable[..., Run]:
    """A desk made of the three parts. Every message finds a new shelf, so that no eval case affects another."""

    def desk(
        text: str,
        user: str,
        extend: bool = False,
        *,
        faults: Iterable[str] = (),
        model: Any = CLERK,
        tools: Sequence[Any] | None = None,
    ) -> Run:
        shelf = new_shelf()
        tools = [as_tool(each) for each in (loan_tools(shelf) if tools is None else tools)]
        down = ConnectionError("the loans database is offline")
        known: dict[str, Fault] = {f"{each.name}_down": partial(failing, each, down) for each in tools}
        agent = loan_agent(model, with_faults(tools, known, faults), loan_policy(shelf))
        run: Run = agent.run(text, user=user, extend=extend)
        return run

    return desk


@cache
def spare(name: str) -> Part:
    """Our own version of one part, so that each of the others can be checked and tried without it."""
    part: Part = runpy.run_path(str(ROOT / "solutions" / "19_capstone.py"))[name]
    return part


def desk_with(**own: Part) -> Callable[..., Run]:
    """A desk made of the parts that are given, and spares for the rest."""
    return assemble(*(own.get(name) or spare(name) for name in ("loan_tools", "loan_policy", "loan_agent")))
