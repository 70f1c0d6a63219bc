"""Each test gets a project of its own, with the sample CORE.md, installed into a real host."""

import os

import pytest

from tests.support.samples import CORE
from tests.support.terminals import Claude, Grok, programs


@pytest.fixture
def new_host(tmp_path):
    if programs() is None:
        reason = "OPENCLAW_TEST_TERMINALS names no folder with `claude` and `grok`"
        (pytest.fail if os.environ.get("OPENCLAW_TEST_REQUIRED") else pytest.skip)(reason)
    made = []

    def make(kind):
        made.append(kind(tmp_path))
        made[-1].save("CORE.md", CORE)
        made[-1].save("shared/WIKI_TOKENS.md", "made-up\n")
        made[-1].install()
        return made[-1]

    yield make
    for host in made:
        host.model.close()


@pytest.fixture(params=[Claude, Grok])
def host(request, new_host):
    return new_host(request.param)


@pytest.fixture
def claude(new_host):
    return new_host(Claude)


@pytest.fixture
def grok(new_host):
    return new_host(Grok)
