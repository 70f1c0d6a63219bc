"""Following a conversation's commands from a failure to what then worked."""

from msgspec import Struct

from . import commands, failures
from .failures import Signature

_MOST_STEPS = 20
_MOST_OPEN = 6
_PATIENCE = 20
"""Commands after which a failure counts as given up."""
_FIX_STEPS = 5


class Step(Struct, omit_defaults=True):
    """A command that failed, or one that worked while a failure was open."""

    command: str
    error: str | None = None
    """None if it worked."""
    outside: bool = False
    """The agent had read outside content by then."""


class Fix(Struct):
    signature: Signature
    failed: Step
    commands: list[str]
    """What was run, in order. The last is the failed command as it then worked."""

    @property
    def new_words(self) -> set[str]:
        """The words that the failed command did not have."""
        return set(commands.words(" ".join(self.commands))) - set(commands.words(self.failed.command))

    @property
    def teaches(self) -> bool:
        """A command that simply worked the second time, whole or in part, teaches nothing."""
        if len(self.commands) > 1 or self.new_words:
            return True
        retry = self.commands[0]
        lost = set(commands.words(self.failed.command)) - set(commands.words(retry))
        lost_setting = any("=" in word or word == "sudo" for word in lost)
        return lost_setting or commands.last_call(retry) != commands.last_call(self.failed.command)


class Failure(Struct):
    """A failed command that may yet be fixed."""

    step: Step
    signature: Signature
    since: list[str] = []
    """What has worked since it last occurred."""
    likeness: float = 0
    """How like the failed command the best retry that worked is. A closer one may still come."""
    advice: Fix | None = None
    """What the agent was told, until it is known whether that helped."""

    def follows_advice(self, command: str) -> bool:
        advised = self.advice.new_words if self.advice else set()
        run = set(commands.words(" ".join([*self.since, command])))
        has_used_half = len(advised & run) >= len(advised) / 2
        return bool(advised) and has_used_half and commands.likeness(self.step.command, command) > 0


class Work(Struct):
    """A conversation's commands, as far as they bear on a failure."""

    steps: list[Step] = []
    """This turn's."""
    open: list[Failure] = []
    """The failures that are neither fixed nor given up."""

    def fail(self, step: Step) -> Failure:
        """Note a failed command and return its `Failure`: an earlier one if the same error has come again."""
        self._trace(step)
        signature = failures.signature(step.command, step.error or "")
        for failure in self.open:
            if failure.signature.likeness(signature) and not failure.likeness:
                failure.since = []
                return failure
        failure = Failure(step, signature)
        others = [other for other in self.open if not other.signature.likeness(signature)]
        self.open = [*others, failure][-_MOST_OPEN:]
        return failure

    def succeed(self, step: Step) -> list[Fix]:
        """Return the fixes that this command completes."""
        if not self.open:
            return []
        fixes = []
        is_step = step.command.startswith(commands.EDITED) or not commands.only_looks(step.command)
        retried = False
        for failure in self.open:
            likeness = commands.likeness(failure.step.command, step.command)
            if likeness > failure.likeness:
                retried = True
                failure.likeness = likeness
                fixes.append(_fix(failure, step.command))
            if is_step:
                failure.since.append(step.command)
        if is_step or retried:
            self._trace(step)
        self.open = [failure for failure in self.open if failure.likeness < 1 and len(failure.since) < _PATIENCE]
        return [] if step.outside else [fix for fix in fixes if fix.teaches]

    def _trace(self, step: Step) -> None:
        """Add to the turn's steps. When they are too many, the oldest success goes before any failure."""
        self.steps.append(step)
        if len(self.steps) > _MOST_STEPS:
            successes = [earlier for earlier in self.steps[:-1] if earlier.error is None]
            self.steps.remove(successes[0] if successes else self.steps[0])


def _fix(failure: Failure, retry: str) -> Fix:
    failed = failure.step
    before = set(commands.words(failed.command))
    between = list(dict.fromkeys(failure.since))
    added = set(commands.words(retry)) - before
    adds_an_option = any(word.startswith("-") or "=" in word or word == "sudo" for word in added)
    if adds_an_option:
        # That is the likely cure, so what neither shares a word with the command nor prepares for it was other work.
        between = [
            command for command in between if before & set(commands.words(command)) or commands.prepares(command)
        ]
    run = [*between[-_FIX_STEPS:], retry]
    brought_in = set(commands.words(" ".join(run))) - before
    dropped = before - set(commands.words(retry))
    changed = brought_in | dropped
    if retry == failed.command and all(command.startswith(commands.EDITED) for command in between):
        changed = set(failure.signature.names)  # a mended bug says nothing of the next one
    return Fix(failure.signature.about(changed), failed, run)
