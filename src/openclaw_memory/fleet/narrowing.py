"""Moving what an agent remembers of servers out of its reach, once its role may no longer see them.

Its memory is first copied to the fleet folder, as a workspace that people can search. Then the plugins erase what
names a server, by the rules that they have for `forget`.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from openclaw_memory import fleet, hookspecs
from openclaw_memory.core import access, proposals, sources
from openclaw_memory.episodic import forgetting
from openclaw_memory.episodic.record import erasing
from openclaw_memory.episodic.record import settings as record
from openclaw_memory.features.backup.forgetting import InLostMemory
from openclaw_memory.features.wiki.narrowing import ClosedPages
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.system import files
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.workspace import STATE_DIR, Workspace

from . import member
from .screen import Screen

_OWN_FOLDERS = ("memory/", ".learnings/")
_OWN_NOTES = ("MEMORY.md", "TOOLS.md", "AGENTS.md", "USER.md", "SOUL.md", "IDENTITY.md", "HEARTBEAT.md", "BOOT.md")
_COPIED = (*_OWN_FOLDERS, *_OWN_NOTES, "LEARNED.md", f"{STATE_DIR}/{record.FOLDER}")
_NOT_DOCUMENTS = (".git", "node_modules", "site-packages", "__pycache__", STATE_DIR)
_LARGEST_DOCUMENT_BYTES = 2**20


class _AnyServer(Phrase):
    """It is in each text that the screen stops, and keeps the names that it met."""

    def __init__(self, screen: Screen) -> None:
        super().__init__("")
        self._screen = screen
        self.met: set[str] = set()

    def is_in(self, text: str) -> bool:
        stopped = {name for line in text.split("\n") for name in self._screen.stopped(line)}
        self.met |= stopped
        return bool(stopped)


def files_to_close(workspace: Workspace, screen: Screen) -> list[str]:
    """What we must not rewrite: the files of keys that its CORE.md names, and people's documents about servers."""
    root = workspace.root
    named = [workspace.path(place.path) for place in access.places(workspace) if place.exists]
    needed = (root / member.STANDARDS, workspace.log_dir)
    keys = [
        str(path)
        for path in named
        if path.is_file() or (path.is_relative_to(root) and not any(folder.is_relative_to(path) for folder in needed))
    ]
    documents = [note.path for note in _notes(workspace) if not _is_its_own(workspace, note)]
    documents += [path for path in _unlisted_files(workspace) if _is_worth_screening(_text(path), screen)]
    return keys + [path for path in documents if screen.would_mask(_text(path))]


def _is_worth_screening(text: str, screen: Screen) -> bool:
    """The screen is too slow for every file of a checkout."""
    folded = text.casefold()
    return "\0" not in text and any(name in folded for name in screen.hidden | screen.logins)


def _unlisted_files(workspace: Workspace) -> Iterator[str]:
    """What search passes over and a file tool does not: scripts, inventories, checkouts."""
    listing = sources.Listing(workspace, sources.declared(workspace), secret=[])
    passed_over = {file.path for file in listing.files}
    passed_over |= {str(workspace.core_file), str(workspace.settings_file), str(workspace.wiki_dir)}
    for parent, folders, names in os.walk(workspace.root):
        folders[:] = [name for name in folders if name not in _NOT_DOCUMENTS and f"{parent}/{name}" not in passed_over]
        for name in names:
            path = Path(parent, name)
            is_readable = path.is_file() and os.access(path, os.R_OK)
            if is_readable and str(path) not in passed_over and path.stat().st_size <= _LARGEST_DOCUMENT_BYTES:
                yield str(path)


