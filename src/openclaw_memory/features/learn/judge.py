"""Code decides: each change that a model proposes is checked against the excerpt, then applied or rejected."""

import re
from typing import Any

import msgspec

from openclaw_memory.core.approval import approved
from openclaw_memory.errors import Problem
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import MASK, redact
from openclaw_memory.text.words import fold, stems

from . import evidence, meaning
from .book import LIVE, Book, Lesson
from .excerpt import Passage, Window
from .reply import Change, Reply
from .sheets import KINDS
from .traces import traces

MAX_LESSON_CHARS = 400
_FORGOTTEN = "a person had it forgotten"
_SCRAP = (
    r"^(?:#+(?: |$)|\$ |[|>{]|`[^`]*`$|\*\*[^*]*\*\*$|(?:User|Assistant):)|[:?]$|HEARTBEAT_OK"
    r"|\b(?:score|confidence)\s?[=:]\s?[01]?\.\d|^\W*(?:score|confidence)\s?[=:]|^[a-z][^`]* (?:&&|\|) [^`]*[^.`]$"
    r"|^(?:(?:sudo|cd) (?!\w+s )|[a-z][\w./-]* (?:[\w./-]+ ){0,2}--?\w(?!\S* (?:\w+s|will|can) \S)"
    r"|(?:git|docker|npm|kubectl|systemctl|pip) [a-z-]*[a-rt-z](?: \S+)?$)(?!.*\b(?:is|to|the|for|when|if|[а-я]+)\b)"
)


class Outcome(msgspec.Struct, omit_defaults=True):
    action: str
    """added, revised, retired, repeated, held, outdated, archived or rejected."""
    text: str
    id: str = ""
    reason: str = ""


class Rejected(Exception):
    """One change is unsound."""


