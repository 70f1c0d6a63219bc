"""Every command, hook and tool through every door, on a small workspace and on five busy years.

    python -m benchmarks.doors [--soak CALLS]

The text is generated from a seed. With OpenClaw on PATH or OPENCLAW_TEST_PATH, the gateway is timed too.
"""

import argparse
import asyncio
import itertools
import json
import os
import random
import subprocess
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from mcp import Client, StdioServerParameters

from openclaw_memory import Memory
from tests.support.doors import COMMAND, Serve, run_process
from tests.support.gateway import Gateway, search_path
from tests.support.samples import CORE, OWNER

RANDOM = random.Random(7)
LETTERS = [("bkrtlmnsvdgp", "aeiou"), ("бкртлмнсвдгп", "аеиоу")]
SYLLABLES = [list(map("".join, itertools.product(*letters))) for letters in LETTERS]
WORDS = ["".join(RANDOM.choices(SYLLABLES[n % 2], k=RANDOM.randint(2, 4))) for n in range(40_000)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
SHELL = {"command": "ssh deploy@192.0.2.10 'systemctl status nginx' | tail -n 20"}


def words(count):
    return " ".join(RANDOM.choices(WORDS, cum_weights=ZIPF, k=count))


def fill(root, days, pages):
    """A log of 30 entries a day, a note a day, wiki pages, standards and 60 lessons."""
    texts = {"CORE.md": CORE, "shared/WIKI_TOKENS.md": "made-up\n", "shared/standards/a.md": f"# A\n\n{words(80)}\n"}
    for day in (date.today() - timedelta(back) for back in range(days)):
        entries = [f"## 10:{n:02} UTC | [Done] | Ada\nEvent: {words(18)}\nResult: ✅ ok\n" for n in range(30)]
        texts[f"memory/sessions/{day}.md"] = "\n".join(entries)
        texts[f"memory/{day}.md"] = "\n\n".join(words(40) for _ in range(5))
    for number in range(pages):
        folder = "wiki/en" if number % 20 else "shared/standards"
        texts[f"{folder}/{number}.md"] = "\n".join(f"## {words(3)}\n\n{words(60)}\n" for _ in range(8))
    texts["LEARNED.md"] = "".join(f"- [learned] {words(10)}\n" for _ in range(60))
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return sum(len(text.encode()) for text in texts.values())


CALLS = {
    "bootstrap_inject": lambda: {"prompt": words(12)},
    "pre_tool": lambda: {"tool": "exec", "params": SHELL},
    "post_tool": lambda: {"tool": "exec", "params": SHELL, "result": words(300)},
    "pre_reply": lambda: {"text": f"{words(80)} 192.0.2.10"},
    "session_end": lambda: {"reason": "shutdown"},
    "search": lambda: {"query": words(5)},
    "tool.memory_find": lambda: {"params": {"query": words(5)}},
    "tool.memory_read": lambda: {"params": {"path": "shared/standards/a.md", "line": 3}},
    "tool.memory_wiki_search": lambda: {"params": {"query": words(5)}},
    "tool.memory_quiz": lambda: {"params": {}},
    "tool.memory_log": lambda: {"params": {"trigger": "done", "event": words(15)}},
    "command.memory": lambda: {"args": "status"},
}
COMMANDS = [
    f"search {WORDS[500]}",
    "read shared/standards/a.md",
    "log add --trigger done --event x",
    "log show",
    "log show --trigger incident",
    "core diff",
    "core approve",
    "lessons list",
    "inbox",
    "quiz",
    "status",
    "preflight --offline",
    "report",
    "tick",
]


def timed(call, make=dict, runs=60):
    """Median milliseconds of `call(make())`, after one call to warm up."""
    times = []
    for _ in range(runs + 1):
        params = make()
        start = time.perf_counter()
        call(params)
        times.append(1000 * (time.perf_counter() - start))
    return median(times[1:])


def through_python(memory, method, params):
    family, _, name = method.partition(".")
    return getattr(memory, family)(*filter(None, [name]), session=OWNER, **params)


def through_process(*args, **options):
    done = run_process(*args, **options)
    assert done.stdout, done


async def through_mcp(root):
    server = StdioServerParameters(command=COMMAND, args=["-w", str(root), "mcp"], env=dict(os.environ))
    times = {}
    async with Client(server) as client:
        for method in (method for method in CALLS if method.startswith("tool.")):
            for _ in range(30):
                params = CALLS[method]()["params"]
                start = time.perf_counter()
                await client.call_tool(method[5:], params)
                times.setdefault(method, []).append(1000 * (time.perf_counter() - start))
    return {method: median(samples) for method, samples in times.items()}


def doors(root):
    """{(row, door): milliseconds}."""
    table = {}
    with Memory(root) as memory:
        for method, make in CALLS.items():
            table[method, "Python"] = timed(lambda p, m=method: through_python(memory, m, p), make, 15)
    with Serve("-w", root) as serve:
        for method, make in CALLS.items():
            table[method, "serve"] = timed(lambda p, m=method: serve.call(m, session=OWNER, **p), make)
    for method, make in CALLS.items():

        def one_shot(params, method=method):
            through_process("-w", root, "hook", method, stdin=json.dumps({"session": OWNER, **params}))

        table[method, "process"] = timed(one_shot, make, 5)
    table |= {(method, "MCP"): took for method, took in asyncio.run(through_mcp(root)).items()}
    for line in COMMANDS:
        table[line, "process"] = timed(
            lambda _, c=line: through_process("-w", root, *c.split(), cwd=root.parent), runs=3
        )
    return table


PROBE = """
// Times our plugin's handlers from outside: one handler runs just before them and one just after.
import { appendFileSync } from "node:fs";
export default { id: "probe", name: "probe", register(api) {
  for (const hook of ["before_prompt_build", "before_tool_call", "before_agent_finalize"]) {
    api.on(hook, () => { globalThis.probeStart = performance.now(); }, { priority: 1000 });
    const record = () => appendFileSync(FILE, `${hook} ${performance.now() - globalThis.probeStart}\\n`);
    api.on(hook, record, { priority: -1000 });
  }
  // How much of that time the gateway had nothing else to do.
  const idle = () => performance.nodeTiming.idleTime;
  api.on("before_tool_call", () => { globalThis.probeIdle = idle(); }, { priority: 1001 });
  const recordIdle = () => appendFileSync(FILE, `idle ${idle() - globalThis.probeIdle}\\n`);
  api.on("before_tool_call", recordIdle, { priority: -1001 });
} };
"""


def gateway_doors(home, days, pages):
    gateway = Gateway(home, telegram=False)
    probe = home / "probe"
    record = home / "probe.txt"
    try:
        probe.mkdir()
        (probe / "index.js").write_text(PROBE.replace("FILE", json.dumps(str(record))))
        (probe / "package.json").write_text(
            '{"name": "probe", "type": "module", "openclaw": {"extensions": ["./index.js"]}}'
        )
        (probe / "openclaw.plugin.json").write_text(
            '{"id": "probe", "activation": {"onStartup": true}, "configSchema": {}}'
        )
        entries = {"probe": {"enabled": True, "hooks": {"allowConversationAccess": True}}}
        patch = {"plugins": {"allow": ["probe"], "load": {"paths": [str(probe)]}, "entries": entries}}
        (home / "patch.json").write_text(json.dumps(patch))
        gateway.openclaw("config", "patch", "--file", home / "patch.json")
        fill(gateway.root, days, pages)
        gateway.cli("install", "--timer", "none")
        gateway.cli("index")
        gateway.start()
        for _ in range(25):
            gateway.say(words(12), ("read", {"path": "shared/standards/a.md"}), f"{words(80)} 192.0.2.10")
        rows = [line.split() for line in record.read_text().splitlines()][15:]
        idle = median(float(ms) for name, ms in rows if name == "idle")
        print(f"While it waits for `pre_tool`, the gateway is idle for {idle:.2f} ms.")
        names = {
            "before_prompt_build": "bootstrap_inject",
            "before_tool_call": "pre_tool",
            "before_agent_finalize": "pre_reply",
        }
        table = {
            (ours, "gateway"): median(float(ms) for name, ms in rows if name == hook) for hook, ours in names.items()
        }
        for method in (method for method in CALLS if method.startswith("tool.")):

            def invoke(params, tool=method[5:]):
                assert gateway.http("/tools/invoke", {"tool": tool, "agentId": "main", "args": params["params"]})["ok"]

            table[method, "gateway"] = timed(invoke, CALLS[method], 15)
        return table
    finally:
        gateway.close()


def soak(root, calls):
    """The resident memory of `serve` at each fifth of the calls, with a new conversation every hundred."""
    hooks = list(CALLS)[:4]
    sizes = []
    with Serve("-w", root) as serve:
        for number in range(1, calls + 1):
            session = {**OWNER, "id": f"chat-{number // 100}"}
            method = hooks[number % 4]
            serve.call(method, session=session, **CALLS[method]())
            if number % (calls // 5) == 0:
                sizes.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(serve.process.pid)])) / 1024)
    return sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soak", type=int, default=100_000, help="hook calls in the soak; 0 for none")
    parser.add_argument("--alone", action="store_true", help="do not run OpenClaw")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, OPENCLAW_MEMORY_OFFLINE="1")
        tables = []
        for name, days, pages in [("small", 7, 20), ("large", 1826, 2000)]:
            root = Path(folder, name)
            print(f"{name}: {fill(root, days, pages) / 1e6:.1f} MB")
            through_process("-w", root, "install", "--host", "none", "--timer", "none")
            through_process("-w", root, "index")
            tables.append(doors(root))
            if search_path() and not options.alone:
                tables[-1] |= gateway_doors(Path(folder, f"host-{name}"), days, pages)
        columns = ["Python", "serve", "gateway", "MCP", "process"]
        print(f"\n| Median ms, small / large | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for row in [*CALLS, *COMMANDS]:
            cells = [[table[row, door] for table in tables if (row, door) in table] for door in columns]
            print(f"| `{row}` | {' | '.join(' / '.join(f'{ms:.{int(ms < 10)}f}' for ms in cell) for cell in cells)} |")
        if options.soak:
            sizes = ", ".join(f"{size:.1f}" for size in soak(Path(folder, "small"), options.soak))
            print(f"\nMB of `serve` after each fifth of {options.soak:,} hook calls: {sizes}")


if __name__ == "__main__":
    main()
