"""Lives a morning with release 0.1.0 in a temporary HOME, and freezes the result in released-0.1.0/.

The fixture stands for what users have on disk, so never make it with later code. From the repository's root:

    git worktree add /tmp/released c37856c
    python3 -m venv /tmp/released-venv
    /tmp/released-venv/bin/pip install /tmp/released
    cp -r tests/upgrade /tmp/released/tests/
    (cd /tmp/released && /tmp/released-venv/bin/python -m tests.upgrade.make_released)
    cp /tmp/released/tests/upgrade/released-0.1.0/* tests/upgrade/released-0.1.0/

Every name, address and conversation is made up.
"""

import hashlib
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from tests.upgrade import frozen

RELEASE = "c37856c"
OWNER = {"id": "main", "kind": "direct"}

CORE = """\
# CORE.md

## Identity
- Name: Ada
- Role: DevOps engineer

## Hard rules
- Never restart production on a Friday.

## Infrastructure
- Server 1: 192.0.2.10

## Access
- Wiki token: `shared/WIKI_TOKENS.md`
"""

MODEL = '''\
"""A stand-in model: it records each prompt and proposes what the owner marked."""
import json, pathlib, re, sys

prompt = sys.stdin.read()
said = prompt.rpartition("Conversation:\\n")[2]
with pathlib.Path(__file__).with_name("prompts.jsonl").open("a") as file:
    print(json.dumps(said), file=file)
kinds = {"Remember": "learned", "Beware": "gotcha", "Decided": "decision"}
marked = re.findall(r"(Remember|Beware|Decided): (.*)", said)
changes = [{"op": "add", "kind": kinds[mark], "text": text, "quote": text} for mark, text in marked]
if "Guess" in said:
    changes.append({"op": "add", "kind": "learned", "text": "The cache lives in Redis.", "quote": "it is in Redis"})
print(json.dumps({"summary": "We talked about the setup.", "changes": changes}))
'''


class Clock:
    now = frozen.FROZEN_AT - 4 * 3600

    def __call__(self):
        return self.now


clock = Clock()
hashed = []


def recording_sha256(data=b"", sha256=hashlib.sha256, **options):
    """A digest of a text that names the home folder or the wiki's port needs a placeholder too."""
    hashed.append(bytes(data).decode(errors="replace"))
    return sha256(data, **options)


def cli(root, *args, code=0):
    from tests.support.doors import run_cli

    clock.now += 60
    return run_cli("-w", root, *args, code=code)


def opened(root):
    from openclaw_memory import Memory

    clock.now += 60
    return Memory(root)


def configure(root, settings):
    from openclaw_memory import config

    config.update_yaml(root / "openclaw-memory.yaml", settings)


def use_model(root):
    configure(root, {"learn.command": [sys.executable, str(Path.home() / "model.py")]})


def transcript(name, *messages):
    """An OpenClaw transcript of the owner's messages."""
    path = Path.home() / "transcripts" / f"{name}.jsonl"
    stamp = datetime.fromtimestamp(clock.now, UTC).isoformat()
    events = [{"type": "session", "version": 3, "id": name}]
    for number, text in enumerate([*messages, "That is all for the moment."]):
        message = {"role": "user", "content": text}
        events.append({"type": "message", "id": f"{name}-{number}", "timestamp": stamp, "message": message})
    write(path, "".join(json.dumps(event) + "\n" for event in events))
    os.utime(path, (frozen.FROZEN_AT, frozen.FROZEN_AT))
    return str(path)


def teach(root, name, *messages):
    with opened(root) as memory:
        memory.session_end({"id": name, "kind": "direct"}, "new", transcript(name, *messages))
    cli(root, "learn")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def live_facts(root):
    write(root / "CORE.md", CORE)
    write(root / "shared/WIKI_TOKENS.md", "made-up\n")
    write(root / "AGENTS.md", "# Notes\n\nAnswer briefly.\n")
    cli(root, "install", "--host", "claude-code", "--agent", "ada", "--timer", "systemd", "--timezone", "UTC")
    configure(root, {"owners": ["telegram:1001"]})
    write(root / "CORE.md", CORE.replace("192.0.2.10", "192.0.2.11"))
    cli(root, "core", "approve")


