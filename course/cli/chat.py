"""`course chat`."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import typer

from course.agent import Agent
from course.cli.desk import serve_one, typed
from course.cli.oncall import show_proposing
from course.cli.own import Facts, any_desk, own_agent, vouched
from course.cli.terminal import Json, complain, emit, say
from course.desk import Desk, together
from course.desks import DESKS
from course.run import Run
from course.safety.approvals import ApprovalError
from course.settings import CourseError
from course.trace import Listener

app = typer.Typer()

HELP = "/new starts again, /approve WHY and /reject decide a proposal, and /quit leaves."


@dataclass(frozen=True)
class Partner:
    """What a chat needs of a desk."""

    answer: Callable[[Run | None, str, Listener | None], Run]  # Given the conversation so far, if there is one.
    decide: Callable[[str, str, bool, Listener | None], Run]  # Given an id, a rationale, and whether it is a yes.


@app.command()
def chat(
    desk: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(DESKS)}, or your own as module:attribute.")
    ] = "helpdesk",
    user: Annotated[str | None, typer.Option(metavar="U", help="Who you are.")] = None,
    role: Annotated[str | None, typer.Option(metavar="R", help="Your role.")] = None,
    customer: Annotated[str | None, typer.Option(metavar="ID", help="Whose tickets these are.")] = None,
    facts: Facts = None,
    as_json: Json = False,
) -> int:
    """Talk to a desk, one message a line."""
    given = vouched(facts, user=user and typed(user), role=role, customer=customer)
    partner = _own(desk, given) if isinstance(any_desk(desk), Agent | Desk) else _function(desk, given)
    show = partial(show_proposing, next_step="/approve WHY, or /reject")
    run: Run | None = None
    waiting, refused = "", False
    for line in _lines(prompting=sys.stdin.isatty() and not as_json):
        command, _, why = line.partition(" ")
        if command in ("/quit", "/exit"):
            break
        if command == "/new":
            run, waiting = None, ""
            continue
        try:
            if command not in ("/approve", "/reject"):
                run = serve_one(partial(partner.answer, run, line), as_json, show)
            elif waiting:
                run, waiting = (
                    serve_one(partial(partner.decide, waiting, why, command == "/approve"), as_json, show),
                    "",
                )
            else:
                raise ApprovalError("Nothing in this conversation is waiting for approval.")
        except ApprovalError as error:  # The conversation can go on after this one.
            refused = True
            complain(str(error))
            if as_json:
                emit({"error": str(error)})
        else:
            waiting = run.approval or waiting
    return int(refused and not sys.stdin.isatty())


def _lines(prompting: bool) -> Iterator[str]:
    if prompting:
        say((HELP, "dim"))
    while True:
        try:
            line = typed(input("\nYou: " if prompting else "")).strip()
        except EOFError:
            return
        except UnicodeDecodeError as error:
            raise CourseError(f"The input is not {error.encoding} text.") from None
        if line:
            yield line


def _own(name: str, given: dict[str, str]) -> Partner:
    agent, defaults = own_agent(name)

    def watched(watch: Listener | None) -> Agent:
        return replace(agent, watch=together(agent.watch, watch))

    def answer(run: Run | None, text: str, watch: Listener | None) -> Run:
        talk = partial(watched(watch).resume, run) if run else watched(watch).run
        return talk(text, **defaults | given)

    def decide(id: str, why: str, yes: bool, watch: Listener | None) -> Run:
        verdict = watched(watch).approve if yes else watched(watch).reject
        return verdict(id, why, given.get("user", ""), given.get("role"))

    return Partner(answer, decide)


def _function(name: str, given: dict[str, Any]) -> Partner:
    """A bundled desk, or a function of the user's. Where there are no follow-ups, each message stands alone."""
    from course.desks import oncall
    from course.desks.followup import CONVERSING, follow_up

    desk: Any = any_desk(name)

    def answer(run: Run | None, text: str, watch: Listener | None) -> Run:
        settings = given | ({"watch": watch} if name in DESKS else {})
        try:
            found = follow_up(run, text, **settings) if run and name in CONVERSING else desk(text, **settings)
        except TypeError as error:
            raise CourseError(str(error)) from error
        if not isinstance(found, Run):
            raise CourseError(f"{name} returned a {type(found).__name__}, and a desk returns a Run.")
        return found

    def decide(id: str, why: str, yes: bool, watch: Listener | None) -> Run:
        who = {key: given[key] for key in ("user", "role") if key in given}
        return (oncall.approve if yes else oncall.reject)(id, why, **who, watch=watch)

    return Partner(answer, decide)
