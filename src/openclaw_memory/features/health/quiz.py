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
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from .settings import health_settings

if TYPE_CHECKING:
    from .questions import Question

FEWEST = 3
MOST = 5
_ATTEMPTS_KEPT = 400
_SEEDS_KEPT = 50
_SEEDS_A_DAY = 1000
_MISSED = -1
_DELIVERY = ("AGENTS.md", "hook:bootstrap_inject", "openclaw:plugin", "openclaw:permissions", "openclaw:size")
"""The checks that show whether the facts reach the agent."""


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


_ATTEMPTS = Key("quiz:attempts", list[Attempt])
_STREAKS = Key("quiz:record", dict[str, int])
"""By question, how many times in a row it was answered right, or `_MISSED`."""
_SEEDS = Key("quiz:seeds", list[Quiz])
_OPEN = Key("quiz:open", Quiz)
_MENDED_AT = Key("quiz:delivery mended", float)
_REMINDED = Key("quiz:asked", str)


def ask(workspace: Workspace, session: Session, seed: int | None = None) -> Quiz:
    """Open a quiz. A seed keeps its questions until CORE.md changes, whatever has been answered since."""
    state = workspace.state
    checksum = _checksum(workspace)
    if seed is None:
        seed = workspace.now().toordinal() * _SEEDS_A_DAY + len(attempts(workspace))
    if not 0 <= seed < 2**63:
        raise Problem(tr("The seed must be a whole number from 0 to 2^63 - 1."))
    pool = _pool(workspace)
    texts = {question.text for question in pool}
    earlier = [quiz for quiz in _SEEDS.get(state) or [] if quiz.core == checksum and texts.issuperset(quiz.questions)]
    quiz = next((quiz for quiz in earlier if quiz.seed == seed), None)
    if quiz is None:
        quiz = Quiz(seed, checksum, _choose(pool, _STREAKS.get(state) or {}, seed))
        _SEEDS.set(state, [*earlier[-_SEEDS_KEPT:], quiz])
    _OPEN.set(state, quiz, session.id)
    return quiz


def grade(workspace: Workspace, session: Session, answers: list[str], seed: int | None = None) -> list[Mark]:
    """Grade the open quiz, or the one that a seed gives. A failure raises an alert and a pass clears it."""
    quiz = _OPEN.get(workspace.state, session.id) if seed is None else ask(workspace, session, seed)
    if quiz is None:
        raise Problem(tr("No quiz is open; ask for the questions first."))
    pool = {question.text: question for question in _pool(workspace)}
    if quiz.core != _checksum(workspace) or not pool.keys() >= set(quiz.questions):
        raise Problem(tr("CORE.md changed after the questions were asked; ask for new ones."))
    if len(answers) != len(quiz.questions):
        raise Problem(
            tr(
                "Give {wanted} answers, one for each question in order; {given} came.",
                wanted=len(quiz.questions),
                given=len(answers),
            )
        )
    marks = []
    for text, answer in zip(quiz.questions, answers, strict=True):
        is_right = health.grading.is_right(pool[text], answer, list(pool.values()))
        marks.append(Mark(text, is_right, ", ".join(pool[text].answer)))

    attempt = Attempt(workspace.clock(), quiz.core, _right(marks), len(marks))
    with workspace.lock("quiz"):
        _update_streaks(workspace, marks, current=set(pool))
        _ATTEMPTS.set(workspace.state, [*attempts(workspace), attempt][-_ATTEMPTS_KEPT:])
        _OPEN.set(workspace.state, None, session.id)
    _update_incident(workspace, marks)
    return marks


def _right(marks: list[Mark]) -> int:
    return len([mark for mark in marks if mark.right])


def _update_streaks(workspace: Workspace, marks: list[Mark], current: set[str]) -> None:
    stored = _STREAKS.get(workspace.state) or {}
    streaks = {question: streak for question, streak in stored.items() if question in current}
    for mark in marks:
        if mark.right:
            streaks[mark.question] = max(streaks.get(mark.question, 0), 0) + 1
        else:
            streaks[mark.question] = _MISSED
    _STREAKS.set(workspace.state, streaks)


def _update_incident(workspace: Workspace, marks: list[Mark]) -> None:
    """The wrong answers are left out of the report: in a memory file they would be found as facts."""
    missed = tuple(f"{mark.question} → {mark.expected}" for mark in marks if not mark.right)
    if missed:
        title = tr("The agent failed the memory quiz: {right} of {asked} right.", right=_right(marks), asked=len(marks))
        fix = tr("Run `openclaw-memory preflight` to see whether the facts reach it, then have it take the quiz again.")
        health.incidents.open_incident(workspace, "quiz", "quiz", title, fix, missed)
    else:
        health.incidents.clear_incident(workspace, "quiz")
    health.alerts.deliver(workspace, outward=True)


def shortfall(quiz: Quiz) -> str | None:
    if len(quiz.questions) >= FEWEST:
        return None
    return tr(
        "This quiz is short: it should have {fewest} to {most} questions, and CORE.md has facts for only "
        "{count}. Add rules, people or servers to it and run `openclaw-memory core approve`.",
        fewest=FEWEST,
        most=MOST,
        count=len(quiz.questions),
    )


