"""Programs that connect somewhere, and where."""

import os
import re

from openclaw_memory.text.addresses import parse_address

from .context import Program, Shell
from .effects import Text
from .options import Options

_SSH = "-B -b -c -D -E -e -F -I -i -J -L -l -M -m -O -o -P -p -Q -R -S -W -w"
_SENT = "-d --data --data-raw --data-binary --data-urlencode --json -F --form --post-data --body-data"
_CURL = (
    f"{_SENT} -H --header -A --user-agent -e --referer -u --user -X --request -o --output -T --upload-file -w -m -b -c "
    "-x --proxy --url --resolve --connect-to --socks5 --socks5-hostname --max-time --connect-timeout --retry --cacert "
    "--interface --post-file -K"
)
_WGET = f"{_SENT.replace('-d ', '')} --header -O --output-document -o -P -U -t -T -i --post-file"
_QUERIES = "-c --command -e --execute --eval -q --query"
_GRANTS = r"(?i)\s*(grant|change (master|replication)|(create|alter) (user|server|subscription))\b"
_HOST_KEY = (
    r"(?i)(?:^|[\s;,?&])-{0,2}[\w.-]*(?:host(?:name|addr|s)?|server|addr(?:ess)?|endpoint|proxy|target)=([^\s;&]+)"
)
_HOST_VARIABLE = r"(?i)(?!no_proxy)\w*(host|hostaddr|_addr|_url|_uri|_proxy|_server|_endpoint)"
_ENDPOINT = r"[a-z][\w+:-]*://|(\d{1,3}\.){3}\d{1,3}:\d"
_NOT_REACHED = r"(?i)no_proxy|bind|listen|origin|publish|ports?$|^[\d@*]+$"


def host_of(word: str) -> str:
    """The host in a URL, `user@host:path`, `[v6]:port` or `//host/share`."""
    place = re.split(r"[/?#\s\\]", re.sub(r"^(?:[a-zA-Z][\w+.:-]*:)?//|^\\\\", "", word.strip()))[0].rpartition("@")[2]
    if place.startswith("["):
        return place[1:].partition("]")[0].partition("%")[0]
    if place.count(":") > 1 and parse_address(bare := place.partition("%")[0]):
        return bare
    host = place.partition(":")[0].rstrip(".,").lower()
    return re.sub(r"\b0+(?=\d)", "", host) if re.fullmatch(r"[\d.]+", host) else host


def jump_hosts(options: Options) -> list[str]:
    """The hosts that ssh's options name."""
    words = [word for value in options.values("-J -W") for word in value.split(",")]
    for value in options.values("-o -e --rsh"):
        words += re.findall(r"(?i)(?:hostname|proxyjump|-J)[= ]+(\S+)", value)
        words += value.split()[1:] if value.lower().startswith("proxycommand") else []
    for value in options.values("-L -R"):
        words += re.findall(r"(\[[^]]+\]|[^:]+):\d+$", value)
    return [host_of(word) for word in words]


def guess(shell: Shell, args: list[str]) -> None:
    """For a program we do not know: an argument that is a URL, a login, a host option or an address alone."""
    for before, arg in zip(["", *args], args, strict=False):
        value = arg.partition("=")[2] if re.match(r"[\w.-]+=", arg) else arg
        if re.search(r"(?i)version|tag|release|bind|listen|advertise|mask|^-v$", before + arg[: -len(value) or None]):
            continue
        if re.match(r"--(filter|(field-)?selector)", before):
            continue
        if before.startswith("--set") or re.fullmatch(r"[\d.]+/32", value):  # a chart's value, a cloud's firewall
            shell.effects.texts.append(Text(arg, code=True, live=True))
            continue
        if re.match(r"[\w+:-]+://|[\w.:-]+@\S+$", value) or before in ("-h", "-H", "--host", "--server"):
            shell.reach(host_of(value))
        elif re.fullmatch(r"[\d.]+([:,]\S*)?|\[?[\da-fA-F:]+(\]:\d+)?", value) and not re.fullmatch(
            r"(\d\.){3}\d+", value
        ):
            shell.reach(*filter(parse_address, map(host_of, value.split(","))))
        else:
            shell.reach(*map(host_of, re.findall(_HOST_KEY, arg[:2000]) if " " not in arg else []))
    environment(shell)


def environment(shell: Shell) -> None:
    """Hosts that variables such as PGHOST and https_proxy give to a program, by their name or their value's form."""
    for key, value in shell.variables.items():
        is_an_endpoint = re.match(_ENDPOINT, value) and not re.search(_NOT_REACHED, key)
        if is_an_endpoint or re.fullmatch(_HOST_VARIABLE, key):
            shell.reach(host_of(value))


