"""Working out what a file will hold after an edit, a patch or a simple `sed`."""

import re
import warnings
from functools import partial

from openclaw_memory.system import files

from .effects import UNKNOWN, Effects, file_text

# One command of a script: "2,$d", "/^Port/s/22/2222/g", "$a the end"
_SED = r"""(?x)
    [\s;]*
    (?: (?P<first> \d+ | \$ | /(?:\\.|[^/\\])*/ ) (?: ,(?P<last> \d+ | \$ ) )? )? \s*  # which lines
    (?: s (?P<mark> [^\w\s] )
          (?P<old> (?:\\.|(?!(?P=mark))[^\\])* ) (?P=mark)
          (?P<new> (?:\\.|(?!(?P=mark))[^\\])* ) (?P=mark)
          (?P<flags> [gIi]* )
      | (?P<delete> d )
      | (?P<add> [aic] ) \\? \s* (?P<text> .* )
    ) [\s;]*"""
_OPERATOR_OR_ESCAPE = r"\\?[(){}|+?]|\\."
_ESCAPE = r"\\."
_CLASSES = {"[:space:]": r"\s", "[:digit:]": r"\d", "[:alpha:]": "a-zA-Z", "[:alnum:]": r"\w", "[:blank:]": r" \t"}
_ANY_CLASS = r"\[:\w+:\]"
_PATCHED_FILE = r"\n[ \t]*\*\*\* (Add|Update|Delete) File: *(.*)"  # "*** Update File: notes.md"
_MOVED_TO = r"\n\*\*\* Move to: *(.*)"
_ADDED_LINE = r"\n\+(.*)"
_MAX_CHARS = 20_000


def pattern(text: str, extended: bool, flags: int = 0) -> re.Pattern[str] | None:
    """A POSIX regular expression as Python's, or None when it does not carry over."""
    if not extended:
        text = re.sub(_OPERATOR_OR_ESCAPE, _as_extended, text)
    for name, letters in _CLASSES.items():
        text = text.replace(name, letters)
    if re.search(_ANY_CLASS, text):
        return None
    text = re.sub(_ESCAPE, lambda escape: r"\b" if escape[0] in (r"\<", r"\>") else escape[0], text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(text, flags)
    except (re.error, OverflowError):
        return None


def _as_extended(match: re.Match[str]) -> str:
    """In a basic expression a backslash makes an operator, and in an extended one it makes plain text."""
    token = match[0]
    if token[-1] not in "(){}|+?":
        return token
    return token[1] if token.startswith("\\") else f"\\{token}"


def sed(script: str, extended: bool, text: str) -> str | None:
    """Run a script of `s`, `d`, `a`, `i` and `c` commands. None for any other."""
    steps = list(re.finditer(_SED, script))
    if sum(len(step[0]) for step in steps) != len(script):
        return None
    for step in steps:
        lines = _sed_step(step, extended, text.removesuffix("\n").split("\n"))
        if lines is None:
            return None
        text = "".join(f"{line}\n" for line in lines)
    return text


def _sed_step(step: re.Match[str], extended: bool, lines: list[str]) -> list[str] | None:
    first = step["first"] or ""
    flags = (step["flags"] or "").lower()
    is_by_pattern = first.startswith("/")
    where = pattern(first[1:-1] if is_by_pattern else "", extended)
    old = pattern(step["old"] or "", extended, re.IGNORECASE if "i" in flags else 0)
    if where is None or old is None or (is_by_pattern and step["last"]):
        return None
    if UNKNOWN in where.pattern + old.pattern:
        return None

    low = 1
    high = len(lines)
    if first and not is_by_pattern:
        last = step["last"] or first
        low = len(lines) if first == "$" else int(first)
        high = len(lines) if last == "$" else int(last)

    result = []
    for number, line in enumerate(lines, 1):
        if not (low <= number <= high and where.search(line)):
            result.append(line)
        elif step["add"]:
            result += {"a": [line, step["text"]], "i": [step["text"], line], "c": [step["text"]]}[step["add"]]
        elif not step["delete"]:
            result.append(old.sub(partial(_replacement, step["new"]), line, count=0 if "g" in flags else 1))
    return result


def _replacement(new: str, match: re.Match[str]) -> str:
    return new.replace("&", match[0])


def sed_output(script: str) -> str:
    """The text that a script puts into the file."""
    return "\n".join(step["new"] or step["text"] or "" for step in re.finditer(_SED, script[:_MAX_CHARS]))


def replace(edits: list[tuple[str, str]], text: str, *, everywhere: bool = False) -> str:
    """Apply (old, new) pairs. Hosts forgive differences in spacing, so this does too."""
    for old, new in edits:
        old = files.normalise(old)
        new = files.normalise(new)
        if not old.strip():
            text += new
        elif old in text:
            text = text.replace(old, new, -1 if everywhere else 1)
        elif loose := re.search(r"\s+".join(map(re.escape, old[:_MAX_CHARS].split())), text):
            text = text[: loose.start()] + new + text[loose.end() :]
        else:
            text = f"{new}\n{text}"  # wherever it would land, it is no append
    return text


def patch(effects: Effects, text: str, cwd: str) -> None:
    """Add what a `*** Begin Patch` text does."""
    parts = re.split(_PATCHED_FILE, "\n" + files.normalise(text))
    for verb, name, body in zip(parts[1::3], map(str.strip, parts[2::3]), parts[3::3], strict=True):
        body = body.partition("\n*** End Patch")[0]
        if verb == "Delete":
            effects.touch("remove", name, cwd)
        elif verb == "Add":
            effects.write("write", name, cwd, body.replace("\n+", "\n")[1:] + "\n")
        else:
            edits = [(old, new) for old, new in map(_hunk, body.split("\n@@")) if old != new]
            effects.touch("edit", name, cwd, partial(replace, edits))
            effects.texts.append(file_text("\n".join(re.findall(_ADDED_LINE, body)), name))
            if moved := re.search(_MOVED_TO, body):
                effects.touch("remove", name, cwd)
                effects.touch("write", moved[1].strip(), cwd)


def _hunk(text: str) -> tuple[str, str]:
    """Its old text and its new one. A hunk that only adds lines puts them after its `@@` anchor."""
    header, *lines = text.split("\n")
    anchor = header.strip()
    old = "\n".join(line[1:] for line in lines if line[:1] in ("", " ", "-"))
    new = "\n".join(line[1:] for line in lines if line[:1] in ("", " ", "+"))
    if anchor and not old.strip():
        return anchor, f"{anchor}\n{new}"
    return old, new
