"""What a change that has passed its checks does to the lessons."""

import msgspec

from openclaw_memory.language import tr

from . import evidence, labels
from .lessons import LIVE, Lesson, Lessons, end
from .proposal import REJECTED_CHARS, Proposal

KEPT = ("added", "found", "revised", "retired", "held")
"""The actions that count as something learned."""


class Outcome(msgspec.Struct, omit_defaults=True):
    action: str
    """added, found, revised, retired, repeated, held, outdated, archived, unchecked or rejected."""
    text: str
    id: str = ""
    reason: str = ""
    """For `held`, a value of `InboxItem.reason`. Otherwise words for a person."""
    member: str = ""


def apply(lessons: Lessons, proposal: Proposal, *, replaces: bool) -> Outcome:
    """`replaces` says whether the lesson that it names is to go."""
    old = lessons.latest(proposal.old) if replaces else None
    if old and old.state not in LIVE:  # it has gone while this waited
        if proposal.op == "retire" or (old.ended or 0) > proposal.at:
            return rejected(proposal, tr("{id} was {state} since", id=old.id, state=labels.state(old.state)))
        old = None
    if proposal.op == "retire":
        if old is None or proposal.at < old.said:
            return rejected(proposal, tr("the lesson is newer than these words"))
        end(old, "retired", proposal.at)
        return Outcome("retired", old.text, old.id)
    return _as_repetition(lessons, proposal, old) or _add(lessons, proposal, old)


def rejected(proposal: Proposal, reason: str) -> Outcome:
    return Outcome("rejected", proposal.text[:REJECTED_CHARS], reason=reason)


def _add(lessons: Lessons, proposal: Proposal, old: Lesson | None) -> Outcome:
    lesson = lessons.add(proposal.kind, proposal.text, "active" if proposal.by_owner else "finding", proposal.at)
    lesson.quote = proposal.quote
    lesson.conversations = [proposal.conversation]
    lesson.title = proposal.title
    lesson.member = proposal.member
    lesson.until = proposal.until
    lesson.failed = proposal.failed
    lesson.conflict = proposal.conflict
    lesson.proposed = f"{proposal.fact}: {proposal.value}" if proposal.value else ""
    lesson.replaces = [old.id] if old else []
    if reason := _why_held(proposal, old):
        lesson.state = "held"
        lesson.inbox = reason
        return Outcome("held", lesson.text, lesson.id, reason, lesson.member)
    if old and old.said > lesson.said:
        end(lesson, "replaced", old.said)
        lesson.replaces = []
        old.replaces.append(lesson.id)
        return Outcome("outdated", lesson.text, lesson.id, tr("{id} was said later", id=old.id))
    if old:
        end(old, "replaced", lesson.said)
    if not proposal.by_owner:
        lesson.inbox = "finding"
        return Outcome("found", lesson.text, lesson.id)
    if lesson.kind != "learned" and not lesson.until:
        lesson.inbox = "promotion"
    return Outcome("revised" if old else "added", lesson.text, lesson.id)


def _why_held(proposal: Proposal, old: Lesson | None) -> str:
    if proposal.outside:
        return "outside"
    if proposal.conflict:
        return "conflict"
    overrules_owner = old and old.state != "finding" and not proposal.by_owner and old.said <= proposal.at
    if overrules_owner:
        return "lesson"
    return "member" if proposal.member else ""


def _as_repetition(lessons: Lessons, proposal: Proposal, old: Lesson | None) -> Outcome | None:
    """The outcome if a lesson has this text, or once had it; None if it is to be added."""
    from_owner = proposal.by_owner and not proposal.outside
    from_a_person = from_owner or bool(proposal.member)
    twins = [lesson for lesson in lessons.by_id.values() if evidence.same(lesson.text, proposal.text)]
    if twin := next((lesson for lesson in twins if lesson.state in LIVE), None):
        if not from_owner:  # the agent repeating a lesson is no evidence for it
            return rejected(proposal, tr("it repeats {id}", id=twin.id))
        return _repeat(lessons, proposal, twin, old)
    for twin in twins:
        if twin.state in ("held", "rejected") and (not from_owner or proposal.conflict):
            reason = tr("it repeats {id}, which is {state}", id=twin.id, state=labels.state(twin.state))
            return rejected(proposal, reason)
        if twin.state == "held":
            end(twin, "replaced", proposal.at)  # a person has now said it
        elif twin.ended and (twin.ended > proposal.at or not from_a_person):
            if old and from_owner and old.said < proposal.at:  # itself out of date, it still outdates that one
                end(old, "replaced", proposal.at)
                twin.replaces.append(old.id)
            reason = tr("it repeats {id}, which was {state} since", id=twin.id, state=labels.state(twin.state))
            return rejected(proposal, reason)
    return None


def _repeat(lessons: Lessons, proposal: Proposal, twin: Lesson, old: Lesson | None) -> Outcome:
    action = "added" if twin.state == "finding" else "repeated"
    if proposal.at >= twin.said:
        twin.said = proposal.at
        twin.until = proposal.until or twin.until
    twin.noted = lessons.workspace.clock()
    if twin.state == "finding":
        twin.inbox = ""
    if twin.state != "shared":
        twin.state = "active"
    if twin.conversations and proposal.conversation not in twin.conversations:
        twin.conversations.append(proposal.conversation)
    if old and old is not twin:
        earlier, later = sorted([old, twin], key=lambda lesson: lesson.said)
        end(earlier, "replaced", later.said)
        later.replaces.append(earlier.id)
    return Outcome(action, twin.text, twin.id)
