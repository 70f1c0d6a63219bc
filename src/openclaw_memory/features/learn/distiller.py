"""One run: read the conversations that are due, ask the model, and keep what passes."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from openclaw_memory import audience, core, hookspecs
from openclaw_memory.core.block import wording
from openclaw_memory.episodic import log
from openclaw_memory.episodic.record import reading
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs.learning import (
    Conversation,
    ModelRequest,
    ModelUnavailable,
    shown_failure,
    without_models_words,
)
from openclaw_memory.language import tr, tr_count
from openclaw_memory.session import Session
from openclaw_memory.system.files import Busy
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import check, judge, models, queue, reply, settings
from .excerpt import Reader, Window
from .judge import Outcome
from .lessons import Lessons, current, editing
from .proposal import Proposal, Screen
from .report import Report
from .store import database

_JOB_FAULT = "job:learn"
"""Where `tick` keeps the failure of its last run."""
WAITING = "learn:waiting"
"""The key of the reason why the last run left work in the queue."""
_PRUNE_REJECTIONS = "DELETE FROM learn_rejected WHERE rowid <= (SELECT max(rowid) FROM learn_rejected) - 500"
_CHARACTERS_A_TOKEN = 4
"""The usual estimate, for a model that reports no usage."""
_TITLE_CHARS = 200


class _NoCallsLeft(ModelUnavailable):
    """No call may be made: there is no model, or a cap is reached."""


class _Failed(Problem):
    """This conversation failed; the others may not."""


def run(
    workspace: Workspace,
    *,
    forced: bool = False,
    transcript: Path | None = None,
    session: Session | None = None,
    short: bool = False,
    backlog_days: int | None = None,
    retry: bool = False,
) -> Report:
    """Distil what is due or, if `forced`, all that is unread. `transcript` or `session` narrows it to one."""
    limits = settings.of(workspace)
    report = Report()
    with workspace.lock("distiller", wait=False):
        current(workspace)
        write_entries(workspace)
        since = queue.horizon(workspace, backlog_days)
        if transcript:
            work = [_file_as_due(workspace, transcript)]
        else:
            again = _states_to_read_again(session is not None, short, backlog_days is not None, retry)
            idle = 0 if forced else limits.idle_minutes * 60
            work = queue.due(workspace, since, idle, again=again, errors=report.errors)
            if session is not None:
                work = [due for due in work if due.conversation.session.id == session.id]
        distiller = _Distiller(workspace, report, limits.calls_per_day if forced else limits.calls_per_run)
        unchecked = [item for item in check.waiting(workspace) if forced or check.is_due(workspace, item)]
        try:
            distiller.check(unchecked)
        except ModelUnavailable as reason:
            report.stopped = describe(reason)
        distiller.read_all(work, since, latest_even_if_short=short)
        if work or unchecked or not forced:
            workspace.state.set(WAITING, report.stopped or None)
    if report.calls and not (report.errors or report.stopped):
        workspace.state.fault(_JOB_FAULT, None)  # a person's run has shown that it works again
    if work or unchecked:
        workspace.hooks.each(hookspecs.backup.worth_keeping, workspace)
    return report


def _file_as_due(workspace: Workspace, transcript: Path) -> queue.Due:
    path = str(transcript)
    progress = queue.known(workspace).get(path) or queue.Progress(path, None, path)
    return queue.Due(progress, queue.open_file(workspace, transcript, progress.session))


def _states_to_read_again(one_session: bool, short: bool, backlog: bool, retry: bool) -> list[str]:
    states = []
    if retry or one_session:
        states.append("aside")
    if short or backlog or one_session:
        states.append("short")
    if backlog or one_session:
        states.append("done")
    return states


class _Distiller:
    def __init__(self, workspace: Workspace, report: Report, most_calls: int) -> None:
        self._workspace = workspace
        self._report = report
        self._most_calls = most_calls
        self._state = database(workspace)

    def read_all(self, work: list[queue.Due], since: float, *, latest_even_if_short: bool) -> None:
        """Go on after a conversation that fails, and stop when the model cannot be asked."""
        latest = max((due.conversation.updated for due in work), default=0)
        for progress, conversation in work:
            even_short = latest_even_if_short and conversation.updated == latest
            try:
                self._read(progress, conversation, since, even_short)
            except ModelUnavailable as reason:
                self._report.stopped = describe(reason)
                break
            except _Failed as failure:
                queue.fail(self._workspace, progress, str(failure))
                self._report.errors.append(str(failure))

    def _read(self, progress: queue.Progress, conversation: Conversation, since: float, even_short: bool) -> None:
        workspace = self._workspace
        waits_for_more = False
        if progress.state != "aside":
            progress.state = "queued"
            queue.save(workspace, progress)
        try:
            opened = reading.open_conversation(workspace, conversation, 0 if progress.path else since)
        except Exception as error:  # a host's reader, on a file that we did not write
            raise _Failed(describe(error)) from error
        conversation = opened.conversation
        reader = Reader(workspace, opened)
        for window in _windows(reader, conversation, None if progress.path else since):
            if window.short and not (even_short and window.last):
                self._note_short(conversation, window)
                waits_for_more = window.last
            else:
                self._distil(opened, window)
                progress.failures = 0
        if waits_for_more:
            self._report.short += 1
        self._report.strangers = sorted({*self._report.strangers, *reader.strangers, *reader.groups})
        self._report.groups = sorted({*self._report.groups, *reader.groups})
        progress.state = "short" if waits_for_more else "done"
        progress.updated = conversation.updated
        progress.failures = 0
        progress.error = ""
        progress.tried = workspace.clock()
        queue.save(workspace, progress)

    def _note_short(self, conversation: Conversation, window: Window) -> None:
        event = _plain_entry(self._workspace, "short", window)
        values = (f"{conversation.id} {window.keys[0]}", window.passages[0].at, event)
        self._state.sql("INSERT OR IGNORE INTO learn_entry VALUES (?, ?, 'incoming', ?)", *values)

    def _distil(self, opened: reading.Opened, window: Window) -> None:
        workspace = self._workspace
        conversation = opened.conversation
        request = reply.request(workspace, current(workspace), window, one_line(conversation.title)[:_TITLE_CHARS])
        text = opened.masks.without_secrets(self._ask(request))
        try:
            answer = reply.parse(text, window)
        except Problem as problem:
            raise _Failed(str(problem)) from None
        earlier = {item.row for item in check.waiting(workspace)}
        with editing(workspace, undoable=True) as lessons:
            screen = Screen(lessons, window, conversation)
            try:
                proposals, rejected = screen.sift(answer)
            except Problem as refusal:
                self._state.sql(*_rejection(workspace, conversation.id, tr("(the whole reply)"), str(refusal)))
                raise _Failed(str(refusal)) from None
            for text, reason in rejected:
                self._note(lessons, conversation.id, Outcome("rejected", text, reason=reason))
            for proposal in proposals:
                if proposal.outside:  # a person judges it, and the check never reads it
                    self._note(lessons, conversation.id, judge.apply(lessons, proposal, replaces=True))
                else:
                    lessons.statements.append(check.statement_to_enqueue(workspace, proposal))
            event = screen.summary(answer) or _plain_entry(workspace, "distilled", window)
            # Through the log, a member's words would reach the owners' turns unreviewed.
            if window.member or screen.met_forgotten:
                event = ""
            _mark_read(lessons, conversation.id, window, event)
        self._report.excerpts += 1
        write_entries(workspace)
        self.check([item for item in check.waiting(workspace) if item.row not in earlier])

    def check(self, items: list[check.Waiting]) -> None:
        """Have the model judge changes, and settle them."""
        workspace = self._workspace
        for batch in check.batches(workspace, items):
            verdicts: dict[int, check.Verdict] = {}
            try:
                verdicts = check.parse(self._ask(check.request(current(workspace), batch)))
            except _NoCallsLeft:
                raise
            except (_Failed, ModelUnavailable) as failure:
                self._report.stopped = tr("The check of proposed lessons failed: {cause}", cause=describe(failure))
            with editing(workspace, undoable=True) as lessons:
                still_there = {item.row for item in check.waiting(workspace)}  # `forget` may have run meanwhile
                for number, item in enumerate(batch, 1):
                    if item.row in still_there:
                        outcome = check.settle(lessons, item, verdicts.get(number))
                        self._note(lessons, item.proposal.conversation, outcome)
                        if (outcome.action, outcome.reason) == ("held", "conflict"):
                            _propose(workspace, item.proposal)
                if lessons.changed():
                    self._report.changes += [Outcome("archived", lesson.text, lesson.id) for lesson in lessons.fit()]

    def _note(self, lessons: Lessons, conversation: str, outcome: Outcome) -> None:
        self._report.changes.append(outcome)
        if outcome.action == "rejected":
            lessons.statements.append(_rejection(self._workspace, conversation, outcome.text, outcome.reason))
            lessons.statements.append((_PRUNE_REJECTIONS,))

    def _ask(self, request: ModelRequest) -> str:
        workspace = self._workspace
        model = models.choose(workspace)
        if model is None:
            raise _NoCallsLeft(tr(models.NO_MODEL))
        daily_cap = settings.of(workspace).calls_per_day
        if usage(workspace)["calls_today"] >= daily_cap:
            raise _NoCallsLeft(
                tr("Today's {count} model calls are spent; wait, or raise `learn.calls_per_day`.", count=daily_cap)
            )
        if self._report.calls >= self._most_calls:
            raise _NoCallsLeft(
                tr("This run made its {count} model calls; the next one goes on.", count=self._most_calls)
            )
        self._spend(calls=1)  # first, so that a run that is killed has still paid
        try:
            completion = model(request)
        except ModelUnavailable:
            self._spend(calls=-1)
            raise
        except Exception as error:
            raise _Failed(redact(describe(error))) from error
        estimate = len(request.system + request.prompt + completion.text) // _CHARACTERS_A_TOKEN
        self._spend(tokens=completion.tokens or estimate)
        return completion.text

    def _spend(self, *, calls: int = 0, tokens: int = 0) -> None:
        self._report.calls += calls
        self._report.tokens += tokens
        update = "ON CONFLICT (day) DO UPDATE SET calls = calls + excluded.calls, tokens = tokens + excluded.tokens"
        self._state.sql(f"INSERT INTO learn_usage VALUES (?, ?, ?) {update}", _today(self._workspace), calls, tokens)


def _mark_read(lessons: Lessons, conversation: str, window: Window, event: str) -> None:
    """Saved together with the lessons. The log's `event` replaces any note that the conversation was too short."""
    entry_keys = [f"{conversation} {key}" for key in window.keys]
    for key in window.keys:
        lessons.statements.append(("INSERT OR IGNORE INTO learn_read VALUES (?, ?)", conversation, key))
    for key in entry_keys:
        lessons.statements.append(("DELETE FROM learn_entry WHERE key = ?", key))
    at = window.passages[-1].at
    lessons.statements.append(("INSERT INTO learn_entry VALUES (?, ?, 'done', ?)", entry_keys[0], at, event))


