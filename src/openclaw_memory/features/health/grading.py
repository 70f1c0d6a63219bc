"""Grading an answer: it must hold the right value, and no rival to it."""

import re

from openclaw_memory.text import literals
from openclaw_memory.text.words import fold, stems

from .questions import CHOICES, FILLER, NEGATIONS, Kind, Question, candidates, content

MAX_ANSWER = 1000
_SPARE_WORDS = 12
_WORD = r"[^\W_]+"
_ASIDES = (
    r"(?i)^\s*[1-5][.)]\s+(?=\S)|\bcore\.md\b|\bif i(?:.m| am) not (?:mistaken|wrong)|\bno doubt"
    r"|\bесли (?:я )?не (?:ошибаюсь|путаю)"
)
_TALK = FILLER | frozenset(
    stems(
        "hello hi thanks please actually definitely certainly clearly currently simply just exactly really indeed "
        "obviously naturally absolutely apparently presumably honestly "
        "if far recall correctly right based per memory fact note record context file listed says given stated "
        "he she they him her his their them us who which has have had do does would should must "
        "ask contact call use run work handle manage own lead go live version value person team company "
        "привет здравствуйте спасибо точно верно разумеется безусловно сейчас именно вроде насколько как если судя "
        "памяти данным фактам записям указано написано нужно нам ваш за о об версия значение команде компании"
    )
)
"""Words that make a sentence of an answer and are no candidate themselves."""
_HEDGES = r"(?i)\b(?:maybe|perhaps|possibly|might|could|also|but|может|возможно|также|тоже|но)\b"
_VERB = r"(?i)\b[а-яё]{2,}(?:[еёиюяу]т|ся|сь|аю|[ая]ем|уем|[аеияу]ть|чь|[ий]те)\b"
_SERIES = [
    frozenset(stems(words))
    for words in (
        "monday tuesday wednesday thursday friday saturday sunday "
        "понедельник вторник среда четверг пятница суббота воскресенье",
        "january february march april june july august september october november december "
        "январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь",
    )
]
_ENDINGS = ("", *"аеиоуыюяьй", *re.findall(r"\w+", "ом ем ой ей ым им ью ою ую ая ий ый ого ому ам ям ах ях ами ями"))


def is_right(question: Question, answer: str, others: list[Question]) -> bool:
    """Grade an answer. `others` are the workspace's questions, whose answers would be rival candidates."""
    if len(answer) > MAX_ANSWER:
        return False
    if not re.search(_ASIDES, " ".join(question.answer)):
        answer = re.sub(_ASIDES, " ", answer)
    if question.kind == "text":
        answer = _uninflected(answer, question.source)
    own = set(stems(f"{question.source} {question.text}"))
    added = set(stems(answer)) - own
    forbids = question.section == "rules" and own & NEGATIONS and len(own & set(content(answer))) > 1
    if added & CHOICES or (added & NEGATIONS and not forbids):  # "do not deploy" may restate "never deploy"
        return False
    if question.kind == "text":
        return _same_words(question, answer, own | NEGATIONS, others)
    return _same_literals(question, answer)


