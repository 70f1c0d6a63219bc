"""The cost of the learning loop when no model is called: `python -m benchmarks.learn`."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from itertools import count, product
from pathlib import Path

from openclaw_memory import Memory
from openclaw_memory.features.learn import distiller
from openclaw_memory.system import registry
from openclaw_memory.text.secrets import redact
from tests.support.doors import COMMAND, Serve, run_cli
from tests.support.learning import (
    FakeModel,
    assistant,
    configure,
    tool,
    use_command,
    write_database,
    write_transcript,
)
from tests.support.samples import OWNER


def median_ms(action, times):
    def once():
        start = time.perf_counter()
        action()
        return (time.perf_counter() - start) * 1000

    return statistics.median(once() for _ in range(times))


def installed(root):
    run_cli("-w", root, "install", "--host", "none", "--timer", "none")
    return root


def enqueueing(folder):
    with Serve("-w", installed(folder / "queue")) as serve:
        sessions = ({**OWNER, "id": f"chat-{number}"} for number in range(1000))
        took = median_ms(lambda: serve.call("session_end", session=next(sessions)), 500)
    yield "`session_end` through `serve`, median", f"{took:.2f} ms", "5 ms"


def following_commands(folder):
    """With as many fixes as one program may have, and 30 lines of output."""
    names = ["".join(letters) for letters in product("bdgkm", "aeiou", "lnrs")]
    log = "".join(f"step {number}: layer pushed in 0.{number} s\n" for number in range(30))
    chats = ({**OWNER, "id": f"chat-{number}"} for number in count())

    def post(chat, command, error=""):
        call = {"tool": "exec", "params": {"command": command}, "result": log + error, "failed": bool(error)}
        return serve.call("post_tool", session=chat, **call)

    def denied(name):
        return f"error: {name}x {name}y {name}z was denied by the policy of this registry"

    with Serve("-w", installed(folder / "fixes")) as serve:
        for name in names:
            chat = next(chats)
            post(chat, "docker push app", denied(name))
            post(chat, f"PROFILE={name} docker push app")
        assert post(next(chats), "docker push app", denied("bal"))
        assert not post(next(chats), "docker push app", denied("new"))
        for case, error in {"works": "", "fails in a new way": denied("new"), "fails as before": denied("bal")}.items():
            took = median_ms(lambda error=error: post(next(chats), "docker push app", error), 300)
            yield f"The whole `post_tool` through `serve`: a command that {case}", f"{took:.2f} ms", "2 ms added"


def idle_tick(folder):
    root = installed(folder / "tick")
    home = folder / ".openclaw"
    registry.add(registry.Agent("ada", str(root), "openclaw", str(home), ("false",)))
    chats = {f"agent:ada:chat{number}": ["one", assistant("ok"), "two"] for number in range(1000)}
    write_database(home / "agents" / "ada", chats, time.time() - 3600)
    configure(root, calls_per_day=1000)
    with Memory(root, plugins=[FakeModel([])]) as memory:
        memory.workspace.hooks.manager.unregister(name="openclaw_memory.hosts.openclaw.plugin")
        assert distiller.run(memory.workspace, forced=True).calls == 1000
        memory.tick()
        took = median_ms(lambda: distiller.job(memory.workspace), 5)
    yield "Learning's part of an idle `tick`, 1,000 conversations", f"{took:.0f} ms", ""
    took = median_ms(lambda: subprocess.run([COMMAND, "-w", root, "tick"], capture_output=True), 5)
    yield "The whole `tick` command, likewise", f"{took:.0f} ms", "500 ms"


def large_transcripts(folder):
    shapes = {
        "one tool result": [["look", tool("x" * 200_000_000), "thanks"]],
        "200,000 events": [["look", *[tool("x" * 800), assistant("y" * 800)] * 1000]] * 100,
    }
    for number, (shape, batches) in enumerate(shapes.items()):
        root = installed(folder / f"large{number}")
        path = folder / "large.jsonl"
        for batch in batches:
            write_transcript(path, batch)
        use_command(root, """print('{"summary": "", "changes": []}')""")
        start = time.perf_counter()
        # A child's peak includes its parent's at the fork, so a small process stands between.
        meter = "import os,sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"
        argv = [Path(COMMAND).with_name("python"), "-c", meter, COMMAND, "-w", root, "learn", "--json", "--transcript"]
        report, peak = subprocess.run([*argv, path], capture_output=True, text=True).stdout.splitlines()
        assert json.loads(report)["calls"]
        assert not json.loads(report)["errors"]
        megabytes = int(peak) / (2**20 if os.uname().sysname == "Darwin" else 2**10)
        name = f"`learn` on a {path.stat().st_size / 1e6:.0f} MB transcript of {shape}"
        yield name, f"{megabytes:.0f} MB, {time.perf_counter() - start:.1f} s", "100 MB"
        path.unlink()


def redacting(_folder):
    pages = "".join(path.read_text() for path in Path("docs").glob("*.md"))
    text = (pages * (1_000_000 // len(pages) + 1))[:1_000_000]
    yield "Redacting a million characters of these docs", f"{median_ms(lambda: redact(text), 5):.0f} ms", ""


def main():
    print("| Case | Measured | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        for measure in (enqueueing, following_commands, idle_tick, large_transcripts, redacting):
            for row in measure(Path(folder).resolve()):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
