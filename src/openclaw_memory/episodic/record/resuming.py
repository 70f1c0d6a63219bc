"""Telling a fresh context where its chat stopped: the open request and the last report, in their own words."""

import re

from openclaw_memory import audience, core
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.language import tr_later
from openclaw_memory.session import Session
from openclaw_memory.text import fence
from openclaw_memory.text.frequency import telling
from openclaw_memory.text.wordlists import STOP
from openclaw_memory.text.words import UNSPACED, digest
from openclaw_memory.workspace import Workspace

from . import settings, store
from .conversation import ORIENTED, RESUMED
from .message import Message

MAX_CHARS = 1000
_STALE_SECONDS = 30 * 86400
_LOOKED_AT = 40
"""Messages. A long task is mostly "go on" and reports, and its request lies before them all."""
_FILES_READ = 8
_SUBSTANTIAL = 3.0
"""What the words of a real request or report tell together. "You are welcome, anything else?" comes to about 1."""
_FADING = 0.93
"""For each later message."""
_QUESTION_WEIGHT = 0.6
_JUDGED_CHARS = 400
_UNSPACED_CHARS_A_WORD = 8
"""In a script without spaces, so many characters tell as much as one rare word."""
_WORD = r"[^\W_]+"
_UNSPACED_LETTER = f"[{UNSPACED}]"
_SHORTEST_CUT = 60
_LABEL_CHARS = 30
"""About what a line's date and speaker take."""
_FEWEST_KEPT_CHARS = 20


def account(workspace: Workspace, session: Session) -> list[Piece]:
    """On the first turn after a reset, a compaction or a restart."""
    state = workspace.state
    RESUMED.set(state, None, session.id)
    if not session.is_chat or session.automatic or not audience.is_known(workspace, session):
        return []
    met = workspace.service(_sessions_met)
    restarted = workspace.long_lived and session.id not in met
    met.add(session.id)
    if ORIENTED.get(state, session.id) and not restarted:
        return []
    ORIENTED.set(state, True, session.id)
    messages = _latest(workspace, session)
    if not messages:
        return []
    lead = core.block.wording(workspace, "resume")
    lines = _lines(workspace, messages, MAX_CHARS - len(lead) - len(fence.fenced(" ", source=settings.SOURCE)))
    whole = [messages[at].text for at, line in lines.items() if "…" not in line]
    RESUMED.set(state, tuple(map(digest, whole)), session.id)
    quote = fence.fenced("\n".join(lines[at] for at in sorted(lines)), source=settings.SOURCE)
    # Not private, since it holds only what this session may hear.
    return [Piece(tr_later("where this chat stopped"), f"{lead}\n{quote}", slot="turn", priority=40, private=False)]


def _sessions_met(_workspace: Workspace) -> set[str]:
    """A host that starts us anew has restarted, whether or not it said so."""
    return set()


def _latest(workspace: Workspace, session: Session) -> list[Message]:
    """The end of this conversation or, if it is new, of the chat's latest one."""
    since = workspace.clock() - _STALE_SECONDS
    parts = store.parts(workspace, store.chat_mark(session), since)
    own = [part for part in parts if part.conversation == store.mark(session.conversation or session.id)]
    if parts and not own:
        last_of = {part.conversation: part for part in parts if part.day == parts[-1].day}
        newest = max(last_of.values(), key=_last_spoken)
        own = [part for part in parts if part.conversation == newest.conversation]
    hears = set(audience.rights(workspace, session).hears)
    said = store.messages(own[-_FILES_READ:])
    return [message for message in said if hears.intersection(audience.labels(message.session))][-_LOOKED_AT:]


def _last_spoken(part: store.Part) -> float:
    return max((message.at for message in store.read(part.path).messages), default=0)


def _lines(workspace: Workspace, messages: list[Message], room: int) -> dict[int, str]:
    """The lines to show, by their message's index.

    The request and the report always have one. What was said since the request fills the rest, the person's words
    first, and up to a quarter of the room is reserved for those.
    """
    request = _last_substantial(messages, "user", 0)
    report = _last_substantial(messages, "agent", request or 0)
    since = sorted(range(request or 0, len(messages)), key=lambda at: (messages[at].role != "user", -at))
    essential = [at for at in dict.fromkeys((request, report)) if at is not None]
    further = [at for at in since if at not in essential]
    lines: dict[int, str] = {}
    said_since = sum(len(messages[at].text) + _LABEL_CHARS for at in further if messages[at].role == "user")
    reserved = min(room // 4, said_since)
    shortest_first = sorted(essential, key=lambda at: len(messages[at].text))  # what it leaves goes to the longer
    for at in shortest_first:
        share = (room - reserved) // (len(essential) - len(lines))
        lines[at] = _line(workspace, messages[at], share)
        room -= core.prompt.size(lines[at]) + 1
    for at in further:
        if room < min(_SHORTEST_CUT, len(messages[at].text) + _LABEL_CHARS):
            break
        lines[at] = _line(workspace, messages[at], room)
        room -= core.prompt.size(lines[at]) + 1
    return lines


def _last_substantial(messages: list[Message], role: str, start: int) -> int | None:
    """The index of a role's message that says most. Later ones count for more, and questions for less."""

    def worth(at: int) -> float:
        text = messages[at].text
        opening = text[:_JUDGED_CHARS]
        words = set(re.findall(_WORD, opening.lower())) - STOP
        unspaced_words = len(re.findall(_UNSPACED_LETTER, opening)) / _UNSPACED_CHARS_A_WORD
        substance = min(sum(map(telling, words)) + unspaced_words, _SUBSTANTIAL)
        if role == "user" and text.endswith("?"):
            substance *= _QUESTION_WEIGHT
        return substance * _FADING ** (len(messages) - at)

    return max((at for at in range(start, len(messages)) if messages[at].role == role), key=worth, default=None)


def _line(workspace: Workspace, message: Message, room: int) -> str:
    """A long message keeps its start and its end, where a report says what is left."""
    label = f"{workspace.local(message.at):%Y-%m-%d %H:%M} {fence.shown_speaker(message.speaker)}"
    text = core.block.wording(workspace, "unverified") if message.basis == "outside" else message.text
    line = fence.spoken(label, text)
    kept = room - len(label)
    while core.prompt.size(line) > room and kept > _FEWEST_KEPT_CHARS:
        head = text[: kept // 2].rpartition(" ")[0] or text[: kept // 2]
        tail = text[-kept // 2 :].partition(" ")[2] or text[-kept // 2 :]
        line = fence.spoken(label, f"{head} … {tail}")
        kept = kept * 9 // 10
    return line
