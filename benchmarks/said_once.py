"""Said once: what reaches the model unasked, and how often an unrelated prompt gets anything.

python -m benchmarks.said_once DATA DOCS

DATA holds LoCoMo, XQuAD in Russian and English, and NL2Bash's task descriptions. DOCS is OpenClaw's `docs` folder.
"""

import argparse
import itertools
import json
import random
import re
import shutil
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean, quantiles

from benchmarks import search_data
from benchmarks.search import row, table
from benchmarks.search_data import flat
from openclaw_memory import Memory
from openclaw_memory.features.learn import distiller
from tests.support.doors import Serve, run_cli
from tests.support.learning import FakeModel, assistant, user, write_transcript

CASES = Path(__file__).parent / "recall"
PAGES = 130
_conversations = itertools.count()


def days_of(corpus):
    """Each session's moment and turns."""
    for name, text in corpus.files.items():
        at = datetime.fromisoformat(name.removesuffix(".md")).replace(hour=12, tzinfo=UTC).timestamp()
        yield at, [line for line in text.split("\n\n") if line and not line.startswith("# ")]


def tell(root, conversations):
    """Import each (moment, messages) as a transcript. The model keeps no lesson."""
    root.mkdir(parents=True, exist_ok=True)
    with Memory(root, plugins=[FakeModel([])]) as memory:
        for number, (at, messages) in enumerate(conversations):
            path = write_transcript(root.with_name(f"{root.name}.transcripts") / f"{number}.jsonl", messages, at)
            distiller.run(memory.workspace, forced=True, transcript=path)
    shutil.rmtree(root / "memory/sessions", ignore_errors=True)  # the stand-in's summaries


def tell_locomo(root, corpus):
    days = list(days_of(corpus))
    opener = days[0][1][0].partition(":")[0]
    tell(root, [(at, [user(x) if x.startswith(f"{opener}:") else assistant(x) for x in turns]) for at, turns in days])


def add_pages(root, docs):
    for page in random.Random(1).sample(sorted(docs.rglob("*.md")), PAGES):
        target = root / "memory/docs" / page.relative_to(docs)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(page, target)


def write_cases(root, cases):
    conversations = []
    for told in cases["conversations"]:
        at = datetime.fromisoformat(told["date"]).replace(hour=12, tzinfo=UTC).timestamp()
        conversations.append((at, [x for said, reply in told["turns"] for x in (user(said), assistant(reply))]))
    tell(root, conversations)
    for name, text in cases["notes"].items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def short_cases():
    """For each language: each thing said once with a question on it, and small talk."""
    cases = {}
    for line in (CASES / "short.md").read_text().splitlines()[1:]:
        if line.startswith("= "):
            facts = []
            small_talk = []
            cases[line[2:]] = (facts, small_talk)
        elif line.startswith("~ "):
            small_talk += line[2:].split(" | ")
        else:
            facts.append(tuple(line.split(" | ")))
    return cases


def tell_facts(root, facts):
    tell(root, [(1_700_000_000 + day * 86400, [user(fact), assistant("OK.")]) for day, (fact, _) in enumerate(facts)])


def unasked(memory, message, before="hello"):
    """The `turn` text of a new conversation's second message."""
    session = {"id": f"chat-{next(_conversations)}", "kind": "direct"}
    memory.bootstrap_inject(session, before)
    text = memory.bootstrap_inject(session, message)["turn"]
    assert len(text) <= 3000
    return text


def delivered(memory, questions):
    shares = []
    for question in questions:
        text = flat(unasked(memory, question.text))
        shares.append(mean(evidence in text for _, evidence in question.evidence))
    return shares


def unrelated(data, corpora, number, count=100, seed=0):
    """As many tasks, trivia questions and lines of another conversation."""
    other = corpora[(number + 1) % len(corpora)]
    kinds = [
        (data / "nl2bash-tasks.txt").read_text().splitlines(),
        [question.text for question in search_data.xquad(next(data.glob("xquad*.en.json"))).questions],
        [turn.partition(": ")[2] for _, turns in days_of(other) for turn in turns],
    ]
    return [random.Random(seed + number).sample(kind, count) for kind in kinds]