def move_out(workspace: Workspace, screen: Screen, former: Path) -> Path | None:
    """Return where the memory as it was is kept, if any of it had to go. A repeated run finishes a killed one."""
    server = _AnyServer(screen)
    holding = [  # without the only copies of what they hold, which are closed to the agent
        holder
        for holder in forgetting.find(workspace, server)
        if not isinstance(holder, InLostMemory) and not holder.place.startswith(str(former))
    ]
    erasures = dict.fromkeys(holder.erase for holder in holding if holder.erase)
    notes = [Path(note.path) for note in _notes(workspace) if _is_its_own(workspace, note)]
    notes = [path for path in notes if server.is_in(_text(path))]
    pages = ClosedPages(workspace)
    copy = _copy(workspace, former) if erasures or notes or pages.files() else None
    if copy:
        pages.move_files(copy)
    pages.forget_texts()
    for name in sorted(server.met | screen.hidden):  # the host's transcripts still hold them
        erasing.withhold(workspace, Phrase(name))
    with fleet.inbox.staying_shared(workspace, screen.passes):
        for erase in erasures:
            erase()
    for path in notes:
        lines = path.read_bytes().decode(errors="surrogateescape").split("\n")
        files.write_bytes(path, "\n".join(map(screen.mask, lines)).encode(errors="surrogateescape"))
    with proposals.changing(workspace) as shelf:
        shelf.proposals = [
            proposal for proposal in shelf.proposals if screen.passes(f"{proposal.new}\n{proposal.quote}")
        ]
    workspace.hooks.strict(hookspecs.forgetting.text_erased, workspace)
    return copy


def _notes(workspace: Workspace) -> list[sources.File]:
    listing = sources.Listing(workspace, sources.declared(workspace), sources.secrets(workspace))
    delivered = f"{member.STANDARDS}/"
    return [
        file
        for file in listing.files
        if file.source.name in ("notes", "standards") and not file.shown.startswith(delivered)
    ]


def _is_its_own(workspace: Workspace, note: sources.File) -> bool:
    """A note that the agent keeps, and not through a link that others share."""
    is_inside = Path(os.path.realpath(note.path)).is_relative_to(workspace.root)
    return is_inside and (note.shown in _OWN_NOTES or note.shown.startswith(_OWN_FOLDERS))


def _text(path: str | Path) -> str:
    return Path(path).read_bytes().decode(errors="replace")


def _copy(workspace: Workspace, former: Path) -> Path:
    copy = Path(tempfile.mkdtemp(prefix=f"{workspace.now():%Y-%m-%d}-", dir=former))
    (copy / STATE_DIR).mkdir()
    for name in _COPIED:
        path = workspace.root / name
        if path.is_dir():
            shutil.copytree(path, copy / name, ignore_dangling_symlinks=True)
        elif path.exists():
            shutil.copy2(path, copy / name)
    workspace.database.sql("VACUUM INTO ?", str(copy / STATE_DIR / "state.db"))
    workspace.state.sql("VACUUM INTO ?", str(copy / STATE_DIR / "hooks.db"))
    return copy


def holders(workspace: Workspace, former: Path, phrase: Phrase) -> Iterator[Holder]:
    """`forget` reaches what was moved out, too."""
    for path in sorted(former.glob("*")):
        is_held = False
        if path.is_dir():
            with closing(Workspace(path, workspace.hooks, workspace.clock)) as copy:
                is_held = any(holder.erase for holder in forgetting.find(copy, phrase))
        if is_held or _files_holding(path, phrase):
            yield Holder(str(path), erase=partial(_forget, workspace, path, phrase))


def _files_holding(path: Path, phrase: Phrase) -> list[Path]:
    paths = path.rglob("*.md") if path.is_dir() else [path]
    return [file for file in paths if phrase.is_in(_text(file))]


def _forget(workspace: Workspace, path: Path, phrase: Phrase) -> None:
    if path.is_dir():
        with closing(Workspace(path, workspace.hooks, workspace.clock)) as copy:
            for erase in dict.fromkeys(holder.erase for holder in forgetting.find(copy, phrase) if holder.erase):
                erase()
        shutil.rmtree(path / STATE_DIR / "index", ignore_errors=True)
    for file in _files_holding(path, phrase):
        files.write_text(file, "\n".join(line for line in _text(file).split("\n") if not phrase.is_in(line)))
