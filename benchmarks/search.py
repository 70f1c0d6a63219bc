"""Search's quality and speed, beside a real OpenClaw when one is on PATH or OPENCLAW_TEST_PATH.

python -m benchmarks.search --locomo locomo10.json --xquad xquad.ru.json --docs node_modules/openclaw/docs
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import mean, median

from benchmarks import search_data, search_recall
from openclaw_memory import Memory
from tests.support.doors import COMMAND, Serve
from tests.support.gateway import Gateway, search_path
from tests.support.samples import OWNER

NOOP = {
    "package.json": json.dumps({"name": "noop", "type": "module", "openclaw": {"extensions": ["./index.js"]}}),
    "openclaw.plugin.json": json.dumps(
        {"id": "noop", "activation": {"onStartup": True}, "contracts": {"tools": ["noop"]}, "configSchema": {}}
    ),
    "index.js": """export default { id: "noop", register(api) { api.registerTool({ name: "noop", label: "noop",
        description: "Does nothing", parameters: { type: "object" }, execute: async () => ({ content: [] }) }); } };""",
}


def table(*columns):
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells):
    print(f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in cells)} |", flush=True)


def seconds(action, *args):
    start = time.perf_counter()
    action(*args)
    return time.perf_counter() - start


def p50_ms(ask, queries):
    for query in queries[:5]:
        ask(query)
    return 1000 * median(seconds(ask, query) for query in queries[5:])


def configure(gateway, change):
    config = json.loads(gateway.config_file.read_text().partition("\n")[2])
    change(config)
    gateway.config_file.write_text(json.dumps(config))


def invoke(gateway, tool, agent="main", **args):
    """Call a tool through the gateway, in the owner's session."""
    request = {"tool": tool, "agentId": agent, "sessionKey": f"agent:{agent}:main", "args": args}
    return gateway.http("/tools/invoke", request)["result"]


def scores(corpora, find):
    results = [search_data.measure(asked, find(corpus, asked.text)) for corpus in corpora for asked in corpus.questions]
    return [float(mean(column)) for column in zip(*results, strict=True)]


def our_scores(corpora, folder, settings=""):
    memories = {}
    for corpus in corpora:
        root = Path(tempfile.mkdtemp(dir=folder))
        corpus.write(root)
        (root / "openclaw-memory.yaml").write_text(settings)
        subprocess.run([COMMAND, "-w", root, "index"], check=True, capture_output=True)
        memories[corpus.name] = Memory(root)
    found = scores(
        corpora, lambda corpus, text: [(h["path"], h["text"]) for h in memories[corpus.name].search(text)["hits"]]
    )
    for memory in memories.values():
        assert not memory.workspace.state.faults()
        memory.close()
    return found


def quality(sets, folder, with_host):
    table("System", *(f"{name} {measure}" for name in sets for measure in ("evidence@2k", "recall@5")))
    row("openclaw-memory", *(score for corpora in sets.values() for score in our_scores(corpora, folder)))
    if not with_host:
        return
    # OpenClaw decays the scores of files named by date, so its best case has other names and no score floor.
    variants = {"as shipped": ("", {}), "at its best": ("note-", {"maxResults": 20, "minScore": 0})}
    with closing(Gateway(folder / "quality", telegram=False)) as gateway:
        agents = {}
        for prefix, _ in variants.values():
            for corpus in (corpus for corpora in sets.values() for corpus in corpora):
                agent = agents[prefix, corpus.name] = f"a{len(agents)}"
                corpus.write(gateway.home / agent, prefix)
        entries = {agent: {"workspace": str(gateway.home / agent)} for agent in agents.values()}
        configure(gateway, lambda config: config["agents"].update(ownership="explicit", entries=entries))
        gateway.openclaw("memory", "index")
        gateway.start()
        for name, (prefix, options) in variants.items():

            def find(corpus, text, prefix=prefix, options=options):
                found = invoke(gateway, "memory_search", agents[prefix, corpus.name], query=text, **options)["details"]
                return [(hit["path"], hit["snippet"].partition("\n\nSource:")[0]) for hit in found["results"]]

            for corpus in (corpus for corpora in sets.values() for corpus in corpora):
                find(corpus, "warm up")
            row(f"OpenClaw memory_search, {name}", *(x for corpora in sets.values() for x in scores(corpora, find)))


def recall(folder, docs):
    table("Recall each turn", "Questions shown their standard", "Small talk shown anything")
    sets = {"English": ("en", None), "Russian": ("ru", None), "Other standards, both languages": ("check", None)}
    sets |= {"English, beside a large wiki": ("en", docs)} if docs else {}
    for name, (prompts, pages) in sets.items():
        row(name, *map(float, search_recall.rates(prompts, folder / name, pages)))


def copy_docs(docs, root, copies=1):
    for file in docs.rglob("*.md"):
        for copy in range(copies):
            target = root / "memory" / f"docs{copy}" / file.relative_to(docs)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)


def doc_queries(docs, count=205):
    """Headings of three words or more."""
    texts = (file.read_text() for file in sorted(docs.rglob("*.md")))
    headings = sorted({found for text in texts for found in re.findall(r"(?m)^##+ (\S+ \S+ .{1,60})$", text)})
    return random.Random(1).sample(headings, min(count, len(headings)))


