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
    facts: tuple[FactKind, ...] = ("name", "role")
    online_minutes: Annotated[int, Meta(ge=0)] = 60
    timeout: Annotated[float, Meta(gt=0, le=120)] = 5
    quiz: bool | Literal["daily"] = True


class GuardianSettings(Struct, frozen=True):
    jobs: tuple[HostJob, ...] = ()
    adopt_new: bool = False


class OpenProjectSettings(Struct, frozen=True):
    url: _Url
    project: str | int
    token_file: SharedKeyFile
    type: int | None = None
    closed_status: int | None = None


class AlertSettings(Struct, frozen=True):
    webhook: _Url | None = None
    openproject: OpenProjectSettings | None = None


def health_settings(workspace: Workspace) -> HealthSettings:
    return workspace.section("health", HealthSettings)


def alert_settings(workspace: Workspace) -> AlertSettings:
    return workspace.section("alerts", AlertSettings)
