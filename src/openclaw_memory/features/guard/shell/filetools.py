"""Programs that write, move and delete files."""

import os
import pwd
import re
from fnmatch import fnmatch
from functools import partial
from itertools import islice

from . import archives, network, rewriting
from .context import Program, Shell
from .effects import UNKNOWN, file_text, is_vague, small_text
from .options import Options
from .paths import expand

_COPY_OPTIONS = {
    "scp": "-P -i -o -F -J -l -c -S",
    "rsync": "-e --rsh --exclude --include --filter -f --exclude-from --files-from --port --chmod --bwlimit",
    "install": "-t -m -o -g --target-directory --mode",
}
_UNREADABLE = r"\d?[0-3]\d\d|\d\d?|(.*,)?(\w*[ua]\w*)?(-\w*r\w*|=[wx]*)(,.*)?"  # 000, 200, a-r, u=
"""Modes that keep a file from its owner."""


def _remove(shell: Shell, name: str, args: list[str], _stdin: str) -> str:
    words = Options(args, "-n -s" if name == "shred" else "").operands
    if name == "rmdir":  # it takes only empty folders
        words = [word for word in words if not is_vague(word) and not next(expand(shell.path(word) + "/*"), None)]
    if name == "gio":
        words = words[1:] if words[:1] in (["trash"], ["remove"]) else []
    shell.touch("remove", *words)
    return ""


def copy(shell: Shell, name: str, args: list[str], _stdin: str) -> str:
    options = Options(args, _COPY_OPTIONS.get(name, "-t -S --target-directory --suffix"))
    words, folders = options.operands, options.values("-t --target-directory" if name != "rsync" else "")
    remote = [word for word in words if name in ("scp", "rsync") and re.match(r"[^/]*:", word)]
    shell.reach(*map(network.host_of, remote), *network.jump_hosts(options))
    if name == "ln" and len(words) == 1:
        folders = folders or ["."]
    *sources, target = [*words, *folders[:1]] or [""]
    if (name == "rsync" and options.has("-n --dry-run")) or (name == "install" and options.has("-d")):
        return ""
    shell.touch("scan", *(word for word in sources if word not in remote))
    if name == "mv" or options.has("--remove-source-files"):
        shell.touch("remove", *(word for word in sources if word not in remote))
    if target in remote or shell.remote or (name != "ln" and options.has("-n --no-clobber --ignore-existing")):
        return ""
    into = folders or target.endswith("/") or len(sources) > 1 or os.path.isdir(shell.path(target))
    for word in sources:
        whole = options.has("-T --no-target-directory") or (name == "rsync" and word.endswith("/"))
        paths = [word.rpartition(":")[2]] if word in remote else list(islice(expand(shell.path(word)), 500))
        for path in paths or [UNKNOWN if is_vague(word) else shell.path(word)]:
            place = os.path.join(target, os.path.basename(path.rstrip("/"))) if into and not whole else target
            if name == "rsync" and any(option.startswith("--del") for option, _ in options.given):
                shell.touch("remove", f"{place}/*")
            if name == "ln":
                shell.touch("write", place)
                start = os.path.dirname(shell.path(place)) if options.has("-s --symbolic") else shell.cwd
                shell.effects.links[os.path.normpath(shell.path(place))] = os.path.join(start, os.path.expanduser(word))
            else:
                shell.touch("write", place, source=None if word in remote else path)
    return ""


def _tee(shell: Shell, _name: str, args: list[str], stdin: str) -> str:
    options = Options(args)
    for word in options.operands:
        shell.write("append" if options.has("-a --append") else "write", word, stdin or UNKNOWN)
    return stdin


