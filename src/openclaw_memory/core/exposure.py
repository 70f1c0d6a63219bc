"""What an approval opens and closes, in words for the person who approves."""

from msgspec import Struct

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
            said += ["Now visible to every chat, strangers included:", *(f"  {line}" for line in self.public)]
        if self.doubtful:
            said.append(
                f"Cannot tell whether these are private, so they are: {', '.join(self.doubtful)}. "
                "End a heading with (public) to show its part to every chat."
            )
        if self.closed:
            more = len(self.closed) - _MOST_FILES
            ending = f" and {more} more" if more > 0 else ""
            said.append(f"Kept out of search, as Access names them: {', '.join(self.closed[:_MOST_FILES])}{ending}.")
        if self.unclear:
            said.append("Cannot tell which file these lines of Access mean. If it is here, give its path in backticks:")
            said += [f"  {line}" for line in self.unclear]
        return said


def of(workspace: Workspace, before: Core, after: Core) -> Exposure:
    shown = set(_public_lines(before))
    doubtful = [section.subheading for section in after.sections if section.subheading and not section.public]
    places = access.places(workspace)
    closed = sources.Listing(workspace, sources.declared(workspace), [place.path for place in places]).withheld
    clear = {place.line for place in places if place.exists or any(map(access.matcher([place.path]).search, closed))}
    known = clear.union(*(section.body.split("\n") for section in before.sections if section.kind == "access"))
    written = [line for section in after.sections if section.kind == "access" for line in section.body.split("\n")]
    unclear = [line for line in written if line not in known and _says_something(line)]
    return Exposure([line for line in _public_lines(after) if line not in shown], doubtful, sorted(closed), unclear)


def _public_lines(core: Core) -> list[str]:
    return [line for section in core.sections if section.public for line in section.body.split("\n") if line.strip()]


def _says_something(line: str) -> bool:
    return any(map(str.isalnum, line)) and not line.startswith(("#", "```")) and not line.endswith(":")
