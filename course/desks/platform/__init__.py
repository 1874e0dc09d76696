"""The simulated platform that the help desk and the on-call desk share. No real infrastructure is touched.

A desk uses it like this:

    caller = Caller(user, role, State(home))
    tools = [search_documents, *platform_tools(caller).values()]
    agent = agent_for(caller, model=model, tools=tools, lookups=lookups, policy=POLICY.adding(...))
    run = agent.run(text, user=caller.user, role=caller.role)

**Tools.** `service_status`, `deploy_history`, `get_incident`, `get_ticket`, `create_ticket` and `restart_service`. What
does not exist is a result, `{"found": false, ...}`, and no error. A desk's own tools need a line in `course.safety.roles`.

**Denying before any model call.** Begin the desk's lookups with `yield from guarded_lookups(run)`. It reads the tickets
that the message names, and tries the restart that an employee asks for. The dispatcher denies what the role forbids,
`POLICY` then ends the run on `deny` (reason `permission_denied`), and `agent_for` audits it. A message that claims the
sre role goes the same way. The same rules catch a model that makes such a call itself.

**Restarts.** `restarts_asked(text)` gives each `Target(service, environment)` that the message positively asks for.
"Do not restart", "should I restart?", "how do I restart", a quoted restart and a past one give nothing, and `POLICY`
refuses any restart that is not in that list, whichever model calls it. A planner or a lookup makes the call with
`call("restart_service", **target._asdict())`, and the rest is done for it: the run ends on `propose`, on `refuse` with
the runbook's alternative, or on `ask` when the target is unclear. A desk's own `on_run` rules should stand aside for
such a message. `course.desks.oncall.approve` carries out a proposal from either desk.

**Names.** `services_in`, `environment_of`, `incidents_in` and `tickets_in` read them from a message.
"""

from course.desks.platform.reading import (
    Target,
    environment_of,
    environments_in,
    incidents_in,
    restarts_asked,
    services_in,
    tickets_in,
)
from course.desks.platform.rules import POLICY, agent_for, guarded_lookups
from course.desks.platform.tools import bound, platform_tools, status_line
from course.safety.state import DEFAULT_USER, Caller, State

__all__ = [
    "DEFAULT_USER",
    "POLICY",
    "Caller",
    "State",
    "Target",
    "agent_for",
    "bound",
    "environment_of",
    "environments_in",
    "guarded_lookups",
    "incidents_in",
    "platform_tools",
    "restarts_asked",
    "services_in",
    "status_line",
    "tickets_in",
]