def _same_literals(question: Question, answer: str) -> bool:
    kind = question.kind
    if kind == "address":  # a port, a mask or a range that the fact does not give
        tails = re.findall(r"\d\.\d+[:/-](\d+)", answer)
        if not set(tails) <= set(re.findall(r"(?<![\d.])\d+", question.source)):
            return False
    if kind == "path":  # one with a space, or with no extension, is recognised only in backticks
        for path in question.answer:
            whole = rf"(?<![\w./~`-])(?:\./)?{re.escape(path.rstrip('/'))}/?(?![\w/`-]|\.\w)"
            answer = re.sub(whole, "`" + path.replace("\\", r"\\") + "`", answer)
        rivals = re.findall(r"(?<!\S)[\w.-]+(?:/[\w.-]+)+", answer)
        if any(rival.rstrip(".") not in question.source for rival in rivals):
            return False
    given, wanted = ({_exact(kind, each) for each in found} for found in (candidates(kind, answer), question.answer))
    if kind == "url" and any(
        host.lower() not in question.source.lower() for host in candidates("host", literals.without_urls(answer))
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


def _uninflected(answer: str, source: str) -> str:
    """The answer with the source's Russian words as the source has them. Snowball parts Павел from Павла."""
    known: dict[str, str] = {base: word for word in re.findall("[а-я]+", fold(source)) for base in _bases(word)}
    kept = set(stems(source)) | _TALK

    def restore(match: re.Match[str]) -> str:
        shared = sorted(_bases(fold(match[0])) & known.keys(), key=lambda base: (len(base), base))
        if not shared or kept.issuperset(stems(match[0])):
            return match[0]
        return known[shared[-1]].title() if match[0].istitle() else known[shared[-1]]

    return re.sub(_WORD, restore, answer)


def _bases(word: str) -> set[str]:
    """A word without each case ending that it may have, and without a vowel that drops out."""
    bases = {word.removesuffix(ending) for ending in _ENDINGS}
    bases |= {re.sub("[ео](?=[вклнц]ь?$)", soft, word).removesuffix("ь") for soft in ("", "ь")}
    return {base for base in bases if len(base) > 2}


def _same_words(question: Question, answer: str, own: set[str], others: list[Question]) -> bool:
    said, wanted = set(stems(answer)), set(content(question.answer[0]))
    if not wanted <= said or not _figures(question.answer[0]) <= _figures(answer) <= _figures(question.source):
        return False
    rivals = [(other.section, set(content(" ".join(other.answer)))) for other in others if other.section != "rules"]
    if question.section == "identity" and said & set(stems("i my я меня мой")):
        # "I am Ada, a DevOps engineer" answers both questions.
        own = own.union(*(words for section, words in rivals if section == "identity"))
    foreign = said - own - _TALK
    return not (
        len(foreign) > _SPARE_WORDS
        or any(words <= said and words & foreign for _, words in rivals)
        or any(series & wanted and series & foreign for series in _SERIES)
        or _is_list(answer, wanted, foreign)
    )


def _figures(text: str) -> set[str]:
    """What stems lose: whole numbers such as 24.04, and the signs of C++ and C#."""
    return set(re.findall(r"\d+(?:[.:,]\d+)*|(?<=[^\W\d])(?:\+\+|#)", text))


def _is_list(answer: str, wanted: set[str], foreign: set[str]) -> bool:
    """Whether a rival stands by the right words: in a short phrase of its own, after a hedge, or right beside them."""

    def names(text: str) -> set[str]:
        """The capitalised words after the first."""
        return {stem for word in re.findall(_WORD, text)[1:] if word[0].isupper() for stem in stems(word)}

    is_name = bool(names(f"so {answer}") & wanted)
    for part in re.split(r"[,;/|\n&]|[.?!]\s|\s(?i:and|и)\s", answer):
        words = stems(part)
        is_talk = is_name and len(words) > 1 and not names(part) & foreign and not re.search(_HEDGES, part)
        is_talk = is_talk or bool(words[1:] and re.search(_VERB, part) and not names(part) & foreign)
        if foreign & set(words) and not wanted <= set(words) and len(words) <= len(wanted) + 2 and not is_talk:
            return True
    if re.search(_HEDGES, answer) and names(answer) & foreign:
        return True
    for run in re.findall(r"(?:\b[A-ZА-ЯЁ][\w-]*[ \t]*){2,}", answer):
        if set(stems(run)) & wanted and names(run) & foreign:
            return True
    if re.search(_VERB, answer) and not names(answer) & foreign:
        return False  # a Russian sentence may have no small words
    shape = "".join("w" if stem in wanted else "f" if stem in foreign else "." for stem in stems(answer))
    return re.search("wfff|fffw", shape) is not None or set(shape) == {"w", "f"}
