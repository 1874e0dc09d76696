"""Approve or reject a proposal, carry it out, and say what happened.

No model is asked. Whether the action happened is read and not composed, so the report is true whichever model made the
proposal, and it needs no provider. Once the decision is made, no failure is raised: it goes into the report.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from course.dispatcher import Dispatcher
from course.drafts import Draft
from course.models import Call, Model, Request, call
from course.policy import Finding, Policy
from course.run import Run
from course.safety.approvals import Approval, ApprovalError, NeedsApproval, find, mark_done
from course.safety.redaction import redact
from course.safety.roles import one_of
from course.safety.state import NOBODY, Caller, State
from course.safety.vault import as_prose, unresolved
from course.trace import Event

MAX_RATIONALE = 2_000
SPARE_CALLS = 12  # However much the run has spent, an approved action and a look at its result must still fit.
AUDITED = {"outcome_unknown": "unknown", "failed": "failed"}  # Any other status but `ok` is "refused".


@dataclass(frozen=True)
class Sequel:
    """What a desk adds to the report on an action."""

    subject: Callable[[Approval], str] = lambda approval: approval.action  # "... was carried out."
    lookups: Callable[[Approval, Run], Iterable[Call]] = lambda approval, run: ()  # To see whether it helped,
    rule: Callable[[Run], Finding | None] = lambda run: None  # and the objection if it did not.
    lines: Callable[[Run], list[str]] = lambda run: []
    citations: Callable[[Run], list[str]] = lambda run: []


def decide(
    agent: Any,
    id: str,
    approve: bool,
    why: str,
    user: str,
    role: str | None,
    facts: dict[str, Any],
    sequel: Sequel = Sequel(),
) -> Run:
    """Record a person's decision on one of this `Agent`'s proposals, and go on with its run."""
    if len(why) > MAX_RATIONALE:
        raise ApprovalError(f"The rationale has {len(why):,} characters, and the limit is {MAX_RATIONALE:,}.")
    state, id, why = State(agent.home, agent.clock), redact(id.strip()[:64]), redact(why.strip())
    with agent.attending(Run()):  # An unwritable trace must not cost the approval.
        found = find(state, id)
    need = _need(agent, found)
    role = min(need.approvers, default="") if need and role is None and not approve else role
    person = Caller(user.strip()[:200] or NOBODY, (role or "").strip().casefold(), state)
    denied = bool(need and need.approvers and person.role not in need.approvers)
    fault = _denial(need, person) if need and denied else _fault(agent, id, found, approve, why, state, facts)

    hide = found.run.vault.hide if found else redact  # The run knows numbers that no label gives away.
    verdict, why = "approved" if approve else "rejected", as_prose(hide(why))
    with state.transaction() as db:  # No other process can write now, so the first to decide wins.
        update = "UPDATE approvals SET status = ?, approver = ?, why = ? WHERE id = ? AND status = 'waiting'"
        if not fault and not db.execute(update, (verdict, person.user, why, id)).rowcount:
            fault = f"{id} was already approved or rejected, a moment ago. `course audit` shows what came of it."
        event = "denied" if denied else "refused" if fault else verdict
        person.audit(db, event, **found.about if found else {"approval": id}, why=hide(fault or why))
    if fault or not found:
        raise ApprovalError(fault)
    return Outcome(replace(found, status=verdict, approver=person.user, why=why), state, sequel).reached_by(
        agent, facts
    )


def _need(agent: Any, found: Approval | None) -> NeedsApproval | None:
    """The tool's need for approval, if the proposal is this agent's. Another's tool may have the same name."""
    need = getattr(agent.toolbox.get(found and found.tool), "approval", None)
    return (
        need
        if found and isinstance(need, NeedsApproval) and found.agent == ("" if need.caller else agent.name)
        else None
    )


def _denial(need: NeedsApproval, person: Caller) -> str:
    yours = f"your role is {person.role}" if person.role else "you gave no role"
    return f"Only {one_of(need.approvers)} may approve or reject, and {yours}."


