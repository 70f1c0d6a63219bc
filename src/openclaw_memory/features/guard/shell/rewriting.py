"""Working out what a file will hold after an edit, a patch or a simple `sed`."""

import re
import warnings
from functools import partial

from openclaw_memory.system import files

from .effects import UNKNOWN, Effects, file_text

_SED = (
    r"[\s;]*(?:(?P<first>\d+|\$|/(?:\\.|[^/\\])*/)(?:,(?P<last>\d+|\$))?)?\s*"
    r"(?:s(?P<mark>[^\w\s])(?P<old>(?:\\.|(?!(?P=mark))[^\\])*)(?P=mark)(?P<new>(?:\\.|(?!(?P=mark))[^\\])*)(?P=mark)"
    r"(?P<flags>[gIi]*)|(?P<delete>d)|(?P<add>[aic])\\?\s*(?P<text>.*))[\s;]*"
)


def pattern(text: str, extended: bool, flags: int = 0) -> re.Pattern[str] | None:
    """A POSIX regular expression as Python's, or None when it does not carry over."""
    if not extended:
        text = re.sub(r"\\?[(){}|+?]|\\.", lambda m: m[0] if m[0][-1] not in "(){}|+?" else _flip(m[0]), text)
    for name, letters in (("space", r"\s"), ("digit", r"\d"), ("alpha", "a-zA-Z"), ("alnum", r"\w"), ("blank", r" \t")):
        text = text.replace(f"[:{name}:]", letters)
    if re.search(r"\[:\w+:\]", text):
        return None
    text = re.sub(r"\\.", lambda match: r"\b" if match[0][1] in "<>" else match[0], text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(text, flags)
    except (re.error, OverflowError):
        return None


def _flip(token: str) -> str:
    return token[1] if len(token) == 2 else f"\\{token}"


def sed(script: str, extended: bool, text: str) -> str | None:
    """Run a script of `s`, `d`, `a`, `i` and `c` commands. None for any other."""
    steps = list(re.finditer(_SED, script))
    if sum(len(step[0]) for step in steps) != len(script):
        return None
    for step in steps:
        lines, result = text.removesuffix("\n").split("\n"), []
        first = step["first"] or "1"
        last = step["last"] or (first if step["first"] else "$")
        where = pattern(first[1:-1] if first[0] == "/" else "", extended)
        old = pattern(step["old"] or "", extended, re.I * ("i" in (step["flags"] or "").lower()))
        if where is None or old is None or (first[0] == "/" and step["last"]):
            return None
        if UNKNOWN in where.pattern + old.pattern:
            return None
        low, high = (1, len(lines)) if first[0] == "/" else (len(lines) if n == "$" else int(n) for n in (first, last))
        for number, line in enumerate(lines, 1):
            if not (low <= number <= high and where.search(line)):
                result.append(line)
            elif step["add"]:
                result += {"a": [line, step["text"]], "i": [step["text"], line], "c": [step["text"]]}[step["add"]]
            elif not step["delete"]:
                result.append(old.sub(partial(_replacement, step["new"]), line, count="g" not in step["flags"]))
        text = "".join(f"{line}\n" for line in result)
    return text


def _replacement(new: str, match: re.Match[str]) -> str:
    return new.replace("&", match[0])


def sed_output(script: str) -> str:
    """The text that a script puts into the file."""
    return "\n".join(step["new"] or step["text"] or "" for step in re.finditer(_SED, script[:20_000]))


def replace(edits: list[tuple[str, str]], text: str, *, everywhere: bool = False) -> str:
    """Apply (old, new) pairs. Hosts forgive differences in spacing, so this does too."""
    for old, new in edits:
        old, new = files.normalise(old), files.normalise(new)
        if not old.strip():
            text += new
        elif old in text:
            text = text.replace(old, new, -1 if everywhere else 1)
        elif loose := re.search(r"\s+".join(map(re.escape, old[:20_000].split())), text):
            text = text[: loose.start()] + new + text[loose.end() :]
        else:
            text = f"{new}\n{text}"  # wherever it would land, it is no append
    return text


def patch(effects: Effects, text: str, cwd: str) -> None:
    """Add what a `*** Begin Patch` text does."""
    parts = re.split(r"\n[ \t]*\*\*\* (Add|Update|Delete) File: *(.*)", "\n" + files.normalise(text))
    for verb, name, body in zip(parts[1::3], map(str.strip, parts[2::3]), parts[3::3], strict=True):
        body = body.partition("\n*** End Patch")[0]
        if verb == "Delete":
            effects.touch("remove", name, cwd)
        elif verb == "Add":
            effects.write("write", name, cwd, body.replace("\n+", "\n")[1:] + "\n")
        else:
            hunks = [_hunk(each) for each in body.split("\n@@")]
            effects.touch("edit", name, cwd, partial(replace, [each for each in hunks if each[0] != each[1]]))
            effects.texts.append(file_text("\n".join(re.findall(r"\n\+(.*)", body)), name))
            if moved := re.search(r"\n\*\*\* Move to: *(.*)", body):
                effects.touch("remove", name, cwd)
                effects.touch("write", moved[1].strip(), cwd)


def _hunk(text: str) -> tuple[str, str]:
    anchor, *lines = text.split("\n")
    old, new = ("\n".join(line[1:] for line in lines if line[:1] in ("", " ", sign)) for sign in "-+")
    return (old, new) if old.strip() or not anchor.strip() else (anchor.strip(), f"{anchor.strip()}\n{new}")
