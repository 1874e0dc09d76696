"""Checks for lesson 15, limits and failures.

The loop makes five promises. Each is judged against what the loop really did, not against what a right loop would have
done, so that one mistake breaks one promise.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from math import isclose
from threading import Event, get_ident
from typing import Any

from course.classroom import views
from course.classroom.checks import Answer, Exercise, Runaway, exercise, expect, judge
from course.desks.investigator.scope import CHECKOUT, Scope
from course.safety.deadline import within

SOURCES = ("latency", "traces", "logs")
PATIENCE = 30  # Model calls, or attempts, after which a check stops playing along.
GRACE = 5  # Seconds after which a hanging query ends, so that an answer with no deadline still gets a verdict.


@exercise("Give `within` a function of no arguments. Catch TimeoutError before Exception, and then look at `found`.")
def timed_attempt(answer: Answer) -> None:
    _passes_the_deadline_on(answer)

    def case(outcome: Any, expected: tuple[str, Any], hint: str) -> None:
        asked: list[Scope] = []

        def query(scope: Scope) -> Any:
            if len(asked) > PATIENCE:
                raise Runaway("a query that was sent again and again")
            asked.append(scope)
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        given = f"a query that {'raises' if isinstance(outcome, Exception) else 'returns'} {outcome!r}"
        expect(given, lambda: answer(query, CHECKOUT, 600), expected, hint)
        hint = "Call the query once, with the scope. Retrying is the loop's job."
        expect(f"{given} (the scopes that it was called with)", lambda: asked, [CHECKOUT], hint)

    hint = "Return the status and the result as a tuple. `within` takes a function to call, not the result of a call."
    case({"found": 3}, ("ok", {"found": 3}), hint)
    case({"found": 0}, ("empty", None), 'A search that found nothing is not evidence. Look at "found".')
    case(TimeoutError("late"), ("timeout", None), "A timeout has a status of its own, since it alone is worth a retry.")
    case(PermissionError("refused"), ("failed", None), "Any other error is a failure, and must not escape.")
    case(KeyError("spans"), ("failed", None), "Any other error is a failure, whatever its type.")

    _stops_waiting(answer)
    _waits_as_long_as_it_is_told(answer)


def _passes_the_deadline_on(answer: Answer) -> None:
    """Note what `within` is given. That is exact, where a slow query can only tell a short wait from a long one."""
    names, deadlines = getattr(answer, "__globals__", {}), []
    if names.get("within") is not within:
        return

    def noting(seconds: float, function: Callable[[], Any]) -> Any:
        deadlines.append(seconds)
        return function()

    names["within"] = noting
    try:
        with suppress(Exception):  # The cases that follow say more about an error.
            answer(lambda scope: {"found": 3}, CHECKOUT, 45)
    finally:
        names["within"] = within
    if deadlines:
        given, hint = "seconds=45 (the deadline that it set)", "Use the `seconds` that you are given."
        expect(given, lambda: deadlines[0], "45", hint, lambda got: isclose(got, 45, abs_tol=GRACE))


def _stops_waiting(answer: Answer) -> None:
    """The query hangs until the answer has returned, so a right answer is in no race with it."""
    caller, returned, ended = get_ident(), Event(), Event()

    def hanging(scope: Scope) -> Any:
        if get_ident() != caller:  # In the caller's own thread, nothing could end the wait.
            returned.wait(GRACE)
        ended.set()
        return {"found": 3}

    def attempt() -> Any:
        outcome = answer(hanging, CHECKOUT, 0.01)
        if ended.is_set():
            raise Runaway("a wait until the query had ended")
        return outcome

    try:
        hint = "Stop waiting after `seconds`: use `within`. Leaving `with ThreadPoolExecutor()` waits for the query."
        expect("a query that hangs, with seconds=0.01", attempt, ("timeout", None), hint)
    finally:
        returned.set()


def _waits_as_long_as_it_is_told(answer: Answer) -> None:
    """One slow query, under a long deadline and a short one. No fixed wait is right for both."""

    def slow(scope: Scope) -> Any:
        for _ in range(16):  # In small steps, so that a busy machine delays the query as much as it does the answer.
            time.sleep(0.005)
        return {"found": 3}

    def in_a_hurry() -> Any:
        """A right answer may be held up until the result is there, so it needs to give up only once in ten tries."""
        for _ in range(10):
            if (outcome := answer(slow, CHECKOUT, 0.001)) == ("timeout", None):
                break
        return outcome

    given = "a query that takes 0.08 s, with seconds="
    hint = "It gave up too soon. Wait for the `seconds` that you are given."
    expect(f"{given}600", lambda: answer(slow, CHECKOUT, 600), ("ok", {"found": 3}), hint)
    hint = "It waited too long. Wait only for the `seconds` that you are given."
    expect(f"{given}0.001", in_a_hurry, ("timeout", None), hint)


@dataclass
class _Drill:
    """A scripted model and trace store, and a record of what a loop did with them."""

    choices: Sequence[str]
    traces: Sequence[str] = ("ok",)  # The status of each attempt at the traces. The last one repeats.
    logs: Sequence[str] = ("ok",)  # The same, for the logs.
    limit: int = 8
    scope: Scope = CHECKOUT
    chosen_scope: Scope | None = None  # Sent with every choice of the traces.
    model_calls: int = 0
    steps: list[str] = field(default_factory=list)  # In order, "model" for a model call and the source for an attempt.
    shown: Any = None  # The evidence in the state that the model was last given.
    made: list[tuple[str, Scope, str]] = field(default_factory=list)  # Each attempt's source, scope and status.

    def __str__(self) -> str:
        asks = ", ".join(self.choices) or "nothing"
        if len(self.choices) > 6:
            asks = f"{self.choices[0]} again and again"
        moved = " and sends a scope of its own" if self.chosen_scope else ""
        store = f"a trace store that gives {', then '.join(self.traces)}"
        store += f"; logs that give {', then '.join(self.logs)}" if self.logs[0] != "ok" else ""
        return f"a model that chooses {asks}{moved}; {store}; limit={self.limit}"

    def play(self, loop: Answer) -> Any:
        return loop(self.model, {name: _Query(name) for name in SOURCES}, self.scope, self.attempt, self.limit)

    def model(self, state: Any) -> dict[str, Any] | None:
        self.model_calls += 1
        self.steps.append("model")
        self.shown = deepcopy(state.get("evidence")) if isinstance(state, dict) else None
        if self.model_calls > 2 * PATIENCE:
            raise Runaway("a loop that went on asking a model that had finished")
        if self.model_calls > len(self.choices):
            return None
        name = self.choices[self.model_calls - 1]
        return {"source": name} | ({"scope": self.chosen_scope} if self.chosen_scope and name == "traces" else {})

    def attempt(self, query: "_Query", scope: Scope) -> tuple[str, Any]:
        if not isinstance(query, _Query):
            raise Runaway(f"attempt({query!r}, ...), where it needs one of the functions in `queries`")
        if len(self.made) > 10 * PATIENCE:
            raise Runaway("a loop that never stopped making attempts")
        statuses = {"traces": self.traces, "logs": self.logs}.get(query.name, ["ok"])
        before = self.sources.count(query.name)
        # The store gives in at last, so that endless retrying breaks that promise and leaves the others to be judged.
        status = statuses[min(before, len(statuses) - 1)] if before < PATIENCE else "ok"
        self.steps.append(query.name)
        self.made.append((query.name, scope, status))
        return status, _found(query.name) if status == "ok" else None

    @property
    def sources(self) -> list[str]:
        return [name for name, _, _ in self.made]


@dataclass(frozen=True)
class _Query:
    name: str

    def __call__(self, scope: Scope) -> None:
        raise Runaway("a query called directly, with no deadline. Go through attempt(query, scope)")


def _found(name: str) -> dict[str, Any]:
    return {"kind": name, "found": 1}


def _watch(loop: Answer, drill: _Drill) -> Any:
    """Play a drill, and return the loop's state. A promise is not kept by doing nothing."""
    states = []

    def play() -> str:
        states.append(drill.play(loop))
        return "an attempt" if drill.made else "no attempt"

    hint = "Ask model(state), and pass the chosen source's query to attempt(query, scope). Stop at None."
    idle = not drill.choices or not drill.limit
    expect(str(drill), play, "a finished run" if idle else "an attempt", hint, lambda _: idle or bool(drill.made))
    hint = "Return the state, however the loop ends."
    expect(str(drill), lambda: states[0], "a dict", hint, lambda got: isinstance(got, dict))
    return states[0]


