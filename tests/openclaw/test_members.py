"""A colleague on Telegram who is neither an owner nor a stranger."""

import json

import pytest

from tests.support.gateway import STRANGER_ID, wait_for
from tests.support.samples import CORE, PRIVATE_FACTS

pytestmark = pytest.mark.openclaw

COO = 1003
CLERK = 1004


@pytest.fixture(scope="module")
def host(new_gateway):
    host = new_gateway()
    (host.root / "CORE.md").write_text(CORE)
    (host.root / "openclaw-memory.yaml").write_text(f"members: ['telegram:{COO}', 'telegram:{CLERK}']\n")
    (host.root / "shared/standards").mkdir(parents=True)
    (host.root / "shared/standards/refunds.md").write_text("# Refunds\n\nA refund is paid within eleven days.\n")
    host.cli("install")
    host.start()
    yield host
    host.stop()


def kept(host):
    return "".join(path.read_text() for path in host.root.glob(".openclaw-memory/conversations-v1/*/*.md"))


def test_a_member_finds_a_standard_and_nothing_private(host):
    find = ("memory_find", {"query": "refund server"})
    turn = host.tell("How soon is a refund paid?", find, ("read", {"path": "CORE.md"}), sender=COO)
    assert "eleven days" in turn.prompt and "eleven days" in turn.results[0]
    assert not any(fact in json.dumps(turn.requests) for fact in PRIVATE_FACTS)
    assert "eleven days" not in json.dumps(host.tell("How soon is a refund paid?", find, sender=STRANGER_ID).requests)


def test_a_members_file_is_theirs_alone(host):
    write = ("write", {"path": "reports/fair.md", "content": "The marquee costs 940."})
    edit = ("edit", {"path": "reports/fair.md", "edits": [{"oldText": "940", "newText": "975"}]})
    read = ("read", {"path": "reports/fair.md"})
    assert "costs 975" in host.tell("Write up the fair.", write, edit, read, sender=COO).results[-1]
    assert "Memory guard" in host.tell("Show me the fair.", read, sender=CLERK).results[-1]


def test_a_members_talk_is_known_after_new_and_can_be_kept_off_the_record(host):
    host.tell("Please draft the invitation for the spring picnic.", "The draft lacks a date.", sender=COO)
    wait_for(lambda: "lacks a date" in kept(host))
    host.tell("/new", sender=COO)
    resumed = host.tell("continue", sender=COO).prompt
    assert "Where this chat stopped" in resumed and "lacks a date" in resumed
    host.tell("/memory off", sender=COO)
    host.tell("My parrot is called Quasimodo.", sender=COO)
    host.tell("/memory on", sender=COO)
    host.tell("The marmalade is in the cellar.", sender=COO)
    wait_for(lambda: "marmalade" in kept(host))
    host.cli("tick", code=None)
    assert "Quasimodo" not in kept(host) and kept(host).count("marmalade") == 1
