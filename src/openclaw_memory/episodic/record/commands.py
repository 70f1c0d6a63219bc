"""What the words of a shell command show: its program, whether it only looks, and whether it tries another again."""

import re
from itertools import dropwhile
from typing import Any

EDITED = "(edited) "
"""Starts what stands for a write to a file, among commands."""

_SHELLS = ("exec", "bash")
_EDITORS = ("write", "edit")
_LEAD = r"\w+=.*|sudo|env|time|timeout|nohup|nice|exec|-.*|\d+[smh]?"  # what may stand before the program
_LOOKING_PROGRAMS = r"""(?x)
    cd | ls | cat | head | tail | less | grep | rg | find | stat | file | wc | pwd | echo | which | type | whoami | id
    | printenv | date | uname | df | du | free | ps | pgrep | sleep | sort | cut | jq | tree | diff | true | false
    | ping | dig | ss | lsof | findmnt | journalctl | man
"""
_LOOKING_VERBS = r"status|log|logs|diff|show|get|list|ls|ps|history|describe|inspect|info|cat|--version|-V|--help"
_ASIDES = r"""(?mx)
    ^[ \t]*\#.* | \\\n | \d?>&\d | (?:\d|&)?>>?[ ]*[^\s;&|]+    # a comment, a continued line, a redirection
    | (?<!\S)\w+=(?:"[^"]*"|'[^']*')                              # a variable with spaces in its value
    | \bsudo[ ]+(?:-\w[ ]+)*?-u[ ]+\S+ | \b(?:uv|poetry|pipenv)[ ]+run\b | \bbundle[ ]+exec\b | \bnpx\b
    | (?<!\S)(?:ba|z)?sh[ ]+(?:-l?c[ ]+)?                         # what only starts another program
"""
_TEXTS = r"""(?msx)
    <<-?[ ]*['"]?(\w+).*?(?:^[ \t]*\1$|\Z) | '[^']*'? | "(?:\\.|[^"\\])*"?    # a here-document, a quoted text
"""
_WORD = r"""[^\s'"`;&|(){}<>]+"""
_SEPARATOR = r"&&|[;|\n]"
_WRITES_A_FILE = r"(?<![\d&])>\s*(?!/dev/null|&)\S"  # "> out.txt", but not "2> log", "> /dev/null" or ">&2"
_VERSIONED = r"^(python|pip)[\d.]+$"  # python3.12
_SETTING_PROGRAMS = ("export", "unset", "source", ".", "nvm")
_SCENERY = (*_SETTING_PROGRAMS, "set", "pushd", "popd", "mkdir", "tee")


def command_of(tool: str, params: dict[str, Any]) -> str:
    """Empty for a call that neither runs a command nor writes a file."""
    if tool.lower() in _SHELLS:
        return str(params.get("command") or "").strip()
    if tool.lower() in _EDITORS and (path := params.get("path") or params.get("file_path")):
        return f"{EDITED}{path}"
    return ""


def words(command: str) -> list[str]:
    return [word.removeprefix("./") for word in re.findall(_WORD, command)]


def program(command: str) -> str:
    """The first one that does something."""
    calls = _calls(command)
    acting = [call for call in calls if not _looks(call)] or [call for call in calls if call[0] != "cd"]
    return acting[0][0] if acting else ""


def programs(command: str) -> list[str]:
    """All that may have failed, in order."""
    return list(dict.fromkeys(call[0] for call in _main_calls(command))) or [program(command)]


def last_call(command: str) -> str:
    """What the command is run for, without what leads up to it or trims its output."""
    calls = _main_calls(command)
    return " ".join(calls[-1]) if calls else ""


def prepares(command: str) -> bool:
    """Whether it changes what any later command runs with."""
    return any(call[0] in _SETTING_PROGRAMS or {"install", "login"} & set(call[1:3]) for call in _calls(command))


def only_looks(command: str) -> bool:
    writes = re.search(_WRITES_A_FILE, command)
    return not writes and all(map(_looks, _calls(command)))


def likeness(failed: str, later: str) -> float:
    """How surely a later command is the failed one tried again: 0 if it is not, and 1 if it differs in no word."""
    if later.startswith(EDITED) or (only_looks(later) and not only_looks(failed)):
        return 0
    if whole := _likeness(failed, later):
        return whole
    # A chain is often tried again in part. That may leave out the call that failed, so every program must run again.
    if set(programs(failed)) <= set(programs(later)):
        return _likeness(last_call(failed), last_call(later)) / 2
    return 0


def _likeness(failed: str, later: str) -> float:
    before = _own_words(failed)
    after = _own_words(later)
    kept = [word for word in before if word in after]
    # The places of the arguments that are gone. A dropped option or another program may well be the fix.
    lost = [at for at, word in enumerate(before) if at > 0 and word not in after and not word.startswith("-")]
    old = program(failed)
    new = program(later)
    if old == new or old in after:
        one_value_changed = len(lost) == 1 and (len(kept) >= 3 or before[lost[0] - 1].startswith("-"))
        again = not lost or one_value_changed
    else:  # npm install, then pnpm install
        names_are_alike = old in new or new in old
        again = not lost and (names_are_alike or len(kept) >= 2)
    if not (again and kept):
        return 0
    return len(set(kept)) / len({*before, *after})


def _own_words(command: str) -> list[str]:
    """Without those that only set the scene: a folder, variables, `sudo`."""
    return [word for call in _calls(command) if call[0] != "cd" for word in call]


def _main_calls(command: str) -> list[list[str]]:
    plain = re.sub(_ASIDES, " ", command)
    plain = re.sub(_TEXTS, lambda text: re.sub(r"[;&|\n]", " ", text[0]), plain)  # a script's lines are no calls
    calls = [call for call in _calls(plain) if call[0] not in ("cd", *_SCENERY)]
    return [call for call in calls if not _looks(call)] or calls[:1]


def _calls(command: str) -> list[list[str]]:
    """Each program of a command with its arguments: `sudo python3 -m pip list` gives [["pip", "list"]]."""
    calls = []
    for part in re.split(_SEPARATOR, command):
        call = list(dropwhile(lambda word: re.fullmatch(_LEAD, word), words(part)))
        if call[1:2] == ["-m"] and "python" in call[0]:
            call = call[2:]
        if call:
            name = re.sub(_VERSIONED, r"\1", call[0].rpartition("/")[2])
            calls.append([name, *call[1:]])
    return calls


def _looks(call: list[str]) -> bool:
    if re.fullmatch(_LOOKING_PROGRAMS, call[0]):
        return True
    return call[0] not in ("go", "ssh") and any(re.fullmatch(_LOOKING_VERBS, word) for word in call[1:4])
