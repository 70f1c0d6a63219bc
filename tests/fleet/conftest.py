"""A fleet with a DevOps agent and a marketing agent."""

import pytest

from openclaw_memory import Memory
from tests.support.doors import run_cli
from tests.support.learning import FakeModel, Loop, add
from tests.support.samples import OWNER


class Company:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "наш флот"

    def __call__(self, *args, **options):
        return run_cli("-w", self.root, "fleet", *args, **options)

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def replace(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def add(self, name, role, *more, **options):
        place = ["--workspace", self.folder / name, "--host", "none", "--timer", "none", "--offline"]
        return self("add", name, "--role", role, *place, *more, **options)

    def memory(self, name, **options):
        return Memory(self.folder / name, **options)

    def prompt(self, name, session=OWNER):
        with self.memory(name) as memory:
            injected = memory.bootstrap_inject(session, "hello")
        told = (part for part in injected["turn"].split("\n\n") if not part.startswith("Where this chat stopped"))
        return "\n".join([injected["system"], *told])

    def on_disk(self, name):
        """Every byte in an agent's workspace."""
        return b"".join(path.read_bytes() for path in (self.folder / name).rglob("*") if path.is_file())

    def teach(self, name, *lessons, **options):
        model = FakeModel()
        with self.memory(name, plugins=[model], **options) as memory:
            Loop(memory, model).teach(*lessons, changes=[add(text, kind="gotcha") for text in lessons])


@pytest.fixture
def empty(tmp_path):
    return Company(tmp_path)


@pytest.fixture
def fleet(empty, home):
    (home / "wiki-token.md").write_text("made-up\n")
    (home / "deploy_ed25519").write_text("made-up\n")
    empty("init")
    empty.write("blocks/infrastructure.md", "## Infrastructure\n- Server 1: 192.0.2.10 (db1.corp.example)\n")
    access = "- Wiki token: `~/wiki-token.md`\n- SSH user: quartermaster\n- SSH key: `~/deploy_ed25519`\n"
    empty.write("blocks/access.md", f"## Access\n{access}")
    empty.add("ops", "devops", "--name", "Ada")
    empty.add("web", "marketing", "--name", "Mira")
    return empty
