"""Fit the weights of recall's gate, for `features/search/gate.py`. It needs scikit-learn.

python -m benchmarks.fit_gate DATA DOCS

The set-aside cases are never read here.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from datetime import date
from itertools import chain
from pathlib import Path

from sklearn.linear_model import LogisticRegression

from benchmarks import said_once, search_data, search_recall
from benchmarks.search_data import flat
from openclaw_memory import Memory
from openclaw_memory.audience import EVERYTHING
from openclaw_memory.features.search.choosing import Chooser
from openclaw_memory.features.search.gate import Signs
from openclaw_memory.features.search.index import Index
from openclaw_memory.features.search.passage import Scope

MARGIN = 0.4
"""Taken off the fitted bias, so that the noise stays under 5% in every one of these sets."""


def memories(folder, data, docs):
    """Each workspace with its weight, its (message, evidence) pairs and its unrelated messages by kind."""
    corpora = list(search_data.locomo(next(data.glob("locomo*.json"))))
    tuning = json.loads((said_once.CASES / "tuning.json").read_text())
    standards = {name: search_recall.read(name) for name in ("en", "ru", "check")}
    talk = {language: tuning[language]["unrelated"] + standards[language][2] for language in tuning}

    def unrelated(number, count):
        kinds = said_once.unrelated(data, corpora, number, count, seed=100 + number)
        return dict(zip(("tasks", "trivia", "chat"), kinds, strict=True))

    def pairs(corpus):
        return [(question.text, [text for _, text in question.evidence]) for question in corpus.questions]

    for number, corpus in enumerate(corpora):
        said_once.tell_locomo(root := folder / f"told{number}", corpus)
        yield root, 4, pairs(corpus), unrelated(number, 150) | {"talk": random.Random(number).sample(talk["en"], 70)}
    corpora[0].write(root := folder / "saved")
    yield root, 1, pairs(corpora[0]), unrelated(0, 100)
    for language in ("ru", "en"):
        corpus = search_data.xquad(next(data.glob(f"xquad*.{language}.json")))
        corpus.write(root := folder / f"xquad-{language}")
        others = {kind: found for kind, found in unrelated(1, 100).items() if kind != "trivia" and language == "en"}
        yield root, 1, pairs(corpus), others | {"talk": talk[language]}
    for name, (pages, questions, small_talk) in standards.items():
        search_recall.write(root := folder / f"standards-{name}", pages)
        others = {kind: found for kind, found in unrelated(2, 50).items() if kind != "tasks" and name != "ru"}
        yield root, 1, [(message, [f"/{page}"]) for message, page in questions], others | {"talk": small_talk}
    for language, cases in tuning.items():  # a first day: one conversation is all that there is
        for number, conversation in enumerate(cases["conversations"]):
            said_once.write_cases(
                root := folder / f"day-{language}{number}", {"conversations": [conversation], "notes": {}}
            )
            asked = [(case["message"], [flat(case["evidence"])]) for case in cases["questions"]]
            yield (
                root,
                2,
                asked,
                {"talk": talk[language] + ([*chain(*unrelated(number % 5, 100).values())] if language == "en" else [])},
            )
    for language, (facts, small_talk) in said_once.short_cases().items():
        for size in (3, len(facts)):
            for start in range(0, len(facts), size):
                told = facts[start : start + size]
                said_once.tell_facts(root := folder / f"short-{language}-{size}-{start}", told)
                others = [question for fact, question in facts if (fact, question) not in told]
                asked = [(question, [fact]) for fact, question in told]
                yield root, 1, asked, {"talk": small_talk + talk.get(language, []), "others": others}
    for language, with_pages in (("ru", False), ("en", False), ("en", True)):
        cases = tuning[language]
        said_once.write_cases(root := folder / f"cases-{language}-{with_pages}", cases)
        others = {"talk": talk[language]} | (unrelated(3, 400 if with_pages else 50) if language == "en" else {})
        if with_pages:
            said_once.add_pages(root, docs)
            others["questions"] = [question.text for question in corpora[0].questions]
        asked = [(case["message"], [flat(case["evidence"])]) for case in cases["questions"] + cases["long"]]
        yield root, 2, asked, others


def finds(attempt, evidence):
    text = flat(" ".join(scored.passage.text for scored in attempt.ranked)[:2000])
    paths = " ".join(scored.passage.path for scored in attempt.ranked[:2])
    return any(wanted in text or wanted in paths for wanted in evidence)


def samples(root, asked, unrelated):
    """Each attempt's kind of message and its signs. A question counts only where its evidence was found."""
    with Memory(root) as memory:
        view = memory.workspace.service(Index).use(lambda view: view)
        chooser = Chooser(view, Scope(hears=(EVERYTHING,)), date.today(), lambda _passage: True)
        for message, evidence in asked:
            right = [
                attempt.signs for found in chooser.attempts(message) for attempt in found if finds(attempt, evidence)
            ]
            if right:
                yield "long" if len(message) > 250 else "asked", max(right, key=lambda signs: signs.strength)
        for kind, messages in unrelated.items():
            for message in messages:
                yield from ((kind, attempt.signs) for found in chooser.attempts(message) for attempt in found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("docs", type=Path)
    args = parser.parse_args()
    rows = []
    labels = []
    weights = []
    with tempfile.TemporaryDirectory() as folder:
        for root, weight, asked, unrelated in memories(Path(folder), args.data, args.docs):
            counts = Counter({kind: len(messages) for kind, messages in unrelated.items()}, asked=len(asked), long=30)
            for kind, signs in samples(root, asked, unrelated):
                rows.append(signs)
                labels.append(kind not in unrelated)
                weights.append(20 * (weight if labels[-1] else 1) / counts[kind] ** 0.6)  # no set drowns another
    model = LogisticRegression(C=10, solver="newton-cholesky").fit(rows, labels, sample_weight=weights)
    print(f"WEIGHTS = {Signs(*(round(float(weight), 1) for weight in model.coef_[0]))}")
    print(f"BIAS = {model.intercept_[0] - MARGIN:.1f}")


if __name__ == "__main__":
    main()
