"""MCP servers as tools, through the official SDK (the `mcp` extra)."""

from kaopu.tools.mcp.servers import McpServers

__all__ = ["McpServers"]
