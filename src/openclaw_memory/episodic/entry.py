"""A log entry and its Markdown form, written in the workspace's language and read in both."""

import re

from msgspec import Struct

from openclaw_memory.errors import Problem

TRIGGERS = {
    "incoming": ("Incoming", "Входящее"),
    "task-start": ("Task start", "Старт задачи"),
    "decision": ("Decision", "Решение"),
    "cron": ("Cron", "Крон"),
    "bug": ("Bug", "Баг"),
    "incident": ("Incident", "Инцидент"),
    "change": ("Change", "Изменение"),
    "sync": ("Sync", "Синхронизация"),
    "done": ("Done", "Завершение"),
}
RESULTS = {"ok": "✅", "partial": "⚠️", "failed": "❌"}
_FIELDS = {"event": ("Event", "Событие"), "decision": ("Decision", "Решение"), "result": ("Result", "Результат")}
_OUTCOMES = {"ok": ("ok", "успешно"), "partial": ("partial", "частично"), "failed": ("failed", "неудача")}

HEADER = r"(?:#{1,6}\s*)?(?:\*\*)?(\d{1,2}:\d\d)(?::\d\d)?\s*([^\s|]*)\s*\|\s*\[([^\]\n]+)\]\s*(?:\|(.*))?"
"""An entry's first line: time, zone, trigger, author."""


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
        side = language == "ru"
        trigger = TRIGGERS[self.trigger][side] if self.trigger in TRIGGERS else self.trigger
        result = (
            f"{RESULTS[self.result]} {self.outcome or _OUTCOMES[self.result][side]}" if self.result else self.outcome
        )
        values = {"event": self.event, "decision": self.decision, "result": result}
        fields = [f"{_FIELDS[name][side]}: {value}" for name, value in values.items() if value]
        return "\n".join([f"## {self.time} {self.zone} | [{trigger}] | {self.author}", *fields])


def _named(table: dict[str, tuple[str, str]], name: str) -> str | None:
    wanted = name.strip(" []").casefold().replace("_", " ").replace("-", " ")
    return next((key for key, labels in table.items() if wanted in map(str.casefold, labels)), None)


def trigger_key(name: str) -> str:
    """The trigger that a key or a label in either language names."""
    key = _named(TRIGGERS, name)
    if key is None:
        raise Problem(f"Unknown trigger `{name[:40]}`; use one of {', '.join(TRIGGERS)}.")
    return key


def may_hold(text: str, trigger: str | None, result: str | None) -> bool:
    """False when a day surely has no such entry, which is much quicker to tell than to parse it."""
    labels = "|".join(label.split()[0] for label in TRIGGERS[trigger]) if trigger else ""
    if not re.search(rf"\[[\s\[]*(?i:{labels})", text):
        return False
    return result not in RESULTS or RESULTS[result][0] in text or any(x in text.casefold() for x in _OUTCOMES[result])


def parse(text: str, date: str) -> list[Entry]:
    """The entries of one day's normalised text."""
    entries: list[Entry] = []
    field = "event"
    header, labelled = re.compile(HEADER), re.compile(r"(?:[-*•]\s+)?\**(\w+)\**\s*:\**\s*(.*)")
    for number, line in enumerate(map(str.strip, text.replace("\u00a0", " ").split("\n")), 1):
        if match := header.fullmatch(line):
            trigger = _named(TRIGGERS, match[3]) or match[3]
            entries.append(Entry(date, match[1].zfill(5), match[2], trigger, (match[4] or "").strip(" *"), line=number))
            field = "event"
        elif entries and line and line != "---":
            if (match := labelled.fullmatch(line)) and (name := _named(_FIELDS, match[1])):
                field, line = "outcome" if name == "result" else name, match[2]
            entry = entries[-1]
            if field == "outcome" and entry.result is None:
                marked = next((key for key, mark in RESULTS.items() if line.startswith(mark[0])), None)
                entry.result, line = marked or _named(_OUTCOMES, line), line.lstrip("✅⚠❌\ufe0f ")
            setattr(entry, field, f"{getattr(entry, field)} {line}".strip())
    return entries
