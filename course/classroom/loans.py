"""What lesson 19 is given for the equipment desk: its records, a stand-in model, and the glue between the parts."""

import re
import runpy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from course.context import data_in, said_in
from course.desk import Desk, failing
from course.drafts import Draft
from course.evals import Case
from course.models import Planner, Request, Step, call, final
from course.replies import select
from course.run import Run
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
    """Plays the model by looking for a few words and a number of days, which is far less than a model can read."""
    text, data = said_in(request.messages), data_in(request.messages)
    if re.search(r"(?i)\b(lost|stolen|broken)\b", text):
        return _ending(request, "escalate", "A colleague will be in touch.", reason="needs_person")
    if not loans_in(text):
        return _ending(request, "ask", "Which loan is it?", reason="missing_loan")
    days = re.search(r"\b([0-9]{1,4}) (?:more )?days?\b", text)
    if days and request.tools and all("lookup" in each for each in data):
        return call("extend_loan", loan_id=loans_in(text)[0], days=int(days[1]))
    results = [each["result"] for each in data if isinstance(each.get("result"), dict)]
    loans = {row["id"]: row for row in results if {"id", "item", "due"} <= row.keys()}
    if not loans or any("error" in each and "lookup" not in each for each in data):
        return _ending(request, "escalate", "A colleague will be in touch.", reason="needs_person")
    reply = " ".join(f"Your {row['item']} ({id}) is due on {row['due']}." for id, row in loans.items())
    return _ending(request, "answer", reply, [*loans])


def _ending(request: Request, decision: str, reply: str, citations: Sequence[str] = (), reason: str = "") -> str:
    """Like a model, the clerk writes a reply only when its output schema asks for one."""
    return final(decision, reply, citations) if request.form is Draft else select(decision, citations, reason)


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


@cache
def spare(name: str) -> Part:
    """Our own version of one part, so that each of the others can be checked and tried without it."""
    part: Part = runpy.run_path(str(ROOT / "solutions" / "19_capstone.py"))[name]
    return part


def build(**own: Part) -> Desk:
    """The `Desk` on a new shelf, made of the parts that are given and spares for the rest. Any tool can go down."""
    parts = {name: own.get(name) or spare(name) for name in ("loan_tools", "loan_rules", "loan_templates", "loan_desk")}
    shelf, down = new_shelf(), ConnectionError("the loans database is offline")
    tools = [as_tool(each) for each in parts["loan_tools"](shelf)]
    desk: Desk = parts["loan_desk"](tools, parts["loan_rules"](shelf), parts["loan_templates"]())
    return replace(desk, faults={f"{each.name}_down": partial(failing, each, down) for each in tools})


def desk_with(**own: Part) -> Callable[..., Run]:
    """That desk as a function. Every message finds a new shelf, so that no eval case affects another."""

    def desk(text: str, user: str, extend: bool = False, **changes: Any) -> Run:
        return build(**own)(text, user=user, extend=extend, **{"trace": None, **changes})

    return desk
