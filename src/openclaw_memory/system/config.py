"""`openclaw-memory.yaml`: the general settings, and the checking of every plugin's section."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from openclaw_memory.errors import Problem

from . import files

T = TypeVar("T")

MAX_BYTES = 2**20
_Section = Literal["identity", "rules", "team", "infrastructure", "services", "access", "map", "issues", "other"]


class Settings(msgspec.Struct, frozen=True):
    """The top-level settings. A feature declares its own section through the `settings` hook."""

    language: Literal["en", "ru"] = "en"
    timezone: str | None = None
    owners: tuple[str | int, ...] = ()
    members: tuple[str | int, ...] = ()
    trusted_groups: tuple[str | int, ...] = ()
    headings: dict[str, _Section] = {}
    """Which section each of a person's own headings in CORE.md stands for."""
    public_headings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.timezone is not None:
            from zoneinfo import ZoneInfo

            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise ValueError(f"unknown timezone `{self.timezone}`; use a name such as Europe/Moscow") from None


def load_yaml(text: str, path: Path) -> Any:
    """A YAML mapping that remembers its comments and lines."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        data = YAML().load(text.replace("\u00a0", " "))
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else str(path)
        cause = getattr(error, "problem", None) or error
        raise Problem(f"{where}: not valid YAML ({cause}); check the indentation and quotes.") from None
    if data is not None and not isinstance(data, Mapping):
        raise Problem(f"{path}, line 1: expected `name: value` lines; put a space after each colon.")
    return {} if data is None else data


def check(data: Any, kind: type[T], path: Path) -> T:
    """Convert what `load_yaml` gave. An error names the line, and a mistyped name suggests the right one."""
    from msgspec import inspect

    plain = _plain(data, inspect.type_info(kind), path)
    try:
        return msgspec.convert(plain, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, at = str(error).partition(" - at `$.")
        keys = re.findall(r"\w+", at) or [key for key in data if f"{key} `" in cause]
        line, node = 1, data
        for key in keys:
            if not isinstance(node, Mapping) or key not in node:
                break
            line, node = _line(node, key), node[key]
        name = f"`{at.rstrip('`')}`: " if at else ""
        raise Problem(f"{path}, line {line}: {name}{cause}; correct the value.") from None


def parse_settings(text: str, path: Path, sections: Mapping[str, type[msgspec.Struct]]) -> dict[str, Any]:
    """Check the whole file and return it as plain data, defaults left out."""
    fields = [(name, kind | None, None) for name, kind in sections.items()]
    whole = msgspec.defstruct("Whole", fields, bases=(Settings,), omit_defaults=True)
    result: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(check(load_yaml(text, path), whole, path)))
    return result


def update_yaml(path: Path, values: Mapping[str, object]) -> bool:
    """Set keys, dotted for nested ones, keeping the file's comments. Return whether it changed."""
    from ruamel.yaml import YAML

    text = files.read_text(path, MAX_BYTES) or ""
    data = load_yaml(text, path)
    comments = "" if data else text  # the parser drops a file that holds only comments
    changed = False
    for dotted, value in values.items():
        *parents, key = dotted.split(".")
        node = data
        for parent in parents:
            node[parent] = node.get(parent) or {}
            node = node[parent]
        if node.get(key) != value:
            node[key], changed = value, True
    out = io.StringIO()
    YAML().dump(data, out)
    return changed and files.write_text(path, out.getvalue() + comments)


def _line(mapping: Any, key: object) -> int:
    return int(mapping.lc.data.get(key, [0])[0]) + 1


def _plain(node: Any, info: Any, path: Path) -> Any:
    """Plain data in the shape `info` expects: an empty key is unset, and a lone value is a list of one."""
    from msgspec import inspect

    options = getattr(info, "types", [info])
    struct = next((option for option in options if isinstance(option, inspect.StructType)), None)
    item = next((option.item_type for option in options if isinstance(option, inspect.CollectionType)), None)
    if isinstance(node, list):
        return [_plain(each, item, path) for each in node]
    if isinstance(node, Mapping) and struct:
        fields = {field.encode_name: field.type for field in struct.fields}
        for key in node:
            if key not in fields:
                from difflib import get_close_matches

                near = get_close_matches(str(key).lower(), fields, 1)
                hint = f"did you mean `{near[0]}`?" if near else f"the names here are {', '.join(fields)}."
                if not near and str(key).partition(".")[0] in fields:
                    hint = "write a dotted name as a section with its key indented on the next line."
                raise Problem(f"{path}, line {_line(node, key)}: unknown setting `{key}`; {hint}")
        return {str(key): _plain(value, fields[key], path) for key, value in node.items() if value is not None}
    if isinstance(node, Mapping):
        value_type = next((option.value_type for option in options if isinstance(option, inspect.DictType)), None)
        return {str(key): _plain(value, value_type, path) for key, value in node.items()}
    if item is not None and not any(isinstance(option, inspect.StrType) for option in options):
        if isinstance(node, str) and re.search(r"[,;\s]", node):
            return node  # several values or one? let the check ask for a list
        return [_plain(node, item, path)]
    if any(isinstance(option, inspect.BoolType) for option in options) and isinstance(node, str):
        return {"yes": True, "on": True, "no": False, "off": False}.get(node.lower(), node)
    if isinstance(info, inspect.LiteralType) and isinstance(node, str):
        return node.lower()
    return next((kind(node) for kind in (bool, int, float, str) if isinstance(node, kind)), node)
