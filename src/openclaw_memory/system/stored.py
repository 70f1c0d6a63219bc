"""Reading the versioned JSON files that we store."""

from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from openclaw_memory.errors import Problem


class Versioned(Protocol):
    @property
    def version(self) -> int: ...


V = TypeVar("V", bound=Versioned)


def decode(text: str, kind: type[V], version: int, path: Path, remedy: str) -> V:
    """A file's value, of `version` or older. `remedy` says what to run once a damaged file is deleted."""
    try:
        value = msgspec.json.decode(text, type=kind)
    except msgspec.MsgspecError as error:
        raise Problem(f"{path} is damaged ({error}); delete it and run {remedy}.") from None
    if value.version > version:
        raise Problem(f"{path} comes from a newer openclaw-memory; upgrade the package.")
    return value
