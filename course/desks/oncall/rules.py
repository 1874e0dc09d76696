"""The on-call desk's rules, on top of the platform's. Each returns a finding, or None when it has no objection."""

from typing import Any

from course.desks import platform
from course.desks.common import cites_what_it_read, unanswered
from course.desks.oncall.claims import faults_in
from course.desks.oncall.request import HOW_TO_NOTE, read_request
from course.desks.oncall.tools import MAX_NOTE
from course.desks.platform.rules import MOST_NAMED
from course.policy import Draft, Finding
from course.run import Run

REQUIRED = ("list_incidents", "get_incident", "service_status")


def in_remit(run: Run) -> Finding | None:
    asked = read_request(run.text)
    subject = asked.has_subject or asked.wants - {"forecast", "person"}
    if not (subject or asked.writes or asked.note is not None or asked.other_change):
        reply = "I work on incidents: their services, logs, runbooks and notes. Name one, or ask which are open."
        return Finding("out_of_remit", "The message is about no incident or service.", "refuse", reply)
    return None


def clear_request(run: Run) -> Finding | None:
    asked, reply = read_request(run.text), ""
    if len(asked.incidents) > MOST_NAMED or len(asked.services) > MOST_NAMED:
        reply = f"I can look into {MOST_NAMED} incidents or services at a time. Which ones should I start with?"
    elif "" in asked.resolves:
        reply = "Which incident should be resolved? Give its id."
    elif asked.note is not None and not asked.subjects:
        reply = f"Which incident is the note for? {HOW_TO_NOTE}"
    elif asked.note and len(asked.note) > MAX_NOTE:
        reply = f"That note has {len(asked.note):,} characters, and the limit is {MAX_NOTE:,}. Can you shorten it?"
    return Finding("unclear_request", reply, "ask", reply) if reply else None


def dependencies_answered(run: Run) -> Finding | None:
    """Unknown is not healthy. A diagnosis can stand without logs or notes, unless they are what was asked for."""
    wants = read_request(run.text).wants
    required = [*REQUIRED, *(tool for tool in ("search_logs", "recall_notes") if tool.rpartition("_")[2] in wants)]
    return unanswered(event for event in run.of("tool") if event["by"] == "code" and event["name"] in required)


def change_was_asked(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
    """As with restarts: a model resolves, or writes on, only the incident that the user meant."""
    asked = read_request(run.text)
    allowed = {"resolve_incident": asked.resolves, "save_note": asked.subjects}
    if name in allowed and arguments["incident_id"] not in allowed[name]:
        return Finding("out_of_scope", f"{name} is allowed on: {', '.join(sorted(allowed[name])) or 'nothing'}.")
    return None


def states_what_it_read(draft: Draft, run: Run) -> Finding | None:
    if faults := faults_in(draft.reply, run):
        return Finding("unsupported_claim", f"{'; '.join(faults[:5])}. The draft is in the trace; do not act on it.")
    return None


POLICY = platform.POLICY.adding(
    on_run=(in_remit, clear_request, dependencies_answered),
    on_call=(change_was_asked,),
    on_draft=(cites_what_it_read, states_what_it_read),
)
