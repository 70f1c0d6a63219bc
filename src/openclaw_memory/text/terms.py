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
# A run of Chinese or Thai; or else a word or an identifier: wiki.example.com, db_host, #412, c++, c#.
_TOKEN = rf"([{UNSPACED}]+)|(#?{_PART}(?:(?:[-.:/@]|_+){_PART})*(?:\+\+|#(?!\w))?)"
# The same for ASCII, which is quicker. Its first group is empty.
_ASCII_TOKEN = re.compile(r"(?a)()(#?[^\W_]+(?:(?:[-.:/@]|_+)[^\W_]+)*(?:\+\+|#(?!\w))?)")
_JOINT = re.compile(r"[-.:/@_#+]+")
_PREFIXED = re.compile(  # post-mortem and postmortem, check-in and checkin
    r"(?:e|re|co|on|off|pre|post|non|sub|multi|auto|anti|wi|веб)-[^\W\d_]+|[a-z]+-(?:in|on|off|up|out|over|back|end)s?"
)
# HTTPServer2 has HTTP, Server and 2.
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z]+")
# don't, the 's of Ada's, and invisible marks.
_NOISE = r"(?i)\b\w+n['’ʼ]t\b|(?<=\w)['’ʼ](?:s|d|m|ll|re|ve)\b|[\u00ad\u0301\u200b\u2060]"
_RUSSIAN_WORD = "[а-яёА-ЯЁ]+"
_LONGEST = 64
_MOST_HUMPS = 6
"""A word with more is a random id, not a name in camel case."""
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
        is_ascii = run.isascii()
        if not is_ascii and re.fullmatch(_RUSSIAN_WORD, run):
            return self._token(run)  # spares a command the compiling of the pattern for all scripts
        text = run if is_ascii else unicodedata.normalize("NFKC", run)
        if not is_ascii or "'" in text:
            text = re.sub(_NOISE, "", text)
        tokens = _ASCII_TOKEN.findall(text) if is_ascii else re.findall(_TOKEN, text)
        terms = ""
        for unspaced, token in tokens:
            if unspaced:
                terms += _spaced([*unspaced, *map("".join, pairwise(unspaced))])
            else:
                terms += self._token(token) if token == run else self[token]
        return terms

    def _token(self, token: str) -> str:
        """A word's stem. For an identifier: its parts, and each pair of neighbouring parts as written."""
        folded = token.lower() if token.isascii() else fold(token)
        if not token.isalnum():
            parts = _JOINT.split(token)
            if len(parts) > 1:
                return self._identifier(parts, folded)
        if folded in STOP:
            is_abbreviation = len(token) == 2 and token.isupper() and token.isascii()  # IT, US
            return f"{folded} " if is_abbreviation else ""
        terms = _spaced(self.stemmers.stems(folded))
        is_plain_word = token.isalpha() and token[1:].islower()
        if not is_plain_word:
            humps = _HUMP.findall(token)
            if 1 < len(humps) <= _MOST_HUMPS:
                terms += "".join([self[hump.lower()] for hump in humps if len(hump) > 1])
        return terms

    def _identifier(self, parts: list[str], folded: str) -> str:
        as_written = list(map("_".join, pairwise(_JOINT.split(folded))))  # "#412" gives "_412", and "c++" gives "c_"
        is_address = len(parts) > 3 and parts[0][:1].isdigit()
        if is_address:
            as_written.append(folded)
        terms = "".join(map(self.__getitem__, parts)) + _spaced(as_written)
        if _PREFIXED.fullmatch(folded):
            terms += self[folded.replace("-", "")]
        return terms


def _spaced(terms: list[str]) -> str:
    return "".join([f"{term} " for term in terms if len(term) <= _LONGEST and " " not in term])


@cache
def analyzer(languages: tuple[str, ...]) -> Analyzer:
    return Analyzer(tuple(name.lower() for name in languages))
