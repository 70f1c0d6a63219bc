"""The quiz: when it is due, which questions it asks, and what a result leads to."""

import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from openclaw_memory.core import approval
from openclaw_memory.errors import Problem
from openclaw_memory.features import health
from openclaw_memory.hookspecs.agent import Piece, Tool
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

from .settings import health_settings

if TYPE_CHECKING:
    from .questions import Question

FEWEST, MOST = 3, 5
_ATTEMPTS, _RECORD, _SEEDS, _OPEN = "quiz:attempts", "quiz:record", "quiz:seeds", "quiz:open"
_KEPT = 400
_MENDED = "quiz:delivery mended"
_DELIVERY = ("AGENTS.md", "hook:bootstrap_inject", "openclaw:plugin", "openclaw:permissions", "openclaw:size")


class Quiz(Struct, frozen=True):
    seed: int
    core: int
    """A checksum of the CORE.md that it was made from."""
    questions: list[str]


class Attempt(Struct, frozen=True):
    at: float
    core: int
    right: int
    asked: int


class Mark(Struct, frozen=True):
    question: str
    right: bool
    expected: str


class QuizParams(Struct):
    answers: Annotated[list[str], Meta(description="Leave out to get the questions; then one for each, in order")] = []
    seed: Annotated[int | None, Meta(description="Only to repeat a particular quiz")] = None


def ask(workspace: Workspace, session: Session, seed: int | None = None) -> Quiz:
    """Open a quiz. A seed keeps its questions until CORE.md changes, whatever has been answered since."""
    core, state = _checksum(workspace), workspace.state
    seed = workspace.now().toordinal() * 1000 + len(attempts(workspace)) if seed is None else seed
    if not 0 <= seed < 2**63:
        raise Problem("The seed must be a whole number from 0 to 2^63 - 1.")
    pool = _pool(workspace)
    texts = {each.text for each in pool}
    known = [each for each in state.get(_SEEDS, list[Quiz]) or [] if each.core == core and texts >= set(each.questions)]
    quiz = next((each for each in known if each.seed == seed), None)
    if quiz is None:
        quiz = Quiz(seed, core, _choose(pool, state.get(_RECORD, dict[str, int]) or {}, seed))
        state.set(_SEEDS, [*known[-50:], quiz])
    state.set(_OPEN, quiz, session.id)
    return quiz


def grade(workspace: Workspace, session: Session, answers: list[str], seed: int | None = None) -> list[Mark]:
    """Grade the open quiz, or the one that a seed gives. A failure raises an alert and a pass clears it."""
    state = workspace.state
    quiz = state.get(_OPEN, Quiz, session.id) if seed is None else ask(workspace, session, seed)
    if quiz is None:
        raise Problem("No quiz is open; ask for the questions first.")
    pool = {each.text: each for each in _pool(workspace)}
    if quiz.core != _checksum(workspace) or not pool.keys() >= set(quiz.questions):
        raise Problem("CORE.md changed after the questions were asked; ask for new ones.")
    if len(answers) != len(quiz.questions):
        raise Problem(f"Give {len(quiz.questions)} answers, one for each question in order; {len(answers)} came.")
    marks = [
        Mark(text, health.grading.is_right(pool[text], answer, list(pool.values())), ", ".join(pool[text].answer))
        for text, answer in zip(quiz.questions, answers, strict=True)
    ]
    right = sum(mark.right for mark in marks)
    with workspace.lock("quiz"):
        record = {text: count for text, count in (state.get(_RECORD, dict[str, int]) or {}).items() if text in pool}
        record |= {mark.question: max(record.get(mark.question, 0), 0) + 1 if mark.right else -1 for mark in marks}
        state.set(_RECORD, record)
        state.set(_ATTEMPTS, [*attempts(workspace), Attempt(workspace.clock(), quiz.core, right, len(marks))][-_KEPT:])
        state.set(_OPEN, None, session.id)
    if right == len(marks):
        health.alerts.clear_incident(workspace, "quiz")
    else:  # the wrong answers are left out: in a memory file they would be found as facts
        missed = tuple(f"{mark.question} → {mark.expected}" for mark in marks if not mark.right)
        title = f"The agent failed the memory quiz: {right} of {len(marks)} right."
        fix = "Run `openclaw-memory preflight` to see whether the facts reach it, then have it take the quiz again."
        health.alerts.open_incident(workspace, "quiz", "quiz", title, fix, missed)
    health.alerts.deliver(workspace, outward=True)
    return marks


def shortfall(quiz: Quiz) -> str | None:
    if len(quiz.questions) >= FEWEST:
        return None
    return (
        f"This quiz is short: it should have {FEWEST} to {MOST} questions, and CORE.md has facts for only "
        f"{len(quiz.questions)}. Add rules, people or servers to it and run `openclaw-memory core approve`."
    )


