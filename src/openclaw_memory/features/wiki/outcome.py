"""What a run did, and the failures that end one."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr, tr_later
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
_ACTION_NAMES: dict[Action, str] = {
    "mirror": tr_later("mirror"),
    "unmirror": tr_later("unmirror"),
    "create": tr_later("create"),
    "update": tr_later("update"),
    "merge": tr_later("merge"),
    "pull": tr_later("pull"),
    "delete": tr_later("delete"),
    "recover": tr_later("recover"),
    "follow": tr_later("follow"),
    "warning": tr_later("warning"),
    "conflict": tr_later("conflict"),
    "refused": tr_later("refused"),
    "failed": tr_later("failed"),
}


class Change(Struct, frozen=True):
    action: Action
    page: str
    detail: str = ""

    @property
    def action_name(self) -> str:
        """The action for a reader. Programs compare `action`."""
        return tr(_ACTION_NAMES[self.action])

    def __str__(self) -> str:
        head = f"{self.action_name} {self.page}"
        return one_line(f"{head}: {self.detail}" if self.detail else head)


def summary(changes: list[Change]) -> str:
    counts = Counter(change.action_name for change in changes)
    return ", ".join(f"{action}: {count:,}" for action, count in counts.items()) or tr("Everything is up to date.")
