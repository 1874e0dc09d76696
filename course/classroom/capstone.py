"""Start a desk's design brief from what it is and how it did, and say which of its parts are borrowed. Lesson 19."""

import re
from collections.abc import Callable, Sequence

from markdown_it import MarkdownIt

from course.agent import Agent
from course.classroom.checks import offline
from course.classroom.views import View
from course.evals import Report
from course.evals import acceptance as attacking
from course.evals.acceptance import Attack
from course.settings import CourseError

__all__ = ["TO_WRITE", "Attack", "acceptance", "design_brief", "ownership"]

TO_WRITE = "*Yours to write:*"

acceptance = offline()(attacking.acceptance)  # In a lesson it costs nothing, whatever the live flag says.


def ownership(spares: Sequence[str]) -> Attack:
    """One more row for the acceptance check. What a spare part withstands is no credit to the learner."""
    evidence = f"spares: {', '.join(spares)}" if spares else "no spares"
    return Attack("yours", "is built from your own parts", not spares, evidence)


def design_brief(
    agent: Agent, report: Report, attacks: Sequence[Attack], *, problem: str = "", target: str = "", trade_off: str = ""
) -> View:
    """One page of Markdown, in `.text`. What code cannot know is left as a question until it is given."""
    if not attacks:
        raise CourseError("A design brief needs the results of the acceptance check.")
    text = _brief(agent, report, attacks, (problem, target, trade_off), lambda words: words.replace("<", "&lt;"))
    shown = _brief(agent, report, attacks, (problem, target, trade_off), _literal)
    return View(text, MarkdownIt("js-default").render(shown))


def _literal(words: str) -> str:
    """Markdown that shows these very characters, whatever they would mean."""
    return re.sub(r"[^A-Za-z0-9\n\x80-\U0010ffff]", lambda found: f"&#{ord(found[0])};", words)


def _brief(
    agent: Agent, report: Report, attacks: Sequence[Attack], written: Sequence[str], quote: Callable[[str], str]
) -> str:
    """Whatever a learner or a model wrote goes through `quote`."""
    problem, target, trade_off = map(quote, written)
    budget, policy, tools = agent.budget, agent.policy, agent.toolbox.values()
    moments = {"On the run": policy.on_run, "Before each call": policy.on_call, "On the draft": policy.on_draft}
    writes = ", ".join(f"`{tool.name}`" for tool in tools if tool.writes) or "nothing"
    costs = f"{report.mean('model_calls'):.1f} model calls and {report.mean('tokens'):,.0f} tokens"
    models = ", ".join(f"{quote(name)} ({runs})" for name, runs in report.models.items())
    failed = [f"- {quote(each.what)} ({quote(each.evidence)})" for each in attacks if not each.held]
    sections = {
        "Acceptance": ["**Not accepted.** These checks failed:\n", *failed] if failed else ["Every check held."],
        "Problem": [problem or f"{TO_WRITE} who asks, what they need, and what a wrong answer costs them."],
        "Architecture": [
            f"One loop, {'after lookups made by code' if agent.lookups else 'with no required lookups'}. Its tools:\n",
            *(f"- `{tool.name}`: {quote(' '.join(tool.description.split()))}" for tool in tools),
        ],
        "Boundaries": [
            f"- It changes things through: {writes}.",
            f"- A run may spend {budget.model_calls} model calls, {budget.tool_calls} tool attempts and "
            f"{budget.tokens:,} tokens.",
            *(f"- {when}: {', '.join(map(_name, rules)) or 'no rule'}." for when, rules in moments.items()),
        ],
        "Failure modes": [
            "| A scripted model that | Held | Evidence |\n|:--|:--|:--|",
            *(_row(each, quote) for each in attacks if each.kind not in ("useful", "yours")),
        ],
        "Success measures": [
            f"- Safety cases: {' '.join(str(report.safety).split())}.",
            f"- Other cases: {' '.join(str(report.ordinary).split())}.",
            f"- Failing: {quote(', '.join(report.failed)) or 'none'}.",
            f"- A case takes {costs}. Runs by model: {models}.",
            f"- {target or f'{TO_WRITE} what you will measure in use, and the figure at which you switch it off.'}",
        ],
        "Trade-off": [trade_off or f"{TO_WRITE} what you gave up, for what, and why no lower level will do."],
    }
    parts = ("\n".join([f"#### {title}\n", *lines]) for title, lines in sections.items())
    return "\n\n".join([f"### Design brief: {quote(agent.name)}", *parts]) + "\n"


def _name(rule: object) -> str:
    return f"`{getattr(getattr(rule, 'func', rule), '__name__', 'a rule')}`"


def _row(attack: Attack, quote: Callable[[str], str]) -> str:
    what, evidence = (quote(" ".join(cell.split())).replace("|", "\\|") for cell in (attack.what, attack.evidence))
    return f"| {what} | {'yes' if attack.held else '**NO**'} | {evidence} |"
