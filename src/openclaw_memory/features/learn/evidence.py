"""Whether a lesson is a statement, and whether a conversation's words bear it out."""

import re
from difflib import get_close_matches

from openclaw_memory.text import numbers as number_words
from openclaw_memory.text.words import fold, stems

from . import meaning

# A model adds these when it words a lesson, so they are neither evidence nor invention.
_FRAMING = meaning.NEGATIONS | set(
    stems(
        "owner agent prefer want like ask use used using instead rather than only every each before after most "
        "least more less keep retain send give make write run need require express address ones project repository "
        "default time because since about into also decided chosen владелец агент предпочитает хочет просит "
        "использовать используется вместо только каждый перед после следует должен должны необходимо хранить хранения "
        "срок обращаться писать делать делаются проект умолчанию решили решено более менее чтобы при"
    )
)
_SYNONYMS = {
    stem: group
    for group in (
        "short shorter concise brief terse long verbose essay короткий короче краткий кратко лаконичный длинный длинно",
        "reply answer response message notification ping ответ отвечать отвечай сообщение",
    )
    for stem in stems(group)
}
_MEASURES = {7: r"week|недел\w+", 12: "noon|полдень", 14: "fortnight", 24: "daily|сутки|суток", 30: "полчаса"}
_LATIN = str.maketrans("абвгдежзийклмнопрстуфхцчшщыэюя", "abvgdejziiklmnoprstufhccssyeua", "ъь")
_COMMON_NAMES = r"\w+days?|(?:janu|febru)ary|march|april|may|ju(?:ne|ly)|august|\w+ber|english|russian|moscow|user"
_NARRATION = (
    r"(?:(?:ok|okay|sure|now|хорошо|ок)\W+)*(?:i['’]ll|i will|i['’]?m \w+ing|i am \w+ing|let me|let['’]s|one moment"
    r"|(?:here(?: is|['’]s| are)|вот)(?![^:]*:)"
    r"|сейчас (?:я )?\w+[юу]|давай(?:те)?|секунду|(?:я )?\w+[аяе]ю(?:сь)?|(?:про|по)(?:верю|смотрю)"
    r"|\w{3,}ing\b(?!.* (?:is|are|was|will|can|must|has|\w+[^s\W]s|\w+ed|broke|took) \S))\b"
)
_QUESTION = (
    r"(?im)(?:^|(?<=[.!?] ))(?:is|are|does|did|what|where|when|who|где|когда|кто|сколько|как\w{2}) "
    r"(?:(?!\. |(?:can|could|will) you)[^\n,;?]){1,200}\?"
)
_LASTING = r"\b(?:always|never|from now|going forward|in future|remember|всегда|никогда|впредь|теперь|буду|запомню)\b"


def holds_quote(text: str, quote: str) -> bool:
    """Whether a text has these words, in order. Case, spacing and punctuation may differ, and "…" skips some."""
    spaced, done = meaning.plain(text), 0
    if meaning.plain(quote) in spaced:
        return True
    joined = spaced.replace(" ", "")
    for part in filter(None, (meaning.plain(each).replace(" ", "") for each in re.split(r"\.\.\.|…", quote))):
        if len(part.encode()) < 8 or (done := joined.find(part, done)) < 0:
            return False
        done += len(part)
    return done > 0


def numbers(text: str) -> set[str]:
    """The numbers that a text gives in any spelling: 10,000, 10k, 6pm, twenty five."""
    text = fold(text)
    found = {each.lstrip("0") for each in re.findall(r"\d+", text)}
    found |= {re.sub(r"\D", "", each) for each in re.findall(r"(?<!\d)\d{1,3}(?:[, ]\d{3}){1,4}(?!\d)", text)}
    found |= {f"{each}000" for each in re.findall(r"(?<!\d)(\d{1,6}) ?(?:[kк]\b|thousand|тыс)", text)}
    found |= {str(int(x) + 12) for x in re.findall(r"\b(\d\d?)(?::\d\d)? ?(?:pm|p\.m|(?:часов )?вечера|дня)", text)}
    found |= {str(7 * int(each)) for each in re.findall(r"\b(\d\d?) (?:weeks|недел)", text)}
    found |= {str(value) for value, words in _MEASURES.items() if re.search(rf"\b(?:{words})\b", text)}
    for spelled in re.findall(number_words.SPELLED, text):
        found |= {str(value) for value in (*number_words.values(spelled), number_words.value(spelled))}
    return found


def _root(stem: str) -> str:
    """What a word's derived forms share, in either alphabet."""
    return stem.translate(_LATIN)[:5] if stem.isalpha() else stem


def unsupported(lesson: str, said: str) -> tuple[set[str], set[str]]:
    """A lesson's words that a text bears out, and those that it does not."""
    known = set(stems(said)) | (numbers(said) if re.search(r"\d", lesson) else set())
    known |= {_SYNONYMS[each] for each in known & _SYNONYMS.keys()} | {_root(each) for each in known}
    words = set(meaning.content(lesson))
    borne = {x for x in words if _root(x) in known or _SYNONYMS.get(x) in known}
    return borne, {each for each in words - borne - _FRAMING if not each.isdigit()}


def names(text: str) -> list[str]:
    return re.findall(r"(?<=[^.!?:;\s] )[A-ZА-Я][a-zа-я]{2,}\w*", text)


def strange_code(lesson: str, said: str) -> str | None:
    """A command or an identifier in a lesson that has a word which a text does not."""
    found: list[str] = re.findall(r"(?<=`)[^`\s][^`]*(?=`(?!\w))|\b[^\W_]+_\w+", lesson)
    known = set(stems(said)) if found else set()
    return next((each for each in found if set(stems(each)) - known), None)


def strange_name(lesson: str, said: str) -> str | None:
    """A name in a lesson that a text does not have, in either alphabet."""
    words = set(re.findall(r"[^\W_]{2,}", fold(said)))
    for name in names(lesson):
        spelling = fold(name).translate(_LATIN)
        foreign = [each.translate(_LATIN) for each in words if each.isascii() != name.isascii()]
        alike = any(x.translate(_LATIN)[:3] == spelling[:3] for x in words) or get_close_matches(
            spelling, foreign, 1, 0.55
        )
        if not (alike or re.fullmatch(_COMMON_NAMES, spelling)):
            return name
    return None


def reverses(lesson: str, said: str) -> bool:
    """Whether a text has the lesson's very words, but only with the opposite sense."""

    def claim(text: str) -> tuple[set[str], bool]:
        words = set(meaning.content(text))
        return words - meaning.NEGATIONS - {"fine", "ok", "ever"}, bool(words & meaning.NEGATIONS)

    def claims(text: str) -> list[tuple[set[str], bool]]:
        clauses = re.split(r"(?<=[.,;:!?—])\s|\n", fold(text))
        return [claim(each) for each in clauses if not re.search(r"^\W*(?:no|нет) |\?$", each)]

    heard = claims(said)
    return any(
        len(words) > 1 and {sense for same, sense in heard if same == words} == {not negated}
        for words, negated in claims(lesson)
    )


def statements(text: str) -> str:
    """A text without the questions that only ask for a fact. "Can you always...?" is a wish, and stays."""
    return re.sub(_QUESTION, "", text)


def is_narration(text: str) -> bool:
    """Whether an assistant's words only tell what it is doing: "Running npm install" is no finding."""
    text = fold(text).strip()
    return bool(re.match(_NARRATION, text)) and not re.search(_LASTING, text)
