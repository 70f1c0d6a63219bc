"""The shared lessons: `lessons/all.md` and `lessons/ROLE.md`, one list item each."""

import re
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from openclaw_memory.system import resources
from openclaw_memory.text import markdown
from openclaw_memory.text.secrets import redact

from .blueprint import Blueprint
from .entries import COMMENT
from .member import Page
from .spec import EVERYONE

_ORIGINS = re.compile(r"<!-- from ([^>]*?) *-->")  # <!-- from ops:3fa9 web:77b0 -->
_TYPED_BULLET = re.compile(r"(?m)^[ \t]*[•●–—][ \t\u00a0]*")  # "• ", which Markdown does not take for a list


@lru_cache(maxsize=32)
def parse(text: str) -> tuple[str, ...]:
    """Each list item or paragraph as one line."""
    prose = _TYPED_BULLET.sub("- ", COMMENT.sub("", text))
    tokens = markdown.parse(redact(prose))
    paragraphs = [inline.content for opening, inline in pairwise(tokens) if opening.type == "paragraph_open"]
    return tuple(map(markdown.one_line, paragraphs))


def meant_for(blueprint: Blueprint, role: str | None) -> list[str]:
    files = [file for file in blueprint.under("lessons") if Path(file).stem in (EVERYONE, role)]
    return list(dict.fromkeys(line for file in files for line in parse(blueprint.files[file])))


def of(blueprint: Blueprint, name: str) -> tuple[str, ...]:
    """An agent's shared lessons. One that names a server or a key which its role may not see is left out whole."""
    return tuple(filter(blueprint.screen(name).passes, meant_for(blueprint, blueprint.spec.agents[name].role)))


def pages(blueprint: Blueprint) -> list[Page]:
    if f"lessons/{EVERYONE}.md" not in blueprint.files:
        return []
    lines = filter(blueprint.wiki_screen.passes, meant_for(blueprint, None))
    text = resources.render(f"{blueprint.spec.language}/fleet/lessons.md", lessons=list(lines))
    return [Page("lessons/shared", title_of(text), text)]


def title_of(text: str) -> str:
    return text.lstrip().partition("\n")[0].lstrip("# ")


def origins(text: str) -> set[str]:
    """The inbox items, as `agent:id`, that a file's lessons came from."""
    return {origin for listed in _ORIGINS.findall(text) for origin in listed.split()}


def with_lesson(text: str, lesson: str, came_from: list[str]) -> str:
    if origins(text) >= set(came_from):
        return text
    return f"{text.rstrip()}\n- {markdown.one_line(lesson)} <!-- from {' '.join(came_from)} -->\n".lstrip()


def without(text: str, gone: set[str]) -> str:
    return "\n".join(line for line in text.split("\n") if not origins(line) & gone)
