"""What one run of the distiller did, and how a person is told."""

import msgspec

from openclaw_memory.language import tr, tr_count, tr_later

from . import labels
from .judge import Outcome

_NAMES_SHOWN = 5
_LINES = {
    "added": tr_later("Added {id}: {text}"),
    "found": tr_later("Found {id}: {text}"),
    "revised": tr_later("Revised {id}: {text}"),
    "retired": tr_later("Retired {id}: {text}"),
    "repeated": tr_later("Repeated {id}: {text}"),
    "archived": tr_later("Archived {id}: {text}"),
    "outdated": tr_later("Outdated {id} ({reason}): {text}"),
    "held": tr_later("Waits in the inbox {id} ({reason}): {text}"),
    "unchecked": tr_later("Waits for the check: {text}"),
    "rejected": tr_later("Rejected ({reason}): {text}"),
}


class Report(msgspec.Struct):
    calls: int = 0
    excerpts: int = 0
    tokens: int = 0
    changes: list[Outcome] = []
    short: int = 0
    """Conversations that wait for more turns."""
    strangers: list[str] = []
    """The people and groups that were left out."""
    groups: list[str] = []
    """The groups among them."""
    errors: list[str] = []
    stopped: str = ""
    """Why work is left in the queue, though nothing failed."""

    @property
    def text(self) -> str:
        lines = [_line(outcome) for outcome in self.changes]
        if not (lines or self.errors or self.stopped):
            if self.calls:
                lines.append(tr("Nothing worth keeping was found."))
            else:
                lines.append(tr("There is nothing new to learn from."))
        if self.short:
            lines.append(
                tr_count(
                    "Too short to distil so far: {count} conversation.",
                    "Too short to distil so far: {count} conversations.",
                    self.short,
                )
            )
        if people := [name for name in self.strangers if name not in self.groups]:
            names = ", ".join(people[:_NAMES_SHOWN])
            lines.append(tr("Left out, as not in `owners` or `members`: {names}.", names=names))
        if self.groups:
            names = ", ".join(self.groups[:_NAMES_SHOWN])
            lines.append(tr("Left out, as not in `trusted_groups`: {names}.", names=names))
        return "\n".join(lines)

    def text_for_member(self, names: tuple[str, ...]) -> str:
        """Holds none of the run's own text: the model that worded it had read the private facts and lessons."""
        if held := [outcome for outcome in self.changes if outcome.member in names]:
            return tr(
                "Lessons that now wait in the inbox under your name, for an owner to accept: {count}.", count=len(held)
            )
        if self.errors or self.stopped:
            return tr(
                "Learning could not finish now, and will be tried again. An owner can see why with /memory status."
            )
        return tr("Nothing new went to the inbox.")


def _line(outcome: Outcome) -> str:
    reason = labels.inbox_reason(outcome.reason) if outcome.action == "held" else outcome.reason
    line = _LINES[outcome.action]
    if outcome.member:
        line = tr_later("Waits in the inbox {id}, said by {member} ({reason}): {text}")
    return tr(line, id=outcome.id, member=outcome.member, reason=reason, text=outcome.text)
