"""How `install` ends: what it found, and a search that shows memory working."""

from collections import Counter

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.core import approval, draft, sources
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.search import Hit, Query
from openclaw_memory.plugins.commandline import Result, setup_result
from openclaw_memory.system import files
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.text.words import counted
from openclaw_memory.workspace import Workspace

_KINDS = {"notes": "note", "standards": "standard", "wiki": "wiki page", "log": "log file"}
_TRIED = 8


class Example(Struct):
    question: str
    hit: Hit

    def __str__(self) -> str:
        return f"“{self.question}” finds {self.hit.path}, line {self.hit.line}: {one_line(self.hit.text)[:100]}"


def ending(workspace: Workspace, setup: Setup, printed: list[str]) -> Result:
    """The changes that were not `printed` as they were made, what memory holds, and the one step to take next."""
    notes = _notes(workspace)
    example = None
    if recalled := [note for note in notes if note.source.recall]:
        setup.progress("Index your notes")
        try:
            example = _example(workspace, recalled)
        except FAILURES as error:
            setup.notes.append(f"Search does not work yet: {describe(error)}")
    found = _found(workspace, notes)
    steps = sorted(setup.next_steps, key=lambda step: ("core approve" not in step, "PATH" in step))
    asked = f"about “{example.question}”" if example else "who it is"
    parts = {
        "Changed": [change for change in setup.changes or ["nothing"] if change not in printed],
        "Take note": [*setup.notes, *steps[1:]],
        "Found": found,
        "It recalls": [str(example)] if example else [],
        "Next": steps[:1] or [f"Ask your agent {asked}."],
    }
    return setup_result(setup, parts, {"found": found, "recalls": example})


def _notes(workspace: Workspace) -> list[sources.File]:
    listing = sources.Listing(workspace, sources.declared(workspace), sources.secrets(workspace))
    ours = (str(workspace.agents_file), str(workspace.learned_file))
    return [file for file in listing.files if file.source.name in _KINDS and file.path not in ours]


def _found(workspace: Workspace, notes: list[sources.File]) -> list[str]:
    found = []
    core = approval.approved(workspace)
    if core.sections:
        rules = len(core.items("rules"))
        found.append(f"{counted(len(core.facts()), 'fact')} and {counted(rules, 'rule')}, given in every turn")
    elif drafted := list(draft.review.waiting(workspace).values()):
        found.append(f"{draft.review.summary(drafted)}, given in every turn once you approve them")
    if counts := Counter(note.source.name for note in notes):
        kinds = (counted(count, _KINDS[name]) for name, count in counts.items())
        found.append(f"{', '.join(kinds)}, searched and recalled when a message needs them")
    return found or ["nothing yet; conversations are remembered from now on"]


def _example(workspace: Workspace, notes: list[sources.File]) -> Example | None:
    """A heading of a recent note, if a real search for it finds that note first."""
    for note in sorted(notes, key=lambda note: (note.shown.startswith("memory/"), note.shown), reverse=True)[:_TRIED]:
        lines = redact(files.read_text(workspace.path(note.path)) or "").split("\n")
        headings = [one_line(line.strip("#* ")) for line in lines if line.startswith(("## ", "### "))]
        question = next((heading for heading in headings if 12 <= len(heading) <= 60), None)
        if question:
            hits = workspace.hooks.strict(hookspecs.search.search, workspace, query=Query(question, trusted=True))
            if hits and hits[0] and hits[0][0].path == note.shown:
                return Example(question, hits[0][0])
    return None
