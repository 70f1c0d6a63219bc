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
from openclaw_memory.language import tr
from openclaw_memory.system import files, registry, worktrees
from openclaw_memory.workspace import Workspace

from . import context, git, rules, settings
from .layout import CAP, CLAUDE, GROK, HOSTS, RULES, Layout, installed
from .setup import keep_out_of_git

_FILES_NAMED = 5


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
            content = settings.parse(files.read_text(root / host.settings), root / host.settings)
            if settings.missing(content, host, root) and "openclaw_memory" in str(content.get("hooks")):
                message = tr(
                    "This project was copied or moved: the hooks in {settings} guard another folder.",
                    settings=host.settings,
                )
                yield Finding(
                    f"{host.name} hooks",
                    "fail",
                    message,
                    tr("Run `openclaw-memory install --host {name}`.", name=host.name),
                )


def _hooks(workspace: Workspace, host: Layout) -> Finding:
    name = f"{host.name} hooks"
    path = workspace.root / host.settings
    layers = [path]  # the first that has a setting decides it
    if host is CLAUDE:
        layers += [path.with_name("settings.json"), host.home(workspace) / "settings.json"]
    try:
        contents = {layer: settings.parse(files.read_text(layer), layer) for layer in layers}
    except Problem as problem:
        return Finding(name, "fail", str(problem))
    install = tr("Run `openclaw-memory install --host {name}`.", name=host.name)
    slow = settings.without_gate(contents[path], host, workspace.root)
    lacking = [event for event in settings.missing(contents[path], host, workspace.root) if event not in slow]
    if lacking:
        return Finding(
            name,
            "fail",
            tr("{settings} lacks our current hooks for {events}.", settings=host.settings, events=", ".join(lacking)),
            install,
        )
    if not slow and not os.access(settings.GATE, os.X_OK):
        return Finding(
            name, "fail", tr("{gate} cannot be run, so no hook works.", gate=settings.GATE), tr("Run `chmod +x` on it.")
        )
    deciding = next((layer for layer in layers if "disableAllHooks" in contents[layer]), path)
    if contents[deciding].get("disableAllHooks"):
        return Finding(
            name, "fail", tr("{file} turns all hooks off.", file=deciding), tr("Remove `disableAllHooks` from it.")
        )
    if slow:
        return Finding(
            name,
            "warn",
            tr("The hooks in {settings} are older ones, which slow every call.", settings=host.settings),
            install,
        )
    return Finding(name, "ok", tr("Our hooks are in {settings}.", settings=host.settings))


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
    nearest: dict[str, Any] = next((decided[str(folder)] for folder in covering if str(folder) in decided), {})
    if nearest.get("trusted"):
        yield Finding("grok trust", "ok", tr("Grok trusts this folder."))
    else:
        message = tr("Grok does not trust this folder, so it loads neither the facts nor the guard.")
        yield Finding("grok trust", "fail", message, tr("Run `grok --trust` here once, or `/hooks-trust` in Grok."))


def _toml(path: Path) -> dict[str, Any]:
    with suppress(Problem, OSError, tomllib.TOMLDecodeError):
        return tomllib.loads(files.read_text(path) or "")
    return {}


def _fits(workspace: Workspace) -> Finding:
    name = "claude-code facts"
    size = prompt.size(prompt.assemble(context.pieces(workspace, CLAUDE), CAP)["system"])
    if size > CAP:
        message = tr(
            "The facts are {excess:,} characters over the {limit:,} that Claude Code takes from a hook.",
            excess=size - CAP,
            limit=CAP,
        )
        return Finding(name, "fail", message, tr("Move detail from CORE.md to notes or the wiki."))
    return Finding(
        name,
        "ok",
        tr("The facts and lessons take {size:,} of Claude Code's {limit:,} characters.", size=size, limit=CAP),
    )


def _rules(workspace: Workspace) -> Finding:
    name = "grok facts"
    if RULES in git.skipped_by_grok(workspace.root):
        message = tr("Grok skips {rules}, since the top or your global .gitignore covers it.", rules=RULES)
        return Finding(name, "fail", message, tr("Take that line out; .git/info/exclude already hides it from git."))
    if broken := [fault.message for fault in workspace.state.faults() if fault.key == "grok rules"]:
        return Finding(name, "fail", broken[0])
    if not rules.are_current(workspace):
        fix = tr("Run `openclaw-memory tick`.")
        return Finding(name, "warn", tr("{rules} is out of date.", rules=RULES), fix, lambda: rules.write(workspace))
    return Finding(name, "ok", tr("{rules} is current.", rules=RULES))


def _program(workspace: Workspace, host: Layout) -> Iterator[Finding]:
    agent = registry.installed(workspace.root, host.name)
    if agent and not agent.program:
        message = tr("`{program}` was not on PATH, so it cannot be the distiller's model.", program=host.program)
        yield Finding(f"{host.name} program", "warn", message, tr("Put it there and run `install` again."))


def _privacy(workspace: Workspace, host: Layout) -> Iterator[Finding]:
    name = f"{host.name} git"
    patterns = git.hidden(workspace, installed(workspace))
    if paths := git.exposed(workspace.root, patterns):
        message = tr("`git add` would pick up private files: {paths}.", paths=", ".join(paths[:_FILES_NAMED]))
        yield Finding(name, "warn", message, tr("Run `openclaw-memory tick`."), lambda: keep_out_of_git(workspace))
    elif paths := git.tracked(workspace.root, [pattern for pattern in patterns if pattern != "MEMORY.md"]):
        message = tr(
            "git tracks files that hold private memory or this machine's paths: {paths}.",
            paths=", ".join(paths[:_FILES_NAMED]),
        )
        yield Finding(name, "warn", message, tr("Run `git rm --cached` on them, or `install --track-private`."))
