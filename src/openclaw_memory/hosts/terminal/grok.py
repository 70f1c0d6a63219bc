"""Getting memory to Grok's model. It reads its rules as a session opens; all else waits for a tool's result."""

import re
import textwrap
from contextlib import suppress
from pathlib import Path

import msgspec

from openclaw_memory.core import approval, block, prompt
from openclaw_memory.episodic import record
from openclaw_memory.errors import StateUnavailable
from openclaw_memory.language import tr, tr_later
from openclaw_memory.system.state import Key
from openclaw_memory.text import fence

from . import context, gate, notes, rules
from .calls import Call
from .context import SHOWN
from .layout import GROKS_MEMORY
from .notes import Note

_MAX_REFUSAL = 256
_SHORTEST_START = 60
_LOADED = Key("loaded", str)
"""The files as they were when this process opened the session. Compaction puts those back."""
_LATE = tr_later(
    "This came from memory after your answer. If it changes the answer, give the correction; "
    "otherwise say only that the answer stands."
)
_SENTENCE_GAP = r"(?<=[.!?])\s+"
_QUOTED = rf"(?s)<{fence.TAG} [^>]*>\n(.*?)\n</{fence.TAG}>"  # the text inside a fence of recalled memory


class _PromptContext(msgspec.Struct):
    memory_workspace_path: str | None = None


def at_start(call: Call) -> None:
    """Grok has read its files by now. A resumed conversation is not shown them, and keeps what it had."""
    state = call.workspace.state
    loaded = rules.as_loaded(call.workspace, call.checkout)
    with suppress(StateUnavailable):
        _LOADED.set(state, loaded, call.session.id)
        if call.event.source != "load":
            SHOWN.set(state, loaded, call.session.id)
        elif SHOWN.get(state, call.session.id) is None:
            SHOWN.set(state, "", call.session.id)
    rules.write(call.workspace, call.checkout)


def at_compaction(call: Call) -> None:
    with suppress(StateUnavailable):
        SHOWN.set(call.workspace.state, _LOADED.get(call.workspace.state, call.session.id) or "", call.session.id)
    gate.flag_note(call.workspace, call.event.session_id, waits=True)


def at_prompt(call: Call, typed: str) -> None:
    workspace = call.workspace
    # Asked for first, the account of where the chat stopped comes apart from recall. It can wait, and recall cannot.
    with suppress(StateUnavailable):
        account = record.resuming.account(workspace, call.session)
        notes.add(workspace, call.session, Note(prompt.assemble(account, None)["turn"], topic="account"))
    turn = call.memory.bootstrap_inject(call.session, typed)["turn"]
    has_recall = block.wording(workspace, "recall") in turn
    notes.add(workspace, call.session, Note(turn, urgent=has_recall, topic="" if has_recall else "notices"))
    with suppress(StateUnavailable):
        if SHOWN.get(workspace.state, call.session.id) is None:
            SHOWN.set(workspace.state, rules.as_loaded(workspace, call.checkout), call.session.id)
    rules.write(workspace)
    if context.changes(*_shown_and_current(call)):
        gate.flag_note(workspace, call.event.session_id, waits=True)


def take_waiting(call: Call) -> list[str]:
    """What changed in the facts and lessons since the model saw them, then the notes."""
    shown, current = _shown_and_current(call)
    with suppress(StateUnavailable):
        SHOWN.set(call.workspace.state, current, call.session.id)
    return [context.changes(shown, current), *notes.take(call.workspace, call.session)]


def too_late_to_wait(call: Call) -> str:
    """At the end of a turn: what the answer may have needed. A new lesson or a notice waits for a later tool call."""
    shown, current = _shown_and_current(call)
    facts = context.lines_only_in(approval.approved_text(call.workspace) or "", shown)
    new_facts = set(facts).intersection(context.lines_only_in(current, shown))
    if new_facts or context.lines_only_in(shown, current) or notes.any_urgent(call.workspace, call.session):
        return context.joined(tr(_LATE), *take_waiting(call))
    return ""


def refusal(call: Call, reason: str) -> str:
    """Grok cuts a refusal short. Keep what is wrong and the remedy, which ends it, and send the whole as a note."""
    if len(reason) <= _MAX_REFUSAL:
        return reason
    first_line, _, further = reason.partition("\n")
    cause, *rest = re.split(_SENTENCE_GAP, first_line)
    remedy = ""
    if rest and len(rest[-1]) < _MAX_REFUSAL - _SHORTEST_START:
        remedy = rest.pop()
    if quote := re.search(_QUOTED, further):
        cause = f"{first_line} “{quote[1]}”"  # a finding, without which the refusal says nothing
        remedy = ""
    elif not remedy:
        cause = reason
    while rest and remedy and len(f"{cause} {rest[-1]} {remedy}") <= _MAX_REFUSAL:
        remedy = f"{rest.pop()} {remedy}"
    start = textwrap.shorten(cause, _MAX_REFUSAL - len(remedy) - 1, placeholder="…")
    whole = Note(tr("An earlier refusal, in full:\n{reason}", reason=reason), urgent=start.endswith("…"))
    notes.add(call.workspace, call.session, whole)
    return f"{start} {remedy}".rstrip()


def note_its_memory(call: Call) -> None:
    """Grok's own memory has a hash in its folder's name, and a session that uses it says where it is."""
    with suppress(OSError, msgspec.MsgspecError, StateUnavailable):
        data = (Path(call.event.transcript or "/").parent / "prompt_context.json").read_bytes()
        if path := msgspec.json.decode(data, type=_PromptContext).memory_workspace_path:
            GROKS_MEMORY.set(call.workspace.state, str(Path(path).parent))


def _shown_and_current(call: Call) -> tuple[str, str]:
    current = rules.as_loaded(call.workspace, call.workspace.root)
    with suppress(StateUnavailable):
        shown = SHOWN.get(call.workspace.state, call.session.id)
        if shown is not None:
            return shown, current
    return current, current
