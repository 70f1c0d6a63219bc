"""Getting memory to Claude Code's model: whatever a hook prints stays in the conversation."""

import os
import re
from contextlib import suppress
from pathlib import Path

from openclaw_memory.errors import StateUnavailable
from openclaw_memory.system.state import Key
from openclaw_memory.text import advice

from . import context, notes
from .calls import Call
from .context import SHOWN
from .layout import CLAUDE

_READS_AGENTS_FILE_SINCE = (2, 1, 358)
"""The oldest release that was seen to. An older one gets the public facts from us, at worst twice."""
_OWN_FILES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_RELIED_ON_BLOCK = Key("relied on AGENTS.md", bool)
_IMPORTS_AGENTS_FILE = rb"(?m)^@(\./)?AGENTS\.md\s*$"  # the line `@AGENTS.md` in CLAUDE.md
_VERSION = r"claude-code_(\d+)-(\d+)-(\d+)"  # claude-code_2-1-358, in the variable AI_AGENT


def at_start(call: Call) -> str:
    """The text for a conversation that begins, is resumed or was just compacted."""
    state = call.workspace.state
    pieces = context.pieces(call.workspace, CLAUDE)
    reads_block = _reads_our_block(call)
    with suppress(StateUnavailable):
        # A resumed one still holds the old text, so its first prompt must say what no longer holds.
        if call.event.source != "resume" or not SHOWN.get(state, call.session.id):
            SHOWN.set(state, context.whole(pieces), call.session.id)
        _RELIED_ON_BLOCK.set(state, reads_block or None, call.session.id)
    if reads_block:
        return context.capped(context.pieces(call.workspace, CLAUDE, beside_agents_file=True))
    return context.capped(pieces)


def for_subagent(call: Call) -> str:
    """The built-in helpers other than the general one are not shown the project's files of instructions."""
    reads_block = call.event.agent_type == "general-purpose" and _reads_our_block(call)
    return context.capped(context.pieces(call.workspace, CLAUDE, beside_agents_file=reads_block))


def for_prompt(call: Call, prompt: str) -> str:
    """What changed in the facts and lessons since the model saw them, then this turn's recall and notices."""
    turn = call.memory.bootstrap_inject(call.session, prompt)["turn"]
    pieces = context.pieces(call.workspace, CLAUDE)
    shown = None
    with suppress(StateUnavailable):
        shown = None if _block_never_came(call) else SHOWN.get(call.workspace.state, call.session.id)
        SHOWN.set(call.workspace.state, context.whole(pieces), call.session.id)
    news = context.changes(shown, context.whole(pieces)) if shown else context.capped(pieces)
    return context.joined(news, advice.for_a_shell(turn), *notes.take(call.workspace, call.session))


def _reads_our_block(call: Call) -> bool:
    """It reads AGENTS.md where there is no CLAUDE.md, or where that file is or imports it."""
    checkout = call.checkout
    if context.block_in(checkout) != context.block_in(call.workspace.root):
        return False
    with suppress(OSError):
        own = checkout / "CLAUDE.md"
        if own.samefile(checkout / "AGENTS.md") or re.search(_IMPORTS_AGENTS_FILE, own.read_bytes()):
            return True
    version = re.match(_VERSION, os.environ.get("AI_AGENT", ""))
    if version is None or tuple(map(int, version.groups())) < _READS_AGENTS_FILE_SINCE:
        return False
    start = Path(call.event.cwd or checkout)
    in_home = CLAUDE.home(call.workspace) / "CLAUDE.md"
    paths = (folder / name for folder in (start, *start.parents) for name in _OWN_FILES)
    return not any(os.path.exists(path) for path in paths if path != in_home)


def _block_never_came(call: Call) -> bool:
    """Its settings can turn AGENTS.md off. After the first turn the transcript tells, so look once."""
    if not _RELIED_ON_BLOCK.get(call.workspace.state, call.session.id):
        return False
    answered = False
    arrived = False
    with suppress(OSError), open(call.event.transcript or "", "rb") as file:
        for line in file:
            arrived = b'"type":"instructions"' in line and b'/AGENTS.md"' in line
            answered = b'"type":"assistant"' in line
            if arrived or answered:
                _RELIED_ON_BLOCK.set(call.workspace.state, None, call.session.id)
                break
    return answered and not arrived
