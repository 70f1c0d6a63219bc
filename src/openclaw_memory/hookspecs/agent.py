"""Hooks around an agent's turn, and what a plugin adds for agents and people to call."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict

from msgspec import Struct

from . import hookspec

if TYPE_CHECKING:
    from openclaw_memory.session import Session
    from openclaw_memory.workspace import Workspace

CONTINUES = ("shutdown", "restart", "compaction")
"""The reasons for `session_end` after which the same conversation goes on."""


class Verdict(TypedDict):
    verdict: Literal["allow", "block"]
    reason: str


class Note(TypedDict):
    note: str


class Injection(TypedDict):
    system: str
    turn: str


class Piece(Struct, frozen=True):
    """Text for the prompt. Under a size limit it is dropped whole, or its `items` are, from the last one."""

    label: str
    """What to call it when saying that it was left out: "lessons"."""
    text: str
    items: tuple[str, ...] = ()
    """Lines that follow `text`, most important first."""
    slot: Literal["system", "turn"] = "system"
    """`system` must stay byte-identical until a file changes; `turn` is for this prompt alone."""
    priority: int = 50
    """Lower comes first and is dropped last. 0 is never dropped; notices are 10, lessons 30 and recall 60."""
    private: bool = True
    """Reaches trusted sessions only."""


class Tool(Struct, frozen=True):
    """A tool for the agent. `run` gets an instance of `params`, which is also the tool's JSON schema."""

    name: str
    description: str
    params: type[Struct]
    run: Callable[[Workspace, Session, Any], str]
    private: bool = True
    """Refused in untrusted sessions. A tool that is not private asks `audience` itself."""
    members: bool = False
    """Members may call it, though it is private."""


class Command(Struct, frozen=True):
    """A slash command. `memory inbox` is a subcommand of `/memory`; `run` gets the rest of the line."""

    name: str
    description: str
    run: Callable[[Workspace, Session, str], str]
    access: Literal["owner", "trusted", "members", "anyone"] = "owner"
    """`owner` also needs a trusted session, since others may read the reply. `members` is `trusted` and members."""


class Job(Struct, frozen=True):
    """Background work for `tick`. `run` returns a line on what it did, or None when there was nothing to do."""

    name: str
    every: float
    """Seconds between successful runs; 0 is every tick."""
    run: Callable[[Workspace], str | None]


class Change(Protocol):
    """What a proposal asks for. `core.proposals.Proposal` describes the fields."""

    number: int
    key: str
    value: str
    name: str
    old: str
    new: str
    title: str
    scope: str
    source: str
    colleague: str


class Home(Struct, frozen=True):
    """Where a proposal is carried out, if not in this workspace's CORE.md."""

    about: str
    """For the person who is asked: what it changes, whom that reaches and who approves."""
    objection: Callable[[str], str | None]
    """Why this person cannot approve it; None if they can."""
    carry_out: Callable[[str], str]
    """Does it in this person's name, and says what happened. It may be slow."""


@hookspec
def bootstrap_inject(
    workspace: Workspace, session: Session, prompt: str, budget: int | None, delivered: list[str], standing: bool
) -> list[Piece] | Injection | None:
    """Text for this turn's prompt. A plain `{"system": ..., "turn": ...}` counts as private pieces.

    With `standing` there is no turn: only `system` text is used, for a host that keeps it.
    """


@hookspec
def pre_tool(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> Verdict | None:
    """Judge a tool call. Any plugin's `block` wins."""


@hookspec
def post_tool(
    workspace: Workspace, session: Session, tool: str, params: dict[str, Any], result: str, failed: bool | None
) -> Note | None:
    """See the result of a call that ran. `failed` is None if the host does not say. A note is added to the result."""


@hookspec
def pre_reply(workspace: Workspace, session: Session, text: str) -> Verdict | None:
    """Judge a reply before it is sent."""


@hookspec
def turn_end(workspace: Workspace, session: Session, reply: str | None) -> None:
    """The agent has finished a turn. `reply` is what went out, if that is not the last `pre_reply` text."""


@hookspec
def session_end(workspace: Workspace, session: Session, reason: str | None, transcript: str | None) -> None:
    """A conversation ended or the host is stopping. Enqueue and return: hosts allow very little time."""


@hookspec
def changed_files(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> list[str] | None:
    """The files that a tool call writes, moves or deletes, for the log's Change entry."""


@hookspec
def reads_outside(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> bool | None:
    """Whether a tool call brings in text from the web, mail or anyone else. Any plugin's True wins."""


@hookspec
def core_changed(workspace: Workspace, by: str) -> None:
    """Someone approved a CORE.md that replaces an earlier one."""


@hookspec
def proposal_home(workspace: Workspace, proposal: Change) -> Home | None:
    """For a plugin that writes this workspace's CORE.md from other files: where a proposal belongs."""


@hookspec
def tools() -> list[Tool] | None:
    """Tools for the agent."""


@hookspec
def commands() -> list[Command] | None:
    """Slash commands."""


@hookspec
def cli() -> dict[str, str] | None:
    """Command-line commands: a name and the `module:attribute` of its click command, imported when it is run."""


@hookspec
def settings() -> dict[str, type[Struct]] | None:
    """Sections of `openclaw-memory.yaml`, each a struct whose fields all have defaults."""


@hookspec
def jobs(workspace: Workspace) -> list[Job] | None:
    """Work for `tick`."""


@hookspec
def protected(workspace: Workspace) -> list[Protected] | None:
    """Files and folders for the guard to keep from the agent."""


class Protected(Struct, frozen=True):
    path: str
    rule: Literal["read-only", "stays", "secret"]
    """`stays` may be edited but not moved or deleted; `secret` may not even be read, by any session."""
    reason: str
    holds_keys: bool = False
    """Never indexed or quoted, whatever its rule."""
    part: Callable[[str], object] | None = None
    """With `read-only`: from the file's text to the part that must stay the same. The rest may be edited."""
