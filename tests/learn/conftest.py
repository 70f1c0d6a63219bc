import pytest

from openclaw_memory import Memory
from openclaw_memory.system import registry
from tests.support.learning import FakeModel, Loop


@pytest.fixture
def loop(root, clock):
    model = FakeModel()
    with Memory(root, plugins=[model], clock=clock) as memory:
        yield Loop(memory, model)


@pytest.fixture
def sessions(root, home, loop):
    """The transcript folder of an OpenClaw agent whose workspace is `root`. The fake model stands in for the host's."""
    registry.add(registry.Agent("ada", str(root), "openclaw", str(home / ".openclaw"), ("false",)))
    loop.workspace.hooks.manager.unregister(name="openclaw_memory.hosts.openclaw.plugin")
    return home / ".openclaw" / "agents" / "ada" / "sessions"
