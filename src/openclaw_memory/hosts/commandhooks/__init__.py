"""Hosts that run a command for each hook: Claude Code and Grok Build."""
