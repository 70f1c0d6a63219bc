"""The stem of a word: Snowball, mended where it parts the forms of one word."""

import re
import threading
import unicodedata
from functools import cache

import Stemmer

from .wordlists import BASE_FORM

_ACCENTS = re.compile("[\u0300-\u036f]")
_FLEETING = re.compile(r"(?<=\w\w[бвгджзлмнпрстчшщ])[ое](?=[кц]\b)")  # ошибок and ошибки, конец and конца
_FLEETING_AFTER_VOWEL = r"(?<=\w\w[ое])ек\b"  # настроек and настройки
# токен, лимит, запись, in any case
_SHORT_NOUN = re.compile(r"(?!...ить$)(...(?:ен|ит|ис))(?:[аеиуыь]|ом|ов|ей|ью|[ая](?:м|ми|х))?")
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
            stems = words
            if stemmers:
                stems = [stem for stemmer in stemmers for stem in stemmer.stemWords(words)]
            if script == "CYRILLIC":  # Snowball makes "сигн", "сигна" and "сигнал" of one noun
                stems = _stemmed_again(stemmers[0], stems)
                stems = _stemmed_again(stemmers[0], stems)
        if script == "CYRILLIC":
            joined = re.sub(_FLEETING_AFTER_VOWEL, "йк", " ".join(stems))
            stems = _FLEETING.sub("", joined).split()
        if script == "LATIN" and not like.isascii():
            stems = _ACCENTS.sub("", unicodedata.normalize("NFD", " ".join(stems))).split()
        return list(dict.fromkeys(stems))


def _stemmed_again(stemmer: Stemmer.Stemmer, stems: list[str]) -> list[str]:
    """Each stem's own stem, unless that is too short to tell words apart."""
    pairs = zip(stems, stemmer.stemWords(stems), strict=True)
    return [again if len(again) > 3 else stem for stem, again in pairs]


def script_of(word: str) -> str:
    """As Unicode names it, by the word's last letter."""
    return "LATIN" if word.isascii() else unicodedata.name(word[-1], "").partition(" ")[0]


@cache
def stemmers(languages: tuple[str, ...] = ()) -> Stemmers:
    return Stemmers(languages)
