"""Showing the agent, unasked, what memory has on the user's message. Start at `recall`.

`choosing` finds the passages, `gate` says whether they are worth showing, and `quoting` fences them.
"""

import os

from msgspec import Struct

from openclaw_memory import audience
from openclaw_memory.core.block import wording
from openclaw_memory.episodic.record.cleaning import wish_in
from openclaw_memory.episodic.record.conversation import RESUMED, WINDOW, is_confidential
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.session import Session
from openclaw_memory.system import tally
from openclaw_memory.system.state import Key
from openclaw_memory.text import fence, private
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import quoting
from .choosing import Choice, Chooser
from .index import Index, View
from .passage import RECORDED, SEARCH_ONLY, Passage, Scope, open_to, window_tag
from .ranking import passages_of

MAX_CHARS = 2000
"""Of quoted text."""
TASK_TURNS = 12
TASK_SECONDS = 2 * 3600
_CHARS_AFTER_RESUMING = 1200
_READ = 1500  # characters from each end of a long message
_AS_GOOD = 0.75
"""When the model already has the best passage, another is shown only with this share of its score."""
_MOST_SHOWN = 500
_TOPIC_WORDS = 30
_TASK_PATHS = 3
_BRIEF = 2
"""Terms in a message that only moves a task along."""
_ONLY_A_WISH = ("off", "on", "not that")
"""A message such as "off the record" is said to memory, and is about nothing in it."""


class Topic(Struct):
    """The last message that was about something. Only words that memory already held are kept."""

    words: list[str]
    at: float


class Task(Struct):
    """The standard or page that was last recalled, for hosts that forget injected text after a turn."""

    line: int
    at: float
    turns_left: int
    paths: list[str]
    """Its path, then those of the ones before it."""


TOPIC = Key("recall:topic", Topic)
TASK = Key("recall:task", Task)
SHOWN = Key("recalled", list[str])
"""The digests of the texts that a host which keeps its context has been given."""


def recall(workspace: Workspace, session: Session, message: str, delivered: list[str]) -> list[Piece]:
    if wish_in(message) in _ONLY_A_WISH:
        return []
    turn = _Turn(workspace, session, message, delivered)
    fences = workspace.service(Index).use(turn.fences, hurried=True)
    if not fences:
        return []
    lead = wording(workspace, "recall")
    # Not private, since the scope is already this audience's.
    return [Piece("recalled passages", lead, tuple(fences), slot="turn", priority=60, private=False)]


def forget_topics(workspace: Workspace) -> None:
    workspace.state.sql("DELETE FROM value WHERE key = ?", TOPIC.name)


