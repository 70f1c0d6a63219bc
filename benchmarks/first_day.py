"""The first day on lived-in workspaces: python -m benchmarks.first_day WORKSPACE... [--replies FOLDER]

Each is copied and installed under a temporary HOME, with no host and no network. FOLDER holds a model's reply to each
one's draft prompt, as NAME.reply.txt; without it the draft is the one that needs no model.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from openclaw_memory import Memory


def first_day(source, replies, home):
    root = shutil.copytree(source, home / ".openclaw" / "workspace", symlinks=True)

    def run(*arguments):
        argv = [sys.executable, "-m", "openclaw_memory", "-w", root, *arguments, "--json"]
        return json.loads(subprocess.run(argv, capture_output=True, stdin=subprocess.DEVNULL).stdout)

    started = time.monotonic()
    installed = run("install", "--host", "none", "--timer", "none")
    seconds = time.monotonic() - started
    if replies:
        settings = root / "openclaw-memory.yaml"
        plain = settings.read_text()
        command = ["cat", str(replies.resolve() / f"{source.name}.reply.txt")]
        settings.write_text(f"{plain}learn:\n  command: {json.dumps(command)}\n")
        run("core", "draft")
        settings.write_text(plain)
    facts = run("core", "approve")["facts"]
    run("tick")
    alerts = len(list(root.glob("memory/incidents/*.md")))
    with Memory(root) as memory:
        greetings = [
            len(memory.bootstrap_inject({"id": greeting, "kind": "direct"}, greeting)["turn"])
            for greeting in ("Hi", "Привет", "你好")
        ]
    findings = run("preflight", "--offline")["findings"]
    failures = [finding["name"] for finding in findings if finding["level"] == "fail"]
    shown = "yes" if installed["recalls"] else "no"
    return [f"{seconds:.1f}", shown, facts, ", ".join(failures) or "PASS", alerts, max(greetings)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", nargs="+", type=Path)
    parser.add_argument("--replies", type=Path)
    arguments = parser.parse_args()
    os.environ["OPENCLAW_MEMORY_OFFLINE"] = "1"
    print("| Workspace | Install, s | Shows a recall | Facts | Pre-flight | Alerts | Greeting |")
    for source in arguments.workspaces:
        with tempfile.TemporaryDirectory() as home:
            os.environ["HOME"] = home
            row = first_day(source, arguments.replies, Path(home))
        print("|", " | ".join(map(str, [source.name, *row])), "|", flush=True)


if __name__ == "__main__":
    main()
