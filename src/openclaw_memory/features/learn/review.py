"""What people do with lessons: explain, undo, and settle the inbox."""

from datetime import timedelta
from typing import Any

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.core.approval import approved
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import resources
from openclaw_memory.workspace import Workspace

from . import settings
from .lessons import LIVE, Lesson, Lessons, current, editing, end
from .reply import core_lines
from .store import database

_DIGEST_CHARS = 2000
"""About 300 words, which take under two minutes to read."""
_ITEM_CHARS = 70
"""About what the digest adds to each lesson's text."""
_DIGEST_HOUR = 9
_HELD = ("outside", "conflict", "lesson", "member")


class InboxItem(msgspec.Struct, frozen=True):
    """A lesson that waits for a person, or that a person accepted."""

    id: str
    kind: str
    text: str
    reason: str
    """`promotion`: an active gotcha or decision. `finding`: the agent's own, which is recalled. Not used meanwhile:
    `outside` (it rests on outside content), `conflict` (it contradicts CORE.md), `lesson` (it contradicts an
    owner's lesson) and `member` (a member said it, and nothing else is against it)."""
    quote: str
    date: str
    member: str = ""
    """The member who said it, whatever the reason."""


def _date(workspace: Workspace, moment: float) -> str:
    return f"{workspace.local(moment):%Y-%m-%d}"


def explain(lessons: Lessons, lesson: Lesson) -> dict[str, Any]:
    """A lesson with its evidence, as plain values."""
    return {
        **{name: getattr(lesson, name) for name in ("id", "kind", "text", "state", "quote", "title", "conflict")},
        "conversation": next(iter(lesson.conversations), None),
        "count": max(1, len(lesson.conversations)),
        "date": _date(lessons.workspace, lesson.said),
        "member": lesson.member or None,
        "until": lesson.until or None,
        "replaced": [{"id": name, "text": lessons.by_id[name].text} for name in lesson.replaces],
    }


def undo(workspace: Workspace) -> list[Lesson]:
    """Take back the last change that the distiller or the inbox made. Hand edits since then stay."""
    with editing(workspace) as lessons:
        rows = database(workspace).sql("SELECT * FROM learn_undo WHERE step = (SELECT max(step) FROM learn_undo)")
        if not rows:
            raise Problem(tr("There is nothing to undo; `lessons forget` removes one lesson."))
        for row in rows:
            if row["json"] is None:
                end(lessons.by_id[row["id"]], "undone", workspace.clock())
            elif lessons.by_id[row["id"]].state != "removed":
                lessons.by_id[row["id"]] = msgspec.json.decode(row["json"], type=Lesson)
        lessons.statements.append(("DELETE FROM learn_undo WHERE step = ?", rows[0]["step"]))
        lessons.fit()
    return [lessons.by_id[row["id"]] for row in rows]


def restore(workspace: Workspace) -> list[Lesson]:
    """Bring back the lessons that left a file all at once."""
    with editing(workspace, undoable=True) as lessons:
        lost = lessons.lost()
        if not lost:
            raise Problem(tr("No lessons were lost; `lessons list --all` shows the ones that were deleted singly."))
        for lesson, state in lost:
            lesson.state = state
            lesson.ended = None
        lessons.fit()
    return [lesson for lesson, _ in lost]


def drop_settled_conflicts(workspace: Workspace) -> None:
    """An owner's words no longer wait once CORE.md has been given the value that they proposed."""
    lines = {line.text for line in core_lines(approved(workspace)).values()}
    if any(lesson.proposed in lines for lesson in Lessons(workspace).having("held")):
        with editing(workspace) as lessons:
            for lesson in lessons.having("held"):
                if lesson.proposed in lines:
                    end(lesson, "retired", workspace.clock())


def _item(workspace: Workspace, lesson: Lesson) -> InboxItem:
    reason = lesson.inbox or "promotion"
    date = _date(workspace, lesson.noted)
    return InboxItem(lesson.id, lesson.kind, lesson.text, reason, lesson.quote, date, lesson.member)


def inbox(workspace: Workspace) -> list[InboxItem]:
    return waiting(current(workspace))


def waiting(lessons: Lessons) -> list[InboxItem]:
    return [_item(lessons.workspace, lesson) for lesson in lessons.having(*LIVE, "held") if lesson.inbox]


def accepted(workspace: Workspace) -> list[InboxItem]:
    return [_item(workspace, lesson) for lesson in current(workspace).having("shared")]


