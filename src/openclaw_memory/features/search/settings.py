"""The `search` section of the settings."""

from msgspec import Struct

from openclaw_memory.system.keyfiles import KeyFile


class Embeddings(Struct, frozen=True):
    url: str
    """The base of an OpenAI-compatible API, up to and including `/v1`."""
    model: str
    token_file: KeyFile | None = None

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise ValueError("`url` must start with http:// or https://")


class SearchSettings(Struct, frozen=True):
    folders: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    recall: bool = True
    embeddings: Embeddings | None = None

    def __post_init__(self) -> None:
        if self.languages:
            import Stemmer

            known = Stemmer.algorithms()
            if unknown := [name for name in self.languages if name.lower() not in known]:
                raise ValueError(f"unknown language `{unknown[0]}`; the languages are {', '.join(known)}")
