"""Reading the versioned JSON files that we store."""

from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr


class Versioned(Protocol):
    @property
    def version(self) -> int: ...


V = TypeVar("V", bound=Versioned)


def decode(text: str, kind: type[V], version: int, path: Path, remedy: str) -> V:
    """A file's value, of `version` or older. `remedy` is the command to run once a damaged file is deleted."""
    try:
        value = msgspec.json.decode(text, type=kind)
    except msgspec.MsgspecError as error:
        message = tr(
            "{path} is damaged ({cause}); delete it and run {command}.", path=path, cause=error, command=remedy
        )
        raise Problem(message) from None
    if value.version > version:
        raise Problem(tr("{path} comes from a newer openclaw-memory; upgrade the package.", path=path))
    return value
