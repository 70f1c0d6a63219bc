"""The `search`, `read` and `index` commands."""

import click

from openclaw_memory import audience
from openclaw_memory.hookspecs.search import Query
from openclaw_memory.language import tr
from openclaw_memory.plugins.commandline import Result, examples, prints, progress, with_workspace
from openclaw_memory.workspace import Workspace

from . import find, reading
from .index import Index

_MOST_WARNINGS = 3
_MOST_SKIPPED = 10


@click.command(
    epilog=examples('search "wiki token"', 'search "what broke yesterday" --source log', "search 192.0.2.17 --json"),
)
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--budget", type=click.IntRange(1), default=4000, show_default=True, help="Characters of text in all.")
@click.option(
    "--source", "sources", multiple=True, help="core, log, conversations, notes, lessons, archive, wiki or standards."
)
@click.option("--since", metavar="YYYY-MM-DD", help="Only passages dated this day or later.")
@click.option("--until", metavar="YYYY-MM-DD", help="Only passages dated this day or earlier.")
@click.option("--trigger", help="Only log entries of this kind.")
@click.option("--public", is_flag=True, help="Only what an untrusted chat would find.")
@prints
@with_workspace
def search(
    workspace: Workspace,
    words: tuple[str, ...],
    budget: int,
    sources: tuple[str, ...],
    since: str | None,
    until: str | None,
    trigger: str | None,
    public: bool,
) -> Result:
    """Find passages in the memory, best first."""
    text = " ".join(words).encode(errors="surrogateescape").decode(errors="replace")  # UTF-8 in an ASCII locale
    query = Query(text, not public, budget, sources, since, until, trigger, hears=(audience.EVERYTHING,))
    hits = find.everywhere(workspace, query)
    problems = workspace.service(Index).summary(rescan=False).problems
    warnings = [tr("Warning: {problem}", problem=problem) for problem in problems[:_MOST_WARNINGS]]
    if len(problems) > _MOST_WARNINGS:
        others = len(problems) - _MOST_WARNINGS
        warnings.append(tr("Warning: `openclaw-memory index` lists {others} more.", others=others))
    return Result({"hits": hits}, lambda: find.render(hits), warnings=warnings)


@click.command(epilog=examples("read memory/deploy.md --line 40"))
@click.argument("path")
@click.option("--line", type=click.IntRange(1), default=1, help="A line of the section.")
@prints
@with_workspace
def read(workspace: Workspace, path: str, line: int) -> Result:
    """Show the section around a hit."""
    text = reading.read(workspace, path, line, trusted=True, hears=(audience.EVERYTHING,))
    return Result({"path": path, "line": line, "text": text}, text)


@click.command(epilog=examples("index", "index --rebuild"))
@click.option("--rebuild", is_flag=True, help="Start from nothing.")
@prints
@with_workspace
def index(workspace: Workspace, rebuild: bool) -> Result:
    """Bring the search index up to date. Searching does this too."""
    service = workspace.service(Index)
    with progress(tr("Indexing")):
        if rebuild:
            service.discard()
        find.update(workspace)
    summary = service.summary(rescan=False)
    skipped = service.scan().listing.skipped
    lines = [tr("Files in the index: {files:,}.", files=summary.files)]
    if skipped:
        names = ", ".join(skipped[:_MOST_SKIPPED])
        if len(skipped) > _MOST_SKIPPED:
            names += ", …"
        lines.append(
            tr("Skipped, as git-ignored or another repository: {names}. `search.folders` adds one back.", names=names)
        )
    lines += [tr("Warning: {problem}", problem=problem) for problem in summary.problems]
    return Result({"files": summary.files, "problems": summary.problems, "skipped": skipped}, "\n".join(lines))
