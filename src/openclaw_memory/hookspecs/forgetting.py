"""Hooks for erasing a text from everything that we wrote."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from . import hookspec

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase
    from openclaw_memory.workspace import Workspace

    from .learning import Conversation, Turn


class Holder(Struct, frozen=True):
    """Something that holds a text which a person wants forgotten."""

    place: str
    """Where it is, for the person to see: "bookmark 7"."""
    text: str = ""
    """What would go, for the person to see."""
    erase: Callable[[], object] | None = None
    """None for what is not ours to change. One function may serve many holders, and is then called once."""


@hookspec
def holders(workspace: Workspace, phrase: Phrase) -> list[Holder] | None:
    """Called by `forget`. Return all that you keep for which `phrase.is_in(text)`.

    Change nothing: the person is asked first. It is also called with a copy unpacked from the backup, so reach your
    data only through this `workspace`.
    """


@hookspec
def quotes(workspace: Workspace, phrase: Phrase) -> list[Holder] | None:
    """Called by `log redact`. Return those holders that only quote what was said or run; they are erased unasked."""


@hookspec
def erasing(workspace: Workspace, erasure: Callable[[Workspace], object]) -> None:
    """Called before text is erased other than by `forget`. Run `erasure` on any copy of the workspace that you keep."""


@hookspec
def text_erased(workspace: Workspace) -> None:
    """Called after text was erased from memory. Drop whatever was derived from it, such as an index or a report."""


@hookspec
def withheld(workspace: Workspace, conversation: Conversation) -> Callable[[Turn], bool] | None:
    """Called before a host's transcript is read. Return a test that is true for the turns a person has had erased."""
