"""`course oncall`, and the commands with which a person decides and reviews what it proposes."""

import time
from dataclasses import replace
from functools import partial
from heapq import merge
from importlib import import_module
from typing import Annotated, Any

import typer

from course.cli.desk import Columns, Continue, File, OwnWords, Text, serve, serve_follow_up, serve_one, typed
from course.cli.files import Reading
from course.cli.homes import at_home_of, homes, say_where
from course.cli.own import OwnDesk, own_agent
from course.cli.terminal import Json, Piece, complain, emit, one_line, say
from course.cli.views import block, show_result
from course.desk import together
from course.integrations.transcript import signature
from course.run import Run
from course.safety.approvals import Approval, ApprovalError, find, waiting
from course.safety.state import DEFAULT_USER, State
from course.settings import CourseError
from course.trace import Listener

app = typer.Typer()

User = Annotated[str | None, typer.Option(metavar="U", help="Who you are.")]
Role = Annotated[str | None, typer.Option(metavar="R", help="Your role. The bundled ones are employee and sre.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="The proposal, as `course approvals` lists it.")]
Why = Annotated[str, typer.Option(metavar="TEXT", help="Your rationale, for the audit log.")]
Faults = Annotated[list[str] | None, typer.Option("--fault", metavar="NAME", help="Break a tool, as in status_down.")]


@app.command()
def oncall(
    text: Text = None,
    user: Annotated[str | None, typer.Option(metavar="U", help="Who you are.")] = None,
    role: Annotated[str | None, typer.Option(metavar="R", help="Your role: employee (default) or sre.")] = None,
    file: File = None,
    columns: Columns = None,
    faults: Faults = None,
    earlier: Continue = "",
    own_words: OwnWords = False,
    as_json: Json = False,
) -> None:
    """Diagnose an incident, and propose a fix for a person to approve."""
    from course.desks.oncall import oncall

    user, show = user and typed(user), partial(show_proposing, own_words=own_words)
    settings: dict[str, Any] = {"faults": faults or (), "own_words": own_words}
    if earlier:
        serve_follow_up("oncall", earlier, text, file, as_json, show, user=user, role=role, **settings)
        return
    who = DEFAULT_USER if user is None else user, "employee" if role is None else role
    reading = Reading(columns, ["security"], {"user": who[0], "role": who[1]})
    serve(lambda said, watch: oncall(said.text, *who, **settings, watch=watch), text, file, as_json, show, reading)


@app.command()
def approve(
    id: Id,
    why: Why = "",
    user: User = None,
    role: Role = None,
    desk: OwnDesk = "",
    faults: Faults = None,
    as_json: Json = False,
) -> None:
    """Approve a proposed action, and carry it out. It needs --why, and at the bundled desks --role sre."""
    if desk and faults:
        raise CourseError("--fault rehearses the bundled desks, so it cannot go with --desk.")
    run = _decide("approve", id, why, user, role, desk, as_json, **{"faults": faults} if faults else {})
    if "not_carried_out" in run.reasons:
        raise typer.Exit(1)


@app.command()
def reject(
    id: Id, why: Why = "", user: User = None, role: Role = None, desk: OwnDesk = "", as_json: Json = False
) -> None:
    """Reject a proposed action."""
    _decide("reject", id, why, user, role, desk, as_json)


@app.command()
def approvals(as_json: Json = False) -> None:
    """List the proposed actions that are waiting for a decision."""
    for each in (found := [each for home in homes() for each in waiting(State(home))]):
        if as_json:
            fields = {name: getattr(each, name) for name in ("agent", "tool", "arguments", "requester", "expires")}
            said = {"message": each.run.text, "reply": each.case}
            emit({"id": each.id, "approval": each.id, **fields, **said, "run_id": each.run.id})
        else:
            say(*_proposal(each), *block("Evidence", each.case, 2), "\n")
    if not (found or as_json):
        say("Nothing is waiting for approval.")
    if len(homes()) > 1 and not as_json:
        say_where(homes())


@app.command()
def audit(
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the latest N.")] = None,
    as_json: Json = False,
) -> None:
    """Show the audit log, oldest entry first."""
    logs = [State(home).audit_log(limit or -1) for home in homes()]
    for entry in (log := list(merge(*logs, key=lambda entry: entry["time"]))[-(limit or 0) :]):
        if as_json:
            emit(entry)
            continue
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry["time"]))
        call = one_line(signature(entry | {"name": entry["tool"]}), 160) if "tool" in entry else ""
        approver = f"approved by {entry['approver']}" if "approver" in entry else ""
        rest = filter(
            None, [entry.get("agent"), entry.get("approval"), entry.get("ticket"), approver, entry.get("why")]
        )
        who = f"  {entry['user']}{entry['role'] and ' (' + entry['role'] + ')'}  "
        say(
            (when, "dim"), who, (f"{entry['event']:<8} ", "bold"), (call, "cyan"), " ", one_line(", ".join(rest), 2_200)
        )
    if not (log or as_json):
        say("The audit log is empty.")
    if len(homes()) > 1 and not as_json:
        say_where(homes())


def _decide(
    verdict: str, id: str, why: str, user: str | None, role: str | None, desk: str, as_json: bool, **more: Any
) -> Run:
    who = {name: typed(value) for name, value in {"user": user, "role": role}.items() if value is not None}

    def work(watch: Listener | None) -> Run:
        if desk:
            agent = own_agent(desk)[0]
            decide = getattr(replace(agent, watch=together(agent.watch, watch)), verdict)
        elif (found := find(State(), typed(id))) and found.agent:
            raise ApprovalError(f"{found.id} belongs to your agent {found.agent!r}. Name it: --desk module:attribute.")
        else:
            decide = partial(getattr(import_module("course.desks.oncall"), verdict), watch=watch, **more)
        run: Run = decide(typed(id), typed(why), **who)
        return run

    try:
        with at_home_of(typed(id), as_json):
            return serve_one(work, as_json, show_proposing)
    except ApprovalError as error:
        complain(str(error))
        if as_json:
            emit({"error": str(error)})
        raise typer.Exit(1) from None


def show_proposing(run: Run, own_words: bool = False, next_step: str = "") -> None:
    """A run's result, and the proposal that it paused on."""
    show_result(run, own_words)
    if run.approval and (proposed := find(State(run.home), run.approval)):
        how = " --desk module:attribute" if proposed.agent else " --role sre"
        commands = f'course approve {run.approval} --why "..."{how}, or course reject {run.approval}'
        say("\n", *_proposal(proposed), f"\nNext: {next_step or commands}")


def _proposal(approval: Approval) -> list[Piece]:
    """The exact call beside the message. Neither is cut, since "but not before Friday" may come last."""
    whose = f" at the agent {approval.agent}" if approval.agent else ""
    left = f"  asked by {approval.requester}{whose}, expires in {(approval.expires - time.time()) / 60:.0f} min"
    return [(approval.id, "bold"), "  ", (approval.action, "cyan"), left, *block("Message", approval.run.text, 2)]
