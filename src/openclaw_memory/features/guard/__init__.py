"""The guard on tool calls and replies."""
