"""Programs that pick files: `find`, `ls` and `grep`. What they would list becomes a selection."""

import math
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
from .options import Options, without_first
from .paths import expand, inside
from .rewriting import pattern

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_PRINTS = ("-print", "-print0", "-printf", "-ls")
# Options that take no value: "-print0", "-nouser", "-readable"
_NO_VALUE = r"-(print0?|ls|delete|prune|empty|depth|d|xdev|mount|follow|daystart|true|false|no\w+|\w+able|quit)"
# Tests that single out odd files, which memory files are not.
_ODD = ("-inum", "-samefile", "-empty", "-nouser", "-nogroup", "-lname", "-links", "-perm", "-executable", "-false")
_UNITS = {"c": 1, "k": 2**10, "M": 2**20, "G": 2**30}
_BLOCK_BYTES = 512
_MAYBE = frozenset([True, False])
_OPERATORS = ("-o", "-or", "-a", "-and", "-not")
_SIZE = r"(?P<sign>[+-]?)(?P<number>\d+)(?P<unit>\w?)"  # "+10M"
_AGE = r"(?P<sign>[+-]?)(?P<number>\d+)"  # "+30"
_AGE_TEST = r"-[acm](time|min)"  # "-mtime"
_UNTOLD_TEST = r"-([acm](time|min)|[ac]?newer|use[rd]|group|uid|gid|exec|ok)"  # its outcome may go either way
_MAX_DEPTH = 999
_MAX_STARTS = 20
_MAX_MATCHES = 50


class _Expression:
    """Tries a `find` expression on one file. An outcome that cannot be told may go either way."""

    def __init__(self, terms: list[list[str]], path: str, shown: str, *, ages: bool) -> None:
        self._ages = ages
        self._terms = terms
        self._path = path
        self._shown = shown
        """The path as `find` would print it."""
        self._at = 0
        self.reached: list[list[str]] = []
        """The terms that may be evaluated. `live` says that those before them let evaluation get there."""
        self.outcomes = self._either(live=True)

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
        name = self._next()
        term = self._terms[self._at] if self._at < len(self._terms) else []
        self._at += 1
        if name in ("!", "-not"):
            return {not outcome for outcome in self._one(live)}
        if name == "(":
            outcomes = self._either(live)
            self._at += 1
            return outcomes
        if live and term:
            self.reached.append(term)
        result = self._test(name, term[-1] if term else "")
        return set(_MAYBE) if result is None else {result}

    def _test(self, name: str, value: str) -> bool | None:
        fold = str.lower if name.startswith("-i") else str
        if name in ("-name", "-iname"):
            return fnmatchcase(fold(os.path.basename(self._shown.rstrip("/"))), fold(value))
        if name in ("-path", "-ipath", "-wholename", "-iwholename"):
            return fnmatchcase(fold(self._shown), fold(value))
        if name in ("-regex", "-iregex"):
            readings = (pattern(fold(value), extended) for extended in (False, True))
            return any(regex and regex.fullmatch(fold(self._shown)) for regex in readings)
        if name in ("-type", "-xtype"):
            return ("d" if os.path.isdir(self._path) else "f") in value
        if name == "-size" and (size := re.fullmatch(_SIZE, value)):
            unit = _UNITS.get(size["unit"], _BLOCK_BYTES)
            return _compare(math.ceil(os.lstat(self._path).st_size / unit), size)
        if self._ages and re.fullmatch(_AGE_TEST, name) and (age := re.fullmatch(_AGE, value)):
            seconds = time.time() - getattr(os.lstat(self._path), f"st_{name[1]}time")
            whole_days = math.floor(seconds / 86400)
            started_minutes = math.ceil(seconds / 60)
            return _compare(whole_days if name.endswith("time") else started_minutes, age)
        if name == "-user" and value.isascii() and not value.isdigit():
            import pwd

            with suppress(KeyError):
                return pwd.getpwuid(os.lstat(self._path).st_uid).pw_name == value
        if name in _ODD or not name.startswith("-"):
            return False
        return None if re.match(_UNTOLD_TEST, name) else True


def _compare(actual: int, wanted: re.Match[str]) -> bool:
    """`+n`, `-n` or `n`."""
    number = int(wanted["number"])
    if wanted["sign"] == "+":
        return actual > number
    if wanted["sign"] == "-":
        return actual < number
    return actual == number


def _terms(args: list[str]) -> list[list[str]]:
    """Each test, action or operator, with its own arguments."""
    terms = []
    rest = iter(args)
    for arg in rest:
        if arg in _RUNS:
            terms.append([arg, *takewhile(lambda word: word not in (";", "+"), rest)])
        elif arg.startswith("-") and arg not in _OPERATORS and not re.fullmatch(_NO_VALUE, arg):
            terms.append([arg, next(rest, "")])
        else:
            terms.append([arg])
    return terms


