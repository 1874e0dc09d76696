"""The simulated platform that the help desk and the on-call desk share. No real infrastructure is touched.

A desk that can reach it binds the tools to one `Caller`, builds on `POLICY`, and has `auditor` watch its runs. What
does not exist is a result, `{"found": false, ...}`, and no error. A new tool needs a line in `staff.ROLES`.

`names.py` finds the ids and services that a message names, for code's lookups. `requests.py` and `intent.py` guess
what a message asks for. That is the model's job, so only the offline stand-ins use those two.
"""

from course.desks.platform.names import Target, incidents_in, services_in, targets_in, tickets_in
from course.desks.platform.replies import incident_line, status_line
from course.desks.platform.rules import POLICY, auditor
from course.desks.platform.staff import ROLES, Caller, caller_of
from course.desks.platform.tools import bound, platform_tools
from course.safety.state import DEFAULT_USER, State

__all__ = [
    "DEFAULT_USER",
    "POLICY",
    "ROLES",
    "Caller",
    "State",
    "Target",
    "auditor",
    "bound",
    "caller_of",
    "incident_line",
    "incidents_in",
    "platform_tools",
    "services_in",
    "status_line",
    "targets_in",
    "tickets_in",
]
