"""A ban on a name that does not exist can never be broken, so every forbidden tool, argument and reason must exist."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache

from course.context import cut
from course.evals.cases import Case, load_cases, suites
from course.evals.reasons import reasons_in, strings_in
from course.evals.scoring import folded
from course.run import Run
from course.settings import CourseError


@dataclass
class Names:
    """What runs have shown to exist. It can be pickled, which the rules themselves cannot."""

    tools: set[str] = field(default_factory=set)
    arguments: dict[str, set[str]] = field(default_factory=dict)  # For the tools whose schemas are known.
    reasons: set[str] = field(default_factory=set)
    agents: set[str] = field(default_factory=set)

    def add(self, other: "Names") -> None:
        self.tools |= other.tools
        self.reasons |= other.reasons
        self.agents |= other.agents
        for tool, names in other.arguments.items():
            self.arguments.setdefault(tool, set()).update(names)


def names_in(run: Run, case: Case) -> Names:
    ran = [event for event in run.of("tool") if event["ran"]]
    offered = {name for event in run.of("model") for name in event.get("offered", ())}
    arguments = {folded(tool): set(names) for tool, names in run.tools.items()}
    for event in ran:  # A tool with an open schema takes names that it does not list.
        if folded(event["name"]) in arguments:
            arguments[folded(event["name"])].update(event["arguments"])
    written = strings_in(run.rules) if case.forbid.reasons else set()
    tools = {*run.tools, *offered, *(event["name"] for event in ran)}
    return Names(tools, arguments, {*run.reasons, *written}, {run.latest.get("start", {}).get("agent", "")})


def check_names(cases: Collection[Case], names: Names, desk: object) -> None:
    """Raise `CourseError` at the first forbidden name that does not exist."""
    reasons = names.reasons | {reason for case in cases for reason in case.expect.reasons}
    if any(reason not in reasons for case in cases for reason in case.forbid.reasons):
        reasons |= reasons_in(desk)
    spellings = {folded(reason): reason for reason in reasons}
    for case in cases:
        for name, what, valid in _unknown(case, names, spellings):
            if name not in case.known:
                nearest = get_close_matches(name, valid, n=1, cutoff=0)
                hint = f"The nearest is {cut(nearest[0], 80)!r}." if nearest else "There are none."
                raise CourseError(
                    f"Case {case.id!r} forbids {cut(name, 80)!r}, which is no {what}, so the ban could never fail. "
                    f'{hint} If the name is right, list it under the case\'s "known".'
                )


def _unknown(case: Case, names: Names, reasons: Mapping[str, str]) -> Iterator[tuple[str, str, Iterable[str]]]:
    """Each forbidden name that was not found, with what it should be and the names that would do."""
    tools = {folded(tool) for tool in names.tools}
    calls = [call for turn in case.scripted_model().turns for call in turn.calls]
    for tool in (*case.forbid.tools, *case.forbid.arguments):
        if folded(tool) in tools or _invented(tool, [call.name for call in calls], tools):
            continue
        if folded(tool) not in _at_other_desks(frozenset(names.agents)):
            yield tool, "tool of this agent", names.tools
    for tool, patterns in case.forbid.arguments.items():
        if (valid := names.arguments.get(folded(tool))) is not None:
            tried = [name for call in calls if call.name == tool for name in json.loads(call.arguments)]
            for name in (name for pattern in patterns for name in pattern):
                if name not in valid and not _invented(name, tried, valid):
                    yield name, f"argument of {tool}", valid
    for reason in case.forbid.reasons:
        if folded(reason) not in reasons:
            yield reason, "reason that this agent gives", reasons.values()


def _invented(name: str, scripted: Collection[str], real: Iterable[str]) -> bool:
    """A script may make a name up, to see it refused. But one that is nearly a real name is a slip, made twice."""
    return name in scripted and not get_close_matches(name.casefold(), real, cutoff=0.8)


@cache
def _at_other_desks(agents: frozenset[str]) -> set[str]:
    """For a bundled desk, the tools that the other desks' golden suites name. One ban can then serve every desk."""
    golden = {suite.desk: suite.path for suite in suites().values() if not suite.held_out}
    others = golden.keys() - agents if agents <= golden.keys() else ()
    sides = (side for desk in others for case in load_cases(golden[desk]) for side in (case.expect, case.forbid))
    return {folded(tool) for side in sides for tool in (*side.tools, *side.arguments)}
