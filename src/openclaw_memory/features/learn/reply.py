"""What the model is asked, and the form of its reply."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from openclaw_memory.core.approval import approved
from openclaw_memory.core.model import Core
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.learning import OWN_PROMPT, SAID, ModelRequest, object_schema
from openclaw_memory.language import tr
from openclaw_memory.system import resources
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import evidence, settings
from .excerpt import Window
from .lesson_files import KINDS
from .lessons import Lessons

_MOST_SHOWN = 30
"""Of the lines of CORE.md, and of the lessons outside LEARNED.md: those that share most words with the excerpt."""
_CORE_LINE_CHARS = 300
_MOST_BRACES_TRIED = 20
_ERROR = r"(?i)rate.?limit|quota|usage limit|overloaded|api error|credit balance|try again later|unauthorized|лимит"
"""A provider's failure, which some programs pass on as if it were the summary."""
_TALK_OF_ERRORS = rf"{_ERROR}|\b429\b"


class Change(msgspec.Struct):
    op: str
    id: str | int | None = None
    kind: str | None = None
    text: str | None = None
    quote: str | None = None
    until: str | None = None
    conflict: str | None = None
    value: str | None = None


class Reply(msgspec.Struct):
    summary: str
    changes: list[Any]
    """Unchecked, so that a malformed one does not sink the others."""


class CoreLine(NamedTuple):
    text: str
    key: str = ""
    """Empty for a hard rule."""


def core_lines(core: Core) -> dict[str, CoreLine]:
    """The facts and hard rules, by their ids in the prompt. The section on where keys are kept is left out."""
    lines = []
    for section in core.sections:
        if section.kind not in ("access", "rules"):
            lines += [CoreLine(f"{fact.key}: {fact.value}", fact.key) for fact in section.facts]
    lines += [CoreLine(rule) for rule in core.items("rules")]
    return {f"C{number}": line for number, line in enumerate(lines, 1)}


def request(workspace: Workspace, lessons: Lessons, window: Window, title: str) -> ModelRequest:
    terms = evidence.terms(window.text)

    def nearest(texts: dict[str, str]) -> list[str]:
        chosen = sorted(texts, key=lambda name: -len(terms & evidence.terms(texts[name])))[:_MOST_SHOWN]
        return [name for name in texts if name in chosen]

    others = nearest({lesson.id: lesson.text for lesson in lessons.having("shared", "archived", "finding")})
    shown = [*lessons.having("active"), *(lessons.by_id[name] for name in others)]
    lines = {name: line.text[:_CORE_LINE_CHARS] for name, line in core_lines(approved(workspace)).items()}
    facts = nearest(lines)
    system = resources.render("distiller/system", mark=OWN_PROMPT, language=workspace.settings.language)
    prompt = resources.render(
        "distiller/prompt",
        mark=OWN_PROMPT,
        core=[(name, lines[name]) for name in facts],
        lessons=[(lesson, lessons.day(lesson)) for lesson in shown],
        title=title,
        excerpt=window.text,
    )
    limits = settings.of(workspace)
    return ModelRequest(system, prompt, _schema([lesson.id for lesson in shown]), limits.timeout, limits.model)


def _schema(ids: list[str]) -> dict[str, Any]:
    """With the quote first: a model that has copied its evidence then words the lesson from it."""

    def choice(*values: str) -> dict[str, Any]:
        return {"type": "string", "enum": list(values)}

    text = {"type": "string"}
    change = object_schema(
        quote=text,
        text=text,
        kind=choice(*KINDS),
        op=choice("add", "revise", "retire") if ids else choice("add"),
        id=choice("new", *ids),
        until=text,
        conflict=text,
        value=text,
    )
    return object_schema(summary=text, changes={"type": "array", "items": change})


def objects(text: str) -> Iterator[dict[str, Any]]:
    """The JSON objects in a model's output, which may have prose or a code fence around them."""
    answer = text.rpartition("</think>")[2].encode(errors="replace").decode()
    starts = [brace.start() for brace in re.finditer(r"\{", answer)]
    for start in starts[:_MOST_BRACES_TRIED]:
        with suppress(ValueError, RecursionError):
            data = json.JSONDecoder(strict=False).raw_decode(answer, start)[0]
            yield json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))  # no half characters


def parse(text: str, window: Window) -> Reply:
    for data in objects(text):
        summary = data.get("summary") or ""
        changes = data.get("changes") or []
        has_our_keys = "summary" in data or "changes" in data
        if has_our_keys and isinstance(summary, str) and isinstance(changes, list):
            is_an_error = not changes and re.search(_ERROR, summary) and not re.search(_TALK_OF_ERRORS, window.text)
            if is_an_error:
                break
            return Reply(summary, changes)
    said = SAID + one_line(redact(text))[:200] if text.strip() else ""
    raise Problem(tr("The model gave no usable reply; check the model and its quota.") + said)
