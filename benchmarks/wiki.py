"""The wiki's speed and search quality, against the stand-in.

python -m benchmarks.wiki OPENCLAW_DOCS

OPENCLAW_DOCS is the `docs` folder of the OpenClaw package. The stand-in runs in its own process.
"""

import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from benchmarks.wiki_questions import QUESTIONS, TUNING
from openclaw_memory import Memory
from openclaw_memory.features.wiki import find, sync
from openclaw_memory.features.wiki.client import Client
from openclaw_memory.features.wiki.page import parse
from openclaw_memory.features.wiki.site import Site, page_path
from openclaw_memory.system import config, files
from tests.support.wikijs import WikiJS

FOLDERS = ("concepts", "automation", "gateway", "tools")
ONE_PAGE = "query($id: Int!) { pages { single(id: $id) { content } } }"


def serve(pages, latency, pipe):
    with WikiJS(latency=latency) as wiki:
        for path, title, description, body in pages:
            wiki.add(path, body, title=title, description=description)
        pipe.send((wiki.url, {"full": wiki.key, "reader": wiki.model.new_key("reader")}))
        while pipe.recv():
            pipe.send(len(wiki.requests))
            wiki.requests.clear()


@contextmanager
def wiki_of(pages, latency=0.0):
    """Yields a maker of fresh workspaces, and a counter of the requests since it was last called."""
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(pages, latency, theirs), daemon=True)
    server.start()
    url, keys = ours.recv()

    def workspace(role="full"):
        root = Path(tempfile.mkdtemp(dir=os.environ["HOME"]))
        (root / "key").write_text(keys[role])
        config.update_yaml(root / "openclaw-memory.yaml", {"wiki.url": url, "wiki.token_file": "key"})
        return Memory(root).workspace

    yield workspace, lambda: ours.send(True) or ours.recv()
    ours.send(False)
    server.join()


def load(docs, names):
    for file in names:
        page = parse(file.read_text())
        if page.body.strip():
            about = (str(page.header.get(name, file.stem))[:255] for name in ("title", "summary"))
            yield page_path(file.relative_to(docs)), *about, page.body


def one_by_one(workspace):
    """The plain way: one request per page over one connection, each text written as it is."""
    with Client(Site(workspace)) as client:
        for page in client.refresh().values():
            text = client.ask(ONE_PAGE, id=page.id).at("pages", "single", "content")
            files.write_text(workspace.wiki_dir / f"{page.ref}.md", text)


def speed(docs):
    pages = list(load(docs, sorted(docs.rglob("*.md"))))[:1000]
    size = sum(len(page[3].encode()) for page in pages) / 1e6
    print(f"| {len(pages):,} pages, {size:.0f} MB, 10 ms latency | Seconds | Requests |\n|---|---|---|")
    with wiki_of(pages, 0.01) as (workspace, requests):
        mirrored = workspace()
        for label, run, where in [
            ("One request per page", one_by_one, workspace()),
            ("First sync", sync.sync, mirrored),
            ("First sync, read-only key", sync.sync, workspace("reader")),
            ("Sync with nothing changed", sync.sync, mirrored),
        ]:
            start = time.perf_counter()
            run(where)
            print(f"| {label} | {time.perf_counter() - start:.2f} | {requests():,} |")
            assert len(list(where.wiki_dir.rglob("*.md"))) == len(pages)


def quality(docs):
    pages = list(load(docs, sorted(file for folder in FOLDERS for file in (docs / folder).glob("*.md"))))
    assert {*QUESTIONS.values(), *TUNING.values()} <= {page[0] for page in pages}
    print(f"\nModel-written questions over {len(pages)} pages: {len(QUESTIONS)} held out, {len(TUNING)} tuned on.\n")
    print(
        "| Method | First | In the first five | First, tuned on | In the first five, tuned on |\n|---|---|---|---|---|"
    )
    with wiki_of(pages) as (workspace, _), Client(Site(mirrored := workspace())) as client:
        sync.sync(mirrored)

        def ours(question):
            return [hit.path.removeprefix("wiki/en/")[:-3] for hit in find.search(mirrored, question, True).hits]

        def by_word(question):
            scores = Counter()
            for refs in client.search(re.findall(r"\w{3,}", question)):
                scores.update({ref.path: 1 / len(refs) for ref in refs})
            return [path for path, _ in scores.most_common()]

        for label, method in {
            "`wiki search`": ours,
            "`pages.search`, as asked": lambda question: [ref.path for ref in client.search([question])[0]],
            "`pages.search`, word by word": by_word,
        }.items():
            sets = [[(page, method(text)) for text, page in cases.items()] for cases in (QUESTIONS, TUNING)]
            counts = (sum(page in paths[:top] for page, paths in found) for found in sets for top in (1, 5))
            print(f"| {label} | {' | '.join(map(str, counts))} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        speed(Path(sys.argv[1]))
        quality(Path(sys.argv[1]))
