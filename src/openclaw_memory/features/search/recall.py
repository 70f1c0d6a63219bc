"""Showing the agent, unasked, what memory has on the user's message. Start at `recall`.

`choosing` finds the passages, `gate` says whether they are worth showing, and `quoting` fences them.
"""

import os

from msgspec import Struct

from openclaw_memory import audience
from openclaw_memory.core.block import wording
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
from .gate import Message
from .index import Index, View
from .messages import window_tag
from .store import RECORDED, SEARCH_ONLY, Passage, Scope, open_to

MAX_CHARS = 2000
"""Of quoted text."""
TASK_TURNS = 12
TASK_SECONDS = 2 * 3600
_CHARS_AFTER_RESUMING = 1200
_READ = 1500  # characters from each end of a long message
_AS_GOOD = 0.75
"""When the model already has the best passage, another is shown only with this share of its score."""
_BRIEF = 2
"""Terms in a message that only moves a task along."""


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
        text = private.without_injected(private.split(message)[0]).replace(private.MASK, " ")
        text = text if len(text) <= 2 * _READ else f"{text[:_READ]} {text[-_READ:]}"
        self._text = text.encode(errors="replace").decode()
        self._whole_files = {os.path.relpath(workspace.path(name), workspace.root) for name in session.shown_files}
        self._whole_files.update(delivered)
        self._resumed = RESUMED.get(self._state, session.id)
        earlier = SHOWN.get(self._state, session.id) if session.keeps_context else None
        self._shown = [*(earlier or ()), *(self._resumed or ())]

    def fences(self, view: View) -> list[str]:
        choice = self._choice(view)
        task = self._task()
        found = self._new(choice) if choice else []
        weights = choice.message.weights if choice else {}
        wanted = quoting.with_context(view, self._scope, found) if found else []
        if task and quoting.page_among(found) is None:
            page = self._page_of(view, task)
            if page and self._goes_on(view, page):
                wanted = page + [passage for passage in wanted if passage not in page]
        shown = set(self._shown)
        wanted = [passage for passage in wanted if digest(passage.text) not in shown]
        room = MAX_CHARS if self._resumed is None else _CHARS_AFTER_RESUMING
        quotes, fences = quoting.fit(self._workspace, view, wanted, weights, room)
        quoted = [quote.passage for quote in quotes]
        if quoted:
            tally.add(self._state, "recalls")
            tally.add(self._state, "passages", len(quoted))
            tally.add(self._state, "findings", sum(passage.source == "findings" for passage in quoted))
        if self._session.keeps_context:
            marks = [*self._shown, *(digest(passage.text) for passage in quoted)]
            SHOWN.set(self._state, marks[-500:] or None, self._session.id)
        else:
            self._note_task(task, found)
        if task and fences and self._is_trusted:
            others = [path for path in task.paths if all(passage.path != path for passage in quoted)]
            fences += [fence.fenced("", source=path, shown="earlier") for path in others]
        return fences

    def _choice(self, view: View) -> Choice | None:
        now = self._workspace.clock()
        chooser = Chooser(view, self._scope, self._workspace.now().date(), self._is_wanted)
        topic = TOPIC.get(self._state, self._session.id) if self._is_trusted else None
        before = " ".join(topic.words) if topic and abs(now - topic.at) < TASK_SECONDS else ""
        choice = chooser.choose(self._text, before)
        is_new_topic = self._may_keep and not (choice and choice.follows_up)
        if is_new_topic and (words := chooser.known_words(self._text)):
            TOPIC.set(self._state, Topic(words[-30:], now), self._session.id)
        return choice

    def _is_wanted(self, passage: Passage) -> bool:
        return passage.path not in self._whole_files

    def _new(self, choice: Choice) -> list[Passage]:
        best = choice.ranked[0]
        if digest(best.passage.text) not in self._shown:
            return [each.passage for each in choice.ranked]
        as_good = [each.passage for each in choice.ranked if each.score >= _AS_GOOD * best.score]
        return [passage for passage in as_good if digest(passage.text) not in self._shown]

    def _task(self) -> Task | None:
        task = None if self._session.keeps_context else TASK.get(self._state, self._session.id)
        return task if task and task.turns_left and abs(self._workspace.clock() - task.at) < TASK_SECONDS else None

    def _page_of(self, view: View, task: Task) -> list[Passage]:
        """As it reads now."""
        key = next((key for key, file in view.files.items() if file.shown == task.paths[0]), "")
        passages = [passage for store in view.stores for passage in store.of_file(key, self._scope)]
        nearest = min(passages, key=lambda passage: abs(passage.line - task.line), default=None)
        return quoting.with_context(view, self._scope, [nearest]) if nearest else []

    def _goes_on(self, view: View, page: list[Passage]) -> bool:
        """Whether a message is part of the task: it is brief, gives a value, or has a word of the page."""
        message = Message(self._text, view, self._workspace.now().date(), self._scope.shelves)
        if len(message.asked) <= _BRIEF or message.identifiers:
            return True
        return any(not message.telling.isdisjoint((passage.own + passage.topic).split()) for passage in page)

    def _note_task(self, task: Task | None, found: list[Passage]) -> None:
        page = quoting.page_among(found)
        if page:
            paths = list(dict.fromkeys([page.path, *(task.paths if task else ())]))[:3]
            task = Task(page.line, self._workspace.clock(), TASK_TURNS, paths)
        elif task:
            task.turns_left -= 1
        if task:
            TASK.set(self._state, task, self._session.id)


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
