"""`course mcp`."""

from dataclasses import replace
from typing import Any

import typer

from course.agent import Agent
from course.cli.desk import typed
from course.cli.oncall import Role, User
from course.cli.own import Facts, OwnDesk, own_agent, vouched
from course.cli.terminal import Json
from course.safety.state import DEFAULT_USER

app = typer.Typer()


@app.command()
def mcp(user: User = None, role: Role = None, desk: OwnDesk = "", facts: Facts = None, as_json: Json = False) -> None:
    """Serve the tools to an MCP client over standard input and output, which is JSON with or without --json."""
    from course.integrations.mcp_server import serve

    given = vouched(facts, user=user and typed(user), role=role)
    if desk:
        agent, defaults = own_agent(desk)
        serve(agent, **defaults | given)
    else:
        agent, bound = _acmesync(given.get("user", DEFAULT_USER), given.get("role", "employee"))
        serve(agent, **bound)


def _acmesync(user: str, role: str) -> tuple[Agent, dict[str, Any]]:
    """The tools of the help desk and the on-call desk, bound to one person."""
    from course.desks import helpdesk, oncall
    from course.desks.platform import ROLES, caller_of
    from course.policy import Policy
    from course.tools import as_tool

    caller = caller_of(user, role, None, "", {})
    desks = helpdesk.desk_for(caller), oncall.desk_for(caller)
    tools = {tool.name: tool for desk in desks for tool in map(as_tool, desk.tools)}
    agent = desks[0].agent(tools=[*tools.values()], policy=Policy(on_call=[ROLES.role_allows]))
    return replace(agent, name="acmesync"), dict(desks[0].facts)
