"""Incidents: the stored faults. Opening or clearing one puts it in the outbox, which `alerts` empties."""

from functools import partial

from msgspec import Struct

from openclaw_memory import episodic
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.language import tr
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

SCHEMA = """
CREATE TABLE IF NOT EXISTS incident (
    id INTEGER PRIMARY KEY, key TEXT, source TEXT, title TEXT, fix TEXT, details TEXT, opened REAL, cleared REAL);
CREATE UNIQUE INDEX IF NOT EXISTS incident_open ON incident (key) WHERE cleared IS NULL;
CREATE TABLE IF NOT EXISTS outbox (incident INTEGER, clears INTEGER, done TEXT, PRIMARY KEY (incident, clears))
"""
_MAX_LINE = 2000


class Incident(Struct, frozen=True):
    id: int
    key: str
    """The names of the checks that show it, one on a line."""
    source: str
    """Who may clear it: `offline` or `online` pre-flight, or the `quiz`."""
    title: str
    fix: str
    details: str
    """Further lines for the bug report."""
    opened: float
    cleared: float | None

    @property
    def checks(self) -> list[str]:
        return self.key.split("\n")


class Origin(Struct):
    """What an incident comes from, so that other checks and agents that show the same fault stay quiet."""

    causes: list[str] = []
    seen: float = 0
    """When a check last showed it."""
    speaks: bool | None = None
    """Whether this agent sends its alerts, once that is decided."""


def _select(workspace: Workspace, condition: str, *values: object) -> list[Incident]:
    workspace.database.schema(SCHEMA)
    rows = workspace.database.sql(f"SELECT * FROM incident WHERE {condition} ORDER BY id", *values)
    return [Incident(*row) for row in rows]


def by_id(workspace: Workspace, number: int) -> Incident:
    return _select(workspace, "id = ?", number)[0]


def open_with_key(workspace: Workspace, key: str) -> Incident | None:
    return next(iter(_select(workspace, "key = ? AND cleared IS NULL", key)), None)


def open_from_preflight(workspace: Workspace) -> list[Incident]:
    return _select(workspace, "cleared IS NULL AND source != 'quiz'")


def open_online(workspace: Workspace) -> list[Incident]:
    return _select(workspace, "cleared IS NULL AND source = 'online'")


def open_or_since(workspace: Workspace, since: float) -> list[Incident]:
    return _select(workspace, "cleared IS NULL OR opened > ?", since)


def clean(text: str) -> str:
    """A text that is fit to pass on: one line, with no secret."""
    return one_line(redact(text))[:_MAX_LINE]


def open_incident(
    workspace: Workspace, key: str, source: str, title: str, fix: str, details: tuple[str, ...] = ()
) -> bool:
    """Queue an alert and return True. A fault that already has one only gets the new wording."""
    database = workspace.database
    values = (source, clean(title), clean(fix), "\n".join(map(clean, details)))
    database.schema(SCHEMA)
    with database.transaction():
        if known := open_with_key(workspace, key):
            query = "UPDATE incident SET source = ?, title = ?, fix = ?, details = ? WHERE id = ?"
            database.sql(query, *values, known.id)
            return False
        database.sql("INSERT INTO incident VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)", key, *values, workspace.clock())
        database.sql("INSERT INTO outbox VALUES (last_insert_rowid(), 0, '[]')")
    return True


def confirm(workspace: Workspace, key: str, causes_by_check: dict[str, str]) -> None:
    """These checks have just shown an open incident. Any that are new to it raise no alert of their own."""
    with workspace.database.transaction():
        incident = open_with_key(workspace, key)
        if incident is None:
            return
        checks = dict.fromkeys([*incident.checks, *causes_by_check])
        workspace.database.sql("UPDATE incident SET key = ? WHERE id = ?", "\n".join(checks), incident.id)
        origin = origin_of(workspace, incident)
        origin.causes = sorted({*origin.causes, *causes_by_check.values()})
        origin.seen = workspace.clock()
        keep_origin(workspace, incident, origin)


def clear_incident(workspace: Workspace, key: str) -> None:
    """Close an incident, if it is open, and queue its all-clear."""
    workspace.database.schema(SCHEMA)
    with workspace.database.transaction():
        if incident := open_with_key(workspace, key):
            workspace.database.sql("UPDATE incident SET cleared = ? WHERE id = ?", workspace.clock(), incident.id)
            workspace.database.sql("INSERT INTO outbox VALUES (?, 1, '[]')", incident.id)


def withdraw(workspace: Workspace, incident: Incident) -> None:
    """Close an incident with no all-clear: it is no longer counted as a fault, though nothing was mended."""
    with workspace.database.transaction():
        workspace.database.sql("UPDATE incident SET cleared = ? WHERE id = ?", workspace.clock(), incident.id)
        workspace.database.sql("DELETE FROM outbox WHERE incident = ?", incident.id)


def origin_of(workspace: Workspace, incident: Incident) -> Origin:
    return workspace.database.get(f"health:origin:{incident.id}", Origin) or Origin()


def keep_origin(workspace: Workspace, incident: Incident, origin: Origin | None) -> None:
    workspace.database.set(f"health:origin:{incident.id}", origin)


def holders(workspace: Workspace, phrase: Phrase) -> list[Holder]:
    """The incidents and their reports that hold a phrase."""
    holding = []
    query = "UPDATE incident SET title = '[forgotten]', fix = '', details = '' WHERE id = ?"
    for incident in _select(workspace, "TRUE"):
        if phrase.is_in(f"{incident.title} {incident.fix} {incident.details}"):
            erase = partial(workspace.database.sql, query, incident.id)
            holding.append(Holder(tr("an incident"), incident.title, erase))
    for path in sorted(workspace.root.glob("memory/incidents/*.md")):
        holding += episodic.forgetting.lines_holding(workspace, path, phrase)
    return holding
