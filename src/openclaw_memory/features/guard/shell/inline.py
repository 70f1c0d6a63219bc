"""Code given to an interpreter on the command line. Only plain calls with literal arguments are understood."""

import re
from functools import partial

from openclaw_memory.text.addresses import find_addresses

from . import network, rewriting
from .context import Program, Shell
from .effects import Op, file_text
from .options import Options

_STRING = r"""(?:'([^'\n]*)'|"([^"\n]*)")"""
_CALL = r"\s*\(?\s*(?:(?:\w+\.)*\w+\()?$"
# (the operation, what comes just before the path, or just after it)
_USES: list[tuple[Op, str, str]] = [
    (
        "remove",
        rf"\b((?:(?<!\.)|(?<=os\.)|(?<=fs\.))remove|unlink|rmtree|rename|replace|move|rm|rm_rf|rm_r|delete)(Sync)?{_CALL}",
        "",
    ),
    ("remove", r"Path\($", r"\)\.(unlink|rename|replace)\("),
    ("append", r"(?<!\[)$", r"""\)?(\.open\(|\s*,)\s*(mode\s*=\s*)?['"]a[b+t]*['"]"""),
    ("append", rf"\bappendFile(Sync)?{_CALL}", ""),
    ("write", "", r"""\)?(\.open\(|\s*,)\s*(mode\s*=\s*)?['"](w|r[bt]?\+)[b+t]*['"]|\)\.write_(text|bytes)"""),
    ("write", rf"\b(writeFile|truncate|file_put_contents|File\.write|createWriteStream)(Sync)?{_CALL}", ""),
    ("write", r"""\b(copy\w*|move|rename\w*|os\.replace)\([^()]*,\s*$|['"]>['"]\s*,\s*$""", ""),
    ("scan", rf"\b(walk|copytree|make_archive){_CALL}", ""),
]
_CONNECTS = r"(?i)connect|socket|request|urlopen|fetch\(|https?\.|httpx|paramiko|redis|client\(|ftp|smtp|telnet|curl"


def read_code(shell: Shell, code: str) -> None:
    code, target = code[:100_000], ""
    for match in list(
        re.finditer(rf"(?m)(?:^|;)\s*(?:const |let |my )?(\w+)\s*=\s*((?:[\w.]*Path\()?{_STRING}\)?)", code)
    )[:20]:
        rest = re.sub(rf"""(?<![\w.'"/]){match[1]}(?=[.,)])""", match[2].replace("\\", "/"), code[match.end() :])
        code = code[: match.end()] + rest
    for match in re.finditer(_STRING, code):
        word, before = match[1] or match[2] or "", code[max(0, match.start() - 80) : match.start()]
        after = code[match.end() : match.end() + 40]
        if re.search(r"\b(system|popen|exec(Sync)?|run|call|check_output|check_call|Popen)\s*\(\s*\[?$", before):
            listed = re.findall(_STRING, code[match.start() :].partition("]")[0]) if before.endswith("[") else []
            shell.child().call([a or b for a, b in listed]) if listed else shell.child().run(word)
        elif not re.search(r"(?<!os)\.replace\($", before):
            uses = (op for op, left, right in _USES if re.search(left, before) and re.match(right, after))
            op: Op = next(uses, "read")
            shell.touch(op, word)
            target = word if op in ("write", "append") else target
            if target and re.search(r"\.write(_text)?\(\s*f?$", before):
                shell.effects.texts.append(file_text(word.replace("\\n", "\n"), target))
    if re.search(_CONNECTS, code):
        for address, start, end in find_addresses(code):
            before = code[max(0, start - 40) : start]
            subnet = re.match(r"/\d", code[end : end + 2]) and not before.endswith("//")
            if not subnet and not re.search(r"(?i)\bx-[\w-]+\W+$", before):  # nor a header's value
                shell.reach(str(address))
    if re.search(r"\b(import|from)\s+openclaw_memory\b", code) and not shell.remote:
        verb = re.search(r"\b(approve|restore|erase|uninstall)\b", code)
        shell.effects.programs.append(["openclaw-memory", *(["core", "approve"] if verb else ["api"])])


def _interpreter(shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    in_place = name in ("perl", "ruby") and any(re.match(r"-[0-9anplw]*i", arg) for arg in args)
    if in_place:
        args = [re.sub(r"^(-[0-9anplw]*)i.*", r"\1p", arg) for arg in args]
    inline = {"python": "-c", "php": "-r", "node": "-e -p --eval --print"}.get(name, "-e -E --eval")
    valued = f"{inline} -m -W -X" if name == "python" else inline
    if name == "python" and args and re.match(r"-m\w", args[0]):
        args = ["-m", args[0][2:], *args[1:]]
    if name == "python" and "-m" in args[:-1] and "-c" not in args[: args.index("-m")]:
        module, *rest = args[args.index("-m") + 1 :]
        return shell.call(["openclaw-memory" if module.startswith("openclaw_memory") else module, *rest], stdin)
    options = Options(args, valued, stop=True)
    code, words = options.values(inline), options.operands
    if not code and words and re.search(r"(openclaw-memory|openclaw_memory(/__main__\.py)?)$", words[0]):
        return shell.call(["openclaw-memory", *words[1:]], stdin)
    read_code(shell, "\n".join(code) if code or words[:1] not in ([], ["-"]) else stdin)
    # A substitution reads as sed's unless it has a variable or may match a line's end.
    plain = in_place and name == "perl" and len(code) == 1 and not re.search(r"[$@]\w|\\[nsRWDv]|\[\^", code[0])
    plain = plain and code[0].startswith("s") and not options.has("-n -0")
    shell.touch("edit" if in_place else "read", *words, change=partial(rewriting.sed, code[0], True) if plain else None)
    network.guess(shell, words)
    return None


PROGRAMS: dict[str, Program] = {"python node nodejs bun perl ruby php": _interpreter}
