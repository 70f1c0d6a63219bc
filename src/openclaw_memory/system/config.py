"""`openclaw-memory.yaml`: the general settings, and the checking of every plugin's section."""

import io
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from openclaw_memory.errors import FAILURES, Problem, StateUnavailable, describe
from openclaw_memory.language import ENGLISH, speaking, spoken, tr, tr_later

from . import changes, files, keyfiles, resources
from .state import Key, State

T = TypeVar("T")

MAX_BYTES = 2**20
_CODE_STAMP = resources.stamp("system/config.py", "system/keyfiles.py")
_LAST_GOOD = Key("good settings", dict[str, Any])
_LANGUAGE = rb"(?m)^(?:\xef\xbb\xbf)?language\W{1,9}(\w+)"  # language: "ru"
_SEPARATOR = r"[,;\s]"
_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}
_AT = " - at `$."
"""In msgspec's errors, what comes before the place of the value."""
_CAUSES = {
    r"Expected `(?P<expected>[^`]+)`, got `(?P<got>[^`]+)`": tr_later("Expected `{expected}`, got `{got}`"),
    r"Expected `(?P<expected>[^`]+)` (?P<limit>[<>]=? \S+)": tr_later("Expected `{expected}` {limit}"),
    r"Expected `(?P<expected>[^`]+)` of length (?P<limit>.+)": tr_later("Expected `{expected}` of length {limit}"),
    r"Expected `str` matching regex (?P<pattern>.+)": tr_later("Expected `str` matching regex {pattern}"),
    r"Invalid enum value (?P<value>.+)": tr_later("Invalid enum value {value}"),
    r"Object missing required field `(?P<name>.+)`": tr_later("Object missing required field `{name}`"),
    r"Object contains unknown field `(?P<name>.+)`": tr_later("Object contains unknown field `{name}`"),
}
"""msgspec has no translations, so we know its common errors by their English."""
_Section = Literal["identity", "rules", "team", "infrastructure", "services", "access", "map", "issues", "other"]


class Settings(msgspec.Struct, frozen=True):
    """The top-level settings. A feature declares its own section through the `settings` hook."""

    language: Literal["en", "ru"] = "en"
    """`en` or `ru`: the language of messages, of the log and of the text around the facts."""
    timezone: str | None = None
    """The log's time zone, by its IANA name. By default, the machine's."""
    owners: tuple[str | int, ...] = ()
    """People whose direct chats are trusted, as `channel:id`. A bare id matches on every channel."""
    members: tuple[str | int, ...] = ()
    """Colleagues who get the standards and no private memory, as `channel:id`."""
    trusted_groups: tuple[str | int, ...] = ()
    """Group chats that are trusted, as `channel:id`."""
    headings: dict[str, _Section] = {}
    """Which section each of your own headings in CORE.md stands for. `install` sets it."""
    public_headings: tuple[str, ...] = ()
    """Those of your own headings that every chat may see."""

    def __post_init__(self) -> None:
        if self.timezone is not None:
            from zoneinfo import ZoneInfo

            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                message = tr("unknown timezone `{name}`; use a name such as Europe/Moscow", name=self.timezone)
                raise ValueError(message) from None


class Loaded(msgspec.Struct):
    """One reading of the settings file."""

    text: str
    data: dict[str, Any]
    """The checked settings; with an `error`, the last good ones."""
    error: str | None = None
    sections: dict[type, Any] = {}
    """The structs made from `data` so far."""


