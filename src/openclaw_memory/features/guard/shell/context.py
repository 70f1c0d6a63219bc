"""What a program is given: the shell that runs it."""

import copy
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

from .effects import UNKNOWN, Change, Effects, Op, Text, absolute


class Shell(ABC):
    """One shell's directory and variables, and the effects that its commands add to."""

    def __init__(self, effects: Effects, cwd: str, variables: dict[str, str] | None = None) -> None:
        self.effects = effects
        self.cwd = cwd
        self.variables = {"HOME": os.path.expanduser("~"), **(variables or {})}
        self.remote = False
        """On another machine or in a container, where paths are not ours."""
        self.in_script = False

    @abstractmethod
    def run(self, script: str, stdin: str = "") -> str:
        """Follow a script, and return its output where that is known."""

    @abstractmethod
    def call(self, argv: list[str], stdin: str = "") -> str:
        """Follow one command, and return its output where that is known."""

    def child(self, *, remote: bool = False, arguments: Sequence[str] | None = None) -> Self:
        shell = copy.copy(self)
        shell.variables = dict(self.variables)
        shell.remote = remote or self.remote
        if arguments is not None:
            shell.variables |= {str(number): value for number, value in enumerate(arguments)}
            shell.variables |= dict.fromkeys("@*", " ".join(arguments[1:]))
        return shell

    def path(self, word: str) -> str:
        return absolute(word, self.cwd)

    def touch(self, op: Op, *words: str, change: Change | None = None, source: str | None = None) -> None:
        if self.remote:
            return
        for word in words:
            self.effects.touch(op, word, self.cwd, change, source)

    def write(self, op: Op, word: str, text: str) -> None:
        if self.remote:  # no file of ours, but its name says what kind of text it holds
            word = f"{UNKNOWN}/{UNKNOWN}{os.path.basename(word)}"
        self.effects.write(op, word, self.cwd, text)

    def configure(self, *settings: str) -> None:
        """Note texts that some system will act on."""
        self.effects.texts += [Text(setting, code=True, live=True) for setting in settings]

    def reach(self, *hosts: str) -> None:
        reached = self.effects.script_hosts if self.in_script else self.effects.hosts
        reached.extend(hosts)


Program = Callable[[Shell, str, list[str], str], str | None]
"""Takes the shell, the program's name, its arguments and its input. Returns its output, or None when unknown."""