class Judge:
    def __init__(self, book: Book, window: Window, conversation: str, title: str) -> None:
        self._book, self._window, self._conversation, self._title = book, window, conversation, title
        self._core = approved(book.workspace)
        self._all = fold("\n".join(each.text for each in window.passages))
        self._clean = fold("\n".join(each.text for each in window.passages if not each.outside))
        self._words, self._clean_words = set(stems(self._all)), set(stems(self._clean))
        self._numbers, self._clean_numbers = evidence.numbers(self._all), evidence.numbers(self._clean)
        self._sources: dict[str, Passage] = {}

    def apply(self, reply: Reply) -> list[Outcome]:
        self._refuse_mass_removal(reply.changes)
        outcomes = []
        for raw in reply.changes:
            try:
                outcomes.append(self._apply(msgspec.convert(raw, Change)))
            except (Rejected, msgspec.ValidationError) as error:
                text = raw.get("text") or raw.get("id") or "" if isinstance(raw, dict) else raw
                reason = str(error) if isinstance(error, Rejected) else f"it is malformed: {error}"
                shown = "…" if reason == _FORGOTTEN else one_line(redact(str(text)))[:200]
                outcomes.append(Outcome("rejected", shown, reason=redact(reason)))
        if self._book.changed():
            outcomes += [Outcome("archived", each.text, each.id) for each in self._book.fit()]
        return outcomes

    def summary(self, reply: Reply, outcomes: list[Outcome], otherwise: str) -> str:
        """The event for the log, which the agent reads too: the model's summary if it passes. Empty for none."""
        if any(each.reason == _FORGOTTEN for each in outcomes):
            return ""
        text = one_line(redact(reply.summary))
        if not text or len(text) > 1000 or re.search(r"```|<!--", reply.summary) or self._leans_outside(text):
            return otherwise
        return text if all(meaning.holds(self._clean, each) for each in meaning.anchors(text)) else otherwise

    def _leans_outside(self, text: str) -> bool:
        """Whether much of a text comes from what the assistant said after reading outside content."""
        words = set(meaning.content(text)) & self._words
        return len(words - self._clean_words) >= max(2, len(words & self._clean_words) / 2)

    def _refuse_mass_removal(self, changes: list[Any]) -> None:
        live = {each.id for each in self._book.having("active", "shared")}
        for ops, least, share in ((("retire",), 3, 0.3), (("retire", "revise"), 6, 0.5)):
            named = [self._book.get(str(x.get("id"))) for x in changes if isinstance(x, dict) and x.get("op") in ops]
            count = len({each.id for each in named if each} & live)
            if count >= least and count > share * len(live):
                raise Problem(
                    f"The reply was refused, because it removes {count} of {len(live)} lessons; "
                    "if they are really out of date, delete them from LEARNED.md."
                )

    def _refuse_forgotten(self, change: Change) -> None:
        marks = set(traces(change.text or "", change.quote or ""))
        for each in self._book.having("forgotten"):
            if self._conversation in each.conversations and marks & set(each.traces):
                raise Rejected(_FORGOTTEN)

    def _apply(self, change: Change) -> Outcome:
        self._refuse_forgotten(change)
        if change.op not in ("add", "revise", "retire"):
            raise Rejected("its op is not add, revise or retire")
        new = change.op == "add" or (change.op, change.id) == ("revise", "new")
        old = None if new else self._book.get(str(change.id))
        if not new and (old is None or old.state not in LIVE):
            raise Rejected("its id names no current lesson")
        quote = one_line(redact(change.quote or ""))
        source = self._source(quote)
        if old and change.op == "retire":
            return self._retire(old, source, quote)
        kind = (change.kind or (old.kind if old else KINDS[0])).lower()
        if kind not in KINDS:
            raise Rejected(f"its kind is not one of {', '.join(KINDS)}")
        text = _worded(change.text or "")
        if old and not meaning.corrects(old.text, text, quote):
            old = None  # a wrong id must not cost a sound lesson
        outside = self._grounded(text, quote, source, old) or source.outside
        if known := self._known(text, quote, source, outside, old):
            return known
        lesson = self._book.add(kind, text, "active", source.at)
        lesson.quote, lesson.conversations, lesson.title = quote[:600], [self._conversation], self._title
        self._sources[lesson.id] = source
        rivals = [x for x in self._book.having(*LIVE) if x is old or (x is not lesson and self._rival(x, lesson))]
        lesson.replaces = [each.id for each in rivals]
        lesson.conflict = meaning.contradicted(self._core, text) or ""
        if outside or lesson.conflict:
            lesson.state, lesson.inbox = "held", "outside" if outside else "conflict"
            return Outcome("held", text, lesson.id, lesson.inbox)
        if later := next((each for each in rivals if each.said > lesson.said), None):
            lesson.state, lesson.ended, lesson.replaces = "replaced", later.said, []
            later.replaces.append(lesson.id)
            return Outcome("outdated", text, lesson.id, f"{later.id} was said later")
        for each in rivals:
            end(each, "replaced", lesson.said)
        lesson.inbox = "" if kind == "learned" else "promotion"
        return Outcome("revised" if rivals else "added", text, lesson.id)

    def _source(self, quote: str) -> Passage:
        """The passage that holds the quote: a person's, if one does, and the latest."""
        wanted = re.sub(r"^\W*(?:User|Assistant): ", "", quote)
        if sum(map(len, meaning.content(wanted))) < 3 and len(meaning.plain(wanted).split()) < 2:
            raise Rejected("it has no quote, or one too short to show anything")
        found = [each for each in self._window.passages if evidence.holds_quote(each.text, wanted)]
        if not found:
            raise Rejected("its quote is not in the conversation")
        return max(reversed(found), key=lambda each: (each.role == "user", not each.outside))

    def _retire(self, old: Lesson, source: Passage, quote: str) -> Outcome:
        if source.role != "user":
            raise Rejected("only a person's words retire a lesson")
        if source.at < old.said:
            raise Rejected("the lesson is newer than these words")
        if not meaning.corrects(old.text, quote, self._around(source, 1, 0)):
            raise Rejected("the quoted words are not about that lesson")
        end(old, "retired", source.at)
        return Outcome("retired", old.text, old.id)

    def _around(self, source: Passage, before: int, after: int) -> str:
        """A passage with its neighbours, since "yes, do that" means nothing alone."""
        passages = self._window.passages
        index = next(at for at, each in enumerate(passages) if each is source)
        return "\n".join(each.text for each in passages[max(0, index - before) : index + after + 1])

    def _grounded(self, text: str, quote: str, source: Passage, old: Lesson | None) -> bool:
        """Reject what the conversation does not say. Return whether the lesson rests on outside content."""
        if not source.outside and all(meaning.is_small_talk(each.text) for each in self._window.asked):
            raise Rejected("the conversation is only small talk")
        # A model may copy such a remark as the lesson, and quote the person's words beside it.
        copied = {each.role for each in self._window.passages if evidence.holds_quote(each.text, text)} == {"assistant"}
        remark = (source.role != "user" and evidence.is_narration(quote)) or (copied and evidence.is_narration(text))
        if remark and not (source.outside and meaning.anchors(text)):
            raise Rejected("it is the assistant's passing remark")
        earlier, near = fold(old.text) if old else "", self._around(source, 2, 1)
        outside, said = self._check_values(text, quote, earlier), f"{self._all}\n{earlier}"
        russian = self._book.workspace.settings.language == "ru"
        translated = russian == meaning.is_cyrillic(text) != meaning.is_cyrillic(source.text)
        # A model may add a well-known name or translate one, but not put one in place of what was said.
        swapped = evidence.unsupported(quote, text)[1] and not (translated and evidence.names(source.text))
        if name := evidence.strange_code(text, said) or (swapped and evidence.strange_name(text, said)):
            raise Rejected(f"`{name}` is not in the conversation")
        if translated:  # it shares few words with its source, which may as well be the answer to the quoted words
            if meaning.is_small_talk(self._around(source, 1, 0)):
                raise Rejected("the conversation does not say that")
            answer = set(meaning.content(self._around(source, 0, 1)))
            return outside or len(answer - self._clean_words) > 3 or self._leans_outside(text)
        borne, invented = evidence.unsupported(text, said)
        if len(invented) > 1.5 * len(borne) or not evidence.unsupported(text, evidence.statements(near))[0]:
            raise Rejected("the conversation does not say that")
        if evidence.reverses(text, source.text):
            raise Rejected("the conversation says the opposite")
        return outside or self._leans_outside(text)

    def _check_values(self, text: str, quote: str, earlier: str) -> bool:
        """Reject an address or a number that nobody gave. Return whether one came from outside content."""
        numbers = [x for x in meaning.numbers(text) if len(x) > 1 or evidence.numbers(quote) - evidence.numbers(text)]
        values = [each for each in meaning.anchors(text) + numbers if not meaning.holds(earlier, each)]
        for value in values:
            if not (value in self._numbers or meaning.holds(self._all, value)):
                raise Rejected(f"`{value}` is not in the conversation")
        return not all(value in self._clean_numbers or meaning.holds(self._clean, value) for value in values)

    def _known(self, text: str, quote: str, source: Passage, outside: bool, old: Lesson | None) -> Outcome | None:
        """Handle a lesson that the book has, or once had."""
        twins = [each for each in self._book.lessons.values() if each.text and meaning.same(each.text, text)]
        if twin := next((each for each in twins if each.state in LIVE), None):
            if source.role != "user" or outside:  # the assistant repeating a lesson is no evidence for it
                raise Rejected(f"it repeats {twin.id}")
            twin.said, twin.noted = max(twin.said, source.at), self._book.workspace.clock()
            twin.state = "active" if twin.state == "archived" else twin.state
            if twin.conversations and self._conversation not in twin.conversations:
                twin.conversations.append(self._conversation)
            if old and old is not twin and old.said <= source.at:
                end(old, "replaced", source.at)
                twin.replaces.append(old.id)
            return Outcome("repeated", twin.text, twin.id)
        for twin in twins:
            if twin.state in ("held", "rejected") and (outside or twin.conflict):
                raise Rejected(f"it repeats {twin.id}, which is {twin.state}")
            if twin.state == "held":
                end(twin, "replaced", source.at)  # a person has now said it
            elif twin.ended and (twin.ended > source.at or source.role != "user"):
                raise Rejected(f"it repeats {twin.id}, which was {twin.state} since")
        return None

    def _rival(self, other: Lesson, lesson: Lesson) -> bool:
        """Two things said in one breath both hold."""
        return self._sources.get(other.id) is not self._sources[lesson.id] and meaning.rivals(other.text, lesson.text)


def end(lesson: Lesson, state: str, at: float) -> None:
    lesson.state, lesson.ended, lesson.inbox = state, at, ""


def _worded(raw: str) -> str:
    """A lesson's text as one line, if it is a statement that is safe to keep."""
    if "```" in raw or raw.strip().count("\n") > 2:
        raise Rejected("it is a code dump")
    if len(raw) > MAX_LESSON_CHARS:
        raise Rejected(f"it is longer than {MAX_LESSON_CHARS} characters")
    if "<!--" in raw or "-->" in raw:
        raise Rejected("it holds a marker")
    text = re.sub(rf"(?i)^(?:[-*•] |\[(?:{'|'.join(KINDS)})\] ?)+", "", one_line(raw))
    if MASK in redact(text):
        raise Rejected("it holds a secret")
    if re.search(_SCRAP, text):
        raise Rejected("it is a heading, a question or a raw scrap, not a statement")
    one_word = len(text.split()) < 2 and len(text.encode()) < 3 * len(text) - 4  # Chinese has no spaces
    if one_word or meaning.is_small_talk(text) or re.match(r"(?i)thank you|thanks(?! to)|спасибо", text):
        raise Rejected("it says nothing worth keeping")
    return text
