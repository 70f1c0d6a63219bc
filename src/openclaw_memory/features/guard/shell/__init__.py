"""Reading a command line into its effects, without running it."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import effects, interpreter, network, rewriting
else:
    __getattr__ = lazy.submodules(__name__)
