"""Learning's part in `install`, pre-flight and `status`."""

import re
from collections import Counter
from typing import Any, get_args

from openclaw_memory.core.prompt import size
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs.health import Finding, Panel, Table
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.learning import SAID
from openclaw_memory.system import files, tally
from openclaw_memory.system.blocks import LESSONS_BLOCK
from openclaw_memory.text.words import counted
from openclaw_memory.workspace import Workspace

from . import check, delivery, distiller, lesson_files, models, queue, review, settings
from .lessons import LIVE, Lessons, current
from .store import paths, queued


def _create(workspace: Workspace) -> None:
    """LEARNED.md, with the lessons that it held if it was deleted."""
    with workspace.lock("lessons"):
        if not workspace.learned_file.exists():
            lesson_files.edit(
                workspace,
                "active",
                (),
                [lesson_files.line(x.kind, x.text) for x in Lessons(workspace).having("active")],
            )


def _repair(workspace: Workspace) -> None:
    _create(workspace)
    current(workspace)


def install(workspace: Workspace, setup: Setup) -> None:
    try:
        if not workspace.learned_file.exists():
            setup.do("Create LEARNED.md", lambda: _create(workspace))
        if not workspace.state_dir.exists() or len(set(delivery.plan(workspace)[:2])) > 1:
            setup.do("Write the Auto-learned section of MEMORY.md", lambda: delivery.mirror(workspace))
    except Problem as problem:
        setup.notes.append(str(problem))
    if not setup.dry_run:
        queue.horizon(workspace)
        if setup.agent.host == "none" and models.choose(workspace) is None:
            setup.notes.append(distiller.NO_MODEL)


def uninstall(workspace: Workspace, setup: Setup) -> None:
    path = workspace.memory_file

    def remove() -> None:
        LESSONS_BLOCK.write(path, None)
        if not path.is_symlink() and not path.stat().st_size:
            path.unlink()

    try:
        if setup.options.get("last") and LESSONS_BLOCK.span(files.read_exact(path) or "", path):
            setup.do("Remove the Auto-learned section from MEMORY.md", remove)
    except Problem as problem:
        setup.notes.append(str(problem))


def checks(workspace: Workspace) -> list[Finding]:
    found = [_file_check(workspace), _mirror_check(workspace)]
    if found[0].level != "fail":
        found += _damage(workspace, Lessons(workspace))
    if stuck := [item for item in check.waiting(workspace) if item.tries >= queue.TRIES]:
        message = f"The model gives no verdict on {counted(len(stuck), 'proposed lesson')}."
        found.append(Finding("lessons-check", "warn", message, f"It must answer prompts that hold {check.MARK}."))
    records = queue.known(workspace).values()
    if failing := [each for each in records if each.error]:
        cause = failing[0].error.partition(SAID)[0]
        message = f"Conversations that could not be distilled: {len(failing)}. {cause}"
        found.append(Finding("distiller", "warn", message, "Mend the cause, then run `learn --retry`."))
    elif waiting := workspace.state.get(distiller.WAITING, str):
        found.append(Finding("distiller", "warn", f"Conversations wait. {waiting.partition(SAID)[0]}"))
    return found


def _damage(workspace: Workspace, lessons: Lessons) -> list[Finding]:
    found = []
    if lost := lessons.lost(recent=True):
        message = f"{counted(len(lost), 'lesson')} left {paths(workspace)[lost[0][1]].name} at once."
        found.append(Finding("lessons-lost", "warn", message, "If that was not meant, run `lessons restore`."))
    for path in paths(workspace).values():
        if re.search(r"(?m)^<{7} ", files.read_text(path) or ""):
            message = f"{path.name} holds git's conflict markers, so the lessons of both sides count."
            found.append(Finding(f"lessons-conflict:{path.name}", "warn", message, "Resolve the conflict."))
    return found


def _help(workspace: Workspace) -> tuple[dict[str, int], str]:
    """How often memory has spoken up, and what came of it."""
    counts: dict[str, int] = {name: tally.of(workspace.state, name) for name in get_args(tally.Name)}
    sentence = (
        "Turns with recall: {recalls:,}; passages recalled: {passages:,}, of which findings: {findings:,}; "
        "findings shown beside a command: {reminders:,}. "
        "Known errors that came back: {known_errors:,}; their fix worked: {fixes_worked:,}, failed: {fixes_failed:,}."
    )
    return counts, sentence.format(**counts) if any(counts.values()) else ""


