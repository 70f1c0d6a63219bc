"""What a git command would do. Which files it would discard, git itself is asked."""

import os
import re
from collections.abc import Callable
from functools import cache, cached_property, partial

from openclaw_memory import system
from openclaw_memory.errors import FAILURES

from . import filetools, network
from .context import Shell
from .effects import Text, Touch, is_vague
from .options import Options
from .paths import inside

_SECONDS = 1.0
_ENVIRONMENT = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
_REMOTE = r"[^/]*@|\w+://|[\d.]+:"  # "git@host:app.git", "https://host/app", "192.0.2.7:app.git"
_WOULD_REMOVE = r"(?m)^Would remove (.*)"  # a line from `git clean --dry-run`

Listing = Callable[[], list[str] | None]
"""Asks git for absolute paths; None when it does not say."""


def git(shell: Shell, _name: str, args: list[str], stdin: str) -> None:
    outer = Options(args, "-C -c --git-dir --work-tree", stop=True)
    shell = shell.child()
    for folder in outer.values("-C --work-tree"):
        shell.cwd = shell.path(folder)
    verb, *rest = outer.operands or [""]
    options = Options(rest, "-m -b -B -s --source --message -e --exclude")
    words = options.operands
    dry = options.has("-n --dry-run")
    if verb in ("clone", "fetch", "pull", "push", "ls-remote", "remote", "submodule"):
        shell.reach(*(network.host_of(word) for word in words if re.match(_REMOTE, word)))
        network.environment(shell)
        shell.child(remote=True).run(shell.variables.pop("GIT_SSH_COMMAND", ""))
    elif verb == "rm" and not (dry or options.has("--cached")):
        shell.touch("remove", *words)
    elif verb == "mv" and not dry:
        filetools.copy(shell, "mv", words, stdin)
    elif verb == "apply":
        filetools.patch(shell, verb, rest, stdin)
    elif verb == "commit":
        shell.effects.texts += [Text(text) for text in options.values("-m --message")]
    elif verb in ("show", "diff", "grep", "blame", "cat-file", "archive") or (verb == "log" and options.has("-p")):
        named = [word.rpartition(":")[2] for word in words if ":" in word or os.path.lexists(shell.path(word))]
        shell.touch("scan", *named or ["."])
    elif verb in _DISCARDING and not (dry or shell.remote or is_vague(shell.cwd)) and "\0" not in shell.cwd:
        _DISCARDING[verb](shell, Repository(os.path.realpath(shell.cwd)), options, rest)


class Repository:
    """Questions that change nothing. They are asked only when a guarded file lies in the work tree."""

    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self.top = cwd
        while self.top != "/" and not os.path.lexists(f"{self.top}/.git"):
            self.top = os.path.dirname(self.top)
        self.exists = os.path.lexists(f"{self.top}/.git")
        if not self.exists:
            self.top = cwd

    def would_clean(self, flags: list[str], specs: list[str]) -> list[str] | None:
        listed = self._ask("clean", "--dry-run", *flags, "--", *specs)
        if listed is None:
            return None
        names = re.findall(_WOULD_REMOVE, listed)
        return [os.path.normpath(os.path.join(self.cwd, name.strip('"'))) for name in names]

    def untracked(self, specs: list[str], *, ignored: bool = False) -> list[str] | None:
        flags = [] if ignored else ["--exclude-standard"]
        return self._paths("ls-files", "-z", "--others", "--full-name", *flags, "--", *specs or [self.top])

    def differing(self, revision: str, specs: list[str]) -> list[str] | None:
        """From a revision, or with none from the index. One that is yet to be fetched is taken for HEAD."""
        if not self.exists:
            return []
        diff = ("diff", "--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules")
        revisions = [revision] if revision else []
        paths = self._paths(*diff, *revisions, "--", *specs)
        if paths is None and revision not in ("", "HEAD"):
            return self.differing("HEAD", specs)
        return paths

    def text(self, revision: str, path: str) -> str | None:
        return self._ask("cat-file", "blob", f"{revision}:{os.path.relpath(path, self.top)}")

    def _paths(self, *args: str) -> list[str] | None:
        listed = self._ask(*args)
        return None if listed is None else [os.path.join(self.top, name) for name in listed.split("\0") if name]

    def _ask(self, *args: str) -> str | None:
        return self._run(*self._plain_settings, *args) if self.exists else None

    @cached_property
    def _plain_settings(self) -> list[str]:
        """A repository's settings can name programs, which must not run before the call is let through."""
        filters = self._run("config", "--name-only", "--get-regexp", r"^filter\.") or ""
        settings = ["core.fsmonitor=", "core.hooksPath=/dev/null", "core.quotePath=false", "diff.autoRefreshIndex=true"]
        settings += [f"{name}=" for name in filters.splitlines()]
        return [word for setting in settings for word in ("-c", setting)]

    def _run(self, *args: str) -> str | None:
        try:
            done = system.processes.run(["git", "-C", self.cwd, *args], "", _SECONDS, _ENVIRONMENT)
        except (*FAILURES, ValueError):  # no git, no answer in time, or a NUL in an argument
            return None
        return None if done.returncode else done.stdout


