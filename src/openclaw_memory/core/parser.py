"""Reading CORE.md: its lines are cleaned here, `outline` finds the sections, and `facts` what each of them holds."""

import re
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.text import frontmatter, markdown
from openclaw_memory.text.secrets import redact

from . import outline
from .facts import Lines, Reader
from .model import Core, Section

if TYPE_CHECKING:
    from markdown_it.token import Token

    from openclaw_memory.system.config import Settings

_TYPED_BULLET = re.compile(  # `• Name`, a dash and a no-break space, `-Name: Ada`
    r"(?m)^([ \t]*)(?:[•●▪–—][ \t\u00a0]*|[-*][\u00a0\u202f]+|-(?=[^\W\d][^:\n]*: ))"
)
_CODE_OR_COMMENT = re.compile(
    r"(?ms)(`[^`\n]+`)"  # code is matched so that it can be kept
    r"|^ *<!--(?:[^\n]*?|(?:(?!<!--).)*?)-->"  # a later comment's end does not close this one
    r"|<!--(?:(?!<!--|\n *#).)*?-->"  # one that opens inside a line hides no heading
)
_OPEN_COMMENT = r"(?m)^ *<!--"
_INVISIBLE_START = r"(?m)^[\ufeff\u200b\u2060]+"  # left by pasting and by joining files
_LIST_ITEM = r" *[-*+•] "


def parse(text: str, path: Path, settings: "Settings | None" = None) -> Core:
    """Parse normalised text. `path` only names the file in errors; `settings` tell what a person's headings mean."""
    safe = redact(text)
    pairs = zip(text.split("\n"), safe.split("\n"), strict=True)
    secret_lines = tuple(number for number, (before, after) in enumerate(pairs, 1) if before != after)
    return Core(_sections(_cleaned_lines(safe, path), settings), secret_lines)


def _sections(lines: Lines, settings: "Settings | None") -> tuple[Section, ...]:
    tokens = markdown.parse("\n".join(line or "" for line in lines), html=False)  # `<details>` must hide no heading
    headings = outline.find_headings(tokens, lines)
    starts = outline.section_starts(headings, lines, settings)
    first_lines = [start.heading.start for start in starts]

    def section_at(line: int) -> int:
        return bisect_left(first_lines, line) - 1

    def kind_at(line: int) -> str:
        return starts[section_at(line)].heading.kind

    reader = Reader(tokens, lines, {heading.start for heading in headings}, kind_at)
    reader.read()
    facts = defaultdict(list)
    for fact in reader.facts:
        facts[section_at(fact.line)].append(fact)
    items = defaultdict(list)
    for item in reader.items:
        items[section_at(item.line)].append(item.text)

    sections = []
    ends = [*first_lines[1:], len(lines)]
    for index, (heading, public) in enumerate(starts):
        body = _body(lines[heading.end : ends[index]])
        if body.strip(" -*_\n"):
            section = Section(
                kind=heading.kind,
                title=heading.title,
                public=public,
                line=heading.start + 1,
                body=body,
                facts=tuple(facts[index]),
                items=tuple(items[index]),
                subheading=heading.subheading,
            )
            sections.append(section)
    return tuple(sections)


def _body(lines: Lines) -> str:
    text = "\n".join(line.rstrip() for line in lines if line is not None)
    return re.sub(r"\n{3,}", "\n\n", text).strip("\n")


def _cleaned_lines(text: str, path: Path) -> Lines:
    """The lines with comments and front matter out (None where nothing is left) and typed bullets made real."""
    text = re.sub(_INVISIBLE_START, "", text)
    original = text.split("\n")
    code: set[int] = set()
    for token in markdown.parse(text):
        first, end = token.map or (0, 0)
        if token.type == "fence":
            _require_closed(token, original, path)
            code.update(range(first, end))
        elif token.type == "code_block" and not token.level and re.match(_LIST_ITEM, token.content):
            original[first:end] = token.content.split("\n")[: end - first]  # an indented list, not code
    prose = "\n".join("" if number in code else line for number, line in enumerate(original))
    prose = _TYPED_BULLET.sub(r"\1- ", _without_hidden_text(prose, path)).replace("\u00a0", " ")

    lines: Lines = []
    for number, (before, after) in enumerate(zip(original, prose.split("\n"), strict=True)):
        if number in code:
            lines.append(before)
        elif before.strip() and not after.strip():
            lines.append(None)
        else:
            lines.append(after)
    return lines


def _require_closed(fence: "Token", lines: list[str], path: Path) -> None:
    first, end = fence.map or (0, 0)
    has_an_end = end - first >= 2 and lines[end - 1].rstrip().endswith(fence.markup)
    # Another block's end may seem to close it, with whole sections in between.
    _, _, after_heading = f"\n{fence.content}".partition("\n##")
    another_opens = re.search(rf"\n{fence.markup}\w", after_heading)
    if another_opens or not has_an_end:
        raise Problem(
            tr(
                "{path}, line {line}: this code fence is never closed; add {mark} after it.",
                path=path,
                line=first + 1,
                mark=fence.markup,
            )
        )


def _without_hidden_text(prose: str, path: Path) -> str:
    """Front matter and comments leave their line breaks, so that each line keeps its number."""
    if header := frontmatter.split(prose):
        prose = "\n" * prose.count("\n", 0, header.end) + prose[header.end :]
    prose = _CODE_OR_COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), prose)
    if unclosed := re.search(_OPEN_COMMENT, prose):
        line = prose.count("\n", 0, unclosed.start()) + 1
        raise Problem(tr("{path}, line {line}: this comment is never closed; add --> after it.", path=path, line=line))
    return prose
