"""What may be kept of a conversation's messages. The hooks and the import both go through here."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from openclaw_memory import core
from openclaw_memory.system import files
from openclaw_memory.text import phrases, private, secrets
from openclaw_memory.text.frequency import telling
from openclaw_memory.text.wordlists import STOP
from openclaw_memory.workspace import Workspace

MAX_CHARS = 200_000
_MOST_MASKS = 500

Wish = Literal["off", "on", "not this", "not that"]
"""Leave the record or return to it; keep nothing of this exchange; keep nothing of the one before it either."""

# These are commands, and the manual lists them.
# Each starts a sentence or a clause, so "I do not remember this" is none.
_OFF = (
    r"(?:(?:let['’]?s |we['’]re |we are |(?:can|could|shall) we )?"
    r"(?:go(?:ing)? |talk |keep (?:this|it) )?off the record"
    r"|(?:дальше |давай(?:те)? |можно )?(?:не для записи|не под запись))"
)
"""Let's go off the record; дальше не для записи."""
_ON = r"(?:(?:back |we['’]re back )?on the record(?: again)?|(?:снова |дальше )?(?:для записи|под запись))"
"""Back on the record; снова под запись."""
_DO_NOT_KEEP = (
    r"(?:(?:do not|don['’]?t) (?:remember|record|memori[sz]e) (?:any of )?(?:this|that|it)"
    r"|(?:это |этого )?не (?:запоминай(?:те)?|записывай(?:те)?(?=\s*(?:[^\w\s]|это|$))"
    r"|(?:надо|нужно) (?:это |этого )?запоминать)(?: это(?:го)?)?)"
)
"""Don't remember that; не запоминай это."""
_POLITE = r"(?:(?:please|ok|okay|and|but|just|now|this is|пожалуйста|только|но|и|а|это)\W+)*"
_POLITE_END = rf"\W*{_POLITE}(?:please|now|пожалуйста)?\W*"
_CLAUSE = r"(?:^|[.,;:!?()\n—–]|\s-|\b(?:but|please|но|только)\b)\s*"
_ALONE: dict[Wish, str] = {
    "off": rf"\W*{_POLITE}{_OFF}{_POLITE_END}",
    "on": rf"\W*{_POLITE}{_ON}{_POLITE_END}",
    "not that": rf"\W*{_POLITE}{_DO_NOT_KEEP}{_POLITE_END}",
}
"""A message that is only the wish: "OK, off the record, please"."""
_OFF_WITHIN = rf"{_CLAUSE}{_POLITE}{_OFF}\b"  # "Off the record, I am leaving in May"
_DO_NOT_KEEP_WITHIN = rf"{_CLAUSE}{_POLITE}{_DO_NOT_KEEP}\b"  # "The code is 4711, but don't remember it"
_SLASH_COMMAND = (
    r"\s*/(?:[a-z][\w-]*(?:@\w+)?(?:\s+\S+){0,2}\s*\Z|(?:memory|learn|distill|wiki_search|new|compact)[@\s])"
)
"""A longer message, such as "/api now returns 502 to everyone", is one only if it starts with a name that we know."""
_MAY_BE_A_WORD = r".{,5}|[a-z]{,8}"
"""A password such as "summer", which would be masked wherever the plain word is said."""
_CUES = ("record", "remember", "memori", "запис", "запомина")
"""Every wish holds one. Few messages do, so the patterns are seldom compiled."""
_LONGEST_WISH = 200
_ASIDE = 3
"""Words beside "off the record" that are too few to be the confidence itself, as in "for a moment"."""
_NAMES_A_THING = 0.6
"""How rare a word of a withheld message must be to be masked in later answers."""


def wish_in(message: str) -> Wish | None:
    """What a person's message asks of the record."""
    text = message.lower()
    if not any(cue in text for cue in _CUES):
        return None
    for wish, pattern in _ALONE.items():
        if re.fullmatch(pattern, text[:_LONGEST_WISH]):
            return wish
    if off := re.search(_OFF_WITHIN, text):
        beside = re.findall(r"\w+", f"{text[: off.start()]} {text[off.end() :]}")
        return "off" if len(set(beside) - STOP) <= _ASIDE else "not this"
    return "not this" if re.search(_DO_NOT_KEEP_WITHIN, text) else None


def is_command(message: str) -> bool:
    return message.lstrip().startswith("/") and bool(re.match(_SLASH_COMMAND, message))


class Masks(Struct, omit_defaults=True):
    """Fingerprints of what a conversation gave in confidence. Said again with no label, nothing else would tell."""

    secrets: list[str] = []
    private: list[str] = []
    """The words of `<private>` parts and the rare ones of withheld messages, which the agent may repeat."""
    asked: bool = False
    """The last message asked for a password, so the next may be nothing else."""

    def note(self, message: str) -> None:
        """Take in a message's secrets and private parts."""
        rest, hidden = private.split(message[:MAX_CHARS])
        spotted = (message[start:end] for start, end in secrets.find_secrets(message[:MAX_CHARS]))
        worth_masking = [secret for secret in spotted if not re.fullmatch(_MAY_BE_A_WORD, secret)]
        if self.asked and (answer := secrets.in_answer(message)):
            start, end = answer
            worth_masking.append(message[start:end])
        self.asked = secrets.asks_for_one(message)
        self.secrets = _extended(self.secrets, worth_masking)
        if hidden:
            words = _telling_words(" ".join(hidden)) - _telling_words(rest)
            self.private = _extended(self.private, sorted(words))

    def withhold(self, message: str) -> None:
        """Take in a message that is not kept."""
        words = _telling_words(message[:MAX_CHARS])
        self.private = _extended(self.private, sorted(word for word in words if telling(word) > _NAMES_A_THING))

    def clean(self, workspace: Workspace, message: str, *, of_agent: bool = False) -> str:
        """A message as it may be stored."""
        text = files.normalise(message.encode(errors="replace").decode()).replace("\0", "")
        text = _without_ours(workspace, private.split(text)[0])
        text = secrets.redact(_shortened(text, 2 * MAX_CHARS))
        text = _shortened(text, MAX_CHARS)  # only now, so that no secret is cut in two
        text = self.without_secrets(text)
        if of_agent and self.private:
            lowered = text.replace("İ", "I").lower()  # the one letter that gets longer in lower case
            text = _masked(text, lowered, self.private, private.MASK)
        return text.strip()

    def without_secrets(self, text: str) -> str:
        return _masked(text, text, self.secrets, secrets.MASK)


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"


def _without_ours(workspace: Workspace, text: str) -> str:
    if "<recalled-reference " in text:
        for lead in ("recall", "resume"):
            text = text.replace(core.block.wording(workspace, lead), "")
    return private.without_injected(text)


def _telling_words(text: str) -> set[str]:
    words = phrases.spaced(text).split() + re.findall(r"[^\W_]+", text.lower())
    return {word for word in words if word not in STOP and (len(word) > 2 or not word.isascii() or word.isdigit())}


def _extended(fingerprints: list[str], texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*fingerprints, *map(phrases.fingerprint, texts)]))[-_MOST_MASKS:]


def _masked(original: str, searched: str, fingerprints: list[str], mask: str) -> str:
    """`searched` is `original`, or the same in lower case."""
    parts = []
    done = 0
    for start, end, _ in sorted(phrases.find(searched, fingerprints), key=lambda span: (span[0], -span[1])):
        following = searched[end : end + 1]
        goes_on = following.isascii() and following.isalnum()  # 4711 is not in 47110
        if start >= done and not goes_on:
            parts += [original[done:start], mask]
            done = end
    return "".join([*parts, original[done:]])