def questions_text(quiz: Quiz, how_to_answer: str) -> str:
    lines = [f"{number}. {text}" for number, text in enumerate(quiz.questions, 1)]
    rule = tr("Answer from the facts you were given, one value each, without looking them up.")
    lines.append(f"{rule} {how_to_answer}")
    if note := shortfall(quiz):
        lines.append(note)
    return "\n".join(lines)


def marks_text(marks: list[Mark]) -> str:
    score = {"right": _right(marks), "asked": len(marks)}
    missed = [mark for mark in marks if not mark.right]
    if not missed:
        return tr("PASS: {right} of {asked} right.", **score)
    lines = [tr("FAIL: {right} of {asked} right. A bug report is in memory/incidents/.", **score)]
    for mark in missed:
        lines.append(tr("- {question} The right answer: {answer}", question=mark.question, answer=mark.expected))
    return "\n".join(lines)


def attempts(workspace: Workspace) -> list[Attempt]:
    return _ATTEMPTS.get(workspace.state) or []


def _last_attempt(workspace: Workspace) -> Attempt | None:
    return next(reversed(attempts(workspace)), None)


def is_due(workspace: Workspace) -> bool:
    """After CORE.md changes or its delivery was at fault; never for one too thin to ask three questions about."""
    setting = health_settings(workspace).quiz
    if not setting or _is_thin(workspace):
        return False
    last = _last_attempt(workspace)
    mended_at = _MENDED_AT.get(workspace.state) or 0
    if last is None or last.core != _checksum(workspace) or last.at < mended_at:
        return True
    return setting == "daily" and workspace.local(last.at).date() != workspace.now().date()


def note_mended(workspace: Workspace, checks: list[str]) -> None:
    """These checks pass again. If the facts' delivery was among them, the quiz is the proof."""
    if any(check.startswith(_DELIVERY) for check in checks):
        _MENDED_AT.set(workspace.state, workspace.clock())


def reminder(workspace: Workspace, session: Session) -> list[Piece]:
    """Asks one heartbeat a day while a quiz is due. A person's conversation is asked only for the daily quiz."""
    if session.kind == "heartbeat":
        scope = ""
    elif session.is_chat and health_settings(workspace).quiz == "daily":
        scope = session.id
    else:
        return []
    occasion = f"{workspace.now():%F} {_checksum(workspace)} {_MENDED_AT.get(workspace.state)}"
    if _REMINDED.get(workspace.state, scope) == occasion:
        return []
    _REMINDED.set(workspace.state, occasion, scope)
    if not is_due(workspace):
        return []
    text = tr(
        "The memory quiz is due: take it before you start work (the `memory_quiz` tool or the memory-quiz skill)."
    )
    return [Piece(tr_later("a reminder"), text, slot="turn", priority=45)]


def check_quiz(workspace: Workspace) -> Iterator[Finding]:
    last = _last_attempt(workspace)
    if last is None:
        return
    message = tr("The last quiz had {right} of {asked} right.", right=last.right, asked=last.asked)
    if last.right < last.asked:
        yield Finding("quiz", "warn", message, tr("Have the agent take it again."))
    else:
        yield Finding("quiz", "ok", message)


def panel(workspace: Workspace) -> Panel:
    last = _last_attempt(workspace)
    due = is_due(workspace)
    data: dict[str, object] = {"attempts": len(attempts(workspace)), "last": None, "due": due}
    if last:
        data["last"] = {"at": last.at, "right": last.right, "asked": last.asked}
        day = workspace.local(last.at).date()
        parts = [tr("{right} of {asked} right on {day}", right=last.right, asked=last.asked, day=day)]
    else:
        parts = [tr("not taken yet")]
        if _is_thin(workspace):
            parts.append(tr("CORE.md has fewer than the {fewest} facts that it needs", fewest=FEWEST))
    if due:
        parts.append(tr("one is due"))
    return Panel("quiz", "; ".join(parts), data)


def _is_thin(workspace: Workspace) -> bool:
    core = approval.approved(workspace)
    return len(core.facts()) + len(core.items("rules")) < FEWEST


def _checksum(workspace: Workspace) -> int:
    return zlib.crc32((approval.approved_text(workspace) or "").encode())


def _pool(workspace: Workspace) -> "list[Question]":
    pool = health.questions.make_questions(approval.approved(workspace), workspace.settings.language)
    if not pool:
        raise Problem(tr("CORE.md has no facts to ask about; add some and run `openclaw-memory core approve`."))
    return pool


def _choose(pool: "list[Question]", streaks: dict[str, int], seed: int) -> list[str]:
    """Missed questions first, then new ones, then the least often answered. None shows another's answer."""
    from random import Random

    gives_away = health.questions.gives_away
    shuffled = Random(seed).sample(pool, len(pool))
    chosen: list[Question] = []
    for question in sorted(shuffled, key=lambda question: streaks.get(question.text, 0)):
        if not any(gives_away(question.text, other) or gives_away(other.text, question) for other in chosen):
            chosen.append(question)
        if len(chosen) == MOST:
            break
    return [question.text for question in chosen]


def _run(workspace: Workspace, session: Session, params: QuizParams) -> str:
    if params.answers:
        return marks_text(grade(workspace, session, params.answers, params.seed))
    return questions_text(ask(workspace, session, params.seed), tr("Call memory_quiz again with `answers`."))


TOOL = Tool(
    "memory_quiz",
    "Check that you know your core facts. Call it with nothing to get the questions, then with your answers.",
    QuizParams,
    _run,
)