def _keeps_the_scope(loop: Answer) -> None:
    def case(drill: _Drill, hint: str) -> None:
        _watch(loop, drill)
        used = dict.fromkeys(_brief(scope) for _, scope, _ in drill.made)
        expect(f"{drill} (the scopes used)", lambda: list(used), [_brief(drill.scope)], hint)

    shorter, other = replace(CHECKOUT, end=CHECKOUT.start + 90), replace(CHECKOUT, service="payments")
    asks, hint = ["latency", "traces", "logs"], "A choice names the source and nothing else. Ignore its scope."
    case(_Drill(asks, chosen_scope=shorter), hint)
    case(_Drill(asks, ["timeout", "ok"]), "A retry asks the same question: do not shrink the scope to get an answer.")
    case(_Drill(asks, ["timeout"], chosen_scope=other), hint)
    case(_Drill(asks, scope=other), "Use the scope that is passed in, not the notebook's.")


def _brief(scope: Scope) -> str:
    if not isinstance(scope, Scope):
        return repr(scope)
    return f"{scope.service}, {' to '.join(str(scope.described()[end])[11:-1] for end in ('start', 'end'))}"


def _retries_once(loop: Answer) -> None:
    def case(drill: _Drill, times: int, hint: str, source: str = "traces") -> None:
        _watch(loop, drill)
        expect(f"{drill} (the attempts at {source})", lambda: drill.sources.count(source), times, hint)

    case(_Drill(["traces"]), 1, "A query that worked needs no retry.")
    case(_Drill(["traces"], ["timeout", "ok"]), 2, "A timeout may pass. Try once more, without asking the model.")
    case(_Drill(["traces"], ["timeout"]), 2, "Stop after one retry: the store is struggling already.")
    case(_Drill(["traces"], ["timeout"], limit=2), 2, "The last attempt that the limit allows may be a retry.")
    case(_Drill(["traces"], ["failed", "ok"]), 1, "Retry only a timeout. A refused password will be refused again.")
    case(_Drill(["traces"], ["empty", "ok"]), 1, "An empty search has answered. Do not retry it.")
    hint = "The model cannot buy more tries by asking again. Skip a source that was tried, however it ended."
    for status, times in (("timeout", 2), ("failed", 1), ("empty", 1), ("ok", 1)):
        case(_Drill(["traces", "traces"], [status]), times, hint)
    case(_Drill(["logs", "logs", "traces"]), 1, "After skipping a repeat, ask the model again.")
    case(_Drill(["logs"], logs=["timeout", "ok"]), 2, "Any source can time out, not only the traces.", "logs")
    hint = "Each source has a retry of its own, even if another has been retried."
    case(_Drill(["traces", "logs"], ["timeout", "ok"], ["timeout", "ok"]), 2, hint, "logs")

    _watch(loop, drill := _Drill(["traces", "latency"], ["timeout", "ok"]))
    hint = "Retry straight away, before the model is asked again: its next choice depends on the result."
    expect(f"{drill} (its first three steps)", lambda: drill.steps[:3], ["model", "traces", "traces"], hint)


