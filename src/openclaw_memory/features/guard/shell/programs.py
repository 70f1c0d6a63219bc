"""What each program does with its arguments: wrappers, shells and programs whose output can be told."""

import os
import re
from itertools import pairwise

from . import filetools, find, git, inline, network
from .context import Program, Shell
from .effects import UNKNOWN, Text, is_vague, small_text
from .options import Options, without_first

# name: (its options that take a value, how many operands come before the command)
_WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "time": ("-f -o", 0),
    "exec": ("-a", 0),
    "sshpass": ("-p -f -d -P", 0),
    "taskset": ("", 1),
    "chrt": ("", 1),
    "systemd-run": ("-u -p -E --unit --property --on-calendar --on-active --description", 0),
    "uvx": ("--from --with -p --python --index", 0),
    "strace": ("-o -e -p -s", 0),
    **dict.fromkeys(["nohup", "setsid", "command", "builtin", "busybox", "npx", "caffeinate", "unbuffer"], ("", 0)),
    **dict.fromkeys(["proxychains", "proxychains4", "torsocks", "pkexec", "chronic", "coproc"], ("-f", 0)),
}
_RUNNERS = ("uv", "pipx", "poetry", "pdm", "hatch", "pipenv", "conda", "micromamba")
_MAX_SCRIPT_BYTES = 2**14
_MAX_SEQUENCE = 16
_MAX_XARGS_RUNS = 50
_VERSION_SUFFIX = "@|=="  # in "ruff@0.5", "ruff==0.5"
_PYTHON = r"(python|pypy)[\d.]*"  # "python3.12"
_ESCAPE = r"\\([nt0\\'])"
_ESCAPED = {"n": "\n", "t": "\t", "0": "\n"}
_SHELL_SHEBANG = r"#!.*\b(ba|z|da)?sh\b"  # "#!/usr/bin/env bash"
_SMALL_NUMBER = "[0-9]{1,9}"
_PRINTF_SLOT = r"%-?\d*[sdbq]"  # "%s", "%-10s"
_ECHO_FLAGS = r"-[neE]+"
_BEFORE_A_PATH = r"^(-[\w-]+=)?(@|file://)?"  # in "--input=@notes.md"
_PACKAGE_VERSION = r"([\w@/.-]+[@=])?[\d.]+"  # "1.2.0.14", "left-pad@1.2.0.14"
_BUCKET = r"^[\w-]+:"  # in "s3://logs", "remote:logs"
_COPYING_VERBS = ("cp", "mv", "sync", "copy", "copyto", "move", "moveto")


def run(shell: Shell, argv: list[str], stdin: str) -> str:
    """Add what one command does to the shell's effects, and return its output."""
    name = re.split(_VERSION_SUFFIX, os.path.basename(argv[0]))[0]
    args = argv[1:]
    if name in _WRAPPERS:
        return _unwrap(shell, name, args, stdin)
    if name in _RUNNERS and "run" in args[:4]:
        valued = "--from --with --spec -p --python --project --directory --extra -n"
        options = Options(args[args.index("run") + 1 :], valued, stop=True)
        command = ["python", *options.operands] if options.has("-m") else options.operands
        return shell.call(command, stdin)
    if re.fullmatch(_PYTHON, name):
        name = "python"
    if shell.remote:
        shell.effects.remote_commands.append([name, *args])
    else:
        shell.effects.programs.append([name, *args])
        if name == "openclaw-memory":
            shell.effects.own_folders.append(shell.cwd)
    if "/" in argv[0] and name not in _PROGRAMS:
        _script(shell.child(arguments=argv), argv[0], needs_shebang=True)
    output = _PROGRAMS.get(name, _other)(shell, name, args, stdin)
    return UNKNOWN if output is None else output


def contents(shell: Shell, word: str) -> str:
    """Read a file. Its text is not the agent's, so it stays unknown."""
    shell.touch("read", word)
    return UNKNOWN


def unescape(text: str) -> str:
    return re.sub(_ESCAPE, lambda match: _ESCAPED.get(match[1], match[1]), text)


