"""Installing into a project for Claude Code or Grok, and taking out exactly that."""

import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hosts import terminal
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
        raise Problem(f"{host.title} shows the home folder's settings to every project; run this in one project.")
    settings.parse(files.read_exact(root / host.settings), root / host.settings)  # refuse before anything changes
    known = next((agent.id for agent in registry.agents() if agent.workspace == str(root)), None)
    program = shutil.which(host.program)
    return Agent(agent_id or known or root.name, str(root), host.name, program=(program,) if program else ())


def install(workspace: Workspace, host: Layout, setup: Setup) -> None:
    root, path = workspace.root, workspace.root / host.settings
    record = host.record(workspace) if workspace.state_dir.exists() else Record()
    record.home = os.environ.get(host.variable, record.home)
    record.track_private |= bool(setup.options.get("track_private"))
    text = files.read_exact(path)
    found = settings.parse(text, path)
    wanted = settings.with_ours(found, host, root)
    if settings.without_ours(found, host).get("hooks", {}) == {k: v for k, v in found.get("hooks", {}).items() if v}:
        record.original = text
    earlier, record.skills = record.skills, _skills(workspace, host, record, setup)
    if not setup.dry_run:
        host.remember(workspace, record)
    if wanted != found:
        setup.do(f"Add our hooks to {host.settings}", lambda: files.write_text(path, settings.render(wanted, text)))
        trust = ", and trust the folder with /hooks-trust" if host is GROK else ""
        setup.next_steps.append(f"Start a new {host.title} session in {root}{trust}.")
    for name, skill in record.skills.items():
        if files.read_text(root / name) != skill:
            setup.do(f"Write {name}", partial(files.write_text, root / name, skill))
    _remove_skills(workspace, {name: skill for name, skill in earlier.items() if name not in record.skills}, setup)
    setup.do("Keep private memory and this machine's paths out of git", lambda: keep_out_of_git(workspace))
    if host is GROK:
        setup.do(f"Write the private facts and the lessons to {RULES}", lambda: rules.write(workspace))
        setup.do("Add our hooks to the repository's other worktrees", lambda: reach_worktrees(workspace))
    if not setup.dry_run:
        gate.renew(workspace)
        setup.notes += [
            f"{each.message} {each.fix}" for each in terminal.checks.findings(workspace, host) if each.level != "ok"
        ]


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
    root, path, record = workspace.root, workspace.root / host.settings, host.record(workspace)
    text = files.read_exact(path)
    found = settings.parse(text, path)
    left = settings.without_ours(found, host)
    if left != found:
        untouched = left == settings.without_ours(settings.parse(record.original, path), host)
        restored = record.original if untouched else settings.render(left, text)
        setup.do(f"Remove our hooks from {host.settings}", lambda: _put(root, host.settings, restored))
    _remove_skills(workspace, _shipped(host) | record.skills, setup)
    if host is GROK:
        made = [(root, RULES), *((folder, name) for folder in worktrees_of(root) for name in (RULES, GROK.settings))]
        for folder, name in made:
            if (folder / name).exists():
                setup.do(f"Remove {os.path.relpath(folder / name, root)}", partial(_put, folder, name, None))
        setup.do("Remove its line from .grok/rules/.gitignore", lambda: git.drop_rules_ignore(root))
    if not setup.dry_run:
        # The memories stay, so they stay ignored.
        git.exclude(workspace, [each for each in git.hidden(workspace, installed(workspace)) if each != host.settings])
        _prune(root, RULES if host is GROK else host.settings)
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
            setup.notes.append(f"{name} is your own and was kept; rename its folder to get our skill.")
    return skills


def _remove_skills(workspace: Workspace, skills: dict[str, str], setup: Setup) -> None:
    for name, text in skills.items():
        if files.read_text(workspace.root / name) == text:
            setup.do(f"Remove {name}", partial(_put, workspace.root, name, None))


def _put(root: Path, name: str, text: str | None) -> None:
    if text is None:
        (root / name).unlink()
        _prune(root, name)
    else:
        files.write_text(root / name, text)


def _prune(root: Path, name: str) -> None:
    """Remove the folders above a file that are now empty."""
    for folder in Path(name).parents[:-1]:
        with suppress(OSError):
            (root / folder).rmdir()
