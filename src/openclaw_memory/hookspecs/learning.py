"""Hooks that supply conversations and a model to read them."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ..errors import Problem
from . import hookspec

if TYPE_CHECKING:
    from ..workspace import Workspace


class ModelRequest(Struct, frozen=True):
    """One completion, with no tools."""

    system: str
    prompt: str
    schema: dict[str, Any]
    timeout: float = 120
    model: str | None = None
    """A model other than the host's default."""


class Completion(Struct, frozen=True):
    text: str
    tokens: int = 0


class ModelUnavailable(Problem):
    """The model cannot be reached now. The work stays queued and has not failed."""


Model = Callable[[ModelRequest], Completion]

offered_model: ContextVar[Model | None] = ContextVar("offered_model", default=None)
"""The host's model, while `serve` handles a request from a host that offers one."""


@hookspec
def model(workspace: Workspace) -> Model | None:
    """A model for the distiller, if this plugin has one for the workspace."""
