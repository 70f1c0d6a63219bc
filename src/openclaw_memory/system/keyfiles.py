"""Settings that name a file with a key in it. Giving a field one of these types is all it takes to protect the file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr

from . import files

KeyFile = Annotated[str, Meta(extra={"key file": "secret"})]
"""No session may read it, and it is never indexed or staged in git."""
SharedKeyFile = Annotated[str, Meta(extra={"key file": "stays"})]
"""The same, except that a trusted session may read and edit it, as its own scripts use the key too."""


class Named(Struct, frozen=True):
    setting: str
    path: str
    rule: Literal["secret", "stays"]


def named(settings: Mapping[str, Any], sections: Mapping[str, type[Struct]]) -> list[Named]:
    """The key files in checked settings."""
    from msgspec import inspect

    def walk(setting: str, value: Any, info: inspect.Type) -> Iterator[Named]:
        if isinstance(info, inspect.Metadata) and isinstance(value, str) and value:
            if rule := (info.extra or {}).get("key file"):
                yield Named(setting, value, rule)
        elif isinstance(info, inspect.UnionType):
            for option in info.types:
                yield from walk(setting, value, option)
        elif isinstance(info, inspect.StructType) and isinstance(value, dict):
            for field in info.fields:
                yield from walk(f"{setting}.{field.encode_name}", value.get(field.encode_name), field.type)
        elif isinstance(info, inspect.CollectionType) and isinstance(value, list):
            for item in value:
                yield from walk(setting, item, info.item_type)

    key_files: list[Named] = []
    for name, kind in sections.items():
        if name in settings:
            key_files += walk(name, settings[name], inspect.type_info(kind))
    return key_files


def read(path: Path, setting: str) -> str:
    """The key in a file that holds nothing else."""
    words = (files.read_text(path) or "").split()
    if len(words) != 1 or not words[0].isascii():
        raise Problem(
            tr("`{setting}` must hold the key and nothing else; put it into {path}.", setting=setting, path=path)
        )
    return words[0]
