"""The time that pre-flight, status and the report take on a fresh workspace and on a large made-up one.

python -m benchmarks.health [--notes FOLDER]
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from openclaw_memory import Memory
from openclaw_memory.features.health.preflight import preflight
from tests.support.doors import COMMAND
from tests.support.samples import CORE

RUNS = 7


def make(root, days, notes):
    (root / "shared").mkdir(parents=True)
    (root / "shared" / "WIKI_TOKENS.md").write_text("made-up\n")
    (root / "CORE.md").write_text(CORE)
    subprocess.run(
        [COMMAND, "-w", root, "install", "--host", "none", "--timer", "none"], check=True, capture_output=True
    )
    entry = "## 14:05 UTC | [Decision] | Ada\nEvent: The disk of server 2 is nearly full\nResult: ✅ ok\n\n"
    (root / "memory" / "sessions").mkdir(parents=True, exist_ok=True)
    for day in range(days):
        name = time.strftime("%Y-%m-%d.md", time.gmtime(time.time() - day * 86400))
        (root / "memory" / "sessions" / name).write_text(entry * 30)
    if notes:
        shutil.copytree(notes, root / "notes")


def measure(action):
    """Milliseconds: the first run, the median of the later ones, and their median CPU time."""
    walls = []
    cpus = []
    for _ in range(RUNS + 1):
        wall = time.perf_counter()
        cpu = sum(os.times()[:4])
        action()
        walls.append(time.perf_counter() - wall)
        cpus.append(sum(os.times()[:4]) - cpu)
    return [f"{seconds * 1000:.0f}" for seconds in (walls[0], median(walls[1:]), median(cpus[1:]))]


def time_workspace(label, root):
    def in_process():
        with Memory(root) as memory:
            preflight(memory.workspace, offline=True)

    def command(*args):
        done = subprocess.run([COMMAND, "-w", root, *args], capture_output=True, text=True)
        assert done.stdout and not done.stderr, done.stderr

    for args in (["preflight", "--offline", "--dry-run"], ["status"], ["quiz"], ["report"]):
        print(f"| {label} | `{' '.join(args)}` | {' | '.join(measure(lambda args=args: command(*args)))} |", flush=True)
    print(f"| {label} | offline pre-flight in Python | {' | '.join(measure(in_process))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=Path, help="Markdown files to add to the large workspace")
    notes = parser.parse_args().notes
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        print("| Workspace | Call | First run, ms | Median, ms | CPU, ms |\n|---|---|---|---|---|")
        busy = "1,000 days of log and notes" if notes else "1,000 days of log"
        for label, days, extra in (("fresh", 0, None), (busy, 1000, notes)):
            make(Path(home, str(days)), days, extra)
            time_workspace(label, Path(home, str(days)))


if __name__ == "__main__":
    main()