def live_lessons(root):
    use_model(root)
    configure(root, {"learn.max_lines": 7})
    teach(root, "invoices", "Remember: Invoices go out on the fifth day of the month.")
    teach(root, "nginx", "Beware: nginx needs a reload after each certificate renewal.")
    cli(root, "inbox", "accept", "L2")
    teach(root, "parking", "Remember: The parking gate opens with the blue badge.")
    cli(root, "lessons", "forget", "L3")
    teach(root, "backups", "Decided: Backups are kept for thirty days.", "Guess where the cache lives.")
    teach(root, "server", "Remember: Server 1 is 192.0.2.99.")
    teach(root, "style", "Remember: Отчёты пишем по-русски.", "Remember: Dashboards use the dark theme.")
    teach(root, "standup", "Remember: The standup takes place in the small kitchen.")


def live_log(root):
    entry = ["--event", "The disk is 90% full", "--decision", "Rotate logs daily", "--result", "partial"]
    cli(root, "log", "add", "--trigger", "decision", *entry, "--outcome", "Half is freed")
    cli(root, "log", "add", "--trigger", "incoming", "--event", "A call from Ivan Petrov about the contract")
    cli(root, "log", "redact", "Ivan Petrov")


def live_wiki(root, wiki):
    wiki.configure(root, publish={"runbooks": "agents/ada"})
    wiki.add("standards/backup", "# Backup\n\nSnapshots are taken nightly.\n", title="Backup")
    write(root / "runbooks/deploy.md", "# Deploy\n\nBuild the image.\n")
    cli(root, "wiki", "sync")
    write(root / "runbooks/deploy.md", "# Deploy\n\nBuild the image.\n\nPush it.\n\nWatch the graphs.\n")
    cli(root, "wiki", "sync")


def live_guard(root):
    cli(root, "guard", "allow", "198.51.100.7")
    with opened(root) as memory:
        memory.bootstrap_inject(OWNER, "The new mail relay is 198.51.100.25.")
        assert memory.pre_tool(OWNER, "exec", {"command": "ssh 203.0.113.9 uptime"})["verdict"] == "block"
    with opened(root) as memory:
        assert memory.pre_tool(OWNER, "write", {"path": "CORE.md", "content": "-"})["verdict"] == "block"
        memory.workspace.state.set("example:counter", 1)
        memory.workspace.state.set("example:topic", "mail", OWNER["id"])


def live_incident(root):
    """An edit that nobody approves fails pre-flight. That opens an incident, whose alert waits for the next tick."""
    with opened(root) as memory:
        assert all(each["ok"] for each in memory.tick())
    write(root / "CORE.md", CORE.replace("192.0.2.10", "192.0.2.12"))
    threads = threading.active_count()
    cli(root, "preflight", "--offline", code=1)
    cli(root, "preflight", "--offline", code=1)
    while threading.active_count() > threads:  # the release leaves checks running when it finds a failure again
        time.sleep(0.1)


def live_queue(root):
    with opened(root) as memory:
        path = transcript("queued", "Remember: Releases are tagged by the person on duty.")
        memory.session_end({"id": "queued", "kind": "direct"}, "new", path)


def live_backlog(root):
    """Hooks that fire while another process holds the database. Nothing may open this workspace afterwards."""
    editing = {"id": "editing", "kind": "direct"}
    with closing(sqlite3.connect(root / ".openclaw-memory/state.db")) as rival, opened(root) as memory:
        memory.workspace.state.patience = 0.05
        rival.execute("BEGIN IMMEDIATE")
        path = transcript("late", "Remember: Printer toner is ordered by the front desk.")
        memory.session_end({"id": "late", "kind": "direct"}, "new", path)
        memory.post_tool(editing, "write", {"path": "notes/plan.md", "content": "Plan."}, "ok")
        memory.workspace.state.set("example:counter", 2)
        memory.workspace.state.set("example:counter", 3)
        memory.workspace.state.fault("example:feed", "The example feed is down.")


def live_fleet(home):
    fleet = home / "fleet"
    cli(fleet, "fleet", "init")
    write(fleet / "blocks/infrastructure.md", "## Infrastructure\n- Server 1: 192.0.2.50\n")
    for agent, role, name in [("ops", "devops", "Olga"), ("web", "marketing", "Mira")]:
        place = ["--workspace", home / agent, "--host", "none", "--timer", "none", "--offline"]
        cli(fleet, "fleet", "add", agent, "--role", role, "--name", name, *place)
        use_model(home / agent)
    write(fleet / "blocks/team.md", "## Team\n- Owner: Grace\n")
    cli(fleet, "fleet", "apply", "--by", "grace")
    teach(home / "ops", "staging", "Beware: Staging is wiped every night.")
    cli(home / "ops", "inbox", "accept", "L1")
    teach(home / "web", "newsletter", "Beware: The newsletter editor drops pasted tables.")
    cli(home / "ops", "log", "add", "--trigger", "done", "--event", "Replaced the rattling fan")


