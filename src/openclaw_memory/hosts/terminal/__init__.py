"""Claude Code and Grok Build: the hosts that run a command for each hook."""
