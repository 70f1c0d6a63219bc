"""The stored values that one package writes and another reads."""

from msgspec import Struct

from .state import Key


class Limits(Struct, frozen=True):
    """How many characters of workspace files a host shows."""

    per_file: int = 20_000
    total: int = 60_000


LIMITS = Key("limits", Limits)
"""Set by a host's adapter."""
GIT_TRACKS = Key("git tracks", list[str])
"""The files that a host's adapter found under version control, where private text must not go."""
INJECTED = Key("injected", dict[str, int])
"""How many characters each slot of the last trusted turn held."""


def last_seen(name: str) -> Key[float]:
    """When a hook, or `tick`, last ran; to the minute."""
    return Key(f"seen:{name}", float)
