"""Bringing hosts' transcripts into the record: the past, and the turns that the hooks missed."""

import math
import time
from collections import defaultdict
from itertools import chain

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.errors import describe
from openclaw_memory.hookspecs.learning import Conversation
from openclaw_memory.language import tr_count
from openclaw_memory.system.state import Key
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import fixes, settings, store
from .live import PROMPT
from .message import Message
from .transcript import Transcript
from .work import Work

_SCHEMA = "CREATE TABLE IF NOT EXISTS record_import (conversation TEXT PRIMARY KEY, version TEXT)"
_SAME_TURN_SECONDS = 1800
"""How far a hook's clock and a transcript's may differ for one turn: a message may wait in the host's queue."""


class Progress(Struct):
    done: int
    total: int


PROGRESS = Key("record:import", Progress)


def fill_gaps(workspace: Workspace, conversation: Conversation, since: float = 0) -> Transcript:
    """Add what a transcript holds and the record lacks."""
    since = max(since, settings.oldest_kept(workspace))
    with workspace.lock("import"):
        transcript = Transcript(workspace, conversation)
        known = _Known(workspace, conversation)
        work = Work()
        for batch in transcript.batches(known.keys):
            new = [known.missing_from(exchange) for exchange in batch if exchange[-1].at >= since]
            store.append(workspace, filter(None, new), "past")
            for message in chain.from_iterable(new):
                _keep_fixes(workspace, work, message)
    return transcript


def _keep_fixes(workspace: Workspace, work: Work, message: Message) -> None:
    if message.opens:
        work.open = []
    for step in message.steps:
        if step.error is not None:
            work.fail(step)
        else:
            for fix in work.succeed(step):
                fixes.keep(workspace, message.session, fix, min(message.at, workspace.clock()))


class _Known:
    """What the record has of a conversation. A hook knows no id of the host's, so its turns go by their text."""

    def __init__(self, workspace: Workspace, conversation: Conversation) -> None:
        self.keys: set[str] = set()
        self._conversation = conversation.id
        self._from_hooks: defaultdict[str, list[Message]] = defaultdict(list)
        """The prompts that hooks recorded, by the digest of their text."""
        held = PROMPT.get(workspace.state, conversation.session.id)  # first: its turn may end at any moment
        own = store.parts(workspace, store.mark(conversation.id))
        # A framework's hooks record under the session's id, whatever its transcript calls itself.
        of_session = [
            part for part in store.parts(workspace, store.mark(conversation.session.id)) if part.origin == "live"
        ]
        for part in {*own, *of_session}:
            for message in store.read(part.path).messages:
                if message.key:
                    self.keys.add(message.key)
                elif message.role == "user":
                    self._note_from_hooks(message)
        if held and workspace.clock() - held.at < _SAME_TURN_SECONDS:
            self._note_from_hooks(held)

    def _note_from_hooks(self, message: Message) -> None:
        self._from_hooks[_text_key(message)].append(message)
        message.text = ""  # only its time and conversation are needed from here on

    def missing_from(self, exchange: list[Message]) -> list[Message]:
        first = exchange[0]
        if first.key not in self.keys:
            twins = self._from_hooks.get(_text_key(first), [])
            for twin in twins:
                if twin.session.conversation == self._conversation or abs(twin.at - first.at) < _SAME_TURN_SECONDS:
                    twins.remove(twin)
                    return []
        return [message for message in exchange if message.key not in self.keys]


def _text_key(message: Message) -> str:
    return digest(" ".join(message.text.split()))


def catch_up(workspace: Workspace, seconds: float = math.inf) -> str | None:
    """Import the conversations that are new or have changed, newest first, for about so long."""
    chosen = settings.of(workspace)
    if not (chosen.enabled and chosen.past):
        return None
    deadline = time.monotonic() + seconds
    database = workspace.database
    database.schema(_SCHEMA)
    imported = {row["conversation"]: row["version"] for row in database.sql("SELECT * FROM record_import")}
    rules = _rules_stamp(workspace)
    listed = workspace.hooks.collect(hookspecs.learning.conversations, workspace, settings.oldest_kept(workspace))
    listed = [conversation for conversation in listed if conversation.session.is_chat]

    def version(conversation: Conversation) -> str:
        return f"{conversation.updated} {rules}"

    waiting = [conversation for conversation in listed if imported.get(conversation.id) != version(conversation)]
    progress = Progress(len(listed) - len(waiting), len(listed))
    PROGRESS.set(workspace.state, progress)
    failures = []
    first_time: set[str] = set()
    for conversation in sorted(waiting, key=lambda conversation: -conversation.updated):
        if time.monotonic() > deadline:
            break
        try:
            fill_gaps(workspace, conversation)
        except Exception as error:  # a host's reader, on a file that we did not write
            failures.append(f"{conversation.id}: {describe(error)}")
            continue
        database.sql("REPLACE INTO record_import VALUES (?, ?)", conversation.id, version(conversation))
        if conversation.id not in imported:
            first_time.add(store.mark(conversation.id))
        progress.done += 1
        PROGRESS.set(workspace.state, progress)
    _report_failures(workspace, failures)
    if not first_time:
        return None
    # Nothing comes of a stranger's conversation, or of one that the hooks kept whole.
    count = len(first_time & {part.conversation for part in store.parts(workspace) if part.origin == "past"})
    if not count:
        return None
    return tr_count(
        "Imported {count} conversation into the record.", "Imported {count} conversations into the record.", count
    )


def _rules_stamp(workspace: Workspace) -> str:
    """When it changes, all is read again: trusting someone, or keeping more days, makes more ours to keep."""
    people = workspace.settings
    return digest(repr((people.owners, people.trusted_groups, settings.of(workspace).days, *people.members)))


def _report_failures(workspace: Workspace, failures: list[str]) -> None:
    fault = None
    if failures:
        fault = tr_count(
            "{count} conversation could not be imported. {cause}",
            "{count} conversations could not be imported. {cause}",
            len(failures),
            cause=failures[0],
        )
    workspace.state.fault("record:import", fault)
