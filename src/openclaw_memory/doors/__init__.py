"""The ways in: the command line, `serve`, `hook` and MCP. Each parses, calls and prints."""