def literal(value):
    if isinstance(value, bytes):
        return f"CAST({literal(value.decode())} AS BLOB)"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)


def dump(path):
    """SQL that rebuilds a database without its cache rows. Blobs are all text, and are shown as such."""
    with closing(sqlite3.connect(path)) as db:
        lines = [f"PRAGMA {x} = {db.execute(f'PRAGMA {x}').fetchone()[0]};" for x in ("journal_mode", "user_version")]
        lines.append("BEGIN;")
        schema = db.execute("SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
        for kind, name, sql in sorted(schema, key=lambda each: each[1] == "sqlite_sequence"):
            lines.append("DELETE FROM sqlite_sequence;" if name == "sqlite_sequence" else f"{sql};")
            for row in db.execute(f"SELECT * FROM {name}") if kind == "table" else ():
                if not (name == "value" and row[1].startswith("memo:")):
                    lines.append(f"INSERT INTO {name} VALUES ({', '.join(map(literal, row))});")
    return "\n".join([*lines, "COMMIT;\n"])


def decode_backlog(path):
    writes = []
    for line in path.read_text().split():
        statement, values = msgspec.msgpack.decode(bytes.fromhex(line))
        writes.append([statement, [{"blob": x.decode()} if isinstance(x, bytes) else x for x in values]])
    assert frozen.backlog_text(writes) == path.read_text()
    return writes


def freeze(home, wiki):
    values = frozen.placeholders(home, wiki)
    left_out = re.compile(r"/index/|/state\.db|/backlog-v1$|\.lock$|^\.local/|^prompts\.jsonl$")
    names = sorted(str(path.relative_to(home)) for path in home.rglob("*") if path.is_file())
    texts = {name: (home / name).read_bytes().decode() for name in names if not left_out.search(name)}

    bundle = ""
    for name, text in texts.items():
        ending = "" if text.endswith("\n") else frozen.NO_NEWLINE
        bundle += f"==> {(home / name).stat().st_mode & 0o777:o} {name}\n{text}{ending}"
    writes = decode_backlog(home / "ada/.openclaw-memory/backlog-v1")
    outputs = {
        "files.txt": bundle,
        "backlog.json": "[\n" + ",\n".join(map(json.dumps, writes)) + "\n]\n",
        "wiki.json": json.dumps(list(wiki.model.pages.values()), indent=1) + "\n",
        **{f"{name}.sql": dump(home / name / ".openclaw-memory/state.db") for name in ("ada", "ops", "web")},
    }

    everything = "".join(outputs.values())
    local = [text for text in dict.fromkeys(hashed) if any(value in text for value in values.values())]
    stored = [text for text in local if frozen.digest(text) in everything]
    digests = {f"{{{{DIGEST {number}}}}}": text for number, text in enumerate(stored, 1)}
    outputs["digests.json"] = json.dumps(digests, indent=1) + "\n"
    values |= {placeholder: frozen.digest(text) for placeholder, text in digests.items()}
    for name, text in outputs.items():
        for placeholder, value in values.items():
            text = text.replace(value, placeholder)
        write(frozen.FOLDER / name, text)


def main():
    head = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, check=True).stdout
    if not head.startswith(RELEASE):
        sys.exit(f"Run this in a checkout of {RELEASE}; the docstring says how.")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        write(home / "model.py", MODEL)
        write(home / "change_freeze.py", Path("examples/plugin/change_freeze.py").read_text())
        write(home / ".config/openclaw-memory/machine", "office\n")
        write(home / ".local/bin/systemctl", "#!/bin/sh\n")
        (home / ".local/bin/systemctl").chmod(0o755)
        os.environ.clear()
        os.environ.update(HOME=str(home), PATH=f"{home}/.local/bin:/usr/bin:/bin", TZ="UTC", LOGNAME="grace")
        os.environ.update(OPENCLAW_MEMORY_OFFLINE="1")
        time.tzset()
        time.time = clock  # before the product is imported: it binds this as a default
        hashlib.sha256 = recording_sha256
        from tests.support.wikijs import WikiJS

        with WikiJS() as wiki:
            root = home / "ada"
            live_fleet(home)
            live_facts(root)
            live_lessons(root)
            live_log(root)
            live_wiki(root, wiki)
            live_guard(root)
            live_incident(root)
            live_queue(root)
            live_backlog(root)
            freeze(home, wiki)


if __name__ == "__main__":
    main()
