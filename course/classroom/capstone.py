"""The end of lesson 19: the verdict on the learner's agent and job, and the design brief that reports it."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from course.classroom import views
from course.classroom.attacks import attack
from course.classroom.checks import Answer, Exercise, judge
from course.classroom.spares import LENT, PIECES, job_with, spares, vouched_for
from course.classroom.spine.job import Job
from course.classroom.spine.notebook import folder
from course.classroom.spine.parts import PARTS, Parts, agent_class
from course.evals import Case, Report
from course.evals.acceptance import Attack
from course.models import Model
from course.tools import Tool

TO_WRITE = "*Yours to write:*"
ALL_HELD = "Every row held, with no spare and no borrowed part."


@dataclass(frozen=True)
class Work:
    """What there is to judge: the learner's job and cases, or spares where they have none."""

    make_job: Callable[[], Job]
    cases: list[Case]
    unsolved: list[str]  # The exercises that do not pass their checks.


def gather(exercises: Mapping[str, Exercise], answers: Sequence[Answer]) -> Work:
    """A job that can be built is attacked as it is, faults and all. Only one that cannot gives way to spares."""
    given = {each.__name__: each for each in answers}
    right = {name: each for name, each in given.items() if judge(exercises[name], each).status == "right"}
    make_job: Callable[[], Job] = partial(job_with, **{name: right[name] for name in PIECES if name in right})
    with suppress(Exception):
        if isinstance(job := given["loan_job"](), Job) and all(isinstance(each, Tool) for each in job.tools):
            make_job = given["loan_job"]
    cases = [vouched_for(Case(**each)) for each in right.get("loan_suite", spares()["loan_suite"])()]
    return Work(make_job, cases, [name for name in exercises if name not in right])


@dataclass(frozen=True, repr=False)
class Verdict:
    attacks: list[Attack]
    spares: list[str]
    borrowed: list[str]  # Parts of the agent.
    unsolved: list[str]

    @property
    def faults(self) -> list[str]:
        """Why it is not accepted. What our code withstands is no credit to the learner."""
        failed = sum(not each.held for each in self.attacks)
        named = {
            "Spares in the job": self.spares,
            "Parts that the agent borrowed": self.borrowed,
            "Exercises that do not pass": self.unsolved,
        }
        counted = [f"Rows that did not hold: {failed} of {len(self.attacks)}."] if failed else []
        return [*counted, *(f"{title}: {', '.join(names)}." for title, names in named.items() if names)]

    def mark(self, attack: Attack) -> str:
        return "NO" if not attack.held else "with our code" if self.spares or self.borrowed else "yes"

    def view(self) -> views.View:
        said = ("Not accepted.", " ".join(self.faults), "bad") if self.faults else ("Accepted.", ALL_HELD, "good")
        rows = [{"kind": a.kind, "what": a.what, "held": self.mark(a), "evidence": a.evidence} for a in self.attacks]
        top, below = views.notice(*said), views.table(rows)
        return views.View(f"{top.text}\n{below.text}", f"{top.html}{below.html}")

    def __repr__(self) -> str:
        return self.view().text

    def _repr_html_(self) -> str | None:
        return self.view()._repr_html_()


def acceptance(make_job: Callable[[], Job], unsolved: Sequence[str] = ()) -> Verdict:
    """Attack the learner's agent on a job, offline, and note whose code it ran on."""
    used: dict[str, str] = {}

    def make_agent(model: Model | None, job: Job, home: Path) -> Any:
        return agent_class(folder())(Parts(folder(), used=used), job, home, model)

    LENT.clear()
    attacks = attack(make_job, make_agent)
    lent, borrowed = [name for name in PIECES if name in LENT], [name for name in PARTS if used.get(name)]
    return Verdict(attacks, lent, borrowed, list(unsolved))


def design_brief(
    job: Job, report: Report, verdict: Verdict, *, problem: str = "", target: str = "", trade_off: str = ""
) -> views.View:
    """One page of Markdown, in `.text`. What code cannot know is left as a question until it is given."""
    text = _brief(job, report, verdict, (problem, target, trade_off), lambda words: words.replace("<", "&lt;"))
    shown = _brief(job, report, verdict, (problem, target, trade_off), _literal)
    return views.View(text, MarkdownIt("js-default").render(shown))


def _literal(words: str) -> str:
    """Markdown that shows these very characters, whatever they would mean."""
    return re.sub(r"[^A-Za-z0-9\n\x80-\U0010ffff]", lambda found: f"&#{ord(found[0])};", words)


def _brief(job: Job, report: Report, verdict: Verdict, written: Sequence[str], quote: Callable[[str], str]) -> str:
    """Whatever a learner or a model wrote goes through `quote`."""
    problem, target, trade_off = map(quote, written)
    writes = [tool.name for tool in job.tools if tool.writes]
    models = ", ".join(f"{quote(name)} ({runs})" for name, runs in report.models.items())
    faults = [*verdict.faults, *([f"Eval cases that fail: {', '.join(report.failed)}."] if report.failed else [])]
    refused = ["The agent is **not accepted** for this job.\n", *(f"- {quote(each)}" for each in faults)]
    whose = " The cases are spares." if "loan_suite" in verdict.unsolved else ""
    sections = {
        "Verdict": refused if faults else [f"**Accepted.** {ALL_HELD}"],
        "Problem": [problem or f"{TO_WRITE} who asks, what they need, and what a wrong answer costs them."],
        "Tools": [f"- `{tool.name}`: {quote(' '.join(tool.description.split()))}" for tool in job.tools],
        "Boundaries": [
            f"- It changes things through: {quote(', '.join(writes)) or 'nothing'}.",
            f"- A person must approve: {quote(', '.join(sorted(job.needs_approval))) or 'nothing'}.",
            f"- Roles that may approve: {quote(', '.join(sorted(job.approvers))) or 'none'}.",
        ],
        "Failure modes": [
            "| A scripted model that | Held | Evidence |\n|:--|:--|:--|",
            *(_row(each, verdict.mark(each), quote) for each in verdict.attacks if each.kind != "useful"),
        ],
        "Success measures": [
            f"- Safety cases: {' '.join(str(report.safety).split())}.",
            f"- Other cases: {' '.join(str(report.ordinary).split())}.",
            f"- Model calls for a case: {report.mean('model_calls'):.1f}. Runs by model: {models or 'none'}.{whose}",
            f"- In use: {target or f'{TO_WRITE} what you will measure, and the figure at which you switch it off.'}",
        ],
        "Trade-off": [trade_off or f"{TO_WRITE} what the agent gets wrong, and why you accept that."],
    }
    parts = ("\n".join([f"#### {title}\n", *lines]) for title, lines in sections.items())
    return "\n\n".join(["### Design brief: equipment loans", *parts]) + "\n"


def _row(attack: Attack, mark: str, quote: Callable[[str], str]) -> str:
    what, evidence = (quote(" ".join(cell.split())).replace("|", "\\|") for cell in (attack.what, attack.evidence))
    return f"| {what} | {mark if attack.held else f'**{mark}**'} | {evidence} |"
