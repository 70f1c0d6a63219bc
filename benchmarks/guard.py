"""How fast the guard answers, and how many real commands it blocks. The commands are judged, never run.

python -m benchmarks.guard [--notes N] [FILE_OF_COMMANDS]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.guard import cases
from tests.support.doors import COMMAND, Serve, run_cli
from tests.support.samples import CORE, GROUP, OWNER


def build(root, notes):
    (root / "shared").mkdir(parents=True)
    (root / "CORE.md").write_text(CORE)
    (root / "shared" / "WIKI_TOKENS.md").write_text("made-up\n")
    run_cli("-w", root, "install", "--host", "none", "--agent", "ada", "--timer", "none")
    cases.prepare(root)
    for number in range(notes):
        note = root / "memory" / f"topic-{number % 20}" / f"{number}.md"
        note.parent.mkdir(exist_ok=True)
        note.write_text(f"# Note {number}\nThe host is 10.1.{number // 250}.{number % 250 + 1}.\n" + "Words. " * 100)


def timed(function, *args, **options):
    start = time.perf_counter()
    result = function(*args, **options)
    return (time.perf_counter() - start) * 1000, result


def row(name, times):
    times = sorted(times)
    print(f"| {name} | {len(times)} | {statistics.median(times):.2f} | {times[len(times) * 99 // 100]:.2f} |")


def measure(serve, commands):
    def judge(tool, params, session=OWNER):
        return timed(serve.call, "pre_tool", session=session, tool=tool, params=params)

    def shell(name, lines):
        answers = [judge("exec", {"command": line}) for line in lines]
        row(name, [took for took, _ in answers])
        return Counter(answer["verdict"] for _, answer in answers)

    judge("exec", {"command": "ls"})
    shell("The first unknown address, with no note indexed yet", ["ssh 10.9.0.1"])
    time.sleep(5)  # it is indexing them now
    shell("An address from the notes", [f"ssh 10.1.0.{n % 250 + 1} uptime" for n in range(500)])
    shell("A new unknown address", [f"ssh 10.9.{n // 250 + 1}.{n % 250 + 1}" for n in range(500)])
    table = cases.load("/nowhere") * 3
    row("The case table", [judge(case.tool, case.params, OWNER if case.trusted else GROUP)[0] for case in table])
    verdicts = shell("The given commands", commands) if commands else None
    texts = {
        "prose": "Nothing to see in this line, which ends here.\n",
        "a log, an address a line": '10.2.{}.{} - - [05/Jan/2026:10:00:00 +0000] "GET /a.html HTTP/1.1" 200\n',
    }
    for name, line in texts.items():
        text = "".join(line.format(n // 250 % 250, n % 250) for n in range(5_000_000 // len(line)))
        row(f"A 5 MB write: {name}", [judge("write", {"path": "a.txt", "content": text})[0] for _ in range(5)])
        result = {"session": OWNER, "tool": "read", "params": {"path": "a.txt"}, "result": text}
        row(f"A 5 MB result: {name}", [timed(serve.call, "post_tool", **result)[0] for _ in range(5)])
    return verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="?", type=Path)
    parser.add_argument("--notes", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        root = Path(home, "workspace")
        build(root, options.notes)
        print("| Call | Calls | p50, ms | p99, ms |\n|---|---|---|---|")
        with Serve("-w", root) as serve:
            verdicts = measure(serve, options.commands.read_text().splitlines() if options.commands else [])
        for tool, params in [("read", {"path": "a.txt"}), ("exec", {"command": "ls -la > a.txt"})]:
            argv = [COMMAND, "-w", root, "hook", "pre_tool"]
            call = {"session": OWNER, "tool": tool, "params": params}
            stdin = {"input": json.dumps(call).encode(), "capture_output": True, "check": True}
            row(f"One-shot `hook pre_tool`: {tool}", [timed(subprocess.run, argv, **stdin)[0] for _ in range(10)])
        row("`python -c pass`", [timed(subprocess.run, [sys.executable, "-c", "pass"])[0] for _ in range(10)])
    if verdicts:
        print(
            f"\nBlocked {verdicts['block']} of {verdicts.total()} given commands, each judged in the workspace's root."
        )


if __name__ == "__main__":
    main()
