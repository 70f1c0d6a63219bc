"""What a run did, and the failures that end one."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.text.markdown import one_line


class Refused(Problem):
    """We will not send this, and trying again will not help."""


class Unavailable(Problem):
    """The wiki cannot be used now, for any page."""


class TimedOut(Unavailable):
    """No answer came. A write may still be under way."""


class KeyRefused(Unavailable):
    """The key is wrong, expired or revoked."""


Action = Literal[
    "mirror", "unmirror", "create", "update", "merge", "pull", "delete", "recover", "follow",
    "warning", "conflict", "refused", "failed"
]  # fmt: skip
TROUBLE = ("conflict", "refused", "failed")


class Change(Struct, frozen=True):
    action: Action
    page: str
    detail: str = ""

    def __str__(self) -> str:
        return one_line(f"{self.action} {self.page}{': ' if self.detail else ''}{self.detail}")


def summary(changes: list[Change]) -> str:
    counts = Counter(each.action for each in changes)
    return ", ".join(f"{action}: {count:,}" for action, count in counts.items()) or "Everything is up to date."
