"""How `install` ends: what it found, and a search that shows memory working."""

from collections import Counter
from pathlib import Path

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.core import approval, draft, sources
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.search import Hit, Query
from openclaw_memory.language import tr, tr_count
from openclaw_memory.plugins.commandline import Result, setup_result
from openclaw_memory.system import files
from openclaw_memory.system.blocks import LESSONS_BLOCK
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

APPROVE_COMMAND = "core approve"
"""The step that names this command comes before all others. Commands are the same in every language."""

_SOURCES = ("notes", "standards", "wiki", "log")
_NOTES_TRIED = 8
_QUESTION_LENGTHS = range(12, 61)
_QUOTED_CHARACTERS = 100


class Example(Struct):
    question: str
    hit: Hit

    def __str__(self) -> str:
        return tr(
            "“{question}” finds {path}, line {line}: {text}",
            question=self.question,
            path=self.hit.path,
            line=self.hit.line,
            text=one_line(self.hit.text)[:_QUOTED_CHARACTERS],
        )


def ending(workspace: Workspace, setup: Setup, printed: list[str]) -> Result:
    """The changes that were not `printed` as they were made, what memory holds, and the one step to take next."""
    notes = _notes(workspace)
    example = None
    recalled = [note for note in notes if note.source.recall and note.source.name != "log"]  # its headings are times
    if recalled:
        setup.progress(tr("Index your notes"))
        try:
            example = _example(workspace, recalled)
        except FAILURES as error:
            setup.notes.append(tr("Search does not work yet: {cause}", cause=describe(error)))
    contents = _contents(workspace, notes)
    steps = sorted(setup.next_steps, key=lambda step: (APPROVE_COMMAND not in step, "PATH" in step))
    if steps:
        next_step = steps[0]
    elif example:
        next_step = tr("Ask your agent about “{question}”.", question=example.question)
    else:
        next_step = tr("Ask your agent who it is.")
    changes = setup.changes or [tr("nothing")]
    parts = {
        tr("Changed"): [change for change in changes if change not in printed],
        tr("Take note"): [*setup.notes, *steps[1:]],
        tr("Found"): contents,
        tr("It recalls"): [str(example)] if example else [],
        tr("Next"): [next_step],
    }
    return setup_result(setup, parts, {"found": contents, "recalls": example})


def _notes(workspace: Workspace) -> list[sources.File]:
    listing = sources.Listing(workspace, sources.declared(workspace), sources.secrets(workspace))
    return [file for file in listing.files if file.source.name in _SOURCES and not _is_ours(workspace, file)]


def _is_ours(workspace: Workspace, file: sources.File) -> bool:
    """What we wrote ourselves is nothing that `install` found."""
    if file.path == str(workspace.memory_file):
        return not _own_text(workspace.memory_file).strip()
    is_incident = file.shown.startswith("memory/incidents/")
    return is_incident or file.path in (str(workspace.agents_file), str(workspace.learned_file))


def _own_text(path: Path) -> str:
    """What people wrote in a note, without our copy of the lessons."""
    try:
        return LESSONS_BLOCK.cut(files.read_text(path) or "", path)
    except FAILURES:  # pre-flight names the cause
        return ""


def _contents(workspace: Workspace, notes: list[sources.File]) -> list[str]:
    lines = []
    core = approval.approved(workspace)
    if core.sections:
        facts = tr_count("{count} fact", "{count} facts", len(core.facts()))
        rules = tr_count("{count} rule", "{count} rules", len(core.items("rules")))
        lines.append(tr("{facts} and {rules}, given in every turn", facts=facts, rules=rules))
    elif drafted := list(draft.review.waiting(workspace).values()):
        lines.append(tr("{summary}, given in every turn once you approve them", summary=draft.review.summary(drafted)))
    if counts := Counter(note.source.name for note in notes):
        kinds = ", ".join(_count_of(source, count) for source, count in counts.items())
        lines.append(tr("{files}, searched and recalled when a message needs them", files=kinds))
    return lines or [tr("nothing yet; conversations are remembered from now on")]


def _count_of(source: str, count: int) -> str:
    if source == "notes":
        return tr_count("{count} note", "{count} notes", count)
    if source == "standards":
        return tr_count("{count} standard", "{count} standards", count)
    if source == "wiki":
        return tr_count("{count} wiki page", "{count} wiki pages", count)
    return tr_count("{count} log file", "{count} log files", count)


def _example(workspace: Workspace, notes: list[sources.File]) -> Example | None:
    """A heading of a recent note, if a real search for it finds that note first."""
    newest_first = sorted(notes, key=lambda note: (note.shown.startswith("memory/"), note.shown), reverse=True)
    for note in newest_first[:_NOTES_TRIED]:
        question = _telling_heading(workspace, note)
        if question is None:
            continue
        answers = workspace.hooks.strict(hookspecs.search.search, workspace, query=Query(question, trusted=True))
        hits = answers[0] if answers else []
        if hits and hits[0].path == note.shown:
            return Example(question, hits[0])
    return None


def _telling_heading(workspace: Workspace, note: sources.File) -> str | None:
    text = _own_text(workspace.path(note.path))
    for line in redact(text).split("\n"):
        if line.startswith(("## ", "### ")):
            heading = one_line(line.strip("#* "))
            if len(heading) in _QUESTION_LENGTHS:
                return heading
    return None