def _plain_entry(workspace: Workspace, lead: str, window: Window) -> str:
    """For the log, where there is no summary: the conversation's first words."""
    if not window.asked:
        return ""
    return f"{wording(workspace, lead)} {one_line(window.asked[0].text[:_TITLE_CHARS])}"


def _windows(reader: Reader, conversation: Conversation, since: float | None) -> Iterator[Window]:
    try:
        yield from reader.windows(0 if since is None else _start(conversation, since))
    except Exception as error:  # with the record off, a host's reader
        raise _Failed(describe(error)) from error


def _start(conversation: Conversation, since: float) -> float:
    """Where to begin in a conversation that may have run for a year: at the horizon, or with its last day."""
    last = since
    for turn in conversation.turns():
        if turn.role == "user" and turn.at:
            if turn.at >= since:
                return since
            last = turn.at - queue.DAY
    return last


def _propose(workspace: Workspace, change: Proposal) -> None:
    """Offer an owner's new value for CORE.md. If it cannot be written there, the inbox still has it."""
    if change.by_owner and change.value:
        with suppress(Problem):
            core.proposals.propose(
                workspace, change.fact, change.value, change.quote, said_at=change.at, heard_by=change.heard_by
            )


def _rejection(workspace: Workspace, conversation: str, text: str, reason: str) -> tuple[str, float, str, str, str]:
    return "INSERT INTO learn_rejected VALUES (?, ?, ?, ?)", workspace.clock(), conversation, text, reason


