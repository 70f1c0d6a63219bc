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
_MAX_MATCHES = 500
_ON_A_HOST = r"[^/]*:"  # "db1:/srv/app"
_SED_BACKUP_SUFFIX = r"^(-[Ernsuz]*i).+"  # "-i.bak"
_SED_WRITES = r"(?:^|[/;\d])g?w (\S+)$"  # "s/a/b/w out.txt"
_AWK_WRITES = r'print[^;{}>]*(>>?)\s*"([^"]+)"'  # print $1 > "out.txt"
_PERL_RENAMING = r"[sy](\W)(?P<old>.*?)\1"  # "s/old/new/"
_CHMOD_OPTION = r"-[RfvchHLP]+|--.*"  # "-R", but not the mode "-r"
_PATCHED_FILE = r"(?m)^(?:\+\+\+|---) (?:[ab]/)?([^\t\n]+)"  # "+++ b/notes.md"
_SQL_STRING = r"'[^']*'"
_SQL_CHANGE = r"(?i)\b(insert|update|delete|drop|replace(?!\s*\()|alter|create)\b"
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
    words = options.operands
    folders = [] if name == "rsync" else options.values("-t --target-directory")
    remote = [word for word in words if name in ("scp", "rsync") and re.match(_ON_A_HOST, word)]
    shell.reach(*map(network.host_of, remote), *network.jump_hosts(options))
    if name == "ln" and len(words) == 1:
        folders = folders or ["."]
    *sources, target = [*words, *folders[:1]] or [""]
    if (name == "rsync" and options.has("-n --dry-run")) or (name == "install" and options.has("-d")):
        return ""

    local = [word for word in sources if word not in remote]
    shell.touch("scan", *local)
    if name == "mv" or options.has("--remove-source-files"):
        shell.touch("remove", *local)
    spares_existing = name != "ln" and options.has("-n --no-clobber --ignore-existing")
    if target in remote or shell.remote or spares_existing:
        return ""

    is_a_folder = folders or target.endswith("/") or len(sources) > 1 or os.path.isdir(shell.path(target))
    deletes_extras = name == "rsync" and any(option.startswith("--del") for option, _ in options.given)
    for word in sources:
        becomes_the_target = options.has("-T --no-target-directory") or (name == "rsync" and word.endswith("/"))
        for path in _copied(shell, word, is_remote=word in remote):
            place = target
            if is_a_folder and not becomes_the_target:
                place = os.path.join(target, os.path.basename(path.rstrip("/")))
            if deletes_extras:
                shell.touch("remove", f"{place}/*")
            if name == "ln":
                _link(shell, word, place, is_symbolic=options.has("-s --symbolic"))
            else:
                shell.touch("write", place, source=None if word in remote else path)
    return ""


def _copied(shell: Shell, word: str, *, is_remote: bool) -> list[str]:
    """The paths that a source of a copy stands for."""
    if is_remote:
        return [word.rpartition(":")[2]]
    existing = list(islice(expand(shell.path(word)), _MAX_MATCHES))
    return existing or [UNKNOWN if is_vague(word) else shell.path(word)]


def _link(shell: Shell, target: str, place: str, *, is_symbolic: bool) -> None:
    shell.touch("write", place)
    start = os.path.dirname(shell.path(place)) if is_symbolic else shell.cwd
    shell.effects.links[os.path.normpath(shell.path(place))] = os.path.join(start, os.path.expanduser(target))


def _tee(shell: Shell, _name: str, args: list[str], stdin: str) -> str:
    options = Options(args)
    for word in options.operands:
        shell.write("append" if options.has("-a --append") else "write", word, stdin or UNKNOWN)
    return stdin


