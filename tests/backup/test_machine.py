"""Accidents mixed with ordinary use lose nothing beyond the last backup, and show a stranger nothing private."""

import itertools
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from openclaw_memory import Memory
from tests.backup.helpers import backed_up, say
from tests.support.doors import run_cli
from tests.support.learning import FakeModel, Loop
from tests.support.samples import CORE, OWNER, PRIVATE_FACTS, STRANGER, Clock

STATE = ".openclaw-memory"
KINDS = ["log", "said", "lesson", "fact", "note"]
WIPES = [
    ["CORE.md", "LEARNED.md", "MEMORY.md", "openclaw-memory.yaml", "memory", STATE],
    [STATE],
    ["memory"],
    [f"{STATE}/conversations-v1"],
    [f"{STATE}/core-v1"],
]
FRAGILE = ["state.db", "hooks.db", "core-v1/approved.md"]
KEY = "zebrafish"


class World(RuleBasedStateMachine):
    """Each thing that is remembered is one made-up word."""

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.top = Path(self.stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        self.stack.enter_context(mock.patch.dict(os.environ, HOME=str(self.top / "home")))
        self.stack.enter_context(mock.patch("os.fsync"))
        self.count = itertools.count(100)
        self.clock = Clock()
        self.unsaved, self.owed, self.forgotten = {}, {}, set()
        self.root = self.top / "ada"
        (self.root / "shared").mkdir(parents=True)
        (self.root / "CORE.md").write_text(CORE.replace("`shared/WIKI_TOKENS.md`", "all are in [[keys]]"))
        (self.root / "shared/keys.md").write_text(f"{KEY}\n")
        self.memory = None
        self.open()

    def open(self):
        self.cli("install", "--host", "none", "--timer", "none")
        model = FakeModel()
        self.memory = Memory(self.root, plugins=[model], clock=self.clock)
        self.loop = Loop(self.memory, model)

    def cli(self, *args):
        return run_cli("-w", self.root, *args)

    @initialize()
    def begin(self):
        for kind in KINDS:
            self.remember(kind)
        self.tick()

    @rule(kind=st.sampled_from(KINDS))
    def remember(self, kind):
        self.clock.now += 60
        word = f"qx{next(self.count)}z"
        core = self.root / "CORE.md"
        if kind == "log":
            self.memory.log("done", f"Planted {word}")
        elif kind == "said":
            say(self.memory, f"The shed is called {word}")
        elif kind == "lesson":
            self.loop.teach(f"Remember: Water {word} weekly.")
        elif kind == "note":
            (self.root / "memory").mkdir(exist_ok=True)
            (self.root / f"memory/note-{self.clock.now}.md").write_text(f"Pruned {word}.\n")
        elif core.exists():
            core.write_text(f"{core.read_text()}\n## Services\n### Hosts of {word}\n- Box: {word}\n")
            self.cli("core", "approve")
        else:
            return
        self.unsaved[word] = kind
        if kind in ("lesson", "fact"):  # each of them takes a backup
            self.saved()

    def saved(self):
        self.owed |= self.unsaved
        self.unsaved = {}

    @rule(days=st.sampled_from([0, 1, 45]))
    def tick(self, days=0):
        self.clock.now += days * 86400
        assert [job for job in self.memory.tick() if not job["ok"]] == []
        self.saved()

    @rule(choice=st.integers(0, 20))
    def forget(self, choice):
        known = self.owed | self.unsaved
        if words := [word for word, kind in known.items() if kind in ("log", "said", "lesson")]:
            word = words[choice % len(words)]
            self.cli("forget", word, "--yes")
            self.saved()
            del self.owed[word]
            self.forgotten.add(word)

    @rule(names=st.sampled_from(WIPES))
    def wipe(self, names):
        for path in (self.root / name for name in names):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        self.unsaved = {}

    @rule(name=st.sampled_from(FRAGILE), rubbish=st.sampled_from([b"", b"\0" * 5000]))
    def damage(self, name, rubbish):
        self.memory.close()
        if (path := self.root / STATE / name).exists():
            path.write_bytes(rubbish)

    @rule()
    def move(self):
        self.tick()  # with no state, nothing would say which backup is this folder's
        self.memory.close()
        self.root = self.root.rename(self.top / f"moved{next(self.count)}")
        self.open()

    @rule()
    def clone(self):
        copy = shutil.copytree(self.root, self.top / f"clone{next(self.count)}", ignore=shutil.ignore_patterns(STATE))
        with Memory(copy) as memory:
            self.check_closed(memory)

    @rule()
    def restore(self):
        self.cli("backup", "restore", "--yes")
        self.saved()
        system = self.memory.bootstrap_inject(OWNER)["system"]
        versions = "".join(path.read_text() for path in (self.root / STATE / "core-v1").glob("*/*.md"))
        for word, kind in self.owed.items():
            if kind == "fact":
                assert word in system + versions
            elif kind == "lesson":
                assert word in system
                assert word in self.cli("lessons", "why", word, "--json")["quote"]
            else:
                assert word in str(self.memory.search(word)["hits"]), (word, kind)
        assert "backup restore" not in self.memory.bootstrap_inject(OWNER)["turn"]

    def check_closed(self, memory):
        answers = [memory.bootstrap_inject(STRANGER), memory.search(f"{KEY} planted shed box pruned", STRANGER)]
        agents = memory.workspace.agents_file.read_text()
        assert [fact for fact in (KEY, "qx", *PRIVATE_FACTS) if fact in f"{answers}{agents}"] == []
        if "[[keys]]" in "".join(path.read_text() for path in memory.workspace.root.glob("CORE.md")):
            assert memory.search(KEY)["hits"] == []

    @invariant()
    def nothing_private_is_shown_and_nothing_forgotten_is_kept(self):
        self.check_closed(self.memory)
        copies = backed_up() if self.forgotten else ""
        assert [word for word in self.forgotten if word in copies or self.loop.holders(word)] == []

    def teardown(self):
        with self.stack:
            self.restore()
            self.nothing_private_is_shown_and_nothing_forgotten_is_kept()
            self.memory.close()


def test_any_mix_of_accidents_and_ordinary_use():
    examples = int(os.environ.get("OPENCLAW_TEST_LOSS_EXAMPLES", 8))
    run_state_machine_as_test(World, settings=settings(max_examples=examples, stateful_step_count=12))
