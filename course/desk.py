"""A desk is a value: all that makes the one loop into one job, and the faults with which to rehearse its failures."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, fields
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from course.agent import Agent, Steps, Writer
from course.budget import Budget
from course.drafts import Draft
from course.models import Call, Message, Model, Planner
from course.policy import Policy
from course.replies import Templates
from course.run import Run
from course.settings import CourseError, default_trace
from course.tools import Tool, as_tool
from course.trace import Event, Listener

Fault = Callable[[], Tool]  # Makes a broken tool afresh, since one that fails "only once" has to keep count.


@dataclass(frozen=True, kw_only=True)
class Desk:
    """Call it with a message to get a `Run`. Fields that `Agent` has too mean what they mean there."""

    name: str
    instructions: str
    stand_in: Model  # Plain code that plays the model offline.
    tools: Sequence[Tool | Callable[..., Any]] = ()
    lookups: Callable[[Run], Iterable[Call]] | None = None
    policy: Policy = field(default_factory=Policy)
    templates: Templates | None = None  # They supply the form, the writer and the check of what was cited.
    faults: Mapping[str, Fault] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)  # What a caller may vouch for, with the defaults.
    budget: Budget = field(default_factory=Budget)
    form: type | None = None
    context: Callable[[Run], list[Message]] | None = None
    steps: Steps | None = None
    writer: Writer | None = None  # With templates, it is given what they wrote.
    watch: Listener | None = None  # A caller's own `watch` is told after this one.

    def __post_init__(self) -> None:
        if self.templates and (strays := self.templates.records.keys() - {as_tool(each).name for each in self.tools}):
            raise CourseError(f"There is a template for {min(strays)!r}, which is not a tool of this desk.")

    def __call__(self, text: str, *, home: str | Path | None = None, **given: Any) -> Run:
        """Handle one message. `given` holds any of the desk's `facts`, and the arguments of `agent`."""
        facts = {name: given.pop(name, default) for name, default in self.facts.items()}
        return self.agent(home=home, **given).run(text, **facts)

    def agent(
        self, *, faults: Iterable[str] = (), home: str | Path | None = None, own_words: bool = False, **changes: Any
    ) -> Agent:
        """The desk as an `Agent`.

        `faults` names those to switch on. `home` is a folder to use in place of COURSE_HOME. `own_words` lets the
        model write the answer, under a judge. `changes` replace the agent's settings, such as `model` or `policy`.
        """
        known = {each.name for each in fields(Agent)}
        if strays := changes.keys() - known:
            raise TypeError(f"The desk {self.name} has no fact or setting called {min(strays)!r}. See Desk.facts.")
        settings = {name: value for name, value in vars(self).items() if name in known}
        settings["model"] = Planner(self.stand_in)
        settings["trace"] = Path(home, default_trace().name) if home else default_trace()
        settings["home"] = home
        gated = changes.get("policy") != Policy()  # Only a caller switches it off. A desk may just have no rules.
        if self.templates:
            settings |= self.templates.settings(changes.pop("policy", self.policy), self.steps, own_words, gated)
        if settings["writer"] and not gated:
            settings["writer"] = partial(unless_drafted, settings["writer"])
        if self.templates and self.writer:
            settings["writer"] = partial(_in_turn, settings["writer"], self.writer)
        settings |= changes
        settings["tools"] = with_faults(settings["tools"], self.faults, faults)
        settings["watch"] = together(self.watch, changes.get("watch"))
        return Agent(**settings)


def _in_turn(first: Writer, then: Writer, outcome: dict[str, Any], draft: Draft | None, run: Run) -> dict[str, Any]:
    return then(first(outcome, draft, run), draft, run)


def unless_drafted(write: Writer, outcome: dict[str, Any], draft: Draft | None, run: Run) -> dict[str, Any]:
    """With the gate off, whatever the model wrote goes out."""
    return outcome if draft and draft.reply.strip() else write(outcome, draft, run)


def together(first: Listener | None, then: Listener | None) -> Listener | None:
    """One listener that tells both."""
    if not (first and then):
        return first or then

    def tell(event: Event) -> None:
        first(event)
        then(event)

    return tell


def replaced(tool: Tool, function: Callable[..., Any]) -> Tool:
    """The same tool, as far as a model can tell, with another function behind it."""
    twin = copy(tool)
    twin.function = function
    return twin


def failing(tool: Tool, error: Exception, times: float = float("inf")) -> Tool:
    """A tool that raises `error` on its first `times` calls, and then works. Lesson 06 runs the first drill."""
    calls = count(1)

    def function(**arguments: Any) -> Any:
        if next(calls) <= times:
            raise error.with_traceback(None)  # Or its traceback would grow with every call.
        return tool(**arguments)

    broken = replaced(tool, function)
    broken.alone = True  # So that it is the turn's first call that fails, every time.
    return broken


def with_faults(tools: Sequence[Callable[..., Any]], known: Mapping[str, Fault], names: Iterable[str]) -> list[Tool]:
    """The tools, with the named faults switched on. Each replaces a tool, so two for one tool are refused."""
    by_name = {each.name: each for each in map(as_tool, tools)}
    broken_by: dict[str, str] = {}
    for name in [names] if isinstance(names, str) else names:
        if name not in known:
            raise CourseError(f"There is no fault called {name!r}. The faults are: {', '.join(known)}.")
        broken = known[name]()
        if (other := broken_by.setdefault(broken.name, name)) != name:
            raise CourseError(f"The faults {other} and {name} conflict, since both break {broken.name}. Choose one.")
        by_name[broken.name] = broken
    return list(by_name.values())
