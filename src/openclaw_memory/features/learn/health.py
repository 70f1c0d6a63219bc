"""Learning's part in pre-flight and `status`."""

import re
from collections import Counter
from functools import partial
from typing import Any, get_args

from openclaw_memory.core.prompt import size
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs.health import Finding, Panel, Table
from openclaw_memory.hookspecs.learning import shown_failure, without_models_words
from openclaw_memory.language import tr, tr_count
from openclaw_memory.system import files, tally
from openclaw_memory.workspace import Workspace

from . import check, delivery, distiller, installing, labels, queue, review, settings
from .lessons import LIVE, Lessons
from .store import paths, queued

_CONFLICT_START = r"(?m)^<{7} "  # git's mark before the first side of a conflict


def checks(workspace: Workspace) -> list[Finding]:
    file_finding = _file_check(workspace)
    findings = [file_finding, _mirror_check(workspace)]
    if file_finding.level != "fail":
        findings += _damage(workspace, Lessons(workspace))
    if stuck := [item for item in check.waiting(workspace) if item.tries >= queue.TRIES]:
        message = tr_count(
            "The model gives no verdict on {count} proposed lesson.",
            "The model gives no verdict on {count} proposed lessons.",
            len(stuck),
        )
        fix = tr("It must answer prompts that hold {mark}.", mark=check.MARK)
        findings.append(Finding("lessons-check", "warn", message, fix))
    if failing := [progress for progress in queue.known(workspace).values() if progress.error]:
        cause = without_models_words(failing[0].error)
        message = tr("Conversations that could not be distilled: {count}. {cause}", count=len(failing), cause=cause)
        findings.append(Finding("distiller", "warn", message, tr("Mend the cause, then run `learn --retry`.")))
    elif waiting := workspace.state.get(distiller.WAITING, str):
        message = tr("Conversations wait. {cause}", cause=without_models_words(waiting))
        findings.append(Finding("distiller", "warn", message))
    return findings


def _damage(workspace: Workspace, lessons: Lessons) -> list[Finding]:
    findings = []
    if lost := lessons.lost(recent=True):
        _, state = lost[0]
        name = paths(workspace)[state].name
        message = tr_count(
            "{count} lesson left {file} at once.", "{count} lessons left {file} at once.", len(lost), file=name
        )
        findings.append(Finding("lessons-lost", "warn", message, tr("If that was not meant, run `lessons restore`.")))
    for path in paths(workspace).values():
        if re.search(_CONFLICT_START, files.read_text(path) or ""):
            message = tr("{file} holds git's conflict markers, so the lessons of both sides count.", file=path.name)
            findings.append(Finding(f"lessons-conflict:{path.name}", "warn", message, tr("Resolve the conflict.")))
    return findings


def _file_check(workspace: Workspace) -> Finding:
    limits = settings.of(workspace)
    try:
        text = files.read_text(workspace.learned_file)
    except (Problem, OSError) as error:
        return Finding("lessons", "fail", describe(error))
    if text is None:
        repair = partial(installing.repair, workspace)
        return Finding(
            "lessons", "fail", tr("{name} is missing.", name="LEARNED.md"), tr("Run `preflight --fix`."), repair
        )
    if len(text.splitlines()) > limits.max_lines or size(text) > limits.max_chars:
        message = tr(
            "LEARNED.md is over its budget of {lines} lines and {characters:,} characters.",
            lines=limits.max_lines,
            characters=limits.max_chars,
        )
        fix = tr("Shorten it, or the next lesson moves the oldest to the archive.")
        return Finding("lessons", "warn", message, fix)
    return Finding("lessons", "ok", tr("LEARNED.md is within its budget."))


def _mirror_check(workspace: Workspace) -> Finding:
    name = "lessons-mirror"
    try:
        plan = delivery.plan(workspace)
    except (Problem, OSError) as error:
        return Finding(name, "fail", describe(error))
    is_tracked = delivery.is_tracked(workspace)
    if is_tracked and not plan.is_stale:
        return Finding(name, "ok", tr("git tracks MEMORY.md, so the lessons are kept out of it."))
    if not (plan.fits or is_tracked):
        return Finding(name, "warn", delivery.no_room_message(), tr("Shorten MEMORY.md."))
    if plan.is_stale:
        message = tr("The Auto-learned section of MEMORY.md is missing or out of date.")
        fix = tr("Run `preflight --fix`, or wait for `tick`.")
        return Finding(name, "warn", message, fix, partial(installing.repair, workspace))
    return Finding(name, "ok", tr("MEMORY.md mirrors the lessons."))


