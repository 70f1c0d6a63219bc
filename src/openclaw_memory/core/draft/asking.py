"""Asking the host's model for a draft. It chooses and names; code keeps only what stands in the line that it cites."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.learning import OWN_PROMPT, ModelRequest, ModelUnavailable, object_schema
from openclaw_memory.language import tr
from openclaw_memory.system import resources
from openclaw_memory.text import literals
from openclaw_memory.text.words import UNSPACED
from openclaw_memory.workspace import Workspace

from . import entries, material, plain
from .entries import Entry
from .material import Line

MOST_ENTRIES = 60
_MOST_CHARS = 60_000
_LONGEST_LINE = 600
_TIMEOUT = 240
_LONGEST_REPLY = 200_000
_LINES_ABOVE = 11
_LINES_BELOW = 3
_INNER_OBJECT = r'\{\s*"(?!entries"|headings")'  # {"line": …, but not the {"entries": … around it
_NO_ENTRIES = r'"entries"\s*:\s*\[\s*\]'
_NUMBER = r"\d[\d.:]*\d"  # 8080, 192.0.2.10:22
_SENTENCE_END = r"(?<!e\.g)(?<!i\.e)[.!?]\s+(?=[^a-zа-я])|[。！]"  # the ". " in "Ask first. Then go", not in "e.g. X"
_SECTIONS = [section for section in entries.SECTIONS if section != "services"]


class _Offer(msgspec.Struct):
    line: int
    section: str
    value: str
    key: str = ""


def draft(workspace: Workspace, lines: list[Line], language: str, known: str = "") -> list[Entry]:
    """`known` is what CORE.md says already. Raises `Problem` when there is no model or no usable reply."""
    shown = fitting(lines)
    return kept(workspace, shown, language, complete(workspace, request(shown, language, known)))


def complete(workspace: Workspace, request: ModelRequest) -> str:
    answers = workspace.hooks.strict(hookspecs.learning.complete, workspace, request=request)
    if not answers:
        raise ModelUnavailable(tr("This workspace has no model; install it into a host, or set `learn.url`."))
    return answers[0].text.rpartition("</think>")[2]


def fitting(lines: list[Line]) -> list[Line]:
    """As much as one request takes. The shorter files go whole, and the longer ones share the rest."""
    lines = [line for line in lines if len(line.written) <= _LONGEST_LINE]
    by_file = [[line for line in lines if line.file == name] for name in material.FILES]
    room = _MOST_CHARS
    chosen: set[Line] = set()
    by_file.sort(key=lambda own: sum(len(line.written) for line in own))
    for files_done, own in enumerate(by_file):
        share = room // (len(by_file) - files_done)
        for line in own:
            if len(line.written) > share:
                break
            share -= len(line.written)
            room -= len(line.written)
            chosen.add(line)
    return [line for line in lines if line in chosen]


def request(lines: list[Line], language: str, known: str = "") -> ModelRequest:
    system = resources.render("draft/system", mark=OWN_PROMPT, language=language, most=MOST_ENTRIES)
    prompt = resources.render("draft/prompt", mark=OWN_PROMPT, lines=lines, known=known)
    text = {"type": "string"}
    entry = object_schema(line={"type": "integer"}, section={**text, "enum": _SECTIONS}, key=text, value=text)
    return ModelRequest(system, prompt, object_schema(entries={"type": "array", "items": entry}), _TIMEOUT)


def objects(reply: str) -> Iterator[object]:
    """Each innermost JSON object, so that prose around a reply, or a reply that is cut short, loses little."""
    for start in re.finditer(_INNER_OBJECT, reply[:_LONGEST_REPLY]):
        with suppress(ValueError, RecursionError):
            yield json.JSONDecoder(strict=False).raw_decode(reply, start.start())[0]


def kept(workspace: Workspace, lines: list[Line], language: str, reply: str) -> list[Entry]:
    """The named fields, and those of the reply's entries that their lines bear out."""
    offers = []
    for given in objects(reply):
        with suppress(msgspec.ValidationError):
            offers.append(msgspec.convert(given, _Offer, strict=False))
    if not offers and not re.search(_NO_ENTRIES, reply):
        raise Problem(tr("The model gave no usable reply; check the model and its quota."))
    fields = list(plain.fields(workspace, lines, language))
    borne_out = filter(None, (_borne_out(workspace, lines, language, offer) for offer in offers))
    named = {entry.source for entry in fields}
    # A model may know a better role than the host's "Creature".
    chosen = [entry for entry in borne_out if entry.source not in named or entry.section == "identity"]
    return entries.distinct([*chosen[:MOST_ENTRIES], *fields])


def _borne_out(workspace: Workspace, lines: list[Line], language: str, offer: _Offer) -> Entry | None:
    if not 1 <= offer.line <= len(lines) or offer.section not in entries.SECTIONS:
        return None
    line = lines[offer.line - 1]
    value = _as_written(line.text, material.unadorned(offer.value))
    key = material.unadorned(offer.key)
    is_sentence = offer.section in entries.SENTENCES
    if value is None or not (key or is_sentence):
        return None
    if is_sentence:
        value = _whole_sentences(line.text, value)
        key = "" if key.casefold() in value.casefold() else key
    nearby = lines[max(0, offer.line - 1 - _LINES_ABOVE) : offer.line + _LINES_BELOW]
    context = " ".join([*line.above, *(other.text for other in nearby)]).casefold()
    exact = [*re.findall(_NUMBER, key), *(name.text for name in literals.dotted_names(key))]
    if not all(part.casefold() in context for part in exact):
        return None  # a name is the model's to choose, but not a number or an address in it
    return entries.checked(workspace, language, offer.section, key, value, line)


def _as_written(text: str, value: str) -> str | None:
    """The value as the line has it, backticks and all, if it stands there whole."""
    letters = value.replace("`", "").strip()[: entries.MAX_CHARS + 1]
    if not letters:
        return None
    word = rf"[^\W{UNSPACED}]"
    # The value must not be a part of a longer word, name or address: 192.0.2.1 is not in 192.0.2.10.
    start = rf"(?<!{word})(?<!{word}[./@-])" if re.match(word, value.lstrip("`")) else ""
    end = rf"(?!{word}|[./@-]{word})" if re.search(rf"{word}`?$", value) else ""
    with_any_backticks = "`?".join(map(re.escape, letters))
    match = re.search(f"{start}`?{with_any_backticks}{end}`?", text)
    if match is None:
        return None
    is_balanced = match[0].count("`") % 2 == 0 and text.count("`", 0, match.start()) % 2 == 0
    return match[0] if is_balanced else match[0].replace("`", "")


def _whole_sentences(text: str, part: str) -> str:
    """A rule that lost its "never" or its "unless" would be another rule."""
    start = text.find(part)
    if start < 0:
        return text
    breaks = [match.end() for match in re.finditer(_SENTENCE_END, text)]
    first = max((at for at in breaks if at <= start), default=0)
    last = min((at for at in breaks if at >= start + len(part)), default=len(text))
    return text[first:last].strip(" |")
