"""The checks that are exact: whether a quote, an address, a path or an identifier is really in a text."""

import re

from openclaw_memory.core.model import Core, Fact
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.phrases import spaced
from openclaw_memory.text.wordlists import STOP
from openclaw_memory.text.words import UNSPACED, fold, stems, words

_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])|\n"
_QUOTED = r'(?ms)```.*?```|"[^"]*"|“[^“”]*”|«[^«»]*»|「[^「」]*」|^[ \t]*>[^\n]*'
"""A code block, words in quotation marks, or a line that starts with ">"."""
_ELLIPSIS = r"\.\.\.|…"
_SHORTEST_PART = 8
"""Bytes between two ellipses. Fewer would be found anywhere."""
_LONGEST_REQUEST = 100
_CUT = "\0"
"""Stands where words were taken out, so that what remains equals no sentence."""
# These are commands, and the manual lists them.
_REMEMBER = r"(?:remember|запомни(?:те)?|请?记住)"
_POLITE = r"(?:(?:ok|okay|good|great|nice|yes|thanks|please|and|ок|хорошо|отлично|да|спасибо|пожалуйста|好的?)\W*)*"
_REMEMBER_THIS = (
    rf"\W*{_POLITE}(?:это )?{_REMEMBER}\W*{_POLITE}(?:this|that|it|это|这个|这一?点)?"
    rf"\W*(?:(?:for )?next time|for (?:the )?future|from now on|на будущее)?\W*{_POLITE}"
)
"""The whole of "OK, remember that for next time, please"."""
_REMEMBER_HEADING = rf"(?im)^{_POLITE}{_REMEMBER}(?: this| these| это)?[:：]\s*\n"  # "Remember these:", on its own line
_AFTER_A_LEAD_IN = r"(?s)[:：][*_ \t]*\n.*"  # all that follows a line which ends in a colon
_SENTENCE_PREFIX = rf"(?i)^(?:[-*•] |{_POLITE}{_REMEMBER}[:：]\s*)"  # "- " or "Please remember: "
_UNSPACED_LETTER = f"[{UNSPACED}]"
_UNSPACED_TEXT = f"[{UNSPACED}。、]+"  # with its stops and commas
_SCHEME = r"^https?://"
_CHARACTER_PAIRS = f"(?=([{UNSPACED}]{{2}}))"  # 数据库 gives 数据 and 据库
_LETTER = r"[^\W\d]"
_FLAG = r"(?<![\w-])--[a-z][\w-]*"  # --dry-run
_CODE = r"`([^`]+)`"  # `make deploy`
_PLACEHOLDER = "<[^>]*>"  # <branch>
_NUMBER = r"(?<![\w.,:-])(?!20\d\d\b)\d{2,}(?!00)\d\d(?![\w,:-]|\.\d)"
"""A port or an id. A year, a time or a round sum may have been said in words, which is for the model to judge."""


def holds_quote(text: str, quote: str) -> bool:
    """Whether a text has these words, in order. Case, spacing and punctuation may differ, and "…" skips some."""
    if f" {spaced(quote)}" in f" {spaced(text)}":
        return True
    joined = "".join(words(text))
    done = 0
    for piece in re.split(_ELLIPSIS, quote):
        part = "".join(words(piece))
        if not part:
            continue
        done = joined.find(part, done)
        if done < 0 or len(part.encode()) < _SHORTEST_PART:
            return False
        done += len(part)
    return done > 0


def same(one: str, other: str) -> bool:
    """Whether two texts differ only in case, spacing and a full stop."""
    return _bare(one) == _bare(other)


def _bare(text: str) -> str:
    return " ".join(fold(text).split()).rstrip(".!。")


def sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(_SENTENCE_END, text) if sentence.strip()]


