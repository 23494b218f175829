"""Agents for other programs to call: over HTTP, and as MCP tools."""
