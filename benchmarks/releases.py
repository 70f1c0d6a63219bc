"""Every door of this checkout beside another installation: python -m benchmarks.releases OTHER_COMMAND

Each has its own copy of the same workspaces, and their calls alternate, so a busy machine slows both alike.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.doors import CALLS, COMMANDS, fill
from tests.support.doors import COMMAND, Serve
from tests.support.samples import OWNER


def alternate(calls, make, runs):
    """The median milliseconds of each call, given the same parameters."""
    times = [[] for _ in calls]
    for _ in range(runs + 1):
        params = make()
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call(params)
            taken.append(1000 * (time.perf_counter() - start))
    return [median(taken[1:]) for taken in times]


def process(command, root, *args):
    def call(params):
        text = json.dumps({"session": OWNER, **params})
        subprocess.run([command, "-w", root, *args], input=text, text=True, capture_output=True, cwd=root.parent)

    return call


def compare(sides):
    """Each row's name and times. A side is a command and its workspace."""
    with ExitStack() as stack:
        servers = [stack.enter_context(Serve("-w", root, command=command)) for command, root in sides]
        for method, make in CALLS.items():
            calls = [lambda params, s=server, m=method: s.call(m, session=OWNER, **params) for server in servers]
            yield f"serve {method}", alternate(calls, make, 20 if method == "command.memory" else 200)
    for method, make in CALLS.items():
        yield f"hook {method}", alternate([process(*side, "hook", method) for side in sides], make, 9)
    for line in COMMANDS:
        yield line, alternate([process(*side, *line.split()) for side in sides], dict, 9)


def main(other):
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, OPENCLAW_MEMORY_OFFLINE="1")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        tables = []
        for name, days, pages in [("small", 7, 20), ("large", 1826, 2000)]:
            sides = [(other, Path(folder, f"{name}-other")), (COMMAND, Path(folder, f"{name}-ours"))]
            fill(sides[0][1], days, pages)
            shutil.copytree(sides[0][1], sides[1][1])
            for side in sides:
                process(*side, "install", "--host", "none", "--timer", "none")({})
                process(*side, "tick")({})
            tables.append(dict(compare(sides)))
    print("| Median ms, the other → ours | small | large |\n|---|--:|--:|")
    for row in tables[0]:
        cells = (f"{old:.2f} → {new:.2f} ({new / old - 1:+.0%})" for old, new in (table[row] for table in tables))
        print(f"| `{row}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1])
