"""What the model is asked, and the form of its reply."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.learning import OWN_PROMPT, SAID, ModelRequest
from openclaw_memory.system import resources
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import meaning, settings
from .book import Book
from .excerpt import Window
from .sheets import KINDS

_ERROR = r"(?i)rate.?limit|quota|usage limit|overloaded|api error|credit balance|try again later|unauthorized|лимит"


class Change(msgspec.Struct):
    op: str
    id: str | int | None = None
    kind: str | None = None
    text: str | None = None
    quote: str | None = None


class Reply(msgspec.Struct):
    summary: str
    changes: list[Any]
    """Unchecked, so that a malformed one does not sink the others."""


def request(workspace: Workspace, book: Book, window: Window, title: str) -> ModelRequest:
    words = set(meaning.content(window.text))
    overlap = {each.id: len(words & meaning.gist(each.text).subject) for each in book.having("archived")}
    archived = [book.lessons[name] for name in sorted(overlap, key=lambda name: -overlap[name])[:10] if overlap[name]]
    lessons = [*book.having("shared", "active"), *archived]
    system = resources.render("distiller/system", mark=OWN_PROMPT, language=workspace.settings.language)
    prompt = resources.render("distiller/prompt", mark=OWN_PROMPT, lessons=lessons, title=title, excerpt=window.text)
    limits = settings.of(workspace)
    return ModelRequest(system, prompt, _schema([each.id for each in lessons]), limits.timeout, limits.model)


def _schema(ids: list[str]) -> dict[str, Any]:
    """Strict, and with the quote first: a model that has copied its evidence then words the lesson from it."""

    def record(**fields: object) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}

    def choice(*values: str) -> dict[str, Any]:
        return {"type": "string", "enum": list(values)}

    text, ops = {"type": "string"}, ("add", "revise", "retire") if ids else ("add",)
    change = record(quote=text, text=text, kind=choice(*KINDS), op=choice(*ops), id=choice("new", *ids))
    return record(summary=text, changes={"type": "array", "items": change})


def parse(text: str, window: Window) -> Reply:
    """The reply in a model's output, which may have prose or a code fence around it."""
    answer = text.rpartition("</think>")[2].encode(errors="replace").decode()
    for start in [found.start() for found in re.finditer(r"\{", answer)][:20]:
        with suppress(ValueError, RecursionError):
            data = json.JSONDecoder(strict=False).raw_decode(answer, start)[0]
            data = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))  # no half characters
            summary, changes = data.get("summary") or "", data.get("changes") or []
            if data.keys() & {"summary", "changes"} and isinstance(summary, str) and isinstance(changes, list):
                if changes or not re.search(_ERROR, summary) or re.search(_ERROR + r"|\b429\b", window.text):
                    return Reply(summary, changes)
                break
    said = SAID + one_line(redact(text))[:200] if text.strip() else ""
    raise Problem(f"The model gave no usable reply; check the model and its quota.{said}")
