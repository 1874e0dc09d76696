"""`course mcp`."""

from dataclasses import replace

import typer

from course.cli.desk import typed
from course.cli.oncall import Role, User
from course.cli.terminal import Json
from course.safety.state import DEFAULT_USER

app = typer.Typer()


@app.command()
def mcp(user: User = DEFAULT_USER, role: Role = "employee", as_json: Json = False) -> None:
    """Serve the tools to an MCP client over standard input and output, which is JSON with or without --json."""
    from course.desks import helpdesk, oncall
    from course.desks.platform import ROLES, caller_of
    from course.integrations.mcp_server import serve
    from course.policy import Policy
    from course.tools import as_tool

    caller = caller_of(typed(user), role, None, "", {})
    desks = helpdesk.desk_for(caller), oncall.desk_for(caller)
    tools = {tool.name: tool for desk in desks for tool in map(as_tool, desk.tools)}
    agent = desks[0].agent(tools=[*tools.values()], policy=Policy(on_call=[ROLES.role_allows]))
    serve(replace(agent, name="acmesync"), **desks[0].facts)
