"""Imports point down, and the shipped skills are sound."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

import openclaw_memory
from openclaw_memory import config, resources
from tests.support.doors import run_cli

PACKAGE = Path(openclaw_memory.__file__).parent
FEATURES = {"search", "wiki", "learn", "guard", "health"}
# Whatever is not named is the ground floor.
FLOORS = [
    {"core", "episodic", "audience", "sources", "prompt"},
    FEATURES,
    {"memory", "installer", "plugins", "rpc"},
    {"hosts", "fleet"},
    {"cli", "serve", "oneshot", "mcp_server", "__main__", "__init__"},
]


def floor(name):
    return next((number for number, names in enumerate(FLOORS, 1) if name in names), 0)


def imports(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("openclaw_memory."))


def test_imports_point_down_and_no_feature_imports_another():
    edges = {
        (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), name)
        for path in PACKAGE.rglob("*.py")
        for name in imports(path)
    }
    assert ("core", "workspace") in edges
    assert [(a, b) for a, b in edges if floor(b) > floor(a) or (a != b and {a, b} <= FEATURES)] == []


@pytest.mark.parametrize(
    "path", sorted((resources.DATA / "skills").glob("*/SKILL.md")), ids=lambda path: path.parent.name
)
def test_a_skill_has_sound_front_matter_and_names_real_commands(path):
    _, header, body = path.read_text().split("---\n", 2)
    fields = config.load_yaml(header, path)
    assert fields["name"] == path.parent.name and 20 < len(fields["description"]) < 160
    for command in re.findall(r"openclaw-memory ([a-z]+)", body):
        run_cli(command, "--help")
