"""Quoting memory to the model as reference, never as an instruction."""

import re

from .markdown import one_line

TAG = "recalled-reference"
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


def fenced(body: str, **attributes: str) -> str:
    """A quote that can neither close its fence nor forge one of our markers."""
    named = "".join(f' {name}="{one_line(value).translate(_ESCAPES)[:200]}"' for name, value in attributes.items())
    safe = re.sub(r"(?i)[<＜](?=\W{0,9}recalled|!--)", "‹", body)
    return f"<{TAG}{named}>\n{safe}\n</{TAG}>" if body else f"<{TAG}{named}></{TAG}>"


def spoken(label: str, text: str) -> str:
    """A message after its speaker's label. Further lines are indented, so that none can pass for another's."""
    return f"{label}: " + text.replace("\n", "\n  ")
