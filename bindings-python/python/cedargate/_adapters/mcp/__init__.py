"""The adapter for MCP servers."""
