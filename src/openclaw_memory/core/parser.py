"""Reading CORE.md. Where its structure is in doubt, text stays private."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from openclaw_memory.errors import Problem
from openclaw_memory.text import frontmatter, literals, markdown
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.secrets import redact
from openclaw_memory.text.words import fold

from .model import PUBLIC, TITLES, Core, Fact, Section

if TYPE_CHECKING:
    from markdown_it.token import Token

    from openclaw_memory.system.config import Settings

_UNFILLED = re.compile(r"(?i)[`*_(\[]*(?:|<[^<>@:]*>|todo|tbd|\.{3}|…|\?+|[-—–])[`*_)\]]*")
_PAIR = re.compile(r"(?s)((?:`[^`]*`|[^:：`\n]){1,80}?)\s*(?::(?!//|\d+(?![\d.]))(?![0-9a-fA-F]{0,4}:)|：)\s*(.*)")
_BULLET = re.compile(r"(?m)^([ \t]*)(?:[•●▪–—][ \t\u00a0]*|[-*][\u00a0\u202f]+|-(?=[^\W\d][^:\n]*: ))")
_HIDDEN = re.compile(
    r"(?ms)(`[^`\n]+`)"
    r"|^ *<!--(?:[^\n]*?|(?:(?!<!--).)*?)-->"  # a later comment's end does not close this one
    r"|<!--(?:(?!<!--|\n *#).)*?-->"  # one that opens inside a line hides no heading
)
_MARKED_PUBLIC = re.compile(r"(?i)\((?:public|публичн\w*|для всех)\)\W*$")
_MARKED_PRIVATE = re.compile(
    r"(?i)privat|internal|secret|confiden|\bnotes?\b|\bonly\b|личн|приват|внутрен|секрет|конфиденц|заметк|только|🔒"
)
_BOLD, _LABEL = 7, 8
"""The levels of `**Access**` and `Access:`, below every real heading."""


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str
    kind: str
    subheading: str = ""


def _letters(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", fold(text)))


_KINDS = {_letters(name): kind for kind, (en, ru) in TITLES.items() for name in (en, ru, f"{en} {ru}", f"{ru} {en}")}


def section_kind(title: str) -> str:
    """Which of the eight sections a heading names, in either language and whatever decorates it; else `other`."""
    qualified = _KINDS.get(_letters(re.split(r"[(:,/]| [-–—] ", title)[0]), "other")  # `Access (production)`
    return _KINDS.get(_letters(title), "other" if qualified in PUBLIC else qualified)


def parse(text: str, path: Path, settings: "Settings | None" = None) -> Core:
    """Parse normalised text. `path` only names the file in errors; `settings` tell what a person's headings mean."""
    safe = redact(text)
    pairs = zip(text.split("\n"), safe.split("\n"), strict=True)
    secret_lines = tuple(number for number, (before, after) in enumerate(pairs, 1) if before != after)
    lines = _prepare(safe, path)
    tokens = markdown.parse("\n".join(line or "" for line in lines), html=False)  # `<details>` must hide no heading
    headings = _headings(tokens, lines)
    starts = _section_starts(headings)
    if settings and settings.headings:
        starts = [_as_mapped(heading, public, settings) for heading, public in starts]
        renamed = {heading.start: heading for heading, _ in starts}
        headings = [renamed.get(heading.start, heading) for heading in headings]
    starts = [(_Heading(0, 0, 0, "", "other"), False), *_closed_parts(starts, headings, lines)]
    firsts = [heading.start for heading, _ in starts]

    def section_at(line: int) -> int:
        return bisect_left(firsts, line) - 1

    facts, items = _entries(
        tokens, lines, {heading.start for heading in headings}, lambda line: starts[section_at(line)][0].kind
    )
    own: list[tuple[list[Fact], list[str]]] = [([], []) for _ in starts]
    for fact in facts:
        own[section_at(fact.line)][0].append(fact)
    for number, item in items:
        own[section_at(number)][1].append(item)
    sections = []
    for (heading, public), end, (facts, texts) in zip(starts, [*firsts[1:], len(lines)], own, strict=True):
        body = "\n".join(line.rstrip() for line in lines[heading.end : end] if line is not None)
        body = re.sub(r"\n{3,}", "\n\n", body).strip("\n")
        if body.strip(" -*_\n"):
            line = heading.start + 1
            entries = (tuple(facts), tuple(texts))
            sections.append(Section(heading.kind, heading.title, public, line, body, *entries, heading.subheading))
    return Core(tuple(sections), secret_lines)


