"""Setting up a workspace's own files, and taking our block out again."""

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.system import config, files, resources
from openclaw_memory.system.blocks import CORE_BLOCK
from openclaw_memory.workspace import Workspace

from . import approval, block, draft
from .model import MAX_BYTES
from .parser import parse


def install(workspace: Workspace, setup: Setup) -> None:
    existing = files.read_text(workspace.core_file, MAX_BYTES)
    language = _write_settings(workspace, setup)
    first = approval.approved_text(workspace) is None
    marker = workspace.state_dir / "uninstalled"
    if not setup.dry_run:
        marker.unlink(missing_ok=True)
    if existing is None and not first:
        setup.do("Restore the approved CORE.md", lambda: approval.restore(workspace))
    elif existing is None:
        drafted = draft.review.make(workspace, language, with_model=False).entries
        text = draft.review.text_of(drafted, language, setup.name, setup.role)
        first = not draft.entries.sourced(text)
        setup.do(
            "Write CORE.md" if first else "Draft CORE.md from your files", lambda: draft.review.write(workspace, text)
        )
        setup.options["new CORE.md"] = True
        setup.next_steps.append(f"Fill in and check {workspace.core_file}, then run `openclaw-memory core approve`.")
    elif setup.name or setup.role:
        core = parse(existing, workspace.core_file, workspace.settings)
        if (setup.name or core.name, setup.role or core.role) != (core.name, core.role):
            setup.notes.append("CORE.md exists and was kept; change the name and role there.")
    if first and not draft.review.marker(workspace).exists():
        setup.do("Approve CORE.md", lambda: approval.approve(workspace, "install"))
        setup.changes.append("Put the public facts at the top of AGENTS.md")
    elif existing is not None and approval.is_pending(workspace):
        setup.next_steps.append("CORE.md waits for you: `openclaw-memory core diff`, then `core approve`.")
    if not setup.dry_run:
        block.refresh(workspace)
        setup.notes += [fault.message for fault in workspace.state.faults() if fault.key == "block"]
    setup.notes += _clashes(workspace)


def uninstall(workspace: Workspace, setup: Setup) -> None:
    if not setup.options["last"]:
        return

    def remove() -> bool:
        (workspace.private_dir() / "uninstalled").touch()  # a `serve` that still runs must not repair the block
        changed = CORE_BLOCK.write(workspace.agents_file, None)
        if changed and not workspace.agents_file.is_symlink() and not workspace.agents_file.stat().st_size:
            workspace.agents_file.unlink()
        return changed

    try:
        setup.do("Remove our block from AGENTS.md", remove)
    except Problem as problem:
        setup.notes.append(str(problem))


def choose_language(workspace: Workspace, setup: Setup) -> str:
    """The one asked for, else the one in the settings, else the one that the workspace's files are written in."""
    path = workspace.settings_file
    chosen = setup.language or config.load_yaml(files.read_text(path) or "", path).get("language")
    if chosen:
        return str(chosen).lower()
    core = files.read_text(workspace.core_file, MAX_BYTES)
    if draft.locale.is_russian(" ".join(filter(None, [core, setup.name, setup.role]))):
        return "ru"
    return "en" if core else draft.locale.language(draft.material.read(workspace))


def _write_settings(workspace: Workspace, setup: Setup) -> str:
    path = workspace.settings_file
    current = config.load_yaml(files.read_text(path) or "", path)
    language = choose_language(workspace, setup)
    values: dict[str, object] = {}
    if not path.exists() and (zone := draft.locale.timezone(draft.material.read(workspace))):
        values["timezone"] = zone
    if not path.exists() or language != str(current.get("language", "en")).lower():
        values["language"] = language
    if setup.timezone and setup.timezone != current.get("timezone"):
        try:
            values["timezone"] = config.Settings(timezone=setup.timezone).timezone
        except ValueError as error:
            raise Problem(f"--timezone: {error}.") from None

    def write() -> None:
        if not path.exists():
            files.write_text(path, resources.render("settings.yaml", language=language))
        config.update_yaml(path, values)

    if values:
        setup.do(f"Write {path.name}", write)
    trust(workspace, setup, "owners", setup.owners)
    trust(workspace, setup, "trusted_groups", setup.groups)
    return language


def trust(workspace: Workspace, setup: Setup, setting: str, entries: tuple[str, ...]) -> None:
    """Add people or groups to a setting."""
    known = getattr(workspace.settings, setting) if entries else ()
    if new := [entry for entry in entries if entry not in map(str, known)]:
        values = {setting: [*known, *new]}
        setup.do(f"Add {', '.join(new)} to `{setting}`", lambda: config.update_yaml(workspace.settings_file, values))


def _clashes(workspace: Workspace) -> list[str]:
    """What the workspace already holds that would get in our way."""
    notes = []
    for skill in sorted(path.parent.name for path in (resources.DATA / "skills").glob("*/SKILL.md")):
        for folder in ("skills", ".agents/skills"):
            if (workspace.root / folder / skill / "SKILL.md").exists():
                notes.append(f"{folder}/{skill} will shadow our skill of that name; rename it to use ours.")
    mirror = workspace.wiki_dir
    if mirror.is_dir() and any(mirror.iterdir()) and not _has_wiki(workspace):
        notes.append(
            "wiki/ holds your own files, and the Wiki.js mirror will use that folder; move them before a sync."
        )
    if not workspace.state_dir.exists():
        return notes
    core = approval.approved(workspace)
    for name in ("AGENTS.md", "SOUL.md", "TOOLS.md", "MEMORY.md"):
        try:
            text = CORE_BLOCK.cut(files.read_text(workspace.root / name) or "", workspace.root / name)
        except Problem:
            continue
        copied = [each.title for each in core.sections if each.title and each.title in text and each.body in text]
        if copied:
            notes.append(
                f"{name} holds a pasted copy of CORE.md ({', '.join(copied)}); delete the copy, "
                "which goes stale and may be shown to chats that are not trusted."
            )
    return notes


def _has_wiki(workspace: Workspace) -> bool:
    return bool(config.load_yaml(files.read_text(workspace.settings_file) or "", workspace.settings_file).get("wiki"))
