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
    text: str = ""
    """What would go, for the person to see."""
    erase: Callable[[], object] | None = None
    """None for what is not ours to change. One function may serve many holders, and is then called once."""


@hookspec
def holders(workspace: Workspace, phrase: Phrase) -> list[Holder] | None:
    """What this plugin keeps that holds the phrase. Change nothing here: the person is asked first."""


@hookspec
def quotes(workspace: Workspace, phrase: Phrase) -> list[Holder] | None:
    """Those of your holders that only quote what was said or run. `log redact` erases them without asking."""


@hookspec
def erasing(workspace: Workspace, erasure: Callable[[Workspace], object]) -> None:
    """Text is about to be erased, and not by `forget`. Run the erasure on any copy of the workspace that you keep."""


@hookspec
def text_erased(workspace: Workspace) -> None:
    """Text was erased from memory. Drop whatever was derived from it, such as an index or a report."""


@hookspec
def withheld(workspace: Workspace, conversation: Conversation) -> Callable[[Turn], bool] | None:
    """A test for the turns of a host's transcript that a person has had erased, which must not be imported."""
