"""Grading an answer: it must hold the right value, and no rival to it."""

import re
from itertools import pairwise

from openclaw_memory.text import literals
from openclaw_memory.text.words import fold, stems

from .questions import CHOICES, FILLER, NEGATIONS, Kind, Question, candidates, content

MAX_ANSWER = 1000
_QUESTION_NUMBER = r"^\s*[1-5][.)]\s+(?=\S)"  # "2) " in "2) Friday"
_CLAUSE_END = r"[,;!?()—–\n]|[.:]\s"  # the comma in "not Monday, Friday"
_AFTER_ADDRESS = r"\d\.\d+[:/-](\d+)"  # 22 in 192.0.2.10:22, 24 in 192.0.2.0/24
_WHOLE_NUMBER = r"(?<![\d.])\d+"  # 192 and 22 in 192.0.2.10:22
_WHOLE_PATH = r"(?<![\w./~`-])(?:\./)?{path}/?(?![\w/`-]|\.\w)"  # for notes: ./notes/, but not old/notes or notes.md
_LIKE_A_HOST = r"\w[.:]\w"  # wiki.example.test, localhost:3000
_SCHEME_AND_HOST = r"^(?:\w+://)?[^/]*"  # HTTPS://Wiki.example.test in HTTPS://Wiki.example.test/Home
_FIGURE = r"\d+(?:[.:,]\d+)*|(?<=[^\W\d])(?:\+\+|#)"  # 24.04, 10:30, the signs of C++ and C#
_FLEETING_VOWEL = "[ео](?=[вклнц]ь?$)"  # the е of Павел, which Павла lacks
_SHORTEST_BASE = 3
_SERIES = [
    frozenset(stems(words))
    for words in (
        "monday tuesday wednesday thursday friday saturday sunday "
        "понедельник вторник среда четверг пятница суббота воскресенье",
        "january february march april june july august september october november december "
        "январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь",
    )
]
"""Weekdays and months: another of the same series is a rival."""
_ENDINGS = ("", *"аеиоуыюяьй", *re.findall(r"\w+", "ом ем ой ей ым им ью ою ую ая ий ый ого ому ам ям ах ях ами ями"))
"""Of Russian nouns and adjectives."""


def is_right(question: Question, answer: str, others: list[Question]) -> bool:
    """Grade an answer. `others` are the workspace's questions, whose answers would be rivals."""
    answer = re.sub(_QUESTION_NUMBER, "", answer)
    if len(answer) > MAX_ANSWER:
        return False
    offers_a_choice = CHOICES.intersection(stems(answer)).difference(stems(question.source))
    if offers_a_choice or any(_denies(question, clause) for clause in re.split(_CLAUSE_END, answer)):
        return False
    if question.kind == "text":
        return _holds_words(question, _uninflected(answer, question.source), others)
    if "CORE.md" not in question.source:
        answer = answer.replace("CORE.md", " ")  # "CORE.md says..." names no rival path
    return _holds_literals(question, answer)


def _denies(question: Question, clause: str) -> bool:
    """Whether a clause has the value and a negation that nothing else in it could take."""
    said = stems(_uninflected(clause, question.source))
    value = content(" ".join(question.answer))
    if NEGATIONS.intersection(stems(question.source)) or not set(value) <= set(said):
        return False
    telling = [stem for stem in said if stem not in FILLER or stem in value]
    if any(stem in NEGATIONS and following == value[0] for stem, following in pairwise(telling)):
        return True
    question_words = set(stems(f"{question.source} {question.text}"))
    says_nothing_else = set(telling) <= question_words | NEGATIONS
    return says_nothing_else and not NEGATIONS.isdisjoint(said)


def _holds_literals(question: Question, answer: str) -> bool:
    """Any other address, URL, host or path is a rival."""
    kind = question.kind
    if kind == "address":  # and so is a port, a mask or a range that the fact does not give
        added_numbers = set(re.findall(_AFTER_ADDRESS, answer))
        if not added_numbers.issubset(re.findall(_WHOLE_NUMBER, question.source)):
            return False
    if kind == "path":  # one with a space, or with no extension, is recognised only in backticks
        for path in question.answer:
            pattern = _WHOLE_PATH.format(path=re.escape(path.rstrip("/")))
            answer = re.sub(pattern, "`" + path.replace("\\", r"\\") + "`", answer)
    given = {_comparable(kind, literal) for literal in candidates(kind, answer)}
    wanted = {_comparable(kind, literal) for literal in question.answer}
    if kind == "url":
        hosts = candidates("host", literals.without_urls(answer))
        if any(host.lower() not in question.source.lower() for host in hosts):
            return False
        if not given:  # the scheme may be left out
            bare = [word.strip(".,;:!?`*()\"'") for word in answer.split() if re.search(_LIKE_A_HOST, word)]
            given = {_comparable(kind, word) for word in bare}
            wanted = {url.partition("://")[2] for url in wanted}
    return given == wanted


def _comparable(kind: Kind, text: str) -> str:
    if kind == "path":
        return text.removeprefix("./").rstrip("/")
    return re.sub(_SCHEME_AND_HOST, lambda host: host[0].lower(), text).rstrip("/")


def _holds_words(question: Question, answer: str, others: list[Question]) -> bool:
    """A rival is the value of another fact in the section, or another number, weekday or month."""
    said = set(stems(answer))
    wanted = set(content(question.answer[0]))
    if not wanted <= said:
        return False
    wanted_figures = _figures(question.answer[0])
    if wanted_figures and not wanted_figures <= _figures(answer) <= _figures(question.source):
        return False
    foreign = said - set(stems(f"{question.source} {question.text}"))
    if any(series & wanted and series & foreign for series in _SERIES):
        return False
    if question.section in ("identity", "rules"):
        return True  # "I am Ada, a DevOps engineer" answers both questions
    rivals = (set(content(" ".join(other.answer))) for other in others if other.section == question.section)
    return not any(words <= said and words & foreign for words in rivals)


def _figures(text: str) -> set[str]:
    """What stems lose."""
    return set(re.findall(_FIGURE, text))


def _uninflected(answer: str, source: str) -> str:
    """The answer with the source's Russian words as the source has them. Snowball parts Павел from Павла."""
    word_by_base: dict[str, str] = {base: word for word in re.findall("[а-я]+", fold(source)) for base in _bases(word)}
    source_stems = set(stems(source))

    def restore(match: re.Match[str]) -> str:
        word = match[0]
        shared = _bases(fold(word)) & word_by_base.keys()
        if not shared or source_stems.issuperset(stems(word)):
            return word
        longest = max(shared, key=lambda base: (len(base), base))
        return word_by_base[longest]

    return re.sub(r"[^\W_]+", restore, answer)


def _bases(word: str) -> set[str]:
    """A word without each case ending that it may have, and without a vowel that drops out."""
    bases = {word.removesuffix(ending) for ending in _ENDINGS}
    bases |= {re.sub(_FLEETING_VOWEL, soft_sign, word).removesuffix("ь") for soft_sign in ("", "ь")}
    return {base for base in bases if len(base) >= _SHORTEST_BASE}
