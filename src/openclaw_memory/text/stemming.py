"""The stem of a word: Snowball, mended where it parts the forms of one word."""

import re
import threading
import unicodedata
from functools import cache

import Stemmer

from .wordlists import BASE_FORM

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


class Stemmers:
    """English, Russian and any further languages."""

    def __init__(self, languages: tuple[str, ...]) -> None:
        self.languages = languages
        self._stemming = threading.Lock()
        self._stemmers: dict[str, list[Stemmer.Stemmer]] = {}
        for language in dict.fromkeys(("english", "russian", *languages)):
            script = next((script for script, names in _SCRIPTS.items() if language in names), "LATIN")
            self._stemmers.setdefault(script, []).append(Stemmer.Stemmer(language, 0))

    def stems(self, word: str) -> list[str]:
        """A folded word's stem in each language of its script."""
        word = BASE_FORM.get(word, word)
        stems = self.stem_all([word], like=word)
        noun = not word.isascii() and _SHORT_NOUN.fullmatch(word)  # Snowball takes these for verbs
        return [noun[1]] if noun else stems

    def stem_all(self, words: list[str], like: str) -> list[str]:
        """The distinct stems of words that are in the script of `like`."""
        script = script_of(like)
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


def script_of(word: str) -> str:
    """As Unicode names it, by the word's last letter."""
    return "LATIN" if word.isascii() else unicodedata.name(word[-1], "").partition(" ")[0]


@cache
def stemmers(languages: tuple[str, ...] = ()) -> Stemmers:
    return Stemmers(languages)
