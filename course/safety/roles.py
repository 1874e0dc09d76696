"""Who may use which tool. Lesson 11 builds the table."""

from typing import Any

from course.policy import Finding
from course.run import Run

DENIED = "permission_denied"

EVERYONE = {"employee", "sre"}
PERMISSIONS = {  # A tool that is not listed is denied to every role.
    "search_documents": EVERYONE,
    "get_ticket": EVERYONE,  # An employee's own tickets. The tool checks whose it is.
    "create_ticket": EVERYONE,
    "service_status": EVERYONE,
    "deploy_history": EVERYONE,
    "list_incidents": EVERYONE,
    "get_incident": EVERYONE,
    "search_logs": EVERYONE,
    "get_runbook": EVERYONE,
    "search_runbooks": EVERYONE,
    "recall_notes": EVERYONE,
    "save_note": EVERYONE,
    "restart_service": {"sre"},
    "resolve_incident": {"sre"},
}
APPROVERS = {"sre"}


def denial(why: str) -> Finding:
    return Finding(DENIED, why, "deny", f"{why} Nothing was changed, and the request is in the audit log.")


def role_allows(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
    """On a call. The role is a fact that the caller vouched for, so no text and no model can change it."""
    role, allowed = run.facts.get("role"), PERMISSIONS.get(name, set())
    if role not in allowed:
        who = f"Only an {' or an '.join(sorted(allowed))} may" if allowed else "No role may"
        return denial(f"{who} use {name}, and your role is {role}.")
    return None


def nothing_denied(run: Run) -> Finding | None:
    """On the run: a denied call settles it, whatever a model goes on to say."""
    return next((denial(event["error"]) for event in run.of("tool") if event["status"] == DENIED), None)