class SettingsFile:
    """A workspace's settings, read again whenever the file changes. While it is broken, the last good ones hold."""

    def __init__(
        self, path: Path, state: State, state_dir: Path, sections: Callable[[], Mapping[str, type[msgspec.Struct]]]
    ) -> None:
        self._path = path
        self._state = state
        self._state_dir = state_dir
        self._sections = sections
        self._loaded: Loaded | None = None

    def current(self) -> Loaded:
        try:
            text = files.reread_text(self._path, MAX_BYTES) or ""
            is_readable = True
        except FAILURES:
            text = f"\0{changes.stamp_of(self._path)}"  # no real text holds a NUL
            is_readable = False
        if self._loaded is None or self._loaded.text != text:
            self._loaded = self._load(text, is_readable)
        return self._loaded

    def section(self, name: str, kind: type[T]) -> T:
        """With an empty name, the top level."""
        loaded = self.current()
        if kind not in loaded.sections:
            data = loaded.data.get(name, {}) if name else loaded.data
            loaded.sections[kind] = msgspec.convert(data, kind)
        section: T = loaded.sections[kind]
        return section

    def key_files(self, plugins: Iterable[str]) -> list[keyfiles.Named]:
        """`plugins` are the installed ones, which may declare key files of their own."""
        loaded = self.current()
        if not loaded.data:
            return []
        source = f"{_CODE_STAMP}{sorted(plugins)}{loaded.text}"
        return self._state.memo(
            "key files", source, list[keyfiles.Named], lambda: keyfiles.named(loaded.data, self._sections())
        )

    def _load(self, text: str, is_readable: bool) -> Loaded:
        loaded = Loaded(text, {})
        try:
            if not is_readable:
                loaded.data = self._parse(None)
            elif text:
                loaded.data = self._state.memo(
                    "settings", _CODE_STAMP + text, dict[str, Any], lambda: self._parse(text)
                )
        except Problem as problem:
            loaded.data = self._fallback()
            loaded.error = str(problem)
        if text or self._state_dir.exists():  # merely looking at a folder must not make it a workspace
            if not loaded.error:
                with suppress(StateUnavailable):
                    _LAST_GOOD.set(self._state, loaded.data)
            self._state.fault("settings", loaded.error)
        return loaded

    def _parse(self, text: str | None) -> dict[str, Any]:
        """With None the file is read again, to learn in the right language why it cannot be."""
        with speaking(self._fallback().get("language", ENGLISH)):
            if text is None:
                try:
                    text = files.read_text(self._path, MAX_BYTES) or ""
                except OSError as error:
                    raise Problem(describe(error)) from error
            return parse_settings(text, self._path, self._sections())

    def _fallback(self) -> dict[str, Any]:
        """The last good settings. If there are none, at least the language that the broken file names."""
        with suppress(StateUnavailable):
            last_good = _LAST_GOOD.get(self._state)
            if last_good:
                return last_good
        with suppress(OSError), open(self._path, "rb") as file:
            without_utf16 = file.read(MAX_BYTES).replace(b"\0", b"").removeprefix(b"\xff\xfe")
            named = re.search(_LANGUAGE, without_utf16)
            if named and named[1].lower() == b"ru":
                return {"language": "ru"}
        return {}


def load_yaml(text: str, path: Path) -> Any:
    """A YAML mapping that remembers its comments and lines."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        data = YAML().load(text.replace("\u00a0", " "))
    except (YAMLError, ValueError, RecursionError) as error:
        raise Problem(_not_yaml(error, path)) from None
    if data is None:
        return {}
    if not isinstance(data, Mapping):
        raise Problem(tr("{path}, line 1: expected `name: value` lines; put a space after each colon.", path=path))
    return data


def check(data: Any, kind: type[T], path: Path) -> T:
    """Convert what `load_yaml` gave. An error names the line, and a mistyped name suggests the right one."""
    from msgspec import inspect

    plain = _plain(data, inspect.type_info(kind), path)
    try:
        return msgspec.convert(plain, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(_AT)
    setting = place.rstrip("`")
    explained = explain_invalid(cause)
    if setting:
        keys = re.findall(r"\w+", setting)
        explained = f"`{setting}`: {explained}"
    else:  # a check of the top level has no place; in any language it names its setting before the quoted value
        keys = [key for key in data if f"{key} `" in cause]
    line = _line_of_nested(data, keys)
    raise Problem(tr("{path}, line {line}: {cause}; correct the value.", path=path, line=line, cause=explained))


def explain_invalid(error: str) -> str:
    """The text of a msgspec `ValidationError`, in the language that is spoken."""
    if spoken.get() == ENGLISH:
        return error
    cause, _, place = error.partition(_AT)
    for pattern, message in _CAUSES.items():
        if match := re.fullmatch(pattern, cause):
            cause = tr(message, **match.groupdict())
            break
    return f"`{place}: {cause}" if place else cause


def parse_settings(text: str, path: Path, sections: Mapping[str, type[msgspec.Struct]]) -> dict[str, Any]:
    """Check the whole file and return it as plain data, defaults left out."""
    fields = [(name, kind | None, None) for name, kind in sections.items()]
    whole_file = msgspec.defstruct("Whole", fields, bases=(Settings,), omit_defaults=True)
    checked = check(load_yaml(text, path), whole_file, path)
    data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(checked))
    return data


def update_yaml(path: Path, values: Mapping[str, object]) -> bool:
    """Set keys, dotted for nested ones, keeping the file's comments. Return whether it changed."""
    from ruamel.yaml import YAML

    text = files.read_text(path, MAX_BYTES) or ""
    data = load_yaml(text, path)
    comments = "" if data else text  # the parser drops a file that holds only comments
    changed = False
    for dotted, value in values.items():
        node, key = place_of(data, dotted)
        if node.get(key) != value:
            node[key] = value
            changed = True
    if not changed:
        return False
    out = io.StringIO()
    YAML().dump(data, out)
    return files.write_text(path, out.getvalue() + comments)


