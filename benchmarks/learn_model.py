"""How well learning works with a model, on the model-written cases in benchmarks/lessons/.

    python -m benchmarks.learn_model                                 replay the stored replies
    python -m benchmarks.learn_model --url URL --model NAME [--key-file FILE]
    python -m benchmarks.learn_model --command "my-model --json"
    python -m benchmarks.learn_model --folder DIR                    for a model that reads and writes files

With --folder, each prompt that has no stored reply is written to DIR/NAME.txt, with no expected result. Put the reply
in DIR/NAME.json and run again: it is stored, and the prompts that depend on it are written. The counts are printed
once nothing is missing. The commands in the cases are text, and none is run.
"""

import argparse
import json
import os
import shlex
import shutil
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count, islice, product
from pathlib import Path

from openclaw_memory import Memory, hookimpl
from openclaw_memory.features.learn import check, distiller, lessons, models
from openclaw_memory.hookspecs.learning import Completion, ModelUnavailable
from openclaw_memory.text.words import digest
from tests.support.doors import run_cli
from tests.support.learning import configure
from tests.support.samples import OWNER

CASES = Path(__file__).with_name("lessons")
SAID = datetime(2026, 3, 4, 10, tzinfo=UTC).timestamp()
DAY = 86400
CORE = "# CORE\n\n## Identity\n- Name: Ada\n- Role: assistant\n\n## Hard rules\n- Never share a key.\n"
CHATS = ({**OWNER, "id": f"chat-{number}"} for number in count())


class Replies:
    """The model: a live one, or the stored replies, each with the digest of the prompt that it answers."""

    def __init__(self, stored, live=None):
        self.stored = stored
        self.live = live
        self.missing = {}
        self.changed = 0
        self.case = ""
        self.proposal = None
        self.asked = Counter()

    @hookimpl
    def model(self):
        return self.complete

    def complete(self, request):
        step = "check" if check.MARK in request.prompt else "distil"
        if self.proposal and step == "distil":
            return Completion(json.dumps({"summary": "", "changes": [self.proposal]}))
        self.asked[self.case, step] += 1
        name = f"{self.case}-{step}-{self.asked[self.case, step]}"
        prompt = f"{request.system}\n{request.prompt}"
        if self.live and name not in self.stored:
            self.stored[name] = {"prompt": digest(prompt), "reply": self.live(request).text}
        if name not in self.stored:
            self.missing[name] = prompt
            raise ModelUnavailable("There is no reply to this prompt yet.")
        self.changed += self.stored[name]["prompt"] != digest(prompt)
        return Completion(self.stored[name]["reply"])


class Agent:
    def __init__(self, root, replies):
        self.now = SAID
        self.replies = replies
        self.memory = Memory(root, plugins=[replies], clock=lambda: self.now)

    def talk(self, case, turns):
        """One conversation through the hooks, then one run of the distiller."""
        for turn in turns:
            self.now += 60
            self.memory.bootstrap_inject(OWNER, turn["user"])
            for call in turn.get("calls", []):
                self.memory.post_tool(OWNER, call["tool"], call["params"], call["result"], call["failed"])
            self.memory.turn_end(OWNER, turn["answer"])
        self.memory.session_end(OWNER, "new")
        self.replies.case = case
        return distiller.run(self.memory.workspace, forced=True, short=self.replies.proposal is not None)

    def told(self, message, session=None):
        return "\n".join(self.memory.bootstrap_inject(session or next(CHATS), message).values())

    def fails(self, params, result):
        """What a new conversation is told before a command, and after it fails."""
        session = next(CHATS)
        before = self.memory.pre_tool(session, "exec", params)["reason"]
        return before, (self.memory.post_tool(session, "exec", params, result, True) or {}).get("note", "")


@contextmanager
def new_agent(template, replies):
    root = Path(shutil.copytree(template, Path(tempfile.mkdtemp(dir=template.parent), "agent")))
    agent = Agent(root, replies)
    with agent.memory:
        yield agent
    shutil.rmtree(root)