def conversations(folder, data, docs):
    corpora = list(search_data.locomo(next(data.glob("locomo*.json"))))
    table("LoCoMo as conversations", "Unasked", "By search", "Noise", "tasks", "trivia", "others' chat")
    for name, with_pages in (("alone", False), (f"beside {PAGES} pages", True)):
        found = []
        searched = []
        noise = [[], [], []]
        for number, corpus in enumerate(corpora):
            root = folder / corpus.name
            add_pages(root, docs) if with_pages else tell_locomo(root, corpus)
            run_cli("-w", root, "index")
            with Memory(root) as memory:
                found += delivered(memory, corpus.questions)
                for question in corpus.questions:
                    hits = [(hit["path"], hit["text"]) for hit in memory.search(question.text)["hits"]]
                    searched.append(search_data.measure(question, hits)[0])
                for results, prompts in zip(noise, unrelated(data, corpora, number), strict=True):
                    results += [bool(unasked(memory, prompt)) for prompt in prompts]
        rates = [float(mean(results)) for results in noise]
        row(name, mean(found), mean(searched), mean(rates), *rates)


def notes(folder, data):
    corpus = search_data.xquad(next(data.glob("xquad*.ru.json")))
    corpus.write(folder / "xquad")
    table("As notes", "Unasked")
    with Memory(folder / "xquad") as memory:
        row("XQuAD in Russian", float(mean(delivered(memory, corpus.questions))))


def case_rates(root, cases):
    """The shares of questions, long messages and follow-ups that got their evidence, and the noise."""
    write_cases(root, cases)
    with Memory(root) as memory:

        def answered(case):
            return flat(case["evidence"]) in flat(unasked(memory, case["message"], case.get("before", "hello")))

        rates = [mean(map(answered, cases[kind])) for kind in ("questions", "long", "follow_ups")]
        return *map(float, rates), float(mean(bool(unasked(memory, message)) for message in cases["unrelated"]))


def workspaces(folder, names):
    table("Model-written workspace", "Questions", "Long messages", "Follow-ups", "Noise")
    for name in names:
        for language, cases in json.loads((CASES / f"{name}.json").read_text()).items():
            row(f"{name}, {language}", *case_rates(folder / f"{name}-{language}", cases))


def speed(folder, data, turns=100_000):
    """Whole turns through `serve`, back to back, each of them recorded."""
    corpora = list(search_data.locomo(next(data.glob("locomo*.json"))))
    lines = [turn for corpus in corpora for _, said in days_of(corpus) for turn in said]
    chooser = random.Random(1)

    def line():  # two halves, so that hardly any text repeats
        first, second = (re.split(r"(?<=[.!?]) ", chooser.choice(lines)) for _ in range(2))
        return " ".join(first[: len(first) // 2 + 1] + second[len(second) // 2 + 1 :])

    root = folder / "large"
    start = time.time() - 1000 * 86400
    told = (
        (start + number * 43200, [role(line()) for _ in range(25) for role in (user, assistant)])
        for number in range(turns // 50)
    )
    tell(root, told)
    run_cli("-w", root, "index")
    questions = chooser.sample([question.text for corpus in corpora for question in corpus.questions], 520)
    prompts = []
    recordings = []
    with Serve("-w", root) as server:
        for number, question in enumerate(questions):
            session = {"id": "main", "kind": "direct", "conversation": f"c{number // 20}"}
            began = time.perf_counter()
            server.call("bootstrap_inject", session=session, prompt=question)
            answered = time.perf_counter()
            server.call("turn_end", session=session, reply=line())
            prompts.append(1000 * (answered - began))
            recordings.append(1000 * (time.perf_counter() - answered))
            if number % 20 == 19:
                server.call("session_end", session=session, reason="new")
    table(f"`serve` with {turns:,} recorded turns", "p50, ms", "p99, ms")
    for name, times in (("The prompt hook", prompts), ("Recording an exchange", recordings)):
        cuts = quantiles(times[20:], n=100)
        row(name, f"{cuts[49]:.1f}", f"{cuts[98]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("docs", type=Path)
    parser.add_argument("--only", choices=["conversations", "notes", "tuning", "set-aside", "speed"], nargs="+")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parts = {
            "conversations": lambda: conversations(folder, args.data, args.docs),
            "notes": lambda: notes(folder, args.data),
            "tuning": lambda: workspaces(folder, ["tuning"]),
            "set-aside": lambda: workspaces(folder, ["set-aside"]),
            "speed": lambda: speed(folder, args.data),
        }
        for part in args.only or parts:
            parts[part]()


if __name__ == "__main__":
    main()
