"""Serve an agent's tools over the Model Context Protocol. Lesson 12 shows why this file holds no rule.

The client plays the model: it names a tool and its arguments, and nothing else that it sends is read. Each call is one
short run through the agent's own dispatcher, with facts that were fixed when the server started.
"""

import json
from typing import TYPE_CHECKING, Any

from course.agent import Agent
from course.context import cut
from course.dispatcher import Dispatcher
from course.models import Call
from course.run import Run
from course.safety.roles import DENIED
from course.safety.vault import Vault
from course.settings import CourseError

if TYPE_CHECKING:
    from mcp.server import Server

MAX_ARGUMENTS = 100_000  # Characters of JSON in one call.


def relay(agent: Agent, facts: dict[str, Any], name: str, arguments: Any, vault: Vault | None = None) -> dict[str, Any]:
    """Put one call through the dispatcher. Returns its `status`, with a `result`, an `error` or an `approval`."""
    if len(name) + len(text := json.dumps(arguments)) > MAX_ARGUMENTS:
        return {"status": "invalid_arguments", "error": f"A call may hold {MAX_ARGUMENTS:,} characters at most."}
    run = Run(id=agent.new_id(), clock=agent.clock, vault=vault)  # A session shares one, and so its placeholders.
    with agent.attending(run):
        run.add("start", agent="mcp", model="client", instructions="", text="A call over MCP.", facts=run.vouch(facts))
        event = Dispatcher(agent.toolbox, agent.policy.on_call, agent.budget, run).dispatch(Call(name, text), "client")
        if run.proposal:
            run.record("end", decision="propose", **run.proposal, reasons=[], stop="awaiting_approval")
        else:
            decision = {"ok": "answer", DENIED: "deny"}.get(event["status"], "refuse")
            run.add("end", decision=decision, reply=event.get("error", ""), citations=[], reasons=[], stop="finished")
    return {**{key: event[key] for key in ("status", "result", "error") if key in event}, **event.get("proposal", {})}


def server_for(agent: Agent, /, **facts: Any) -> "Server[Any]":
    """An MCP server for the agent's tools, under its call rules. The agent's model is never asked."""
    from importlib import metadata

    try:
        from anyio import to_thread
        from mcp import MCPError, types
        from mcp.server import Server
    except ImportError as error:
        raise CourseError("Serving tools needs version 2 of the MCP SDK: pip install 'mcp>=2.4,<3'.") from error

    vault = Vault()

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.schema["function"]["parameters"],
                    # False would promise that a write only adds, and we cannot know that.
                    annotations=types.ToolAnnotations(read_only_hint=not tool.writes, destructive_hint=tool.writes),
                )
                for tool in agent.toolbox.values()
            ]
        )

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            answer = await to_thread.run_sync(relay, agent, facts, params.name, params.arguments or {}, vault)
        except CourseError as error:
            answer = {"status": "failed", "error": cut(str(error))}
        if answer["status"] == "unknown_tool":  # The one refusal that the protocol counts as an error of its own.
            raise MCPError(types.INVALID_PARAMS, answer["error"], answer)
        content: list[Any] = [types.TextContent(text=json.dumps(answer, ensure_ascii=False))]
        failed = answer["status"] not in ("ok", "awaiting_approval")
        return types.CallToolResult(content=content, structured_content=answer, is_error=failed)

    try:
        version = agent.version or metadata.version("trusted-agent-course")
    except metadata.PackageNotFoundError:
        version = "unknown"
    return Server(agent.name, version=version, on_list_tools=list_tools, on_call_tool=call_tool)


def serve(agent: Agent, /, **facts: Any) -> None:
    """Serve over standard input and output until the client leaves."""
    server = server_for(agent, **facts)
    import anyio
    from mcp.server.stdio import stdio_server

    async def main() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(main)
