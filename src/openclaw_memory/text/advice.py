"""Our advice to an agent, for a host that has neither our tools nor `/memory`, only a shell."""

import re

_COMMANDS = {
    "memory_find": "search WORDS",
    "memory_read": "read PATH",
    "memory_wiki_search": "wiki search WORDS",
    "memory_wiki_write": 'wiki write PAGE --text "TEXT"',
    "memory_log": 'log add --trigger decision --event "TEXT"',
    "memory_quiz": "quiz",
    "memory_propose": 'propose KEY VALUE --quote "THEIR WORDS"',
}
_QUOTE = r"(?s)(<recalled-reference .*?</recalled-reference>)"
# Where advice already names the shell's command, the other way before it is dropped.
_BEFORE_ITS_SHELL_FORM = (
    r"(?:`?/memory (?:(?!\. ).){1,80}?"  # `/memory diff` or
    r"|the memory_\w+ tool or )(?=`openclaw-memory )"
    r"|инструментом memory_\w+ или (?=командой `openclaw-memory )"
)
# the `memory_find` tool
_TOOL = rf"(?:the )?(?<![\w/.-])`?({'|'.join(_COMMANDS)})(?![\w/-]|\.\w)`?(?: tool)?"


def for_a_shell(text: str) -> str:
    """What is quoted from memory stays as it is."""
    parts = re.split(_QUOTE, text)
    parts[::2] = map(_reworded, parts[::2])  # every second part is a quote
    return "".join(parts)


def _reworded(text: str) -> str:
    text = re.sub(_BEFORE_ITS_SHELL_FORM, "", text)
    text = re.sub(_TOOL, lambda tool: f"`openclaw-memory {_COMMANDS[tool[1]]}`", text)
    return text.replace("инструментом `openclaw-memory ", "командой `openclaw-memory ")