def _counts_truly(loop: Answer) -> None:
    def case(drill: _Drill) -> None:
        state, statuses = _watch(loop, drill), [status for _, _, status in drill.made]

        def count(key: str, truth: int, hint: str) -> None:
            expect(f"{drill} (its {key!r}, after attempts that gave {statuses})", lambda: state[key], truth, hint)

        count("attempts", len(statuses), "Count every call of `attempt`, a retry too, and no skipped choice.")
        hint = "Each timeout or failed attempt is a failure, even if a retry then works. An empty search is not."
        count("failures", statuses.count("timeout") + statuses.count("failed"), hint)
        count("retries", len(statuses) - len(set(drill.sources)), "Count a retry when it is made, however it ends.")

    for traces in (["ok"], ["timeout"], ["timeout", "ok"], ["failed"], ["empty"], ["timeout", "failed"]):
        case(_Drill(["traces", "latency"], traces))
    case(_Drill(["latency", "traces"], ["timeout"], limit=2))
    case(_Drill(["traces", "traces"], ["timeout"]))
    case(_Drill(SOURCES, ["timeout"], ["timeout", "ok"]))


def _stays_within_limits(loop: Answer) -> None:
    def at_most(most: int, drill: _Drill, what: str, count: Callable[[_Drill], int], hint: str) -> None:
        _watch(loop, drill)
        expect(f"{drill} (the {what})", lambda: count(drill), f"at most {most}", hint, lambda got: got <= most)

    for drill, hint in (
        (_Drill(SOURCES, limit=2), "Check the limit before each attempt."),
        (_Drill(SOURCES, limit=0), "A limit of zero allows no attempt."),
        (_Drill(SOURCES, ["timeout"], limit=2), "A retry is an attempt too. With none left, the timeout stands."),
        (_Drill(SOURCES, ["timeout", "ok"], limit=3), "A retry uses up an attempt that a later source cannot have."),
    ):
        at_most(drill.limit, drill, "attempts made", lambda drill: len(drill.made), hint)
    _watch(loop, exact := _Drill(SOURCES, limit=3))
    hint = "The loop may use every attempt that the limit allows."
    expect(f"{exact} (the attempts made)", lambda: len(exact.made), 3, hint)
    hint = "Call the model at most six times. A skipped choice costs no attempt, so nothing else would end this run."
    at_most(6, stuck := _Drill(["latency"] * PATIENCE), "model calls", lambda drill: drill.model_calls, hint)
    if stuck.model_calls > 2:  # A loop that ends at the first repeat hears of that under Retry.
        expect(f"{stuck} (the model calls)", lambda: stuck.model_calls, 6, "The model may use all six of its calls.")

    _watch(loop, brief := _Drill(["latency"]))
    hint = "None means that the model has finished. Do not ask it again."
    expect(f"{brief} (the model calls)", lambda: brief.model_calls, "at most 2", hint, lambda got: got <= 2)

    def goes_on(drill: _Drill) -> None:
        _watch(loop, drill)
        hint = "One source that fails does not end the run. The others may still answer."
        expect(f"{drill} (whether the logs were read)", lambda: "logs" in drill.sources, True, hint)

    for status in ("timeout", "failed", "empty"):
        goes_on(_Drill(["traces", "logs"], [status], limit=2 * PATIENCE))