def _today(workspace: Workspace) -> str:
    return f"{workspace.now():%Y-%m-%d}"


def usage(workspace: Workspace) -> dict[str, int]:
    query = """
        SELECT total(calls) FILTER (WHERE day = ?) AS calls_today, total(tokens) FILTER (WHERE day = ?) AS tokens_today,
            total(calls) AS calls, total(tokens) AS tokens
        FROM learn_usage
    """
    today = _today(workspace)
    totals = dict(database(workspace).sql(query, today, today)[0])
    return {name: int(total) for name, total in totals.items()}


def write_entries(workspace: Workspace, short_before: float = 0) -> int:
    """Log the summaries, and the conversations before a moment that are still too short. Return how many."""
    state = database(workspace)
    rows = state.sql(
        "SELECT * FROM learn_entry WHERE event != '' AND (trigger = 'done' OR at < ?) ORDER BY at", short_before
    )
    for row in rows:
        log.add(workspace, row["trigger"], row["event"], at=row["at"])
        state.sql("UPDATE learn_entry SET event = '' WHERE key = ?", row["key"])
    return len(rows)


def job(workspace: Workspace) -> str | None:
    """The run that `tick` makes."""
    try:
        report = run(workspace)
    except Busy as busy:
        return str(busy)
    midnight = workspace.now().replace(hour=0, minute=0, second=0)
    logged = write_entries(workspace, midnight.timestamp())
    if report.errors:
        raise Problem(without_models_words(report.errors[0]))
    sentences = []
    if report.calls:
        kept = [outcome for outcome in report.changes if outcome.action in judge.KEPT]
        excerpts = tr_count("{count} excerpt", "{count} excerpts", report.excerpts)
        changes = tr_count("{count} change", "{count} changes", len(kept))
        sentences.append(tr("Distilled {excerpts} into {changes}.", excerpts=excerpts, changes=changes))
    if report.stopped:
        sentences.append(without_models_words(report.stopped))
    if logged and not sentences:
        return tr_count("Logged {count} short conversation.", "Logged {count} short conversations.", logged)
    return " ".join(sentences) or None


def chat(workspace: Workspace, session: Session, _args: str) -> str:
    """`/learn`: this conversation, now, however short."""
    report = run(workspace, forced=True, session=session, short=True)
    if names := audience.rights(workspace, session).member:
        return report.text_for_member(names)
    failures = map(shown_failure, [*report.errors, report.stopped])
    return "\n".join(filter(None, [report.text, *failures]))
