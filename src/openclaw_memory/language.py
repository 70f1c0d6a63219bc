"""Messages in the workspace's language. A door says which one is spoken, and code wraps each message in `tr`.

The English text is the key into `data/translations/ru.po`. After changing one, run `python -m scripts.messages`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gettext import GNUTranslations

ENGLISH = "en"
CATALOGUES = os.path.join(os.path.dirname(__file__), "data", "translations")

spoken = ContextVar("language", default=ENGLISH)
"""One process serves workspaces in both languages at once. `system.background` carries this into other threads."""


@contextmanager
def speaking(code: str) -> Iterator[None]:
    before = spoken.set(code)
    try:
        yield
    finally:
        spoken.reset(before)


def tr(message: str, /, **values: object) -> str:
    """A message with its `{names}` filled in. The values stay text: braces in them mean nothing."""
    return tr_text(message).format_map(values)


def tr_text(text: str, /) -> str:
    """A text that may be a plugin's: translated if the catalogue has it, and with its braces left as they are."""
    code = spoken.get()
    if code == ENGLISH:
        return text
    return _catalogue(code).gettext(text)


def tr_count(one: str, many: str, count: int, /, **values: object) -> str:
    """`tr` for a message whose wording depends on a number, which it may name as `{count}`."""
    code = spoken.get()
    if code != ENGLISH:
        message = _catalogue(code).ngettext(one, many, count)
    elif count == 1:
        message = one
    else:
        message = many
    return message.format(count=count, **values)


def tr_later(message: str, /) -> str:
    """Put a constant into the catalogue. Pass it to `tr` where it is used, when the language is known."""
    return message


@cache
def _catalogue(code: str) -> "GNUTranslations":
    from gettext import GNUTranslations  # a hook that has nothing to say loads neither this nor the catalogue

    with open(os.path.join(CATALOGUES, f"{code}.mo"), "rb") as file:
        return GNUTranslations(file)
