"""Reading CORE.md. Where its structure is in doubt, text stays private."""

import re
import unicodedata
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .. import markdown
from ..errors import Problem
from ..redact import redact
from .model import PUBLIC, TITLES, Core, Fact, Section

if TYPE_CHECKING:
    from markdown_it.token import Token

_UNFILLED = re.compile(r"(?i)[`*_(\[]*(?:|<[^<>@:]*>|todo|tbd|\.{3}|…|\?+|[-—–])[`*_)\]]*")
_PAIR = re.compile(r"(?s)((?:`[^`]*`|[^:：`\n]){1,80}?)\s*(?::(?!//|\d+(?![\d.]))(?![0-9a-fA-F]{0,4}:)|：)\s*(.*)")
_BULLET = re.compile(r"(?m)^([ \t]*)(?:[•●▪–—][ \t\u00a0]*|[-*][\u00a0\u202f]+|-(?=[^\W\d][^:\n]*: ))")
_TYPED_HEADING = re.compile(r"(#{1,6})[^#].*|\*\*.+\*\*:?|[^\W\d].*")


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str
    kind: str


def _letters(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", text).casefold().replace("ё", "е")))


_KINDS = {_letters(name): kind for kind, (en, ru) in TITLES.items() for name in (en, ru, f"{en} {ru}", f"{ru} {en}")}


def section_kind(title: str) -> str:
    """Which of the eight sections a heading names, in either language and whatever decorates it; else `other`."""
    return _KINDS.get(_letters(title), "other")


def parse(text: str, path: Path) -> Core:
    """Parse normalised text. `path` only names the file in errors."""
    safe = redact(text)
    pairs = zip(text.split("\n"), safe.split("\n"), strict=True)
    secret_lines = tuple(number for number, (before, after) in enumerate(pairs, 1) if before != after)
    lines = _prepare(safe, path)
    tokens = markdown.parse("\n".join(line or "" for line in lines))
    headings = _headings(tokens, lines)
    facts, items = _entries(tokens, lines, {heading.start for heading in headings})
    starts = [(_Heading(0, 0, 0, "", "other"), False), *_section_starts(headings)]
    sections = []
    for (heading, public), end in zip(starts, [*(each.start for each, _ in starts[1:]), len(lines)], strict=True):
        body = "\n".join(line.rstrip() for line in lines[heading.end : end] if line is not None)
        body = re.sub(r"\n{3,}", "\n\n", body).strip("\n")
        if any(line.strip(" -*_") and not line.startswith("#") for line in body.split("\n")):
            own_facts = tuple(fact for fact in facts if heading.start < fact.line <= end)
            own_items = tuple(item for line, item in items if heading.start < line <= end)
            sections.append(Section(heading.kind, heading.title, public, heading.start + 1, body, own_facts, own_items))
    return Core(tuple(sections), secret_lines)


def _prepare(text: str, path: Path) -> list[str | None]:
    """The lines with comments and front matter out (None where nothing is left) and typed bullets made real."""
    original = text.split("\n")
    code: set[int] = set()
    for token in markdown.parse(text):
        if token.type == "fence" and token.map:
            first, end = token.map
            if end - first < 2 or not original[end - 1].rstrip().endswith(token.markup):
                raise Problem(
                    f"{path}, line {first + 1}: this code fence is never closed; add {token.markup} after it."
                )
            code.update(range(first, end))
    prose = "\n".join("" if number in code else line for number, line in enumerate(original))
    hidden = r"(?s)\A---\n\w+:.*?\n---(?=\n)|(`[^`\n]+`)|<!--.*?-->"
    prose = re.sub(hidden, lambda match: match[1] or "\n" * match[0].count("\n"), prose)
    if unclosed := re.search(r"(?m)^ *<!--", prose):
        line = prose.count("\n", 0, unclosed.start()) + 1
        raise Problem(f"{path}, line {line}: this comment is never closed; add --> after it.")
    cleaned = _BULLET.sub(r"\1- ", prose).replace("\u00a0", " ").split("\n")
    return [
        before if number in code else None if before.strip() and not after.strip() else after
        for number, (before, after) in enumerate(zip(original, cleaned, strict=True))
    ]


def _headings(tokens: "list[Token]", lines: list[str | None]) -> list[_Heading]:
    """Real headings, and lines that only name a section: `##Access`, `**Access**`, `Access:`."""
    found = []
    for before, token in pairwise(tokens):
        if before.type == "heading_open" and before.map and "\n" not in token.content and ": " not in token.content:
            found.append(
                _Heading(before.map[0], before.map[1], int(before.tag[1]), token.content, section_kind(token.content))
            )
        elif before.type == "heading_open" and before.map and before.markup.startswith("#"):
            found.append(_Heading(before.map[0], before.map[1], int(before.tag[1]), token.content, "other"))
        elif token.type in ("inline", "html_block", "code_block") and token.map:
            for number in range(*token.map):
                line = (lines[number] or "").strip()
                typed = _TYPED_HEADING.fullmatch(line)
                if typed and len(line) < 60 and (kind := section_kind(line)) != "other":
                    found.append(_Heading(number, number + 1, len(typed[1] or "##"), line.strip("#*: "), kind))
    return list(dict.fromkeys(found))


def _section_starts(headings: list[_Heading]) -> list[tuple[_Heading, bool]]:
    """The headings that start a section, and whether it is public. The others are its subheadings."""
    known_levels = {each.kind: each.level for each in reversed(headings) if each.kind != "other"}.values()
    starts: list[tuple[_Heading, bool]] = []
    for heading in headings:
        current, public = starts[-1] if starts else (None, False)
        is_title = current is not None and current is headings[0] and current.kind == "other"
        nested = current is not None and not is_title and heading.level > current.level
        if heading.kind == "other":
            if not nested or (public and heading.level in known_levels):
                starts.append((heading, False))
        else:
            # `### Team` under `## Infrastructure` is about the servers when the real Team stands elsewhere.
            twice = sum(each.kind == heading.kind for each in headings) > 1
            if not (nested and twice and not public):
                starts.append((heading, heading.kind in PUBLIC))
    return starts


def _entries(
    tokens: "list[Token]", lines: list[str | None], headings: set[int]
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
            end = min([end, *(line for line in headings if start <= line < end)])
            written = _unbold("\n".join(token.content.split("\n")[: end - start]))
            if tokens[at - 2].type != "list_item_open":
                facts += [fact for n, line in enumerate(written.split("\n"), start + 1) if (fact := _fact(line, n))]
                continue
            item = " ".join(written.split())
            pair = _PAIR.fullmatch(item)
            after = [each.type for each in tokens[at + 2 : at + 5]]  # `- Run this:` leads to what follows it
            if (
                after[0] == "list_item_close"
                and not {"fence", "code_block"} & set(after)
                and _UNFILLED.fullmatch(pair[2] if pair else item)
            ):
                drop(start, end)
                continue
            items.append((start + 1, item))
            if fact := _fact(item, start + 1):
                facts.append(fact)
    return facts, items


def _fact(text: str, line: int) -> Fact | None:
    pair = _PAIR.fullmatch(text.strip())
    return Fact(pair[1].strip("`*_ "), pair[2], line) if pair and not _UNFILLED.fullmatch(pair[2]) else None


def _unbold(text: str) -> str:
    return re.sub(r"(`[^`]*`)|\*\*|(?<!\w)__(?=\w)|(?<=[\w:])__(?!\w)", lambda match: match[1] or "", text).strip()