def _fault(
    agent: Any, id: str, found: Approval | None, approve: bool, why: str, state: State, facts: dict[str, Any]
) -> str | None:
    if found is None:
        return f"There is no approval {id!r} in {state.home}. `course approvals` lists those that are waiting."
    if not _need(agent, found):
        whose = f"the agent {found.agent!r}" if found.agent else "a bundled desk"
        return f"{found.id} is for {found.tool}, a tool of {whose}. Decide it there: see --desk."
    if found.status != "waiting":
        verdict = "rejected" if found.status == "rejected" else "approved"
        return f"{found.id} was already {verdict} by {found.approver}. `course audit` shows what came of it."
    if state.clock() >= found.expires:
        return f"{found.id} has expired. Ask again, so that the evidence is fresh."
    if approve and not any(character.isalnum() for character in why):
        return "An approval needs a rationale: say why this action is right."
    objection = approve and _objection(agent, found, facts)
    return f"{found.id} cannot be carried out. {objection.detail}" if objection else None


def _objection(agent: Any, found: Approval, facts: dict[str, Any]) -> Finding | None:
    """Look at the rules and the world again, before the approval is used up."""
    run = found.run.restored(None)
    run.proposal, run.rules = None, (*agent.policy.on_call,)
    run.vouch(facts)
    door = Dispatcher(agent.toolbox, agent.policy.on_call, agent.budget, run)
    valid = door.read(call(found.tool, **found.arguments), "code")
    if not isinstance(valid, Finding) and valid.arguments != found.arguments:
        return Finding("invalid_arguments", "The tool's parameters have changed since. Ask again.")
    return valid if isinstance(valid, Finding) else door.objection(valid)


def code(request: Request) -> str:
    """It gives the rest of the run its `model` in the trace. Unlike a stand-in, no live model takes its place."""
    raise AssertionError("no model is asked after a decision")


def since_the_decision(run: Run) -> list[Event]:
    """The tool events, of which the first is the action."""
    start = max(n for n, event in enumerate(run.recent) if event["kind"] == "resume")
    return [event for event in run.recent[start:] if event["kind"] == "tool"]


def _held_up(run: Run, door: Dispatcher) -> list[Event]:
    """The model's calls that came after the proposal in its turn, and have still not been made."""
    asked = {each["id"] for each in run.latest.get("model", {}).get("calls", ())}
    paused = [e for e in run.of("tool") if e["status"] == "paused" and e["id"] in asked and e["name"] in door.tools]
    return [
        e for e in paused if isinstance(e["arguments"], dict) and not door.has_done(call(e["name"], **e["arguments"]))
    ]


