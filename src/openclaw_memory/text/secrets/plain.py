"""Passwords that are ordinary words. A word's form and frequency tell "is swordfish" from "is mandatory"."""

import re
from collections.abc import Iterator

from . import values
from .values import Span, compiled

_CUES = ("passw", "passph", "passc", "пароль")
_STATEMENT = (
    r"(?:pass(?:word|phrase|code)|пароль)"  # password
    r"(?: (?:for|of|to|on|от|для|к|на)(?: [\w.@-]{1,30}){1,4}?)??"  # for the router
    r"(?: (?:is now|is still|is|was|will be|это|теперь|будет|[—–]|(?P<set>to))|(?<=мой пароль))"  # is
    r" (?P<mark>[\"'`«“])?(?P<word>[^\W\d_]{4,40})"  # swordfish
    r"(?(mark)[\"'`»”]|(?:(?P<last>(?=[.,;!)]*[ \t\r]*(?:\n|$)|[.,;!)] ))|(?= )))"  # a closing quote, stop or space
)
_SET = r"\b(?:changed?|reset) (?:\w+ ){0,2}$"  # "changed the", before "password to swordfish"
_EVERYDAY = 4.5
"""The Zipf frequency of "secure". Commoner words say how a password stands."""
# The endings of adjectives and verbs: mandatory, invisible, unsafe, надёжный.
_DESCRIBES = (
    r"\w{3,}(?:[ao]ry|[ai]ble|ive|al|ic|ous|[ae]nt|ing|[ib]ly|less|ful|where|en|[ыио]й|[ое]н|ее|ит|ет|ся)|(?:un|не)\w+"
)


def find(text: str, lowered: str) -> Iterator[Span]:
    for at in values.positions(lowered, _CUES):
        statement = compiled(_STATEMENT).match(lowered, at)
        if not statement:
            continue
        if statement["set"] and not compiled(_SET).search(lowered, max(0, at - 40), at):
            continue
        word = statement["word"]
        if values.is_stand_in(word) or values.is_outcome(word):
            continue
        if statement["mark"] or _is_a_password(word, ends_a_clause=statement["last"] is not None):
            yield statement.span("word")


def _is_a_password(word: str, *, ends_a_clause: bool) -> bool:
    if compiled(_DESCRIBES).fullmatch(word):
        return False
    from openclaw_memory.text.frequency import RAREST, zipf

    if not ends_a_clause:
        return zipf(word) == RAREST
    stem = word.removesuffix("e")
    is_an_adjective = any(zipf(form) > RAREST for form in (f"{word}ly", f"{word}ness", f"{stem}ity"))
    root = re.sub("^re|ly$", "", word)  # reset, hardly
    is_derived = root != word and zipf(root) > _EVERYDAY
    return zipf(word) < _EVERYDAY and not is_an_adjective and not is_derived
