"""The `wiki` section of the settings."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from openclaw_memory.language import tr
from openclaw_memory.system.keyfiles import SharedKeyFile
from openclaw_memory.workspace import Workspace

LOCALE = r"[a-z]{2,3}(?:-[A-Za-z]{2,4})?"  # en, pt-br
_URL = r"https?://[^\s/@?#]+(?:/[^\s?#]*)?"  # https://example.com/wiki, with no password or query


class WikiSettings(Struct, frozen=True):
    url: str | None = None
    """The wiki's address. Redirects are not followed, so give the final one."""
    token_file: SharedKeyFile | None = None
    """A file that holds the API key. Without it, the key is read from `WIKI_TOKEN`."""
    locale: str | None = None
    """The locale that we publish in, and that a bare path means; by default `language`. All locales are mirrored."""
    prefixes: tuple[str, ...] = ()
    """The paths to mirror, search, read and write; by default all."""
    public: tuple[str, ...] = ()
    """The paths that untrusted sessions may see."""
    members: tuple[str, ...] = ()
    """The paths that members may see as well."""
    publish: dict[str, str] = {}
    """A map from a local folder to a wiki path."""
    update: Literal["recreate", "in-place"] = "in-place"
    """`recreate` updates our own pages by a delete and a create."""
    sync_minutes: Annotated[float, Meta(gt=0)] = 15
    """How often `tick` syncs. The mirror is stale after twice that."""
    timeout: Annotated[float, Meta(gt=0, le=600)] = 60
    """Seconds to wait for one request. A search waits at most 5."""

    def __post_init__(self) -> None:
        if self.url and not re.fullmatch(_URL, self.url.strip()):
            raise ValueError(tr("`url` is the wiki's address with no password in it, such as https://wiki.example.com"))
        if self.locale and not re.fullmatch(LOCALE, self.locale):
            raise ValueError(tr("`locale` is a Wiki.js locale code in lower case, such as en or ru"))
        if not all(map(str.strip, (*self.public, *self.members, *self.prefixes, *self.publish))):
            raise ValueError(tr("a prefix or folder is empty; write `/` for the whole wiki"))
        if self.token_file and self.token_file.startswith("eyJ"):
            raise ValueError(tr("`token_file` names a file that holds the key, not the key itself"))


def settings_of(workspace: Workspace) -> WikiSettings:
    return workspace.section("wiki", WikiSettings)
