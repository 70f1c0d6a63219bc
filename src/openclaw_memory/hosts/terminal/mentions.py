"""Files that a prompt mentions with `@`. The host reads them for the model, and fires no tool's hook."""

import os
import re

from openclaw_memory.language import tr

from .calls import Call

_MENTION = r"""(?<![\w@])@(?:"([^"\n]+)"|!?(\S+))"""  # @notes.md, @!.env, @"my notes.md"
_LINES = r"(?:#L?|:)\d+(?:-L?\d+)?$"  # #L10-20, :10
_CLOSING_PUNCTUATION = r"\W+$"
_LONGEST_PATH = 4096
_READ_BYTES = 2**18


def read(call: Call, prompt: str) -> str:
    """Show each to the guard as a read. Return why the prompt must not be sent, or nothing."""
    paths = _paths(prompt, call.event.cwd or str(call.workspace.root))
    for path in paths:
        if call.memory.pre_tool(call.session, "read", {"path": path})["verdict"] == "block":
            return tr(
                "The message was not sent, since the memory guard keeps {path} from the agent and `@` would "
                "hand it over. `openclaw-memory guard blocks` says why. Send it again without that `@`.",
                path=path,
            )
    for path in filter(os.path.isfile, paths):  # an address in it now has a source
        if os.access(path, os.R_OK):
            with open(path, errors="replace", encoding="utf-8") as file:
                call.memory.post_tool(call.session, "read", {"path": path}, file.read(_READ_BYTES))
    return ""


def _paths(prompt: str, cwd: str) -> list[str]:
    """Each reading of a mention that exists: it may end in a range of lines, or in the sentence's punctuation."""
    paths = []
    for quoted, bare in re.findall(_MENTION, prompt):
        written = quoted or bare
        trimmed = re.sub(_CLOSING_PUNCTUATION, "", written[:_LONGEST_PATH])
        for name in (written, trimmed, re.sub(_LINES, "", trimmed), trimmed.partition("#")[0]):
            if name:
                paths.append(os.path.normpath(os.path.join(cwd, os.path.expanduser(name))))
    return list(filter(os.path.exists, dict.fromkeys(paths)))
