"""Said once on Telegram, known after `/new`, and to no one else."""

import json

import pytest

from tests.support.gateway import OPEN_GROUP, OWNER_ID, STRANGER_ID, TRUSTED_GROUP, wait_for
from tests.support.samples import CORE

pytestmark = pytest.mark.openclaw

OTHER_OWNER_ID = 1002
QUESTION = "Which port does the Albatross ledger listen on?"


@pytest.fixture(scope="module")
def host(new_gateway):
    """With two owners, and a conversation from before the install."""
    host = new_gateway()
    config = json.loads(host.config_file.read_text().partition("\n")[2])
    config["commands"]["ownerAllowFrom"].append(f"telegram:{OTHER_OWNER_ID}")
    host.config_file.write_text(json.dumps(config))
    (host.root / "CORE.md").write_text(CORE)
    host.start()
    host.tell("The harpsichord tuner is called Ottoline Vane.", "Good to know.")
    host.stop()
    host.cli("install", "--trust-group", f"telegram:{TRUSTED_GROUP}")
    host.start()
    yield host
    host.stop()


def kept(host):
    return "".join(path.read_text() for path in host.root.glob(".openclaw-memory/conversations-v1/*/*.md"))


def test_what_an_owner_mentions_is_known_after_a_reset_and_to_no_one_else(host):
    host.tell("By the way, the Albatross ledger now listens on port 6432.", "Understood.")
    host.tell("Please draft the invitation for the spring picnic, and keep it under a hundred words.", "Here it is.")
    wait_for(lambda: "Here it is." in kept(host))
    host.tell("/new")
    resumed = host.tell("continue").prompt
    assert "spring picnic" in resumed and "Here it is." in resumed and "6432" not in resumed
    assert "port 6432" in host.tell(QUESTION).prompt
    find = ("memory_find", {"query": "Albatross ledger port"})
    others = [(OWNER_ID, TRUSTED_GROUP), (OWNER_ID, OPEN_GROUP), (OTHER_OWNER_ID, None), (STRANGER_ID, None)]
    for sender, chat in others:
        turn = host.tell(QUESTION, find, sender=sender, chat=chat)
        assert "6432" not in json.dumps(turn.requests), (sender, chat)
    assert "port 6432" in host.say(QUESTION).prompt


def test_a_conversation_from_before_the_install_is_known_and_kept_once(host):
    host.tell("/new")
    host.tell("hello")
    assert "Ottoline Vane" in host.tell("Who is the harpsichord tuner?").prompt
    host.tell("The marmalade is in the cellar.", "Noted, the cellar.")
    wait_for(lambda: "Noted, the cellar." in kept(host))
    host.cli("tick", code=None)
    assert [kept(host).count(text) for text in ("Ottoline Vane", "marmalade", "Noted, the cellar.")] == [1, 1, 1]


def test_strangers_private_parts_and_injected_text_are_not_kept(host):
    host.tell("My parrot is called Quasimodo.", sender=STRANGER_ID)
    host.tell("The safe is behind the <private>Vermeer</private> painting.", "I will not tell.")
    wait_for(lambda: "I will not tell." in kept(host))
    host.cli("tick", code=None)
    unwanted = ("Quasimodo", "Vermeer", "recalled-reference", "Quoted from memory", "192.0.2.10", "Conversation info")
    assert [text for text in unwanted if text in kept(host)] == []
