"""LoCoMo and XQuAD as workspaces with questions, and the two measures of a ranking."""

import json
import re
from datetime import datetime
from statistics import mean
from typing import NamedTuple

WINDOW = 2000


class Question(NamedTuple):
    text: str
    evidence: list[tuple[str, str]]
    """A file's name and the text that must be read in it."""


class Corpus(NamedTuple):
    name: str
    files: dict[str, str]
    questions: list[Question]

    def write(self, root, prefix=""):
        (root / "memory").mkdir(parents=True, exist_ok=True)
        for name, text in self.files.items():
            (root / "memory" / f"{prefix}{name}").write_text(text)


def flat(text):
    return " ".join(text.replace("\ufeff", "").split())


def locomo(path):
    """One corpus per conversation: a file per day and a paragraph per turn."""
    for sample in json.loads(path.read_text()):
        talk = sample["conversation"]
        files = {}
        turns = {}
        for key in (key for key in talk if re.fullmatch(r"session_\d+", key)):
            when = talk[f"{key}_date_time"]
            name = f"{datetime.strptime(when, '%I:%M %p on %d %B, %Y'):%Y-%m-%d}.md"
            files[name] = files.get(name, "") + f"# {when}\n\n"
            for turn in talk[key]:
                image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                text = flat(f"{turn['speaker']}: {turn['text']}{image}")
                files[name] += f"{text}\n\n"
                turns[turn["dia_id"]] = name, text
        questions = [
            Question(qa["question"], evidence)
            for qa in sample["qa"]
            if qa["category"] <= 4
            and (evidence := [turns[i] for i in re.findall(r"D\d+:\d+", " ".join(qa["evidence"])) if i in turns])
        ]
        yield Corpus(sample["sample_id"], files, questions)


def xquad(path, asked_in=None):
    """One corpus with a file per article. With `asked_in`, the questions come from that translation."""
    files = {}
    questions = []
    articles, translated = (json.loads(file.read_text())["data"] for file in (path, asked_in or path))
    asked = {qa["id"]: qa["question"] for article in translated for part in article["paragraphs"] for qa in part["qas"]}
    for number, article in enumerate(articles):
        name = f"article-{number}.md"
        files[name] = "".join(f"{flat(part['context'])}\n\n" for part in article["paragraphs"])
        for part in article["paragraphs"]:
            for qa in part["qas"]:
                start = qa["answers"][0]["answer_start"]
                answer = qa["answers"][0]["text"]
                around = part["context"][max(start - 30, 0) : start + len(answer) + 30]
                questions.append(Question(asked[qa["id"]], [(name, flat(around))]))
    return Corpus(path.stem, files, questions)


def measure(question, hits):
    """Evidence@2k and recall@5 of hits given as (path, text), best first."""
    read = flat("\n\n".join(text for _, text in hits)[:WINDOW])
    first_files = list(dict.fromkeys(path for path, _ in hits))[:5]
    files = {name for name, _ in question.evidence}
    return (
        mean(text in read for _, text in question.evidence),
        mean(any(path.endswith(name) for path in first_files) for name in files),
    )
