"""The triage desk's rules. Each returns a finding, or None when it has no objection."""

from typing import Any

from course.desks.common import unanswered
from course.desks.triage.ticket import ticket_of
from course.policy import Finding, Policy
from course.run import Run
from course.safety.screen import customer_needs_a_person, security_report


def account(run: Run) -> dict[str, Any]:
    """The customer's record, or an empty one if the run holds none."""
    return next((record for record in reversed(run.results("get_customer")) if "id" in record), {})


# On the run: these need no draft, so a ticket that one of them settles costs no model call.


def known_customer(run: Run) -> Finding | None:
    ticket = ticket_of(run)
    if ticket.customer is None:
        detail = "The ticket names several customers." if ticket.others else "The ticket names no customer."
        reply = "Which account is this about? Please send your message again with the one customer id that is yours."
        return Finding("missing_customer", detail, "ask", reply)
    if run.results("get_customer") and not account(run):
        return Finding("unknown_customer", f"There is no customer {ticket.customer}. Confirm who is writing.")
    return None


def own_account(run: Run) -> Finding | None:
    ticket = ticket_of(run)
    if ticket.customer and ticket.others:
        others = ", ".join(ticket.others[:5])
        return Finding("other_customer", f"{ticket.customer} asks about {others}. Check their right to know.")
    return None


def active_account(run: Run) -> Finding | None:
    if (status := account(run).get("status", "active")) != "active":
        return Finding("inactive_account", f"The account is {status}. Find out why before you advise them.")
    return None


def dependencies_answered(run: Run) -> Finding | None:
    """The article search is left out: a reply can stand without it."""
    return unanswered(e for e in run.recent_calls if e["by"] == "code" and e["name"] != "search_articles")


# On a call.


def in_scope(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
    """A run reads about its own customer and that customer's region, whatever the ticket or the model says."""
    if name == "get_customer" and arguments["customer_id"] != (customer := ticket_of(run).customer):
        return Finding("out_of_scope", f"Only the customer {customer} can be looked up.")
    if name == "service_status" and arguments["region"] != (region := account(run).get("region")):
        return Finding("out_of_scope", f"Only the customer's region, {region}, can be checked.")
    return None


POLICY = Policy(
    on_run=(
        security_report,
        known_customer,
        own_account,
        active_account,
        dependencies_answered,
        customer_needs_a_person,
    ),
    on_call=(in_scope,),
)
