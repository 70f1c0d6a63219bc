"""Drafting a CORE.md from what a workspace's files already say, and understanding a person's own headings.

Start at `review`. It reads the files with `material`, chooses `entries` with a model (`asking`) or without one
(`plain`), and puts them before the owner.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import asking, entries, headings, locale, material, plain, review, terminal
else:
    __getattr__ = lazy.submodules(__name__)
