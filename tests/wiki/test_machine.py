"""Edits, deletions, failures and kills in any order lose no text, make no duplicate, and end with both sides alike."""

import itertools
import os
import re
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from openclaw_memory import Memory
from openclaw_memory.errors import Problem
from openclaw_memory.features.wiki import sync
from openclaw_memory.features.wiki.client import Client
from openclaw_memory.features.wiki.outcome import TROUBLE, TimedOut
from openclaw_memory.features.wiki.page import is_copy
from openclaw_memory.system import files
from openclaw_memory.system.state import State
from tests.wiki.helpers import REAL, P, open_wiki, write

NAMES = st.sampled_from(["a", "b"])
PLACES = st.sampled_from(["start", "end"])
MISHAPS = ["kill", "timeout", "landed-timeout", "500", "landed-500", "landed-failed", "guest"]


class Killed(BaseException):
    pass


def words(text):
    return set(re.findall(r"word\d+", text))


class World(RuleBasedStateMachine):
    """People only add words, or delete a whole file or page with the words that they see in it."""

    def __init__(self):
        super().__init__()
        self.stack, self.count, self.owed = ExitStack(), itertools.count(), set()
        self.root = Path(self.stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        self.stack.enter_context(mock.patch("os.fsync"))  # a killed process loses no written data
        self.wiki = self.stack.enter_context(open_wiki())
        self.wiki.configure(self.root, prefixes=[P], publish={"notes": P})
        self.workspace = self.stack.enter_context(Memory(self.root)).workspace
        write(self.root / "notes/anchor.md", "Neither side looks empty.\n")

    def file(self, name):
        return self.root / "notes" / f"{name}.md"

    def grown(self, text, place):
        word = f"word{next(self.count)}"
        self.owed.add(word)
        return f"{word}\n{text}" if place == "start" else f"{text}{word}\n"

    @initialize(update=st.sampled_from(["in-place", "recreate"]))
    def publish(self, update):
        self.wiki.configure(self.root, update=update)
        self.edit_file("a", "end")
        self.edit_file("b", "end")
        sync.sync(self.workspace)

    @rule(name=NAMES, place=PLACES)
    def edit_file(self, name, place):
        write(self.file(name), self.grown(files.read_text(self.file(name)) or "middle\n", place))

    @rule(name=NAMES, place=PLACES)
    def edit_page(self, name, place):
        page = self.wiki.find(f"{P}/{name}")
        (self.wiki.edit if page else self.wiki.add)(
            f"{P}/{name}", self.grown(page["content"] if page else "middle\n", place)
        )

    @rule(name=NAMES)
    def delete_file(self, name):
        self.owed -= words(files.read_text(self.file(name)) or "")
        self.file(name).unlink(missing_ok=True)

    @rule(name=NAMES)
    def delete_page(self, name):
        if page := self.wiki.find(f"{P}/{name}"):
            self.owed -= words(page["content"])
            self.wiki.remove(f"{P}/{name}")

    @rule(prune=st.booleans())
    def run(self, prune):
        sync.sync(self.workspace, prune=prune)

    @rule(
        name=NAMES, mishap=st.sampled_from(MISHAPS), at=st.integers(0, 14), lasting=st.booleans(), prune=st.booleans()
    )
    def edit_and_run_badly(self, name, mishap, at, lasting, prune):
        self.edit_file(name, "end")
        self.run_badly(mishap, at if mishap == "kill" else at // 2, lasting, prune)

    def run_badly(self, mishap, at, lasting=False, prune=False):
        """Spoil step `at`, and if `lasting` all later ones. Return whether the run got that far."""
        steps = itertools.count()

        def due():
            step = next(steps)
            return step == at or (step > at and (lasting or mishap == "kill"))

        def spoil(owner, name, error, landed=False, only=lambda *args: True):
            real = getattr(owner, name)

            def spoiled(*args, **options):
                if only(*args) and due():
                    if landed:
                        real(*args, **options)
                    raise error
                return real(*args, **options)

            patches.enter_context(mock.patch.object(owner, name, spoiled))

        with ExitStack() as patches, suppress(Killed, Problem):
            if mishap == "kill":
                for owner, name in ((Client, "ask"), (files, "write_text"), (Path, "unlink")):
                    spoil(owner, name, Killed(), only=lambda first, *_: not str(first).endswith(".tmp"))
                spoil(State, "sql", Killed(), only=lambda _, sql, *values: not sql.startswith(("SELECT", "CREATE")))
            elif mishap.endswith("timeout"):
                spoil(Client, "ask", TimedOut("no answer"), landed=mishap != "timeout")
            else:
                patches.enter_context(mock.patch.object(self.wiki, "trouble", lambda kind: due() and mishap))
            sync.sync(self.workspace, prune=prune)
        return next(steps) > at

    def pages(self):
        return {name: page["content"] for name in "ab" if (page := self.wiki.find(f"{P}/{name}"))}

    def live_words(self):
        """In files and pages: not in copies, the mirror or saved versions."""
        return words(" ".join([*self.pages().values(), *(files.read_text(self.file(name)) or "" for name in "ab")]))

    @invariant()
    def no_text_is_lost_and_no_path_has_two_pages(self):
        journal = files.read_text(self.root / ".openclaw-memory/wiki-v1/journal.json") or ""
        assert self.owed <= self.live_words() | words(journal)  # `find` fails on a duplicate

    def converge(self):
        """With the wiki well again, a person joins both sides of each conflict and follows each deletion."""
        for change in sync.sync(self.workspace, prune=True, confirmed=True):  # an edited page has history
            name = change.page.rpartition("/")[2]
            if change.action == "conflict":
                write(self.file(name), self.file(name).read_text() + self.pages()[name])
                sync.resolve(self.workspace, name, self.file(name), keep_local=True)
            elif "has left the wiki" in change.detail:
                sync.publish(self.workspace, self.file(name))
        assert [each for each in sync.sync(self.workspace) if each.action in (*TROUBLE, "warning")] == []
        assert sync.sync(self.workspace) == []
        pages = self.pages()
        assert self.owed <= words(" ".join(pages.values()))
        for name in "ab":
            mirrored = files.read_text(self.root / "wiki/en" / P / f"{name}.md")
            assert (mirrored and mirrored.partition("---\n\n")[2]) == pages.get(name)
            assert files.read_text(self.file(name)) in (None, pages.get(name))
        assert not any(map(is_copy, (self.root / "wiki").rglob("*.md")))

    def teardown(self):
        with self.stack:
            self.converge()


def test_any_mix_of_edits_and_failures():
    examples = int(os.environ.get("OPENCLAW_TEST_WIKI_EXAMPLES", 2 if REAL else 20))
    run_state_machine_as_test(World, settings=settings(max_examples=examples, stateful_step_count=10))


@pytest.mark.parametrize(
    ("mishap", "merging", "update"),
    [
        ("kill", True, "in-place"),
        *((mishap, False, "in-place") for mishap in ("landed-timeout", "500", "landed-failed")),
        *((mishap, False, "recreate") for mishap in MISHAPS),
    ],
)
def test_a_mishap_at_every_step_of_an_update(mishap, merging, update):
    """The next run needs no help, and the page keeps its title and tags."""
    world = World()
    with world.stack:
        world.wiki.configure(world.root, update=update)
        write(world.file("a"), "---\ntitle: Kept\ntags: [kept]\n---\nmiddle\n")
        sync.sync(world.workspace)
        write(world.file("a"), "middle\n")
        for at in itertools.count():
            world.edit_file("a", "end")
            if merging:
                world.edit_page("a", "start")
            reached = world.run_badly(mishap, at)
            world.no_text_is_lost_and_no_path_has_two_pages()
            assert [each for each in sync.sync(world.workspace) if each.action in (*TROUBLE, "warning")] == []
            page = world.wiki.find(f"{P}/a")
            assert (page["title"], page["tags"], words(page["content"])) == ("Kept", ["kept"], world.owed)
            if not reached:
                break
        assert at >= 8