def _sed(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    args = [arg if arg in ("-iE", "-ir") else re.sub(_SED_BACKUP_SUFFIX, r"\1", arg) for arg in args if arg]
    options = Options(args, "-e -f --expression --file")
    scripts = options.values("-e --expression")
    words = options.operands
    if not scripts and not options.has("-f --file"):
        scripts = words[:1]
        words = words[1:]
    shell.touch("read", *words)
    for script in scripts:
        shell.touch("write", *re.findall(_SED_WRITES, script))
    if options.has("-i --in-place"):
        script = "\n".join(scripts)
        change = None
        if scripts and not options.has("-n -z -f"):
            change = partial(rewriting.sed, script, options.has("-E -r --regexp-extended"))
        shell.touch("edit", *words, change=change)
        if words:
            shell.effects.texts.append(file_text(rewriting.sed_output(script), words[0]))


def _awk(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    options = Options(args, "-F -v -f -i")
    words = options.operands if options.has("-f") else options.operands[1:]
    shell.touch("edit" if "inplace" in options.values("-i") else "read", *words)
    program = options.operands[0] if options.operands else ""
    for arrows, word in re.findall(_AWK_WRITES, program):
        shell.touch("append" if arrows == ">>" else "write", word)


def _edit(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    options = Options(args, "-s --size -r --reference" if name == "truncate" else "-c --cmd -S -u")
    if name == "truncate" and options.values("-s --size") == ["0"]:
        shell.touch("edit", *options.operands, change=lambda _old: "")
    elif not (name in ("vi", "vim", "nvim") and options.has("-R")):
        shell.touch("edit", *options.operands[2 if name == "sd" else 0 :])


def _rename(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    """Perl's `rename s/old/new/ FILES`, or util-linux's `rename old new FILES`."""
    options = Options(args)
    if not options.operands or options.has("-n"):
        return
    first, *words = options.operands
    if perl := re.match(_PERL_RENAMING, first):
        wanted = rewriting.pattern(perl["old"], extended=True)
    else:
        wanted = re.compile(re.escape(first))
        words = words[1:]
    for word in words:
        if wanted and not is_vague(word):
            paths = islice(expand(shell.path(word)), _MAX_MATCHES)
            shell.touch("remove", *(path for path in paths if wanted.search(os.path.basename(path))))


def _touch(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    setting = next((arg for arg in args if not re.fullmatch(_CHMOD_OPTION, arg)), "")
    if name == "chmod" and re.fullmatch(_UNREADABLE, setting):
        shell.touch("lock", *args)
    elif name == "chown" and _is_someone_else(setting) and not any("--reference" in arg for arg in args):
        shell.touch("lock", *args[args.index(setting) + 1 :])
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
    inputs = [arg.removeprefix("if=") for arg in args if arg.startswith("if=")]
    outputs = [arg.removeprefix("of=") for arg in args if arg.startswith("of=")]
    appends = "oflag=append" in args and "conv=notrunc" in args
    shell.touch("read", *inputs)
    shell.touch("append" if appends else "write", *outputs, source=shell.path(inputs[0]) if inputs else None)


def _compress(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    options = Options(args, "-S -o")
    keeps = not options.has("--rm") if name == "zstd" else options.has("-k -c -l -t --keep --stdout")
    shell.touch("scan" if keeps else "remove", *options.operands)


def _tar(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    if args and not args[0].startswith("-"):
        args = [f"-{args[0]}", *args[1:]]
    options = Options(args, "-f -C -T -X --file --directory --exclude --strip-components")
    inner = shell.child()
    for folder in options.values("-C --directory"):
        inner.cwd = inner.path(folder)
    if options.has("-x --extract"):
        if not options.has("-O"):
            inner.touch("write", *options.operands)
        if not options.operands and not options.has("-O -k --keep-old-files --skip-old-files --one-top-level"):
            count = options.last("--strip-components")
            stripped = int(count) if count.isdecimal() else 0
            for word in options.values("-f --file"):
                _unpack(inner, shell.path(word), options.values("--exclude"), stripped=stripped)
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
            _unpack(shell, shell.path(options.operands[0]), options.values("-x"), folder=options.last("-d"))


def _unpack(shell: Shell, archive: str, unwanted: list[str], *, folder: str = "", stripped: int = 0) -> None:
    """Writes to the present files that an archive on this disk would replace."""
    if shell.remote or is_vague(archive):
        return
    for name in archives.names(archive):
        parts = name.split("/")[stripped:]
        path = shell.path(os.path.join(folder, *parts)) if parts else ""
        if os.path.isfile(path) and not _is_excluded(parts, unwanted):
            shell.touch("write", path)


def _is_excluded(parts: list[str], patterns: list[str]) -> bool:
    """A pattern may match any stretch of a path's parts."""
    stretches = ("/".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end))
    return any(fnmatch(stretch, pattern) for stretch in stretches for pattern in patterns)


def patch(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    options = Options(args, "-p -i -d -o")
    if name == "apply_patch":
        rewriting.patch(shell.effects, "\n".join([*args, stdin]), UNKNOWN if shell.remote else shell.cwd)
    elif not options.has("--dry-run --check --stat"):
        patched = options.operands[:1] if name == "patch" else []  # `git apply` takes only patches
        patches = options.values("-i") + options.operands[len(patched) :]
        text = "\n".join([stdin, *(small_text(shell.path(word)) or "" for word in patches)])
        shell.touch("edit", *patched, *re.findall(_PATCHED_FILE, text))


def _sqlite(shell: Shell, _name: str, args: list[str], stdin: str) -> None:
    path, *statements = Options(args, "-cmd -separator").operands or [""]
    sql = re.sub(_SQL_STRING, "", " ".join([*statements, stdin]))
    shell.touch("edit" if re.search(_SQL_CHANGE, sql) else "read", path)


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
