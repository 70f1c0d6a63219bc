"""Setting up a workspace's own files, and taking our block out again."""

from pathlib import Path
from typing import Any

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.language import tr
from openclaw_memory.system import config, files, resources
from openclaw_memory.system.blocks import CORE_BLOCK
from openclaw_memory.workspace import Workspace

from . import approval, block, draft
from .model import MAX_BYTES
from .parser import parse


def install(workspace: Workspace, setup: Setup) -> None:
    existing = files.read_text(workspace.core_file, MAX_BYTES)
    language = choose_language(workspace, setup)
    _write_settings(workspace, setup, language)
    _set_up_facts(workspace, setup, existing, language)
    if not setup.dry_run:
        block.refresh(workspace)
        setup.notes += [fault.message for fault in workspace.state.faults() if fault.key == "block"]
    setup.notes += _clashes(workspace)


def _set_up_facts(workspace: Workspace, setup: Setup, existing: str | None, language: str) -> None:
    """A first CORE.md is approved at once, unless it was drafted from files: a person must check that one."""
    approves = approval.approved_text(workspace) is None
    if not setup.dry_run:
        (workspace.state_dir / "uninstalled").unlink(missing_ok=True)
    if existing is None and not approves:
        setup.do(tr("Restore the approved CORE.md"), lambda: approval.restore(workspace))
    elif existing is None:
        drafted = draft.review.make(workspace, language, with_model=False).entries
        text = draft.review.text_of(drafted, language, setup.name, setup.role)
        approves = not draft.entries.sourced(text)
        change = tr("Write CORE.md") if approves else tr("Draft CORE.md from your files")
        setup.do(change, lambda: draft.review.write(workspace, text))
        setup.options["new CORE.md"] = True
        setup.next_steps.append(
            tr("Fill in and check {path}, then run `openclaw-memory core approve`.", path=workspace.core_file)
        )
    elif setup.name or setup.role:
        core = parse(existing, workspace.core_file, workspace.settings)
        has_other_name = setup.name and setup.name != core.name
        has_other_role = setup.role and setup.role != core.role
        if has_other_name or has_other_role:
            setup.notes.append(tr("CORE.md exists and was kept; change the name and role there."))
    if approves and not draft.review.marker(workspace).exists():
        setup.do(tr("Approve CORE.md"), lambda: approval.approve(workspace, "install"))
        setup.changes.append(tr("Put the public facts at the top of AGENTS.md"))
    elif existing is not None and approval.is_pending(workspace):
        setup.next_steps.append(tr("CORE.md waits for you: `openclaw-memory core diff`, then `core approve`."))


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
        setup.do(tr("Remove our block from AGENTS.md"), remove)
    except Problem as problem:
        setup.notes.append(str(problem))


def _written_settings(workspace: Workspace) -> Any:
    return config.load_yaml(files.read_text(workspace.settings_file) or "", workspace.settings_file)


def choose_language(workspace: Workspace, setup: Setup) -> str:
    """The one that was asked for, else the one in the settings, else the one that the person writes in."""
    if chosen := setup.language or _written_settings(workspace).get("language"):
        return str(chosen).lower()
    core_text = files.read_text(workspace.core_file, MAX_BYTES)
    if draft.locale.is_russian(" ".join(filter(None, [core_text, setup.name, setup.role]))):
        return "ru"
    return "en" if core_text else draft.locale.language(draft.material.read(workspace))


def _write_settings(workspace: Workspace, setup: Setup, language: str) -> None:
    path = workspace.settings_file
    current = _written_settings(workspace)
    is_new = not path.exists()
    values: dict[str, object] = {}
    if is_new and (zone := draft.locale.timezone(draft.material.read(workspace))):
        values["timezone"] = zone
    if is_new or language != str(current.get("language", "en")).lower():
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
        setup.do(tr("Write {file}", file=path.name), write)
    trust(workspace, setup, "owners", setup.owners)
    trust(workspace, setup, "trusted_groups", setup.groups)


def trust(workspace: Workspace, setup: Setup, setting: str, entries: tuple[str, ...]) -> None:
    """Add people or groups to a setting."""
    known = getattr(workspace.settings, setting) if entries else ()
    if new := [entry for entry in entries if entry not in map(str, known)]:
        values = {setting: [*known, *new]}
        change = tr("Add {entries} to `{setting}`", entries=", ".join(new), setting=setting)
        setup.do(change, lambda: config.update_yaml(workspace.settings_file, values))


def _clashes(workspace: Workspace) -> list[str]:
    """What the workspace already holds that would get in our way."""
    notes = []
    for skill in sorted(path.parent.name for path in (resources.DATA / "skills").glob("*/SKILL.md")):
        for folder in ("skills", ".agents/skills"):
            if (workspace.root / folder / skill / "SKILL.md").exists():
                notes.append(
                    tr("{path} will shadow our skill of that name; rename it to use ours.", path=Path(folder, skill))
                )
    mirror = workspace.wiki_dir
    if mirror.is_dir() and any(mirror.iterdir()) and not _written_settings(workspace).get("wiki"):
        notes.append(
            tr("wiki/ holds your own files, and the Wiki.js mirror will use that folder; move them before a sync.")
        )
    if workspace.state_dir.exists():
        notes += _pasted_copies(workspace)
    return notes


def _pasted_copies(workspace: Workspace) -> list[str]:
    notes = []
    core = approval.approved(workspace)
    for name in ("AGENTS.md", "SOUL.md", "TOOLS.md", "MEMORY.md"):
        try:
            text = CORE_BLOCK.cut(files.read_text(workspace.root / name) or "", workspace.root / name)
        except Problem:
            continue
        copied = [
            section.title
            for section in core.sections
            if section.title and section.title in text and section.body in text
        ]
        if copied:
            notes.append(
                tr(
                    "{name} holds a pasted copy of CORE.md ({titles}); delete the copy, "
                    "which goes stale and may be shown to chats that are not trusted.",
                    name=name,
                    titles=", ".join(copied),
                )
            )
    return notes
