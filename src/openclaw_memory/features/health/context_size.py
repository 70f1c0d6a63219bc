"""How many characters we add to each turn, now and over time."""

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.health import Panel
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK
from openclaw_memory.system.shared_state import INJECTED, last_seen
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

_SIZES = Key("health:context", dict[str, int])
_DAYS_KEPT = 366


def sample(workspace: Workspace) -> dict[str, int]:
    """Note the size of the last trusted turn under its day, and return each day's largest."""
    sizes = _SIZES.get(workspace.state) or {}
    injected = INJECTED.get(workspace.state)
    last_turn = last_seen("bootstrap_inject").get(workspace.state)
    if injected and last_turn:
        day = f"{workspace.local(last_turn):%Y-%m-%d}"
        size = sum(injected.values()) + _block_size(workspace)
        sizes[day] = max(sizes.get(day, 0), size)
        _SIZES.set(workspace.state, dict(sorted(sizes.items())[-_DAYS_KEPT:]))
    return sizes


def panel(workspace: Workspace) -> Panel:
    injected = INJECTED.get(workspace.state) or {}
    parts = {"block": _block_size(workspace), "system": 0, "turn": 0} | injected
    sizes = {"total": sum(parts.values()), **parts}
    if injected:
        summary = tr(
            "{total:,} characters in the last private turn: {block:,} in AGENTS.md, "
            "{system:,} stable, {turn:,} for that prompt",
            **sizes,
        )
    else:
        summary = tr("{block:,} characters in AGENTS.md; no private turn yet", block=sizes["block"])
    return Panel("context", summary, sizes)


def _block_size(workspace: Workspace) -> int:
    try:
        span = CORE_BLOCK.span(files.read_text(workspace.agents_file) or "", workspace.agents_file)
    except (Problem, OSError):
        return 0  # pre-flight names the cause
    if span is None:
        return 0
    start, end = span
    return end - start
