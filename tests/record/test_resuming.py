"""A fresh context is told where its chat stopped."""

import pytest

from tests.support.samples import OWNER

REQUEST = "Migrate billing in four steps: dump, restore, switch to port 6432, and keep the old database until Monday."
REPORT = "Steps one and two are done. What is left is the switch and the cleanup."


def account(memory, prompt="continue"):
    parts = memory.bootstrap_inject(OWNER, prompt)["turn"].split("\n\n")
    return next((part for part in parts if part.startswith("Where this chat stopped")), "")


@pytest.mark.parametrize("reason", ["new", "compaction", "restart"])
def test_the_request_and_the_last_report_arrive_once(memory, say, reason):
    say(REQUEST, "The dump is done, and I am going on to the restore.")
    say("go on", REPORT)
    say("thanks", "Any time.")
    memory.session_end(OWNER, reason)
    told = account(memory)
    assert REQUEST in told and REPORT in told
    assert account(memory) == ""


@pytest.mark.parametrize(
    "after",
    [
        [("thanks", "You are welcome! Let me know if you need anything else.")],
        [("спасибо", "Всегда пожалуйста! Обращайтесь, если что-то понадобится.")],
        [("wait, how big was the dump file and how long did the restore take in the end?", "41 GB, and 25 minutes.")],
        [("ok", "Good.")] * 5,
    ],
)
def test_later_pleasantries_and_asides_push_neither_out(memory, say, after):
    for prompt, reply in [(REQUEST, REPORT), *after]:
        say(prompt, reply)
    memory.session_end(OWNER, "new")
    told = account(memory)
    assert REQUEST in told and REPORT in told


def test_a_new_task_replaces_a_finished_one(memory, say):
    say("Rotate the bastion's certificates, reload nginx and check the Albatross dashboard afterwards.", "All rotated.")
    say(REQUEST, REPORT)
    memory.session_end(OWNER, "new")
    told = account(memory)
    assert REQUEST in told and "bastion" not in told


@pytest.mark.parametrize("filler", ["word " * 3000, "🙂" * 3000, "line\n" * 3000])
def test_long_messages_keep_their_ends_within_the_limit(memory, say, filler):
    say(f"Start of the request {filler} its end", f"Start of the report {filler} what is left")
    memory.session_end(OWNER, "new")
    told = account(memory)
    assert all(part in told for part in ("Start of the request", "its end", "Start of the report", "what is left"))
    assert len(told.encode("utf-16-le")) // 2 <= 1000


def test_recall_does_not_repeat_the_account(memory, say):
    say(REQUEST, REPORT)
    memory.session_end(OWNER, "new")
    assert memory.bootstrap_inject(OWNER, "Which port does billing switch to?")["turn"].count("6432") == 1


def test_a_chat_that_was_silent_for_months_starts_afresh(memory, say, clock):
    say(REQUEST, REPORT)
    memory.session_end(OWNER, "new")
    clock.now += 60 * 86400
    assert account(memory) == ""
