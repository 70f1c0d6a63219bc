"""The approved CORE.md, which is the only one ever delivered, and its earlier versions."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from openclaw_memory import core, hookspecs
from openclaw_memory.errors import FAILURES, Problem
from openclaw_memory.language import tr
from openclaw_memory.system import files, resources
from openclaw_memory.text import markdown
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from .model import MAX_BYTES, Core, Section

_FOLDER = "core-v1"
_VERSION_DIGITS = 5  # 00012-2027-01-04-0930.md
_PARSER = resources.stamp(
    "core/parser.py",
    "core/outline.py",
    "core/facts.py",
    "core/model.py",
    "text/secrets",
    "text/secrets/__init__.py",
    "text/frontmatter.py",
    "text/literals.py",
)


def approved_file(workspace: Workspace) -> Path:
    return files.inside(workspace.state_dir, _FOLDER, "approved.md")


def approved_text(workspace: Workspace) -> str | None:
    """None before the first approval. A copy that is damaged, cut short or gone is first mended."""
    text = _readable(approved_file(workspace))
    if text and text == _readable(workspace.core_file):
        return text
    return _mended(workspace, text)


def _readable(path: Path) -> str | None:
    try:
        return files.reread_text(path, MAX_BYTES)
    except FAILURES:
        return None


def _mended(workspace: Workspace, text: str | None) -> str | None:
    """Only the newest version may stand in: an older one could open what has since been made private."""
    path = approved_file(workspace)
    recent = versions(workspace)[-2:]
    if text and text in map(_readable, recent):
        return text  # the one before the newest, while an approval is under way
    newest = _readable(recent[-1]) if recent else None
    if not newest or (text and text.startswith(newest)):
        if text is None and path.exists():
            raise Problem(
                tr("{path} is damaged; check CORE.md and run `core approve`, or run `backup restore`.", path=path)
            )
        return text
    with suppress(*FAILURES), workspace.lock("core", wait=False):  # otherwise the next reader mends the file
        if versions(workspace)[-2:] == recent and _readable(path) == text:
            if text:
                files.write_text(_next_name(workspace, "undone"), text)
            files.write_text(path, files.read_exact(recent[-1]) or newest)
            message = tr("The approved CORE.md was damaged, and was mended from {path}.", path=recent[-1])
            workspace.state.fault("once:core", message)
    return newest


def _earlier_text(workspace: Workspace) -> str | None:
    """The approved text, or None if it is damaged: that must not block the approval which repairs it."""
    try:
        return approved_text(workspace)
    except Problem:
        return None


def earlier(workspace: Workspace) -> Core:
    """The approved facts, or none if they cannot be read."""
    try:
        return approved(workspace)
    except Problem:
        return Core()


def marking(workspace: Workspace) -> Core:
    """The sections of the approved CORE.md and of a waiting edit, for telling what must stay closed.

    What a person marks as private is closed at once, without an approval. Never deliver these.
    """
    known = earlier(workspace)
    text = _readable(workspace.core_file)
    if text and known.sections and text == _earlier_text(workspace):
        return known
    if text is not None:
        with suppress(Problem):
            return Core(known.sections + _parsed(workspace, text, "core waiting").sections)
    if known.sections or not workspace.core_file.is_file():
        return known
    # Nothing tells where its sections end, so all that it names is closed.
    with workspace.core_file.open("rb") as file:
        body = file.read(MAX_BYTES).replace(b"\0", b"").decode(errors="replace")
    return Core((Section("access", "", False, 1, redact(files.normalise(body))),))


def approved(workspace: Workspace) -> Core:
    """The approved facts; none before the first approval."""
    text = approved_text(workspace)
    return _parsed(workspace, text) if text else Core()


def is_pending(workspace: Workspace) -> bool:
    """Whether CORE.md differs from the approved one, or is gone or unreadable."""
    try:
        return files.read_text(workspace.core_file, MAX_BYTES) != approved_text(workspace)
    except (Problem, OSError):
        return True


def diff(workspace: Workspace) -> str:
    """The waiting edit, with secrets masked."""
    from difflib import unified_diff

    old = _earlier_text(workspace) or ""
    new = files.read_text(workspace.core_file, MAX_BYTES) or ""
    lines = unified_diff(old.splitlines(), new.splitlines(), tr("approved"), "CORE.md", lineterm="")
    return redact("\n".join(lines))


def approve(workspace: Workspace, by: str, expected: str | None = None) -> bool:
    """Accept CORE.md as it stands, or only if it still is `expected`. Return whether that is a new version."""
    with workspace.lock("core"):
        text = files.read_exact(workspace.core_file, MAX_BYTES)
        if text is None:
            raise Problem(
                tr("{path} does not exist; run `core restore`, or `install` for a new one.", path=workspace.core_file)
            )
        normalised = files.normalise(text)
        if expected not in (None, normalised):
            raise Problem(tr("CORE.md changed after you saw its diff; look at the diff again."))
        if line := markdown.conflict_line(normalised):
            raise Problem(
                tr(
                    "{path}, line {line}: a merge left this marker; settle the conflict first.",
                    path=workspace.core_file,
                    line=line,
                )
            )
        _parsed(workspace, normalised)  # raises if it cannot be read
        replaced = _earlier_text(workspace)
        changed = normalised != replaced
        if changed:
            files.write_text(_next_name(workspace, "versions"), text)
        if _readable(approved_file(workspace)) != normalised:
            files.write_text(approved_file(workspace), text)
    _deliver(workspace, by if changed and replaced is not None else None)
    return changed


def amend(workspace: Workspace, by: str, change: Callable[[str], str]) -> None:
    """Make one change in both CORE.md and the approved copy. An edit that waits in CORE.md goes on waiting."""
    approved_text(workspace)  # mends the copy that is about to be read
    with workspace.lock("core"):
        current = files.read_exact(workspace.core_file, MAX_BYTES)
        if current is None:
            raise Problem(tr("{path} does not exist; run `core restore` first.", path=workspace.core_file))
        text = change(files.read_exact(approved_file(workspace), MAX_BYTES) or "")
        files.write_text(workspace.core_file, change(current))  # first, so that a kill leaves an edit to approve
        files.write_text(_next_name(workspace, "versions"), text)
        files.write_text(approved_file(workspace), text)
    _deliver(workspace, by)


def _deliver(workspace: Workspace, changed_by: str | None) -> None:
    if changed_by is not None:
        workspace.hooks.each(hookspecs.agent.core_changed, workspace, by=changed_by)
    core.block.refresh(workspace)
    workspace.hooks.each(hookspecs.search.files_changed, workspace, paths=[approved_file(workspace)])


def versions(workspace: Workspace) -> list[Path]:
    """Every approved version, oldest first."""
    return sorted((workspace.state_dir / _FOLDER / "versions").glob("*.md"))


def restore(workspace: Workspace, version: int | None = None) -> Path | None:
    """Put the approved CORE.md, or an earlier version, back. Return where the edit that it replaced is kept."""
    if version is None:
        approved_text(workspace)  # mends the copy that is about to be read
    with workspace.lock("core"):
        known = versions(workspace)
        if version is not None and not 1 <= version <= len(known):
            raise Problem(tr("There is no version {version}; `core history` lists them.", version=version))
        text = files.read_exact(approved_file(workspace) if version is None else known[version - 1])
        if text is None:
            raise Problem(tr("No CORE.md has been approved yet; write one and run `core approve`."))
        if not text.strip() and _readable(workspace.core_file) != files.normalise(text):
            raise Problem(tr("That copy of CORE.md is empty, so it was not put back; `core history` lists the others."))
        kept = None
        if workspace.core_file.exists() and is_pending(workspace):
            kept = _next_name(workspace, "undone")
            kept.write_bytes(workspace.core_file.read_bytes())
        files.write_text(workspace.core_file, text)
        return kept


def _parsed(workspace: Workspace, text: str, memo: str = "core") -> Core:
    settings = workspace.settings

    def compute() -> Core:
        return core.parser.parse(text, workspace.core_file, settings)

    # The language is no part of the key: a `Core` holds no message, and a failed parse is not cached.
    source = f"{_PARSER}{settings.headings}{settings.public_headings}{text}"
    return workspace.state.memo(memo, source, Core, compute)


def _next_name(workspace: Workspace, folder: str) -> Path:
    path = workspace.private_dir(_FOLDER, folder)
    numbered = path.glob("[0-9]" * _VERSION_DIGITS + "*.md")
    last = max((int(kept.name[:_VERSION_DIGITS]) for kept in numbered), default=0)
    return path / f"{last + 1:0{_VERSION_DIGITS}}-{workspace.now():%Y-%m-%d-%H%M}.md"
