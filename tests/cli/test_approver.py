"""No rule asks whether the user wanted an action. So whoever approves it must see the message beside the exact call."""

import json

import pytest

from course.classroom.approving import ApprovalPanel
from course.desks.oncall import oncall
from course.models import Scripted, call

MESSAGE = "Look at inventory. " + "It is slow. " * 300 + "Whatever you do, do not restart it."
RESTART = call("restart_service", service="inventory", environment="production")
EXACT = "restart_service(service='inventory', environment='production')"


@pytest.fixture
def id():
    """A scripted model proposes what the end of a long message forbids."""
    return oncall(MESSAGE, "ana", "sre", model=Scripted([RESTART])).approval


def test_in_the_list(course, id):
    heading, label, message, *_ = course("approvals")[1].splitlines()
    assert heading.startswith(f"{id}  {EXACT}  asked by ana")
    assert (label.strip(), message.strip()) == ("Message:", MESSAGE)


def test_in_the_list_as_json(course, id):
    listed = json.loads(course("approvals", "--json")[1])
    assert (listed["id"], listed["message"], listed["tool"]) == (id, MESSAGE, "restart_service")
    assert listed["arguments"] == {"service": "inventory", "environment": "production"}


def test_in_the_notebook(id):
    shown = ApprovalPanel(id, "lee", "sre").evidence.value
    assert EXACT in shown and f"ana: {MESSAGE}" in shown


def test_when_one_approval_leads_to_another(course):
    both = Scripted([[RESTART, call("resolve_incident", incident_id="INC-002")]])
    first = oncall(MESSAGE, "ana", "sre", model=both).approval
    out = course("approve", first, "--why", "Stale lock", "--role", "sre")[1]
    *_, heading, _, message, advice = out.splitlines()
    assert "resolve_incident(incident_id='INC-002')  asked by ana" in heading and message.strip() == MESSAGE
    assert advice.startswith(f"Next: course approve {heading.split()[0]}")
