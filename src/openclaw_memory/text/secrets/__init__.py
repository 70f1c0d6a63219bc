"""Finding secrets in text, in linear time: by the words before them, their place in the document and their form.

Paths, variable names, ids, hashes, placeholders and prose are never touched.
"""

from . import commands, forms, labels, places, plain
from .places import asks_for_one, in_answer
from .values import Span

__all__ = ["MASK", "asks_for_one", "find_secrets", "in_answer", "redact"]

MASK = "[secret]"


def find_secrets(text: str) -> list[Span]:
    """The start and end of each secret, in order."""
    lowered = labels.lowered(text)
    merged: list[Span] = []
    kinds = (labels, plain, commands, places, forms)
    for start, end in sorted(span for rules in kinds for span in rules.find(text, lowered)):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def redact(text: str) -> str:
    """Text with each secret masked and as many lines as before."""
    parts = []
    done = 0
    for start, end in find_secrets(text):
        parts += [text[done:start], MASK, "\n" * text.count("\n", start, end)]
        done = end
    return "".join([*parts, text[done:]])
