"""People's own sign-ins to MCP servers."""
