"""What our hooks add in the real Claude Code and Grok Build: `python -m benchmarks.terminals [RUNS]`.

OPENCLAW_TEST_TERMINALS names the folder with the two programs. Each round runs every case with and without us.
"""

import compileall
import resource
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import openclaw_memory
from tests.support.samples import CORE
from tests.support.terminals import Claude, Grok, Terminal

CALLS = 10
THINKING = 0.15
"""Seconds that the model takes before each command, which is not counted."""


def prepare(host: Terminal, installed: bool) -> Terminal:
    host.save("model.key", "made-up")
    for number in range(CALLS):
        host.save(f"{number}.txt", f"Host {number} is 192.0.2.{number + 100}.\n" * 50)
    if installed:
        host.save("CORE.md", CORE)
        host.save("openclaw-memory.yaml", "learn:\n  key_file: model.key\n")
        host.install()
    host.say("hello", host.shell("true"))
    return host


def cpu_of(host: Terminal, steps: list[object]) -> float:
    """Milliseconds of CPU for one run, in the host and all the processes that it waited for."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    host.say("Go on.", *steps, host.shell("true"))
    return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def wait_of(host: Terminal) -> float:
    """Milliseconds from the model's call of a command to the request with its result."""
    sent: list[float] = []
    asked: list[float] = []

    def step() -> object:
        asked.append(time.perf_counter())
        time.sleep(THINKING)
        sent.append(time.perf_counter())
        return host.shell(f"git status --short | head -n {len(sent)}")

    host.say("Go on.", *[step] * (CALLS // 2 + 2))
    return 1000 * median(end - start for start, end in zip(sent[1:], asked[2:], strict=False))


def measure(host: Terminal) -> tuple[float, float, float]:
    turn = cpu_of(host, [])
    return turn, cpu_of(host, [host.read(f"{number}.txt") for number in range(CALLS)]) - turn, wait_of(host)


def main(runs: int) -> None:
    compileall.compile_dir(Path(openclaw_memory.__file__).parent, quiet=2)
    print(f"| Median of {runs}, ms | Without us | With us | Added |\n|---|--:|--:|--:|")
    for kind in (Claude, Grok):
        with tempfile.TemporaryDirectory() as folder:
            hosts = [prepare(kind(Path(folder, str(installed))), installed) for installed in (False, True)]
            rounds = [[measure(host) for host in hosts] for _ in range(runs)]
        for row, name in enumerate(["CPU for a session of one turn", "CPU for ten reads", "waiting for a command"]):
            without, with_us = (median(pair[side][row] for pair in rounds) for side in (0, 1))
            print(f"| {kind.name}: {name} | {without:.0f} | {with_us:.0f} | {with_us - without:.0f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