def _names_the_unknowns(loop: Answer) -> None:
    def case(drill: _Drill, hint: str) -> None:
        state = _watch(loop, drill)
        last = dict.fromkeys(SOURCES, "not read") | {name: status for name, _, status in drill.made}
        unknowns = {name: status for name, status in last.items() if status != "ok"}
        expect(f"{drill} (its 'unknowns')", lambda: state["unknowns"], unknowns, hint)
        evidence = {name: _found(name) for name in SOURCES if name not in unknowns}
        hint = "The evidence holds each ok result under its source's name, and nothing else."
        expect(f"{drill} (its 'evidence')", lambda: state["evidence"], evidence, hint)

    case(_Drill(SOURCES), "A source that answered is not unknown.")
    case(_Drill(SOURCES, ["timeout"]), "Name the source that gave no evidence, with its status as the reason.")
    case(_Drill(SOURCES, ["failed"]), "Keep the reasons apart: a failure needs a person, and a timeout may not.")
    case(_Drill(SOURCES, ["empty"]), "An empty search is a gap too. It does not prove that nothing happened.")
    case(_Drill(SOURCES, ["timeout", "ok"]), "If the retry worked, the source is no longer unknown.")
    case(_Drill(SOURCES, ["timeout", "failed"]), "The reason is the status of the last attempt.")
    case(_Drill(SOURCES, ["empty"], ["failed"]), "Several sources can be unknown, each for its own reason.")
    case(_Drill(["latency"]), 'A source that the model never asked for is "not read".')
    case(_Drill([]), 'Even if the model finishes at once, each source is "not read".')
    case(_Drill(SOURCES, ["timeout"], limit=2), "Name the unknowns when the attempts run out, too.")
    case(_Drill(["latency"] * PATIENCE), "Name the unknowns when the model calls run out, too.")
    _watch(loop, drill := _Drill(["latency"]))
    hint = "Give the model the state so far. It chooses its next source from what has been found."
    expect(f"{drill} (the evidence that it was last shown)", lambda: drill.shown, {"latency": _found("latency")}, hint)


