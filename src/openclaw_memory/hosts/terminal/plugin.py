"""The hooks of Claude Code and Grok: installing into them, their conversations and their models."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from openclaw_memory.core.approval import approved_file
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Job, Protected
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.hookspecs.hosts import Host, Setup
from openclaw_memory.hookspecs.learning import Conversation, Model
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.hosts import terminal
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace

from .layout import CLAUDE, GROK, GROKS_MEMORY, HOSTS, RULES, auto_memory, installed, worktrees_of

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase


@hookimpl
def hosts() -> list[Host]:
    return [Host(host.name, partial(terminal.setup.locate, host)) for host in HOSTS.values()]


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    if host := HOSTS.get(setup.agent.host):
        terminal.setup.install(workspace, host, setup)


@hookimpl
def uninstall(workspace: Workspace, setup: Setup) -> None:
    if host := HOSTS.get(setup.agent.host):
        terminal.setup.uninstall(workspace, host, setup)


@hookimpl
def restored(workspace: Workspace) -> None:
    """Git ignores our hooks too, so what took the memory may have taken them."""
    for host in HOSTS.values():
        if agent := registry.installed(workspace.root, host.name):
            terminal.setup.install(workspace, host, Setup(agent))


@hookimpl
def protected(workspace: Workspace) -> list[Protected]:
    reasons = {}
    for host in installed(workspace):
        reasons[host.settings] = tr_later("it holds the hooks that deliver and guard memory")
        if host is GROK:
            reasons[RULES] = tr_later("it is made from CORE.md and the lessons")
    root = workspace.root
    others = worktrees_of(root) if reasons else []
    parts = {CLAUDE.settings: _our_part_for_claude}
    own_files = [
        Protected(str(folder / name), "read-only", why, part=parts.get(name))
        for folder in (root, *others)
        for name, why in reasons.items()
    ]
    return own_files + _copies_of_keys(workspace, others)


def _copies_of_keys(workspace: Workspace, worktrees: list[Path]) -> list[Protected]:
    """`grok --worktree` copies the files that git ignores, those with keys too."""
    if not worktrees:
        return []
    reason = tr_later("it is a copy of a file with a key")
    copies = []
    for key in workspace.key_files():
        path = workspace.path(key.path)
        if key.rule == "secret" and path.is_relative_to(workspace.root):
            name = path.relative_to(workspace.root)
            copies += [Protected(str(folder / name), "secret", reason) for folder in worktrees]
    return copies


def _our_part_for_claude(text: str) -> object:
    """The user's permissions live in the same file."""
    return terminal.settings.our_part(text, CLAUDE)


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    """The hosts' own notes. Grok recalls from its own, so those are for search only."""
    hosts = installed(workspace)
    notes = [Source("notes", auto_memory(workspace), recall=True)] if CLAUDE in hosts else []
    if GROK in hosts and (folder := GROKS_MEMORY.get(workspace.state)):
        notes += [Source("notes", Path(folder, name)) for name in ("MEMORY.md", "topics")]
    return notes


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return terminal.transcripts.holders(workspace, phrase)


@hookimpl
def files_changed(workspace: Workspace, paths: list[Path]) -> None:
    if any(
        path == workspace.learned_file
        or path == approved_file(workspace)
        or path.name == "shared-instructions.md"
        or path.parent == workspace.state_dir
        for path in paths
    ):
        terminal.rules.write(workspace)
    elif any(path.is_relative_to(workspace.wiki_dir) for path in paths) and installed(workspace):
        _refresh(workspace)  # a first sync may come before the next tick


@hookimpl
def jobs(workspace: Workspace) -> list[Job]:
    return [Job("project files", 0, _refresh)] if installed(workspace) else []


def _refresh(workspace: Workspace) -> str | None:
    terminal.gate.tidy(workspace)
    done = []
    if terminal.setup.keep_out_of_git(workspace):
        done.append(tr("Updated what git ignores."))
    if terminal.rules.write(workspace):
        done.append(tr("Updated {rules}.", rules=RULES))
    if terminal.setup.reach_worktrees(workspace):
        done.append(tr("Added our hooks to a new worktree."))
    return " ".join(done) or None


@hookimpl
def checks(workspace: Workspace) -> list[Finding]:
    findings = [finding for host in installed(workspace) for finding in terminal.checks.findings(workspace, host)]
    return findings + list(terminal.checks.carried_here(workspace))


@hookimpl
def conversations(workspace: Workspace, since: float) -> list[Conversation]:
    return [
        conversation
        for host in installed(workspace)
        for conversation in terminal.transcripts.listed(workspace, host, since)
    ]


@hookimpl
def transcript(workspace: Workspace, path: Path, session: Session | None) -> Conversation | None:
    return terminal.transcripts.named(workspace, path, session)


@hookimpl
def model(workspace: Workspace) -> Model | None:
    for host in HOSTS.values():
        agent = registry.installed(workspace.root, host.name)
        if agent and agent.program:
            return partial(terminal.models.complete, workspace, host, agent.program[0])
    return None
