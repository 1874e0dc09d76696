"""A person's approval of one exact call. Lesson 11 builds a small version.

An approval only moves forward: waiting, then rejected or approved, then used (the dispatcher let the call through),
then done (the change was made). Each step is one transaction that checks the step before it, so whoever races or is
killed, there is at most one action. No tool leads here: a model can ask, and has no way to answer.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from course.run import Run
from course.safety.redaction import redact
from course.safety.roles import one_of
from course.safety.state import Caller, State
from course.settings import CourseError
from course.trace import Event

LIFETIME = 3600  # Seconds. After an hour, the evidence is too old to act on.
MAX_RATIONALE = 2_000

Case = Callable[[dict[str, Any], Run], tuple[str, list[str]]]  # Why a call should be made, and what that cites.

_EXACTLY = "tool = ? AND arguments = ? AND requester = ? AND expires > ?"


class ApprovalError(CourseError):
    """A decision that cannot be made, or an action that nobody approved. Nothing was changed."""


@dataclass(frozen=True)
class Approval:
    id: str
    status: str
    tool: str
    arguments: dict[str, Any]
    requester: str
    role: str  # The requester's.
    expires: float
    approver: str | None
    why: str | None
    run: Run  # As it stood when it paused, with all its evidence.

    @property
    def action(self) -> str:
        return f"{self.tool}({', '.join(f'{name}={value!r}' for name, value in self.arguments.items())})"


def ask_a_person(caller: Caller, tool: str, case: Case, arguments: dict[str, Any], run: Run) -> dict[str, Any] | None:
    """A tool's `approval`, once the first three are bound. Spend this run's approval of this call, or propose it."""
    state, call = caller.state, _call(caller, tool, arguments)
    with state.transaction() as db:
        spend = f"UPDATE approvals SET status = 'used' WHERE status = 'approved' AND {_EXACTLY} AND run = ?"
        if db.execute(spend, (*call, state.clock(), run.id)).rowcount:
            return None
        number = db.execute("SELECT max(rowid) FROM approvals").fetchone()[0]
    # Not a running number, or a slip of the finger would approve somebody else's action.
    id = "APR-" + hashlib.sha256(f"{run.id} {len(run.events)} {number}".encode()).hexdigest()[:8]

    def keep(event: Event) -> None:
        """A proposal exists only once its run has ended on it, so there is always a whole run to go on with."""
        if event["kind"] == "end" and event.get("approval") == id:
            with state.transaction() as db:
                row = id, *call, caller.role, run.id, state.clock() + LIFETIME, json.dumps(run.events)
                db.execute("INSERT INTO approvals VALUES (?, 'waiting', ?, ?, ?, ?, ?, ?, NULL, NULL, ?)", row)
                caller.audit(db, "proposed", tool=tool, arguments=arguments, approval=id, run=run.id)

    run.listeners.append(keep)
    why, citations = case(arguments, run)
    who = one_of(caller.roles.approvers).capitalize()
    reply = f"{why}\n\nThis has not been done. {who} can approve or reject {id} within {LIFETIME // 60} minutes."
    return {"approval": id, "reply": reply, "citations": citations}


def waiting(state: State) -> list[Approval]:
    """The proposals that can still be decided, oldest first."""
    query = "SELECT * FROM approvals WHERE status = 'waiting' AND expires > ? ORDER BY rowid"
    return [_read(row) for row in state.rows(query, state.clock())]


def find(state: State, id: str) -> Approval | None:
    return next(map(_read, state.rows("SELECT * FROM approvals WHERE id = ?", id.strip())), None)


def decide(
    caller: Caller, id: str, approve: bool, why: str, objection: Callable[[Approval], str | None] = lambda _: None
) -> Approval:
    """Approve or reject, or raise `ApprovalError`. Either way it is audited. `objection` looks at the world again."""
    if len(why) > MAX_RATIONALE:
        raise ApprovalError(f"The rationale has {len(why):,} characters, and the limit is {MAX_RATIONALE:,}.")
    id, why, verdict = redact(id.strip()[:64]), redact(why.strip()), "approved" if approve else "rejected"
    with caller.state.transaction() as db:  # From here on no other process can write, so the first to decide wins.
        row = db.execute("SELECT * FROM approvals WHERE id = ?", (id,)).fetchone()
        found = _read(row) if row else None
        fault = _fault(caller, id, found, approve, why) or (objection(found) if approve and found else None)
        about = {"tool": found.tool, "arguments": found.arguments, "run": found.run.id} if found else {}
        if fault:
            event = "refused" if caller.role in caller.roles.approvers else "denied"
            caller.audit(db, event, **about, approval=found.id if found else id, why=fault)
        else:
            update = "UPDATE approvals SET status = ?, approver = ?, why = ? WHERE id = ? RETURNING *"
            (row,) = db.execute(update, (verdict, caller.user, why, id))
            caller.audit(db, verdict, **about, approval=row["id"], why=why)
    if fault:
        raise ApprovalError(fault)
    return _read(row)


def _fault(caller: Caller, id: str, found: Approval | None, approve: bool, why: str) -> str | None:
    if caller.role not in caller.roles.approvers:
        return f"Only {one_of(caller.roles.approvers)} may approve or reject, and your role is {caller.role}."
    if found is None:
        return f"There is no approval {id!r}. `course approvals` lists those that are waiting."
    if found.status != "waiting":
        verdict = "rejected" if found.status == "rejected" else "approved"
        return f"{found.id} was already {verdict} by {found.approver}. `course audit` shows what came of it."
    if caller.state.clock() >= found.expires:
        return f"{found.id} has expired. Ask again, so that the evidence is fresh."
    if approve and not any(character.isalnum() for character in why):
        return "An approval needs a rationale: say why this action is right."
    if approve and found.role not in caller.roles.permissions.get(found.tool, {found.role}):
        return f"{found.requester} asked as {one_of({found.role})}, and that role may not use {found.tool}."
    return None


@contextmanager
def acting(caller: Caller, tool: str, **arguments: Any) -> Iterator[sqlite3.Connection]:
    """The transaction in which an approved change is made. The change and its audit entry are kept or lost together."""
    with caller.state.transaction() as db:
        query = f"SELECT * FROM approvals WHERE status = 'used' AND {_EXACTLY} ORDER BY rowid DESC"
        if not (row := db.execute(query, (*_call(caller, tool, arguments), caller.state.clock())).fetchone()):
            raise ApprovalError(f"Nobody has approved this call of {tool}.")
        yield db
        db.execute("UPDATE approvals SET status = 'done' WHERE id = ?", (row["id"],))
        about = {"approval": row["id"], "run": row["run"], "approver": row["approver"], "why": row["why"]}
        caller.audit(db, "acted", tool=tool, arguments=arguments, **about)


def _call(caller: Caller, tool: str, arguments: dict[str, Any]) -> tuple[str, str, str]:
    """What an approval is bound to."""
    return tool, json.dumps(redact(arguments), sort_keys=True), caller.user


def _read(row: sqlite3.Row) -> Approval:
    fields = dict(row)
    run = Run(json.loads(fields.pop("events")))
    fields.update(run=run, arguments=[event["arguments"] for event in run.of("tool") if "proposal" in event][-1])
    return Approval(**fields)
