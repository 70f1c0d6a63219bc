"""The fleet's pages in the wiki."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from openclaw_memory import hookspecs
from openclaw_memory.hookspecs.wiki import Published
from openclaw_memory.workspace import Workspace

from . import lessons, member
from .blueprint import Blueprint
from .folder import digest
from .member import Page


def standards(blueprint: Blueprint) -> list[Page]:
    texts = {
        file: blueprint.wiki_screen.mask(blueprint.files[file], strict=False) for file in blueprint.under("standards")
    }
    return [
        Page(str(path.with_suffix("")), lessons.title_of(text) if text.startswith("#") else path.stem, text)
        for file, text in texts.items()
        if (path := PurePosixPath(file))
    ]


def publish(workspace: Workspace, pages: Iterable[Page], *, dry_run: bool = False) -> list[Published]:
    """Send pages through a workspace's wiki; nothing when it has none."""
    done: list[Published] = []
    for page in pages:
        if answers := workspace.hooks.strict(
            hookspecs.wiki.publish_page, workspace, page.path, page.title, page.text, dry_run
        ):
            done += answers
            if not dry_run:
                workspace.state.set(f"fleet: page {page.path}", digest(page.text))
    return done


def publish_changed(workspace: Workspace) -> str | None:
    """The agent's pages that changed since it last sent them."""
    joined = member.of(workspace)
    pages = joined.pages if joined else ()
    done = publish(workspace, (x for x in pages if workspace.state.get(f"fleet: page {x.path}", str) != digest(x.text)))
    return " ".join(each.message for each in done) or None