def place_of(data: Any, dotted: str) -> tuple[Any, str]:
    """The mapping that holds a dotted key, made if it is missing, and the key's name in it."""
    *parents, key = dotted.split(".")
    node = data
    for parent in parents:
        node[parent] = node.get(parent) or {}
        node = node[parent]
        if not isinstance(node, dict):
            raise Problem(
                tr("`{parent}` has no keys of its own, so `{dotted}` cannot be set.", parent=parent, dotted=dotted)
            )
    return node, key


def _not_yaml(error: Exception, path: Path) -> str:
    mark = getattr(error, "problem_mark", None)
    where = tr("{path}, line {line}", path=path, line=mark.line + 1) if mark else str(path)
    if spoken.get() != ENGLISH:  # the parser explains itself in English only
        return tr("{where}: not valid YAML; check the indentation and quotes, and that no name repeats.", where=where)
    cause = getattr(error, "problem", None) or error
    return f"{where}: not valid YAML ({cause}); check the indentation and quotes."


def _line(mapping: Any, key: object) -> int:
    position = mapping.lc.data.get(key)
    return int(position[0]) + 1 if position else 1


def _line_of_nested(node: Any, keys: list[str]) -> int:
    """The line of the deepest of these keys that the file has."""
    line = 1
    for key in keys:
        if not isinstance(node, Mapping) or key not in node:
            break
        line = _line(node, key)
        node = node[key]
    return line


def _plain(node: Any, expected: Any, path: Path) -> Any:
    """Plain data in the shape of a `msgspec.inspect` type: an empty key is unset, and a lone value is a list of one."""
    from msgspec import inspect

    as_list = _option(expected, inspect.CollectionType)
    item_type = as_list.item_type if as_list else None
    if isinstance(node, list):
        return [_plain(item, item_type, path) for item in node]
    if isinstance(node, Mapping):
        if as_struct := _option(expected, inspect.StructType):
            return _plain_fields(node, as_struct, path)
        as_dict = _option(expected, inspect.DictType)
        value_type = as_dict.value_type if as_dict else None
        return {str(key): _plain(value, value_type, path) for key, value in node.items()}
    if as_list and not _option(expected, inspect.StrType):
        if isinstance(node, str) and re.search(_SEPARATOR, node):
            return node  # several values or one? let the check ask for a list
        return [_plain(node, item_type, path)]
    return _plain_scalar(node, expected)


def _plain_scalar(node: Any, expected: Any) -> Any:
    """`yes` and `off` are booleans where one is expected, and a choice may be written in any case."""
    from msgspec import inspect

    if isinstance(node, str) and _option(expected, inspect.BoolType):
        return _BOOLEANS.get(node.lower(), node)
    if isinstance(node, str) and isinstance(expected, inspect.LiteralType):
        return node.lower()
    for built_in in (bool, int, float, str):
        if isinstance(node, built_in):
            return built_in(node)  # the parser gives subclasses of its own
    return node


def _option(expected: Any, kind: type) -> Any:
    """The type itself, or that member of a union, which is of this kind; else None."""
    for option in getattr(expected, "types", [expected]):
        if isinstance(option, kind):
            return option
    return None


def _plain_fields(node: Mapping[Any, Any], struct: Any, path: Path) -> dict[str, Any]:
    types = {field.encode_name: field.type for field in struct.fields}
    for key in node:
        if key not in types:
            message = tr(
                "{path}, line {line}: unknown setting `{name}`; {hint}",
                path=path,
                line=_line(node, key),
                name=key,
                hint=_hint(str(key), list(types)),
            )
            raise Problem(message)
    return {str(key): _plain(value, types[key], path) for key, value in node.items() if value is not None}


def _hint(unknown: str, known: list[str]) -> str:
    from difflib import get_close_matches

    if near := get_close_matches(unknown.lower(), known, 1):
        return tr("did you mean `{name}`?", name=near[0])
    if unknown.partition(".")[0] in known:
        return tr("write a dotted name as a section with its key indented on the next line.")
    return tr("the names here are {names}.", names=", ".join(known))
