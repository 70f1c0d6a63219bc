"""Which of our sections a person's own headings stand for. The answer goes into the settings, never into their file.

A mapped heading is understood at once. It stays private until a person has agreed that every chat may see it.
"""

import re
from contextlib import suppress

import msgspec

from openclaw_memory.core import approval, block, draft
from openclaw_memory.core.model import PUBLIC, TITLES, Section
from openclaw_memory.errors import FAILURES
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.learning import OWN_PROMPT, ModelRequest, object_schema
from openclaw_memory.language import spoken, tr
from openclaw_memory.system import config, resources
from openclaw_memory.text.words import fold
from openclaw_memory.workspace import Workspace

from . import entries

_USUAL_WORDS = {
    "access": r"credentials?|tokens?|keys|secrets|(?:ключи|токены|пароли)(?: и \w+)?|доступ",
    "infrastructure": r"servers?|hosts|machines|(?:наши |мои )?сервер[аы]?|хосты|машины",
    "identity": r"who i am|who am i|about me|кто я|обо мне|идентичность",
    "rules": r"(?:\w+ )?rules|red lines|(?:\w+ )?правила|запреты",
    "team": r"people|who is who|люди|кто есть кто|сотрудники",
    "map": r"paths|where things are|path map|карта \w+|пути|где что(?: лежит)?",
    "issues": r"issues|problems|gotchas|проблемы|грабли",
}
"""What is suggested when no model answers."""
_MOST_HEADINGS = 40


class _Answer(msgspec.Struct):
    number: int
    section: str


def understand(workspace: Workspace, setup: Setup) -> None:
    """Map the headings that have not been looked at before, and ask about those that would become public."""
    known = workspace.settings.headings
    drafted = [title for pair in entries.SECTIONS.values() for title in pair]
    passed_over = ("", "CORE.md", *known, *drafted)
    sections = approval.approved(workspace).sections
    unknown = [section for section in sections if section.kind == "other" and section.title not in passed_over]
    unknown = unknown[:_MOST_HEADINGS]
    if not unknown:
        return
    setup.progress(tr("Read the headings of CORE.md"))
    kinds = {section.title: by_usual_words(section.title) for section in unknown}
    with suppress(*FAILURES):
        kinds |= _by_model(workspace, unknown)
    config.update_yaml(workspace.settings_file, {"headings": {**known, **kinds}})
    _report(workspace, setup, kinds)
    _ask_to_make_public(workspace, setup, kinds)
    block.refresh(workspace)


def _report(workspace: Workspace, setup: Setup, kinds: dict[str, str]) -> None:
    mapped = []
    left = []
    for title, kind in kinds.items():
        if kind == "other":
            left.append(_quoted(title))
        else:
            mapped.append(tr("“{title}” as {section}", title=title, section=_our_title(workspace, kind)))
    if mapped:
        setup.changes.append(
            tr(
                "Read {headings}; `headings` in {file} says so",
                headings=", ".join(mapped),
                file=workspace.settings_file.name,
            )
        )
    if left:
        setup.notes.append(tr("Not one of our sections, so for trusted chats only: {titles}.", titles=", ".join(left)))


def _ask_to_make_public(workspace: Workspace, setup: Setup, kinds: dict[str, str]) -> None:
    titles = [title for title in waiting(workspace) if title in kinds]
    if not titles:
        return
    names = ", ".join(f"{_quoted(title)} ({_our_title(workspace, kinds[title])})" for title in titles)
    if setup.confirm(tr("CORE.md has {names}. May every chat, strangers included, see these?", names=names)):
        make_public(workspace, titles)
    else:
        setup.notes.append(tr("{names}: for trusted chats only until you run `core approve --headings`.", names=names))


def _our_title(workspace: Workspace, kind: str) -> str:
    return entries.in_language(TITLES[kind], workspace.settings.language)


def _quoted(title: str) -> str:
    return f"«{title}»" if spoken.get() == "ru" else f"“{title}”"


def waiting(workspace: Workspace) -> list[str]:
    """The headings that stand for a public section and are still private."""
    settings = workspace.settings
    return [
        title for title, kind in settings.headings.items() if kind in PUBLIC and title not in settings.public_headings
    ]


def make_public(workspace: Workspace, titles: list[str]) -> None:
    if titles:
        config.update_yaml(workspace.settings_file, {"public_headings": [*workspace.settings.public_headings, *titles]})


def by_usual_words(title: str) -> str:
    words = " ".join(re.findall(r"[^\W\d_]+", fold(title)))
    return next((kind for kind, usual in _USUAL_WORDS.items() if re.fullmatch(usual, words)), "other")


def _by_model(workspace: Workspace, sections: list[Section]) -> dict[str, str]:
    answer = object_schema(number={"type": "integer"}, section={"type": "string", "enum": [*TITLES, "other"]})
    request = ModelRequest(
        resources.render("draft/headings", mark=OWN_PROMPT),
        resources.render("draft/sections", mark=OWN_PROMPT, sections=sections),
        object_schema(headings={"type": "array", "items": answer}),
    )
    kinds = {}
    for given in draft.asking.objects(draft.asking.complete(workspace, request)):
        with suppress(msgspec.ValidationError):
            said = msgspec.convert(given, _Answer, strict=False)
            if 1 <= said.number <= len(sections) and said.section in (*TITLES, "other"):
                kinds[sections[said.number - 1].title] = said.section
    return kinds
