"""The only door to the tools. Lesson 02 builds it."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from course.budget import Budget
from course.context import cut
from course.integrations.asynchronous import stop_if_cancelled
from course.models import Call
from course.policy import CallRule, Finding, findings_of
from course.run import NOT_STORED, Run
from course.safety.repeats import Repeats, fingerprint
from course.safety.vault import MARKER, unresolved
from course.tools import Tool, parse_arguments
from course.trace import Event

AT_ONCE = 32  # The most reads that run together.
UNFINISHED = {
    "length": Finding(
        "cut_off", "Your turn was cut off, so this call may not be whole. Make it again, and write less."
    ),
    "content_filter": Finding("filtered", "The provider refused this turn."),
}


@dataclass
class Valid:
    """A call whose tool exists and whose arguments fit it."""

    tool: Tool
    values: dict[str, Any]  # The arguments as the function takes them,
    arguments: dict[str, Any]  # and as JSON, for the rules. Both hold real values, never placeholders.

    @property
    def key(self) -> Hashable:
        return self.tool.name, fingerprint(self.arguments)


class _NotYetKnown(BaseException):
    """A rule has asked about results, and those of the calls before this one are not in yet."""


class _OnlyWhatIsFixed:
    """The part of a run that no call can change."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def __getattr__(self, name: str) -> Any:
        if name not in ("id", "facts", "text", "last_message", "prose", "last_prose"):
            raise _NotYetKnown
        return getattr(self._run, name)


def _phones_as_text(arguments: str, run: Run) -> str:
    numbers = {real for real in run.vault.values.values() if not isinstance(real, str)}
    return json.dumps(json.loads(arguments, parse_int=lambda digits: digits if int(digits) in numbers else int(digits)))