def _sed(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    args = [re.sub(r"^(-[Ernsuz]*i).+", r"\1", arg) if not re.fullmatch(r"-i[Er]", arg) else arg for arg in args if arg]
    options = Options(args, "-e -f --expression --file")
    scripts, words = options.values("-e --expression"), options.operands
    if not scripts and not options.has("-f --file"):
        scripts, words = words[:1], words[1:]
    shell.touch("read", *words)
    shell.touch("write", *(word for script in scripts for word in re.findall(r"(?:^|[/;\d])g?w (\S+)$", script)))
    if options.has("-i --in-place"):
        script, extended = "\n".join(scripts), options.has("-E -r --regexp-extended")
        plain = scripts and not options.has("-n -z -f")
        shell.touch("edit", *words, change=partial(rewriting.sed, script, extended) if plain else None)
        shell.effects.texts += [file_text(rewriting.sed_output(script), word) for word in words[:1]]


def _awk(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    options = Options(args, "-F -v -f -i")
    words = options.operands[not options.has("-f") :]
    shell.touch("edit" if "inplace" in options.values("-i") else "read", *words)
    for arrows, word in re.findall(r'print[^;{}>]*(>>?)\s*"([^"]+)"', " ".join(options.operands[:1])):
        shell.touch("append" if arrows == ">>" else "write", word)


def _edit(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    options = Options(args, "-s --size -r --reference" if name == "truncate" else "-c --cmd -S -u")
    if name == "truncate" and options.values("-s --size") == ["0"]:
        shell.touch("edit", *options.operands, change=lambda _old: "")
    elif not (name in ("vi", "vim", "nvim") and options.has("-R")):
        shell.touch("edit", *options.operands[2 if name == "sd" else 0 :])


def _rename(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    options = Options(args)
    if options.operands and not options.has("-n"):
        first, *rest = options.operands
        perl = re.match(r"[sy](\W)(.*?)\1", first)
        wanted = rewriting.pattern(perl[2], True) if perl else re.compile(re.escape(first))
        for word in rest[not perl :]:
            paths = [] if is_vague(word) else islice(expand(shell.path(word)), 500)
            shell.touch("remove", *(path for path in paths if wanted and wanted.search(os.path.basename(path))))


def _touch(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    modes = [arg for arg in args if not re.fullmatch(r"-[RfvchHLP]+|--.*", arg)][:1]
    if name == "chmod" and modes and re.fullmatch(_UNREADABLE, modes[0]):
        shell.touch("lock", *args)
    elif name == "chown" and modes and _is_someone_else(modes[0]) and not any("--reference" in arg for arg in args):
        shell.touch("lock", *args[args.index(modes[0]) + 1 :])
    else:
        shell.touch("mode", *(arg for arg in args if not is_vague(arg) and "*" not in arg))


def _is_someone_else(owner: str) -> bool:
    """For `USER`, `USER:GROUP` or `:GROUP`."""
    user = owner.partition(":")[0]
    if not user or is_vague(user) or user == str(os.getuid()):
        return False
    try:
        return pwd.getpwnam(user).pw_uid != os.getuid()
    except KeyError:
        return True


def _dd(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    shell.touch("read", *(arg[3:] for arg in args if arg.startswith("if=")))
    appends = "oflag=append" in args and "conv=notrunc" in args
    source = next((shell.path(arg[3:]) for arg in args if arg.startswith("if=")), None)
    shell.touch("append" if appends else "write", *(arg[3:] for arg in args if arg.startswith("of=")), source=source)


def _compress(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    options = Options(args, "-S -o")
    keeps = not options.has("--rm") if name == "zstd" else options.has("-k -c -l -t --keep --stdout")
    shell.touch("scan" if keeps else "remove", *options.operands)


def _tar(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    if args and not args[0].startswith("-"):
        args = [f"-{args[0]}", *args[1:]]
    options, inner = Options(args, "-f -C -T -X --file --directory --exclude --strip-components"), shell.child()
    for folder in options.values("-C --directory"):
        inner.cwd = inner.path(folder)
    if options.has("-x --extract"):
        inner.touch("write", *(() if options.has("-O") else options.operands))
        if not options.operands and not options.has("-O -k --keep-old-files --skip-old-files --one-top-level"):
            stripped = "".join(options.values("--strip-components")[-1:])
            for word in options.values("-f --file"):
                _unpack(inner, shell.path(word), "", int(stripped) if stripped.isdecimal() else 0, options, "--exclude")
    elif not options.has("-t --list"):
        shell.touch("write", *options.values("-f --file"))
        inner.touch("remove" if options.has("--remove-files") else "scan", *options.operands)


def _zip(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    options = Options(args, "-d -x -P")
    if name != "unzip":
        shell.touch("remove" if options.has("-m -sdel") else "scan", *options.operands[1:])
    elif not options.has("-l -p -t"):
        shell.touch("write", *(os.path.join(*options.values("-d"), word) for word in options.operands[1:]))
        if len(options.operands) == 1 and not options.has("-n -j"):
            _unpack(shell, shell.path(options.operands[0]), "".join(options.values("-d")[-1:]), 0, options, "-x")


def _unpack(shell: Shell, archive: str, folder: str, stripped: int, options: Options, excluding: str) -> None:
    """Writes to the present files that an archive on this disk would replace."""
    unwanted = options.values(excluding)
    for name in () if shell.remote or is_vague(archive) else archives.names(archive):
        parts = name.split("/")[stripped:]
        runs = ("/".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end))
        path = shell.path(os.path.join(folder, *parts)) if parts else ""
        if os.path.isfile(path) and not any(fnmatch(run, pattern) for run in runs for pattern in unwanted):
            shell.touch("write", path)


def patch(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    options = Options(args, "-p -i -d -o")
    if name == "apply_patch":
        rewriting.patch(shell.effects, "\n".join([*args, stdin]), UNKNOWN if shell.remote else shell.cwd)
    elif not options.has("--dry-run --check --stat"):
        sources = options.values("-i") + options.operands[name == "patch" :]
        text = "\n".join([stdin, *(small_text(shell.path(word)) or "" for word in sources)])
        named = re.findall(r"(?m)^(?:\+\+\+|---) (?:[ab]/)?([^\t\n]+)", text)
        shell.touch("edit", *options.operands[: name == "patch"], *named)


def _sqlite(shell: Shell, _name: str, args: list[str], stdin: str) -> None:
    path, *statements = Options(args, "-cmd -separator").operands or [""]
    sql = re.sub(r"'[^']*'", "", " ".join([*statements, stdin]))
    changes = re.search(r"(?i)\b(insert|update|delete|drop|replace(?!\s*\()|alter|create)\b", sql)
    shell.touch("edit" if changes else "read", path)


def _tree_reader(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    shell.touch("scan", *Options(args).operands)


PROGRAMS: dict[str, Program] = {
    "rm unlink shred rmdir trash trash-put srm gio rimraf": _remove,
    "cp mv install ln scp rsync ditto": copy,
    "tee sponge": _tee,
    "sed gsed": _sed,
    "awk gawk mawk": _awk,
    "truncate vi vim nvim ex ed nano emacs sudoedit dos2unix unix2dos sd": _edit,
    "rename": _rename,
    "touch chmod chown chgrp chattr setfacl": _touch,
    "dd": _dd,
    "gzip bzip2 xz zstd lzma compress": _compress,
    "tar bsdtar": _tar,
    "zip unzip 7z": _zip,
    "patch apply_patch": patch,
    "sqlite3": _sqlite,
    "diff base64 xxd od strings nl bat rev paste": _tree_reader,
}
