"""Taking text out of the log, which is otherwise only appended to."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from openclaw_memory import hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.learning import Turn
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.system.state import Key
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.text.terms import analyzer
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import forgetting, log
from .entry import FIELD_LABEL, HEADER, parse
from .record import erasing

_MARK = r"\[redacted \d{4}-\d\d-\d\d\]"
"""[redacted 2027-01-06]. Code reads this and "[forgotten ...]" back, so neither is translated."""
_SHORTEST = 3
_NEIGHBOURS = 4
"""Terms on each side of a mark by which its sentence is known."""


class _Context(NamedTuple):
    day: str
    terms: frozenset[str]
    """Their digests, since the entry itself may be forgotten later."""


_OLD_MARKS = Key("log:marks before the record", list[_Context])


def redact(workspace: Workspace, text: str, by: str) -> int:
    """Replace a text with a mark in the log and the record, and log that. Return how often it stood there."""
    if len(text.strip()) < _SHORTEST:
        raise Problem(tr("Give at least three characters to redact."))
    workspace.hooks.strict(hookspecs.forgetting.erasing, workspace, partial(redact, text=text, by=by))
    forgetting.erase_quotes(workspace, Phrase(text))
    _old_marks(workspace)  # stored now, or the mark that is added below would count as one of them
    mark = f"[redacted {workspace.now():%Y-%m-%d}]"
    count = 0
    changed = []
    with workspace.lock("log"):
        unread = dict.fromkeys(log.days(workspace))
        for path, old in log.texts(workspace, list(unread)):
            del unread[path]
            if text in old:
                count += old.count(text)
                changed.append(path)
                files.write_text(path, old.replace(text, mark))
    count += erasing.replace(workspace, text, mark)
    if changed:
        names = ", ".join(path.name for path in changed)
        log.add(workspace, "change", tr("{by} redacted text in {files}.", by=by, files=names))
    workspace.hooks.each(hookspecs.forgetting.text_erased, workspace)  # a copy may hold what the log no longer does
    if unread:
        names = ", ".join(path.name for path in unread)
        raise Problem(
            tr(
                "Redacted {count} times, but {files} could not be read; save it as UTF-8 and redact again.",
                count=count,
                files=names,
            )
        )
    return count


def holders(workspace: Workspace, phrase: Phrase) -> list[Holder]:
    places = []
    unread = dict.fromkeys(log.days(workspace))
    for path, text in log.texts(workspace, list(unread)):
        del unread[path]
        if not phrase.is_in(text):
            continue
        erase = partial(_erase, workspace, path, phrase)
        for number, line in enumerate(text.split("\n"), 1):
            if _holds(line, phrase):
                places.append(Holder(f"{path.relative_to(workspace.root)}:{number}", line.strip(), erase))
    for path in unread:
        places.append(Holder(tr("{path}, which cannot be read", path=path.relative_to(workspace.root))))
    return places


def _holds(line: str, phrase: Phrase) -> bool:
    return phrase.is_in(line) and not re.fullmatch(HEADER, line.strip()) and not line.startswith(("# ", "<!--"))


def _erase(workspace: Workspace, path: Path, phrase: Phrase) -> None:
    """Each field that holds the phrase goes whole. Its entry stays, so the log still shows that something happened."""
    with workspace.lock("log"):
        lines = (files.read_exact(path) or "").split("\n")
        for at, line in enumerate(lines):
            if _holds(line, phrase):
                label = re.match(FIELD_LABEL, line)
                kept = label[0] if label and not phrase.is_in(label[0]) else ""
                line_end = line[len(line.rstrip()) :]
                lines[at] = f"{kept}[forgotten {workspace.now():%Y-%m-%d}]{line_end}"
        files.write_text(path, "\n".join(lines))


def withheld(workspace: Workspace) -> Callable[[Turn], bool] | None:
    """Release 0.1.0 kept no fingerprint of what it redacted, so a turn is judged by the words around each mark."""
    contexts = _old_marks(workspace)

    def is_withheld(turn: Turn) -> bool:
        day = f"{workspace.local(turn.at):%Y-%m-%d}" if turn.at else ""
        terms = set(_term_digests(turn.text))
        for context in contexts:
            shared = len(context.terms & terms)
            if day == context.day and (shared or not context.terms):
                return True
            if day <= context.day and shared and shared >= min(2, len(context.terms)):
                return True
        return False

    return is_withheld if contexts else None


def _old_marks(workspace: Workspace) -> list[_Context]:
    """The words around the marks that release 0.1.0 left in the log. They are read once, and then stored."""
    contexts = _OLD_MARKS.get(workspace.database)
    if contexts is None:
        contexts = []
        for path, text in log.texts(workspace, log.days(workspace)):
            if "[redacted " not in text:
                continue
            for entry in parse(files.normalise(text), path.stem):
                for field in (entry.event, entry.decision, entry.outcome):
                    contexts += [_Context(entry.date, terms) for terms in _around_marks(field)]
        _OLD_MARKS.set(workspace.database, contexts)
    return contexts


def _term_digests(text: str) -> list[str]:
    return [digest(term) for term in analyzer(()).terms(text).split()]


def _around_marks(text: str) -> list[frozenset[str]]:
    pieces = [_term_digests(piece) for piece in re.split(_MARK, text)]
    return [frozenset(before[-_NEIGHBOURS:] + after[:_NEIGHBOURS]) for before, after in pairwise(pieces)]
