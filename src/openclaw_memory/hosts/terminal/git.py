"""Keeping private memory and this machine's paths out of a project's git repository."""

import re
import subprocess
from pathlib import Path

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.system import files
from openclaw_memory.workspace import Workspace

from .layout import GROK, RULES, Layout

PRIVATE = ("CORE.md", "LEARNED.md", "MEMORY.md", "openclaw-memory.yaml", "memory/**/*.md")
_GLOB_CHARACTER = r"[\\*?\[]"


class _Wiki(Struct):
    """Until this is set, a folder called wiki/ is the project's own."""

    url: str | None = None


def tracked(root: Path, patterns: list[str]) -> list[str]:
    """The files that git already tracks, whatever it is told to ignore."""
    return _listed(root, "--", *(f":(glob){pattern}" for pattern in patterns))


def exposed(root: Path, patterns: list[str]) -> list[str]:
    """The files that `git add` would pick up."""
    return _listed(root, "--others", "--exclude-standard", "--", *(f":(glob){pattern}" for pattern in patterns))


def hidden(workspace: Workspace, hosts: list[Layout]) -> list[str]:
    """What git should ignore in this workspace."""
    patterns = [host.settings for host in hosts]
    if not any(host.record(workspace).track_private for host in hosts):
        if GROK in hosts:
            patterns.append(RULES)
        patterns += PRIVATE
        if workspace.section("wiki", _Wiki).url:
            patterns.append("wiki/**")
    for place in workspace.hooks.collect(hookspecs.agent.protected, workspace):
        if not place.holds_keys:
            continue
        path = workspace.path(place.path)
        if workspace.root in path.parents:
            patterns.append(_literal(str(path.relative_to(workspace.root))))
    return patterns


def exclude(workspace: Workspace, patterns: list[str]) -> bool:
    """List paths in the repository's own `info/exclude`, which is never committed. Return whether it changed."""
    printed = _git(workspace.root, "rev-parse", "--git-path", "info/exclude", "--show-prefix")
    if not printed:
        return False
    file, folder, *_ = printed.split("\n")
    prefix = _literal(folder)
    lines = [f"/{prefix}{pattern}" for pattern in patterns]
    return _replace_section(workspace.root / file, f"openclaw-memory in /{prefix}", lines)


def drop_rules_ignore(root: Path) -> bool:
    """0.1.0 hid the rules file by a .gitignore beside it, which keeps `grok --worktree` from copying it."""
    path = (root / RULES).with_name(".gitignore")
    changed = _replace_section(path, "openclaw-memory", [])
    if changed and not path.stat().st_size:
        path.unlink()
    return changed


def skipped_by_grok(root: Path) -> list[str]:
    """The files of ours that Grok will not load, because the top or the user's global ignore file names them."""
    top = _git(root, "rev-parse", "--show-toplevel").rstrip("\n")
    users = _git(root, "config", "--path", "core.excludesFile").rstrip("\n") or Path.home() / ".gitignore"
    lists = [f"--exclude-from={path}" for path in (Path(top, ".gitignore"), Path(users)) if path.is_file()]
    return _listed(root, "--others", "--cached", "--ignored", *lists, "--", RULES, "AGENTS.md") if lists else []


def _replace_section(path: Path, title: str, lines: list[str]) -> bool:
    """Replace our lines in an ignore file, leaving the user's."""
    old = files.read_exact(path) or ""
    start = f"# {title}: start"
    end = f"# {title}: end"
    bom = files.BOM if old.startswith(files.BOM) else ""
    our_lines = rf"(?sm)^{re.escape(start)}\r?$.*?^{re.escape(end)}\r?\n"
    theirs = re.sub(our_lines, "", old.removeprefix(bom))
    ours = [start, *lines, end] if lines else []
    new = bom + "\n".join([*ours, theirs])  # the user's lines have the last word
    return new != old and files.write_text(path, new)


def _literal(path: str) -> str:
    return re.sub(_GLOB_CHARACTER, r"\\\g<0>", path)


def _listed(root: Path, *args: str) -> list[str]:
    return [name for name in _git(root, "ls-files", "-z", *args).split("\0") if name]


def _git(root: Path, *args: str) -> str:
    """What git prints: nothing outside a repository, or on a machine with no git."""
    try:
        command = ["git", "-C", str(root), *args]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except FileNotFoundError:
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace")
