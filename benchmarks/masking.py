"""How many made-up secrets are masked, and how many look-alikes are masked wrongly.

python -m benchmarks.masking [tuning | tuning-2 | set-aside] [--show]

A secret counts only when all of it is hidden. Secrets are stored reversed, so that no scanner
takes the files for a leak.
"""

import argparse
import json
from pathlib import Path

from openclaw_memory.text.secrets import find_secrets, redact

CASES = Path(__file__).with_name("secrets")


def hidden(text, value):
    """For each character of the value, whether it is masked."""
    start = text.index(value)
    spans = find_secrets(text)
    return [any(first <= at < last for first, last in spans) for at in range(start, start + len(value))]


def score(name):
    """The secrets that are missed, the look-alikes that are masked, and how many there are of each."""
    data = json.loads((CASES / f"{name}.json").read_text())
    secrets = [(case["text"][::-1], case["value"][::-1]) for case in data["secrets"]]
    missed = [text for text, value in secrets if not all(hidden(text, value))]
    wrong = [case["text"] for case in data["lookalikes"] if any(hidden(case["text"], case["value"]))]
    return missed, wrong, len(secrets), len(data["lookalikes"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["tuning", "tuning-2", "set-aside"])
    parser.add_argument("--show", action="store_true", help="print the cases that go wrong")
    arguments = parser.parse_args()
    for name in arguments.names:
        missed, wrong, secrets, lookalikes = score(name)
        print(f"{name}: {secrets - len(missed)} of {secrets} masked; {len(wrong)} of {lookalikes} masked wrongly")
        if arguments.show:
            for text in missed:
                print(f"MISSED {redact(text)!r}")
            for text in wrong:
                print(f"WRONG {text!r} -> {redact(text)!r}")


if __name__ == "__main__":
    main()
