"""Run every benchmark that needs no model: python -m benchmarks DATA DOCS

DATA holds LoCoMo (locomo*.json), Russian XQuAD (xquad*.ru.json) and NL2Bash's commands (nl2bash*.txt).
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
    return next(args.data.glob(pattern), None) or parser.error(f"{args.data} holds no {pattern}")


os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once, not at each start
for name, *options in [
    ("search", "--locomo", data("locomo*.json"), "--xquad", data("xquad*.ru.json"), "--docs", args.docs),
    ("guard", data("nl2bash*.txt")),
    ("wiki", args.docs),
    ("learn",),
    ("health",),
    ("fleet",),
    ("hooks",),
    ("doors",),
]:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options], check=True)
