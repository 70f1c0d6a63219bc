"""The `guard` section of the settings."""

import re
from typing import Literal

from msgspec import Struct

from openclaw_memory.text.addresses import parse_address
from openclaw_memory.workspace import Workspace


class Rule(Struct, frozen=True):
    """A house rule."""

    pattern: str
    message: str
    action: Literal["deny", "remind"] = "deny"
    tools: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern)
        except re.error as error:
            raise ValueError(f"the pattern `{self.pattern}` is not a regular expression ({error})") from None


class GuardSettings(Struct, frozen=True):
    mode: Literal["block", "warn"] = "block"
    allow: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()

    def __post_init__(self) -> None:
        for text in self.allow:
            if parse_address(text) is None:
                raise ValueError(f"`{text}` is not an IP address")


def settings_of(workspace: Workspace) -> GuardSettings:
    return workspace.section("guard", GuardSettings)