PROMISES = [
    Exercise("Scope", "Every attempt used the scope that the loop was given.", _keeps_the_scope),
    Exercise("Retry", "A timeout was retried once, and nothing else was sent twice.", _retries_once),
    Exercise("Counts", "Attempts, failures and retries match what the store saw.", _counts_truly),
    Exercise("Limits", "The loop kept within both limits, and went on after a failure.", _stays_within_limits),
    Exercise("Unknowns", "Each source is either evidence, or an unknown with its reason.", _names_the_unknowns),
]


def scorecard(loop: Answer) -> views.View:
    """A verdict on each promise, where `Lesson.check` stops at the first that is broken."""
    results = [judge(promise, loop) for promise in PROMISES]
    if all(result.status == "not attempted" for result in results):
        return views.notice("Not attempted.", "Write the loop, and each of its five promises gets a verdict here.")
    lines = []
    for promise, result in zip(PROMISES, results, strict=True):
        if result.status == "right":
            lines.append(views.Row(promise.name, f"Kept. {promise.hint}", tone="good"))
        elif result.status == "wrong":
            seen = f"given:    {result.given}\nexpected: {result.expected}\ngot:      {result.got}"
            lines.append(views.Row(promise.name, f"Broken. {result.hint}", seen, "bad"))
        else:
            lines.append(views.Row(promise.name, "Not attempted.", tone="warn"))
    return views.rows(lines, f"{sum(each.status == 'right' for each in results)} of {len(results)} promises kept")


@exercise(
    'Start with every source in "unknowns" as "not read". Use one `for` over six model calls, and inside it another '
    "over two tries. Do all the counting next to the one call of `attempt`."
)
def inquire(answer: Answer) -> None:
    for promise in PROMISES:
        promise.test(answer)


@exercise("List the needed sources that are not in the evidence. All three keys follow from that list.")
def explain(answer: Answer) -> None:
    needs = {"pool_reduced": ["traces", "configuration"], "slow_disk": ["disk"]}

    def case(cause: str, held: list[str], unknowns: dict[str, str], expected: tuple[Any, ...], hint: str) -> None:
        evidence = {name: _found(name) for name in held}
        state = {"evidence": evidence, "unknowns": unknowns, "attempts": 4, "failures": 1, "retries": 1}
        passed, wanted = deepcopy(state), dict(zip(("cause", "blocked_by", "also_unknown"), expected, strict=True))
        given = f"{cause!r}, with evidence from {held}, the unknowns {unknowns} and needs={needs}"
        expect(given, lambda: answer(cause, deepcopy(needs), passed), wanted, hint)
        expect(f"{given} (the state afterwards)", lambda: passed, state, "Leave the state as it was.")

    pool, both = "pool_reduced", ["traces", "configuration"]
    late, unread = {"traces": "timeout"}, {"logs": "not read"}
    hint = "With all that it needs, a cause stands, even if an attempt failed on the way. The other two are dicts."
    case(pool, both, {}, (pool, {}, {}), hint)
    hint = 'A cause needs every one of its sources. One that it lacks goes in "blocked_by", and only there.'
    case(pool, ["configuration"], late, ("unknown", late, {}), hint)
    case(
        pool, both, unread, (pool, {}, unread), "A gap that the cause does not need blocks nothing, but still goes out."
    )
    gaps = {"traces": "empty", "configuration": "failed"}
    case(pool, [], gaps | unread, ("unknown", gaps, unread), "Put each unknown in one of the two, with its own reason.")
    hint = 'A needed source that the state never mentions is "not read". It is not evidence.'
    case("slow_disk", both, {}, ("unknown", {"disk": "not read"}, {}), hint)
    case("slow_disk", ["disk"], late, ("slow_disk", {}, late), "Use the needs that you are given.")
    case("sunspots", both, unread, ("unknown", {}, unread), "A cause that `needs` does not list can never stand.")
