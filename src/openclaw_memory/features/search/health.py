"""What `status` and the pre-flight say about the index."""

from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.language import tr, tr_count
from openclaw_memory.workspace import Workspace

from .index import Index
from .settings import SearchSettings


def checks(workspace: Workspace) -> list[Finding]:
    summary = workspace.service(Index).summary()
    problems = list(summary.problems)
    for folder in workspace.section("search", SearchSettings).folders:
        if not workspace.path(folder).exists():
            problems.append(tr("`search.folders` names {folder}, which is gone.", folder=folder))
    if not problems:
        return [Finding("search", "ok", tr("Files to search: {files:,}.", files=summary.files))]
    message = problems[0]
    if len(problems) > 1:
        message = tr("{problem} ({others} more like it.)", problem=message, others=len(problems) - 1)
    return [Finding("search", "warn", message, tr("Correct it, then run `openclaw-memory index`."))]


def status(workspace: Workspace) -> Panel:
    summary = workspace.service(Index).summary()
    parts = [tr_count("{count} file", "{count} files", summary.files)]
    if summary.waiting:
        parts.append(tr("{files} to index at the next search", files=summary.waiting))
    if summary.problems:
        parts.append(tr("{files} with problems", files=len(summary.problems)))
    return Panel("search", "; ".join(parts), summary._asdict())
