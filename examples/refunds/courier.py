"""Stands for a courier's own MCP server. It knows nothing of `course`."""

from mcp.server import MCPServer

server = MCPServer("courier")
PARCELS = {1001: "delivered on 12 May", 1002: "at the depot in Leeds", 2001: "out for delivery"}


@server.tool()
def track(order_id: int) -> str:
    """Say where the parcel of an order is."""
    return PARCELS.get(order_id, "not handed over yet")


@server.tool()
def cancel_delivery(order_id: int) -> str:
    """Send a parcel back to the shop."""
    return f"The delivery of {order_id} is cancelled."


if __name__ == "__main__":
    server.run()
