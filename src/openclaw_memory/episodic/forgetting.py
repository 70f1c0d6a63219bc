"""`forget`: finding what holds a text, and erasing it from everything that we wrote."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.core import approval, sources
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK, LESSONS_BLOCK
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.workspace import Workspace

from . import log
from .record import erasing, fixes

_SHORTEST_BYTES = 3
"""Not characters, so that one Chinese character is enough."""
_OURS = ("log", "conversations", "lessons", "archive", "findings", "core")


def phrase_of(text: str) -> Phrase:
    phrase = Phrase(text)
    if len(phrase.words.replace(" ", "").encode()) < _SHORTEST_BYTES:
        raise Problem(tr("Give at least three letters or digits to forget."))
    return phrase


def find(workspace: Workspace, phrase: Phrase) -> list[Holder]:
    """All that holds the phrase. A plugin that fails raises, since a partial list must not pass for the whole."""
    answers = workspace.hooks.strict(hookspecs.forgetting.holders, workspace, phrase)
    holders = [holder for answer in answers for holder in answer]
    holders += _in_state(workspace, phrase)
    holders += _in_copies(workspace, phrase)
    erasable_files = {holder.place.partition(":")[0] for holder in holders}  # the place of a line is "path:number"
    holders += _in_peoples_files(workspace, phrase, erasable_files)
    return holders


def erase(workspace: Workspace, phrase: Phrase, holders: list[Holder], by: str) -> None:
    erasing.withhold(workspace, phrase)  # also when nothing holds it yet: the past may still be on its way in
    if run_erasers(holders):
        log.add(workspace, "change", tr("{by} had a text forgotten.", by=by))
    workspace.hooks.strict(hookspecs.forgetting.text_erased, workspace)


def erase_quotes(workspace: Workspace, phrase: Phrase) -> None:
    """What is redacted must not live on as evidence, or in a turn that is yet to be recorded."""
    if not phrase.words:  # punctuation alone would be found in every text
        return
    answers = workspace.hooks.strict(hookspecs.forgetting.quotes, workspace, phrase)
    holders = [holder for answer in answers for holder in answer]
    holders += fixes.holders(workspace, phrase)
    holders += _in_state(workspace, phrase)
    run_erasers(holders)


def run_erasers(holders: list[Holder]) -> bool:
    """Call each distinct `erase` once. Return whether there was any."""
    erasers = dict.fromkeys(holder.erase for holder in holders if holder.erase)
    for eraser in erasers:
        eraser()
    return bool(erasers)


def _in_state(workspace: Workspace, phrase: Phrase) -> Iterator[Holder]:
    """What waits for the end of a turn or a conversation, and the texts of faults."""
    state = workspace.state
    for scope, key, data in state.sql("SELECT * FROM value WHERE scope != '' OR key GLOB 'cron logged:*'"):
        if any(map(phrase.is_in, _strings(msgspec.json.decode(data)))):
            yield Holder(tr("the state of {name}", name=scope or key), erase=partial(state.set, key, None, scope))
    for key, message, _ in state.sql("SELECT * FROM fault"):
        if phrase.is_in(message):
            yield Holder(tr("a fault"), message, partial(state.sql, "DELETE FROM fault WHERE key = ?", key))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


def _in_copies(workspace: Workspace, phrase: Phrase) -> Iterator[Holder]:
    """Earlier versions of CORE.md, edits that a fleet replaced, and databases that were set aside as damaged."""
    current = approval.approved_text(workspace)
    for path in approval.approved_file(workspace).parent.glob("*/*.md"):
        if files.normalise(_text(path)) != current:
            yield from lines_holding(workspace, path, phrase)
    for path in workspace.state_dir.glob("replaced/*.md"):
        yield from lines_holding(workspace, path, phrase)
    for path in workspace.state_dir.glob("*.damaged-*"):
        if phrase.is_in(_text(path)):
            yield Holder(str(path.relative_to(workspace.root)), tr("a damaged database, deleted whole"), path.unlink)


def lines_holding(workspace: Workspace, path: Path, phrase: Phrase) -> list[Holder]:
    """The lines of a file of ours that hold the phrase; erasing takes them out."""

    def erase_lines() -> None:
        files.write_text(path, "\n".join(line for line in _text(path).split("\n") if not phrase.is_in(line)))

    place = path.relative_to(workspace.root)
    lines = enumerate(_text(path).split("\n"), 1)
    return [Holder(f"{place}:{number}", line.strip(), erase_lines) for number, line in lines if phrase.is_in(line)]


def _in_peoples_files(workspace: Workspace, phrase: Phrase, erasable: set[str]) -> Iterator[Holder]:
    listing = sources.Listing(workspace, sources.declared(workspace), secret=[])
    theirs = {file.shown: Path(file.path) for file in listing.files if file.source.name not in _OURS}
    theirs["CORE.md"] = workspace.core_file
    theirs |= {str(path.relative_to(workspace.root)): path for path in workspace.state_dir.glob("wiki-v1/**/*.json")}
    for shown, path in theirs.items():
        if shown in erasable or not path.exists():
            continue
        text = _text(path)
        if phrase.is_in(text) and phrase.is_in(_without_our_blocks(text, path)):
            yield Holder(shown)


def _without_our_blocks(text: str, path: Path) -> str:
    try:
        return LESSONS_BLOCK.cut(CORE_BLOCK.cut(text, path), path)
    except Problem:
        return text  # with broken markers we leave the file alone, so all of it is the person's to mend


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace")
