"""Installing into a project for Claude Code or Grok, and taking out exactly that."""

import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hosts import terminal
from openclaw_memory.language import tr
from openclaw_memory.system import files, registry, resources
from openclaw_memory.system.registry import Agent
from openclaw_memory.system.shared_state import GIT_TRACKS
from openclaw_memory.workspace import Workspace

from . import gate, git, rules, settings
from .layout import GROK, RULES, Layout, Record, installed, worktrees_of


def locate(host: Layout, folder: Path | None, agent_id: str | None) -> Agent:
    """A project needs only files, so the host's program may be installed later."""
    root = folder or Path.cwd()
    if root == Path.home().resolve():
        raise Problem(
            tr("{host} shows the home folder's settings to every project; run this in one project.", host=host.title)
        )
    settings.parse(files.read_exact(root / host.settings), root / host.settings)  # refuse before anything changes
    known = next((agent.id for agent in registry.agents() if agent.workspace == str(root)), None)
    program = shutil.which(host.program)
    return Agent(agent_id or known or root.name, str(root), host.name, program=(program,) if program else ())


def install(workspace: Workspace, host: Layout, setup: Setup) -> None:
    root = workspace.root
    path = workspace.root / host.settings
    record = host.record(workspace) if workspace.state_dir.exists() else Record()
    record.home = os.environ.get(host.variable, record.home)
    record.track_private |= bool(setup.options.get("track_private"))
    text = files.read_exact(path)
    current = settings.parse(text, path)
    wanted = settings.with_ours(current, host, root)
    present = {event: groups for event, groups in current.get("hooks", {}).items() if groups}
    has_none_of_ours = settings.without_ours(current, host).get("hooks", {}) == present
    if has_none_of_ours:
        record.original = text
    earlier = record.skills
    record.skills = _skills(workspace, host, record, setup)
    if not setup.dry_run:
        host.remember(workspace, record)
    if wanted != current:
        setup.do(
            tr("Add our hooks to {settings}", settings=host.settings),
            lambda: files.write_text(path, settings.render(wanted, text)),
        )
        setup.next_steps.append(_how_to_start(host, root))
    for name, skill in record.skills.items():
        if files.read_text(root / name) != skill:
            setup.do(tr("Write {name}", name=name), partial(files.write_text, root / name, skill))
    _remove_skills(workspace, {name: skill for name, skill in earlier.items() if name not in record.skills}, setup)
    setup.do(tr("Keep private memory and this machine's paths out of git"), lambda: keep_out_of_git(workspace))
    if host is GROK:
        setup.do(tr("Write the private facts and the lessons to {rules}", rules=RULES), lambda: rules.write(workspace))
        setup.do(tr("Add our hooks to the repository's other worktrees"), lambda: reach_worktrees(workspace))
    if not setup.dry_run:
        gate.renew(workspace)
        for finding in terminal.checks.findings(workspace, host):
            if finding.level != "ok":
                setup.notes.append(f"{finding.message} {finding.fix}")


def _how_to_start(host: Layout, root: Path) -> str:
    if host is GROK:
        return tr(
            "Start a new {host} session in {root}, and trust the folder with /hooks-trust.", host=host.title, root=root
        )
    return tr("Start a new {host} session in {root}.", host=host.title, root=root)


def keep_out_of_git(workspace: Workspace) -> bool:
    """Also a background job: a repository or a wiki may be added after `install`. Return whether a file changed."""
    hosts = installed(workspace)
    chosen = any(host.record(workspace).track_private for host in hosts)
    GIT_TRACKS.set(workspace.state, [] if chosen else git.tracked(workspace.root, ["MEMORY.md"]))
    changed = git.exclude(workspace, git.hidden(workspace, hosts))
    if GROK in hosts:
        changed |= git.drop_rules_ignore(workspace.root)
        rules.SKIPPED.set(workspace.state, git.skipped_by_grok(workspace.root))
    return changed


def reach_worktrees(workspace: Workspace) -> bool:
    """Claude Code takes a worktree's hooks from the main checkout, but Grok needs them in each. Also a job."""
    text = files.read_exact(workspace.root / GROK.settings)
    changed = False
    for folder in worktrees_of(workspace.root):
        if text and files.read_exact(folder / GROK.settings) != text and not git.tracked(folder, [GROK.settings]):
            changed |= files.write_text(folder / GROK.settings, text)
    return changed


def uninstall(workspace: Workspace, host: Layout, setup: Setup) -> None:
    root = workspace.root
    path = workspace.root / host.settings
    record = host.record(workspace)
    text = files.read_exact(path)
    current = settings.parse(text, path)
    left = settings.without_ours(current, host)
    if left != current:
        untouched = left == settings.without_ours(settings.parse(record.original, path), host)
        restored = record.original if untouched else settings.render(left, text)
        setup.do(
            tr("Remove our hooks from {settings}", settings=host.settings), lambda: _put(root, host.settings, restored)
        )
    _remove_skills(workspace, _shipped(host) | record.skills, setup)
    if host is GROK:
        made = [(root, RULES)]
        for worktree in worktrees_of(root):
            made += [(worktree, RULES), (worktree, GROK.settings)]
        for folder, name in made:
            if (folder / name).exists():
                setup.do(
                    tr("Remove {name}", name=os.path.relpath(folder / name, root)), partial(_put, folder, name, None)
                )
        setup.do(tr("Remove its line from .grok/rules/.gitignore"), lambda: git.drop_rules_ignore(root))
    if not setup.dry_run:
        # The memories stay, so they stay ignored.
        git.exclude(
            workspace, [pattern for pattern in git.hidden(workspace, installed(workspace)) if pattern != host.settings]
        )
        _remove_empty_folders(root, RULES if host is GROK else host.settings)
        workspace.state.fault(f"{host.name} rules", None)
        host.remember(workspace, None)


def _shipped(host: Layout) -> dict[str, str]:
    paths = sorted((resources.DATA / "skills").glob("*/*.md"))
    return {f"{host.folder}/{path.relative_to(resources.DATA)}": path.read_text("utf-8") for path in paths}


def _skills(workspace: Workspace, host: Layout, record: Record, setup: Setup) -> dict[str, str]:
    """The skills to write: never over one that the user wrote or edited."""
    skills = {}
    for name, text in _shipped(host).items():
        if files.read_text(workspace.root / name) in (None, text, record.skills.get(name)):
            skills[name] = text
        else:
            setup.notes.append(tr("{name} is your own and was kept; rename its folder to get our skill.", name=name))
    return skills


def _remove_skills(workspace: Workspace, skills: dict[str, str], setup: Setup) -> None:
    for name, text in skills.items():
        if files.read_text(workspace.root / name) == text:
            setup.do(tr("Remove {name}", name=name), partial(_put, workspace.root, name, None))


def _put(root: Path, name: str, text: str | None) -> None:
    if text is None:
        (root / name).unlink()
        _remove_empty_folders(root, name)
    else:
        files.write_text(root / name, text)


def _remove_empty_folders(root: Path, name: str) -> None:
    """Remove the folders above a file that are now empty."""
    for folder in Path(name).parents[:-1]:
        with suppress(OSError):
            (root / folder).rmdir()
