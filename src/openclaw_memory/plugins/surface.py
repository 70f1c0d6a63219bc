"""What a host registers for us: the agent's tools and the slash commands."""

from typing import Any

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.language import tr

from .caller import Hooks


def describe_surface(hooks: Hooks) -> dict[str, list[dict[str, Any]]]:
    """The agent's tools, with their JSON schemas, and the slash commands, for a host to register."""
    tools = [_describe_tool(tool) for tool in hooks.collect(hookspecs.agent.tools)]
    descriptions: dict[str, str] = {}
    for command in hooks.collect(hookspecs.agent.commands):
        name, _, subcommand = command.name.partition(" ")
        descriptions[name] = tr("Show and manage the agent's memory") if subcommand else command.description
    commands = [{"name": name, "description": description} for name, description in descriptions.items()]
    return {"tools": tools, "commands": commands}


def _describe_tool(tool: hookspecs.agent.Tool) -> dict[str, Any]:
    _, schemas = msgspec.json.schema_components([tool.params])
    schema = schemas[tool.params.__name__]
    schema.pop("title", None)
    return {"name": tool.name, "description": tool.description, "parameters": schema}
