"""A mistake in the settings names its line and costs nothing."""

import os
import time

import pytest

from openclaw_memory import audience
from openclaw_memory.session import Session
from openclaw_memory.system import config


@pytest.mark.parametrize(
    "text,message",
    [
        ("language: en\ntimzone: UTC\n", "line 2: unknown setting `timzone`; did you mean `timezone`?"),
        ("\nlanguage: de\n", "line 2: `language`: Invalid enum value 'de'"),
        ("language: en\ntimezone: Mars/Base\n", "line 2: unknown timezone `Mars/Base`"),
        ("language: en\n\towners: [1]\n", "line 2: not valid YAML"),
        ("language: en\nlanguage: ru\n", "line 2: not valid YAML (found duplicate key"),
        ("language:en\n", "put a space after each colon"),
        ("owners: 1, 2\n", "line 1: `owners`: Expected `array`"),
    ],
)
def test_a_mistake_is_named(root, cli, text, message):
    (root / "openclaw-memory.yaml").write_text(text)
    output = cli("log", "show", code=1)
    assert message in output and "openclaw-memory.yaml" in output


@pytest.mark.parametrize(
    "text",
    ["owners: [1001]", "\ufeffowners:\r\n  - '1001'\r\n", "owners: telegram:1001", "owners:\u00a0[1001]\ntimezone:\n"],
)
def test_settings_as_people_type_them(root, workspace, text):
    (root / "openclaw-memory.yaml").write_bytes(text.encode())
    assert audience.is_owner(workspace, Session("a", "direct", sender="telegram:1001"))


def test_the_last_good_settings_hold_while_the_file_is_broken(root, workspace):
    for text, faults in [("owners: [1]", 0), ("owners: [1", 1), ("owners: [1]\n", 0)]:
        (root / "openclaw-memory.yaml").write_text(text)
        assert (workspace.settings.owners, len(workspace.state.faults())) == ((1,), faults)


@pytest.mark.parametrize("text", ["# mine\n", "# mine\nlanguage: ru  # and this\n"])
def test_changing_a_setting_keeps_the_comments(tmp_path, text):
    path = tmp_path / "settings.yaml"
    path.write_text(text)
    assert config.update_yaml(path, {"wiki.url": "http://127.0.0.1"})
    assert not config.update_yaml(path, {"wiki.url": "http://127.0.0.1"})
    assert text in path.read_text() and "wiki:\n  url: http://127.0.0.1\n" in path.read_text()


def test_an_edit_of_the_same_size_is_seen_in_a_file_that_had_settled(root, workspace, monkeypatch):
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    for owner in (1, 2):
        (root / "openclaw-memory.yaml").write_text(f"owners: [{owner}]")
        os.utime(root / "openclaw-memory.yaml", (owner, owner))
        assert workspace.settings.owners == (owner,)