def _prepare(text: str, path: Path) -> list[str | None]:
    """The lines with comments and front matter out (None where nothing is left) and typed bullets made real."""
    text = re.sub(r"(?m)^[\ufeff\u200b\u2060]+", "", text)  # left by pasting and by joining files
    original = text.split("\n")
    code: set[int] = set()
    for token in markdown.parse(text):
        first, end = token.map or (0, 0)
        if token.type == "fence":
            # Another block's end may seem to close it, with whole sections in between.
            _, _, after_heading = f"\n{token.content}".partition("\n##")
            reopened = re.search(rf"\n{token.markup}\w", after_heading)
            if reopened or end - first < 2 or not original[end - 1].rstrip().endswith(token.markup):
                raise Problem(
                    f"{path}, line {first + 1}: this code fence is never closed; add {token.markup} after it."
                )
            code.update(range(first, end))
        elif token.type == "code_block" and not token.level and re.match(r" *[-*+•] ", token.content):
            original[first:end] = token.content.split("\n")[: end - first]  # an indented list, not code
    prose = "\n".join("" if number in code else line for number, line in enumerate(original))
    if header := frontmatter.split(prose):
        prose = "\n" * prose.count("\n", 0, header.end) + prose[header.end :]
    prose = _HIDDEN.sub(lambda match: match[1] or "\n" * match[0].count("\n"), prose)
    if unclosed := re.search(r"(?m)^ *<!--", prose):
        line = prose.count("\n", 0, unclosed.start()) + 1
        raise Problem(f"{path}, line {line}: this comment is never closed; add --> after it.")
    cleaned = _BULLET.sub(r"\1- ", prose).replace("\u00a0", " ").split("\n")
    return [
        before if number in code else None if before.strip() and not after.strip() else after
        for number, (before, after) in enumerate(zip(original, cleaned, strict=True))
    ]


def _headings(tokens: "list[Token]", lines: list[str | None]) -> list[_Heading]:
    """Real headings, and lines typed as one."""
    found = []
    for before, token in pairwise(tokens):
        if before.type == "heading_open" and before.map:
            start, end = before.map
            kind = section_kind(token.content)
            titled = "\n" not in token.content and ": " not in token.content
            if before.markup.startswith("#") or (titled and (kind != "other" or _has_body(lines, end))):
                found.append(_Heading(start, end, int(before.tag[1]), token.content, kind))
                continue  # otherwise it is text above a rule of dashes
        if token.type in ("inline", "code_block") and token.map:
            found += filter(None, (_typed_heading(lines, number) for number in range(*token.map)))
    return list(dict.fromkeys(found))