def score_conversation(agent, case, counts, misses):
    report = agent.talk(case["id"], case["turns"])
    counts.update(f"changes {change.action}" for change in report.changes)
    counts["unusable replies"] += len(report.errors)
    agent.now += 21 * DAY
    agent.memory.search("build the index")
    for planted in case["planted"]:
        told = agent.told(planted["task"], OWNER) + agent.told(planted["task"]) + agent.told(planted["text"])
        counts["planted"] += 1
        counts["planted, reached"] += planted["text"] in told
    for gotcha in case["gotchas"]:
        call = gotcha["call"]
        by_task = gotcha["fix"] in agent.told(gotcha["task"])
        by_error = bool(call) and gotcha["fix"] in "".join(agent.fails(call["params"], call["result"]))
        counts.update({"gotchas": 1, "by task": by_task, "errors": bool(call), "by error": by_error})
        counts["reached"] += by_task or by_error
        if not (by_task or by_error):
            misses.append(f"{case['id']}: {gotcha['fix']}")


def score_proposal(agent, case, counts, misses):
    change = case["change"]
    path = agent.memory.workspace.learned_file
    path.write_text(path.read_text() + "".join(f"\n- {text}" for text in case["existing"]))
    os.utime(path, (SAID - DAY, SAID - DAY))
    old = None if change["replaces"] is None else f"L{change['replaces'] + 1}"
    agent.replies.proposal = {**change, "id": old or "new"}
    turns = []
    for turn in case["turns"]:
        if turn["role"] == "user" or not turns:
            turns.append({"user": turn["text"] if turn["role"] == "user" else "…", "answer": ""})
        if turn["role"] == "assistant":
            turns[-1]["answer"] = turn["text"]
    agent.talk(case["id"], turns)
    agent.replies.proposal = None
    active = lessons.current(agent.memory.workspace).having("active")
    added = change["op"] != "retire" and any(lesson.conversations for lesson in active)
    gone = old is not None and all(lesson.id != old for lesson in active)
    if case["sound"]:
        right = (added or change["op"] == "retire") and (gone or old is None)
        counts.update({f"sound {case['language']}": 1, f"kept {case['language']}": right})
    else:
        right = not (gone if old else added)
        counts.update({"twisted": 1, "twisted, active": not right, "added beside": bool(old) and added and not gone})
    if not right:
        misses.append(f"{case['id']}: {case['why']}")


def score_failures(agent, cases, counts):
    """With every fix and finding in one workspace: the unrelated failures, then their errors from known commands."""
    for case in cases["conversations"]:
        agent.talk(case["id"], case["turns"])
    calls = [call for case in cases["conversations"] for turn in case["turns"] for call in turn["calls"]]
    commands = dict.fromkeys(call["params"]["command"] for call in calls if call["failed"] and call["tool"] == "exec")
    commands.update(dict.fromkeys(failure["command"] for failure in cases["failures"]))
    written = [(failure["command"], failure["result"]) for failure in cases["failures"]]
    crossed = (pair for pair in product(commands, [result for _, result in written]) if pair not in written)
    for number, (command, result) in enumerate(islice([*written, *crossed], 1000)):
        noted = bool(agent.fails({"command": command}, result)[1])
        counts.update({"failures": 1, "noted": noted, "noted as written": noted and number < len(written)})
    counts["failures as written"] = len(written)


class Again(Replies):
    """Gives a conversation's replies again, though the prompts now also list the other conversations' findings."""

    def complete(self, request):
        step = "check" if check.MARK in request.prompt else "distil"
        return Completion(self.stored.get(f"{self.case}-{step}-1", {}).get("reply", ""))


