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
    """For the agent: why it was stopped, and what to do instead."""


class Note(TypedDict):
    note: str
    """The model reads it together with a tool's result."""


class Injection(TypedDict):
    system: str
    """For the system prompt. It stays the same between turns, which keeps the model's cache."""
    turn: str
    """Goes with the user's message."""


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
    """A tool for the agent, in every host. If it stores people's text, also implement `forgetting.holders`.

    class Params(msgspec.Struct):
        city: str

    Tool("weather", "Today's weather in a city.", Params, lambda workspace, session, params: look_up(params.city))
    """

    name: str
    description: str
    """The model decides by this when to call it."""
    params: type[Struct]
    """Its fields are the tool's JSON schema."""
    run: Callable[[Workspace, Session, Any], str]
    """Gets a checked instance of `params`, and returns the text for the model. To refuse, raise `Problem`."""
    private: bool = True
    """Refused in untrusted sessions. A tool that is not private asks `audience` itself."""
    members: bool = False
    """Members may call it, though it is private. `run` must then show each only what is theirs or open to them:
    `audience.rights(workspace, session).member` names the member, and is empty in a trusted session."""


class Command(Struct, frozen=True):
    """A slash command. `memory inbox` is a subcommand of `/memory`; `run` gets the rest of the line."""

    name: str
    description: str
    """Shown to people as it is, so pass it through `tr`."""
    run: Callable[[Workspace, Session, str], str]
    """Returns the reply for the chat."""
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


class Protected(Struct, frozen=True):
    """A file or a folder for the guard to keep from the agent."""

    path: str
    rule: Literal["read-only", "stays", "secret"]
    """`stays` may be edited but not moved or deleted; `secret` may not even be read, by any session."""
    reason: str
    """What the agent is told when it is stopped. The guard translates it then, so mark it with `tr_later`."""
    holds_keys: bool = False
    """Never indexed or quoted, whatever its rule."""
    part: Callable[[str], object] | None = None
    """With `read-only`: from the file's text to the part that must stay the same. The rest may be edited."""


# A turn, in order. The host waits for each of these, so use no network. One that raises is skipped and is a fault.


@hookspec
def bootstrap_inject(
    workspace: Workspace, session: Session, prompt: str, budget: int | None, delivered: list[str], standing: bool
) -> list[Piece] | Injection | None:
    """Called before each turn. Return the `Piece`s to add to its prompt; a plain `Injection` counts as private ones.

    `prompt` is the user's message. `budget` is how many characters the host takes from all plugins together, and
    `delivered` names the workspace's files that the host shows the model itself.
    With `standing` there is no turn: only `system` text is used, for a host that keeps it.
    """


@hookspec
def pre_tool(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> Verdict | None:
    """Called before each tool call. Return a `block` verdict to stop it; no other plugin's `allow` overrules that.

    In every host, tools have OpenClaw's names and parameters: a shell command is `exec` with `{"command": ...}`.
    """


@hookspec
def post_tool(
    workspace: Workspace, session: Session, tool: str, params: dict[str, Any], result: str, failed: bool | None
) -> Note | None:
    """Called after a tool call has run. Return a `Note` to add to its result.

    `failed` is None if the host does not say.
    """


@hookspec
def pre_reply(workspace: Workspace, session: Session, text: str) -> Verdict | None:
    """Called before a reply is sent. Return a `block` verdict to object to it."""


@hookspec
def turn_end(workspace: Workspace, session: Session, reply: str | None) -> None:
    """Called when the agent has finished a turn. `reply` is what went out, if that is not the last `pre_reply` text."""


@hookspec
def session_end(workspace: Workspace, session: Session, reason: str | None, transcript: str | None) -> None:
    """Called when a conversation ends or the host stops. Queue any work for a job: hosts allow very little time.

    After a `reason` in `CONTINUES` the conversation goes on. `transcript` is the path of the host's file.
    """


# What a plugin adds.


@hookspec
def tools() -> list[Tool] | None:
    """Called when a host asks which tools there are, and at each call of one. Return your `Tool`s."""


@hookspec
def commands() -> list[Command] | None:
    """Called when a host asks which slash commands there are, and at each use of one. Return your `Command`s."""


@hookspec
def cli() -> dict[str, str] | None:
    """Called when the command line starts. Return `{name: "module:attribute"}` for each of your click commands.

    A module is imported only when its command is run. `plugins.commandline` has what such commands share.
    """


@hookspec
def settings() -> dict[str, type[Struct]] | None:
    """Called when `openclaw-memory.yaml` is checked. Return `{name: struct}` for each of your sections in it.

    Every field needs a default. Read the values with `workspace.section(name, struct)`.
    """


@hookspec
def jobs(workspace: Workspace) -> list[Job] | None:
    """Called at each `tick`. Return all your `Job`s; those that are due are then run."""


@hookspec
def protected(workspace: Workspace) -> list[Protected] | None:
    """Called when the guard judges a call and when files are listed for search. Return what the agent must leave be."""


# Questions and news that pass between features.


@hookspec
def changed_files(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> list[str] | None:
    """Called for a tool call, to write the log's Change entry. Return the files that it writes, moves or deletes."""


@hookspec
def reads_outside(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> bool | None:
    """Called for a tool call, to decide whether what follows it may be learned from.

    Return True if it brings in text from the web, mail or anyone else. Any plugin's True wins.
    """


@hookspec
def core_changed(workspace: Workspace, by: str) -> None:
    """Called after a CORE.md was approved in place of an earlier one. `by` is who approved it."""


@hookspec
def proposal_home(workspace: Workspace, proposal: Change) -> Home | None:
    """Called when a proposal is shown or approved. Return a `Home` if you write this CORE.md from other files."""
