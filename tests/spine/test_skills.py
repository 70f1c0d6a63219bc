"""The shipped skills are sound."""

import re

import pytest

from openclaw_memory.system import config, resources
from tests.support.doors import run_cli


@pytest.mark.parametrize(
    "path", sorted((resources.DATA / "skills").glob("*/SKILL.md")), ids=lambda path: path.parent.name
)
def test_a_skill_has_sound_front_matter_and_names_real_commands(path):
    _, header, body = path.read_text().split("---\n", 2)
    fields = config.load_yaml(header, path)
    assert fields["name"] == path.parent.name and 20 < len(fields["description"]) < 160
    for command in re.findall(r"openclaw-memory ([a-z]+)", body):
        run_cli(command, "--help")
