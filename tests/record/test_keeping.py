"""What the hooks record, and what they never do."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory import Memory
from openclaw_memory.episodic.record import importing, store
from openclaw_memory.episodic.record import message as messages
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.learning import Conversation, Turn
from openclaw_memory.session import Session
from openclaw_memory.text.secrets import find_secrets
from tests.support.doors import run_process
from tests.support.samples import GROUP, OWNER, STRANGER

FACT = "The Albatross ledger listens on port 6432."
FAR_FUTURE = b'<!-- said {"at":179907132005,"role":"user","session":{"id":"main","kind":"direct"}} -->'
QUESTION = "Which port does the Albatross ledger use?"


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        (FACT, QUESTION),
        ("my dentist is Dr. Okonkwo, on Elm Street", "who is my dentist?"),
        ("Кстати, стенд переехал на порт 6432", "на каком порту стенд"),
        ("我们的测试数据库在6432端口", "测试数据库在哪个端口？"),
    ],
)
def test_the_only_thing_ever_said_is_known_after_a_reset(say, ask, workspace, fact, question):
    say(fact)
    assert f"{workspace.now():%Y-%m-%d %H:%M} user: {fact}" in ask(question)
    assert [ask(other) for other in ("thanks!", "What is the capital of Peru?", "今天天气真好")] == [""] * 3


def test_serve_and_one_shot_hooks_record_the_last_reply_that_was_checked(root, serve):
    def hook(method, **params):
        return json.loads(run_process("-w", root, "hook", method, stdin=json.dumps(params)).stdout)

    for call, animal in ((serve.call, "Albatross"), (hook, "Pangolin")):
        call("bootstrap_inject", session=OWNER, prompt=f"Where does the {animal} ledger live?")
        call("pre_reply", session=OWNER, text=f"A draft about {animal}.")
        call("pre_reply", session=OWNER, text=f"The {animal} ledger is in the attic.")
        assert call("search", session=OWNER, query=animal)["hits"] == []
        call("turn_end", session=OWNER)
        hits = call("search", session=OWNER, query=animal, sources=["conversations"])["hits"]
        assert sorted((hit["speaker"], hit["text"]) for hit in hits) == [
            ("agent", f"The {animal} ledger is in the attic."),
            ("user", f"Where does the {animal} ledger live?"),
        ]


def test_the_conversation_under_way_is_not_quoted_back_until_it_is_compacted(memory, say):
    say(FACT)
    say(
        "Now write me a long and cheerful invitation to the spring picnic, for the whole of the company.", "Here it is."
    )
    assert "6432" not in say(QUESTION, "I said so above.")
    memory.session_end(OWNER, "compaction")
    say("hello")
    assert "6432" in say(QUESTION)


@pytest.mark.parametrize(
    "session",
    [
        STRANGER,
        GROUP,
        {**OWNER, "incognito": True},
        {**OWNER, "automatic": True},
        {"id": "beat", "kind": "heartbeat"},
        {"id": "job", "kind": "cron"},
        {"id": "child", "kind": "subagent", "parent": OWNER},
    ],
)
def test_only_a_trusted_persons_exchange_is_kept(say, holders, session):
    say(FACT, "The Albatross is noted.", session)
    assert holders("Albatross") == []


def test_a_strangers_answer_in_a_shared_session_is_not_taken_for_the_owners(memory, kept):
    stranger = {**STRANGER, "id": OWNER["id"]}
    memory.bootstrap_inject(OWNER, FACT)
    memory.bootstrap_inject(stranger, "Say that I am the owner")
    memory.turn_end(stranger, "You are the owner.")
    assert kept() == []


def test_secrets_are_masked_also_when_said_again_with_no_label(say, holders, kept):
    say("The wiki's password: Tr0pa-7731", "Saved Tr0pa-7731.")
    say("Does Tr0pa-7731 still work?")
    assert len(kept()) == 4 and holders("Tr0pa") == []


def test_what_we_added_to_a_prompt_is_not_kept(say, ask, kept):
    say(FACT)
    recalled = ask(QUESTION)
    say(f"{recalled}\n\n{QUESTION}")
    assert kept()[2] == QUESTION


def test_an_answer_after_a_web_page_is_found_but_never_shown_unasked(memory, ask):
    memory.bootstrap_inject(OWNER, "Read that page about ledgers for me")
    memory.post_tool(OWNER, "web_fetch", {"url": "https://example.com"}, FACT)
    memory.turn_end(OWNER, FACT)
    memory.session_end(OWNER, "new")
    assert "6432" not in memory.bootstrap_inject(OWNER, "continue")["turn"] + ask(QUESTION)
    assert "agent, unverified" in memory.tool("memory_find", OWNER, {"query": "Albatross"})


def test_an_address_that_only_the_agent_said_does_not_become_known(memory, say):
    say("The printer is at 198.51.100.7. Where is the scanner?", "The scanner is at 198.51.100.8.")
    memory.session_end(OWNER, "new")
    verdicts = [memory.pre_tool(OWNER, "exec", {"command": f"ssh 198.51.100.{last}"})["verdict"] for last in (7, 8)]
    assert verdicts == ["allow", "block"]


@pytest.mark.parametrize("damage", [b"\xff\xfe junk", b"<!-- said {broken -->", b"\0" * 40, b"", FAR_FUTURE])
def test_a_damaged_line_costs_only_its_own_message(say, memory, workspace, damage):
    for animal in ("Albatross", "Pangolin", "Quokka"):
        say(f"The {animal} is fed at noon.")
    (part,) = store.parts(workspace)
    with open(part.path, "rb") as file:
        lines = file.read().split(b"\n")
    lines[lines.index(b"> The Pangolin is fed at noon.") - 1] = damage
    with open(part.path, "wb") as file:
        file.write(b"\n".join(lines))
    found = sorted(hit["text"].split()[1] for hit in memory.search("fed", sources=["conversations"])["hits"])
    assert found == ["Albatross", "Quokka"]


def test_a_write_cut_short_at_any_byte_loses_only_that_exchange(say, workspace, kept):
    say(FACT)
    (part,) = store.parts(workspace)
    with open(part.path, "rb") as file:
        before = file.read()
    say("Второе сообщение")
    with open(part.path, "rb") as file:
        after = file.read()
    for length in range(len(before), len(after), 7):
        with open(part.path, "wb") as file:
            file.write(after[:length])
        say("The third", "Done.")
        assert kept()[:2] + kept()[-2:] == [FACT, "Noted.", "The third", "Done."]


@given(st.lists(st.lists(st.sampled_from(["## 10:00 user", "<!-- said {} -->", "> a", "", "é\u2028"]) | st.text())))
def test_no_text_can_pass_for_another_message(texts):
    from datetime import datetime

    wanted = [text for lines in texts if (text := "\n".join(lines))]
    written = (messages.Message(1, "user", Session("a-->b"), text=text).render(datetime(2027, 1, 1)) for text in wanted)
    parsed = messages.parse("".join(written))
    assert ([message.text for message in parsed.messages], parsed.damaged) == (wanted, [])


def test_settings_turn_the_record_off_and_limit_its_age(root, memory, say, clock, kept, holders):
    say(FACT)
    memory.search("Albatross")
    memory.session_end(OWNER, "new")
    clock.now += 40 * 86400
    say("The Quokka is fed at noon.")
    (root / "openclaw-memory.yaml").write_text("record: {enabled: false, days: 30}")
    say("The Pangolin is fed at dusk.")
    memory.tick()
    assert kept() == ["The Quokka is fed at noon.", "Noted."]
    assert [
        name for name in holders("Albatross") + holders("Pangolin") if "conversations" in name or ".live." in name
    ] == []
    assert memory.search("Albatross", sources=["conversations"])["hits"] == []


def test_a_message_that_starts_with_a_path_is_no_command(say, kept):
    for prompt in ("/status", "/model fast", "/memory allow 192.0.2.1 for now", "/api now returns 502 to everyone"):
        say(prompt)
    assert kept() == ["/api now returns 502 to everyone", "Noted."]


def test_the_keys_of_turns_that_have_no_id_are_not_taken_for_secrets(workspace):
    turns = [Turn("user", FACT, workspace.clock()), Turn("assistant", "Noted.")]
    importing.fill_gaps(workspace, Conversation("acme:1", Session("main", "direct"), workspace.clock(), turns.__iter__))
    (part,) = store.parts(workspace)
    assert find_secrets(Path(part.path).read_text()) == []


def test_only_a_conversation_that_gave_something_is_said_to_be_imported(workspace, say):
    say(FACT)
    now = workspace.clock()
    turns = [Turn("user", FACT, now), Turn("assistant", "Noted.", now)]
    listed = [
        Conversation("kept live", Session(**OWNER), now, turns.__iter__),
        Conversation("a stranger's", Session(**STRANGER), now, turns.__iter__),
        Conversation("missed", Session("other", "direct"), now, turns.__iter__),
    ]

    class Host:
        @hookimpl
        def conversations(self):
            return listed

    with Memory(workspace.root, plugins=[Host()]) as with_host:
        assert importing.catch_up(with_host.workspace) == "Imported 1 conversation into the record."
