"""A fleet with a DevOps agent and a marketing agent."""

import json
import sys

import pytest

from openclaw_memory import Memory
from tests.support.doors import run_cli
from tests.support.samples import OWNER

# A distiller that turns each "Remember: ..." into a gotcha.
MODEL = """
import json, re, sys
said = dict.fromkeys(re.findall(r"Remember: (.+?)!!", sys.stdin.read()))
changes = [{"op": "add", "kind": "gotcha", "text": text, "quote": text} for text in said]
print(json.dumps({"summary": "The owner described a trap.", "changes": changes}))
"""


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
            return "\n".join(memory.bootstrap_inject(session, "hello").values())

    def on_disk(self, name):
        """Every byte in an agent's workspace."""
        return b"".join(path.read_bytes() for path in (self.folder / name).rglob("*") if path.is_file())

    def teach(self, name, *lessons):
        settings = self.folder / name / "openclaw-memory.yaml"
        if "command:" not in settings.read_text():
            command = json.dumps([sys.executable, "-c", MODEL])
            settings.write_text(f"{settings.read_text()}\nlearn:\n  command: {command}\n")
        said = [*(f"Remember: {lesson}!!" for lesson in lessons), "Please keep that in mind.", "That is all for today."]
        turns = [turn for text in said for turn in (("user", text), ("assistant", "Understood."))]
        transcript = self.folder / f"talk-{len(list(self.folder.glob('talk-*')))}.jsonl"
        rows = [{"type": "session", "version": 3, "id": transcript.stem}]
        for number, (role, text) in enumerate(turns):
            message = {"role": role, "content": [{"type": "text", "text": text}]}
            parent = f"m{number - 1}" if number else None
            rows.append({"type": "message", "id": f"m{number}", "parentId": parent, "message": message})
        transcript.write_text("".join(json.dumps(row) + "\n" for row in rows))
        run_cli("-w", self.folder / name, "learn", "--transcript", transcript)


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