def _clean(shell: Shell, repository: Repository, options: Options, _args: list[str]) -> None:
    flags = [name for name, _ in options.given if name in ("-d", "-x", "-X", "-f")]
    flags += [f"--exclude={pattern}" for pattern in options.values("-e --exclude")]
    specs = _known(options.operands)
    _take_away(shell, repository, specs, partial(repository.would_clean, flags, specs))


def _stash(shell: Shell, repository: Repository, options: Options, args: list[str]) -> None:
    verb = "push" if not args or args[0].startswith("-") else args[0]
    if verb not in ("push", "save"):
        return
    specs = []
    if verb == "push":
        specs = _known(options.operands[1:] if args[:1] == ["push"] else options.operands)
    _put_back(shell, repository, "HEAD", specs)
    if options.has("-u -a --include-untracked --all"):
        _take_away(shell, repository, specs, partial(repository.untracked, specs, ignored=options.has("-a --all")))


def _reset(shell: Shell, repository: Repository, options: Options, _args: list[str]) -> None:
    if options.has("--hard"):
        _put_back(shell, repository, (_known(options.operands) or ["HEAD"])[0], [])


def _restore(shell: Shell, repository: Repository, options: Options, _args: list[str]) -> None:
    staged = options.has("-S --staged")
    if options.has("-W --worktree") or not staged:
        source = options.values("-s --source") or ["HEAD" if staged else ""]
        _put_back_named(shell, repository, source[0], options.operands)


def _checkout(shell: Shell, repository: Repository, options: Options, args: list[str]) -> None:
    """Changing the branch discards nothing, unless it is forced."""
    words = options.operands
    if "--" in args:
        specs = args[args.index("--") + 1 :]
    else:
        specs = [word for word in words if os.path.lexists(shell.path(word)) or "*" in word or word.startswith(":")]
    revisions = [word for word in words if word not in specs]
    if specs:
        _put_back_named(shell, repository, "".join(revisions[:1]), specs)
    elif options.has("-f --force --discard-changes"):
        _put_back(shell, repository, (_known(revisions) or ["HEAD"])[0], [])


def _put_back_named(shell: Shell, repository: Repository, revision: str, words: list[str]) -> None:
    if not repository.exists:  # an earlier part of the call may make it
        shell.touch("write", *(word for word in words if os.path.isfile(shell.path(word))))
    elif not words or not all(map(is_vague, words)):
        _put_back(shell, repository, "HEAD" if is_vague(revision) else revision, _known(words))


def _put_back(shell: Shell, repository: Repository, revision: str, specs: list[str]) -> None:
    """Tracked files get the text of a revision."""
    if not repository.exists or revision.startswith("-"):
        return
    differs = _selector(repository, specs, partial(repository.differing, revision, specs))
    shell.effects.touches.append(
        Touch("edit", repository.top, select=differs, text_of=partial(repository.text, revision))
    )
    earlier = [argv[1:] for argv in shell.effects.programs[:-1] if argv[0] == "git"]
    added = [Options(argv[1:]).operands for argv in earlier if argv[:1] == ["add"]]
    if revision and not specs and not any(argv[:1] == ["commit"] for argv in earlier):
        for names in map(_known, added):  # by then git tracks them, and no revision has them
            _take_away(shell, repository, names, partial(repository.untracked, names))


def _take_away(shell: Shell, repository: Repository, specs: list[str], listing: Listing) -> None:
    shell.effects.touches.append(Touch("remove", repository.top, select=_selector(repository, specs, listing)))


def _selector(repository: Repository, specs: list[str], listing: Listing) -> Callable[[str], bool]:
    """Where git does not answer, all that the command names is at stake."""

    @cache
    def places() -> set[str]:
        listed = listing()
        named = [os.path.join(repository.cwd, spec) for spec in specs] or [repository.top]
        return set(map(os.path.normpath, named if listed is None else listed))

    def accepts(path: str) -> bool:
        is_file = os.path.islink(path) or os.path.isfile(path)
        return is_file and not places().isdisjoint([path, *_folders_above(path, repository.top)])

    return accepts


def _folders_above(path: str, top: str) -> list[str]:
    folders = []
    while path != top and inside(path, top):
        path = os.path.dirname(path)
        folders.append(path)
    return folders


def _known(words: list[str]) -> list[str]:
    """The words, or none if one of them is known only by running the command. To git, no paths means all."""
    return [] if any(map(is_vague, words)) else words


_DISCARDING = {
    "clean": _clean,
    "stash": _stash,
    "reset": _reset,
    "restore": _restore,
    "checkout": _checkout,
    "switch": _checkout,
}