def _file_check(workspace: Workspace) -> Finding:
    limits = settings.of(workspace)
    try:
        text = files.read_text(workspace.learned_file)
    except (Problem, OSError) as error:
        return Finding("lessons", "fail", describe(error))
    if text is None:
        return Finding(
            "lessons", "fail", "LEARNED.md is missing.", "Run `preflight --fix`.", lambda: _repair(workspace)
        )
    if len(text.splitlines()) > limits.max_lines or size(text) > limits.max_chars:
        message = f"LEARNED.md is over its budget of {limits.max_lines} lines and {limits.max_chars:,} characters."
        return Finding("lessons", "warn", message, "Shorten it, or the next lesson moves the oldest to the archive.")
    return Finding("lessons", "ok", "LEARNED.md is within its budget.")


def _mirror_check(workspace: Workspace) -> Finding:
    name = "lessons-mirror"
    try:
        old, new, whole = delivery.plan(workspace)
    except (Problem, OSError) as error:
        return Finding(name, "fail", describe(error))
    if old == new and delivery.is_tracked(workspace):
        return Finding(name, "ok", "git tracks MEMORY.md, so the lessons are kept out of it.")
    if not (whole or delivery.is_tracked(workspace)):
        return Finding(name, "warn", delivery.REFUSED, "Shorten MEMORY.md.")
    if old != new:
        message = "The Auto-learned section of MEMORY.md is missing or out of date."
        return Finding(name, "warn", message, "Run `preflight --fix`, or wait for `tick`.", lambda: _repair(workspace))
    return Finding(name, "ok", "MEMORY.md mirrors the lessons.")


def status(workspace: Workspace, detail: bool) -> Panel:
    lessons = Lessons(workspace)
    records = queue.known(workspace).values()
    states, conversations = Counter(x.state for x in lessons.by_id.values()), Counter(x.state for x in records)
    errors = [{"conversation": x.name, "set_aside": x.state == "aside", "error": x.error} for x in records if x.error]
    usage, waiting, mirror = (
        distiller.usage(workspace),
        workspace.state.get(distiller.WAITING, str),
        _mirror_check(workspace),
    )
    helped, how_it_helped = _help(workspace)
    data: dict[str, Any] = {
        **{name: states[name] for name in LIVE},
        "inbox": len(review.waiting(lessons)),
        "unchecked": len(check.waiting(workspace)),
        "helped": helped,
        "queued": conversations["queued"] + len(queued(workspace)),
        "too_short": conversations["short"],
        "set_aside": conversations["aside"],
        **usage,
    }
    summary = (
        "{0}, {3}, {archived} archived, {shared} shared, {inbox} in the inbox; {1} queued, {set_aside} set aside; "
        "today {2} and {tokens_today:,} tokens, {tokens:,} in all."
    ).format(
        counted(data["active"], "lesson"),
        counted(data["queued"], "conversation"),
        counted(data["calls_today"], "call"),
        counted(states["finding"], "finding"),
        **data,
    )
    notes = [
        how_it_helped,
        data["unchecked"] and f"Proposed lessons that wait for the check: {data['unchecked']}.",
        *(f"{finding.message} {finding.fix}" for finding in _damage(workspace, lessons)),
        waiting,
        errors and f"{errors[-1]['conversation']}: {errors[-1]['error']}",
        mirror.level != "ok" and mirror.message,
    ]
    tables = []
    if detail:
        rows = [[item.id, item.date, item.reason, item.text] for item in review.waiting(lessons)]
        tables.append(Table("Inbox", ["Id", "Date", "Waits as", "Lesson"], rows))
        rows = [[x.id, x.kind, x.state, x.text, x.quote] for x in lessons.having("active", "shared", "finding", "held")]
        tables.append(Table("Lessons", ["Id", "Kind", "State", "Lesson", "Quote"], rows))
        if errors:
            rows = [[str(each["conversation"]), str(each["error"])] for each in errors]
            tables.append(Table("Conversations that failed", ["Conversation", "Error"], rows))
    line = " ".join([summary, *(str(note) for note in notes if note)])
    return Panel("learn", line, {**data, "waiting": waiting, "errors": errors, "mirror": mirror.message}, tables)
