"""What plain code can tell about a sentence in English or Russian: its words, its values, its rivals."""

import re
from functools import lru_cache
from typing import NamedTuple

from openclaw_memory.core.model import Core
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.words import fold, stems, words

from .traces import SMALL_WORDS


def _stemmed(words: str) -> frozenset[str]:
    return frozenset(stems(words))


NEGATIONS = _stemmed(
    "not no never don doesn isn aren cannot mustn shouldn avoid forbidden не нет нельзя никогда запрещено"
)
_ORDERING = NEGATIONS | _stemmed("over than instead before after from вместо чем до после перед")
_SMALL = _stemmed(SMALL_WORDS)
_PLEASANTRIES = _stemmed(
    "thanks thank thx ok okay hi hello hey bye goodbye great good nice cool perfect awesome fine sure yes yeah welcome "
    "glad happy help helpful helped problem lot again got noted done let know need anything else cheers appreciate "
    "morning night day today see later many really works worked pleasure anytime heartbeat sounds everything "
    "super useful mate job work well best brilliant amazing excellent wonderful lovely evening tomorrow talk "
    "soon care take worries ty poll nothing new attention exactly bunch legend star right alright "
    "спасибо благодарю большое огромное привет пока хорошо отлично супер ладно да ок понял понятно рад помочь помощь "
    "обращайтесь обращайся готово добрый день утро вечер лучший молодец круто класс выручил помог помогло работает "
    "связи завтра встречи свидания удачи хорошего спокойной ночи еще раз тебе вам"
)
_COURTESIES = _stemmed(
    "thanks thank thx ok okay hi hello hey bye goodbye great good nice cool perfect awesome welcome glad cheers "
    "appreciate heartbeat спасибо благодарю привет пока отлично ок рад добрый"
)
_STATES = _stemmed(
    "is are now moved runs listens uses lives goes changed located available reachable stored kept hosted switched "
    "теперь сейчас на переехал работает слушает живет находится лежит хранится перенесен использует доступен"
)
_FILLER = _STATES | _stemmed("port address url server service new from порт адрес сервер сервис новый")
_FORMER_VALUE = (  # the end of "staging is on 9090, not 8081"
    r"(?<=\d),? \(?(?:not|no longer|instead of|was|previously|а не|не|вместо|раньше|был\w?)"
    r"(?: (?:on|at|port|на|порт\w*))* \d[\d.:]*\)?\.?$"
)
_LINK = r"(?:\b(?:on|to|at|in|is|are|now|from|uses|port|на|в|с|теперь|порт\w*|адрес\w*)|[:=—])\s*[`:]?$"


class Gist(NamedTuple):
    words: tuple[str, ...]
    """The stems that carry meaning, in order."""
    subject: frozenset[str]
    """What it speaks of, apart from its values."""
    values: frozenset[str]
    """What it says the subject is: "staging is on 8081" has the value 8081."""
    negated: bool


def content(text: str) -> list[str]:
    return [stem for stem in stems(text) if stem not in _SMALL]


def is_small_talk(text: str) -> bool:
    words = set(content(text)) - NEGATIONS
    return not words - _PLEASANTRIES or (len(words - _PLEASANTRIES) == 1 and bool(words & _COURTESIES))


def plain(text: str) -> str:
    """Only the words, so that a quote may differ in case, spacing and punctuation."""
    return " ".join(["", *words(text), ""])


def is_cyrillic(text: str) -> bool:
    return len(re.findall(r"[а-я]", fold(text))) * 5 > len(text)


def anchors(text: str) -> list[str]:
    """The addresses, URLs, host names and paths in a short text."""
    text = fold(text)
    found = [text[start:end] for _, start, end in find_addresses(text)]
    names = [name for name in literals.dotted_names(text) if not name.text.endswith(".js")]
    written = [*literals.urls(text), *literals.mail_addresses(text), *literals.paths(text), *names]
    return found + [literal.text.rstrip("./") for literal in literals.outermost(written)]


def numbers(text: str) -> list[str]:
    found = re.findall(r"(?<![\w.:,])[1-9]\d*(?:[, ]\d{3}(?!\d))*(?:\.\d+)*(?!,?\d)", text)
    return [re.sub("[, ]", "", each) for each in found]


def holds(folded: str, value: str) -> bool:
    """Whether the value stands in the text whole: 192.0.2.1 is not in 192.0.2.10."""
    if value.replace(".", "", 2).isdigit():  # a number or a version, which may touch a unit or a "v"
        return bool(re.search(rf"(?<!\d){re.escape(value)}(?!\d)", folded))
    bare = re.sub(r"^https?://", "", value)  # people leave the scheme out, and models put it in
    return literals.holds(folded, value) or literals.holds(literals.without_urls(folded), bare)


