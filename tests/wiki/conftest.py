"""`wiki` is the real one of OPENCLAW_TEST_WIKI_URL when that is set; `standin` never is."""

import os

import pytest

from tests.support.wikijs import WikiJS
from tests.wiki.helpers import REAL, P, open_wiki


@pytest.fixture
def wiki(root):
    with open_wiki() as wiki:
        wiki.configure(root, prefixes=[P])
        yield wiki


@pytest.fixture
def standin(root):
    with WikiJS() as wiki:
        wiki.configure(root)
        yield wiki


@pytest.fixture
def key_for(wiki):
    """A key of the role `full`, `reader`, `writer` or `remover`, who may write and delete."""

    def make(role):
        if role == "full":
            return wiki.key
        name = f"OPENCLAW_TEST_WIKI_{role.upper()}_KEY"
        return (os.environ.get(name) or pytest.skip(f"{name} is not set")) if REAL else wiki.model.new_key(role)

    return make


@pytest.fixture
def mirror(root):
    return root / "wiki" / "en" / P


@pytest.fixture
def notes(root, wiki):
    """A folder that is published under the tests' prefix."""
    wiki.configure(root, publish={"notes": P})
    (root / "notes").mkdir()
    return root / "notes"


@pytest.fixture
def sync(cli):
    return lambda *args, **options: cli("wiki", "sync", "--json", *args, **options)