def our_speed(root, queries):
    """Full index in s, cold command in s, warm query in ms, an edit's delay in ms, and serve's peak memory in MB."""

    def command(*args):
        subprocess.run([COMMAND, "-w", root, *args], check=True, capture_output=True)

    index = seconds(command, "index")
    cold = median(seconds(command, "search", "--json", "--", query) for query in queries[:9])
    shutil.rmtree(root / ".openclaw-memory" / "index")  # so that the memory figure includes indexing
    with Serve("-w", root) as serve:

        def ask(query):
            return serve.call("search", session=OWNER, query=query)["hits"]

        def edit(word):
            (root / "memory" / "edit.md").write_text(word)
            while not any(hit["text"] == word for hit in ask(word)):
                pass

        assert ask(queries[0])
        time.sleep(1)
        warm = p50_ms(ask, queries)
        delay = 1000 * median(seconds(edit, f"zq{number}x") for number in range(5))
        status = Path(f"/proc/{serve.process.pid}/status")  # Linux only
        peak = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) / 1024 if status.exists() else "not measured"
    return index, cold, warm, delay, peak


def speed(docs, folder, with_host, scale):
    queries = doc_queries(docs)
    names = [
        "Full index, s",
        "Cold command, s",
        "Warm query through serve, ms",
        "An edit is found, ms",
        "Peak of serve, MB",
    ]
    figures = []
    for copies in filter(None, (1, scale)):
        copy_docs(docs, folder / f"times-{copies}", copies)
        figures.append(our_speed(folder / f"times-{copies}", queries))
    larger = [f"{scale} times that"] if scale else []
    table("openclaw-memory", "The docs folder", *larger)
    for cells in zip(names, *figures, strict=True):
        row(*cells)
    if not with_host:
        return
    with closing(Gateway(folder / "speed", telegram=False)) as gateway:
        copy_docs(docs, gateway.root)
        (plugin := gateway.home / "noop").mkdir()
        for name, text in NOOP.items():
            (plugin / name).write_text(text)
        noop = {"allow": ["memory-core", "noop"], "load": {"paths": [str(plugin)]}}
        configure(gateway, lambda config: config["plugins"].update(noop))
        index = seconds(gateway.openclaw, "memory", "index")
        cold = median(seconds(gateway.openclaw, "memory", "search", query) for query in queries[:3])
        gateway.cli("install", "--timer", "none")
        gateway.cli("index")
        gateway.start()
        gateway.say("hello")  # a tool call alone does not say who is speaking

        def ours(query):
            return invoke(gateway, "memory_find", query=query)["content"][0]["text"]

        answers = [ours(query) for query in queries[:10]]
        assert sum("memory/docs0" in answer for answer in answers) > 5, answers
        native = p50_ms(lambda query: invoke(gateway, "memory_search", query=query, corpus="memory"), queries)
        found = p50_ms(ours, queries)
        nothing = p50_ms(lambda _query: invoke(gateway, "noop"), queries)
    table("Side by side", "openclaw-memory", "OpenClaw", "Times faster")
    theirs = [index, cold, native, native]
    for name, our, their in zip(
        [*names[:3], "Warm query through the gateway, ms"], [*figures[0][:3], found], theirs, strict=True
    ):
        row(name, our, their, f"{their / our:.1f}")
    row("A tool that does nothing, through the gateway, ms", nothing, nothing, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, help="LoCoMo's JSON file")
    parser.add_argument("--xquad", type=Path, help="XQuAD's Russian file")
    parser.add_argument("--docs", type=Path, help="a large folder of Markdown, such as OpenClaw's docs")
    parser.add_argument("--scale", type=int, default=10, help="also time this many copies of it; 0 for none")
    parser.add_argument("--alone", action="store_true", help="do not run OpenClaw")
    parser.add_argument("--meaning", nargs=3, metavar=("XQUAD_EN", "URL", "MODEL"), help="also measure embeddings")
    args = parser.parse_args()
    with_host = not args.alone and search_path() is not None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(HOME=name, PYTHONPYCACHEPREFIX=f"{name}/bytecode")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once, not at each start
        sets = {"LoCoMo": list(search_data.locomo(args.locomo))} if args.locomo else {}
        sets |= {"XQuAD-ru": [search_data.xquad(args.xquad)]} if args.xquad else {}
        if sets:
            quality(sets, folder, with_host)
        if args.meaning:
            english, url, model = args.meaning
            sets["Russian questions, English XQuAD"] = [search_data.xquad(Path(english), asked_in=args.xquad)]
            settings = json.dumps({"search": {"embeddings": {"url": url, "model": model}}})
            table("Set", "Keywords evidence@2k", "recall@5", "With embeddings evidence@2k", "recall@5")
            for name, corpora in sets.items():
                row(name, *our_scores(corpora, folder), *our_scores(corpora, folder, settings))
        recall(folder, args.docs)
        if args.docs:
            speed(args.docs, folder, with_host, args.scale)


if __name__ == "__main__":
    main()
