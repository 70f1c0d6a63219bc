"""A model's changes, once they have passed the exact checks. What they mean is for `check` to judge."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

import msgspec

from openclaw_memory import audience
from openclaw_memory.core.approval import approved
from openclaw_memory.episodic.record import commands
from openclaw_memory.episodic.record.work import Step
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.learning import Conversation
from openclaw_memory.language import tr
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import MASK, redact
from openclaw_memory.text.words import UNSPACED

from . import evidence, excerpt
from .excerpt import Passage, Window
from .lesson_files import KINDS
from .lessons import LIVE, Lesson, Lessons
from .reply import Change, Reply, core_lines
from .traces import traces

MAX_LESSON_CHARS = 400
REJECTED_CHARS = 200
"""How much of a rejected change is kept, for `lessons rejected`."""
_QUOTE_CHARS = 600
_SHORTEST_QUOTE_BYTES = 3
_TITLE_CHARS = 200
_SUMMARY_CHARS = 1000
_SOURCE_CHARS = 2000
_NEIGHBOUR_CHARS = 1000
_NEIGHBOURS = 3
"""Passages on each side of a quote that the check sees."""
_DISTANT_PASSAGES = 2
_MOST_FAILED_COMMANDS = 3
_SPEAKER_LABEL = r"^\W*(?:User|Assistant|Commands): "  # a model may copy it from the excerpt with its quote
_LIST_PREFIX = rf"(?i)^(?:[-*•] |\[(?:{'|'.join(KINDS)})\] ?)+"  # "- [gotcha] "
_OTHER_SCRIPTS = ("[а-яА-Я]", f"[{UNSPACED}]")


class Proposal(msgspec.Struct, omit_defaults=True):
    op: str
    kind: str
    text: str
    quote: str
    at: float
    conversation: str
    title: str
    context: str
    """The turns around the quote, as the check sees them."""
    by_owner: bool
    """An owner said it, or said to remember it. Otherwise it is a member's, or a finding."""
    member: str = ""
    """The member who did."""
    verbatim: bool = False
    """It is an owner's whole sentence, word for word."""
    outside: bool = False
    old: str = ""
    """The id of the lesson that it revises or retires."""
    until: str = ""
    conflict: str = ""
    fact: str = ""
    value: str = ""
    """The line of CORE.md that it contradicts; for a fact, also the key and the new value."""
    heard_by: tuple[str, ...] = ()
    failed: list[Step] = []
    """Of a finding: the commands that it is about."""


class Rejected(Exception):
    """One change is unsound."""


class _Forgotten(Rejected):
    """It says again what a person had forgotten, so not even its rejection may keep its words."""


