"""Numbers written as words, in English and Russian."""

import re

_WORDS = {
    0: "zero нол[ья]",
    1: r"one од(?:ин|н[аоу]\w*)",
    2: "two twice both дв(?:а|е|ое|ух|ум|умя|ажды)",
    3: "three тр(?:и|ое|ех|емя?|ижды)",
    4: "four четыр(?:е|ех|ьмя)",
    5: "five пят[ьи]",
    6: "six шест[ьи]",
    7: "seven сем[ьи]",
    8: "eight вос[еь]м[ьи]",
    9: "nine девят[ьи]",
    10: "ten десят[ьи]",
    11: "eleven одиннадцат[ьи]",
    12: "twelve dozen двенадцат[ьи]",
    13: "thirteen тринадцат[ьи]",
    14: "fourteen четырнадцат[ьи]",
    15: "fifteen пятнадцат[ьи]",
    16: "sixteen шестнадцат[ьи]",
    17: "seventeen семнадцат[ьи]",
    18: "eighteen восемнадцат[ьи]",
    19: "nineteen девятнадцат[ьи]",
    20: "twenty двадцат[ьи]",
    30: "thirty тридцат[ьи]",
    40: "forty сорока?",
    50: "fifty пят[ьи]десяти?",
    60: "sixty шест[ьи]десяти?",
    70: "seventy сем[ьи]десяти?",
    80: "eighty вос[еь]м[ьи]десяти?",
    90: "ninety девяност[оа]",
    100: "hundred ст[оа]",
    1000: r"thousand тысяч\w*",
}
_WORD = "|".join(words.replace(" ", "|") for words in _WORDS.values())
SPELLED = rf"\b(?:{_WORD})\b(?:[ -](?:{_WORD})\b){{0,5}}"
"""A run of number words in folded text, such as "twenty-five" or «сто двадцать»."""


def values(spelled: str) -> list[int]:
    """The value of each word in a match of `SPELLED`."""
    patterns = {value: words.replace(" ", "|") for value, words in _WORDS.items()}
    words = re.split("[ -]", spelled)
    return [value for word in words for value, pattern in patterns.items() if re.fullmatch(pattern, word)]


def value(spelled: str) -> int:
    """The number that a match of `SPELLED` stands for."""
    thousands = 0
    rest = 0
    for part in values(spelled):
        if part == 1000:
            thousands = max(rest, 1) * 1000
            rest = 0
        elif part == 100:
            rest = max(rest, 1) * 100
        else:
            rest += part
    return thousands + rest
