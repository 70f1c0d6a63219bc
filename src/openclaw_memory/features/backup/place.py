"""Where a workspace's backup is, and whether the workspace still has what was copied. Light enough for a turn."""

import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from openclaw_memory import language
from openclaw_memory.errors import FAILURES
from openclaw_memory.language import tr
from openclaw_memory.system import files, registry
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import STATE_DIR, Workspace

MARK = "backup-mark"
"""A file in the state, and a value in `state.db`. Without the one that the backup knows, the state is a new one."""


class About(Struct, frozen=True):
    """What can be known of a backup without opening it."""

    workspace: str
    mark: str
    at: float
    """When the last change was copied."""
    lost_at: float | None = None
    """Set while it holds something that the workspace has lost: when that was last seen whole."""
    lost_state: bool = False
    """That includes the state, and so what is known to be forgotten."""
    language: str = "en"
    """The workspace's, for when its settings are among what is lost."""


def own(workspace: Workspace) -> Path:
    """A workspace that has moved takes its backup along."""
    root = workspace.root
    folder = registry.backups() / f"{root.name[:40]}-{digest(str(root))[:8]}"
    if not folder.exists():
        _move_here(folder, mark_in(root))
    return folder


def _move_here(folder: Path, mark: str) -> None:
    """Rename the backup with this mark, unless its workspace still has the mark: then that was copied, not moved."""
    if not mark:
        return
    for other, known in everyones().items():
        if known.mark == mark and mark_in(Path(known.workspace)) != mark:
            with suppress(FileNotFoundError):  # another process was first
                other.rename(folder)
            return


def everyones() -> dict[Path, About]:
    top = registry.backups()
    folders = sorted(top.iterdir()) if top.is_dir() else []
    return {folder: known for folder in folders if (known := about(folder))}


def about(folder: Path) -> About | None:
    """None also when the file is damaged: the next backup writes it again."""
    try:
        return msgspec.json.decode(files.reread_text(folder / "about.json") or "", type=About)
    except (*FAILURES, msgspec.MsgspecError):
        return None


def describe(folder: Path, known: About) -> None:
    files.write_text(folder / "about.json", msgspec.json.format(msgspec.json.encode(known)).decode() + "\n")
    os.chmod(folder / "about.json", 0o600)


def create(folder: Path) -> None:
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)


def mark_in(root: Path) -> str:
    with suppress(*FAILURES):
        return (files.reread_text(root / STATE_DIR / MARK) or "").strip()
    return ""


def is_a_copy(workspace: Workspace) -> bool:
    """Whether this is a backup itself, unpacked for a moment."""
    return workspace.root.is_relative_to(registry.backups())


def lost_at(workspace: Workspace, *, of_the_state: bool = False) -> float | None:
    """When memory that is now lost was last whole, or None if none is known to be lost."""
    known = about(own(workspace))
    if known is None:
        return None
    if known.mark != mark_in(workspace.root):
        return known.at
    if of_the_state and not known.lost_state:
        return None
    return known.lost_at


def language_of(workspace: Workspace) -> str:
    known = about(own(workspace))
    if known and not workspace.settings_file.exists():
        return known.language
    return workspace.settings.language


def speaking(workspace: Workspace) -> AbstractContextManager[None]:
    """Like `Workspace.speaking`, but it still knows the language when the settings are lost."""
    return language.speaking(language_of(workspace))


def lost_message(workspace: Workspace) -> str:
    with speaking(workspace):
        return tr(
            "This workspace has lost memory that its backup holds. "
            "`openclaw-memory backup restore` shows what it puts back."
        )


def say_if_lost(workspace: Workspace) -> None:
    is_lost = lost_at(workspace) is not None
    workspace.state.fault("lost memory", lost_message(workspace) if is_lost else None)
