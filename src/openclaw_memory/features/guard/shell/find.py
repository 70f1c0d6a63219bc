"""Programs that pick files: `find`, `ls` and `grep`. What they would list becomes a selection."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice, takewhile

from .context import Program, Shell
from .effects import UNKNOWN, is_vague, small_text
from .options import Options
from .paths import expand, inside
from .rewriting import pattern

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_PRINTS = ("-print", "-print0", "-printf", "-ls")
_NO_VALUE = r"-(print0?|ls|delete|prune|empty|depth|d|xdev|mount|follow|daystart|true|false|no\w+|\w+able|quit)"
# Tests that single out odd files, which memory files are not.
_ODD = ("-inum", "-samefile", "-empty", "-nouser", "-nogroup", "-lname", "-links", "-perm", "-executable", "-false")
_UNITS = {"c": 1, "k": 2**10, "M": 2**20, "G": 2**30}
_MAYBE = frozenset([True, False])


class _Expression:
    """Tries a `find` expression on one file. An outcome that cannot be told may go either way."""

    def __init__(self, terms: list[list[str]], path: str, shown: str, *, ages: bool) -> None:
        self._ages = ages
        self._terms, self._path, self._shown, self._at = terms, path, shown, 0
        self.reached: list[list[str]] = []
        self.outcomes = self._either(True)

    def _next(self) -> str:
        return self._terms[self._at][0] if self._at < len(self._terms) else ")"

    def _either(self, live: bool) -> set[bool]:
        outcomes = self._both(live)
        while self._next() in ("-o", "-or", ","):
            self._at += 1
            second = self._both(live and False in outcomes)
            outcomes = outcomes - {False} | (second if False in outcomes else set())
        return outcomes

    def _both(self, live: bool) -> set[bool]:
        outcomes = {True}
        while self._next() not in ("-o", "-or", ",", ")"):
            second = self._one(live and True in outcomes)
            outcomes = outcomes - {True} | (second if True in outcomes else set())
        return outcomes

    def _one(self, live: bool) -> set[bool]:
        name, term = self._next(), self._terms[self._at : self._at + 1]
        self._at += 1
        if name in ("!", "-not"):
            return {not outcome for outcome in self._one(live)}
        if name == "(":
            outcomes = self._either(live)
            self._at += 1
            return outcomes
        self.reached += term if live else []
        result = self._test(name, term[0][-1] if term else "")
        return set(_MAYBE) if result is None else {result}

    def _test(self, name: str, value: str) -> bool | None:
        fold = str.lower if name.startswith("-i") else str
        if name in ("-name", "-iname"):
            return fnmatchcase(fold(os.path.basename(self._shown.rstrip("/"))), fold(value))
        if name in ("-path", "-ipath", "-wholename", "-iwholename"):
            return fnmatchcase(fold(self._shown), fold(value))
        if name in ("-regex", "-iregex"):
            found = (pattern(fold(value), extended) for extended in (False, True))
            return any(each and each.fullmatch(fold(self._shown)) for each in found)
        if name in ("-type", "-xtype"):
            return ("d" if os.path.isdir(self._path) else "f") in value
        if name == "-size" and (size := re.fullmatch(r"([+-]?)(\d+)(\w?)", value)):
            return _compare(-(-os.lstat(self._path).st_size // _UNITS.get(size[3], 512)), size)
        if self._ages and re.fullmatch(r"-[acm](time|min)", name) and (age := re.fullmatch(r"([+-]?)(\d+)", value)):
            seconds = time.time() - getattr(os.lstat(self._path), f"st_{name[1]}time")
            return _compare(int(seconds // 86400) if name.endswith("time") else -int(-seconds // 60), age)
        if name == "-user" and value.isascii() and not value.isdigit():
            import pwd

            with suppress(KeyError):
                return pwd.getpwuid(os.lstat(self._path).st_uid).pw_name == value
        if name in _ODD or not name.startswith("-"):
            return False
        return None if re.match(r"-([acm](time|min)|[ac]?newer|use[rd]|group|uid|gid|exec|ok)", name) else True


def _compare(number: int, wanted: re.Match[str]) -> bool:
    """`+n`, `-n` or `n`."""
    more = number - int(wanted[2])
    return more > 0 if wanted[1] == "+" else more < 0 if wanted[1] else more == 0


def _terms(args: list[str]) -> list[list[str]]:
    terms, rest = [], iter(args)
    for arg in rest:
        if arg in _RUNS:
            terms.append([arg, *takewhile(lambda word: word not in (";", "+"), rest)])
        elif (
            arg.startswith("-") and arg not in ("-o", "-or", "-a", "-and", "-not") and not re.fullmatch(_NO_VALUE, arg)
        ):
            terms.append([arg, next(rest, "")])
        else:
            terms.append([arg])
    return terms


def _reaches(terms: list[list[str]], action: list[str] | None, start: str, folder: str, path: str) -> bool:
    """Whether `find start terms` may do `action` to a file, or with None print it."""
    parts = [part for part in path[len(folder) :].split("/") if part]
    limits = {term[0]: int(term[1]) for term in terms if term[0].endswith("depth") and term[-1].isdigit()}
    if not limits.get("-mindepth", 0) <= len(parts) <= limits.get("-maxdepth", 999):
        return False
    # Clearing the log by age is refused before its first file is old enough.
    ages = not folder.endswith(("/memory", "/memory/sessions")) and ["-daystart"] not in terms
    for depth in range(0 if ["-prune"] in terms else len(parts), len(parts) + 1):
        below = parts[:depth]
        found = _Expression(terms, os.path.join(folder, *below), os.path.join(start, *below), ages=ages)
        if depth < len(parts) and ["-prune"] in found.reached:
            return False
    if action == ["-delete"] and os.path.isdir(path):
        return False
    return True in found.outcomes if action is None else any(term is action for term in found.reached)


def _find(shell: Shell, _name: str, args: list[str], _stdin: str) -> str:
    args = args[args[:1] in (["-L"], ["-H"], ["-P"], ["-E"]) :]
    starts = list(takewhile(lambda arg: not arg.startswith(("-", "(", "!")), args))
    terms, output = _terms(args[len(starts) :]), []
    actions: list[list[str] | None] = [term for term in terms if term[0] in (*_RUNS, *_PRINTS, "-delete")]
    for start, folder in _folders(shell, starts):
        for action in actions or [None]:
            word = shell.effects.select(folder, partial(_reaches, terms, action, start, folder))
            if action is None or action[0] in _PRINTS:
                output.append(word)
            elif action == ["-delete"]:
                shell.touch("remove", word)
            else:
                output.append(shell.child().call([arg.replace("{}", word) for arg in action[1:]]))
    return "\n".join(output) or UNKNOWN


def _fd(shell: Shell, _name: str, args: list[str], stdin: str) -> str:
    at = next((at for at, arg in enumerate(args) if arg in ("-x", "-X", "--exec", "--exec-batch")), len(args))
    options, command = Options(args[:at], "-e -t -d -E"), args[at + 1 :]
    tests = [word for ending in options.values("-e") for word in ("-name", f"*.{ending}")]
    tests += [word for wanted in options.operands[:1] for word in ("-iregex", f".*{wanted.lstrip('^')}[^/]*")]
    action = ["-exec", *command, *["{}"] * ("{}" not in command)] if command else []
    return _find(shell, "find", [*options.operands[1:], *tests, *action], stdin)


def _folders(shell: Shell, words: list[str]) -> list[tuple[str, str]]:
    """Each word with the real path of what it names."""
    known = [word for word in words or ["."] if not is_vague(shell.path(word))]
    return [(word, os.path.realpath(path)) for word in known[:20] for path in islice(expand(shell.path(word)), 50)]


def _ls(shell: Shell, _name: str, args: list[str], _stdin: str) -> str:
    options = Options(args)
    words = [word for word in options.operands if options.has("-d") or not os.path.isdir(shell.path(word))]
    if options.operands:
        return "\n".join(words) or UNKNOWN
    folder = os.path.realpath(shell.cwd)
    return shell.effects.select(
        folder, lambda path: os.path.dirname(path) == folder and "/." not in path[len(folder) :]
    )


def _grep(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    valued = "-e -f -m -A -B -C -g -t --regexp --include --exclude --exclude-dir --glob --type"
    options = Options(args, valued)
    wanted, words = options.values("-e --regexp"), options.operands
    if not wanted and not options.has("-f --files"):
        wanted, words = words[:1], words[1:]
    tree = options.has("-r -R --recursive") or (not name.endswith("grep") and bool(words or not stdin))
    extended = name != "grep" or options.has("-E -P")
    patterns = [pattern(each, extended, re.I * options.has("-i") | re.M) for each in wanted]

    def matches(text: str) -> bool:
        return any(each and each.search(text) for each in patterns) != options.has("-v -L")

    if not words and not tree:
        return _narrow(shell, stdin.split(), lambda path: matches(os.path.relpath(path, shell.cwd)))
    if tree:
        globs = options.values("--include -g --glob") + [f"*.{kind}" for kind in options.values("-t --type")]
        accepts = partial(_named, [each for each in globs if not each.startswith("!")])
        found = [shell.effects.select(folder, accepts) for _, folder in _folders(shell, words)]
        words = [*found, *filter(is_vague, words)]
    shell.touch("read", *words, *options.values("-f"))
    if options.has("-l -L --files-with-matches"):
        return _narrow(shell, words, lambda path: os.path.isfile(path) and matches(small_text(path) or ""))
    return UNKNOWN


def _named(globs: list[str], path: str) -> bool:
    return os.path.isfile(path) and any(fnmatchcase(os.path.basename(path), each) for each in globs or ["*"])


def _narrow(shell: Shell, words: list[str], keeps: Callable[[str], bool]) -> str:
    """The files among `words` that pass one more test."""

    def both(first: Callable[[str], bool], path: str) -> bool:
        return first(path) and keeps(path)

    kept = []
    for word in words[:50]:
        if selection := shell.effects.selection(word):
            kept.append(shell.effects.select(selection[0], partial(both, selection[1])))
        else:
            kept += [
                shell.effects.select(path, partial(both, partial(inside, path))) for _, path in _folders(shell, [word])
            ]
    return "\n".join(kept) or UNKNOWN


PROGRAMS: dict[str, Program] = {"find": _find, "fd fdfind": _fd, "ls": _ls, "grep egrep fgrep zgrep rg ag ack": _grep}