def _ssh(shell: Shell, _name: str, args: list[str], stdin: str) -> str | None:
    before = Options(args, _SSH, stop=True)
    host, after = host_of("".join(before.operands[:1])), Options(before.operands[1:], _SSH, stop=True)
    shell.reach(host, *jump_hosts(before), *jump_hosts(after))
    there = shell.child(remote=host not in ("localhost", "127.0.0.1", "::1"))
    there.cwd = os.path.expanduser("~")
    there.run(*((" ".join(after.operands), stdin) if after.operands else (stdin,)))
    return None


def _curl(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    options = Options(args, _CURL if name == "curl" else _WGET)
    urls = options.operands + options.values("--url")
    shell.reach(*map(host_of, urls + options.values("--proxy --socks5 --socks5-hostname" + " -x" * (name == "curl"))))
    for value in options.values("--resolve --connect-to"):
        shell.reach(*map(host_of, value.split(":", 2)[2:]))
    environment(shell)
    sent = options.values(_SENT)
    shell.effects.texts += [Text(stdin if text == "@-" else text) for text in sent]
    shell.touch("read", *options.values("-T --upload-file --post-file"))
    shell.touch("read", *(match[1] for text in sent if (match := re.match(r"(?:\w+=)?[@<]([^;]+)", text))))
    shell.touch("read", *(url[7:] for url in urls if url.startswith("file://")))
    shell.touch("write", *options.values("-o --output -O --output-document"))
    if name == "curl" and options.has("-O --remote-name"):
        shell.touch("write", *map(os.path.basename, urls))


def _client(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    """Every argument may be the host, except a query, a subnet and the address to listen on."""
    if name in ("nc", "ncat", "netcat") and Options(args).has("-l"):
        return
    asks = "sql" in name or name.startswith(("maria", "mongo", "clickhouse"))
    for before, arg in zip(["", *args], args, strict=False):
        arg = re.sub(r"^/v:|^\w+/\S*@", "", arg)  # xfreerdp's host option, sqlplus's login
        arg = re.sub(r"(?<=\.\d)(\d*)/32$", r"\1", arg)
        if name == "openssl" and before == "-out":
            shell.touch("write", arg)
        if arg.startswith("1.3.6.") or (name, before) in (("ping", "-I"), ("nc", "-s")):  # SNMP object, own address
            continue
        if asks and re.match(_GRANTS, arg):
            shell.effects.texts.append(Text(arg.replace(";", " "), code=True, live=True))
        if (asks and before in _QUERIES.split()) or re.fullmatch(r"[\d.:a-fA-F]+/\d{1,3}", arg):
            continue
        if (
            name in ("redis-cli", "valkey-cli")
            and before.lower() not in ("-h", "-u", "replicaof", "slaveof")
            and not arg.startswith("-h")
            and "--cluster" not in args
        ):
            continue
        words = re.findall(_HOST_KEY, arg[:2000]) or [
            re.sub(r"(?i)^(-[hHS]|--[\w-]+=|(tcp|udp|openssl)[\w-]*:(?!/))", "", arg)
        ]
        shell.reach(*(host_of(part) for word in words for part in word.split(",") if " " not in word))
        if not asks:
            shell.touch("read", arg)
    environment(shell)


def _dns(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    """Looking an address up does not connect to it; only the server that is asked counts."""
    servers = [arg for arg in args if arg.startswith("@")] if name == "dig" else Options(args, "-t").operands[1:2]
    shell.reach(*map(host_of, servers))


PROGRAMS: dict[str, Program] = {
    "ssh autossh mosh slogin rsh": _ssh,
    "curl wget": _curl,
    "dig host nslookup": _dns,
    "sftp ftp lftp telnet nc ncat netcat socat ping ping6 fping traceroute traceroute6 tracepath mtr nmap masscan "
    "ssh-copy-id ssh-keyscan sshfs psql pg_dump pg_dumpall pg_restore pg_isready pgcli mysql mysqldump mysqladmin "
    "mariadb mongo mongosh mongodump mongorestore redis-cli valkey-cli clickhouse-client sqlcmd sqlplus cqlsh influx "
    "ldapsearch smbclient mount showmount http https xh aria2c openssl iperf iperf3 snmpwalk snmpget ipmitool ansible "
    "ansible-playbook grpcurl websocat xfreerdp vncviewer ab wrk hey lynx w3m": _client,
}