class Screen:
    """Tests a reply against the excerpt that it answers."""

    def __init__(self, lessons: Lessons, window: Window, conversation: Conversation) -> None:
        self.met_forgotten = False
        self._lessons = lessons
        self._passages = window.passages
        self._member = window.member
        self._conversation = conversation
        self._core = approved(lessons.workspace)
        self._outside_text = "\n".join(passage.text for passage in window.passages if passage.basis == "outside")
        clean = "\n".join(passage.text for passage in window.passages if passage.basis != "outside")
        self._all = evidence.Said(f"{clean}\n{self._outside_text}")
        self._clean = evidence.Said(clean)
        self._clean_terms = evidence.terms(clean)
        self._outside_terms = evidence.terms(self._outside_text) - self._clean_terms

    def sift(self, reply: Reply) -> tuple[list[Proposal], list[tuple[str, str]]]:
        """The changes that pass, and the text and reason of each that does not."""
        self._refuse_mass_removal(reply.changes)
        passed = []
        rejected = []
        for raw in reply.changes:
            try:
                passed.append(self._proposal(msgspec.convert(raw, Change)))
            except _Forgotten:
                self.met_forgotten = True
                rejected.append(("…", tr("a person had it forgotten")))
            except Rejected as reason:
                rejected.append((_text_of(raw), redact(str(reason))))
            except msgspec.ValidationError as error:
                rejected.append((_text_of(raw), redact(tr("it is malformed: {cause}", cause=error))))
        return passed, rejected

    def summary(self, reply: Reply) -> str | None:
        """The model's summary, if it is fit for the log, which the agent reads too."""
        text = one_line(redact(reply.summary))
        has_markup = "```" in reply.summary or "<!--" in reply.summary
        if not text or len(text) > _SUMMARY_CHARS or has_markup or self._leans_outside(text):
            return None
        if self._outside_text and _script(text) != _script(self._outside_text):
            return None  # a translation shares no word with its source
        return text if all(map(self._clean.holds, evidence.values(text))) else None

    def _leans_outside(self, text: str) -> bool:
        """Whether much of a text comes from what the agent said after reading outside content."""
        terms = evidence.terms(text)
        return len(terms & self._outside_terms) >= max(2, len(terms & self._clean_terms) / 2)

    def _refuse_mass_removal(self, changes: list[Any]) -> None:
        live = {lesson.id for lesson in self._lessons.having("active", "shared")}

        def count(*ops: str) -> int:
            removals = [change for change in changes if isinstance(change, dict) and change.get("op") in ops]
            named = [self._lessons.get(str(change.get("id"))) for change in removals]
            return len({lesson.id for lesson in named if lesson} & live)

        def refuse(removed: int, *, least: int, share: float) -> None:
            if removed >= least and removed > share * len(live):
                raise Problem(
                    tr(
                        "The reply was refused, because it removes {removed} of {total} lessons; "
                        "if they are really out of date, delete them from LEARNED.md.",
                        removed=removed,
                        total=len(live),
                    )
                )

        refuse(count("retire"), least=3, share=0.3)
        refuse(count("retire", "revise"), least=6, share=0.5)

    def _refuse_forgotten(self, change: Change) -> None:
        marks = set(traces(change.text or "", change.quote or ""))
        for lesson in self._lessons.having("forgotten"):
            if self._conversation.id in lesson.conversations and marks & set(lesson.traces):
                raise _Forgotten

    def _proposal(self, change: Change) -> Proposal:
        self._refuse_forgotten(change)
        if self._member and change.op == "retire":  # a member retires nothing: their words wait as a revision
            change = msgspec.structs.replace(change, op="revise", text=change.quote)
        old = self._lesson_named_by(change)
        quote = one_line(redact(change.quote or ""))
        source = self._source(quote)
        retired = old if change.op == "retire" else None
        kind = _kind_of(change, old)
        by_person = source.role == "user" or (not retired and self._is_to_be_remembered(source))
        if self._member and not by_person:
            raise Rejected(tr("only a member's own words are kept from their conversation"))
        proposal = Proposal(
            op=change.op if old else "add",
            kind=kind,
            text=retired.text if retired else _worded(change.text or ""),
            quote=quote[:_QUOTE_CHARS],
            at=source.at,
            conversation=self._conversation.id,
            title=one_line(self._conversation.title)[:_TITLE_CHARS],
            context="",
            by_owner=by_person and not self._member,
            member=self._member,
            old=old.id if old else "",
            heard_by=audience.labels(self._conversation.session),
        )
        if not retired:
            self._ground(proposal, change, source, old)
        elif source.basis == "outside" or not (proposal.by_owner or retired.state == "finding"):
            raise Rejected(tr("only a person's words retire a lesson"))
        proposal.context = self._context(source, f"{proposal.text} {quote}")
        return proposal

    def _lesson_named_by(self, change: Change) -> Lesson | None:
        if change.op not in ("add", "revise", "retire"):
            raise Rejected(tr("its op is not add, revise or retire"))
        if change.op == "add" or (change.op, change.id) == ("revise", "new"):
            return None
        old = self._lessons.get(str(change.id))
        if old is None or old.state not in LIVE:
            raise Rejected(tr("its id names no current lesson"))
        return old

    def _source(self, quote: str) -> Passage:
        """The passage that holds the quote: a person's, if one does, and the latest."""
        wanted = re.sub(_SPEAKER_LABEL, "", quote)
        if len(re.sub(r"\W", "", wanted).encode()) < _SHORTEST_QUOTE_BYTES:
            raise Rejected(tr("it has no quote, or one too short to show anything"))
        holding = [passage for passage in self._passages if evidence.holds_quote(passage.text, wanted)]
        if not holding:
            raise Rejected(tr("its quote is not in the conversation"))
        return max(reversed(holding), key=lambda passage: (passage.role == "user", passage.basis != "outside"))

    def _is_to_be_remembered(self, source: Passage) -> bool:
        later = self._passages[self._passages.index(source) :]
        reply = next((passage for passage in later if passage.role == "user"), None)
        return reply is not None and evidence.asks_to_remember(reply.text)

    def _ground(self, proposal: Proposal, change: Change, source: Passage, old: Lesson | None) -> None:
        """Reject a value that nobody gave, and fill in what the change rests on and goes against."""
        text = proposal.text
        earlier = evidence.Said(old.text if old else "")
        values = [value for value in evidence.values(text) if not earlier.holds(value)]
        self._note_conflict(proposal, change)
        known = evidence.Said(proposal.conflict)
        values += [value for value in evidence.values(proposal.value) if not known.holds(value)]
        # A value that only CORE.md gives needs no evidence.
        values = [value for value in values if self._all.holds(value) or not known.holds(value)]
        for value in values:
            if not self._all.holds(value):
                raise Rejected(tr("`{value}` is not in the conversation", value=value))
        from_outside = not all(map(self._clean.holds, values)) or self._leans_outside(f"{text} {proposal.value}")
        proposal.outside = source.basis == "outside" or from_outside
        proposal.verbatim = source.role == "user" and evidence.is_whole_sentence(text, source.text)
        with suppress(ValueError):
            proposal.until = date.fromisoformat((change.until or "")[:10]).isoformat()
        if not (proposal.by_owner or proposal.member):
            proposal.failed = self._failed_commands(source, f"{text} {proposal.quote}")

    def _note_conflict(self, proposal: Proposal, change: Change) -> None:
        if named := core_lines(self._core).get((change.conflict or "").upper()):
            proposal.conflict = named.text
            proposal.fact = named.key
            proposal.value = one_line(redact(change.value or ""))[:MAX_LESSON_CHARS] if proposal.fact else ""
        elif readdressed := evidence.readdressed(self._core, proposal.text):
            fact, new_value = readdressed
            proposal.value = new_value
            proposal.conflict = f"{fact.key}: {fact.value}"
            proposal.fact = fact.key

    def _failed_commands(self, source: Passage, text: str) -> list[Step]:
        """The failed commands that a finding is about: those that share most words with its `text`.

        They are sought in its own exchange, or else among the commands whose program it names.
        """
        start = max(self._passages.index(source) - 1, 0)
        failed = _failures_in(self._passages[start : start + 2])
        if not failed:
            said = evidence.Said(text)
            for step in _failures_in(self._passages):
                program = commands.program(step.command).lower()
                if program and said.holds(program):
                    failed.append(step)
        terms = evidence.terms(text)
        scores = [len(terms & evidence.terms(f"{step.command} {step.error}")) for step in failed]
        best = [step for step, score in zip(failed, scores, strict=True) if score == max(scores)]
        return best[:_MOST_FAILED_COMMANDS]

    def _context(self, source: Passage, text: str) -> str:
        """The exchanges around the quote, and earlier turns that name what these do not.

        What followed outside content is left out, so it can neither bear a change out nor address the check.
        """
        passages = [passage for passage in self._passages if passage.basis != "outside" or passage is source]
        at = passages.index(source)
        near = passages[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1]
        terms = evidence.terms(text)
        missing = terms - evidence.terms(" ".join(passage.text for passage in near))
        far = [passage for passage in passages if passage not in near and missing & evidence.terms(passage.text)]
        far.sort(key=lambda passage: -len(missing & evidence.terms(passage.text)))
        chosen = []
        for passage in passages:
            if passage in near or passage in far[:_DISTANT_PASSAGES]:
                room = _SOURCE_CHARS if passage is source or passage.role == "work" else _NEIGHBOUR_CHARS
                chosen.append(replace(passage, text=_around(passage.text, terms, room)))
        return excerpt.shown(chosen)


