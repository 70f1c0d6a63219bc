"""Code given to an interpreter on the command line. Only plain calls with literal arguments are understood."""

import re
from functools import partial
from typing import NamedTuple

from openclaw_memory.text.addresses import find_addresses

from . import network, rewriting
from .context import Program, Shell
from .effects import Change, Op, file_text
from .options import Options

_STRING = r"""(?:'([^'\n]*)'|"([^"\n]*)")"""
# From a function's name to its first argument: "(" or "(os.path.expanduser("
_CALL = r"\s*\(?\s*(?:(?:\w+\.)*\w+\()?$"


class _Use(NamedTuple):
    """What code does to a path, known by the text just before and just after it."""

    op: Op
    before: str = ""
    after: str = ""


_REMOVES = r"\b((?:(?<!\.)|(?<=os\.)|(?<=fs\.))remove|unlink|rmtree|rename|replace|move|rm|rm_rf|rm_r|delete)(Sync)?"
_MODE = r"""\)?(\.open\(|\s*,)\s*(mode\s*=\s*)?['"]"""  # from a path to the mode that it is opened in
_USES = [
    _Use("remove", before=_REMOVES + _CALL),  # os.remove("a")
    _Use("remove", before=r"Path\($", after=r"\)\.(unlink|rename|replace)\("),  # Path("a").unlink()
    _Use("append", before=r"(?<!\[)$", after=_MODE + r"""a[b+t]*['"]"""),  # open("a", "a")
    _Use("append", before=rf"\bappendFile(Sync)?{_CALL}"),
    _Use("write", after=_MODE + r"""(w|r[bt]?\+)[b+t]*['"]|\)\.write_(text|bytes)"""),  # open("a", "w")
    _Use("write", before=rf"\b(writeFile|truncate|file_put_contents|File\.write|createWriteStream)(Sync)?{_CALL}"),
    # The second path in copy("a", "b"), and Perl's open($file, ">", "a")
    _Use("write", before=r"""\b(copy\w*|move|rename\w*|os\.replace)\([^()]*,\s*$|['"]>['"]\s*,\s*$"""),
    _Use("scan", before=rf"\b(walk|copytree|make_archive){_CALL}"),
]
_CONNECTS = r"(?i)connect|socket|request|urlopen|fetch\(|https?\.|httpx|paramiko|redis|client\(|ftp|smtp|telnet|curl"
# path = "a", const path = 'a', path = Path("a")
_CONSTANT = rf"(?m)(?:^|;)\s*(?:const |let |my )?(?P<name>\w+)\s*=\s*(?P<value>(?:[\w.]*Path\()?{_STRING}\)?)"
_RUNS = r"\b(system|popen|exec(Sync)?|run|call|check_output|check_call|Popen)\s*\(\s*\[?$"  # subprocess.run([
_REPLACES_TEXT = r"(?<!os)\.replace\($"  # text.replace(
_WRITES_TEXT = r"\.write(_text)?\(\s*f?$"  # file.write(
_HEADER = r"(?i)\bx-[\w-]+\W+$"  # "X-Forwarded-For": "
_IMPORTS_US = r"\b(import|from)\s+openclaw_memory\b"
_FOR_PEOPLE = r"\b(approve|restore|erase|uninstall)\b"
_OUR_SCRIPT = r"(openclaw-memory|openclaw_memory(/__main__\.py)?)$"
_IN_PLACE = r"^(-[0-9anplw]*)i.*"  # "-pi", "-i.bak"
_BEYOND_SED = r"[$@]\w|\\[nsRWDv]|\[\^"  # a Perl variable, or what may match a line's end
_CODE_OPTIONS = {"python": "-c", "php": "-r", "node": "-e -p --eval --print"}
_MAX_CODE = 100_000
_MAX_CONSTANTS = 20


