"""Quoting memory to the model as reference, never as an instruction."""

import re

from openclaw_memory.language import tr

from .markdown import one_line

TAG = "recalled-reference"
_OPENS_OUR_MARKUP = r"(?i)[<＜](?=\W{0,9}recalled|!--)"  # the < of </recalled-reference> or of <!--
_LONGEST_ATTRIBUTE = 200
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


def fenced(body: str, **attributes: str) -> str:
    """A quote that can neither close its fence nor forge one of our markers."""
    opening = TAG
    for name, value in attributes.items():
        escaped = one_line(value).translate(_ESCAPES)[:_LONGEST_ATTRIBUTE]
        opening += f' {name}="{escaped}"'
    if not body:
        return f"<{opening}></{TAG}>"
    safe = re.sub(_OPENS_OUR_MARKUP, "‹", body)
    return f"<{opening}>\n{safe}\n</{TAG}>"


def spoken(label: str, text: str) -> str:
    """A message after its speaker's label. Further lines are indented, so that none can pass for another's."""
    return f"{label}: " + text.replace("\n", "\n  ")


def shown_speaker(speaker: str) -> str:
    """A recorded message's stored speaker in the workspace's language."""
    if speaker == "agent":
        return tr("agent")
    if speaker == "agent, unverified":
        return tr("agent, unverified")
    who = speaker.removeprefix("user").strip()
    if who.endswith(", member"):
        return tr("user {who}, member", who=who.removesuffix(", member"))
    return tr("user {who}", who=who).rstrip()
