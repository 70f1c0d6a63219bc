"""The `search` section of the settings."""

from msgspec import Struct

from openclaw_memory.language import tr
from openclaw_memory.system.keyfiles import KeyFile


class Embeddings(Struct, frozen=True):
    url: str
    """The base of an OpenAI-compatible API, up to and including `/v1`."""
    model: str
    """The model's name."""
    token_file: KeyFile | None = None
    """A file that holds only the endpoint's key."""

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise ValueError(tr("`url` must start with http:// or https://"))


class SearchSettings(Struct, frozen=True):
    folders: tuple[str, ...] = ()
    """More folders to search as notes."""
    exclude: tuple[str, ...] = ()
    """Files or folders to skip, as patterns from the workspace: `drafts`, `*/CHANGELOG.md`."""
    languages: tuple[str, ...] = ()
    """Snowball languages beside English and Russian: `[german, spanish]`."""
    recall: bool = True
    """Whether to recall on each turn."""
    embeddings: Embeddings | None = None
    """An endpoint for search by meaning."""

    def __post_init__(self) -> None:
        if self.languages:
            import Stemmer

            known = Stemmer.algorithms()
            for name in self.languages:
                if name.lower() not in known:
                    choices = ", ".join(known)
                    raise ValueError(
                        tr("unknown language `{name}`; the languages are {choices}", name=name, choices=choices)
                    )
