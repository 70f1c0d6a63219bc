"""What people do with lessons: explain, undo, and settle the inbox."""

from datetime import timedelta
from typing import Any

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.core.approval import approved
from openclaw_memory.errors import Problem
from openclaw_memory.session import Session
from openclaw_memory.system import resources
from openclaw_memory.workspace import Workspace

from . import settings
from .lessons import LIVE, Lesson, Lessons, current, editing, end
from .reply import core_lines
from .store import database

_DIGEST_CHARS = 2000
"""About 300 words, which take under two minutes to read."""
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
            raise Problem("There is nothing to undo; `lessons forget` removes one lesson.")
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
            raise Problem("No lessons were lost; `lessons list --all` shows the ones that were deleted singly.")
        for lesson, state in lost:
            lesson.state = state
            lesson.ended = None
        lessons.fit()
    return [lesson for lesson, _ in lost]


def drop_settled_conflicts(workspace: Workspace) -> None:
    """An owner's words no longer wait once CORE.md has been given the value that they proposed."""
    lines = {line for line, _ in core_lines(approved(workspace)).values()}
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
    return [_item(workspace, each) for each in current(workspace).having("shared")]


def settle(workspace: Workspace, names: list[str], accept: bool) -> list[Lesson]:
    """Accept or reject items, all or none. A held item is accepted, and a finding discarded, only by its id."""
    with editing(workspace, undoable=True) as lessons:
        waiting = [each for each in lessons.having(*LIVE, "held") if each.inbox]
        chosen = [each for each in waiting if "all" in names and not (accept and each.state == "held")]
        named = [lessons.get(name) for name in names]
        for name in (name for name in names if name != "all"):
            lesson = lessons.get(name)
            if lesson is None or lesson not in waiting:
                raise Problem(f"`{name[:40]}` is not in the inbox; `inbox` lists what is.")
            chosen += [] if lesson in chosen else [lesson]
        for lesson in chosen:
            if accept:
                for old in (lessons.by_id[name] for name in lesson.replaces):
                    if old.state in LIVE:
                        end(old, "replaced", lesson.said)
                lesson.state, lesson.inbox = "shared", ""
            elif lesson.state == "held" or (lesson.state == "finding" and lesson in named):
                end(lesson, "rejected", workspace.clock())
            else:
                lesson.inbox = ""  # it stays this agent's own lesson
    return chosen


def settled(lessons: list[Lesson], accept: bool) -> str:
    lines = [f"{'Accepted' if accept else 'Rejected'} {each.id}: {each.text}" for each in lessons]
    lines += [f"CORE.md still says `{x.conflict}`; edit and approve it." for x in lessons if accept and x.conflict]
    return "\n".join(lines) or "Nothing was settled."


def digest(workspace: Workspace, items: list[InboxItem], command: str, room: int | None = None) -> str:
    """The inbox as a message: what needs a decision most comes first."""
    shown = sorted(items, key=lambda item: item.date, reverse=True)
    shown.sort(key=lambda item: (item.reason not in _HELD, item.reason == "finding"))
    while room and sum(len(item.text) + len(item.member) + 70 for item in shown) > room and len(shown) > 1:
        shown.pop()
    template = f"{workspace.settings.language}/digest.md"
    return resources.render(template, items=shown, more=len(items) - len(shown), command=command).strip()


def chat(workspace: Workspace, _session: Session, args: str) -> str:
    """`/memory inbox [accept|reject ID...]`."""
    verb, *names = args.replace(",", " ").lower().split() or ["list"]
    if verb == "list":
        return digest(workspace, inbox(workspace), "/memory inbox", _DIGEST_CHARS)
    if verb not in ("accept", "reject") or not names:
        raise Problem("Use `/memory inbox`, `/memory inbox accept ID` or `/memory inbox reject ID`.")
    return settled(settle(workspace, names, verb == "accept"), verb == "accept")


def promote(workspace: Workspace) -> str | None:
    """On Sunday from nine, or at the first chance after it, send the digest."""
    now = workspace.now() - timedelta(hours=9)
    sunday = f"{now - timedelta(days=now.isoweekday() % 7):%Y-%m-%d}"
    if workspace.state.get("learn:digest", str) == sunday:
        return None
    items = inbox(workspace)
    if not any(item.date <= sunday for item in items):
        return None
    done = []
    if settings.of(workspace).auto_accept:
        promotions = [item.id for item in items if item.reason == "promotion"]
        done.append(f"Accepted {len(settle(workspace, promotions, True))} inbox items.")
        items = inbox(workspace)
    if items and not any(workspace.hooks.each(hookspecs.learning.sends_digest, workspace)):
        text = digest(workspace, items, "/memory inbox", _DIGEST_CHARS)
        sent = any(workspace.hooks.strict(hookspecs.health.notify, workspace, text=text))
        done.append("Sent the weekly digest." if sent else "No chat can take the weekly digest; run `inbox` to see it.")
    workspace.state.set("learn:digest", sunday)
    return " ".join(done) or None
