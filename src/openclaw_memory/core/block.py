"""The read-only block of public facts at the top of AGENTS.md."""

from contextlib import suppress

from msgspec import Struct

from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.system import files, registry, resources
from openclaw_memory.system.blocks import CORE_BLOCK
from openclaw_memory.system.shared_state import LIMITS, Limits
from openclaw_memory.text import advice
from openclaw_memory.workspace import Workspace

from .approval import approved, approved_text
from .prompt import size


class Plan(Struct, frozen=True):
    found: str
    """AGENTS.md as it is."""
    wanted: str
    """AGENTS.md as it should be."""
    arrived: frozenset[str]
    """The parts that a host showing `found` delivers whole."""


_SHARING_THE_TOTAL = ("SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")


def limits(workspace: Workspace) -> Limits:
    with suppress(StateUnavailable):
        return LIMITS.get(workspace.state) or Limits()
    return Limits()


def has_only_terminals(workspace: Workspace) -> bool:
    """Whether all of a workspace's hosts run at a person's terminal, with a shell in place of our tools."""
    with suppress(Problem, OSError):  # pre-flight reports a damaged map
        hosts = {agent.host for agent in registry.agents() if agent.workspace == str(workspace.root)}
        return bool(hosts) and hosts <= {"claude-code", "grok"}
    return False


def wording(workspace: Workspace, name: str) -> str:
    """A fixed text from the templates, in the workspace's language."""
    template = f"{workspace.settings.language}/{name}.md"
    text = workspace.state.memo(
        name, resources.template_stamp(template), str, lambda: resources.render(template).strip()
    )
    # This text stands in AGENTS.md, where no host's adapter can reword it.
    return advice.for_a_shell(text) if name == "usage" and has_only_terminals(workspace) else text


def public_parts(workspace: Workspace) -> list[str]:
    """The public sections, then the lines on how to use memory."""
    public = [section.text for section in approved(workspace).sections if section.public]
    return [*public, wording(workspace, "usage")]


def plan(workspace: Workspace) -> Plan:
    """Fit whole parts into the room that the user's own text leaves. Broken markers raise."""
    path = workspace.agents_file
    parts = public_parts(workspace)
    limit = limits(workspace)
    found = files.read_exact(path) or ""
    room = min(limit.per_file, limit.total - _size_of_other_files(workspace, limit))
    template = f"{workspace.settings.language}/block.md"

    def fill() -> str:
        text = CORE_BLOCK.cut(found, path)
        chosen: list[str] = []
        for part in parts:
            attempt = CORE_BLOCK.put(found, resources.render(template, parts=[*chosen, part]), path)
            if size(attempt) <= room:
                text = attempt
                chosen.append(part)
        return text

    source = "\0".join([resources.template_stamp(template), str(room), found, *parts])
    wanted = workspace.state.memo("block", source, str, fill)
    shown = f"\n{CORE_BLOCK.body(found, path)}\n" if size(found) <= room else ""
    return Plan(found, wanted, frozenset(part for part in parts if f"\n{part}\n" in shown))


def refresh(workspace: Workspace) -> frozenset[str]:
    """Repair the block, or record why not. Return the parts that the file held whole before that."""
    arrived: frozenset[str] = frozenset()
    failure = None
    try:
        if approved_text(workspace) is not None and not (workspace.state_dir / "uninstalled").exists():
            current = plan(workspace)
            arrived = current.arrived
            if current.wanted != current.found and not _was_edited_since(workspace, current):
                files.write_text(workspace.agents_file, current.wanted)
    except (Problem, OSError) as error:
        failure = describe(error)
    workspace.state.fault("block", failure)
    return arrived


def _was_edited_since(workspace: Workspace, planned: Plan) -> bool:
    return (files.read_exact(workspace.agents_file) or "") != planned.found


def _size_of_other_files(workspace: Workspace, limit: Limits) -> int:
    """Characters that the host's other files take from the total; read only when their bytes could matter."""
    named = (workspace.root / name for name in _SHARING_THE_TOTAL)
    paths = [path for path in named if path.is_file()]
    if sum(min(path.stat().st_size, limit.per_file) for path in paths) <= limit.total - limit.per_file:
        return 0
    return sum(min(size(path.read_text("utf-8", "replace")), limit.per_file) for path in paths)