def settle(workspace: Workspace, names: list[str], accept: bool) -> list[Lesson]:
    """Accept or reject items, all or none. A held item is accepted, and a finding discarded, only by its id."""
    with editing(workspace, undoable=True) as lessons:
        in_inbox = [lesson for lesson in lessons.having(*LIVE, "held") if lesson.inbox]
        named = [_inbox_lesson(lessons, in_inbox, name) for name in names if name != "all"]
        chosen = []
        if "all" in names:
            chosen = [lesson for lesson in in_inbox if not (accept and lesson.state == "held")]
        for lesson in named:
            if lesson not in chosen:
                chosen.append(lesson)
        for lesson in chosen:
            if accept:
                _share(lessons, lesson)
            elif lesson.state == "held" or (lesson.state == "finding" and lesson in named):
                end(lesson, "rejected", workspace.clock())
            else:
                lesson.inbox = ""  # it stays this agent's own lesson
    return chosen


def _inbox_lesson(lessons: Lessons, in_inbox: list[Lesson], name: str) -> Lesson:
    lesson = lessons.get(name)
    if lesson is None or lesson not in in_inbox:
        raise Problem(tr("`{name}` is not in the inbox; `inbox` lists what is.", name=name[:40]))
    return lesson


def _share(lessons: Lessons, lesson: Lesson) -> None:
    for name in lesson.replaces:
        old = lessons.by_id[name]
        if old.state in LIVE:
            end(old, "replaced", lesson.said)
    lesson.state = "shared"
    lesson.inbox = ""


def settled(lessons: list[Lesson], accept: bool) -> str:
    """What to tell the person after `settle`."""
    if accept:
        lines = [tr("Accepted {id}: {text}", id=lesson.id, text=lesson.text) for lesson in lessons]
        for lesson in lessons:
            if lesson.conflict:
                lines.append(tr("CORE.md still says `{line}`; edit and approve it.", line=lesson.conflict))
    else:
        lines = [tr("Rejected {id}: {text}", id=lesson.id, text=lesson.text) for lesson in lessons]
    return "\n".join(lines) or tr("Nothing was settled.")


def digest(workspace: Workspace, items: list[InboxItem], command: str, room: int | None = None) -> str:
    """The inbox as a message: what needs a decision most comes first."""
    shown = sorted(items, key=lambda item: item.date, reverse=True)
    shown.sort(key=lambda item: (item.reason not in _HELD, item.reason == "finding"))
    while room and len(shown) > 1 and _digest_size(shown) > room:
        shown.pop()
    template = f"{workspace.settings.language}/digest.md"
    return resources.render(template, items=shown, more=len(items) - len(shown), command=command).strip()


def _digest_size(items: list[InboxItem]) -> int:
    return sum(len(item.text) + len(item.member) + _ITEM_CHARS for item in items)


def chat(workspace: Workspace, _session: Session, args: str) -> str:
    """`/memory inbox [accept|reject ID...]`."""
    verb, *names = args.replace(",", " ").lower().split() or ["list"]
    if verb == "list":
        return digest(workspace, inbox(workspace), "/memory inbox", _DIGEST_CHARS)
    if verb not in ("accept", "reject") or not names:
        raise Problem(tr("Use `/memory inbox`, `/memory inbox accept ID` or `/memory inbox reject ID`."))
    accept = verb == "accept"
    return settled(settle(workspace, names, accept), accept)


def weekly_digest(workspace: Workspace) -> str | None:
    """On Sunday from nine, or at the first chance after it, send the digest."""
    now = workspace.now() - timedelta(hours=_DIGEST_HOUR)
    days_since_sunday = now.isoweekday() % 7
    sunday = f"{now - timedelta(days=days_since_sunday):%Y-%m-%d}"
    if workspace.state.get("learn:digest", str) == sunday:
        return None
    items = inbox(workspace)
    if not any(item.date <= sunday for item in items):
        return None
    done = []
    if settings.of(workspace).auto_accept:
        promotions = [item.id for item in items if item.reason == "promotion"]
        promoted = settle(workspace, promotions, accept=True)
        done.append(tr("Accepted {count} inbox items.", count=len(promoted)))
        items = inbox(workspace)
    if items and not any(workspace.hooks.each(hookspecs.learning.sends_digest, workspace)):
        text = digest(workspace, items, "/memory inbox", _DIGEST_CHARS)
        if any(workspace.hooks.strict(hookspecs.health.notify, workspace, text=text)):
            done.append(tr("Sent the weekly digest."))
        else:
            done.append(tr("No chat can take the weekly digest; run `inbox` to see it."))
    workspace.state.set("learn:digest", sunday)
    return " ".join(done) or None
