"""The approved CORE.md, which is the only one ever delivered, and its earlier versions."""

from pathlib import Path

from openclaw_memory import core, hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.system import files, resources
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from .model import MAX_BYTES, Core

_FOLDER = "core-v1"
_PARSER = resources.stamp("core/parser.py", "core/model.py", "text/secrets.py", "text/frontmatter.py")


def approved_file(workspace: Workspace) -> Path:
    return workspace.state_dir / _FOLDER / "approved.md"


def approved_text(workspace: Workspace) -> str | None:
    return files.reread_text(approved_file(workspace), MAX_BYTES)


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

    old, new = approved_text(workspace) or "", files.read_text(workspace.core_file, MAX_BYTES) or ""
    return redact("\n".join(unified_diff(old.splitlines(), new.splitlines(), "approved", "CORE.md", lineterm="")))


def approve(workspace: Workspace, by: str, expected: str | None = None) -> bool:
    """Accept CORE.md as it stands, or only if it still is `expected`. Return whether that is a new version."""

    with workspace.lock("core"):
        text = files.read_exact(workspace.core_file, MAX_BYTES)
        if text is None:
            raise Problem(f"{workspace.core_file} does not exist; run `core restore`, or `install` for a new one.")
        if expected not in (None, files.normalise(text)):
            raise Problem("CORE.md changed after you saw its diff; look at the diff again.")
        _parsed(workspace, files.normalise(text))
        earlier = approved_text(workspace)
        changed = files.normalise(text) != earlier
        if changed:
            files.write_text(_next_name(workspace, "versions"), text)
            files.write_text(approved_file(workspace), text)
    if changed and earlier is not None:
        workspace.hooks.each(hookspecs.agent.core_changed, workspace, by=by)
    core.block.refresh(workspace)
    workspace.hooks.each(hookspecs.search.files_changed, workspace, paths=[approved_file(workspace)])
    return changed


def versions(workspace: Workspace) -> list[Path]:
    """Every approved version, oldest first."""
    return sorted((workspace.state_dir / _FOLDER / "versions").glob("*.md"))


def restore(workspace: Workspace, version: int | None = None) -> Path | None:
    """Put the approved CORE.md, or an earlier version, back. Return where the edit that it replaced is kept."""
    with workspace.lock("core"):
        known = versions(workspace)
        if version is not None and not 1 <= version <= len(known):
            raise Problem(f"There is no version {version}; `core history` lists them.")
        text = files.read_exact(approved_file(workspace) if version is None else known[version - 1])
        if text is None:
            raise Problem("No CORE.md has been approved yet; write one and run `core approve`.")
        kept = None
        if workspace.core_file.exists() and is_pending(workspace):
            kept = _next_name(workspace, "undone")
            kept.write_bytes(workspace.core_file.read_bytes())
        files.write_text(workspace.core_file, text)
        return kept


def _parsed(workspace: Workspace, text: str) -> Core:
    def compute() -> Core:
        return core.parser.parse(text, workspace.core_file)

    return workspace.state.memo("core", _PARSER + text, Core, compute)


def _next_name(workspace: Workspace, folder: str) -> Path:
    path = workspace.private_dir(_FOLDER, folder)
    return path / f"{len(list(path.glob('*.md'))) + 1:05}-{workspace.now():%Y-%m-%d-%H%M}.md"
