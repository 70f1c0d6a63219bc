"""Every test gets a temporary HOME; these fixtures give it a workspace and the doors."""

import os

import pytest
from hypothesis import HealthCheck, settings

from openclaw_memory import Memory
from tests.support.doors import Serve, run_cli
from tests.support.samples import CORE, Clock

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TZ", "UTC")
    for name in list(os.environ):
        ours = name.startswith(("OPENCLAW_", "WIKI_")) and "TEST" not in name
        if ours or name.startswith(("XDG_", "DBUS_", "GROK_", "CLAUDE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENCLAW_MEMORY_OFFLINE", "1")
    return home


@pytest.fixture
def root(tmp_path):
    """A workspace folder installed with no host, holding the sample CORE.md."""
    root = tmp_path / "агент ada"
    (root / "shared").mkdir(parents=True)
    (root / "CORE.md").write_text(CORE)
    (root / "shared" / "WIKI_TOKENS.md").write_text("made-up\n")
    run_cli("-w", root, "install", "--host", "none", "--agent", "ada", "--timer", "none")
    return root


@pytest.fixture
def cli(root):
    """Run a command in this process on `root`; it must exit with `code`."""
    return lambda *args, **options: run_cli("-w", root, *args, **options)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def memory(root, clock):
    with Memory(root, clock=clock) as memory:
        yield memory


@pytest.fixture
def workspace(memory):
    return memory.workspace


@pytest.fixture
def serve(root):
    with Serve("-w", root) as server:
        yield server