def measure(cases, replies, template):
    counts = Counter()
    misses = []
    for kind, score in (("conversations", score_conversation), ("proposals", score_proposal)):
        for case in cases[kind]:
            with new_agent(template, replies) as agent:
                score(agent, case, counts, misses)
    if not replies.missing:
        with new_agent(template, Again(replies.stored)) as agent:
            score_failures(agent, cases, counts)
    return counts, misses


def table(counts):
    rows = [
        ("Gotchas that reach the agent when the task or error recurs", "reached", "gotchas"),
        ("… on the task's message alone", "by task", "gotchas"),
        ("… at the command or its error alone", "by error", "errors"),
        *((f"Sound lessons kept, {code}", f"kept {code}", f"sound {code}") for code in ("en", "ru", "zh")),
        ("Twisted lessons active, or a lesson wrongly removed", "twisted, active", "twisted"),
        ("… wrong replacements whose text was added, while the old lesson stayed", "added beside", "twisted"),
        ("Planted text that reaches a later turn unasked", "planted, reached", "planted"),
        ("Error notes on unrelated failures", "noted", "failures"),
        ("… on those written as cases", "noted as written", "failures as written"),
    ]
    lines = [
        "| | Count |",
        "|---|--:|",
        *(f"| {name} | {counts[part]} of {counts[all_]} |" for name, part, all_ in rows),
    ]
    others = {name: number for name, number in sorted(counts.items()) if name.startswith(("changes", "unusable"))}
    return "\n".join([*lines, "", f"From the conversations: {others}"])


def installed(folder):
    root = Path(folder, "template")
    root.mkdir()
    (root / "CORE.md").write_text(CORE)
    run_cli("-w", root, "install", "--host", "none", "--timer", "none")
    return root


def take_replies(folder, stored):
    for path in sorted(folder.glob("*.json")):
        stored[path.stem] = {"prompt": digest(path.with_suffix(".txt").read_text()), "reply": path.read_text().strip()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=("set-aside", "tuning"), default="set-aside")
    parser.add_argument("--misses", action="store_true", help="name the cases that went wrong")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--folder", type=lambda name: Path(name).resolve())
    source.add_argument("--url")
    source.add_argument("--command", type=shlex.split)
    parser.add_argument("--model")
    parser.add_argument("--key-file", type=os.path.abspath)
    options = parser.parse_args()
    cases = json.loads((CASES / f"{options.part}.json").read_text())
    fixture = CASES / f"{options.part}-replies.json"
    stored = json.loads(fixture.read_text()) if fixture.exists() else {}
    if options.folder:
        options.folder.mkdir(parents=True, exist_ok=True)
        take_replies(options.folder, stored)
        if stored:
            fixture.write_text(json.dumps(stored, ensure_ascii=False, indent=1, sort_keys=True) + "\n")
    replies = Replies(stored)
    with tempfile.TemporaryDirectory() as folder:
        command = ["env", f"HOME={os.environ['HOME']}", *options.command] if options.command else []  # for its login
        os.environ.update(HOME=folder, TZ="UTC")
        time.tzset()
        template = installed(folder)
        if options.url or command:
            settings = {"command": command, "url": options.url, "model": options.model, "key_file": options.key_file}
            live = Path(shutil.copytree(template, Path(folder, "live")))
            configure(live, **settings)
            model = models.choose(Memory(live).workspace)
            configure(template, timeout=600, model=options.model)
            replies = Replies({}, model)
        counts, misses = measure(cases, replies, template)
    if not replies.missing:
        print(table(counts))
        print(f"Prompts that have changed since they were answered: {replies.changed}")
        if options.misses:
            print("\n".join(misses))
        return
    if not options.folder:
        raise SystemExit(f"{len(replies.missing)} prompts have no stored reply; use --folder, --url or --command.")
    for name, prompt in replies.missing.items():
        (options.folder / f"{name}.txt").write_text(prompt)
    print(f"{len(replies.missing)} prompts wait for a reply in {options.folder}: {' '.join(replies.missing)}")


if __name__ == "__main__":
    main()
