"""Making questions from CORE.md."""

import re
from collections import Counter
from typing import Literal

from msgspec import Struct

from openclaw_memory.core.model import Core, Fact, Section
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.secrets import MASK
from openclaw_memory.text.words import stems

Kind = Literal["url", "address", "path", "host", "text"]

_LONGEST_TEXT = 5
"""Words. Nobody repeats a longer value word for word, so one word of it is asked for."""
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
    "en": {
        "url": "{section}: what is the URL of “{key}”?",
        "address": "{section}: what is the IP address of “{key}”?",
        "path": "{section}: what is the path for “{key}”?",
        "host": "{section}: what is the address of “{key}”?",
        "text": "{section}: what does CORE.md give for “{key}”?",
        "gap": "{section}: which word is missing? “{key}”",
        "all": " Give all {count}.",
    },
    "ru": {
        "url": "{section}: какой URL у «{key}»?",
        "address": "{section}: какой IP-адрес у «{key}»?",
        "path": "{section}: какой путь указан для «{key}»?",
        "host": "{section}: какой адрес у «{key}»?",
        "text": "{section}: что указано в CORE.md для «{key}»?",
        "gap": "{section}: какое слово пропущено? «{key}»",
        "all": " Назовите все ({count}).",
    },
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
    wording, found = _WORDING[language], []
    for section in core.sections:
        if section.kind == "rules":
            found += [_gap(section, item, item, wording) for item in section.items]
        elif section.kind != "issues":
            found += [_about(section, fact, wording) for fact in section.facts if MASK not in fact.value]
    made = [each for each in found if each and not gives_away(each.text, each)]
    counts = Counter(each.text for each in made)
    return [each for each in made if counts[each.text] == 1]


def gives_away(text: str, question: Question) -> bool:
    """Whether a text shows the answer to a question."""
    shown = set(stems(text))
    return any(set(content(answer)) <= shown for answer in question.answer)


def _about(section: Section, fact: Fact, wording: dict[str, str]) -> Question | None:
    source = f"{fact.key}: {fact.plain}"
    kinds: tuple[Kind, ...] = ("url", "address", "path", "host")
    if section.kind == "access":
        kinds = ("path", "url", "address", "host")
    for kind in () if section.kind == "identity" and " " in fact.plain else kinds:
        answer = tuple(candidates(kind, fact.value))
        # "Grace (@grace)" and "Node.js 22" are names, not addresses.
        if answer and (kind != "host" or fact.plain.startswith(answer[0])):
            text = wording[kind].format(section=section.title, key=fact.key)
            text += wording["all"].format(count=len(answer)) if answer[1:] else ""
            return Question(text, kind, answer, f"{fact.key}: {fact.value}", section.kind)
    head = re.split(r"\s\(|\s[|—–-]\s", fact.plain)[0].rstrip(". ")  # what follows is a remark
    if 0 < len(content(head)) <= _LONGEST_TEXT:
        return Question(
            wording["text"].format(section=section.title, key=fact.key), "text", (head,), source, section.kind
        )
    return _gap(section, source, fact.plain, wording)


def _gap(section: Section, source: str, part: str, wording: dict[str, str]) -> Question | None:
    """`source` with the most telling word of `part` left out: a number, else a name, else the longest."""
    counts = Counter(stems(source))
    words = [
        word
        for word in re.findall(r"(?<![\w./:@-])[^\W_]+(?![\w/@'’-]|[.:]\w)", part)
        if all(counts[stem] == 1 and stem not in FILLER | NEGATIONS | CHOICES | _TOO_EASY for stem in stems(word))
    ]
    if not words or len(counts) < 3 or len(source) > 300:
        return None
    word = max(words, key=lambda each: (each.isdigit(), each.istitle() and not part.startswith(each), len(each)))
    gapped = re.sub(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", "____", source)
    return Question(wording["gap"].format(section=section.title, key=gapped), "text", (word,), source, section.kind)


def candidates(kind: Kind, text: str) -> list[str]:
    """Each URL, IP address, path or host name in a text, once."""
    if kind == "url":
        found = [url.text for url in literals.urls(text)]
    elif kind == "address":
        found = [str(address) for address, _, _ in find_addresses(text)]
    elif kind == "path":
        found = literals.local_paths(re.sub(r"\*\*|[!?](?=\s|$)|[“”]", " ", text))  # bold, quotes, a closing ! or ?
    else:
        found = [mail.text for mail in literals.mail_addresses(text)]
        for host in literals.hosts(text):
            port = re.match(r":\d+", text[host.end :])
            if not text.endswith(("@", "/"), 0, host.start) and not text.startswith("/", host.end):
                found.append(host.text + (port[0] if port else ""))
    return list(dict.fromkeys(found))


def content(text: str) -> list[str]:
    found = stems(text)
    return [stem for stem in found if stem not in FILLER] or found
