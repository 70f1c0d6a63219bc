"""Knowing an error again, though its ids, times and paths are new."""

import re
from collections.abc import Iterable

from msgspec import Struct

from openclaw_memory.text.words import UNSPACED

from . import commands

_READ = 6000
"""Characters from each end of a result."""
_LINES = 6
_LINE_CHARS = 1000
_TELLING = 6
"""Words that make an error more than a generic phrase, such as "No such file or directory"."""
_ALIKE = 0.8
"""The share of its words that an error must have in common with another to be the same."""
_EXIT = r"(?im)^\W*(?:command |process )?exit(?:ed)?(?: with)?(?: code| status)?:? (\d+)\W*$"
"""A line such as "(Command exited with code 1)" or "Exit code: 2"."""
_EXIT_CHARS = 100
"""How near to an end of the result a host writes it."""
_COLOUR = r"\x1b\[[\d;]*[A-Za-z]"  # a terminal's escape sequence
_TOKEN = rf"""(['"`«]?)([{UNSPACED}]|[^\s'"`«»()\[\]{{}}<>,;={UNSPACED}]+)"""
"""An opening quotation mark, if there is one; then a word or a name, or one character of a script without spaces."""
_LINE_NUMBERS = r"(?::\d+)+$"  # the end of app.py:12:5
_OUR_NOTE = r"(?ms)^[^\n]*\n<recalled-reference .*"  # a transcript has the result as the model read it
_CAUSE = (
    r"err(?:or|no|!)|fatal|fail|denied|not found|no such|can['n]o?t|could not|unable|refused|reject|invalid|exception"
    r"|ошибк|не удал|отказ|错误|失败|无法"
)
_WORD = r"[^\W\d]{2,}(?:['-][^\W\d]+)*|[45]\d\d|[A-Z]{1,4}-?\d{3,5}"  # a plain word, an HTTP status, an error's code
_WORDING = rf"{_WORD}|[{UNSPACED}]"
_CHANGES_EACH_TIME = r"[\W\d_]*[a-z]{0,3}|[\dTZ:.+-]+|(?:0x)?(?=.*\d)[\da-f-]{7,}"  # a number, a moment, a hash


class Signature(Struct):
    program: str
    """The one that most likely failed."""
    words: frozenset[str]
    """The error's own wording."""
    names: frozenset[str]
    """What it names: files, hosts, the command's arguments."""
    subjects: frozenset[str] = frozenset()
    """What another error must name too, since the fix is about it."""
    others: frozenset[str] = frozenset()
    """The command's other programs."""

    @property
    def programs(self) -> list[str]:
        return [self.program, *sorted(self.others)]

    def likeness(self, later: "Signature") -> float:
        """0 unless the later error is this one again."""
        if not self.subjects <= later.words | later.names:
            return 0
        is_generic = len(self.words) < _TELLING
        if is_generic and len(self.names & later.names) < len(self.names | later.names) / 2:
            return 0
        share = len(self.words & later.words) / max(len(self.words | later.words), 1)
        return share if share >= _ALIKE and self.program in later.programs else 0

    def about(self, changed: Iterable[str]) -> "Signature":
        """The signature for a fix that brings in or drops these words."""
        parts = {part.lower() for word in changed for part in (word, word.rpartition("=")[2])}
        return Signature(self.program, self.words, self.names, frozenset(parts & self.names), self.others)


def has_failed(result: str, failed: bool | None) -> bool:
    """Where the host does not say, the exit code that it wrote into the result does."""
    if failed is not None:
        return failed
    ends = f"{result[:_EXIT_CHARS]}\n{result[-_EXIT_CHARS:]}"
    return any(int(code) != 0 for code in re.findall(_EXIT, ends))


def is_unfinished(result: str) -> bool:
    """OpenClaw moves a slow command to the background."""
    return result.startswith("Command still running")


def error_in(result: str) -> str:
    """The lines of a result that say what went wrong."""
    text = result if len(result) <= 2 * _READ else f"{result[:_READ]}\n{result[-_READ:]}"
    text = re.sub(_OUR_NOTE, "", text)
    text = re.sub(_COLOUR, "", text)
    lines = [line.strip()[:_LINE_CHARS] for line in text.splitlines()]
    lines = [line for line in dict.fromkeys(lines) if re.search(r"\w", line) and not re.match(_EXIT, line)]
    chosen = [line for line in lines if re.search(_CAUSE, line.lower())]
    if len(chosen) > _LINES:
        chosen = chosen[: _LINES // 2] + chosen[-_LINES // 2 :]
    if len(signature("", "\n".join(chosen)).words) < _TELLING:  # "make: *** Error 1" names no cause
        chosen += [line for line in lines if line not in chosen][-2:]
    return "\n".join(line for line in lines if line in chosen)


def signature(command: str, error: str) -> Signature:
    programs = commands.programs(command)
    arguments = set(commands.words(command)[2:])
    words = set()
    names = set()
    for quote, token in re.findall(_TOKEN, error):
        is_relative_path = token.startswith("./")
        token = token.strip(".:!?*")
        if is_relative_path:
            token = token.removeprefix("/")
        if not quote and token not in arguments and re.fullmatch(_WORDING, token):
            words.add(token.lower())
        elif quote or not re.fullmatch(_CHANGES_EACH_TIME, token):
            names.add(re.sub(_LINE_NUMBERS, "", token).lower())
    named = [name for name in programs if name in words | names]
    program = (named or programs)[-1]
    others = frozenset(programs) - {program}
    return Signature(program, frozenset(words - {program}), frozenset(names - {program, ""}), others=others)
