"""What each program does with its arguments: wrappers, shells and programs whose output can be told."""

import os
import re
from itertools import pairwise

from . import filetools, find, git, inline, network
from .context import Program, Shell
from .effects import UNKNOWN, Text, is_vague, small_text
from .options import Options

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


def run(shell: Shell, argv: list[str], stdin: str) -> str:
    name, args = re.split("@|==", os.path.basename(argv[0]))[0], argv[1:]
    if name in _WRAPPERS:
        return _unwrap(shell, name, args, stdin)
    if name in _RUNNERS and "run" in args[:4]:
        valued = "--from --with --spec -p --python --project --directory --extra -n"
        options = Options(args[args.index("run") + 1 :], valued, stop=True)
        return shell.call(["python"] * options.has("-m") + options.operands, stdin)
    if re.fullmatch(r"(python|pypy)[\d.]*", name):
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
    return re.sub(r"\\([nt0\\'])", lambda match: {"n": "\n", "t": "\t", "0": "\n"}.get(match[1], match[1]), text)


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
    return shell.call(argv or ["sh"] * options.has("-s -i"), stdin)


def _script(shell: Shell, word: str, *, needs_shebang: bool = False) -> None:
    """Follow a small shell script on disk."""
    shell.touch("read", word)
    if shell.remote or is_vague(word):
        return
    path = shell.path(word.replace("\0", ""))
    own = shell.effects.written.get(os.path.normpath(path))
    text = own or small_text(path, 2**14)
    if text and (not needs_shebang or re.match(r"#!.*\b(ba|z|da)?sh\b", text)):
        said, outer, shell.in_script = len(shell.effects.texts), shell.in_script, shell.in_script or not own
        shell.run(text)
        shell.in_script = outer
        del shell.effects.texts[said:]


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
    return shell.call(options.operands[name != "runuser" :], stdin)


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
    shell.variables["OLDPWD"], shell.cwd = shell.cwd, target if is_vague(target) else os.path.normpath(target)
    return ""


def _read(shell: Shell, _name: str, args: list[str], stdin: str) -> str:
    names = Options(args, "-d -p -n -t -u").operands
    values = stdin.strip().split(maxsplit=len(names) - 1)
    shell.variables |= dict.fromkeys(names, UNKNOWN) | dict(zip(names, values, strict=False))
    return ""


def _seq(_shell: Shell, _name: str, args: list[str], _stdin: str) -> str | None:
    if len(args) not in (1, 2) or not all(re.fullmatch("[0-9]{1,9}", arg) for arg in args):
        return None
    first, last = ["1", *args][-2:]
    return "\n".join(map(str, range(int(first), int(last) + 1)[:16]))


def _echo(_shell: Shell, name: str, args: list[str], _stdin: str) -> str:
    if name == "printf" and args:
        values = iter(args[1:])
        once = [re.sub(r"%-?\d*[sdbq]", lambda _: next(values, ""), unescape(args[0]))]
        return "\n".join([*once, *values])
    flags = args[0] if args and re.fullmatch(r"-[neE]+", args[0]) else ""
    text = " ".join(args[bool(flags) :])
    return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def _names(shell: Shell, name: str, args: list[str], _stdin: str) -> str:
    """Programs that print a path."""
    word = (Options(args).operands or ["."])[0]
    if name in ("dirname", "basename"):
        return UNKNOWN if is_vague(word) else (os.path.dirname if name == "dirname" else os.path.basename)(word) or "."
    return word if name == "which" or is_vague(word) else os.path.normpath(shell.path(word))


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
        args, stdin = args[: args.index(":::")], "\n".join(args[args.index(":::") + 1 :])
    options = Options(args, "-I -n -P -L -d -s -E -a -j -J", stop=True)
    argv, mark = options.operands or ["echo"], (options.values("-I -J") or ["{}"])[0]
    if name == "parallel" and len(argv) == 1:
        argv = argv[0].split()
    if mark and any(mark in arg for arg in argv):
        lines = stdin.strip().splitlines()[:50] or [UNKNOWN]
        return "".join(shell.call([arg.replace(mark, line) for arg in argv]) for line in lines)
    if options.values("-n") == ["1"] and 1 < len(stdin.split()) <= 50:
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
    verb, *rest = options.operands[options.operands[:1] == ["compose"] :] or [""]
    if verb in ("apply", "create", "replace", "patch"):
        settings = [stdin, *Options(rest, "-p --patch --from-literal").values("-p --patch --from-literal")]
        shell.effects.texts += [Text(setting, code=True, live=True) for setting in settings]
    if verb in ("exec", "run"):
        options, inner = Options(rest, valued, stop=True), shell.child(remote=True)
        inner.variables |= dict(each.partition("=")[::2] for each in options.values("-e --env"))
        settings = options.values("-e --env --add-host --dns")
        shell.effects.texts += [Text(setting, code=True, live=True) for setting in settings]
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
    in_place = {"--write", "--fix", "--in-place", "--inplace", {"yq": "-i", "prettier": "-w"}.get(name)} & set(args)
    if in_place or (name == "mdformat" and "--check" not in args):
        shell.touch("edit", *(arg for arg in args if "*" in arg or os.path.isfile(shell.path(arg))))
    shell.touch("write", *(word for flag, word in pairwise(args) if flag in ("-o", "--output") and "." in word[-9:]))
    shell.touch("read", *(re.sub(r"^(-[\w-]+=)?(@|file://)?", "", arg) for arg in args if not is_vague(arg)))
    shell.touch("read", *filter(shell.effects.selection, args))


def _firewall(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """These connect to nothing, but the system acts on the addresses that they are given."""
    _local(shell, name, args, stdin)
    if "get" not in args[:3]:  # `ip route get` only asks
        shell.effects.texts.append(Text(" ".join(args), code=True, live=True))


def _configured_by_input(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    _local(shell, name, args, stdin)
    shell.effects.texts.append(Text(stdin, code=True, live=True))


def _packages(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """Four numbers are a version here, alone or after `@`; a registry's URL still counts."""
    _other(shell, name, [arg for arg in args if not re.fullmatch(r"([\w@/.-]+[@=])?[\d.]+", arg)], stdin)


def _bucket(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """Cloud storage tools copy and move as `scp` and `mv` do."""
    _other(shell, name, args, stdin)
    options = Options(args, "--exclude --include --profile --region --endpoint-url --acl --storage-class")
    verb, *words = options.operands[options.operands[:1] == ["s3"] :] or [""]
    if re.fullmatch(r"cp|mv|sync|(copy|move)(to)?", verb) and not options.has("-n --dryrun --dry-run"):
        moves = ["--remove-source-files"] * verb.startswith("m")
        filetools.copy(shell, "scp", [*moves, *(re.sub(r"^[\w-]+:", ":", word) for word in words)], stdin)


def _other(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    _local(shell, name, args, stdin)
    if name in ("openclaw-memory", "openclaw", "gh", "glab"):
        shell.effects.texts.append(Text("\n".join(args) if {"add", "send", "create", "comment"} & set(args) else ""))
        if args[:2] in (["secret", "set"], ["variable", "set"]):
            shell.effects.texts.append(Text(" ".join(args), code=True, live=True))
    else:
        network.guess(shell, args)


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
