"""Where pages are: wiki paths, URLs, prefixes and the mirror's file names."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.workspace import Workspace

from .settings import LOCALE, settings_of

_UNOPENABLE = r'["|<>:*?#%]'  # the API accepts these in a path, but no URL opens it
_VIEW_PREFIX = r"^/[dehs]/"  # the download, editor, history and source views: /e/en/home
_MIRROR_PREFIX = rf"^wiki/(?={LOCALE}/)"  # wiki/ in wiki/en/home.md
_UNFIT_FOR_A_FILE = r"[\x00-\x1f\x7f.\\]"
_UNFIT_FOR_A_PAGE = r'[\s.\\"|<>:*?#%]+'
_LONGEST_NAME_BYTES = 200


class Ref(NamedTuple):
    """A page's place. The API takes the two parts apart; a URL joins them."""

    locale: str
    path: str

    def __str__(self) -> str:
        return f"{self.locale}/{self.path}"


def digest(text: str) -> str:
    from hashlib import sha256  # it loads OpenSSL, and every search asks this module for the sources

    return sha256(text.encode(errors="replace")).hexdigest()[:16]


class Site:
    """A workspace's wiki, as its settings describe it."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = settings_of(workspace)
        self.url = (self.settings.url or "").strip().rstrip("/").removesuffix("/graphql")
        self.locale = self.settings.locale or workspace.settings.language
        self.public = [self._prefix(text) for text in self.settings.public]
        self.members = [self._prefix(text) for text in self.settings.members]
        self._mirrored = [self._prefix(text) for text in self.settings.prefixes or ("/",)]

    def require(self) -> "Site":
        if not self.url:
            raise Problem(
                tr(
                    "No wiki is set up; set `wiki.url` and `wiki.token_file` in {file}.",
                    file=self.workspace.settings_file,
                )
            )
        return self

    def link(self, ref: Ref) -> str:
        visible = (char if char.isalnum() else quote(char) for char in str(ref))
        return f"{self.url}/{''.join(visible)}"

    def is_mirrored(self, ref: Ref) -> bool:
        return _under(ref, self._mirrored)

    def covers(self, prefixes: Iterable[str], ref: Ref) -> bool:
        """Whether a mirror with these `wiki.prefixes` holds a page."""
        return _under(ref, [self._prefix(text) for text in prefixes or ("/",)])

    def is_public(self, ref: Ref) -> bool:
        return _under(ref, self.public)

    def is_open(self, ref: Ref) -> bool:
        """Whether it reaches chats that are not trusted: everyone's, or members'."""
        return self.is_public(ref) or _under(ref, self.members)

    def target(self, text: str) -> Ref:
        """The place that a path or URL names for writing. In a path, only `en`, `ru` or our own locale is a locale."""
        if "://" in text:
            return self.readings(text)[0]
        locale, path = self._prefix(text)
        if re.search(_UNOPENABLE, path):
            raise Problem(
                tr("No URL would open the wiki path `{path}`; use letters, digits, `-` and `/`.", path=path[:200])
            )
        return Ref(locale or self.locale, path)

    def readings(self, text: str) -> list[Ref]:
        """What a path, a URL or a mirror file's name may mean, likeliest first: `hr/policy` could be in Croatian."""
        text = text.strip().strip("<>")
        pasted = "://" in text
        if pasted:
            try:
                text = unquote(urlsplit(text).path.removeprefix(urlsplit(self.url).path))
            except ValueError:
                raise Problem(tr("`{text}` is not a URL; copy the page's address again.", text=text[:200])) from None
            text = re.sub(_VIEW_PREFIX, "", text)
        elif text.endswith(".md"):
            text = re.sub(_MIRROR_PREFIX, "", text)
        path = unicodedata.normalize("NFC", text).strip("/").removesuffix(".md") or "home"
        first, _, rest = path.partition("/")
        whole_path = [Ref(self.locale, path)]
        if re.fullmatch(LOCALE, first) and (rest or pasted):
            with_locale = Ref(first, rest or "home")
            is_surely_a_locale = first == self.locale or (pasted and len(first) != 3)  # not `api` or `ops`
            return [with_locale, *whole_path] if is_surely_a_locale else [*whole_path, with_locale]
        return whole_path

    def public_paths(self, prefixes: Iterable[str]) -> list[Path]:
        """The mirror's files and folders under some prefixes of `wiki.public` or `wiki.members`."""
        paths = []
        locales = [name for name in _names(self.workspace.wiki_dir) if re.fullmatch(LOCALE, name)]
        for prefix in map(self._prefix, prefixes):
            for locale in [prefix.locale] if prefix.locale else locales:
                for name in {prefix.path, f"{prefix.path}.md"} if prefix.path else {""}:
                    path = self.workspace.wiki_dir
                    for part in filter(None, [locale, *name.split("/")]):
                        if part not in _names(path):  # macOS would open a private `Public` as `public`
                            break
                        path /= part
                    else:
                        paths.append(path)
        return paths

    def _prefix(self, text: str) -> Ref:
        """With no locale, a prefix holds in every locale."""
        if "://" in text:
            return self.readings(text)[0]
        path = unicodedata.normalize("NFC", text).strip().removesuffix("*").strip("/")
        first, _, rest = path.partition("/")
        return Ref(first, rest) if first in (self.locale, "en", "ru") else Ref("", path)


def _under(ref: Ref, prefixes: list[Ref]) -> bool:
    return any(
        prefix.locale in ("", ref.locale) and (not prefix.path or f"{ref.path}/".startswith(f"{prefix.path}/"))
        for prefix in prefixes
    )


def _names(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []


class Names:
    """Mirror file names that stay inside the mirror and apart from each other, whatever the file system folds."""

    def __init__(self, taken: Iterable[tuple[Ref, str]]) -> None:
        self._owners: dict[str, list[str]] = {}
        self._files = dict(taken)
        for ref, file in self._files.items():
            wanted = str(ref).split("/")
            parts = file.split("/")
            for depth in range(1, len(parts) + 1):
                self._owners.setdefault(_folded(parts[:depth]), wanted[:depth])

    def file(self, ref: Ref) -> str:
        if ref not in self._files:
            wanted = str(ref).split("/")
            parts: list[str] = []
            for depth, segment in enumerate(wanted, 1):
                suffix = ".md" if depth == len(wanted) else ""
                safe = re.sub(_UNFIT_FOR_A_FILE, "_", segment).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
                is_plain = bool(segment) and safe == segment
                if not is_plain or not self._claim([*parts, safe + suffix], wanted[:depth]):
                    # No wiki path holds a dot, so this name is free.
                    safe = f"{safe or '_'}.{digest(segment)[:8]}"
                parts.append(safe + suffix)
            self._files[ref] = "/".join(parts)
        return self._files[ref]

    def _claim(self, parts: list[str], owner: list[str]) -> bool:
        """Take a file's or folder's name for a wiki path, unless another has it."""
        return self._owners.setdefault(_folded(parts), owner) == owner


def _folded(parts: list[str]) -> str:
    return unicodedata.normalize("NFD", "/".join(parts)).casefold()


def page_path(file: Path) -> str:
    """The wiki path for a relative file name: no extension, and a hyphen for what a path or its URL cannot hold."""
    return re.sub(_UNFIT_FOR_A_PAGE, "-", unicodedata.normalize("NFC", file.with_suffix("").as_posix()))
