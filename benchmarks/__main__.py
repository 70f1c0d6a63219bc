"""Run every benchmark that needs no model: python -m benchmarks DATA DOCS

DATA holds LoCoMo (locomo*.json), XQuAD (xquad*.ru.json, xquad*.en.json), and NL2Bash's commands (nl2bash-half.txt
or nl2bash.txt) and tasks (nl2bash-tasks.txt).
DOCS is the `docs` folder of the OpenClaw package.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("docs", type=Path)
args = parser.parse_args()


def data(pattern):
    found = (path for path in sorted(args.data.glob(pattern)) if "tasks" not in path.name)
    return next(found, None) or parser.error(f"{args.data} holds no {pattern}")


os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once, not at each start
for name, *options in [
    ("search", "--locomo", data("locomo*.json"), "--xquad", data("xquad*.ru.json"), "--docs", args.docs),
    ("said_once", args.data, args.docs),
    ("beside_openclaw", data("locomo*.json")),
    ("guard", data("nl2bash*.txt")),
    ("guard_jobs", Path(__file__).with_name("jobs") / "set-aside.json"),
    ("wiki", args.docs),
    ("backup",),
    ("learn",),
    ("learn_model",),
    ("health",),
    ("masking",),
    ("fleet",),
    ("hooks",),
    ("doors",),
]:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options], check=True)
