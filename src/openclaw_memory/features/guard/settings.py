"""The `guard` section of the settings."""

import re
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.text.addresses import parse_address
from openclaw_memory.workspace import Workspace


class Rule(Struct, frozen=True):
    """A house rule."""

    pattern: str
    """A regular expression, searched without regard to case in the call's text parameters."""
    message: str
    """What the agent is told. It is withheld in untrusted chats."""
    action: Literal["deny", "remind"] = "deny"
    """`remind` blocks once in a conversation."""
    tools: tuple[str, ...] = ()
    """The tools that it applies to, by OpenClaw's names; by default all."""

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern)
        except re.error as error:
            cause = tr(
                "the pattern `{pattern}` is not a regular expression ({error})", pattern=self.pattern, error=error
            )
            raise ValueError(cause) from None


class GuardSettings(Struct, frozen=True):
    mode: Literal["block", "warn"] = "block"
    """`warn` lets calls through, records them and tells the agent on its next turn. Private memory stays closed."""
    allow: tuple[str, ...] = ()
    """Addresses that are always known."""
    rules: tuple[Rule, ...] = ()
    """A list of house rules."""
    rules_file: str = ""
    """A JSON list of more rules, whose patterns the agent is never shown. A fleet sets it."""

    def __post_init__(self) -> None:
        for text in self.allow:
            if parse_address(text) is None:
                raise ValueError(tr("`{text}` is not an IP address", text=text))


def settings_of(workspace: Workspace) -> GuardSettings:
    return workspace.section("guard", GuardSettings)


def rules_of(workspace: Workspace) -> Iterator[Rule]:
    """The settings' own come first, so they hold when the file cannot be read."""
    settings = settings_of(workspace)
    yield from settings.rules
    if settings.rules_file:
        text = files.reread_text(workspace.path(settings.rules_file))
        if text is None:
            raise Problem(
                tr("{path} is missing; restore it, or in a fleet run `fleet apply`.", path=settings.rules_file)
            )
        yield from msgspec.json.decode(text, type=list[Rule])
