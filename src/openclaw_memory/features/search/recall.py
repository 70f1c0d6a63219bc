"""Showing the agent, unasked, the standard or page that the user's message is about."""

import html
import re
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct

from openclaw_memory import audience
from openclaw_memory.core import prompt
from openclaw_memory.core.block import wording
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.session import Session
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from .confidence import confident, is_small_talk, may_have_topic
from .excerpt import excerpt
from .index import Index, View
from .question import Question
from .store import Passage, Scope

MAX_CHARS = 1200
TAG = "recalled-reference"
TASK_TURNS = 12
TASK_SECONDS = 2 * 3600
_READ = 1500  # characters from each end of a long message


class Task(Struct):
    """The message that last recalled something, for hosts that forget injected text after a turn."""

    message: str
    at: float
    turns_left: int
    paths: list[str]
    """What it recalled, then what the messages before it did."""


class Quote(NamedTuple):
    path: str
    source: str
    text: str
    marks: list[str]
    """Its passages' fingerprints."""


def recall(workspace: Workspace, session: Session, message: str) -> list[Piece]:
    state, now = workspace.state, workspace.clock()
    message = message if len(message) <= 2 * _READ else f"{message[:_READ]} {message[-_READ:]}"
    message = message.encode(errors="replace").decode()
    scope = Scope((("recall",),) if audience.is_trusted(workspace, session) else (("recall",), ("public",)))
    shown = (state.get("recalled", list[str], session.id) or []) if session.keeps_context else []
    task = None if session.keeps_context else state.get("recall task", Task, session.id)
    if task and not (task.turns_left and abs(now - task.at) < TASK_SECONDS):
        task = None

    def quotes(text: str, extra: str = "") -> list[Quote]:
        if not may_have_topic(text):
            return []

        def action(view: View) -> list[Quote]:
            question = Question(text, view, workspace.now().date(), guess=False)
            found = confident(view, question, scope)
            return (
                _quote(view, question, found, scope, shown, MAX_CHARS - prompt.size(_lead(workspace) + extra))
                if found
                else []
            )

        return workspace.service(Index).use(action, hurried=True)

    earlier = task.paths if task and len(scope.tags) == 1 else []
    found = quotes(message, _pointer(earlier))
    if session.keeps_context:
        state.set("recalled", [*shown, *(mark for quote in found for mark in quote.marks)][-500:] or None, session.id)
    elif lasting := [quote.path for quote in found if quote.source != "archive"]:
        paths = list(dict.fromkeys([lasting[0], *earlier]))[:3]
        state.set("recall task", Task(redact(message), now, TASK_TURNS, paths), session.id)
    elif task:
        task.turns_left -= 1
        state.set("recall task", task, session.id)
        if not found and not is_small_talk(message):
            found = quotes(task.message, _pointer(earlier))
    if not found:
        return []
    pointer = _pointer([path for path in earlier if path not in {quote.path for quote in found}])
    text = _lead(workspace) + "".join(quote.text for quote in found) + pointer
    return [Piece("recalled passages", text, slot="turn", priority=60, private=False)]  # the scope is the audience's


def _lead(workspace: Workspace) -> str:
    return wording(workspace, "recall")


def _pointer(paths: list[str]) -> str:
    return "".join(f'\n<{TAG} source="{_attribute(path)}" shown="earlier"></{TAG}>' for path in paths)


def _attribute(text: str) -> str:
    return html.escape(one_line(text))[:200]


def _quote(
    view: View, question: Question, found: list[Passage], scope: Scope, shown: list[str], room: int
) -> list[Quote]:
    """From the best file, and the next if there is room: the matches and as much around them as fits."""
    quotes: list[Quote] = []
    for key in list(dict.fromkeys(passage.key for passage in found))[:2]:
        matches = [passage for passage in found if passage.key == key]
        best = matches[0]
        if _mark(best) in shown:
            continue
        wanted = matches
        if best.source != "archive":  # a lesson stands alone, a step of a standard does not
            others = [
                each for store in view.stores for each in store.of_file(key, scope, best.line - 40, best.line + 60)
            ]
            others.sort(key=lambda each: (each.heading != best.heading, abs(each.line - best.line - 0.5)))
            wanted = matches[:3] + [each for each in others if each not in matches[:3]]
        opening = f'\n<{TAG} source="{_attribute(best.path)}:{best.line}">\n'
        closing = f"\n</{TAG}>"
        chosen: list[Passage] = []
        for passage in (each for each in wanted if _mark(each) not in shown):
            if prompt.size(opening + _body([*chosen, passage]) + closing) <= room:
                chosen.append(passage)
            elif not chosen or passage not in matches:
                break
        body, width = _body(chosen), room - prompt.size(opening + closing)
        if not chosen and (quotes or width < 100):
            break
        while not body or prompt.size(opening + body + closing) > room:
            body, chosen = _defuse(excerpt(best, question.weights, view.analyzer, width)[1]), [best]
            width = width * 9 // 10
        quotes.append(Quote(best.path, best.source, opening + body + closing, list(map(_mark, chosen))))
        room -= prompt.size(quotes[-1].text)
    return quotes


def _body(passages: list[Passage]) -> str:
    lines, heading, header = [], "", ""
    for passage in sorted(passages, key=lambda each: each.line):
        if passage.heading != heading:
            lines.append(f"[{passage.heading.removeprefix(heading + ' > ')}]" if passage.heading else "")
        if passage.header and passage.header != header:
            lines.append(passage.header)
        heading, header = passage.heading, passage.header
        lines.append(re.sub("  +", " ", passage.text) if header else passage.text)
    return _defuse("\n".join(lines))


def _defuse(text: str) -> str:
    """Text that can neither close its fence nor forge one of our markers."""
    return re.sub(r"(?i)[<＜](?=\W{0,9}recalled|!--)", "‹", text)


def _mark(passage: Passage) -> str:
    return blake2b(f"{passage.path}\n{passage.text}".encode(), digest_size=6).hexdigest()
