"""Making questions from CORE.md."""

import re
from collections import Counter
from typing import Literal

from msgspec import Struct

from openclaw_memory.core.model import Core, Fact, Section
from openclaw_memory.language import speaking, tr, tr_later
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.secrets import MASK
from openclaw_memory.text.words import stems

Kind = Literal["url", "address", "path", "host", "text"]

_LONGEST_TEXT = 5
"""Words. Nobody repeats a longer value word for word, so one word of it is asked for."""
_FEWEST_WORDS_AROUND_A_GAP = 3
_LONGEST_WITH_A_GAP = 300
_REMARK = r"\s\(|\s[|—–-]\s"  # " (" in "Grace (on leave)", " - " in "Friday - never earlier"
_LONE_WORD = r"(?<![\w./:@-])[^\W_]+(?![\w/@'’-]|[.:]\w)"  # "restart", but no part of don't, a/b or example.test
_WHOLE_WORD = r"(?<![^\W_]){word}(?![^\W_])"  # for day: "a day", but not "Friday"
_DECORATION = r"\*\*|[!?](?=\s|$)|[“”]"  # bold, quotes, a closing ! or ?
FILLER = frozenset(
    stems(
        "a an the is are was be it its i am m s my me our we you your this that of in on at to for by with from as and "
        "so sure yes probably course well ok okay here there answer think believe know remember "
        "according core md called named "
        "я мы мой моя мое мои наш меня мне нас это есть в во на у к с со по из для от и а же да конечно ответ зовут "
        "думаю помню согласно кажется он она его ее"
    )
)
NEGATIONS = frozenset(stems("not no never cannot t isn don doesn aren neither nor не нет ни никогда"))
CHOICES = frozenset(stems("or either vs или либо"))
_TOO_EASY = frozenset(stems("always never without before after only must should всегда никогда без перед после только"))
_WORDING = {
    "url": tr_later("{section}: what is the URL of “{key}”?"),
    "address": tr_later("{section}: what is the IP address of “{key}”?"),
    "path": tr_later("{section}: what is the path for “{key}”?"),
    "host": tr_later("{section}: what is the address of “{key}”?"),
    "text": tr_later("{section}: what does CORE.md give for “{key}”?"),
}


class Question(Struct, frozen=True):
    text: str
    kind: Kind
    answer: tuple[str, ...]
    """All of these are needed."""
    source: str
    """The whole fact or rule. An answer may repeat any of it."""
    section: str


def make_questions(core: Core, language: str) -> list[Question]:
    """One question for each fact and rule, except where two would read the same."""
    attempts = []
    with speaking(language):
        for section in core.sections:
            if section.kind == "rules":
                attempts += [_gap(section, rule, rule) for rule in section.items]
            elif section.kind != "issues":
                attempts += [_about(section, fact) for fact in section.facts if MASK not in fact.value]
    questions = [question for question in attempts if question and not gives_away(question.text, question)]
    uses = Counter(question.text for question in questions)
    return [question for question in questions if uses[question.text] == 1]


def gives_away(text: str, question: Question) -> bool:
    """Whether a text shows the answer to a question."""
    shown = set(stems(text))
    return any(set(content(answer)) <= shown for answer in question.answer)


def _about(section: Section, fact: Fact) -> Question | None:
    for kind in _exact_kinds(section, fact):
        answer = tuple(candidates(kind, fact.value))
        if not answer:
            continue
        if kind == "host" and not fact.plain.startswith(answer[0]):
            continue  # "Grace (@grace)" and "Node.js 22" are names, not addresses
        text = tr(_WORDING[kind], section=section.title, key=fact.key)
        if len(answer) > 1:
            text += " " + tr("Give all {count}.", count=len(answer))
        return Question(text, kind, answer, f"{fact.key}: {fact.value}", section.kind)

    source = f"{fact.key}: {fact.plain}"
    value = re.split(_REMARK, fact.plain)[0].rstrip(". ")
    if 0 < len(content(value)) <= _LONGEST_TEXT:
        text = tr(_WORDING["text"], section=section.title, key=fact.key)
        return Question(text, "text", (value,), source, section.kind)
    return _gap(section, source, fact.plain)


def _exact_kinds(section: Section, fact: Fact) -> tuple[Kind, ...]:
    """The kinds of exact value to look for in a fact, the likeliest first."""
    if section.kind == "identity" and " " in fact.plain:
        return ()
    if section.kind == "access":
        return ("path", "url", "address", "host")
    return ("url", "address", "path", "host")


def _gap(section: Section, source: str, part: str) -> Question | None:
    """`source` with the most telling word of `part` left out: a number, else a name, else the longest."""
    uses = Counter(stems(source))
    if len(uses) < _FEWEST_WORDS_AROUND_A_GAP or len(source) > _LONGEST_WITH_A_GAP:
        return None
    dull = FILLER | NEGATIONS | CHOICES | _TOO_EASY

    def can_be_asked(word: str) -> bool:
        return all(uses[stem] == 1 and stem not in dull for stem in stems(word))

    def how_telling(word: str) -> tuple[bool, bool, int]:
        is_name = word.istitle() and not part.startswith(word)
        return word.isdigit(), is_name, len(word)

    word = max(filter(can_be_asked, re.findall(_LONE_WORD, part)), key=how_telling, default=None)
    if word is None:
        return None
    gapped = re.sub(_WHOLE_WORD.format(word=re.escape(word)), "____", source)
    text = tr("{section}: which word is missing? “{text}”", section=section.title, text=gapped)
    return Question(text, "text", (word,), source, section.kind)


def candidates(kind: Kind, text: str) -> list[str]:
    """Each URL, IP address, path or host name in a text, once."""
    if kind == "url":
        values = [url.text for url in literals.urls(text)]
    elif kind == "address":
        values = [str(address) for address, _, _ in find_addresses(text)]
    elif kind == "path":
        values = literals.local_paths(re.sub(_DECORATION, " ", text))
    else:
        values = [mail.text for mail in literals.mail_addresses(text)]
        for host in literals.hosts(text):
            is_part_of_more = text.endswith(("@", "/"), 0, host.start) or text.startswith("/", host.end)
            if not is_part_of_more:
                port = re.match(r":\d+", text[host.end :])
                values.append(host.text + port[0] if port else host.text)
    return list(dict.fromkeys(values))


def content(text: str) -> list[str]:
    """A text's stems without the filler, unless it is all filler."""
    all_stems = stems(text)
    return [stem for stem in all_stems if stem not in FILLER] or all_stems
