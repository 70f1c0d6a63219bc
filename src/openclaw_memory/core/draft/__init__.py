"""A CORE.md drafted from what a workspace's files already say, and a person's own one understood as it is."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import asking, entries, headings, locale, material, plain, review, terminal
else:
    __getattr__ = lazy.submodules(__name__)
