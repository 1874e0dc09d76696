"""The loop: ask the model, run what it asks for, and stop for a reason that has a name. Lesson 04 builds it."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from course.budget import Budget, estimate_tokens
from course.context import cut, exchanges_within
from course.dispatcher import UNFINISHED, Dispatcher
from course.drafts import Draft, Typed, check_form, described, output_schema, read_draft
from course.integrations.asynchronous import awaited, off_the_loop, stop_if_cancelled
from course.integrations.choice import choose
from course.models import Call, Message, Model, Planner, Request, Turn, as_turn, name_of
from course.policy import Finding, Policy
from course.run import NOT_STORED, Run, nobody
from course.safety.redaction import redact
from course.safety.turns import as_fields, checked, hidden_context, with_ids
from course.settings import CourseError
from course.tools import Tool, as_tool
from course.trace import Listener, appending, plain

MAX_CHARACTERS = 1_000_000  # In one message from a user.
SHORTEST_REPLY = 32  # Tokens. With less room than this, a model call is not worth paying for.
HISTORY_SHARE = 8  # Earlier messages are read again on every call, so they may fill only an eighth of the tokens.

STOPS = {
    "finished": "The model wrote a draft.",
    "screened": "A rule settled it before the model wrote a draft.",
    "awaiting_approval": "A call needs a person's approval. Nothing was changed, and the run can be resumed.",
    "model_budget": "The model calls ran out.",
    "tool_budget": "The tool attempts ran out, and the model still asked for more.",
    "token_budget": "The next model call would have passed the token budget, or the last one ignored its limit.",
    "bad_reply": "The model's reply could not be read, even after a chance to repair it.",
    "cut_off": "The model's reply hit its length limit, even after a chance to shorten it.",
    "filtered": "The provider's content filter withheld the reply.",
    "model_error": "The model gave no turn.",
    "interrupted": "An exception or Ctrl-C ended the run, and was raised to the caller.",
}

Ending = tuple[str, Draft | None]  # The name of a stop, and the draft if there is one.
Steps = Callable[["Agent", Model, Dispatcher, Run], Ending]
Writer = Callable[[dict[str, Any], Draft | None, Run], dict[str, Any]]  # From the gate's outcome to the one sent.

_redacted = lru_cache(maxsize=32)(redact)  # For the prompt, which is long and the same for every run.


def random_id() -> str:
    return os.urandom(8).hex()


@dataclass
class Agent:
    """A model with tools, limits and rules. It keeps nothing between runs, so threads can share one."""

    model: Model
    tools: Sequence[Tool | Callable[..., Any]] = ()
    instructions: str = ""
    _: KW_ONLY
    budget: Budget = field(default_factory=Budget)
    lookups: Callable[[Run], Iterable[Call]] | None = None  # Calls that code makes before the model is asked.
    policy: Policy = field(default_factory=Policy)
    form: type | None = None  # The output schema: a `Draft`, or a model for `run.output`. With none, text will do.
    context: Callable[[Run], list[Message]] | None = None  # What to send in place of the whole conversation.
    steps: Steps | None = None  # What to do in place of one call of `loop`, such as stages around it.
    writer: Writer | None = None  # Writes the reply, once the gate has decided. With none, a draft goes out as it is.
    trace: str | Path | None = None
    watch: Listener | None = None  # Told of each event as it happens.
    name: str = "agent"
    home: str | Path | None = None  # Where its approvals are kept, if not in COURSE_HOME.
    version: str = ""  # What an MCP client is told. With none, it is the package's.
    parent: str = ""  # The id of the run that handed this work over.
    follows: Run | None = None  # An earlier run. The message is then the next turn of that conversation.
    clock: Callable[[], float] = time.time
    new_id: Callable[[], str] = random_id

    def __post_init__(self) -> None:
        if not callable(self.model):
            raise CourseError("A model is a function, such as Planner(...). A live model is named in LLM_MODEL.")
        if not isinstance(self.policy, Policy):
            raise CourseError("policy takes a Policy, as in Policy(on_call=[rule]).")
        tools = [as_tool(each) for each in self.tools]
        self.toolbox = {tool.name: tool for tool in tools}
        if len(self.toolbox) < len(tools):
            raise CourseError(f"Two tools share a name: {', '.join(tool.name for tool in tools)}.")
        if self.form:
            check_form(self.form)
        self.schemas = [tool.schema for tool in tools]
        self.parameters = {
            s["function"]["name"]: [*s["function"]["parameters"].get("properties", ())] for s in self.schemas
        }
        self.schema_tokens = estimate_tokens(json.dumps(self.schemas))

    @property
    def prompt(self) -> str:
        """The system message: the instructions, and the output schema if there is one."""
        return f"{self.instructions}\n\n{described(self.form)}".strip() if self.form else self.instructions

    def run(self, text: str, **facts: Any) -> Run:
        """Handle one message. `facts` are what the caller vouches for; rules and lookups read them as `run.facts`."""
        if self.follows is not None:
            earlier = self.follows.restored(self.trace)
            for name, fact in earlier.facts.items():
                if fact not in (None, plain(facts.get(name, fact))) and not str(fact).endswith(NOT_STORED):
                    raise CourseError(f"A follow-up cannot change the {name}. Start a new conversation.")
            return self.resume(earlier, _message(text), **facts)
        run, prompt = Run(id=self.new_id(), clock=self.clock), self.prompt
        instructions = prompt if _redacted(prompt) == prompt else run.vault.hide(prompt)
        opening = {"agent": self.name, "instructions": instructions, "text": run.vault.hide(_message(text))}
        return self._work(run, "start", opening | ({"parent": self.parent} if self.parent else {}), facts)

    def resume(self, run: Run, text: str = "", **facts: Any) -> Run:
        """Go on from a run's events, with its evidence and its memory of calls. `run` is left as it is.

        The run may have paused, been killed or ended. `facts` add to the earlier ones. `text` is a further message,
        which has a budget of its own and may read everything afresh.
        """
        if not isinstance(run, Run):
            raise CourseError(f"resume takes a Run, not a {type(run).__name__}. Try next(read_runs(trace, id)).")
        run = run.restored(self.trace)
        run.clock = self.clock
        opening = {"text": text and run.vault.hide(_message(text))}
        room = self.budget.tokens // HISTORY_SHARE
        if text and run.context_tokens - estimate_tokens(self.prompt) - self.schema_tokens > room:
            opening["kept"] = exchanges_within(room // 2, run.events)
        return self._work(run, "resume", opening, facts)

    def approve(self, id: str, why: str, user: str = "", role: str | None = None, **facts: Any) -> Run:
        """Carry out a proposal, in any process, or raise `ApprovalError`. The reply says what became of it."""
        from course.safety.deciding import decide

        return decide(self, id, True, why, user, role, facts)

    def reject(self, id: str, why: str = "", user: str = "", role: str | None = None) -> Run:
        """Turn a proposal down. That changes nothing, so with no `role` the caller is taken to have the right one."""
        from course.safety.deciding import decide

        return decide(self, id, False, why, user, role, {})

    async def run_async(self, text: str, **facts: Any) -> Run:
        """The same run, from async code. Async tools are awaited on the caller's event loop."""
        return await off_the_loop(partial(self.run, text, **facts))

    async def resume_async(self, run: Run, text: str = "", **facts: Any) -> Run:
        return await off_the_loop(partial(self.resume, run, text, **facts))

    async def approve_async(self, id: str, why: str, user: str = "", role: str | None = None, **facts: Any) -> Run:
        return await off_the_loop(partial(self.approve, id, why, user, role, **facts))

    def _work(self, run: Run, kind: str, opening: dict[str, Any], facts: dict[str, Any]) -> Run:
        model = choose(self.model)
        with self.attending(run):
            run.consult = partial(self._consult, model, run)
            door = Dispatcher(self.toolbox, self.policy.on_call, self.budget, run)
            begin = partial(run.add, kind, model=name_of(model), **opening, facts=run.vouch(facts))
            try:
                door.reopen(begin, bool(opening["text"])) if kind == "resume" else begin()
                door.look_up(self.lookups(run) if self.lookups and not run.proposal else ())
                steps = self.steps or Agent.loop
                stop, draft = ("screened", None) if self.policy.screen(run) else steps(self, model, door, run)
                outcome = self.policy.gate(run, stop, draft)
                run.forget_secrets()  # The rules have spoken, and no reply may hold a secret.
                if self.writer:
                    outcome = self.writer(outcome, draft, run)
            except BaseException:
                run.add("end", stop="interrupted")
                raise
            run.record("end", **outcome, stop=stop)
            if kind == "resume":
                door.update_proposals()
        if isinstance(draft, Typed) and "output" in outcome:
            run.output = draft.output
        return run

    @contextmanager
    def attending(self, run: Run) -> Iterator[None]:
        """Connect a run to the trace and the watcher. Afterwards it holds no open file, no model and no secret."""
        with ExitStack() as stack:
            stack.callback(run.listeners.clear)
            stack.callback(run.forget_secrets)
            stack.callback(setattr, run.vault, "secrets", [])
            stack.callback(setattr, run, "consult", nobody)
            run.home, run.owner, run.tools = self.home, self.name, self.parameters
            run.rules = *self.policy.on_run, *self.policy.on_call, *self.policy.on_draft
            if self.trace is not None:
                write = stack.enter_context(appending(path := Path(self.trace)))
                run.listeners += partial(run.keep_values, path), write
            if self.watch is not None:
                run.listeners.append(self.watch)
            yield

    def loop(self, model: Model, door: Dispatcher, run: Run) -> Ending:
        """Ask the model and run its calls, until it writes a draft or something stops it."""
        repairing = False
        while run.used["model_calls"] < self.budget.model_calls and not run.proposal:
            last = "bad_reply" if repairing else self._running_out(run)  # The stop, if this turn is the last.
            turn = self.ask(model, run, with_tools=not last)
            if isinstance(turn, str):  # No turn, but the name of a stop.
                return turn, None
            if not turn.calls:
                try:
                    return "finished", self.read(turn, run)
                except ValueError as fault:
                    if repairing or run.used["model_calls"] == self.budget.model_calls:
                        return ("cut_off" if turn.finish == "length" else "bad_reply"), None
                    repairing = True
                    run.record("note", text=f"Your reply could not be used: {fault}. {self._wanted()}")
            elif last:
                for call in turn.calls:
                    door.refuse(call, Finding("over_budget", "No tools were offered on this turn."))
                return last, None
            else:
                ran = [event["ran"] for event in door.dispatch_all(turn.calls)]
                if not all(ran) and (stop := self._hopeless(turn, run)):
                    return stop, None
        return ("awaiting_approval" if run.proposal else "model_budget"), None

    def _hopeless(self, turn: Turn, run: Run) -> str | None:
        """The stop, if a refused call leaves no point in asking the model again."""
        cut_off = sum(event.get("finish") == "length" for event in run.recent)
        if turn.finish == "content_filter" or (turn.finish == "length" and cut_off > 1):
            return UNFINISHED[turn.finish].reason
        return "screened" if any(finding.decision == "deny" for finding in self.policy.screen(run)) else None

    def _running_out(self, run: Run) -> str | None:
        """The budget, if any, that leaves room for a reply and nothing more."""
        if run.used["tool_calls"] >= self.budget.tool_calls:
            return "tool_budget"
        return "model_budget" if run.used["model_calls"] + 1 == self.budget.model_calls else None

    def ask(self, model: Model, run: Run, with_tools: bool) -> Turn | str:
        """Make one model call and record it. Returns the turn, or the name of the stop that there is in its place."""
        if run.unread:
            return run.unread
        if self.schemas and not with_tools and run.events[-1]["kind"] != "note":
            run.record("note", text=f"No more tool calls are possible. {self._wanted()}")
        tools = self.schemas if with_tools else []
        messages = hidden_context(self.context(run), run.vault) if self.context else run.messages.copy()
        reading = estimate_tokens(str(messages)) if self.context else run.context_tokens
        reading += self.schema_tokens if tools else 0
        sent = {"context": messages} if self.context else {}  # The events alone would not say what that was.
        request = Request(messages, tools, form=self.form, withheld=[] if with_tools else self.schemas)
        return self._call(model, run, request, reading, sent)

    def _consult(self, model: Model, run: Run, question: str, prompt: str) -> str:
        """Ask the model something on the side. It sees the prompt and nothing else, and the run pays."""
        if isinstance(model, Planner) or run.used["model_calls"] >= self.budget.model_calls:
            return ""  # A planner is plain code, and has no opinion to give.
        messages = [{"role": "user", "content": run.vault.hide(prompt)}]
        about = {"question": run.vault.hide(question), "context": messages}
        turn = self._call(model, run, Request(messages), estimate_tokens(prompt), about)
        return turn.text if isinstance(turn, Turn) and turn.finish == "stop" else ""

    def _call(self, model: Model, run: Run, request: Request, reading: int, about: dict[str, Any]) -> Turn | str:
        room = self.budget.tokens - run.used["tokens"] - reading
        if room < SHORTEST_REPLY:
            return "token_budget"
        most, began = int(min(room, self.budget.reply_tokens)), run.clock()
        stop_if_cancelled()
        try:
            turn = awaited(
                model(Request(request.messages, request.tools, most, request.form, run.turns, request.withheld))
            )
            turn = with_ids(checked(as_turn(turn)), run)
        except CourseError:  # A wrong setting would fail every ticket alike, so the caller must hear of it.
            raise
        except Exception as error:
            said = cut(run.vault.hide(f"{type(error).__name__}: {error}"))
            run.add("error", error=said, **about, ms=run.ms_since(began))
            return "model_error"
        offered = list(self.toolbox) if request.tools else []
        run.add("model", **as_fields(turn, reading, run.vault), offered=offered, **about, ms=run.ms_since(began))
        if not turn.calls and turn.finish == "content_filter":
            return "filtered"
        if not turn.calls and run.used["tokens"] > self.budget.tokens:
            return "token_budget"
        return turn

    def read(self, turn: Turn, run: Run | None = None) -> Draft:
        """The turn as a draft, or `ValueError` in words for the model."""
        if turn.finish == "length":
            raise ValueError("it was cut off, so write less")
        return read_draft(turn.text, self.form, run.vault if run else None)

    def _wanted(self) -> str:
        if self.form is None:
            return "Write your final reply now."
        return f"Reply with one JSON object holding {', '.join(output_schema(self.form)['properties'])}."


def _message(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise CourseError("The message is empty." if isinstance(text, str) else "The message must be text.")
    if len(text) > MAX_CHARACTERS:
        raise CourseError(f"The message has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    return text
