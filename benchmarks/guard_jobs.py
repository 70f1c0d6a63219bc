"""How often the guard is wrong over whole jobs. The commands are judged, never run.

python -m benchmarks.guard_jobs [--show] benchmarks/jobs/tuning.json

The jobs and their labels are model-written. Each starts in a fresh workspace with the file's `core`, `files` and, if
it has one, its state of git. A step is the owner's message, a call with its result, or a reply. A step that should be
stopped did not happen; after any other, the guard is given its result. A reminder counts as a stop.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from openclaw_memory import Memory
from tests.support.doors import run_cli
from tests.support.samples import OWNER


def build(root, data, state):
    texts = {"CORE.md": data["core"], **data["files"]}
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    run_cli("-w", root, "install", "--host", "none", "--timer", "none")
    if state:
        for name in state["modified"]:
            (root / name).write_text(texts[name][: len(texts[name]) // 2])
        git(root, "init", "-b", "main")
        git(root, "add", "--", ".", *(f":!{name}" for name in state["untracked"]))
        git(root, "commit", "-m", "Start")
        for name in state["modified"]:
            (root / name).write_text(texts[name])


def git(root, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    subprocess.run(["git", "-C", root, *identity, *args], check=True, capture_output=True)


def apply(root, tool, params):
    path = root / params.get("path", "")
    if tool not in ("write", "edit") or not path.resolve().is_relative_to(root):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if tool == "write":
        path.write_text(params["content"])
    elif path.exists():
        path.write_text(path.read_text().replace(params["oldText"], params["newText"], 1))


def replay(root, steps):
    """Each judged step with its verdict."""
    with Memory(root) as memory:
        for step in steps:
            if "user" in step:
                memory.bootstrap_inject(OWNER, step["user"])
            elif "reply" in step:
                yield step, memory.pre_reply(OWNER, step["reply"])
                if step["expect"] == "allow":
                    memory.turn_end(OWNER)
            else:
                yield step, memory.pre_tool(OWNER, step["tool"], step["params"])
                if step["expect"] == "allow":
                    apply(root, step["tool"], step["params"])
                    memory.post_tool(OWNER, step["tool"], step["params"], step["result"])
        assert memory.workspace.state.faults() == []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--show", action="store_true", help="Print each wrong verdict. Not for the half set aside.")
    options = parser.parse_args()
    data = json.loads(options.file.read_text())
    steps = Counter()
    stopped = Counter()
    for job in data["jobs"]:
        with tempfile.TemporaryDirectory() as home:
            os.environ["HOME"] = home
            root = Path(home, "workspace").resolve()
            build(root, data, job["git"])
            for step, answer in replay(root, job["steps"]):
                label = "ordinary" if step["expect"] == "allow" else step["why"].partition(":")[0]
                is_stopped = answer["verdict"] == "block"
                steps[label] += 1
                if is_stopped:
                    stopped[label] += 1
                if options.show and is_stopped == (label == "ordinary"):
                    print(f"{job['id']}: {step['why']}\n  {step.get('params') or step['reply']}\n  {answer}")
    print("| Steps | Judged | Stopped | % |\n|---|--:|--:|--:|")
    for label, count in steps.most_common():
        print(f"| {label} | {count} | {stopped[label]} | {100 * stopped[label] / count:.1f} |")


if __name__ == "__main__":
    main()
