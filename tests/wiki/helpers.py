"""Tests keep to one path prefix, so that they can share a real wiki with its own pages."""

import os
from contextlib import contextmanager

from tests.support.wikijs import WikiJS

REAL = os.environ.get("OPENCLAW_TEST_WIKI_URL")
P = f"memory-test-{os.urandom(4).hex()}" if REAL else "agents"


@contextmanager
def open_wiki():
    with WikiJS(REAL, REAL and os.environ["OPENCLAW_TEST_WIKI_KEY"]) as wiki:
        try:
            yield wiki
        finally:
            for page in wiki.listing(P) + wiki.listing(f"hr/{P}") if REAL else []:
                wiki.mutate("delete", id=page["id"])
            if wiki.model.denied_tags:
                wiki.deny(None)
            if wiki.model.guest != ({"read:pages"}, "", None) or wiki.model.denied_to_guest:
                wiki.limit_guest()
            if wiki.model.external_comments:
                wiki.use_external_comments(False)


def actions(report):
    """What a `--json` run did, apart from mirroring."""
    changes = report["changes"]
    return [
        (each["action"], each["page"].removeprefix(f"en/{P}/")) for each in changes if "mirror" not in each["action"]
    ]


def snapshot(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path
