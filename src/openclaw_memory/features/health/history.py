"""What we add to each turn, now and over time."""

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.health import Panel
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK
from openclaw_memory.system.shared_state import INJECTED, last_seen
from openclaw_memory.workspace import Workspace

_KEY = "health:context"
_DAYS = 366


def sample_context(workspace: Workspace) -> dict[str, int]:
    """Note the size of the last trusted turn under its day, and return each day's largest."""
    sizes = workspace.state.get(_KEY, dict[str, int]) or {}
    injected, at = INJECTED.get(workspace.state), last_seen("bootstrap_inject").get(workspace.state)
    if injected and at:
        day = f"{workspace.local(at):%Y-%m-%d}"
        sizes[day] = max(sizes.get(day, 0), sum(injected.values()) + _block_size(workspace))
        workspace.state.set(_KEY, dict(sorted(sizes.items())[-_DAYS:]))
    return sizes


def context_panel(workspace: Workspace) -> Panel:
    injected, block = INJECTED.get(workspace.state), _block_size(workspace)
    data = {"block": block, "system": 0, "turn": 0} | (injected or {})
    total = sum(data.values())
    summary = f"{total:,} characters in the last private turn: {block:,} in AGENTS.md, "
    summary += f"{data['system']:,} stable, {data['turn']:,} for that prompt"
    return Panel(
        "context",
        summary if injected else f"{block:,} characters in AGENTS.md; no private turn yet",
        {"total": total, **data},
    )


def _block_size(workspace: Workspace) -> int:
    try:
        span = CORE_BLOCK.span(files.read_text(workspace.agents_file) or "", workspace.agents_file)
    except (Problem, OSError):
        return 0  # pre-flight names the cause
    return span[1] - span[0] if span else 0
