"""Where the sections of CORE.md start, and which of them every chat may see. In doubt, a section is private."""

import re
from collections import Counter
from collections.abc import Container
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.words import fold

from .facts import Lines, fact_in
from .model import PUBLIC, TITLES

if TYPE_CHECKING:
    from markdown_it.token import Token

    from openclaw_memory.system.config import Settings

_MARKED_PUBLIC = re.compile(r"(?i)\((?:public|публичн\w*|для всех)\)\W*$")  # ### Office hours (public)
_MARKED_PRIVATE = re.compile(  # ### Internal, ### Owner only
    r"(?i)privat|internal|secret|confiden|\bnotes?\b|\bonly\b|личн|приват|внутрен|секрет|конфиденц|заметк|только|🔒"
)
_WORD = r"[^\W\d_]+"  # letters only
_BEFORE_A_QUALIFIER = r"[(:,/]| [-–—] "  # Access (production), Access - production
_HTML_TAG = r"</?\w+>"
_MARKED_HEADING = r"(?P<hashes>#{1,6})[^#]|<h(?P<level>[1-6])>"  # ##Access, <h2>Access</h2>
_BOLD_LINE = r"\*\*[^*]+\*\*:?|__.+__:?|<summary>.+"  # **Access**, __Access__:, <summary>Access</summary>
_UNDERLINE = r"-{3,}|={3,}"
_LONGEST_TYPED_HEADING = 59
_BOLD_LEVEL = 7
_LABEL_LEVEL = 8
"""The levels of `**Access**` and `Access:`, below every real heading."""


class Heading(NamedTuple):
    start: int
    end: int
    """Lines count from 0, and `end` is the first one after the heading."""
    level: int
    title: str
    kind: str
    subheading: str = ""


class Start(NamedTuple):
    """The heading at which a section starts."""

    heading: Heading
    public: bool


def _letters(text: str) -> str:
    return " ".join(re.findall(_WORD, fold(text)))


_KINDS = {_letters(name): kind for kind, (en, ru) in TITLES.items() for name in (en, ru, f"{en} {ru}", f"{ru} {en}")}


def section_kind(title: str) -> str:
    """Which of the eight sections a heading names, in either language and whatever decorates it; else `other`."""
    if kind := _KINDS.get(_letters(title)):
        return kind
    unqualified = re.split(_BEFORE_A_QUALIFIER, title)[0]
    kind = _KINDS.get(_letters(unqualified), "other")
    return "other" if kind in PUBLIC else kind  # `Team (salaries)` may be no public Team


def find_headings(tokens: "list[Token]", lines: Lines) -> list[Heading]:
    """Real headings, and lines typed as one."""
    headings = []
    for before, token in pairwise(tokens):
        if before.type == "heading_open" and before.map:
            start, end = before.map
            kind = section_kind(token.content)
            reads_as_a_title = "\n" not in token.content and ": " not in token.content
            is_underlined_title = reads_as_a_title and (kind != "other" or _has_body(lines, end))
            if before.markup.startswith("#") or is_underlined_title:
                level = int(before.tag.removeprefix("h"))
                headings.append(Heading(start, end, level, token.content, kind))
                continue  # otherwise it is text above a rule of dashes
        if token.type in ("inline", "code_block") and token.map:
            for number in range(*token.map):
                if typed := _typed_heading(lines, number):
                    headings.append(typed)
    return list(dict.fromkeys(headings))


def _typed_heading(lines: Lines, number: int) -> Heading | None:
    """`##Access`, `<h2>Access</h2>`, `**Access**`, `Access:`, or a name underlined right after a list."""
    written = (lines[number] or "").rstrip()
    line = written.lstrip()
    is_indented = written[:1].isspace()
    if len(line) > _LONGEST_TYPED_HEADING:
        return None
    below = (lines[number + 1] or "").strip() if number + 1 < len(lines) else ""
    title = re.sub(_HTML_TAG, "", line).strip("#*_: ")
    end = number + 1
    kind = _KINDS.get(_letters(title), "other")
    if marked := re.match(_MARKED_HEADING, line):
        level = int(marked["level"] or len(marked["hashes"]))
        kind = section_kind(title)
        is_surely_one = not line.startswith("#") or level > 1  # `#ops` is a channel
    elif re.fullmatch(_BOLD_LINE, line):
        level = _BOLD_LEVEL
        kind = section_kind(title)
        is_surely_one = not title.endswith((".", "!"))
    elif not line[:1].isalpha() or line.endswith((".", ",", ";")) or (is_indented and line[0].islower()):
        return None  # the end of a wrapped sentence may be the word `team` or `access`
    elif re.fullmatch(_UNDERLINE, below) and ": " not in line:
        level = 1 if "=" in below else 2
        end += 1
        is_surely_one = line[0].isupper() and _has_body(lines, end)
    else:
        level = _LABEL_LEVEL
        is_surely_one = line.endswith(":") and not (lines[number - 1] or "").strip()
    if kind == "other" and not is_surely_one:
        return None
    if is_indented and (kind == "other" or kind in PUBLIC):
        return None
    return Heading(number, end, level, title, kind)


