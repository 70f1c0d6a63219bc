"""How often a message recalls the standard that answers it, and how often small talk recalls anything."""

import shutil
from pathlib import Path
from statistics import mean

from openclaw_memory import Memory
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.search import Source


class Pages:
    @hookimpl
    def sources(self, workspace):
        return [Source("wiki", workspace.root / "pages", recall=True)]


def read(prompts):
    """The standards by name, each question with the name of its standard, and the small talk."""
    standards = {}
    questions = []
    small_talk = []
    for line in (Path(__file__).parent / "recall" / f"{prompts}.md").read_text().splitlines()[1:]:
        if line.startswith("= "):
            standards[name := line[2:]] = ""
        elif line.startswith("? "):
            questions.append((line[2:], name))
        elif line.startswith("~ "):
            small_talk += line[2:].split(" | ")
        else:
            standards[name] += f"{line}\n"
    return standards, questions, small_talk


def write(root, standards):
    (root / "shared/standards").mkdir(parents=True)
    for name, text in standards.items():
        (root / "shared/standards" / name).write_text(text)


def outcomes(prompts, root, pages=None):
    """For each question and each piece of small talk: the message, and whether recall did the right thing.

    With `pages`, that folder stands beside the standards as a large wiki about something else.
    """
    standards, questions, small_talk = read(prompts)
    write(root, standards)
    if pages:
        shutil.copytree(pages, root / "pages")
    with Memory(root, plugins=[Pages()]) as memory:
        memory.search("index")

        def turn(message):
            return memory.bootstrap_inject({"id": message, "kind": "direct"}, message)["turn"]

        answered = [(message, f"shared/standards/{name}" in turn(message)) for message, name in questions]
        return answered, [(message, "<recalled-reference" not in turn(message)) for message in small_talk]


def rates(prompts, root, pages=None):
    """The share of questions answered, and of small talk that recalled something."""
    answered, quiet = outcomes(prompts, root, pages)
    return mean(right for _, right in answered), mean(not right for _, right in quiet)
