"""`course mcp`."""

import typer

from course.cli.desk import typed
from course.cli.oncall import Role, User
from course.cli.terminal import Json
from course.safety.state import DEFAULT_USER, Caller

app = typer.Typer()


@app.command()
def mcp(user: User = DEFAULT_USER, role: Role = "employee", as_json: Json = False) -> None:
    """Serve the tools to an MCP client over standard input and output, which is JSON with or without --json."""
    from course.desks.helpdesk import HELP_CENTRE
    from course.desks.helpdesk.tools import search_tool
    from course.desks.oncall import tools_for
    from course.desks.platform import agent_for, platform_tools
    from course.integrations.mcp_server import serve
    from course.models import Scripted
    from course.policy import Policy
    from course.retrieval.index import index_of
    from course.retrieval.relevance import by_keywords
    from course.safety.roles import role_allows

    caller = Caller(typed(user), role)
    own = [search_tool(index_of(HELP_CENTRE), by_keywords), *tools_for(caller)]
    tools = platform_tools(caller) | {tool.name: tool for tool in own}
    agent = agent_for(caller, model=Scripted([]), tools=[*tools.values()], policy=Policy(on_call=[role_allows]))
    serve(agent, user=caller.user, role=caller.role)
