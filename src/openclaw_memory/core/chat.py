"""`/memory diff`, `approve` and `restore`."""

from openclaw_memory import core
from openclaw_memory.session import Session
from openclaw_memory.system import files
from openclaw_memory.workspace import Workspace

from . import approval

NOTHING_WAITS = "CORE.md is approved; no edit is waiting."


def diff(workspace: Workspace, session: Session, _args: str) -> str:
    if not approval.is_pending(workspace):
        return NOTHING_WAITS
    workspace.state.set("core shown", files.read_text(workspace.core_file), session.id)
    return f"````diff\n{approval.diff(workspace)}\n````\n/memory approve accepts it; /memory restore undoes it."


def approve(workspace: Workspace, session: Session, _args: str) -> str:
    """Approve what the owner last saw: an edit made after `/memory diff` does not ride along."""
    shown = workspace.state.get("core shown", str, session.id)
    changes = approval.diff(workspace)
    before = approval.earlier(workspace)
    changed = approval.approve(workspace, str(session.sender or "the operator"), shown)
    workspace.state.set("core shown", None, session.id)
    if not changed:
        return NOTHING_WAITS
    lines = ["Approved. The new facts arrive with the next turn."]
    lines += core.exposure.of(workspace, before, approval.approved(workspace)).lines()
    return "\n".join(lines) + ("" if shown else f"\n````diff\n{changes}\n````")


def restore(workspace: Workspace, session: Session, _args: str) -> str:
    workspace.state.set("core shown", None, session.id)
    return restored(workspace, None)


def restored(workspace: Workspace, version: int | None) -> str:
    """Restore CORE.md and say what happened."""
    kept = approval.restore(workspace, version)
    done = "CORE.md is the approved one again." if version is None else f"CORE.md is version {version} again."
    waits = " Run `core approve` to deliver it." if approval.is_pending(workspace) else ""
    return done + waits + (f" The edit it replaced is kept as {kept}." if kept else "")
