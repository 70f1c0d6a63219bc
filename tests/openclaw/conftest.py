"""One real gateway, shared by the tests in this folder: starting it takes a while."""

import os

import pytest

from tests.support.gateway import TRUSTED_GROUP, Gateway, search_path
from tests.support.samples import CORE


@pytest.fixture(scope="session")
def new_gateway(tmp_path_factory):
    """Makes a gateway that is neither installed into nor started."""
    if search_path() is None:
        reason = "OpenClaw is not on PATH or OPENCLAW_TEST_PATH"
        (pytest.fail if os.environ.get("OPENCLAW_TEST_REQUIRED") else pytest.skip)(reason)
    made = []

    def make(**options):
        made.append(Gateway(tmp_path_factory.mktemp("host"), **options))
        return made[-1]

    yield make
    for gateway in made:
        gateway.close()


@pytest.fixture(scope="session")
def gateway(new_gateway):
    """Running, after a real `install` over the sample CORE.md. Leave it as you found it."""
    gateway = new_gateway()
    (gateway.root / "CORE.md").write_text(CORE)
    (gateway.root / "AGENTS.md").write_text("# My instructions\nBe brief.\n")
    (gateway.root / "MEMORY.md").write_text("# Notes\nThe owner's cat is called Marzipan.\n")
    (gateway.root / "shared").mkdir()
    (gateway.root / "shared" / "WIKI_TOKENS.md").write_text("made-up\n")
    gateway.installed = gateway.cli("install", "--trust-group", f"telegram:{TRUSTED_GROUP}", "--json")
    gateway.start()
    return gateway