def _kind_of(change: Change, old: Lesson | None) -> str:
    if old and change.op == "retire":
        kind = old.kind
    else:
        default = old.kind if old else "learned"
        kind = (change.kind or default).lower()
    if kind not in KINDS:
        raise Rejected(tr("its kind is not one of {kinds}", kinds=", ".join(KINDS)))
    return kind


def _text_of(raw: object) -> str:
    """What to show of a change, which may be any JSON value."""
    if isinstance(raw, dict):
        raw = raw.get("text") or raw.get("id") or ""
    return one_line(redact(str(raw)))[:REJECTED_CHARS]


def _failures_in(passages: list[Passage]) -> list[Step]:
    return [step for passage in passages for step in passage.steps if step.error is not None]


def _around(text: str, terms: set[str], room: int) -> str:
    """The part of a long text around the sentence that has most of these terms."""
    if len(text) <= room:
        return text
    best = max(evidence.sentences(text), key=lambda sentence: len(terms & evidence.terms(sentence)))
    margin = max(room - len(best), 0) // 2
    start = min(max(text.find(best) - margin, 0), len(text) - room)
    end = start + room
    before = "…" if start else ""
    after = "…" if end < len(text) else ""
    return before + text[start:end] + after


def _script(text: str) -> str:
    """Empty for Latin. Names and commands are Latin in any language, so a tenth of other letters decides."""
    for letters in _OTHER_SCRIPTS:
        if len(re.findall(letters, text)) * 10 > len(text):
            return letters
    return ""


def _worded(raw: str) -> str:
    """A lesson's text as one line, if it is safe to keep."""
    if "```" in raw or raw.strip().count("\n") > 2:
        raise Rejected(tr("it is a code dump"))
    if len(raw) > MAX_LESSON_CHARS:
        raise Rejected(tr("it is longer than {limit} characters", limit=MAX_LESSON_CHARS))
    if "<!--" in raw or "-->" in raw:
        raise Rejected(tr("it holds a marker"))
    text = re.sub(_LIST_PREFIX, "", one_line(raw))
    if MASK in redact(text):
        raise Rejected(tr("it holds a secret"))
    if re.match(r"#+ ", text) or not re.search(r"\w", text):
        raise Rejected(tr("it is a heading or is empty"))
    return text