class _Turn:
    def __init__(self, workspace: Workspace, session: Session, message: str, delivered: list[str]) -> None:
        self._workspace = workspace
        self._state = workspace.state
        self._session = session
        self._is_trusted = audience.is_trusted(workspace, session)
        self._scope = _scope(workspace, session, self._is_trusted)
        self._may_keep = self._is_trusted and not is_confidential(workspace, session)
        self._text = _searched_text(message)
        self._whole_files = {os.path.relpath(workspace.path(name), workspace.root) for name in session.shown_files}
        self._whole_files.update(delivered)
        self._resumed = RESUMED.get(self._state, session.id)
        self._shown: list[str] = []
        """The digests of the texts that the model already has."""
        if session.keeps_context:
            self._shown += SHOWN.get(self._state, session.id) or ()
        self._shown += self._resumed or ()

    def fences(self, view: View) -> list[str]:
        chooser = Chooser(view, self._scope, self._workspace.now().date(), self._is_wanted)
        choice = self._choice(chooser)
        task = self._task()
        chosen = self._not_yet_shown(choice) if choice else []
        weights = choice.message.weights if choice else {}
        room = MAX_CHARS if self._resumed is None else _CHARS_AFTER_RESUMING
        quotes, fences = quoting.fit(self._workspace, view, self._wanted(view, chooser, chosen, task), weights, room)
        quoted = [quote.passage for quote in quotes]
        self._count(quoted)
        if self._session.keeps_context:
            shown = self._shown + [digest(passage.text) for passage in quoted]
            SHOWN.set(self._state, shown[-_MOST_SHOWN:] or None, self._session.id)
        else:
            self._note_task(task, chosen)
        if task and fences and self._is_trusted:
            quoted_paths = {passage.path for passage in quoted}
            fences += [
                fence.fenced("", source=path, shown="earlier") for path in task.paths if path not in quoted_paths
            ]
        return fences

    def _wanted(self, view: View, chooser: Chooser, chosen: list[Passage], task: Task | None) -> list[Passage]:
        """The chosen passages with their context, after the page of a task that goes on."""
        wanted = quoting.with_context(view, self._scope, chosen) if chosen else []
        if task and quoting.page_among(chosen) is None:
            page = self._page_of(view, task)
            if page and self._goes_on(chooser, page):
                wanted = page + [passage for passage in wanted if passage not in page]
        shown = set(self._shown)
        return [passage for passage in wanted if digest(passage.text) not in shown]

    def _count(self, quoted: list[Passage]) -> None:
        if not quoted:
            return
        findings = [passage for passage in quoted if passage.source == "findings"]
        tally.add(self._state, "recalls")
        tally.add(self._state, "passages", len(quoted))
        tally.add(self._state, "findings", len(findings))

    def _choice(self, chooser: Chooser) -> Choice | None:
        choice = chooser.choose(self._text, before=self._last_topic())
        is_new_topic = self._may_keep and not (choice and choice.follows_up)
        words = chooser.known_words(self._text) if is_new_topic else []
        if words:
            TOPIC.set(self._state, Topic(words[-_TOPIC_WORDS:], self._workspace.clock()), self._session.id)
        return choice

    def _last_topic(self) -> str:
        topic = TOPIC.get(self._state, self._session.id) if self._is_trusted else None
        return " ".join(topic.words) if topic and self._is_recent(topic.at) else ""

    def _is_recent(self, moment: float) -> bool:
        return abs(self._workspace.clock() - moment) < TASK_SECONDS

    def _is_wanted(self, passage: Passage) -> bool:
        return passage.path not in self._whole_files

    def _not_yet_shown(self, choice: Choice) -> list[Passage]:
        best = choice.ranked[0]
        if digest(best.passage.text) not in self._shown:
            return passages_of(choice.ranked)
        as_good = [candidate.passage for candidate in choice.ranked if candidate.score >= _AS_GOOD * best.score]
        return [passage for passage in as_good if digest(passage.text) not in self._shown]

    def _task(self) -> Task | None:
        task = None if self._session.keeps_context else TASK.get(self._state, self._session.id)
        if task and task.turns_left and self._is_recent(task.at):
            return task
        return None

    def _page_of(self, view: View, task: Task) -> list[Passage]:
        """As it reads now."""
        key = next((key for key, file in view.files.items() if file.shown == task.paths[0]), "")
        passages = view.of_file(key, self._scope)
        nearest = min(passages, key=lambda passage: abs(passage.line - task.line), default=None)
        return quoting.with_context(view, self._scope, [nearest]) if nearest else []

    def _goes_on(self, chooser: Chooser, page: list[Passage]) -> bool:
        """Whether a message is part of the task: it is brief, gives a value, or has a word of the page."""
        message = chooser.message(self._text, self._scope.shelves)
        if len(message.asked) <= _BRIEF or message.identifiers:
            return True
        return any(not message.telling.isdisjoint((passage.own + passage.topic).split()) for passage in page)

    def _note_task(self, task: Task | None, chosen: list[Passage]) -> None:
        page = quoting.page_among(chosen)
        if page:
            earlier_paths = task.paths if task else []
            paths = list(dict.fromkeys([page.path, *earlier_paths]))[:_TASK_PATHS]
            task = Task(page.line, self._workspace.clock(), TASK_TURNS, paths)
        elif task:
            task.turns_left -= 1
        if task:
            TASK.set(self._state, task, self._session.id)


def _searched_text(message: str) -> str:
    """The user's own words, without what is marked private or was injected by a hook."""
    text = private.without_injected(private.split(message)[0]).replace(private.MASK, " ")
    if len(text) > 2 * _READ:
        text = f"{text[:_READ]} {text[-_READ:]}"
    return text.encode(errors="replace").decode()


def _scope(workspace: Workspace, session: Session, is_trusted: bool) -> Scope:
    rights = audience.rights(workspace, session)
    without = [SEARCH_ONLY]
    if not rights.notes_unasked:
        without += ["source:notes", "source:log"]
    if not rights.record_unasked:
        without.append(RECORDED)
    if window := WINDOW.get(workspace.state, session.id):  # the model has those messages before it
        without.append(window_tag(window))
    tags = () if is_trusted else (open_to(bool(rights.member)),)
    return Scope(tags, without=tuple(without), hears=rights.hears)
