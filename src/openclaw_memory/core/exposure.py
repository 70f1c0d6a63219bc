"""What an approval opens and closes, in words for the person who approves."""

from msgspec import Struct

from openclaw_memory.language import tr
from openclaw_memory.workspace import Workspace

from . import access, sources
from .model import Core

_MOST_FILES = 10


class Exposure(Struct, frozen=True):
    public: list[str]
    """The lines that strangers could not see before."""
    doubtful: list[str]
    """The subheadings of public sections, which were taken as private."""
    closed: list[str]
    """The notes that Access keeps out of search."""
    unclear: list[str]
    """The lines of Access in which no file here was recognised."""

    def lines(self) -> list[str]:
        said = []
        if self.public:
            said += [tr("Now visible to every chat, strangers included:"), *(f"  {line}" for line in self.public)]
        if self.doubtful:
            said.append(
                tr(
                    "Cannot tell whether these are private, so they are: {titles}. "
                    "End a heading with (public) to show its part to every chat.",
                    titles=", ".join(self.doubtful),
                )
            )
        if self.closed:
            names = ", ".join(self.closed[:_MOST_FILES])
            if len(self.closed) > _MOST_FILES:
                names = tr("{names} and {number} more", names=names, number=len(self.closed) - _MOST_FILES)
            said.append(tr("Kept out of search, as Access names them: {names}.", names=names))
        if self.unclear:
            said.append(
                tr("Cannot tell which file these lines of Access mean. If it is here, give its path in backticks:")
            )
            said += [f"  {line}" for line in self.unclear]
        return said


def of(workspace: Workspace, before: Core, after: Core) -> Exposure:
    shown = set(_public_lines(before))
    doubtful = [section.subheading for section in after.sections if section.subheading and not section.public]
    places = access.places(workspace)
    closed = sources.Listing(workspace, sources.declared(workspace), [place.path for place in places]).withheld
    understood = {place.line for place in places if place.exists or _closes_any(place, closed)}
    known = understood.union(_access_lines(before))
    unclear = [line for line in _access_lines(after) if line not in known and _says_something(line)]
    opened = [line for line in _public_lines(after) if line not in shown]
    return Exposure(opened, doubtful, sorted(closed), unclear)


def _closes_any(place: access.Place, paths: list[str]) -> bool:
    return any(map(access.matcher([place.path]).search, paths))


def _access_lines(core: Core) -> list[str]:
    return [line for section in core.sections if section.kind == "access" for line in section.body.split("\n")]


def _public_lines(core: Core) -> list[str]:
    return [line for section in core.sections if section.public for line in section.body.split("\n") if line.strip()]


def _says_something(line: str) -> bool:
    return any(map(str.isalnum, line)) and not line.startswith(("#", "```")) and not line.endswith(":")