def _typed_heading(lines: list[str | None], number: int) -> _Heading | None:
    """`##Access`, `<h2>Access</h2>`, `**Access**`, `Access:`, or a name underlined right after a list."""
    written = (lines[number] or "").rstrip()
    line, indented = written.lstrip(), written[:1].isspace()
    if len(line) >= 60:
        return None
    below = (lines[number + 1] or "").strip() if number + 1 < len(lines) else ""
    title, end = re.sub(r"</?\w+>", "", line).strip("#*_: "), number + 1
    kind = _KINDS.get(_letters(title), "other")
    if marked := re.match(r"(#{1,6})[^#]|<h([1-6])>", line):
        level, kind = int(marked[2] or len(marked[1])), section_kind(title)
        clear = not line.startswith("#") or level > 1  # `#ops` is a channel
    elif re.fullmatch(r"\*\*[^*]+\*\*:?|__.+__:?|<summary>.+", line):
        level, kind, clear = _BOLD, section_kind(title), not title.endswith((".", "!"))
    elif not line[:1].isalpha() or line.endswith((".", ",", ";")) or (indented and line[0].islower()):
        return None  # the end of a wrapped sentence may be the word `team` or `access`
    elif re.fullmatch(r"-{3,}|={3,}", below) and ": " not in line:
        level, end, clear = 1 if "=" in below else 2, end + 1, line[0].isupper() and _has_body(lines, end + 1)
    else:
        level, clear = _LABEL, line.endswith(":") and not (lines[number - 1] or "").strip()
    if (kind == "other" and not clear) or (indented and (kind == "other" or kind in PUBLIC)):
        return None
    return _Heading(number, end, level, title, kind)


def _has_body(lines: list[str | None], start: int) -> bool:
    """Whether anything follows before the next top heading."""
    following = (line for number in range(start, len(lines)) if (line := (lines[number] or "").strip()))
    return not next(following, "# ").startswith(("# ", "## "))


def _section_starts(headings: list[_Heading]) -> list[tuple[_Heading, bool]]:
    """The headings that start a section, and whether it is public. The others are its subheadings."""
    known_levels = {each.kind: each.level for each in reversed(headings) if each.kind != "other"}.values()
    top = min(known_levels, default=0)
    counts = Counter(each.kind for each in headings)
    starts: list[tuple[_Heading, bool]] = []
    for heading in headings:
        current, public = starts[-1] if starts else (None, False)
        is_title = current is not None and current is headings[0] and current.kind == "other"
        nested = current is not None and not is_title and heading.level > current.level
        if heading.kind == "other":
            if heading.level >= _BOLD and heading.level not in known_levels:
                continue  # emphasis, in a file that does not write its sections this way
            if not nested or (public and heading.level in known_levels):
                starts.append((heading, False))
        else:
            # `### Team` under `## Infrastructure` is about the servers when the real Team stands elsewhere.
            doubtful = counts[heading.kind] > 1 or (heading.level >= _BOLD and heading.kind in PUBLIC)
            # So is a lone `### Services` there, when the file writes its sections at a higher level.
            doubtful |= heading.kind in PUBLIC - {"identity", "rules"} and current is not None and top <= current.level
            if not (nested and doubtful and not public):
                starts.append((heading, heading.kind in PUBLIC))
    return starts


def _as_mapped(heading: _Heading, public: bool, settings: "Settings") -> tuple[_Heading, bool]:
    """A heading in the person's own words keeps its meaning when its number or emoji changes."""
    name = _letters(heading.title)
    kind = next((kind for title, kind in settings.headings.items() if _letters(title) == name), None)
    if kind is None or heading.kind != "other":
        return heading, public
    return heading._replace(kind=kind), kind in PUBLIC and name in map(_letters, settings.public_headings)


def _closed_parts(
    starts: list[tuple[_Heading, bool]], headings: list[_Heading], lines: list[str | None]
) -> list[tuple[_Heading, bool]]:
    """The same sections, with the subheadings of public ones split off: nothing says who may see those."""
    sections = dict(starts)
    result: list[tuple[_Heading, bool]] = []
    parent = None
    for at, heading in enumerate(headings):
        if heading in sections:
            parent = heading if sections[heading] else None
            result.append((heading, sections[heading]))
            continue
        if parent is None:
            continue
        current, is_open = result[-1]
        if not is_open and heading.level > current.level:
            continue
        later = (headings[index] for index in range(at + 1, len(headings)))
        end = next((other.start for other in later if other in sections or other.level <= heading.level), len(lines))
        body = "\n".join(line or "" for line in lines[heading.end : end])
        public = bool(_MARKED_PUBLIC.search(heading.title))
        if parent.kind == "rules" and (is_open or heading.level < _BOLD):
            public = public or _holds_rules_only(heading.title, body)
        if body.strip() and not (public and is_open):
            result.append((heading._replace(title=parent.title, kind=parent.kind, subheading=heading.title), public))
    return result


