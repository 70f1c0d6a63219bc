"""Finding secrets in text, in linear time: by the words before them, their place in the document and their form.

Paths, variable names, ids, hashes, placeholders and prose are never touched. Each kind of rule is a module with a
`find(text, lowered)`, and `values` has what they share:

    labels      password: Winter2027!
    plain       the password is swordfish
    commands    sshpass -p Winter2027!
    places      Winter2027! under the heading "Passwords", or in answer to "What is the password?"
    forms       forty random characters

The patterns are strings, compiled on first use. After a change, run `python -m benchmarks.masking`.
"""

from . import commands, forms, labels, places, plain
from .places import asks_for_one, in_answer
from .values import Span

__all__ = ["MASK", "asks_for_one", "find_secrets", "in_answer", "redact"]

MASK = "[secret]"


def find_secrets(text: str) -> list[Span]:
    """The start and end of each secret, in order."""
    lowered = labels.lowered(text)
    spans: list[Span] = []
    for rules in (labels, plain, commands, places, forms):
        spans += rules.find(text, lowered)
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            last_start, last_end = merged.pop()
            merged.append((last_start, max(end, last_end)))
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
