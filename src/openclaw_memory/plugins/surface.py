"""What a host registers for us: the agent's tools and the slash commands."""

from typing import Any

import msgspec

from openclaw_memory import hookspecs

from .caller import Hooks


def describe_surface(hooks: Hooks) -> dict[str, list[dict[str, Any]]]:
    """The agent's tools, with their JSON schemas, and the slash commands, for a host to register."""
    tools = []
    for tool in hooks.collect(hookspecs.agent.tools):
        _, schemas = msgspec.json.schema_components([tool.params])
        schema = {key: value for key, value in schemas[tool.params.__name__].items() if key != "title"}
        tools.append({"name": tool.name, "description": tool.description, "parameters": schema})
    commands: dict[str, str] = {}
    for command in hooks.collect(hookspecs.agent.commands):
        name, _, sub = command.name.partition(" ")
        commands[name] = "Show and manage the agent's memory" if sub else command.description
    return {"tools": tools, "commands": [{"name": name, "description": text} for name, text in commands.items()]}
