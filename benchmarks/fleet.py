"""A fleet of 100 agents: `fleet apply`, `fleet status`, and the memory of one `serve` that holds them all.

python -m benchmarks.fleet [AGENTS]
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from openclaw_memory import Memory
from tests.support.doors import Serve, run_cli, run_process

ROLES = ["devops", "marketing", "sales", "support", "hr", "cto", "finance", "ceo"]
RUNS = 3


def build(home: Path, count: int) -> Path:
    fleet = home / "fleet"
    run_cli("-w", fleet, "fleet", "init")
    (home / "token.md").write_text("made-up\n")
    blocks = {
        "infrastructure": [f"Server {n}: 192.0.2.{n} (db{n}.example.test)" for n in range(1, 21)],
        "services": [f"Service {n}: https://app{n}.example.test" for n in range(10)],
        "rules": [f"Ask before you change system number {n}." for n in range(10)],
        "access": ["Wiki token: `~/token.md`", "SSH user: deploy"],
    }
    for name, lines in blocks.items():
        (fleet / "blocks" / f"{name}.md").write_text("".join(f"- {line}\n" for line in lines))
    for n in range(count):
        options = ["--role", ROLES[n % len(ROLES)], "--host", "none", "--timer", "none", "--offline"]
        run_cli("-w", fleet, "fleet", "add", f"agent{n}", *options)
        with Memory(home / "agents" / f"agent{n}") as memory:
            for entry in range(20):
                memory.log("change", f"Changed the settings of report {n}-{entry} after a request from sales")
    return fleet


def timed(fleet: Path, *args: str, before=lambda run: None) -> str:
    """The median wall-clock and CPU seconds of a command, as table cells."""
    walls = []
    cpus = []
    for run in range(RUNS):
        before(run)
        start = time.perf_counter()
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run_process("-w", fleet, "fleet", *args, check=True)
        walls.append(time.perf_counter() - start)
        cpus.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used)
    return f"{statistics.median(walls):.2f} s | {statistics.median(cpus):.2f} s"


def serve_megabytes(count: int) -> float:
    """The most resident memory seen while every agent has two turns, each with a search and a tool call."""
    sizes = []
    with Serve() as serve:
        for n in [*range(count)] * 2:
            session = {"id": "main", "kind": "direct", "agent": f"agent{n}"}
            text = serve.call("bootstrap_inject", session=session, prompt="How do we onboard a new agent?")["system"]
            assert f"Name: agent{n}\n" in text
            assert serve.call("search", session=session, query="report settings")["hits"]
            serve.call("pre_tool", session=session, tool="exec", params={"command": "ls -l | wc -l"})
            serve.call("post_tool", session=session, tool="exec", params={"command": "ls -l | wc -l"}, result="7")
            sizes.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(serve.process.pid)])))
    return max(sizes) * 1024 / 1e6


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        fleet = build(Path(folder), count)

        def edit(run: int) -> None:
            (fleet / "blocks" / "team.md").write_text(f"- Owner: Person {run}\n")

        print(f"| {count} agents | Wall clock | CPU |\n|---|---|---|")
        print(f"| `fleet diff`, all agents affected | {timed(fleet, 'diff', before=edit)} |")
        print(f"| `fleet apply`, all agents affected | {timed(fleet, 'apply', before=edit)} |")
        print(f"| `fleet apply`, nothing to do | {timed(fleet, 'apply')} |")
        print(f"| `fleet status` | {timed(fleet, 'status')} |")
        print(f"| Peak memory of one `serve` | {serve_megabytes(count):.0f} MB | |")
        print(f"| `fleet search` | {timed(fleet, 'search', 'report 7-3')} |")


if __name__ == "__main__":
    main()
