"""A log entry and its Markdown form, written in the workspace's language and read in both."""

import re
from typing import NamedTuple

from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr


class Label(NamedTuple):
    """A word of the stored format. It is read back in both languages, so it is kept here and not in the catalogue."""

    english: str
    russian: str

    def in_language(self, language: str) -> str:
        return self.russian if language == "ru" else self.english


TRIGGERS = {
    "incoming": Label("Incoming", "Входящее"),
    "task-start": Label("Task start", "Старт задачи"),
    "decision": Label("Decision", "Решение"),
    "cron": Label("Cron", "Крон"),
    "bug": Label("Bug", "Баг"),
    "incident": Label("Incident", "Инцидент"),
    "change": Label("Change", "Изменение"),
    "sync": Label("Sync", "Синхронизация"),
    "done": Label("Done", "Завершение"),
}
RESULTS = {"ok": "✅", "partial": "⚠️", "failed": "❌"}
_FIELDS = {
    "event": Label("Event", "Событие"),
    "decision": Label("Decision", "Решение"),
    "result": Label("Result", "Результат"),
}
_OUTCOMES = {
    "ok": Label("ok", "успешно"),
    "partial": Label("partial", "частично"),
    "failed": Label("failed", "неудача"),
}
_MARK_CHARACTERS = "✅⚠❌\ufe0f "
_BEFORE_A_TRIGGER = r"\[[\s\[]*"  # the "[" of "[Decision]"

HEADER = (
    r"(?:#{1,6}\s*)?(?:\*\*)?"  # a heading's marks, or bold
    r"(?P<time>\d{1,2}:\d\d)(?::\d\d)?\s*(?P<zone>[^\s|]*)\s*"
    r"\|\s*\[(?P<trigger>[^\]\n]+)\]\s*"
    r"(?:\|(?P<author>.*))?"
)
"""An entry's first line: "## 09:30 MSK | [Decision] | Ada"."""
FIELD_LABEL = r"(?:[-*•]\s+)?\**(?P<label>\w+)\**\s*:\**\s*"
"""The start of "Event: ..." or of "- **Event:** ..."."""


class Entry(Struct):
    date: str
    time: str
    zone: str
    trigger: str
    author: str
    event: str = ""
    decision: str = ""
    result: str | None = None
    outcome: str = ""
    """What follows the result's mark."""
    line: int = 0

    def render(self, language: str) -> str:
        trigger = self.trigger
        if trigger in TRIGGERS:
            trigger = TRIGGERS[trigger].in_language(language)
        result = self.outcome
        if self.result:
            outcome = self.outcome or _OUTCOMES[self.result].in_language(language)
            result = f"{RESULTS[self.result]} {outcome}"
        values = {"event": self.event, "decision": self.decision, "result": result}
        fields = [f"{_FIELDS[name].in_language(language)}: {value}" for name, value in values.items() if value]
        return "\n".join([f"## {self.time} {self.zone} | [{trigger}] | {self.author}", *fields])


def _named(table: dict[str, Label], name: str) -> str | None:
    wanted = name.strip(" []").casefold().replace("_", " ").replace("-", " ")
    return next((key for key, labels in table.items() if wanted in map(str.casefold, labels)), None)


def trigger_key(name: str) -> str:
    """The trigger that a key or a label in either language names."""
    key = _named(TRIGGERS, name)
    if key is None:
        raise Problem(tr("Unknown trigger `{name}`; use one of {known}.", name=name[:40], known=", ".join(TRIGGERS)))
    return key


def may_hold(text: str, trigger: str | None, result: str | None) -> bool:
    """False when a day surely has no such entry, which is much quicker to tell than to parse it."""
    labels = "|".join(label.split()[0] for label in TRIGGERS[trigger]) if trigger else ""
    if not re.search(f"{_BEFORE_A_TRIGGER}(?i:{labels})", text):
        return False
    if result not in RESULTS or RESULTS[result][0] in text:  # the mark, without its variation selector
        return True
    return any(word in text.casefold() for word in _OUTCOMES[result])


def parse(text: str, date: str) -> list[Entry]:
    """The entries of one day's normalised text."""
    entries: list[Entry] = []
    field = "event"
    header_pattern = re.compile(HEADER)
    label_pattern = re.compile(FIELD_LABEL)
    lines = map(str.strip, text.replace("\u00a0", " ").split("\n"))
    for number, line in enumerate(lines, 1):
        if header := header_pattern.fullmatch(line):
            trigger = _named(TRIGGERS, header["trigger"]) or header["trigger"]
            author = (header["author"] or "").strip(" *")
            entries.append(Entry(date, header["time"].zfill(5), header["zone"], trigger, author, line=number))
            field = "event"
        elif entries and line and line != "---":
            labelled = label_pattern.match(line)
            if labelled and (name := _named(_FIELDS, labelled["label"])):
                field = "outcome" if name == "result" else name
                line = line[labelled.end() :]
            _extend(entries[-1], field, line)
    return entries


def _extend(entry: Entry, field: str, line: str) -> None:
    """Add a line to a field. The result is known by the mark or the word that its outcome starts with."""
    if field == "outcome" and entry.result is None:
        marked = next((key for key, mark in RESULTS.items() if line.startswith(mark[0])), None)
        entry.result = marked or _named(_OUTCOMES, line)
        line = line.lstrip(_MARK_CHARACTERS)
    setattr(entry, field, f"{getattr(entry, field)} {line}".strip())
