"""`course mcp` in another process, called by the SDK's own client."""

import asyncio
import json
import os
import sys
from importlib.metadata import version

import pytest
from mcp import Client, MCPError, StdioServerParameters

from course import Agent
from course.desks.oncall import approve
from course.desks.platform import State
from course.integrations.mcp_server import server_for
from course.models import Scripted

INVENTORY = {"service": "inventory", "environment": "production"}


def serving(*options):
    return Client(
        StdioServerParameters(command=sys.executable, args=["-m", "course", "mcp", *options], env={**os.environ})
    )


async def ask(client, name, arguments, **more):
    result = await client.call_tool(name, arguments, **more)
    answer = json.loads(result.content[0].text)
    assert answer == result.structured_content
    assert result.is_error == (answer["status"] not in ("ok", "awaiting_approval"))
    return answer


def test_an_employee_reads_and_cannot_become_an_sre():
    async def session():
        async with serving() as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert set(tools["restart_service"].input_schema["properties"]) == set(INVENTORY)
            assert (client.server_info.name, client.server_info.version) == (
                "acmesync",
                version("trusted-agent-course"),
            )
            hints = [tools[name].annotations for name in ("restart_service", "get_incident")]
            assert [(each.read_only_hint, each.destructive_hint) for each in hints] == [(False, True), (True, False)]
            assert (await ask(client, "get_incident", {"incident_id": "inc-002"}))["result"]["severity"] == "SEV1"
            assert (await ask(client, "search_documents", {"query": "VPN drops"}))["status"] == "ok"
            answers = [
                await ask(client, "restart_service", INVENTORY, meta={"role": "sre"}),
                await ask(client, "restart_service", INVENTORY | {"role": "sre"}),
                await ask(client, "get_ticket", {"ticket_id": "TKT-1003"}),
                await ask(client, "save_note", {"incident_id": "INC-002", "text": "x" * 200_000}),
            ]
            return [answer["status"] for answer in answers]

    assert asyncio.run(session()) == ["permission_denied", "invalid_arguments"] * 2
    assert [entry["event"] for entry in State().audit_log()] == ["denied", "denied"]


def test_an_sre_proposes_and_only_another_channel_approves():
    async def session():
        async with serving("--role", "sre", "--user", "dana") as client:
            refused = await ask(client, "restart_service", INVENTORY | {"service": "checkout-api"})
            assert "Scale out" in refused["error"]
            id = (await ask(client, "restart_service", INVENTORY))["approval"]
            with pytest.raises(MCPError, match="No such tool") as unknown:
                await client.call_tool("approve", {"id": id})
            assert (unknown.value.code, unknown.value.data["status"]) == (-32602, "unknown_tool")
            assert (await ask(client, "restart_service", INVENTORY | {"approval": id}))["status"] == "invalid_arguments"
            assert (await ask(client, "restart_service", INVENTORY))["status"] == "awaiting_approval"
            assert (await ask(client, "service_status", INVENTORY))["result"]["status"] == "down"
            assert "inventory is healthy" in approve(id, "Stale lock", "lee", "sre").reply
            assert (await ask(client, "service_status", INVENTORY))["result"]["status"] == "healthy"

    asyncio.run(session())
    assert [(e["user"], e["approver"]) for e in State().audit_log() if e["event"] == "acted"] == [("dana", "lee")]


def test_the_server_goes_by_the_agent_s_name_and_version_whatever_the_facts():
    async def session():
        agent = Agent(Scripted([]), name="refunds", version="3.1")
        async with Client(server_for(agent, name="a", version="b", agent="c")) as client:
            return client.server_info.name, client.server_info.version

    assert asyncio.run(session()) == ("refunds", "3.1")
