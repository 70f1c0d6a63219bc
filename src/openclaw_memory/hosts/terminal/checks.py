"""Pre-flight findings for Claude Code and Grok."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from openclaw_memory.core import prompt
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.system import files, registry, worktrees
from openclaw_memory.workspace import Workspace

from . import context, git, rules, settings
from .layout import CAP, CLAUDE, GROK, HOSTS, RULES, Layout, installed
from .setup import keep_out_of_git


def findings(workspace: Workspace, host: Layout) -> list[Finding]:
    delivery = _fits(workspace) if host is CLAUDE else _rules(workspace)
    trust = _trust(workspace) if host is GROK else ()
    return [_hooks(workspace, host), delivery, *trust, *_program(workspace, host), *_privacy(workspace, host)]


def carried_here(workspace: Workspace) -> Iterator[Finding]:
    """A project that was copied or moved has hooks that name its old folder."""
    root = workspace.root
    for host in HOSTS.values():
        if host in installed(workspace) or registry.shared_folder(root) != root:
            continue
        with suppress(Problem):
            found = settings.parse(files.read_text(root / host.settings), root / host.settings)
            if settings.missing(found, host, root) and "openclaw_memory" in str(found.get("hooks")):
                message = f"This project was copied or moved: the hooks in {host.settings} guard another folder."
                yield Finding(
                    f"{host.name} hooks", "fail", message, f"Run `openclaw-memory install --host {host.name}`."
                )


def _hooks(workspace: Workspace, host: Layout) -> Finding:
    name, path = f"{host.name} hooks", workspace.root / host.settings
    layers = (
        [path, path.with_name("settings.json"), host.home(workspace) / "settings.json"] if host is CLAUDE else [path]
    )
    try:
        found = {layer: settings.parse(files.read_text(layer), layer) for layer in layers}
    except Problem as problem:
        return Finding(name, "fail", str(problem))
    install = f"Run `openclaw-memory install --host {host.name}`."
    slow = settings.without_gate(found[path], host, workspace.root)
    if lacking := [event for event in settings.missing(found[path], host, workspace.root) if event not in slow]:
        return Finding(name, "fail", f"{host.settings} lacks our current hooks for {', '.join(lacking)}.", install)
    if not slow and not os.access(settings.GATE, os.X_OK):
        return Finding(name, "fail", f"{settings.GATE} cannot be run, so no hook works.", "Run `chmod +x` on it.")
    deciding = next((layer for layer in layers if "disableAllHooks" in found[layer]), path)
    if found[deciding].get("disableAllHooks"):
        return Finding(name, "fail", f"{deciding} turns all hooks off.", "Remove `disableAllHooks` from it.")
    if slow:
        return Finding(name, "warn", f"The hooks in {host.settings} are older ones, which slow every call.", install)
    return Finding(name, "ok", f"Our hooks are in {host.settings}.")


def _trust(workspace: Workspace) -> Iterator[Finding]:
    """In a folder that it does not trust, headless Grok loads no rules and no hooks, and does not say so."""
    home = GROK.home(workspace)
    agent = registry.installed(workspace.root, GROK.name)
    is_in_use = (agent and agent.program) or (home / "config.toml").exists()
    asks = _toml(home / "config.toml").get("folder_trust", {}).get("enabled", True)
    if not is_in_use or not asks or os.environ.get("GROK_FOLDER_TRUST") == "0":
        return
    decided = _toml(home / "trusted_folders.toml").get("folders", {})
    root = workspace.root
    repository = worktrees.top(root)
    covering = [folder for folder in (root, *root.parents) if repository is None or folder.is_relative_to(repository)]
    covering += [worktrees.in_main(folder) for folder in covering]
    if next((decided[str(folder)].get("trusted") for folder in covering if str(folder) in decided), False):
        yield Finding("grok trust", "ok", "Grok trusts this folder.")
    else:
        message = "Grok does not trust this folder, so it loads neither the facts nor the guard."
        yield Finding("grok trust", "fail", message, "Run `grok --trust` here once, or `/hooks-trust` in Grok.")


def _toml(path: Path) -> dict[str, Any]:
    with suppress(Problem, OSError, tomllib.TOMLDecodeError):
        return tomllib.loads(files.read_text(path) or "")
    return {}


def _fits(workspace: Workspace) -> Finding:
    name = "claude-code facts"
    size = prompt.size(prompt.assemble(context.pieces(workspace, CLAUDE), CAP)["system"])
    if size > CAP:
        message = f"The facts are {size - CAP:,} characters over the {CAP:,} that Claude Code takes from a hook."
        return Finding(name, "fail", message, "Move detail from CORE.md to notes or the wiki.")
    return Finding(name, "ok", f"The facts and lessons take {size:,} of Claude Code's {CAP:,} characters.")


def _rules(workspace: Workspace) -> Finding:
    name = "grok facts"
    if RULES in git.skipped_by_grok(workspace.root):
        message = f"Grok skips {RULES}, since the top or your global .gitignore covers it."
        return Finding(name, "fail", message, "Take that line out; .git/info/exclude already hides it from git.")
    if broken := [fault.message for fault in workspace.state.faults() if fault.key == "grok rules"]:
        return Finding(name, "fail", broken[0])
    if not rules.are_current(workspace):
        fix = "Run `openclaw-memory tick`."
        return Finding(name, "warn", f"{RULES} is out of date.", fix, lambda: rules.write(workspace))
    return Finding(name, "ok", f"{RULES} is current.")


def _program(workspace: Workspace, host: Layout) -> Iterator[Finding]:
    agent = registry.installed(workspace.root, host.name)
    if agent and not agent.program:
        message = f"`{host.program}` was not on PATH, so it cannot be the distiller's model."
        yield Finding(f"{host.name} program", "warn", message, "Put it there and run `install` again.")


def _privacy(workspace: Workspace, host: Layout) -> Iterator[Finding]:
    name, patterns = f"{host.name} git", git.hidden(workspace, installed(workspace))
    if paths := git.exposed(workspace.root, patterns):
        message = f"`git add` would pick up private files: {', '.join(paths[:5])}."
        yield Finding(name, "warn", message, "Run `openclaw-memory tick`.", lambda: keep_out_of_git(workspace))
    elif paths := git.tracked(workspace.root, [each for each in patterns if each != "MEMORY.md"]):
        message = f"git tracks files that hold private memory or this machine's paths: {', '.join(paths[:5])}."
        yield Finding(name, "warn", message, "Run `git rm --cached` on them, or `install --track-private`.")