def _has_body(lines: Lines, start: int) -> bool:
    """Whether anything follows before the next top heading."""
    for number in range(start, len(lines)):
        if line := (lines[number] or "").strip():
            return not line.startswith(("# ", "## "))
    return False


def section_starts(headings: list[Heading], lines: Lines, settings: "Settings | None") -> list[Start]:
    """In file order. The first stands for the text before any heading."""
    starts = _top_headings(headings)
    if settings and settings.headings:
        starts = [_as_mapped(start, settings) for start in starts]
        renamed = {start.heading.start: start.heading for start in starts}
        headings = [renamed.get(heading.start, heading) for heading in headings]
    preamble = Start(Heading(0, 0, 0, "", "other"), public=False)
    return [preamble, *_with_private_parts(starts, headings, lines)]


def _top_headings(headings: list[Heading]) -> list[Start]:
    """The headings that start a section. The others are its subheadings."""
    first_levels = {heading.kind: heading.level for heading in reversed(headings) if heading.kind != "other"}
    known_levels = set(first_levels.values())
    top_level = min(known_levels, default=0)
    counts = Counter(heading.kind for heading in headings)
    starts: list[Start] = []
    for heading in headings:
        current = starts[-1].heading if starts else None
        in_public = bool(starts) and starts[-1].public
        under_the_files_title = current is headings[0] and headings[0].kind == "other"
        is_nested = current is not None and not under_the_files_title and heading.level > current.level
        if heading.kind == "other":
            if heading.level >= _BOLD_LEVEL and heading.level not in known_levels:
                continue  # emphasis, in a file that does not write its sections this way
            if not is_nested or (in_public and heading.level in known_levels):
                starts.append(Start(heading, public=False))
            continue
        if current and is_nested and not in_public:
            # `### Team` under `## Infrastructure` is about the servers when the real Team stands elsewhere.
            if counts[heading.kind] > 1 or (heading.level >= _BOLD_LEVEL and heading.kind in PUBLIC):
                continue
            # So is a lone `### Services` there, when the file writes its sections at a higher level.
            if heading.kind in PUBLIC - {"identity", "rules"} and top_level <= current.level:
                continue
        starts.append(Start(heading, public=heading.kind in PUBLIC))
    return starts


def _as_mapped(start: Start, settings: "Settings") -> Start:
    """A heading in the person's own words keeps its meaning when its number or emoji changes."""
    name = _letters(start.heading.title)
    kind = next((kind for title, kind in settings.headings.items() if _letters(title) == name), None)
    if kind is None or start.heading.kind != "other":
        return start
    is_agreed = name in map(_letters, settings.public_headings)
    return Start(start.heading._replace(kind=kind), public=kind in PUBLIC and is_agreed)


def _with_private_parts(starts: list[Start], headings: list[Heading], lines: Lines) -> list[Start]:
    """The same sections, with the subheadings of public ones split off: nothing says who may see those."""
    is_public = {start.heading: start.public for start in starts}
    result: list[Start] = []
    public_parent = None
    for at, heading in enumerate(headings):
        if heading in is_public:
            public_parent = heading if is_public[heading] else None
            result.append(Start(heading, is_public[heading]))
            continue
        if public_parent is None:
            continue
        current = result[-1]
        if not current.public and heading.level > current.heading.level:
            continue  # it is inside a part that is private already
        body = _under_subheading(at, headings, is_public, lines)
        public = bool(_MARKED_PUBLIC.search(heading.title))
        if public_parent.kind == "rules" and (current.public or heading.level < _BOLD_LEVEL):
            public = public or _holds_rules_only(heading.title, body)
        stays_public = public and current.public
        if body.strip() and not stays_public:
            part = heading._replace(title=public_parent.title, kind=public_parent.kind, subheading=heading.title)
            result.append(Start(part, public))
    return result


def _under_subheading(at: int, headings: list[Heading], section_headings: Container[Heading], lines: Lines) -> str:
    """The text of `headings[at]`, up to the next section or the next heading that is no deeper."""
    heading = headings[at]
    end = len(lines)
    for index in range(at + 1, len(headings)):
        later = headings[index]
        if later in section_headings or later.level <= heading.level:
            end = later.start
            break
    return "\n".join(line or "" for line in lines[heading.end : end])


def _holds_rules_only(title: str, body: str) -> bool:
    """Rules bind the agent most where strangers speak, so a group of them is withheld only for a cause."""
    names_a_place = any(find_addresses(body)) or literals.hosts(body) or literals.paths(body)
    facts = filter(None, (fact_in(line.lstrip("-*+ "), 0) for line in body.split("\n")))
    has_a_table = "\n|" in f"\n{body}"
    states_a_fact = has_a_table or any(len(fact.key.split()) <= 2 for fact in facts)
    return not (_MARKED_PRIVATE.search(title) or names_a_place or states_a_fact)
