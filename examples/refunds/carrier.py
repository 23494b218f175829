"""An MCP server that stands in for a carrier's tracking service."""

from mcp.server import MCPServer

PARCELS = {"P100": "Delivered, and signed for.", "P200": "At the depot. It will arrive tomorrow."}

server = MCPServer("carrier")


@server.tool(structured_output=False)
def track(parcel: str) -> str:
    """Where a parcel is, by its number."""
    return PARCELS.get(parcel.upper(), "No parcel has that number.")


if __name__ == "__main__":
    server.run()
