"""Turning text into the terms that the index holds and a query asks for."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import Stemmer

from ..words import fold
from .wordlists import BASE_FORM, STOP

_CJK = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_MARKS = "\u0900-\u0963\u0b80-\u0bff"  # vowel signs, which `\w` does not count as letters
_PART = rf"(?:[^\W_{_CJK}]|[{_MARKS}])+"
_TOKEN = re.compile(rf"([{_CJK}]+)|(#?{_PART}(?:(?:[-.:/@]|_+){_PART})*(?:\+\+|#(?!\w))?)")
_ASCII_TOKEN = re.compile(r"(?a)()(#?[^\W_]+(?:(?:[-.:/@]|_+)[^\W_]+)*(?:\+\+|#(?!\w))?)")
_JOINT = re.compile(r"[-.:/@_#+]+")
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z]+")
_NOISE = re.compile(r"(?i)\b\w+n['’ʼ]t\b|(?<=\w)['’ʼ](?:s|d|m|ll|re|ve)\b|[\u00ad\u0301\u200b\u2060]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_FLEETING = re.compile(r"(?<=\w\w[бвгджзлмнпрстчшщ])[ое](?=[кц]\b)")  # ошибок and ошибки, конец and конца
_SHORT_NOUN = re.compile(
    r"(?!...ить$)(...(?:ен|ит|ис))(?:[аеиуыь]|ом|ов|ей|ью|[ая](?:м|ми|х))?"
)  # токен, лимит, запись
_SCRIPTS = {
    "CYRILLIC": ("russian", "serbian"),
    "GREEK": ("greek",),
    "ARABIC": ("arabic", "persian"),
    "ARMENIAN": ("armenian",),
    "HEBREW": ("yiddish",),
    "DEVANAGARI": ("hindi", "nepali"),
    "TAMIL": ("tamil",),
}
_LONGEST = 64
_CACHED = 60_000


class Analyzer(dict[str, str]):
    """Maps a run of non-blank characters to its terms, each followed by a space. Most runs repeat, so it remembers."""

    def __init__(self, languages: tuple[str, ...]) -> None:
        self._stemming = threading.Lock()
        self._stemmers: dict[str, list[Stemmer.Stemmer]] = {}
        for language in dict.fromkeys(("english", "russian", *languages)):
            script = next((script for script, names in _SCRIPTS.items() if language in names), "LATIN")
            self._stemmers.setdefault(script, []).append(Stemmer.Stemmer(language, 0))

    def terms(self, text: str) -> str:
        return "".join(map(self.__getitem__, text.split()))

    def stems(self, word: str) -> list[str]:
        """A folded word's stem in each language of its script."""
        word = BASE_FORM.get(word, word)
        stems = self.stem_all([word], like=word)
        noun = not word.isascii() and _SHORT_NOUN.fullmatch(word)  # Snowball takes these for verbs
        return [noun[1]] if noun else stems

    def stem_all(self, words: list[str], like: str) -> list[str]:
        """The distinct stems of words that are in the script of `like`."""
        script = "LATIN" if like.isascii() else unicodedata.name(like[-1], "").partition(" ")[0]
        stemmers = self._stemmers.get(script, [])
        with self._stemming:
            stems = [stem for stemmer in stemmers for stem in stemmer.stemWords(words)] if stemmers else words
            for _ in range(2 if script == "CYRILLIC" else 0):  # Snowball makes "сигн", "сигна" and "сигнал" of one noun
                pairs = zip(stems, stemmers[0].stemWords(stems), strict=True)
                stems = [again if len(again) > 3 else stem for stem, again in pairs]
        if script == "CYRILLIC":
            stems = _FLEETING.sub("", re.sub(r"(?<=\w\w[ое])ек\b", "йк", " ".join(stems))).split()
        if script == "LATIN" and not like.isascii():
            stems = _ACCENTS.sub("", unicodedata.normalize("NFD", " ".join(stems))).split()
        return list(dict.fromkeys(stems))

    def __missing__(self, run: str) -> str:
        if len(self) > _CACHED:
            self.clear()
        plain = run.isascii()
        text = run if plain else unicodedata.normalize("NFKC", run)
        if not plain or "'" in text:
            text = _NOISE.sub("", text)
        terms = ""
        for unspaced, token in (_ASCII_TOKEN if plain else _TOKEN).findall(text):
            if unspaced:
                terms += "".join(f"{term} " for term in (*unspaced, *map("".join, pairwise(unspaced))))
            elif token != run:
                terms += self[token]
            else:
                terms += "".join([f"{term} " for term in self._token(token) if len(term) <= _LONGEST])
        if len(run) <= _LONGEST:
            self[run] = terms
        return terms

    def _token(self, token: str) -> Iterator[str]:
        """A word's stem. For an identifier: its parts, and each pair of neighbouring parts as written."""
        folded = fold(token)
        if not _JOINT.search(token):
            if folded not in STOP or (len(token) == 2 and token.isupper() and token.isascii()):  # IT, US
                yield from self.stems(folded)
            if not (token.isalpha() and token[1:].islower()):
                humps = _HUMP.findall(token)
                if 1 < len(humps) < 7:
                    yield from (term for hump in humps if len(hump) > 1 for term in self[hump.lower()].split())
            return
        for part in _JOINT.split(token):
            yield from self[part].split()
        parts = _JOINT.split(folded)
        yield from map("_".join, pairwise(parts))  # "#412" gives "_412", and "c++" gives "c_"
        if len(parts) > 3 and folded[0].isdigit():
            yield folded


@cache
def analyzer(languages: tuple[str, ...]) -> Analyzer:
    return Analyzer(tuple(name.lower() for name in languages))