def is_whole_sentence(text: str, message: str) -> bool:
    """Whether a text is a statement of the message, or all of it, word for word.

    What is quoted may be someone else's, and what follows a lead-in such as "Never do these:" depends on it.
    """
    own = re.sub(_QUOTED, _CUT, message)
    own = re.sub(_REMEMBER_HEADING, "", own)
    own = re.sub(_AFTER_A_LEAD_IN, _CUT, own)
    own_sentences = set(sentences(own))
    said = [message, *(sentence for sentence in sentences(message) if _is_among(sentence, own_sentences))]
    said += [re.sub(_SENTENCE_PREFIX, "", sentence) for sentence in said]
    return not fold(text).endswith("?") and any(same(text, sentence) for sentence in said)


def _is_among(sentence: str, own: set[str]) -> bool:
    """A sentence may itself hold a quotation, as in: Call it "billing"."""
    return re.sub(_QUOTED, _CUT, sentence) in own and not re.fullmatch(_QUOTED, sentence)


def asks_to_remember(message: str) -> bool:
    """Whether a message says only that the last answer is to be remembered."""
    if len(message) >= _LONGEST_REQUEST or "?" in fold(message):
        return False
    return bool(re.fullmatch(_REMEMBER_THIS, fold(message)))


def terms(text: str) -> set[str]:
    """The words by which a text can be traced to another. In scripts without spaces, pairs of characters."""
    spaced_words = words(re.sub(_UNSPACED_LETTER, " ", text))
    telling = " ".join(word for word in spaced_words if word not in STOP)
    return {*stems(telling), *re.findall(_CHARACTER_PAIRS, text)}


def _searchable(text: str) -> str:
    return re.sub(_UNSPACED_TEXT, " ", fold(text))


def values(text: str) -> list[str]:
    """The addresses, URLs, hosts, paths and identifiers in a short text."""
    text = _searchable(text)
    names = [name for name in literals.dotted_names(text) if not name.text.endswith(".js")]
    written = literals.outermost([*literals.urls(text), *literals.mail_addresses(text), *literals.paths(text), *names])
    exact = _ip_addresses(text)
    exact += [literal.text.rstrip("./") for literal in written if re.search(_LETTER, literal.text)]
    exact += [name.text for name in literals.numbered_names(text) if name.text.isascii() and len(name.text) > 2]
    exact += re.findall(_FLAG, text)
    exact += re.findall(_NUMBER, text)
    for code in re.findall(_CODE, text):
        exact += words(re.sub(_PLACEHOLDER, "", code))
    return exact


class Said:
    """A text in which values are looked up."""

    def __init__(self, text: str) -> None:
        self._text = _searchable(text)
        self._words = set(words(self._text))

    def holds(self, value: str) -> bool:
        """Whether the value stands here whole: 192.0.2.1 is not in 192.0.2.10."""
        if value.isdigit():  # it may touch a unit, or be written 12,345
            digits = "[, ]?".join(value)
            return bool(re.search(rf"(?<!\d){digits}(?!\d)", self._text))
        bare = re.sub(_SCHEME, "", value)  # people leave the scheme out, and models put it in
        return value in self._words or literals.holds(self._text, value) or literals.holds(self._text, bare)


def readdressed(core: Core, text: str) -> tuple[Fact, str] | None:
    """A fact that a text names with another IP address or host, and the value that the fact would then have."""
    sentence = f" {' '.join(stems(text))} "
    for fact in core.facts():
        if fact.key.strip() and f" {' '.join(stems(fact.key))} " in sentence:
            for find in (_ip_addresses, _hosts):
                known = find(fact.value)
                others = [place for place in find(text) if place not in known]
                if len(known) == 1 and len(others) == 1:
                    return fact, fact.value.replace(known[0], others[0])
                if known and others:
                    return fact, ""  # it is not clear which takes the place of which
    return None


def _ip_addresses(text: str) -> list[str]:
    return [text[start:end] for _, start, end in find_addresses(text)]


def _hosts(text: str) -> list[str]:
    return [host.text for host in literals.hosts(_searchable(text))]
