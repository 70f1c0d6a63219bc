"""Hooks that supply conversations and a model to read them, and that pass lessons on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.session import Session

from . import hookspec

if TYPE_CHECKING:
    from openclaw_memory.workspace import Workspace


DISTILLING = "OPENCLAW_MEMORY_DISTILLING"
"""Set in the environment of a model's process. Its `session_end` queues nothing."""
OWN_PROMPT = "[openclaw-memory distiller]"
"""Starts what the distiller sends. A conversation that holds it is neither recorded nor learned from."""
SAID = " It said: "
"""What follows this in an error is a model's own text, which must not reach the agent's prompt."""


class Turn(Struct, frozen=True):
    """One message on a conversation's live branch. Leave out text that the host or a hook injected."""

    role: Literal["user", "assistant", "tool", "automatic", "reset"]
    """`tool` is a tool's result. `automatic` is a prompt that no person wrote (a heartbeat, a cron run, a subagent's
    report): neither it nor the answer to it teaches. `reset` starts a new conversation under the same id."""
    text: str = ""
    """Needed for `user` and `assistant` only."""
    at: float | None = None
    id: str = ""
    """The host's id of the message, if it survives a rewrite of the file. A turn is known by its id and its text."""
    speaker: Session | None = None
    """Who wrote a `user` turn, when that is not simply the conversation's `session`."""
    tool: str = ""
    params: dict[str, Any] = {}
    """For a `tool` turn, the call in OpenClaw's terms. With none, the result counts as outside content."""
    failed: bool | None = None
    result: str = ""
    """For a `tool` turn, these two are as in `post_tool`. Only the error of a failed command is kept."""


class Conversation(Struct, frozen=True):
    id: str
    """`host:id`, the same whether it was listed or opened by its path, and after its file is renamed."""
    session: Session
    """Its `id` is the one that the host gives to `session_end`."""
    updated: float
    """The time of its last activity. It is read again whenever this changes."""
    turns: Callable[[], Iterator[Turn]]
    """Streams all of it, oldest first. The distiller remembers which turns it has read."""
    title: str = ""


class ModelRequest(Struct, frozen=True):
    """One completion, with no tools."""

    system: str
    prompt: str
    schema: dict[str, Any]
    timeout: float = 120
    model: str | None = None
    """A model other than the host's default."""


def object_schema(**fields: object) -> dict[str, Any]:
    """The strict JSON schema of an object with these fields, for `ModelRequest.schema`."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


class Completion(Struct, frozen=True):
    text: str
    tokens: int = 0


class ModelUnavailable(Problem):
    """The model cannot be reached now. The work stays queued and has not failed."""


def without_models_words(message: str) -> str:
    """A model's failure, fit for the agent's prompt."""
    return message.partition(SAID)[0]


def shown_failure(message: str) -> str:
    """A model's failure as a person reads it. Code cuts messages at `SAID`, so it is translated only now."""
    lead = tr("It said:")
    return message.replace(SAID, f" {lead} ")


Model = Callable[[ModelRequest], Completion]

offered_model: ContextVar[Model | None] = ContextVar("offered_model", default=None)
"""The host's model, while `serve` handles a request from a host that offers one."""


@hookspec
def model(workspace: Workspace) -> Model | None:
    """Called when the distiller needs a model. Return a function that makes one completion, if you have one to offer.

    When the provider refuses, that function raises what `refusals.model_failure` gives.
    """


@hookspec
def complete(workspace: Workspace, request: ModelRequest) -> Completion | None:
    """Called by other work that needs a model, such as `core draft`. Returns a completion from the distiller's."""


@hookspec
def conversations(workspace: Workspace, since: float) -> list[Conversation] | None:
    """Called to find what to learn from or import. Return this workspace's conversations active at or after `since`.

    It must be cheap: read no turns here.
    """


@hookspec
def transcript(workspace: Workspace, path: Path, session: Session | None) -> Conversation | None:
    """Called with a file that a host or a person named. Return its conversation, or None if the format is not yours.

    `session` is what `session_end` got.
    """


@hookspec
def shared_instructions(workspace: Workspace) -> list[str] | None:
    """Called on every turn. Return one-line instructions accepted elsewhere, as in a fleet, to go with the lessons."""


@hookspec
def sends_digest(workspace: Workspace) -> bool | None:
    """Called before the inbox's weekly digest is sent. Return True if you send it instead."""
