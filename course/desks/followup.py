"""Answer a desk's question, or add to a message, in the same conversation."""

from pathlib import Path
from typing import Any

from course.desks import load_desk
from course.run import Run
from course.settings import CourseError, default_trace, home

CONVERSING = ("triage", "helpdesk", "oncall")


def follow_up(run: Run, text: str, **settings: Any) -> Run:
    """Give the desk that made `run` a further message. The id and the evidence carry over.

    So do the customer, the user and the role, and asking for others is an error. `settings` go to the desk's function,
    and are not remembered: give `home`, `docs` or `model` again.
    """
    desk = run.latest["start"]["agent"]
    if desk not in CONVERSING:
        raise CourseError(
            f"The run {run.id} was made by {desk}. Only {', '.join(CONVERSING)} take a follow-up. Use agent.resume."
        )
    run = run.restored(settings.get("trace", Path(settings.get("home") or home(), default_trace().name)))
    if run.facts.get("own_documents") and settings.get("docs") is None:
        raise CourseError(f"The run {run.id} answered from a folder of documents. Give that folder again.")
    if settings.get("docs") is not None and not run.facts.get("own_documents"):
        raise CourseError(f"The run {run.id} did not answer from a folder of documents. Start a new conversation.")
    if desk == "triage" and run.facts.get("own_documents"):  # No id is read from the text.
        settings["customer"] = settings.get("customer") or run.facts["customer"]
    elif desk == "triage":
        settings["customer"] = _customer(run, text, settings.get("customer"))
    else:
        settings = {"user": run.facts["user"], "role": run.facts["role"], **settings}
    return load_desk(desk)(text, **settings, follows=run)


def _customer(run: Run, text: str, vouched: str | None) -> str | None:
    """The customer that the conversation is bound to. Only one that has none yet can get one from a follow-up."""
    from course.desks.triage.ticket import read_ticket, ticket_of

    bound, given = ticket_of(run).customer, read_ticket(text, vouched).customer
    if bound and vouched and given != bound:
        raise CourseError("A follow-up cannot change the customer. Start a new conversation.")
    return run.facts.get("customer") or bound or given
