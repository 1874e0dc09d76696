"""Somebody else's server, written with the SDK alone. Given a port, it serves HTTP on this machine."""

import os
import sys

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel

shop = MCPServer("shop", log_level="CRITICAL")


class Line(BaseModel):
    sku: str
    count: int = 1


@shop.tool(annotations=ToolAnnotations(read_only_hint=True))
def order(lines: list[Line], gift: Line | None = None, rush: bool = False) -> dict[str, int]:
    """Place an order."""
    return {"items": sum(line.count for line in lines)}


@shop.tool(name="stock.look-up")
def look_up(sku: str) -> list[str]:
    if sku == "none":
        raise ToolError("No such item.")
    return [sku, "12"]


@shop.tool()
def photo():
    return ["A kettle.", Image(data=b"\x89PNG", format="png")]


@shop.tool()
def report() -> CallToolResult:
    return CallToolResult(content=[TextContent(text="Stale since noon.")], structured_content={"sold": 3})


@shop.tool()
def setting(name: str) -> str:
    return os.environ.get(name, "unset")


@shop.tool()
def pid() -> int:
    return os.getpid()


@shop.tool()
async def hang() -> None:
    await anyio.sleep_forever()


@shop.tool()
def die() -> None:
    os._exit(1)


if __name__ == "__main__":
    shop.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1])) if sys.argv[1:] else shop.run()
