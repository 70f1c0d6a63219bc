"""Grading an answer: it must hold the right value, and no rival to it."""

import re
from itertools import pairwise

from openclaw_memory.text import literals
from openclaw_memory.text.words import fold, stems

from .questions import CHOICES, FILLER, NEGATIONS, Kind, Question, candidates, content

MAX_ANSWER = 1000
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
    """Grade an answer. `others` are the workspace's questions, whose answers would be rivals."""
    answer = re.sub(r"(?i)^\s*[1-5][.)]\s+(?=\S)", "", answer)  # the question's number
    if len(answer) > MAX_ANSWER or CHOICES.intersection(stems(answer)).difference(stems(question.source)):
        return False
    if any(_denies(question, clause) for clause in re.split(r"[,;!?()—–\n]|[.:]\s", answer)):
        return False
    if question.kind == "text":
        return _holds_words(question, _uninflected(answer, question.source), others)
    return _holds_literals(question, answer if "CORE.md" in question.source else answer.replace("CORE.md", " "))


def _denies(question: Question, clause: str) -> bool:
    """Whether a clause has the value and a negation that nothing else in it could take."""
    said = stems(_uninflected(clause, question.source))
    own = set(stems(f"{question.source} {question.text}"))
    value = content(" ".join(question.answer))
    if NEGATIONS.intersection(stems(question.source)) or not set(value) <= set(said):
        return False
    telling = [stem for stem in said if stem not in FILLER or stem in value]
    is_right_before = any(stem in NEGATIONS and following == value[0] for stem, following in pairwise(telling))
    return is_right_before or (not NEGATIONS.isdisjoint(said) and set(telling) <= own | NEGATIONS)


def _holds_literals(question: Question, answer: str) -> bool:
    """Any other address, URL, host or path is a rival."""
    kind = question.kind
    if kind == "address":  # and so is a port, a mask or a range that the fact does not give
        tails = re.findall(r"\d\.\d+[:/-](\d+)", answer)
        if not set(tails) <= set(re.findall(r"(?<![\d.])\d+", question.source)):
            return False
    if kind == "path":  # one with a space, or with no extension, is recognised only in backticks
        for path in question.answer:
            whole = rf"(?<![\w./~`-])(?:\./)?{re.escape(path.rstrip('/'))}/?(?![\w/`-]|\.\w)"
            answer = re.sub(whole, "`" + path.replace("\\", r"\\") + "`", answer)
    given = {_exact(kind, found) for found in candidates(kind, answer)}
    wanted = {_exact(kind, found) for found in question.answer}
    if kind == "url":
        hosts = candidates("host", literals.without_urls(answer))
        if any(host.lower() not in question.source.lower() for host in hosts):
            return False
    if kind == "url" and not given:  # the scheme may be left out
        given = {_exact(kind, word.strip(".,;:!?`*()\"'")) for word in answer.split() if re.search(r"\w[.:]\w", word)}
        wanted = {url.partition("://")[2] for url in wanted}
    return given == wanted


def _exact(kind: Kind, text: str) -> str:
    if kind == "path":
        return text.removeprefix("./").rstrip("/")
    return re.sub(r"^(?:\w+://)?[^/]*", lambda host: host[0].lower(), text).rstrip("/")


def _holds_words(question: Question, answer: str, others: list[Question]) -> bool:
    """A rival is the value of another fact in the section, or another number, weekday or month."""
    said = set(stems(answer))
    wanted = set(content(question.answer[0]))
    figures = _figures(question.answer[0])
    if not wanted <= said or (figures and not figures <= _figures(answer) <= _figures(question.source)):
        return False
    foreign = said - set(stems(f"{question.source} {question.text}"))
    if any(series & wanted and series & foreign for series in _SERIES):
        return False
    if question.section in ("identity", "rules"):
        return True  # "I am Ada, a DevOps engineer" answers both questions
    rivals = (set(content(" ".join(other.answer))) for other in others if other.section == question.section)
    return not any(words <= said and words & foreign for words in rivals)


def _figures(text: str) -> set[str]:
    """What stems lose: whole numbers such as 24.04, and the signs of C++ and C#."""
    return set(re.findall(r"\d+(?:[.:,]\d+)*|(?<=[^\W\d])(?:\+\+|#)", text))


def _uninflected(answer: str, source: str) -> str:
    """The answer with the source's Russian words as the source has them. Snowball parts Павел from Павла."""
    known = {base: word for word in re.findall("[а-я]+", fold(source)) for base in _bases(word)}
    kept = set(stems(source))

    def restore(match: re.Match[str]) -> str:
        shared = sorted(_bases(fold(match[0])) & known.keys(), key=lambda base: (len(base), base))
        return known[shared[-1]] if shared and not kept.issuperset(stems(match[0])) else match[0]

    return re.sub(r"[^\W_]+", restore, answer)


def _bases(word: str) -> set[str]:
    """A word without each case ending that it may have, and without a vowel that drops out."""
    bases = {word.removesuffix(ending) for ending in _ENDINGS}
    bases |= {re.sub("[ео](?=[вклнц]ь?$)", soft, word).removesuffix("ь") for soft in ("", "ь")}
    return {base for base in bases if len(base) > 2}
