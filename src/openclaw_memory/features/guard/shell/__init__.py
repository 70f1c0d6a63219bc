"""Reading a command line into its effects, without running it.

`effects.py` says what comes out. `interpreter.py` walks the syntax tree and hands each command to `programs.py`,
whose table names a function for each known program. To teach the guard a program, add it to a `PROGRAMS` table.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import effects, interpreter, network, rewriting
else:
    __getattr__ = lazy.submodules(__name__)