def questions_text(quiz: Quiz, how: str) -> str:
    lines = [f"{number}. {text}" for number, text in enumerate(quiz.questions, 1)]
    lines.append(f"Answer from the facts you were given, one value each, without looking them up. {how}")
    return "\n".join(filter(None, [*lines, shortfall(quiz)]))


def marks_text(marks: list[Mark]) -> str:
    right = sum(mark.right for mark in marks)
    if right == len(marks):
        return f"PASS: {right} of {len(marks)} right."
    missed = [f"- {mark.question} The right answer: {mark.expected}" for mark in marks if not mark.right]
    return "\n".join([f"FAIL: {right} of {len(marks)} right. A bug report is in memory/incidents/.", *missed])


def attempts(workspace: Workspace) -> list[Attempt]:
    return workspace.state.get(_ATTEMPTS, list[Attempt]) or []


def is_due(workspace: Workspace) -> bool:
    """After CORE.md changes or its delivery was at fault; never for one too thin to ask three questions about."""
    setting = health_settings(workspace).quiz
    if not setting or _is_thin(workspace):
        return False
    last = next(reversed(attempts(workspace)), None)
    if last is None or last.core != _checksum(workspace) or last.at < (workspace.state.get(_MENDED, float) or 0):
        return True
    return setting == "daily" and workspace.local(last.at).date() != workspace.now().date()


def note_mended(workspace: Workspace, checks: list[str]) -> None:
    """These checks pass again. If the facts' delivery was among them, the quiz is the proof."""
    if any(check.startswith(_DELIVERY) for check in checks):
        workspace.state.set(_MENDED, workspace.clock())


def reminder(workspace: Workspace, session: Session) -> list[Piece]:
    """Asks one heartbeat a day while a quiz is due. A person's conversation is asked only for the daily quiz."""
    if session.kind == "heartbeat":
        scope = ""
    elif session.kind in ("direct", "group") and health_settings(workspace).quiz == "daily":
        scope = session.id
    else:
        return []
    occasion = f"{workspace.now():%F} {_checksum(workspace)} {workspace.state.get(_MENDED, float)}"
    if workspace.state.get("quiz:asked", str, scope) == occasion:
        return []
    workspace.state.set("quiz:asked", occasion, scope)
    text = "The memory quiz is due: take it before you start work (the `memory_quiz` tool or the memory-quiz skill)."
    return [Piece("a reminder", text, slot="turn", priority=45)] if is_due(workspace) else []


def check_quiz(workspace: Workspace) -> Iterator[Finding]:
    for last in attempts(workspace)[-1:]:
        message = f"The last quiz had {last.right} of {last.asked} right."
        failed = last.right < last.asked
        yield Finding("quiz", "warn" if failed else "ok", message, "Have the agent take it again." if failed else "")


def panel(workspace: Workspace) -> Panel:
    taken, due = attempts(workspace), is_due(workspace)
    last = {"at": taken[-1].at, "right": taken[-1].right, "asked": taken[-1].asked} if taken else None
    summary = "not taken yet" + f"; CORE.md has fewer than the {FEWEST} facts that it needs" * _is_thin(workspace)
    if taken:
        summary = f"{taken[-1].right} of {taken[-1].asked} right on {workspace.local(taken[-1].at):%Y-%m-%d}"
    return Panel("quiz", summary + "; one is due" * due, {"attempts": len(taken), "last": last, "due": due})


def _is_thin(workspace: Workspace) -> bool:
    core = approval.approved(workspace)
    return len(core.facts()) + len(core.items("rules")) < FEWEST


def _checksum(workspace: Workspace) -> int:
    return zlib.crc32((approval.approved_text(workspace) or "").encode())


def _pool(workspace: Workspace) -> "list[Question]":
    pool = health.questions.make_questions(approval.approved(workspace), workspace.settings.language)
    if not pool:
        raise Problem("CORE.md has no facts to ask about; add some and run `openclaw-memory core approve`.")
    return pool


def _choose(pool: "list[Question]", record: dict[str, int], seed: int) -> list[str]:
    """Missed questions (-1 in `record`) first, then new ones, then the least often answered. None betrays another."""
    from random import Random

    chosen: list[Question] = []
    for question in sorted(Random(seed).sample(pool, len(pool)), key=lambda each: record.get(each.text, 0)):
        if not any(
            health.questions.gives_away(question.text, each) or health.questions.gives_away(each.text, question)
            for each in chosen
        ):
            chosen.append(question)
        if len(chosen) == MOST:
            break
    return [each.text for each in chosen]


def _run(workspace: Workspace, session: Session, params: QuizParams) -> str:
    if params.answers:
        return marks_text(grade(workspace, session, params.answers, params.seed))
    return questions_text(ask(workspace, session, params.seed), "Call memory_quiz again with `answers`.")


TOOL = Tool(
    "memory_quiz",
    "Check that you know your core facts. Call it with nothing to get the questions, then with your answers.",
    QuizParams,
    _run,
)
