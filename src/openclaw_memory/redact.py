"""Removing secrets from text."""

import re

MASK = "[secret]"
_SECRET = r"(?i)(?:\b(?:password|пароль)\s*[:=]\s*|://[^\s/:@]+:(?=[^\s/@]+@))([^\s/@`]{4,})(?![^\s@]*/)"


def find_secrets(text: str) -> list[tuple[int, int]]:
    """The start and end of each secret, in order."""
    return [match.span(1) for match in re.finditer(_SECRET, text)]


def redact(text: str) -> str:
    """Text with each secret masked and as many lines as before."""
    for start, end in reversed(find_secrets(text)):
        text = text[:start] + MASK + "\n" * text.count("\n", start, end) + text[end:]
    return text