def _reaches(terms: list[list[str]], action: list[str] | None, start: str, folder: str, path: str) -> bool:
    """Whether `find start terms` may do `action` to a file, or with None print it."""
    parts = [part for part in path[len(folder) :].split("/") if part]
    limits = {term[0]: int(term[1]) for term in terms if term[0].endswith("depth") and term[-1].isdigit()}
    if not limits.get("-mindepth", 0) <= len(parts) <= limits.get("-maxdepth", _MAX_DEPTH):
        return False
    # Clearing the log by age is refused before its first file is old enough.
    ages = not folder.endswith(("/memory", "/memory/sessions")) and ["-daystart"] not in terms

    def tried_on(below: list[str]) -> _Expression:
        return _Expression(terms, os.path.join(folder, *below), os.path.join(start, *below), ages=ages)

    if ["-prune"] in terms and any(["-prune"] in tried_on(parts[:depth]).reached for depth in range(len(parts))):
        return False
    expression = tried_on(parts)
    if action is None:
        return True in expression.outcomes
    if action == ["-delete"] and os.path.isdir(path):
        return False
    return any(term is action for term in expression.reached)


def _find(shell: Shell, _name: str, args: list[str], _stdin: str) -> str:
    args = without_first(args, "-L", "-H", "-P", "-E")
    starts = list(takewhile(lambda arg: not arg.startswith(("-", "(", "!")), args))
    terms = _terms(args[len(starts) :])
    actions: list[list[str] | None] = [term for term in terms if term[0] in (*_RUNS, *_PRINTS, "-delete")]
    output = []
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
    """Read as the `find` that does the same."""
    own_args = list(takewhile(lambda arg: arg not in ("-x", "-X", "--exec", "--exec-batch"), args))
    command = args[len(own_args) + 1 :]
    options = Options(own_args, "-e -t -d -E")
    find_args = options.operands[1:]
    for ending in options.values("-e"):
        find_args += ["-name", f"*.{ending}"]
    if options.operands:
        find_args += ["-iregex", f".*{options.operands[0].lstrip('^')}[^/]*"]
    if command:
        find_args += ["-exec", *command]
        if "{}" not in command:
            find_args.append("{}")
    return _find(shell, "find", find_args, stdin)


def _folders(shell: Shell, words: list[str]) -> list[tuple[str, str]]:
    """Each word with the real path of what it names."""
    known = [word for word in words or ["."] if not is_vague(shell.path(word))]
    folders = []
    for word in known[:_MAX_STARTS]:
        folders += [(word, os.path.realpath(path)) for path in islice(expand(shell.path(word)), _MAX_MATCHES)]
    return folders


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
    wanted = options.values("-e --regexp")
    words = options.operands
    if not wanted and not options.has("-f --files"):
        wanted = words[:1]
        words = words[1:]
    is_recursive = options.has("-r -R --recursive") or (not name.endswith("grep") and bool(words or not stdin))
    extended = name != "grep" or options.has("-E -P")
    flags = re.MULTILINE | re.IGNORECASE if options.has("-i") else re.MULTILINE
    patterns = [pattern(text, extended, flags) for text in wanted]

    def matches(text: str) -> bool:
        has_a_match = any(regex and regex.search(text) for regex in patterns)
        return not has_a_match if options.has("-v -L") else has_a_match

    if not words and not is_recursive:
        return _narrow(shell, stdin.split(), lambda path: matches(os.path.relpath(path, shell.cwd)))
    if is_recursive:
        globs = options.values("--include -g --glob") + [f"*.{kind}" for kind in options.values("-t --type")]
        accepts = partial(_named, [glob for glob in globs if not glob.startswith("!")])
        selections = [shell.effects.select(folder, accepts) for _, folder in _folders(shell, words)]
        words = [*selections, *filter(is_vague, words)]
    shell.touch("read", *words, *options.values("-f"))
    if options.has("-l -L --files-with-matches"):
        return _narrow(shell, words, lambda path: os.path.isfile(path) and matches(small_text(path) or ""))
    return UNKNOWN


def _named(globs: list[str], path: str) -> bool:
    return os.path.isfile(path) and any(fnmatchcase(os.path.basename(path), glob) for glob in globs or ["*"])


def _narrow(shell: Shell, words: list[str], keeps: Callable[[str], bool]) -> str:
    """The files among `words` that pass one more test."""

    def both(first: Callable[[str], bool], path: str) -> bool:
        return first(path) and keeps(path)

    kept = []
    for word in words[:_MAX_MATCHES]:
        if selection := shell.effects.selection(word):
            kept.append(shell.effects.select(selection[0], partial(both, selection[1])))
        else:
            for _, path in _folders(shell, [word]):
                kept.append(shell.effects.select(path, partial(both, partial(inside, path))))
    return "\n".join(kept) or UNKNOWN


PROGRAMS: dict[str, Program] = {"find": _find, "fd fdfind": _fd, "ls": _ls, "grep egrep fgrep zgrep rg ag ack": _grep}
