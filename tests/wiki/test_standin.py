"""The stand-in answers as Wiki.js 2.5.314 did, on SQLite and on PostgreSQL."""

import json
import re
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from tests.support.wikijs import WikiJS
from tests.support.wikijs_model import ROLES

UNUSED = {"tree_root_and_siblings", "tree_mode_pages_is_broken", "check_conflicts"}


def expand(value):
    return value["$repeat"] * value["times"] if isinstance(value, dict) else value


def masked(value, name=""):
    """Without timestamps, rendered HTML, the database's own wording and the order of search results."""
    if isinstance(value, dict):
        if value.get("slug") in ("DataError", "ForeignKeyViolationError") or "VALIDATION" in str(
            value.get("extensions")
        ):
            value = {key: each for key, each in value.items() if key not in ("message", "locations")}
        return {key: masked(each, key) for key, each in value.items() if key != "render"}
    if isinstance(value, list):
        return [masked(each) for each in (sorted(value, key=str) if name == "results" else value)]
    return "time" if isinstance(value, str) and re.fullmatch(r"2027-.*Z", value) else value


@pytest.mark.parametrize("recording", ["exchanges", "exchanges-postgres"])
def test_the_recorded_exchanges_replay(recording):
    lines = (Path(__file__).parent / "recorded" / f"{recording}.jsonl").read_text().splitlines()
    compared = 0
    with WikiJS(postgres="postgres" in recording) as wiki:
        model = wiki.model
        keys = {role: model.new_key(role) for role in (*ROLES, "revoked")} | {"none": "", "garbage": "garbage"}
        keys |= {"expired": model.new_key(days=-0.01), "expired_long_ago": model.new_key(days=-30)}
        admin = {
            "admin_remove_guest_page_rules": {"guest": ({"read:pages"}, None, None)},
            "admin_remove_guest_permissions": {"guest": (set(), None, None)},
            "admin_disable_api": {"enabled": False},
        }
        for exchange in map(json.loads, lines):
            name, request = exchange["name"], exchange["request"]
            vars(model).update(admin.get(name, {}))
            if name in UNUSED or name in admin:
                continue
            request["variables"] = {key: expand(value) for key, value in request["variables"].items()}
            headers = {"Authorization": f"Bearer {keys[exchange['auth']]}"}
            asked = urllib.request.Request(f"{wiki.url}/graphql", json.dumps(request).encode(), headers)
            try:
                reply = urllib.request.urlopen(asked)
            except urllib.error.HTTPError as error:
                reply = error
            with reply:
                got = (name, reply.status, masked(json.load(reply)))
            assert got == (name, exchange["status"], masked(exchange["response"]))
            compared += 1
    assert compared == 65
