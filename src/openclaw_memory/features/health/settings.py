"""The `health`, `guardian` and `alerts` sections of the settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from openclaw_memory.hookspecs.hosts import HostJob
from openclaw_memory.system.keyfiles import SharedKeyFile
from openclaw_memory.workspace import Workspace

FactKind = Literal["name", "role", "rules", "servers", "services", "tokens"]
_Url = Annotated[str, Meta(pattern=r"^https?://\S+$")]


class HealthSettings(Struct, frozen=True):
    files: tuple[str, ...] | None = None
    """Files that must exist. By default each of the usual six, once it has existed."""
    facts: tuple[FactKind, ...] = ("name", "role")
    """The kinds of fact that CORE.md must have; also `rules`, `servers`, `services` and `tokens`."""
    online_minutes: Annotated[int, Meta(ge=0)] = 60
    """Between scheduled online checks; `0` is never."""
    timeout: Annotated[float, Meta(gt=0, le=120)] = 5
    """Seconds for a service's DNS lookup, and again for its answer."""
    quiz: bool | Literal["daily"] = True
    """Ask a heartbeat when a quiz is due. `daily` makes it due each day and asks chats too; `false` never asks."""


class GuardianSettings(Struct, frozen=True):
    jobs: tuple[HostJob, ...] = ()
    """The jobs to keep, each with `key`, `name` and the host's own `spec`. `guardian adopt` writes them."""
    adopt_new: bool = False
    """Record new and changed jobs on every `tick`."""


class OpenProjectSettings(Struct, frozen=True):
    url: _Url
    """Its address."""
    project: str | int
    """The project's id."""
    token_file: SharedKeyFile
    """A file that holds only the API key."""
    type: int | None = None
    """The id of the work package's type."""
    closed_status: int | None = None
    """The id of its status once the fault clears."""


class AlertSettings(Struct, frozen=True):
    webhook: _Url | None = None
    """A URL that gets each alert."""
    openproject: OpenProjectSettings | None = None
    """An OpenProject that gets a work package for each alert."""


def health_settings(workspace: Workspace) -> HealthSettings:
    return workspace.section("health", HealthSettings)


def alert_settings(workspace: Workspace) -> AlertSettings:
    return workspace.section("alerts", AlertSettings)