@dataclass
class Outcome:
    """The rest of a run whose proposal has been decided."""

    approval: Approval
    state: State
    sequel: Sequel
    run: Run | None = field(default=None, init=False)  # Once it is under way.
    audited: bool = field(default=False, init=False)
    left: list[str] = field(default_factory=list, init=False)  # Calls that the pause held up, and that are the model's.

    def reached_by(self, agent: Any, facts: dict[str, Any]) -> Run:
        approval, used = self.approval, self.approval.run.used
        budget = replace(agent.budget, tool_calls=used["tool_calls"] + SPARE_CALLS, retries=used["retries"] + 2)
        policy = Policy(on_run=[self.went_wrong], on_call=agent.policy.on_call)
        finisher = replace(
            agent, model=code, budget=budget, policy=policy, lookups=None, steps=self.steps, writer=self.write
        )
        decided = {"approval": approval.id, "verdict": approval.status, "by": approval.approver, "why": approval.why}
        try:
            run: Run = finisher.resume(approval.run, **facts, decided=decided)
        except Exception as error:
            return self.cut_short(error)
        except BaseException as interruption:
            interruption.add_note("\n".join(self.headlines()))
            raise
        return run

    def steps(self, agent: Any, model: Model, door: Dispatcher, run: Run) -> tuple[str, Draft | None]:
        self.run, approval = run, self.approval
        if approval.status == "rejected":
            run.record("note", text=f"{self.headlines()[0]} {approval.action} was not carried out.")
            return "screened", None
        door.dispatch(call(approval.tool, **approval.arguments), by="code")
        self.audit()
        door.look_up(self.sequel.lookups(approval, run))
        for event in () if self.went_wrong(run) else _held_up(run, door):
            # Code must not vouch for a placeholder that the model made up. If it asks again, it will be refused.
            if not door.tools[event["name"]].approval or unresolved(event["arguments"]):
                self.left.append(event["name"])
            elif not run.proposal:  # "Do this, and then that" needs a second approval.
                door.dispatch(call(event["name"], **event["arguments"]), by="code")
        return ("awaiting_approval", None) if run.proposal else ("finished", Draft("answer", ""))

    @property
    def action(self) -> Event | None:
        return next(iter(since_the_decision(self.run)), None) if self.run else None

    def audit(self) -> None:
        if self.audited or not self.run or not (action := self.action):
            return
        approval = self.approval
        requester = Caller(approval.run.vault.hide(approval.requester), approval.role, self.state)
        with self.state.transaction() as db:
            if action["status"] == "ok":
                mark_done(db, approval, requester)
            else:
                requester.audit(
                    db,
                    AUDITED.get(action["status"], "refused"),
                    **approval.about,
                    why=self.run.vault.hide(action["error"]),
                )
        self.audited = True

    def went_wrong(self, run: Run) -> Finding | None:
        if self.run and self.approval.status == "rejected":
            return Finding("rejected", "A person rejected the proposal.", "refuse", "The action was not taken.")
        if not (action := self.action):
            return None
        if action["status"] == "outcome_unknown":
            reply = "It was not sent again. Read the status before you ask for another."
            return Finding("outcome_unknown", action["error"], reply=reply)
        if action["status"] != "ok":
            reply = (
                "It was not sent again. Check whether any of it took effect."
                if action["ran"]
                else "Nothing was changed."
            )
            return Finding("not_carried_out", action["error"], "refuse", reply)
        return self.sequel.rule(run)

    def headlines(self) -> list[str]:
        """What was decided, and what was done."""
        approval, action = self.approval, self.action
        lines = [
            f"{approval.id} was {approval.status} by {approval.approver}"
            + (f': "{approval.why}"' if approval.why else ".")
        ]
        if approval.status == "rejected":
            return lines
        if action is None:  # If the dispatcher had the call, it may have sent it.
            what = "was interrupted: outcome unknown." if self.run else "was not carried out."
        elif action["status"] in ("ok", "outcome_unknown"):
            what = "was carried out." if action["status"] == "ok" else "gave no answer: outcome unknown."
        else:
            what = f"{'failed' if action['ran'] else 'was not carried out'}. {action['error']}"
        return [*lines, f"{self.sequel.subject(approval)} {what}"]

    def write(self, outcome: dict[str, Any], draft: Draft | None, run: Run) -> dict[str, Any]:
        """However the run ends, its reply begins with the headlines."""
        lines = [*self.headlines(), *self.sequel.lines(run)]
        for event in since_the_decision(run)[1:]:  # Named without their arguments, which are the model's words.
            if not event["ran"] and "proposal" not in event:
                unmet = event["status"] == "precondition_failed"
                lines.append(f"Not done: {event['error']}" if unmet else f"Not done: {event['name']} was refused.")
        lines += [f"Not done yet: {', '.join(self.left)}."] if self.left else []
        reply = "\n".join(lines if outcome["decision"] == "answer" else [*lines, outcome["reply"]])
        return outcome | {
            "reply": reply,
            "citations": list(dict.fromkeys([*self.sequel.citations(run), *outcome["citations"]])),
        }

    def cut_short(self, error: Exception) -> Run:
        """A full disk, say. The ending cannot be written anywhere, but the caller can still be told."""
        with suppress(Exception):
            self.audit()
        run, done = self.run or self.approval.run, self.action and self.action["status"] == "ok"
        reply = "\n".join([*self.headlines(), f"The rest could not be finished: {error}"])
        reasons = ["incomplete"] if done or self.approval.status == "rejected" else ["not_carried_out", "incomplete"]
        run.record("end", decision="escalate", reply=reply, citations=[], reasons=reasons, stop="interrupted")
        return run