class Dispatcher:
    """Judges each call of one run, runs those that pass, and records exactly one result for each."""

    def __init__(self, tools: Mapping[str, Tool], rules: Sequence[CallRule], budget: Budget, run: Run) -> None:
        self.tools, self.rules, self.budget, self.run = tools, rules, budget, run
        self.repeats, self.resumed = Repeats(), "model" in run.latest or "tool" in run.latest
        self.early: dict[Hashable, tuple[float, Callable[[], Any]]] = {}  # Reads under way, and when each began.
        self.whole: dict[str, Any] = {}  # Results with their secrets, by evidence id. Only rules and lookups see them.
        run.with_secrets = self._with_secrets
        for event in run.events:  # A resumed run remembers.
            if event["kind"] == "resume" and event["text"]:
                self.repeats.reads.clear()
            elif event["kind"] == "tool" and event["ran"] and event["name"] in tools:
                self.repeats.remember(event["arguments"], event, tools[event["name"]].writes)

    def dispatch(self, call: Call, by: str = "model") -> Event:
        valid = self.read(call, by)
        if isinstance(valid, Finding):
            return self.refuse(call, valid, by)
        if not self._under_way(valid) and (objection := self.objection(valid)):
            return self.refuse(call, objection, by)
        stop_if_cancelled()
        if valid.tool.approval and (waiting := self._unless_approved(call, valid, by)):
            return waiting
        if not (valid.tool.free or self._has_room(1, valid)):
            return self.refuse(call, Finding("over_budget", "No tool attempts are left. Answer now."), by)
        event = self._attempt(call, valid, by)
        self.repeats.remember(valid.arguments, event, valid.tool.writes)
        return event

    def read(self, call: Call, by: str) -> Valid | Finding:
        """The call, if it is whole and well formed, with real values in place of its placeholders."""
        if self.run.proposal:
            return Finding("paused", "The run paused for approval before this call.")
        if by == "model" and (unfinished := UNFINISHED.get(self.run.latest.get("model", {}).get("finish", ""))):
            return unfinished
        if (tool := self.tools.get(call.name)) is None:
            return Finding("unknown_tool", f"No such tool. The tools are: {', '.join(self.tools) or 'none'}.")
        arguments, stray = self._restored(call.arguments, by)
        if stray:
            why = f"The {stray[0].strip('[]')} placeholder stands for a value that cannot be had. Leave it out, or ask."
            return Finding("unresolved_placeholder", why)
        try:
            return Valid(tool, *tool.validate(arguments))
        except ValueError as error:
            if arguments != call.arguments:  # A table held a phone number as a number, and this tool wants text.
                with suppress(ValueError):
                    return Valid(tool, *tool.validate(_phones_as_text(arguments, self.run)))
            return Finding("invalid_arguments", str(error))

    def objection(self, valid: Valid, seen: Any = None) -> Finding | None:
        """What the rules, the memory of calls or the tool's own condition have against it."""
        for rule in self.rules:
            if found := findings_of(rule, valid.tool.name, valid.arguments, seen or self.run):
                return found[0]
        if earlier := self._earlier(valid.tool.name, valid.arguments):
            return Finding("repeat", earlier)
        return valid.tool.unmet(valid.values, self.budget.tool_seconds)

    def refuse(self, call: Call, why: Finding, by: str = "model", **more: Any) -> Event:
        """A refusal is a result too. It goes back to the model as data, and costs no tool attempt."""
        hide = self.run.vault.hide
        asked = hide({"name": call.name, "arguments": parse_arguments(call.arguments)}, from_model=by != "code")
        refused = {"error": hide(why.detail), "status": why.reason, "ran": False, "ms": 0}
        return self.run.add("tool", id=call.id, **asked, by=by, **refused, **hide(more))

    # Several calls.

    def dispatch_all(self, calls: Sequence[Call]) -> list[Event]:
        """One turn's calls, with their results in order. Reads that stand side by side run together."""
        if len(calls) == 1:
            return [self.dispatch(calls[0])]
        events = []
        for together, group in groupby(calls, lambda call: call.name in self.tools and self.tools[call.name].together):
            row = list(group)
            for start in range(0, len(row), AT_ONCE):
                batch = row[start : start + AT_ONCE]
                if together and len(batch) > 1:
                    self._start_early(batch)
                events += [self.dispatch(call) for call in batch]
                self.early.clear()
        return events

    def _start_early(self, reads: Sequence[Call]) -> None:
        """A call whose rule looks at earlier results has to wait for them, so it is left to run in its turn."""
        stop_if_cancelled()
        for call in reads:
            valid = self.read(call, "model")
            if isinstance(valid, Finding) or self._under_way(valid) or not self._has_room(1):
                continue
            with suppress(_NotYetKnown):
                if not self.objection(valid, _OnlyWhatIsFixed(self.run)):
                    self.early[valid.key] = self._start(valid)

    def look_up(self, calls: Iterable[Call]) -> None:
        """Make code's own calls, each as it is yielded, and pass over those that already have a result."""
        for call in calls:
            if not self.has_done(call):
                self.dispatch(call, by="code")

    def reopen(self, begin: Callable[[], object], new_message: bool) -> None:
        """Go on with a run that may have been killed. `begin` records the event with which it goes on."""
        if new_message:
            self.settle()  # Providers want a turn's results before the next message.
            begin()
            self.repeats.reads.clear()
            return
        unheard = self.run.proposed() if self.run.proposal and "end" not in self.run.latest else None
        begin()
        if unheard:  # A proposal is kept only as its run ends, so nobody has seen this one.
            self.dispatch(unheard, by="code")
        self.settle()

    def settle(self) -> None:
        """Give a result to each call that a kill left without one. A write may have happened, so it is not resent."""
        for call in self.run.unanswered():
            tool, whole = self.tools.get(call.name), self.run.latest["model"]["finish"] not in UNFINISHED
            if tool and tool.writes and whole and not tool.approval and not self.has_done(call, "model"):
                about = {"id": call.id, "name": call.name, "arguments": self.run.vault.hide(self._meant(call, "model"))}
                lost = {"status": "outcome_unknown", "error": "The run was killed. Read the state afresh."}
                event = self.run.add("tool", **about, by="model", **lost, ran=True, ms=0)
                self.repeats.remember(event["arguments"], event, writes=True)
            else:
                self.dispatch(call)

    def has_done(self, call: Call, by: str = "code") -> bool:
        return call.name in self.tools and bool(self._earlier(call.name, self._meant(call, by)))

    # The steps of one call.

    def _restored(self, arguments: str, by: str) -> tuple[str, list[str]]:
        """The arguments with real values for their placeholders, and the placeholders that stand for nothing."""
        if "[" not in arguments and "\\u" not in arguments:
            return arguments, []
        vault, given = self.run.vault, parse_arguments(arguments)
        if by == "code":  # It has the real values, and may pass on a message that a secret was taken out of.
            only_a_marker = re.findall(rf'"({MARKER})(?:{re.escape(NOT_STORED)})?"', arguments)
            return arguments, only_a_marker + [each for each in unresolved(given) if each in vault.lost]
        real = vault.restore(given)
        return arguments if real == given else json.dumps(real), unresolved(real)

    def _meant(self, call: Call, by: str) -> Any:
        """The call's arguments with their defaults, as far as they can be read."""
        arguments = self._restored(call.arguments, by)[0]
        try:
            return self.tools[call.name].validate(arguments)[1]
        except ValueError:
            return parse_arguments(arguments)

    def _earlier(self, name: str, arguments: Any) -> str | None:
        """Calls from before a resume are known only as they were recorded, so then both forms are tried."""
        earlier = self.repeats.earlier(name, arguments)
        if earlier or not self.resumed:
            return earlier
        earlier = self.repeats.earlier(name, hidden := self.run.vault.hide(arguments))
        if earlier and re.search(MARKER, str(hidden)):
            return "A call that differs at most in a secret was made earlier. Secrets are not kept, so it may be this."
        return earlier

    def _with_secrets(self, event: Event) -> Any:
        """After a resume a secret is gone, and all markers look alike. So for a rule's sake the read is made again."""
        if event["evidence"] not in self.whole and self.run.rules and re.search(MARKER, str(event["result"])):
            valid = self.read(Call(event["name"], json.dumps(event["arguments"])), "code")
            marked = re.sub(MARKER, rf"\g<0> of {event['evidence']}", json.dumps(event["result"]))
            self.whole[event["evidence"]] = json.loads(marked)  # If it cannot be, its markers at least equal no other.
            if isinstance(valid, Valid) and not valid.tool.writes:
                with suppress(Exception):
                    self.whole[event["evidence"]] = self._start(valid)[1]()[0]
        return self.whole.get(event["evidence"], event["result"])

    def update_proposals(self) -> None:
        """A proposal that still waits goes on from here, so that its approver reads what has been said since."""
        for name in {event["name"] for event in self.run.of("tool") if "proposal" in event} & self.tools.keys():
            if follow := getattr(self.tools[name].approval, "follow", None):
                follow(self.run)

    def _unless_approved(self, call: Call, valid: Valid, by: str) -> Event | None:
        """A refusal that pauses the run, unless a person has approved this very call."""
        assert valid.tool.approval
        if not valid.tool.would_take(self.run.vault.as_stored(valid.arguments), valid.values):
            why = "A call that waits for approval is stored, so it cannot hold a secret, or what looks like one."
            return self.refuse(call, Finding("invalid_arguments", why), by)
        answer = valid.tool.approval(valid.arguments, self.run)
        if not isinstance(answer, dict):
            return self.refuse(call, answer, by) if answer else None
        exact = Call(call.name, json.dumps(valid.arguments), call.id)  # A person approves the call as it would run.
        waiting = Finding("awaiting_approval", "Not done: a person must approve this first.")
        return self.refuse(exact, waiting, by, proposal=answer)

    def _under_way(self, valid: Valid) -> bool:
        return bool(self.early) and valid.key in self.early

    def _has_room(self, attempts: int, valid: Valid | None = None) -> bool:
        others = len(self.early) - bool(valid and self._under_way(valid))
        return self.run.used["tool_calls"] + others + attempts <= self.budget.tool_calls

    def _start(self, valid: Valid) -> tuple[float, Callable[[], Any]]:
        return self.run.clock(), valid.tool.start(valid.values, self.budget.tool_seconds, self.run.clock)

    def _attempt(self, call: Call, valid: Valid, by: str, retried: bool = False) -> Event:
        run, tool = self.run, valid.tool
        about = {"id": call.id, "name": tool.name, "arguments": run.vault.hide(valid.arguments), "by": by}
        about |= {"free": True} if tool.free else {}
        began, wait = self.early.pop(valid.key) if self._under_way(valid) else self._start(valid)
        try:
            result, ended = wait()
        except (Exception, SystemExit) as error:
            message, late = cut(run.vault.hide(tool.explain(error))), isinstance(error, TimeoutError)
            # A write that gave no answer may still have happened, so it is never sent twice.
            passing = late or isinstance(error, ConnectionError) or type(error).__name__ == "CancelledError"
            may_retry = not (retried or tool.writes) and run.used["retries"] < self.budget.retries
            if passing and may_retry and self._has_room(2):
                run.add("retry", **about, error=message, ms=run.ms_since(began))
                return self._attempt(call, valid, by, retried=True)
            status = "outcome_unknown" if passing and tool.writes else "timeout" if late else "failed"
            return run.add("tool", **about, status=status, error=message, ran=True, ms=run.ms_since(began))
        label = tool.label(**about["arguments"]) if tool.label else tool.name
        earlier = sum(id.startswith(f"{label}-") for id in run.evidence) if tool.label else len(run.evidence)
        self.whole[evidence := f"{label}-{earlier + 1}"] = result
        kept = {"evidence": evidence, "result": run.vault.hide(result)}
        return run.add("tool", **about, status="ok", **kept, ran=True, ms=round((ended - began) * 1000, 3))
