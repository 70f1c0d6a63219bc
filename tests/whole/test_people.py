"""People talk, share sessions, join and leave the list of members; nobody ever hears more than the table allows."""

import json
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from openclaw_memory import Memory
from tests.support.samples import CORE, OWNER, PRIVATE_FACTS, Clock

BOSS = "telegram:1"
COLLEAGUES = ["telegram:3", "telegram:4"]
people = st.sampled_from([BOSS, *COLLEAGUES])
places = st.sampled_from(["own", "main", "trusted", "open"])


def session_of(person, place):
    if place in ("trusted", "open"):
        return {"id": place, "kind": "group", "sender": person, "chat": f"telegram:{place}"}
    return {"id": person if place == "own" else place, "kind": "direct", "sender": person}


class People(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.root = Path(self.folder.name).resolve()
        (self.root / "CORE.md").write_text(CORE)
        (self.root / "shared/standards").mkdir(parents=True)
        (self.root / "shared/standards/ledger.md").write_text("The ledger is standardqx.")
        (self.root / "diary.md").write_text("The ledger is diaryqx.")
        self.list_members(set(COLLEAGUES))
        self.clock = Clock()
        self.memory = Memory(self.root, clock=self.clock)
        self.said = {}
        self.files = {}

    @rule(members=st.sets(st.sampled_from(COLLEAGUES)))
    def list_members(self, members):
        self.members = members
        chosen = {"owners": [BOSS], "members": sorted(members), "trusted_groups": ["telegram:trusted"]}
        (self.root / "openclaw-memory.yaml").write_text(json.dumps(chosen))

    def standing(self, person, place):
        if place == "trusted" or (place != "open" and person == BOSS):
            return "trusted"
        return "member" if place != "open" and person in self.members else "stranger"

    @rule(person=people, place=places, resets=st.booleans())
    def talk(self, person, place, resets):
        session = session_of(person, place)
        word = f"word{len(self.said)}qx"
        self.clock.now += 60
        self.memory.bootstrap_inject(session, f"The ledger is {word}.")
        self.memory.turn_end(session, "Noted.")
        self.said[word] = None if self.standing(person, place) == "stranger" else (person, place)
        if resets:
            self.memory.session_end(session, "new")
        self.check_everyone()

    @rule(person=st.sampled_from(COLLEAGUES), suffix=st.sampled_from(["md", "csv"]))
    def have_a_file_made(self, person, suffix):
        session = session_of(person, "own")
        call = {"path": f"file{len(self.files)}.{suffix}", "content": "Figures."}
        if person in self.members:
            assert self.memory.pre_tool(session, "write", call)["verdict"] == "allow"
            (self.root / call["path"]).write_text("Figures.")
            self.memory.post_tool(session, "write", call, "ok")
            self.files[call["path"]] = person

    def heard(self, person, place):
        standing = self.standing(person, place)
        heard = {"trusted": {"standardqx", "diaryqx"}, "member": {"standardqx"}, "stranger": set()}[standing]
        for word, origin in self.said.items():
            if origin is None or standing == "stranger":
                continue
            speaker, where = origin
            if where == "trusted":
                hears = standing == "trusted"
            else:
                is_that_chat = person == BOSS and where == place == "main"
                hears = place != "trusted" and (speaker == person or is_that_chat)
            if hears:
                heard.add(word)
        return heard

    def words_in(self, text):
        return {word for word in ("standardqx", "diaryqx", *self.said) if word in str(text)}

    def check_everyone(self):
        recorded = {word for word, origin in self.said.items() if origin}
        assert self.words_in(self.memory.search("ledger", OWNER, 50_000)) == {"standardqx", "diaryqx", *recorded}
        for person in (BOSS, *COLLEAGUES):
            for place in ("own", "main", "trusted", "open"):
                found = self.memory.search("ledger", session_of(person, place), 50_000)
                assert self.words_in(found) == self.heard(person, place), (person, place)

    @rule(person=people, place=places, through_a_subagent=st.booleans())
    def ask(self, person, place, through_a_subagent):
        session = session_of(person, place)
        standing = self.standing(person, place)
        prompt = self.memory.bootstrap_inject(session, "What is the ledger?")
        if through_a_subagent:
            session = {"id": f"child{self.clock.now}", "kind": "subagent", "parent": session["id"]}
            self.clock.now += 1
            prompt = self.memory.bootstrap_inject(session, "What is the ledger?")
        assert self.words_in(prompt) <= self.heard(person, place)
        assert self.words_in(self.memory.search("ledger", session, 50_000)) == self.heard(person, place)
        assert standing == "trusted" or not any(fact in str(prompt) for fact in PRIVATE_FACTS)
        for path, maker in self.files.items():
            may_read = standing == "trusted" or (standing == "member" and maker == person)
            assert (self.memory.pre_tool(session, "read", {"path": path})["verdict"] == "allow") == may_read

    def teardown(self):
        self.memory.close()
        self.folder.cleanup()


TestPeople = People.TestCase
TestPeople.settings = settings(max_examples=15, stateful_step_count=20)
