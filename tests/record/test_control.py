"""Keeping a text out, importing the past, and forgetting."""

import pytest

from openclaw_memory import Memory
from tests.support.learning import FakeModel, Loop, assistant, stranger, write_transcript
from tests.support.samples import OWNER

FACT = "The locker code is kept behind the Vermeer."


@pytest.mark.parametrize("marked", ["<private>Vermeer</private> painting", "< PRIVATE >Vermeer painting"])
def test_a_private_part_is_not_stored_even_if_the_agent_repeats_it(say, holders, kept, marked):
    say(f"The safe is behind the {marked}", "Behind the Vermeer, then.")
    assert kept()[0].startswith("The safe is behind the [private]") and holders("Vermeer") == []


@pytest.mark.parametrize(
    "messages",
    [
        [f"Do not remember this: {FACT}"],
        [f"{FACT} Please don’t remember this."],
        [f"Не запоминай: {FACT}"],
        [FACT, "do not remember this"],
        ["Off the record", FACT, "back on the record"],
        ["Let's go off the record for a moment", FACT, "on the record"],
        ["Can we go off the record?", FACT, "on the record"],
        ["давай не для записи, ладно?", FACT, "Для записи"],
        [f"Off the record: {FACT}"],
        [f"Не записывай: {FACT}"],
        ["Не для записи.", FACT, "Для записи"],
    ],
)
def test_a_wish_in_chat_keeps_the_exchange_out(say, holders, kept, messages):
    say("Before.")
    for message in messages:
        say(message, "The Vermeer, I see." if "Vermeer" in message else "Fine.")
    say("I do not remember this street.")
    assert holders("Vermeer") == []
    assert kept()[::2] == ["Before.", "I do not remember this street."]


def test_taking_back_erases_the_exchange_before_and_no_other(memory, cli, say, kept):
    say("Ottoline Vane " + "wrote at length. " * 1100)
    say("The ledger is on port 6432.")
    cli("forget", "Ottoline Vane", "--yes")
    say(FACT)
    memory.session_end(OWNER, "compaction")
    assert "Vermeer" not in say("do not remember this")
    say("Do not remember this: I owe the Pangolin money.")
    say("don't remember that")
    assert kept() == ["The ledger is on port 6432.", "Noted."]


@pytest.mark.parametrize(
    "messages", [["Do not remember this: my landlord is Fennimore"], ["Fennimore", "don't record it"]]
)
def test_a_withheld_name_does_not_come_back_through_the_agent(say, holders, kept, messages):
    for message in messages:
        say(message)
    say("Draft a letter about the rent.", "Dear Mr Fennimore, the rent is late.")
    assert kept()[-1] == "Dear Mr [private], the rent is late." and holders("Fennimore") == []


@pytest.mark.parametrize(
    ("prompt", "session"),
    [
        ("off the record", OWNER),
        ("Write to <private>Cassowary</private>", OWNER),
        ("Write", {**OWNER, "incognito": True}),
    ],
)
def test_a_confidential_file_name_is_not_logged(memory, holders, prompt, session):
    memory.bootstrap_inject(session, prompt)
    memory.post_tool(session, "write", {"path": "letter-Cassowary.txt", "content": "Dear all"})
    memory.turn_end(session, "Done.")
    assert holders("Cassowary") == []


def test_a_russian_name_is_forgotten_in_every_case(cli, transcript, kept):
    path = transcript("Позвони Марине Ковалёвой", "Марина Цветкова тоже придёт")
    cli("learn", "--transcript", path, code=1)
    cli("forget", "Марина Ковалева", "--yes")
    cli("learn", "--transcript", path)
    assert kept() == ["Марина Цветкова тоже придёт"]


def test_the_command_goes_off_the_record_until_a_new_conversation(memory, say, holders, kept):
    memory.command("memory", OWNER, "off")
    say(FACT)
    memory.session_end(OWNER, "new")
    say("After.")
    assert (holders("Vermeer"), kept()) == ([], ["After.", "Noted."])


@pytest.fixture
def transcript(tmp_path):
    return lambda *messages, at=1_700_000_000: write_transcript(tmp_path / "chat.jsonl", messages, at)


