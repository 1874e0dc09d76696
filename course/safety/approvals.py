"""A person's approval of one exact call. Lesson 11 builds a small version.

An approval only moves forward: waiting, then rejected or approved, then used (the dispatcher let the call through),
then done (the change was made). Each step is one transaction that checks the step before it, so whoever races or is
killed, there is at most one action. No tool leads here: a model can ask, and has no way to answer.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from course.policy import Finding
from course.run import Run
from course.safety.roles import one_of
from course.safety.state import NOBODY, Caller, State
from course.settings import CourseError
from course.trace import Event

LIFETIME = 3600  # Seconds. After an hour, the evidence is too old to act on.
_WAITING_IN_A_RUN = "SELECT id FROM approvals WHERE status = 'waiting' AND run = ?"

Case = Callable[[dict[str, Any], Run], tuple[str, list[str]]]  # Why a call should be made, and what that cites.


class ApprovalError(CourseError):
    """A decision that cannot be made, or an action that nobody approved. Nothing was changed."""


@dataclass(frozen=True)
class Approval:
    id: str
    status: str
    agent: str  # Whose tool it is. Empty for one that is bound to a caller, and is the same under every agent.
    tool: str
    arguments: dict[str, Any]
    requester: str
    role: str  # The requester's.
    expires: float
    approver: str | None
    why: str | None
    run: Run  # As it last stood, with all its evidence.
    case: str  # What the agent said for it,
    citations: list[str]  # and what that cites.

    @property
    def action(self) -> str:
        return written(self.tool, self.arguments)

    @property
    def about(self) -> dict[str, Any]:
        """What an entry in the audit log says of it. The arguments keep the placeholders that the trace has."""
        agent = {"agent": self.agent} if self.agent else {}
        arguments = self.run.vault.hide(self.arguments)
        return {**agent, "tool": self.tool, "arguments": arguments, "approval": self.id, "run": self.run.id}


def written(tool: str, arguments: dict[str, Any]) -> str:
    return f"{tool}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"


@dataclass(frozen=True)
class NeedsApproval:
    """A tool's `approval`. The dispatcher calls it, and it spends this run's approval of the call or proposes one."""

    tool: str
    approvers: Set[str] = frozenset()  # Roles. With none, whoever is at the terminal may decide.
    case: Case | None = None
    caller: Caller | None = None  # Who is asking, if the tool is bound to them. Otherwise the run's facts say.

    @classmethod
    def by(cls, who: bool | str | Iterable[str], tool: str) -> "NeedsApproval":
        roles = [] if who is True else [who] if isinstance(who, str) else list(who or ())
        if who is not True and not (roles and all(isinstance(role, str) and role.strip() for role in roles)):
            raise CourseError(f"The approval of {tool} is True, False or the roles that may approve, not {who!r}.")
        return cls(tool, frozenset(role.strip().casefold() for role in roles))

    def __call__(self, arguments: dict[str, Any], run: Run) -> dict[str, Any] | Finding | None:
        caller = self._caller(run)
        state, name = caller.state, self.tool if self.caller else f"{run.owner}/{self.tool}"
        with state.transaction() as db:
            query = "SELECT * FROM approvals WHERE run = ? AND tool = ? AND requester = ? AND arguments = ?"
            rows = db.execute(query, (run.id, name, caller.user, _as_stored(arguments, run)))
            same = [each for each in _read(rows, state) if _fits(each, arguments, run)]
            live = {each.status: each.id for each in same if each.expires > state.clock()}
            if spent := [each.id for each in same if each.status in ("used", "done")]:
                return Finding(
                    "repeat", f"This was approved as {spent[0]}, and sent. Read the state to see the result."
                )
            if "approved" in live:
                db.execute("UPDATE approvals SET status = 'used' WHERE id = ?", (live["approved"],))
                return None
            number = db.execute("SELECT max(rowid) FROM approvals").fetchone()[0]
        # Not a running number, or a slip of the finger would approve somebody else's action.
        fresh = "APR-" + hashlib.sha256(f"{run.id} {len(run.events)} {number}".encode()).hexdigest()[:8]
        id = live.get("waiting", fresh)  # Asked for twice in one conversation, it is still one action.

        def keep(event: Event) -> None:
            """A proposal exists only once its run has ended on it, so there is always a whole run to go on with."""
            if event["kind"] == "end" and event.get("approval") == id == fresh:
                _store(id, name, arguments, caller, run)

        run.listeners.append(keep)
        why, citations = self.case(arguments, run) if self.case else (f"I propose {written(self.tool, arguments)}.", [])
        who = one_of(self.approvers).capitalize() or "A person"
        reply = f"{why}\n\nThis has not been done. {who} can approve or reject {id} within {LIFETIME // 60} minutes."
        return {"approval": id, "reply": reply, "citations": citations}

    def follow(self, run: Run) -> None:
        """Store this run in place of the earlier state of it, for each of its proposals that still waits."""
        state, ids = (
            self._caller(run).state,
            {event["proposal"]["approval"] for event in run.of("tool") if "proposal" in event},
        )
        if waiting := [row["id"] for row in state.rows(_WAITING_IN_A_RUN, run.id) if row["id"] in ids]:
            with state.transaction() as db:
                run.keep_values(state.path, events := json.dumps(run.events))
                db.executemany("UPDATE approvals SET events = ? WHERE id = ?", [(events, id) for id in waiting])

    def _caller(self, run: Run) -> Caller:
        user, role = (str(run.vault.hide(run.facts.get(name) or "")) for name in ("user", "role"))
        return self.caller or Caller(user or NOBODY, role, State(run.home, run.clock))


def _fits(approval: Approval, arguments: dict[str, Any], run: Run) -> bool:
    """Another run may have the same id, and a placeholder of the same number."""
    return approval.arguments == arguments and approval.run.events[0] == run.events[0]


def _as_stored(arguments: dict[str, Any], run: Run) -> str:
    return json.dumps(run.vault.hide(arguments), sort_keys=True)


def _store(id: str, name: str, arguments: dict[str, Any], caller: Caller, run: Run) -> None:
    state, events = caller.state, json.dumps(run.events)
    with state.transaction() as db:
        run.keep_values(state.path, events)
        call = name, _as_stored(arguments, run), caller.user, caller.role
        insert = "INSERT INTO approvals VALUES (?, 'waiting', ?, ?, ?, ?, ?, ?, NULL, NULL, ?) RETURNING *"
        (stored,) = _read(db.execute(insert, (id, *call, run.id, state.clock() + LIFETIME, events)).fetchall(), state)
        caller.audit(db, "proposed", **stored.about)


def waiting(state: State | None = None) -> list[Approval]:
    """The proposals that can still be decided, oldest first, whichever agent made them."""
    state = state or State()
    query = "SELECT * FROM approvals WHERE status = 'waiting' AND expires > ? ORDER BY rowid"
    return _read(state.rows(query, state.clock()), state)


def find(state: State, id: str) -> Approval | None:
    return next(iter(_read(state.rows("SELECT * FROM approvals WHERE id = ?", id.strip()), state)), None)


def mark_done(db: sqlite3.Connection, approval: Approval, caller: Caller) -> None:
    if db.execute("UPDATE approvals SET status = 'done' WHERE id = ? AND status = 'used'", (approval.id,)).rowcount:
        caller.audit(db, "acted", **approval.about, approver=approval.approver, why=approval.why)


@contextmanager
def acting(caller: Caller, tool: str, **arguments: Any) -> Iterator[sqlite3.Connection]:
    """For a change to the state itself: the change and its audit entry are kept or lost together."""
    with caller.state.transaction() as db:
        query = "SELECT * FROM approvals WHERE status = 'used' AND tool = ? AND requester = ? AND expires > ?"
        used = _read(db.execute(query, (tool, caller.user, caller.state.clock())), caller.state)
        if not (fitting := [each for each in used if each.arguments == arguments]):
            raise ApprovalError(f"Nobody has approved this call of {tool}.")
        yield db
        mark_done(db, fitting[-1], caller)


def _read(rows: Iterable[sqlite3.Row], state: State) -> list[Approval]:
    """The rows hold placeholders. An approver must see what would really be done, so the real values are put back."""
    found = []
    for fields in map(dict, rows):
        run = Run(json.loads(fields.pop("events"))).restored(state.path)
        agent, _, tool = fields["tool"].rpartition("/")
        asked = next(e for e in reversed(run.of("tool")) if e.get("proposal", {}).get("approval") == fields["id"])
        fields.update(case=asked["proposal"]["reply"], citations=asked["proposal"]["citations"])
        fields.update(agent=agent, tool=tool, arguments=asked["arguments"], run=run)
        found.append(Approval(**fields | {"requester": run.vault.restore(fields["requester"])}))
    return found