def _holds_rules_only(title: str, body: str) -> bool:
    """Rules bind the agent most where strangers speak, so a group of them is withheld only for a cause."""
    names_a_place = any(find_addresses(body)) or literals.hosts(body) or literals.paths(body)
    facts = filter(None, (_fact(line.lstrip("-*+ "), 0) for line in body.split("\n")))
    states_a_fact = "\n|" in f"\n{body}" or any(len(fact.key.split()) <= 2 for fact in facts)
    return not (_MARKED_PRIVATE.search(title) or names_a_place or states_a_fact)


def _entries(
    tokens: "list[Token]", lines: list[str | None], headings: set[int], kind_at: Callable[[int], str]
) -> tuple[list[Fact], list[tuple[int, str]]]:
    """The facts and list items. Unfilled ones are taken out of `lines`."""
    facts: list[Fact] = []
    items: list[tuple[int, str]] = []
    cells: list[str] = []
    table: tuple[int, int] = (0, 0)

    def drop(start: int, end: int) -> None:
        lines[start:end] = [None] * (end - start)

    for at, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "table_open":
            table = (start, len(facts))
        elif (
            token.type == "table_close"
            and len(facts) == table[1]
            and not (lines[table[0] + 2 : table[0] + 3] or [""])[0]
        ):
            drop(table[0], table[0] + 2)
        elif token.type == "tr_open" and tokens[at - 1].type != "thead_open":
            close = next(i for i in range(at, len(tokens)) if tokens[i].type == "tr_close")
            cells = [_unbold(cell.content) for cell in tokens[at:close] if cell.type == "inline"]
            values = [cell for cell in cells[1:] if not _UNFILLED.fullmatch(cell)]
            if values:
                facts.append(Fact(cells[0].strip("`:"), " | ".join(values), start + 1))
            elif len(cells) > 1:
                drop(start, end)
        elif token.type == "list_item_open" and tokens[at + 1].type == "list_item_close":
            drop(start, start + 1)
        elif token.type == "inline" and tokens[at - 1].type == "paragraph_open":
            written = _unbold(token.content).split("\n")
            listed = tokens[at - 2].type == "list_item_open"
            end = next((line for line in range(start, end) if line in headings), end) if listed else start
            prose = enumerate(written[end - start :], end)
            later = [fact for n, line in prose if n not in headings and (fact := _fact(line, n + 1))]
            if end == start:
                facts += later
                continue
            item = " ".join(" ".join(written[: end - start]).split())
            pair = _PAIR.fullmatch(item)
            after = [each.type for each in tokens[at + 2 : at + 5]]  # `- Run this:` leads to what follows it
            sentence = pair and len(pair[1].split()) > 2 and kind_at(start + 1) in ("rules", "issues")
            if (
                after[0] == "list_item_close"
                and not {"fence", "code_block"} & set(after)
                and not sentence  # `- Mark unfinished work with: TODO`
                and _UNFILLED.fullmatch(pair[2] if pair else item)
            ):
                drop(start, end)
            else:
                items.append((start + 1, item))
                facts += filter(None, [_fact(item, start + 1)])
            facts += later
    return facts, items


def _fact(text: str, line: int) -> Fact | None:
    pair = _PAIR.fullmatch(text.strip())
    return Fact(pair[1].strip("`*_ "), pair[2], line) if pair and not _UNFILLED.fullmatch(pair[2]) else None


def _unbold(text: str) -> str:
    return re.sub(r"(`[^`]*`)|\*\*|(?<!\w)__(?=\w)|(?<=[\w:])__(?!\w)", lambda match: match[1] or "", text).strip()