def test_a_transcript_is_imported_once_with_its_dates_and_with_no_model(cli, transcript, kept, holders):
    path = transcript(
        FACT,
        assistant("Noted."),
        "My PIN is <private>Quokka</private>",
        "Do not remember this: the Pangolin",
        assistant("No Pangolin."),
    )
    for _ in range(2):
        assert "no model" in cli("learn", "--transcript", path, code=1)
    assert kept() == [FACT, "Noted.", "My PIN is [private]"]
    assert holders("Quokka") + holders("Pangolin") == []
    assert cli("search", "locker", "--json")["hits"][0]["date"] == "2023-11-14"


def test_a_strangers_turn_and_the_answer_to_it_are_not_imported(root, transcript, kept, cli):
    (root / "openclaw-memory.yaml").write_text("owners: ['telegram:1']")
    cli("learn", "--short", "--transcript", transcript("Hello there", stranger(FACT), assistant("Vermeer!")), code=1)
    assert kept() == ["Hello there"]


def test_the_distiller_reads_what_hooks_recorded_with_no_transcript(root, clock):
    with Memory(root, plugins=[model := FakeModel()], clock=clock) as memory:
        for prompt in ("Remember: Figs bruise in transit", "And <private>Quokka</private>, thanks"):
            memory.bootstrap_inject(OWNER, prompt)
            memory.turn_end(OWNER, "Noted.")
        memory.session_end(OWNER, "new")
        loop = Loop(memory, model)
        loop.tick()
        assert loop.lessons() == ["Figs bruise in transit"] and "Quokka" not in model.prompts[0]


def test_forget_shows_first_then_erases_all_that_we_wrote(root, cli, clock, holders):
    with Memory(root, plugins=[model := FakeModel()], clock=clock) as memory:
        path = Loop(memory, model).teach(f"Remember: {FACT}", assistant("Behind that painting, then."), "Figs bruise.")
        memory.log("decision", "Moved the Vermeer")
        memory.search("Vermeer")
    (root / "diary.md").write_text("I love the Vermeer.")
    cli("report")
    before = holders("Vermeer")
    shown = cli("forget", "vermeer")
    assert all(
        place in shown for place in ("conversations-v1", "lesson L1", "memory/sessions", "diary.md", "transcript")
    )
    assert "Nothing was erased" in shown and set(holders("Vermeer")) >= {name for name in before if "-wal" not in name}
    cli("forget", "vermeer", "--yes")
    assert holders("Vermeer") == ["diary.md"] and holders("that painting") == []
    (root / "diary.md").unlink()
    write_transcript(path, ["Medlars keep well."])
    cli("learn", "--short", "--transcript", path, code=1)
    assert holders("Vermeer") == []
    assert [hit["text"] for hit in cli("search", "figs medlars", "--source", "conversations", "--json")["hits"]].count(
        "Figs bruise."
    ) == 1


def test_what_was_forgotten_is_kept_when_it_is_said_again(cli, say, clock, kept):
    say(FACT)
    cli("forget", "Vermeer", "--yes")
    clock.now += 3600
    say("The Vermeer has been sold.")
    assert kept() == ["The Vermeer has been sold.", "Noted."]


def test_a_redacted_text_is_not_imported_later(cli, memory, transcript, holders):
    memory.log("decision", FACT)
    cli("log", "redact", "Vermeer")
    cli("learn", "--short", "--transcript", transcript(FACT, "Figs bruise."), code=1)
    assert holders("Vermeer") == [] and holders("Figs bruise")


def test_forget_refuses_a_text_that_would_match_everything(cli):
    assert "at least three" in cli("forget", "a", code=1)


@pytest.mark.parametrize(
    "messages",
    [[f"Do not remember this: {FACT}"], [FACT, "do not remember this"], ["Off the record", FACT, "on the record"]],
)
def test_an_imported_reply_does_not_bring_back_the_names_of_a_withheld_message(cli, transcript, holders, messages):
    path = transcript(*messages, "What is left to do?", assistant("Dust the Vermeer and water the figs."))
    cli("learn", "--short", "--transcript", path, code=1)
    assert holders("Vermeer") == [] and holders("water the")


def test_nor_those_of_a_message_that_was_said_after_the_off_command(memory, cli, clock, transcript, holders):
    memory.command("memory", OWNER, "off")
    transcript(FACT, at=clock.now + 10)
    clock.now += 60
    memory.command("memory", OWNER, "on")
    path = transcript("What is left?", assistant("Dust the Vermeer and water the figs."), at=clock.now + 600)
    memory.session_end(OWNER, "new", str(path))
    clock.now += 3600
    memory.tick()
    assert holders("Vermeer") == [] and holders("water the")
