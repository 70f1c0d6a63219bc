"""Searching the wiki and reading a page: the mirror first, the live wiki when that is not enough."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.core import retired
from openclaw_memory.errors import Problem, describe
from openclaw_memory.features import wiki
from openclaw_memory.hookspecs.search import Hit, Query
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.text.secrets import redact
from openclaw_memory.text.words import stems
from openclaw_memory.workspace import Workspace

from . import freshness, withheld
from .freshness import LIVE_SECONDS
from .mirror import Mirror
from .page import render
from .sight import any_undated, look
from .site import Ref, Site

if TYPE_CHECKING:
    from .client import Client

_LIVE_WORDS = 12
_LIVE_PAGES = 10
_CANDIDATES = 8  # pages ranked again for each one shown
_FURTHER = 0.2  # of the scores of a page's second and third passages
_ABOUT = 0.3  # of the best passage's score, for a word that only one page has in its name
_BUDGET_PER_PAGE = 8000
_HEAD = 1000  # characters of a file within which its description stands
_DESCRIPTION = r"(?m)^description: (.*)"
_WORD = r"[^\W_]+"  # letters and digits


class Found(Struct):
    hits: list[Hit]
    live: bool = False
    """The wiki itself was asked."""
    mirror_age: float | None = None
    note: str = ""

    def __str__(self) -> str:
        heads = (" · ".join(filter(None, [hit.title, hit.url, f"{hit.path}:{hit.line}"])) for hit in self.hits)
        parts = [f"{head}\n{hit.text}" for head, hit in zip(heads, self.hits, strict=True)]
        return "\n\n".join([*(parts or [tr("Nothing found in the wiki. Try other words.")]), self.note]).strip()


def search(workspace: Workspace, text: str, trusted: bool, limit: int = 5, *, member: bool = False) -> Found:
    """The best passage of each of the best pages."""
    if not text.strip():
        raise Problem(tr("Say what to look for, such as: backup policy"))
    site = Site(workspace)
    mirror = Mirror(site)
    may_ask = bool(site.url and (trusted or site.public or (member and site.members)))
    is_due = may_ask and freshness.take_turn(mirror)  # taken first, so that the local search does not ask as well
    hits = _local(workspace, text, trusted, member, limit)
    found = Found(hits, mirror_age=mirror.age())
    if not site.url:
        if not hits and trusted:
            site.require()
    elif not may_ask:
        found.note = tr("The wiki is private memory, and this chat is not trusted.")
    elif is_due or mirror.is_stale() or _is_miss(text, hits) or (not trusted and any_undated(workspace)):
        try:
            with wiki.client.Client(site, LIVE_SECONDS) as client:
                changed = _live(client, mirror, text, trusted, member, hits)
            if changed:
                found.hits = _local(workspace, text, trusted, member, limit)
            found.live = True
            if mirror.is_stale():
                found.note = tr(
                    "The mirror {age}, so other pages may be missed; `wiki sync` updates it.", age=mirror.describe_age()
                )
        except (Problem, OSError) as error:
            found.note = _offline(mirror, error if trusted else None)
    else:
        found.note = tr("From the mirror, which {age}.", age=mirror.describe_age())
    return found


def _local(workspace: Workspace, text: str, trusted: bool, member: bool, limit: int) -> list[Hit]:
    query = Query(text, trusted, budget=_BUDGET_PER_PAGE * limit, sources=("wiki",), member=member)
    best: dict[str, Hit] = {}
    further: dict[str, list[float]] = defaultdict(list)
    for hits in workspace.hooks.strict(hookspecs.search.search, workspace, query=query):
        for hit in hits:
            if hit.path in best:
                further[hit.path].append(hit.score)
            elif len(best) < _CANDIDATES * limit:
                best[hit.path] = hit
    top = max((hit.score for hit in best.values()), default=0)
    asked = {stem for stem, word in _words(text).items() if len(word) > 3 or word.isupper()}
    named = {path: asked.intersection(stems(_about(workspace, hit))) for path, hit in best.items()}
    pages_naming = Counter(stem for shared in named.values() for stem in shared)
    for path, hit in best.items():
        hit.score += _FURTHER * sum(further[path][:2])
        rarity = sum(pages_naming[stem] ** -0.5 for stem in named[path])
        hit.score = round(hit.score + _ABOUT * top * rarity, 3)
    return sorted(best.values(), key=lambda hit: -hit.score)[:limit]


def _about(workspace: Workspace, hit: Hit) -> str:
    """What a page says that it is about. A passage may match in passing; a title or description does not."""
    head = ""
    with suppress(OSError), open(workspace.path(hit.path), encoding="utf-8", errors="replace") as file:
        head = file.read(_HEAD)
    description = re.search(_DESCRIPTION, head)
    return f"{hit.path.split('/', 2)[-1]} {hit.title or ''} {description[1] if description else ''}"


def _words(text: str) -> dict[str, str]:
    """The longest words of a question by their stems; the short ones are in every title."""
    words = sorted(re.findall(_WORD, text), key=lambda word: -len(word))
    words = [word for word in words if len(word) > 2] or words
    return {"".join(stems(word)): word for word in words[:_LIVE_WORDS]}


def _is_miss(text: str, hits: list[Hit]) -> bool:
    """Ranked search nearly always finds something, so a miss is also when the hits hold under half of the words."""
    shown = set(stems(" ".join(f"{hit.title} {hit.heading} {hit.path} {hit.text}" for hit in hits)))
    wanted = _words(text)
    return not hits or 2 * len(shown.intersection(wanted)) <= len(wanted)


def _live(client: "Client", mirror: Mirror, text: str, trusted: bool, member: bool, hits: list[Hit]) -> bool:
    """Mirror the pages that `pages.search` finds and refresh the local hits. Return whether any file changed."""
    site = client.site
    listed = client.refresh()
    # The default engine takes the query as one substring, and on SQLite it minds the case of Cyrillic.
    spellings: dict[str, str] = {}
    for stem, word in _words(text).items():
        start = stem if word.lower().startswith(stem) else word.lower()[: len(stem) - 1]
        start = start if len(start) > 2 else word.lower()
        forms = [start] if word.isascii() else [start, start.capitalize(), start.upper()]
        spellings |= dict.fromkeys(forms, stem)
    matches: dict[str, set[Ref]] = {stem: set() for stem in spellings.values()}
    for stem, refs in zip(spellings.values(), client.search(list(spellings)), strict=True):
        matches[stem].update(refs)
    may_see = site.is_open if member else site.is_public
    scores: dict[Ref, float] = defaultdict(float)
    for pages in matches.values():
        for ref in pages:
            if ref in listed and site.is_mirrored(ref) and (trusted or may_see(ref)):
                scores[ref] += 1 / len(pages)
    wanted = sorted(scores, key=lambda ref: (-scores[ref], ref))[:_LIVE_PAGES]
    return freshness.pull(client, mirror, hits, wanted)


def _offline(mirror: Mirror, error: Exception | None) -> str:
    note = tr("The wiki could not be asked, so this is from the mirror, which {age}.", age=mirror.describe_age())
    return f"{note} {describe(error)}" if error else note


class Got(Struct):
    page: str
    url: str
    text: str
    note: str = ""


def get(workspace: Workspace, name: str) -> Got:
    """A page as it is on the wiki now or, failing that, in the mirror. For people and trusted agents."""
    got = _page(workspace, name)
    got.note = " ".join([got.note, *retired.marks_for(workspace, got.text)]).strip()
    return got


def _page(workspace: Workspace, name: str) -> Got:
    site = Site(workspace).require()
    mirror = Mirror(site)
    refs = site.readings(name)
    mirrored = {ref: path for path, ref in mirror.files().items()}
    refs = [ref for ref, path in mirrored.items() if path == workspace.path(name)] + refs
    try:
        with wiki.client.Client(site, 2 * LIVE_SECONDS) as client:
            pages = {ref: page for ref, page in client.refresh().items() if page.is_published and site.is_mirrored(ref)}
            refs += [ref for ref, page in pages.items() if ref.path == refs[0].path or name.endswith(f"/i/{page.id}")]
            if ref := next((ref for ref in refs if ref in pages), None):
                [[(_, page)]] = client.contents([pages[ref]])
                if look(client, page or pages[ref]).key == "shown":
                    if page is None:
                        raise Problem(
                            tr("The key cannot read the source of {ref}; give its group read:source.", ref=ref)
                        )
                    if page.is_shown(workspace.clock()) and not mirror.stops(page):
                        text, _ = render(page, site.link(ref))
                        return Got(str(ref), site.link(ref), redact(client.hidden(text)))
    except Problem as error:
        hidden = [workspace.wiki_dir / name for name in withheld.read(workspace).hidden_at(workspace.clock())]
        for ref in refs:
            if ref not in mirrored or not site.is_mirrored(ref) or any(map(mirrored[ref].is_relative_to, hidden)):
                continue
            if kept := files.read_text(mirrored[ref]):
                return Got(str(ref), site.link(ref), redact(kept), _offline(mirror, error))
        raise
    if site.settings.prefixes:
        raise Problem(
            tr(
                "The wiki has no published page `{name}` within `wiki.prefixes`; find it with `wiki search`.",
                name=name[:200],
            )
        )
    raise Problem(tr("The wiki has no published page `{name}`; find it with `wiki search`.", name=name[:200]))
