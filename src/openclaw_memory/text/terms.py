"""Turning text into the terms that the index holds and a query asks for."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

from .stemming import stemmers
from .wordlists import STOP
from .words import UNSPACED, fold

_MARKS = "\u0900-\u0963\u0b80-\u0bff"  # vowel signs, which `\w` does not count as letters
_PART = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])+"
_TOKEN = rf"([{UNSPACED}]+)|(#?{_PART}(?:(?:[-.:/@]|_+){_PART})*(?:\+\+|#(?!\w))?)"
_ASCII_TOKEN = re.compile(r"(?a)()(#?[^\W_]+(?:(?:[-.:/@]|_+)[^\W_]+)*(?:\+\+|#(?!\w))?)")
_JOINT = re.compile(r"[-.:/@_#+]+")
_PREFIXED = re.compile(  # post-mortem and postmortem, check-in and checkin
    r"(?:e|re|co|on|off|pre|post|non|sub|multi|auto|anti|wi|веб)-[^\W\d_]+|[a-z]+-(?:in|on|off|up|out|over|back|end)s?"
)
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z]+")
_NOISE = r"(?i)\b\w+n['’ʼ]t\b|(?<=\w)['’ʼ](?:s|d|m|ll|re|ve)\b|[\u00ad\u0301\u200b\u2060]"
_LONGEST = 64
_CACHED = 150_000
_PUNCTUATION = "`\"'()[]{}<>*,.;:!?|«»"


class Analyzer(dict[str, str]):
    """Maps a run of non-blank characters to its terms, each followed by a space. Most runs repeat, so it remembers."""

    def __init__(self, languages: tuple[str, ...]) -> None:
        self.stemmers = stemmers(languages)

    def terms(self, text: str) -> str:
        return "".join(map(self.__getitem__, text.split()))

    def __missing__(self, run: str) -> str:
        if len(self) > _CACHED:
            self.clear()
        bare = run.strip(_PUNCTUATION)
        if bare != run:
            terms = self[bare]
        elif run.isalnum() and run.isascii():
            terms = self._token(run)  # the commonest case needs no regular expression
        else:
            terms = self._run(run)
        if len(run) <= _LONGEST:
            self[run] = terms
        return terms

    def _run(self, run: str) -> str:
        if re.fullmatch("[а-яёА-ЯЁ]+", run):  # spares a command the compiling of the pattern for all scripts
            return self._token(run)
        plain = run.isascii()
        text = run if plain else unicodedata.normalize("NFKC", run)
        if not plain or "'" in text:
            text = re.sub(_NOISE, "", text)
        terms = ""
        for unspaced, token in _ASCII_TOKEN.findall(text) if plain else re.findall(_TOKEN, text):
            if unspaced:
                terms += _spaced([*unspaced, *map("".join, pairwise(unspaced))])
            else:
                terms += self._token(token) if token == run else self[token]
        return terms

    def _token(self, token: str) -> str:
        """A word's stem. For an identifier: its parts, and each pair of neighbouring parts as written."""
        folded = token.lower() if token.isascii() else fold(token)
        if not token.isalnum() and len(parts := _JOINT.split(token)) > 1:
            pairs = list(map("_".join, pairwise(_JOINT.split(folded))))  # "#412" gives "_412", and "c++" gives "c_"
            address = [folded] if len(parts) > 3 and token[0].isdigit() else []
            closed = self[folded.replace("-", "")] if _PREFIXED.fullmatch(folded) else ""
            return "".join(map(self.__getitem__, parts)) + _spaced(pairs + address) + closed
        if folded in STOP:
            return f"{folded} " if len(token) == 2 and token.isupper() and token.isascii() else ""  # IT, US
        humps = [] if token.isalpha() and token[1:].islower() else _HUMP.findall(token)
        inner = [self[hump.lower()] for hump in humps if len(hump) > 1] if 1 < len(humps) < 7 else []
        return _spaced(self.stemmers.stems(folded)) + "".join(inner)


def _spaced(terms: list[str]) -> str:
    return "".join([f"{term} " for term in terms if len(term) <= _LONGEST and " " not in term])


@cache
def analyzer(languages: tuple[str, ...]) -> Analyzer:
    return Analyzer(tuple(name.lower() for name in languages))