def status(workspace: Workspace, detail: bool) -> Panel:
    lessons = Lessons(workspace)
    conversations = list(queue.known(workspace).values())
    failing = [progress for progress in conversations if progress.error]
    lesson_counts = Counter(lesson.state for lesson in lessons.by_id.values())
    conversation_counts = Counter(progress.state for progress in conversations)
    mirror = _mirror_check(workspace)
    data: dict[str, Any] = {
        **{state: lesson_counts[state] for state in LIVE},
        "inbox": len(review.waiting(lessons)),
        "unchecked": len(check.waiting(workspace)),
        "helped": {name: tally.of(workspace.state, name) for name in get_args(tally.Name)},
        "queued": conversation_counts["queued"] + len(queued(workspace)),
        "too_short": conversation_counts["short"],
        "set_aside": conversation_counts["aside"],
        **distiller.usage(workspace),
        "waiting": workspace.state.get(distiller.WAITING, str),
        "errors": [
            {"conversation": progress.name, "set_aside": progress.state == "aside", "error": progress.error}
            for progress in failing
        ],
        "mirror": mirror.message,
    }
    sentences = [_summary(data)]
    sentences += _how_it_helped(data["helped"])
    if data["unchecked"]:
        sentences.append(tr("Proposed lessons that wait for the check: {count}.", count=data["unchecked"]))
    sentences += [f"{finding.message} {finding.fix}" for finding in _damage(workspace, lessons)]
    if data["waiting"]:
        sentences.append(shown_failure(data["waiting"]))
    if failing:
        sentences.append(f"{failing[-1].name}: {shown_failure(failing[-1].error)}")
    if mirror.level != "ok":
        sentences.append(mirror.message)
    return Panel("learn", " ".join(sentences), data, _tables(lessons, failing) if detail else [])


def _summary(data: dict[str, Any]) -> str:
    return tr(
        "{lessons}, {findings}, {archived} archived, {shared} shared, {inbox} in the inbox; {conversations} queued, "
        "{set_aside} set aside; today {model_calls} and {tokens_today:,} tokens, {tokens:,} in all.",
        lessons=tr_count("{count} lesson", "{count} lessons", data["active"]),
        findings=tr_count("{count} finding", "{count} findings", data["finding"]),
        conversations=tr_count("{count} conversation", "{count} conversations", data["queued"]),
        model_calls=tr_count("{count} call", "{count} calls", data["calls_today"]),
        **data,
    )


def _how_it_helped(counts: dict[str, int]) -> list[str]:
    """Only what has happened."""
    sentences = []
    if counts["recalls"]:
        sentences.append(tr("Turns with recall: {recalls:,}; passages recalled: {passages:,}.", **counts))
    if counts["findings"] or counts["reminders"]:
        sentences.append(tr("Findings recalled: {findings:,}; shown beside a command: {reminders:,}.", **counts))
    if counts["known_errors"]:
        sentences.append(tr("Known errors that came back: {known_errors:,}.", **counts))
    if counts["fixes_worked"] or counts["fixes_failed"]:
        sentences.append(tr("Their fix worked: {fixes_worked:,}, failed: {fixes_failed:,}.", **counts))
    return sentences


def _tables(lessons: Lessons, failing: list[queue.Progress]) -> list[Table]:
    inbox_rows = [[item.id, item.date, labels.inbox_reason(item.reason), item.text] for item in review.waiting(lessons)]
    lesson_rows = [
        [lesson.id, labels.kind(lesson.kind), labels.state(lesson.state), lesson.text, lesson.quote]
        for lesson in lessons.having("active", "shared", "finding", "held")
    ]
    tables = [
        Table(tr("Inbox"), [tr("Id"), tr("Date"), tr("Why it waits"), tr("Lesson")], inbox_rows, topic="waits"),
        Table(
            tr("Lessons"), [tr("Id"), tr("Kind"), tr("State"), tr("Lesson"), tr("Quote")], lesson_rows, topic="knows"
        ),
    ]
    if failing:
        rows = [[progress.name, shown_failure(progress.error)] for progress in failing]
        tables.append(Table(tr("Conversations that failed"), [tr("Conversation"), tr("Error")], rows, topic="wrong"))
    return tables