@lru_cache(maxsize=4096)
def gist(text: str) -> Gist:
    text = re.sub(_FORMER_VALUE, "", text)
    rest, values = fold(text), set()
    for value in sorted({*anchors(text), *re.findall(r"(?<![\w.-])\d+(?:[.:]\d+)*", rest)}, key=len, reverse=True):
        for found in re.finditer(rf"(?<![\w.-]){re.escape(value)}(?!\w)", rest):
            before = rest[: found.start()]
            if re.search(_LINK, before) and set(content(before)) - _FILLER:
                values.add(value)
                rest = before + " " * len(value) + rest[found.end() :]
    words = tuple(content(text))
    states = bool(set(stems(text)) & _STATES) or bool(re.search(r"[:=—] ", text))
    subject = frozenset(content(rest)) - _FILLER
    return Gist(words, subject, frozenset(values if states else ()), bool(set(words) & NEGATIONS))


def same(one: str, other: str) -> bool:
    """Whether two lessons say the same thing."""
    a, b = gist(one), gist(other)
    if a.words == b.words:
        return True
    if _ORDERING & {*a.words, *b.words} or len(a.values) > 1:
        return False
    return a.values == b.values and (a.subject == b.subject if a.values else _reordered(a.words, b.words))


def _reordered(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """The same words in another order. With numbers, order is meaning."""
    return set(one) == set(other) and sum(word.isdigit() for word in one) < 2


def rivals(one: str, other: str) -> bool:
    """Whether two lessons cannot both hold: one subject with two values, or a statement and its denial."""
    a, b = gist(one), gist(other)
    if a.negated != b.negated:
        return [x for x in a.words if x not in NEGATIONS] == [x for x in b.words if x not in NEGATIONS]
    differ = a.values and b.values and a.values != b.values and {*map(_sort, a.values)} == {*map(_sort, b.values)}
    return bool(differ and not a.negated and a.subject == b.subject)


def related(lesson: str, text: str) -> bool:
    """Whether a text is about what a lesson is about."""
    old, new = gist(lesson), set(content(text)) - _FILLER - NEGATIONS
    subject = old.subject - NEGATIONS or set(old.words)
    shared = len(subject & new)
    return any(holds(fold(text), value) for value in old.values) or 0 < shared >= min(len(subject), len(new)) / 3


def corrects(old: str, new: str, quote: str) -> bool:
    """Whether a revision can be meant for this lesson, and not for one like it about something else."""
    a, b = gist(old), gist(new)
    if a.values and b.values and not any(holds(fold(f"{new} {quote}"), value) for value in a.values):
        renamed = a.subject - set(content(quote)) - b.subject and b.subject - a.subject
        if (renamed and _frame(old) == _frame(new)) or not {*map(_sort, a.values)} & {*map(_sort, b.values)}:
            return False
    return related(old, f"{new} {quote}")


def _frame(text: str) -> list[str]:
    """A sentence with blanks for its subject and values."""
    return [stem if stem in _SMALL | _FILLER else "" for stem in stems(text)]


def _sort(value: str) -> str:
    if any(find_addresses(value)) and "/" not in value:
        return "address"
    if re.fullmatch(r"[\d.:]+", value):
        return "number"
    return "host" if re.match(r"\w+://|[\w-]+(\.[\w-]+)+(/|$)", value) else "path"


def contradicted(core: Core, text: str) -> str | None:
    """The fact or hard rule of CORE.md that a lesson goes against."""
    said, sentence = gist(text), f" {' '.join(stems(text))} "
    for fact in core.facts():
        key = " ".join(stems(fact.key))
        if not key or f" {key} " not in sentence:
            continue
        known = {*anchors(fact.plain)} or {*numbers(fact.plain)}
        claimed = {each for each in {*anchors(text), *said.values} if _sort(each) in {*map(_sort, known)}}
        other = any(not any(holds(a, b) or holds(b, a) for b in known) for a in claimed)
        renamed = re.search(rf"^(?: the| our| your| my)? {re.escape(key)} (?:is|are|now|теперь|эт) ", sentence)
        if other or (renamed and not known and not set(content(fact.plain)) & set(said.words)):
            return f"{fact.key}: {fact.value}"
    for rule in core.items("rules"):
        stated = gist(rule)
        words = set(stated.words) - NEGATIONS
        if stated.negated != said.negated and len(words & set(said.words)) >= max(2, 0.7 * len(words)):
            return rule
    return None
