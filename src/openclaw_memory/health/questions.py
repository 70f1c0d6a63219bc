"""Making questions from CORE.md, and grading an answer to one."""

import re
from collections import Counter
from typing import Literal

from msgspec import Struct

from ..addresses import find_addresses
from ..core.model import Core, Fact, Section
from ..redact import MASK
from ..words import fold, stems
from .mentions import URL

Kind = Literal["url", "address", "path", "host", "text"]

MAX_ANSWER = 1000
_LONGEST_TEXT = 5
"""Words. Nobody repeats a longer value word for word, so one word of it is asked for."""
_SPARE_WORDS = 10
_HOST = r"(?<![\w/.@-])(?:[\w.+-]+@|@(?=\w))[\w.-]*\w|(?<![\w/.@-])(?:[\w-]+\.)+[a-zA-Z]{2,}(?::\d+)?(?![\w/-]|\.\w)"
_FILLER = frozenset(
    stems(
        "a an the is are was be it its i am m s my me our we you your this that of in on at to for by with from as and "
        "so sure yes probably course well ok okay here there answer think believe know remember "
        "according core md called named "
        "я мы мой моя мое мои наш меня мне нас это есть в во на у к с со по из для от и а же да конечно ответ зовут "
        "думаю помню согласно кажется он она его ее"
    )
)
_NEGATIONS = frozenset(stems("not no never isn don doesn aren neither nor не нет ни никогда"))
_CHOICES = frozenset(stems("or either vs или либо"))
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
    return any(set(_content(answer)) <= shown for answer in question.answer)


def _about(section: Section, fact: Fact, wording: dict[str, str]) -> Question | None:
    source = f"{fact.key}: {fact.plain}"
    kinds: tuple[Kind, ...] = ("url", "address", "path", "host")
    if section.kind == "access":
        kinds = ("path", "url", "address", "host")
    for kind in () if section.kind == "identity" and " " in fact.plain else kinds:
        answer = tuple(_candidates(kind, fact.value))
        # "Grace (@grace)" and "Node.js 22" are names, not addresses.
        if answer and (kind != "host" or (fact.plain.startswith(answer[0]) and not answer[0].endswith(".js"))):
            text = wording[kind].format(section=section.title, key=fact.key)
            text += wording["all"].format(count=len(answer)) if answer[1:] else ""
            return Question(text, kind, answer, f"{fact.key}: {fact.value}", section.kind)
    head = re.split(r"\s\(|\s[|—–-]\s", fact.plain)[0].rstrip(". ")  # what follows is a remark
    if 0 < len(_content(head)) <= _LONGEST_TEXT:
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
        if all(counts[stem] == 1 and stem not in _FILLER | _NEGATIONS | _CHOICES | _TOO_EASY for stem in stems(word))
    ]
    if not words or len(counts) < 3 or len(source) > 300:
        return None
    word = max(words, key=lambda each: (each.isdigit(), each.istitle() and not part.startswith(each), len(each)))
    gapped = re.sub(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", "____", source)
    return Question(wording["gap"].format(section=section.title, key=gapped), "text", (word,), source, section.kind)


def _candidates(kind: Kind, text: str) -> list[str]:
    """Each URL, IP address, path or host name in a text, once."""
    if kind == "url":
        found = [url.rstrip(".,;:!?]*") for url in re.findall(URL, text)]
    elif kind == "address":
        found = [str(address) for address, _, _ in find_addresses(text)]
    elif kind == "path":
        fact = Fact("", re.sub(r"\*\*|[!?](?=\s|$)|[“”]", " ", text), 0)
        found = [path for _, path in Core((Section("other", "", False, 0, "", (fact,)),)).paths()]
    else:
        found = re.findall(_HOST, text)
    return list(dict.fromkeys(found))


def is_right(question: Question, answer: str, others: list[Question]) -> bool:
    """Grade an answer. `others` are the workspace's questions, whose answers would be rival candidates."""
    own = set(stems(f"{question.source} {question.text}"))
    if len(answer) > MAX_ANSWER or (set(stems(answer)) - own) & (_NEGATIONS | _CHOICES):
        return False
    if question.kind == "text":
        return _same_words(question, answer, own, others)
    kind = question.kind
    if kind == "path":  # one with a space, or with no extension, is recognised only in backticks
        for path in question.answer:
            whole = rf"(?<![\w./~`-])(?:\./)?{re.escape(path.rstrip('/'))}/?(?![\w/`-]|\.\w)"
            answer = re.sub(whole, "`" + path.replace("\\", r"\\") + "`", answer)
        rivals = re.findall(r"(?<!\S)[\w.-]+(?:/[\w.-]+)+", answer)
        if any(rival.rstrip(".") not in question.source for rival in rivals):
            return False
    given, wanted = ({_exact(kind, each) for each in found} for found in (_candidates(kind, answer), question.answer))
    if kind == "url" and any(
        host.lower() not in f"{question.source} core.md".lower()
        for host in _candidates("host", re.sub(URL, " ", answer))
    ):
        return False
    if kind == "url" and not given:  # the scheme may be left out
        given = {_exact(kind, word.strip(".,;:!?`*()\"'")) for word in answer.split() if re.search(r"\w[.:]\w", word)}
        wanted = {url.partition("://")[2] for url in wanted}
    return given == wanted


def _exact(kind: Kind, text: str) -> str:
    if kind == "path":
        return text.removeprefix("./").rstrip("/")
    return re.sub(r"^(?:\w+://)?[^/]*", lambda host: host[0].lower(), text).rstrip("/")


def _content(text: str) -> list[str]:
    found = stems(text)
    return [stem for stem in found if stem not in _FILLER] or found


def _same_words(question: Question, answer: str, own: set[str], others: list[Question]) -> bool:
    said, wanted = set(stems(answer)), set(_content(question.answer[0]))
    numbers = r"\d+(?:[.:,]\d+)*"
    if not wanted <= said or not set(re.findall(numbers, answer)) <= set(re.findall(numbers, question.source)):
        return False
    if not set(re.findall(numbers, question.answer[0])) <= set(re.findall(numbers, answer)):
        return False
    introduces = question.section == "identity" and said & set(stems("i my я меня мой"))
    for other in others:
        rival = set(_content(" ".join(other.answer)))
        if introduces and other.section == "identity":  # "I am Ada, a DevOps engineer" answers both questions
            own = own | rival
    foreign = said - own - _FILLER
    if len(foreign) > _SPARE_WORDS:
        return False
    for other in others:
        rival = set(_content(" ".join(other.answer)))
        if other.section != "rules" and rival <= said and rival & foreign:
            return False
    return not _is_list(answer, wanted, foreign)


def _is_list(answer: str, wanted: set[str], foreign: set[str]) -> bool:
    """Whether a rival stands by the right words: a short phrase of its own, or another name right beside them."""
    for part in re.split(r"[,;/|\n&]|[.?!]\s|\s(?:and|и)\s", fold(answer)):
        words = set(stems(part)) - _FILLER
        if words & foreign and not wanted <= words and len(stems(part)) <= len(wanted) + 2:
            return True
    for run in re.findall(r"(?:\b[A-ZА-ЯЁ][\w-]*[ \t]*){2,}", answer):
        if set(stems(run)) & wanted and set(stems(" ".join(run.split()[1:]))) & foreign:
            return True
    bare = not set(stems(answer)) & _FILLER
    # A Russian sentence may have no small words; an English one does.
    return bare and (len(foreign) > len(wanted) + 1 or any(word.isascii() for word in foreign))