def _read_code(shell: Shell, code: str) -> None:
    code = _with_constants_filled_in(code[:_MAX_CODE])
    _follow_strings(shell, code)
    if re.search(_CONNECTS, code):
        for address, start, end in find_addresses(code):
            before = code[max(0, start - 40) : start]
            is_a_subnet = re.match(r"/\d", code[end : end + 2]) and not before.endswith("//")
            if not is_a_subnet and not re.search(_HEADER, before):
                shell.reach(str(address))
    if re.search(_IMPORTS_US, code) and not shell.remote:  # it is judged as the command that would do the same
        command = ["core", "approve"] if re.search(_FOR_PEOPLE, code) else ["api"]
        shell.effects.programs.append(["openclaw-memory", *command])


def _with_constants_filled_in(code: str) -> str:
    for constant in list(re.finditer(_CONSTANT, code))[:_MAX_CONSTANTS]:
        use = rf"""(?<![\w.'"/]){constant["name"]}(?=[.,)])"""
        value = constant["value"].replace("\\", "/")
        code = code[: constant.end()] + re.sub(use, value, code[constant.end() :])
    return code


def _follow_strings(shell: Shell, code: str) -> None:
    """Each string may be a command, a path, or the text for the file that was last opened."""
    opened = ""
    for string in re.finditer(_STRING, code):
        word = string[1] or string[2] or ""
        before = code[max(0, string.start() - 80) : string.start()]
        after = code[string.end() : string.end() + 40]
        if re.search(_RUNS, before):
            listed = re.findall(_STRING, code[string.start() :].partition("]")[0]) if before.endswith("[") else []
            if listed:
                shell.child().call([single or double for single, double in listed])
            else:
                shell.child().run(word)
        elif not re.search(_REPLACES_TEXT, before):
            op = _op_between(before, after)
            shell.touch(op, word)
            if op in ("write", "append"):
                opened = word
            if opened and re.search(_WRITES_TEXT, before):
                shell.effects.texts.append(file_text(word.replace("\\n", "\n"), opened))


def _op_between(before: str, after: str) -> Op:
    for use in _USES:
        if re.search(use.before, before) and re.match(use.after, after):
            return use.op
    return "read"


def _interpreter(shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    if name == "python" and (command := _module_command(args)):
        return shell.call(command, stdin)
    in_place = name in ("perl", "ruby") and any(re.match(_IN_PLACE, arg) for arg in args)
    if in_place:
        args = [re.sub(_IN_PLACE, r"\1p", arg) for arg in args]
    code_options = _CODE_OPTIONS.get(name, "-e -E --eval")
    options = Options(args, f"{code_options} -m -W -X" if name == "python" else code_options, stop=True)
    code = options.values(code_options)
    words = options.operands
    if not code and words and re.search(_OUR_SCRIPT, words[0]):
        return shell.call(["openclaw-memory", *words[1:]], stdin)
    reads_stdin = not code and words[:1] in ([], ["-"])
    _read_code(shell, stdin if reads_stdin else "\n".join(code))
    change = _as_sed(code, options) if in_place and name == "perl" else None
    shell.touch("edit" if in_place else "read", *words, change=change)
    network.guess(shell, words)
    return None


def _module_command(args: list[str]) -> list[str]:
    """`python -m pip install` is `pip install`."""
    if args and re.match(r"-m\w", args[0]):
        args = ["-m", args[0].removeprefix("-m"), *args[1:]]
    if "-m" not in args[:-1] or "-c" in args[: args.index("-m")]:
        return []
    module, *rest = args[args.index("-m") + 1 :]
    return ["openclaw-memory" if module.startswith("openclaw_memory") else module, *rest]


def _as_sed(code: list[str], options: Options) -> Change | None:
    """One simple substitution in Perl reads as sed's."""
    is_a_substitution = len(code) == 1 and code[0].startswith("s")
    if not is_a_substitution or re.search(_BEYOND_SED, code[0]) or options.has("-n -0"):
        return None
    return partial(rewriting.sed, code[0], True)


PROGRAMS: dict[str, Program] = {"python node nodejs bun perl ruby php": _interpreter}