def _unwrap(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    valued, skipped = _WRAPPERS[name]
    options = Options(args, valued, stop=True)
    if name == "command" and options.has("-v -V"):
        return UNKNOWN
    argv = options.operands[skipped:]
    if name not in ("command", "builtin", "time"):
        shell = shell.child()
    for folder in options.values("--chdir -D" if name == "sudo" else "--chdir -C"):
        shell.cwd = shell.path(folder)
    while argv and re.match(r"\w+=", argv[0]):
        key, _, value = argv.pop(0).partition("=")
        shell.variables[key] = value
    if name == "sudo" and options.has("-e"):
        argv.insert(0, "sudoedit")
    if not argv and options.has("-s -i"):
        argv = ["sh"]
    return shell.call(argv, stdin)


def _script(shell: Shell, word: str, *, needs_shebang: bool = False) -> None:
    """Follow a small shell script on disk."""
    shell.touch("read", word)
    if shell.remote or is_vague(word):
        return
    path = shell.path(word.replace("\0", ""))
    own = shell.effects.written.get(os.path.normpath(path))
    text = own or small_text(path, _MAX_SCRIPT_BYTES)
    if not text or (needs_shebang and not re.match(_SHELL_SHEBANG, text)):
        return
    texts_before = len(shell.effects.texts)
    was_in_script = shell.in_script
    shell.in_script = was_in_script or not own
    shell.run(text)
    shell.in_script = was_in_script
    del shell.effects.texts[texts_before:]  # what a script prints is not what the agent says


def _sh(shell: Shell, _name: str, args: list[str], stdin: str) -> str | None:
    options = Options(args, "-o -O --rcfile", stop=True)
    words = options.operands
    if options.has("-n"):
        return ""
    if options.has("-c") and words:
        return shell.child(arguments=words[1:]).run(words[0], stdin)
    if words and not options.has("-s"):
        _script(shell.child(arguments=words), words[0])
        network.guess(shell, words[1:])
        return None
    return shell.child().run(stdin)


def _su(shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    """Programs that take a command line after -c, or as their last arguments."""
    options = Options(args, "-c --command -u -w -s", stop=name == "flock" and "-c" not in args)
    if options.has("-c --command"):
        return shell.child().run(options.values("-c --command")[0], stdin)
    command = options.operands if name == "runuser" else options.operands[1:]  # after a user or a file
    return shell.call(command, stdin)


def _eval(shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    """Programs that join their arguments into a command line."""
    if name == "tmux":
        args = [arg for arg in args[1:] if arg not in ("Enter", "C-m")]
    words = Options(args, "-n -s -t -S -c --interval", stop=True).operands
    return shell.run(" ".join(words[:1] if name == "trap" else words), stdin)


def _source(shell: Shell, _name: str, args: list[str], _stdin: str) -> None:
    _script(shell, args[0] if args else "")


def _cd(shell: Shell, name: str, args: list[str], _stdin: str) -> str:
    word = (Options(args).operands or ["~"])[0]
    back = name == "popd" or word == "-"
    target = shell.variables.get("OLDPWD", UNKNOWN) if back else shell.path(word)
    shell.variables["OLDPWD"] = shell.cwd
    shell.cwd = target if is_vague(target) else os.path.normpath(target)
    return ""


def _read(shell: Shell, _name: str, args: list[str], stdin: str) -> str:
    names = Options(args, "-d -p -n -t -u").operands
    values = stdin.strip().split(maxsplit=len(names) - 1)
    shell.variables |= dict.fromkeys(names, UNKNOWN) | dict(zip(names, values, strict=False))
    return ""


def _seq(_shell: Shell, _name: str, args: list[str], _stdin: str) -> str | None:
    if len(args) not in (1, 2) or not all(re.fullmatch(_SMALL_NUMBER, arg) for arg in args):
        return None
    first = int(args[0]) if len(args) == 2 else 1
    numbers = range(first, int(args[-1]) + 1)
    return "\n".join(map(str, numbers[:_MAX_SEQUENCE]))


def _echo(_shell: Shell, name: str, args: list[str], _stdin: str) -> str:
    if name == "printf" and args:
        values = iter(args[1:])
        filled = re.sub(_PRINTF_SLOT, lambda _: next(values, ""), unescape(args[0]))
        return "\n".join([filled, *values])
    flags = args[0] if args and re.fullmatch(_ECHO_FLAGS, args[0]) else ""
    text = " ".join(args[1:] if flags else args)
    if "e" in flags:
        text = unescape(text)
    return text if "n" in flags else f"{text}\n"


def _names(shell: Shell, name: str, args: list[str], _stdin: str) -> str:
    """Programs that print a path."""
    word = (Options(args).operands or ["."])[0]
    if is_vague(word):
        return UNKNOWN if name in ("dirname", "basename") else word
    if name == "dirname":
        return os.path.dirname(word) or "."
    if name == "basename":
        return os.path.basename(word) or "."
    return word if name == "which" else os.path.normpath(shell.path(word))


def _cat(shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    """Filters that print some of their input's lines."""
    options = Options(args, "" if name == "cat" else "-n -c -k -t -o --output")
    shell.touch("write", *options.values("-o --output"))
    words = [] if name == "tr" else options.operands
    if name == "uniq":
        shell.touch("write", *words[1:2])
    return "".join(stdin if word == "-" else contents(shell, word) for word in words or ["-"])


def _xargs(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    if ":::" in args:
        separator = args.index(":::")
        stdin = "\n".join(args[separator + 1 :])
        args = args[:separator]
    options = Options(args, "-I -n -P -L -d -s -E -a -j -J", stop=True)
    argv = options.operands or ["echo"]
    mark = (options.values("-I -J") or ["{}"])[0]
    if name == "parallel" and len(argv) == 1:
        argv = argv[0].split()
    if mark and any(mark in arg for arg in argv):
        lines = stdin.strip().splitlines()[:_MAX_XARGS_RUNS] or [UNKNOWN]
        return "".join(shell.call([arg.replace(mark, line) for arg in argv]) for line in lines)
    if options.values("-n") == ["1"] and 1 < len(stdin.split()) <= _MAX_XARGS_RUNS:
        return "".join(shell.call([*argv, word]) for word in stdin.split())
    return shell.call([*argv, *(stdin.split() or [UNKNOWN])])


def _container(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """The command inside `docker exec` or `kubectl exec` reaches hosts, but not our files."""
    valued = (
        "-H --host -s --server -e --env -v --volume -u --user -w -p --name --network -n --namespace -c -f --ip --ip6 "
        "--net --restart --publish --env-file --add-host --dns --hostname --label --mount --cap-add --device --sysctl "
        "--entrypoint --workdir --platform --memory --cpus --log-driver --log-opt --context --image"
    )
    options = Options(args, valued, stop=True)
    shell.reach(*map(network.host_of, options.values("-H --host -s --server")))
    network.guess(shell, [])
    verb, *rest = without_first(options.operands, "compose") or [""]
    if verb in ("apply", "create", "replace", "patch"):
        shell.configure(stdin, *Options(rest, "-p --patch --from-literal").values("-p --patch --from-literal"))
    if verb in ("exec", "run"):
        options = Options(rest, valued, stop=True)
        inner = shell.child(remote=True)
        for assignment in options.values("-e --env"):
            key, _, value = assignment.partition("=")
            inner.variables[key] = value
        shell.configure(*options.values("-e --env --add-host --dns"))
        inner.call(rest[rest.index("--") + 1 :] if "--" in rest else options.operands[1:], stdin)
    elif verb == "cp":
        filetools.copy(shell, "scp", [word if ":" not in word else f":{word}" for word in rest], stdin)
    elif verb in ("get", "describe"):  # a node may be named after its address
        shell.reach(*map(network.host_of, Options(rest, valued).values("-s --server")))
    elif verb in ("login", "pull", "push", "swarm", "context") or name != "docker":
        network.guess(shell, rest)


def _mail(shell: Shell, _name: str, args: list[str], stdin: str) -> None:
    shell.effects.texts.append(Text("\n".join([*args, stdin])))
    shell.touch("read", *Options(args, "-a -A -s").values("-a -A"))


def _nothing(_shell: Shell, name: str, _args: list[str], _stdin: str) -> str | None:
    return {":": "", "true": "", "mktemp": f"/tmp/tmp.{UNKNOWN}\n"}.get(name)


def _local(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    """Any argument may be a file that is read, and the usual options say which ones are written."""
    own_flag = {"yq": "-i", "prettier": "-w"}.get(name)
    in_place = any(arg in ("--write", "--fix", "--in-place", "--inplace", own_flag) for arg in args)
    if in_place or (name == "mdformat" and "--check" not in args):
        shell.touch("edit", *(arg for arg in args if "*" in arg or os.path.isfile(shell.path(arg))))
    for flag, word in pairwise(args):
        if flag in ("-o", "--output") and "." in word[-9:]:  # a file's name, and not a format such as `json`
            shell.touch("write", word)
    shell.touch("read", *(re.sub(_BEFORE_A_PATH, "", arg) for arg in args if not is_vague(arg)))
    shell.touch("read", *filter(shell.effects.selection, args))


def _firewall(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """These connect to nothing, but the system acts on the addresses that they are given."""
    _local(shell, name, args, stdin)
    if "get" not in args[:3]:  # `ip route get` only asks
        shell.configure(" ".join(args))


def _configured_by_input(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    _local(shell, name, args, stdin)
    shell.configure(stdin)


def _packages(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """Four numbers are a version here, alone or after `@`; a registry's URL still counts."""
    _other(shell, name, [arg for arg in args if not re.fullmatch(_PACKAGE_VERSION, arg)], stdin)


def _bucket(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """Cloud storage tools copy and move as `scp` and `mv` do."""
    _other(shell, name, args, stdin)
    options = Options(args, "--exclude --include --profile --region --endpoint-url --acl --storage-class")
    verb, *words = without_first(options.operands, "s3") or [""]
    if verb in _COPYING_VERBS and not options.has("-n --dryrun --dry-run"):
        scp_args = [re.sub(_BUCKET, ":", word) for word in words]
        if verb in ("mv", "move", "moveto"):
            scp_args.insert(0, "--remove-source-files")
        filetools.copy(shell, "scp", scp_args, stdin)


def _other(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    _local(shell, name, args, stdin)
    if name not in ("openclaw-memory", "openclaw", "gh", "glab"):
        network.guess(shell, args)
        return
    posts = any(arg in ("add", "send", "create", "comment") for arg in args)
    shell.effects.texts.append(Text("\n".join(args) if posts else ""))
    if args[:2] in (["secret", "set"], ["variable", "set"]):
        shell.configure(" ".join(args))


_TABLE: dict[str, Program] = {
    "sh bash zsh dash ksh ash fish": _sh,
    "su runuser flock script": _su,
    "eval watch trap tmux screen": _eval,
    "source .": _source,
    "cd pushd popd": _cd,
    "read": _read,
    "seq": _seq,
    "echo printf": _echo,
    "pwd dirname basename realpath readlink which": _names,
    "cat head tail sort uniq tac tr shuf": _cat,
    "xargs parallel": _xargs,
    "docker podman nerdctl kubectl oc": _container,
    "pip pip3 pipx uv poetry pdm conda npm pnpm yarn go composer ghcup cabal stack rbenv winget": _packages,
    "aws gsutil rclone": _bucket,
    "mail mailx sendmail mutt wall logger": _mail,
    ": true false test [ stat du df tree mkdir mktemp type man sleep date export unset set exit kill": _nothing,
    "ip route iptables ip6tables nft ufw firewall-cmd fail2ban-client ipset wg nmcli": _firewall,
    "crontab nsupdate": _configured_by_input,
    # These name addresses and connect to none of them.
    "ifconfig ipcalc sipcalc whois geoiplookup "
    "arp ss netstat lsof tcpdump tshark journalctl ssh-keygen getent jq yq cut wc less more expr pgrep "
    "envsubst apt apt-get dnf yum brew dpkg rpm gem cargo dotnet nuget mvn choco "
    "pyenv asdf sdk nvm mise pytest": _local,
    **filetools.PROGRAMS,
    "git": git.git,
    **find.PROGRAMS,
    **network.PROGRAMS,
    **inline.PROGRAMS,
}
_PROGRAMS = {name: program for names, program in _TABLE.items() for name in names.split()}
