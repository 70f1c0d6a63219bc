"""The folders are the layers: imports point down, wherever in a file they stand."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import openclaw_memory

PACKAGE = Path(openclaw_memory.__file__).parent
FLOORS = [
    {"errors", "session", "lazy", "language"},
    {"text"},
    {"system"},
    {"hookspecs", "plugins", "workspace", "audience"},
    {"core"},
    {"episodic"},
    {"features"},
    {"memory"},
    {"hosts"},
    {"fleet"},
    {"doors"},
    {"__main__", "__init__"},
]
FLOOR_OF = {name: number for number, names in enumerate(FLOORS) for name in names}


def imported_by(path):
    """Each dotted name of ours that a file imports, as its parts below the package."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            continue
        for name in names:
            if name.startswith("openclaw_memory.") and not name.endswith(".__version__"):
                yield tuple(name.split(".")[1:])


EDGES = {
    (path.relative_to(PACKAGE).with_suffix("").parts, target)
    for path in PACKAGE.rglob("*.py")
    for target in imported_by(path)
}


def test_imports_point_down():
    assert any(source[0] == "episodic" and target[0] == "core" for source, target in EDGES)
    assert [(source, target) for source, target in EDGES if FLOOR_OF[target[0]] > FLOOR_OF[source[0]]] == []


def test_no_feature_imports_another():
    between = [(source, target) for source, target in EDGES if source[0] == target[0] == "features"]
    assert between
    assert [(source, target) for source, target in between if source[1] != target[1]] == []


def test_reading_a_command_line_needs_no_guard_and_has_no_circle():
    shell = ("features", "guard", "shell")
    needs = {}
    for source, target in EDGES:
        if source[:3] == shell and source[3] != "__init__" and target[0] == "features":
            assert target[:3] == shell
            needs.setdefault(source[3], set()).add(target[3])
    order = list(TopologicalSorter(needs).static_order())  # a circle raises
    assert order.index("effects") < order.index("interpreter")
