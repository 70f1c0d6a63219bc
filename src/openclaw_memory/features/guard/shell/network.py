"""Programs that connect somewhere, and where."""

import os
import re
from itertools import pairwise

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
_PROXIES = "--proxy --socks5 --socks5-hostname"
_QUERIES = "-c --command -e --execute --eval -q --query"
# "GRANT ALL ON app.* TO 'app'@'192.0.2.7'"
_GRANTS = r"(?i)\s*(grant|change (master|replication)|(create|alter) (user|server|subscription))\b"
# "host=db1", "--api-endpoint=192.0.2.7"
_HOST_KEY = (
    r"(?i)(?:^|[\s;,?&])-{0,2}[\w.-]*(?:host(?:name|addr|s)?|server|addr(?:ess)?|endpoint|proxy|target)=([^\s;&]+)"
)
# "PGHOST", "https_proxy"
_HOST_VARIABLE = r"(?i)(?!no_proxy)\w*(host|hostaddr|_addr|_url|_uri|_proxy|_server|_endpoint)"
# "redis://cache", "192.0.2.7:6379"
_ENDPOINT = r"[a-z][\w+:-]*://|(\d{1,3}\.){3}\d{1,3}:\d"
# Variables whose address is no destination: "LISTEN_ON", "CORS_ORIGIN", "$1"
_NOT_REACHED = r"(?i)no_proxy|bind|listen|origin|publish|ports?$|^[\d@*]+$"
_SCHEME = r"^(?:[a-zA-Z][\w+.:-]*:)?//|^\\\\"  # "https://", "jdbc:mysql://", or the start of a share's name
_END_OF_HOST = r"[/?#\s\\]"
_NUMERIC = r"[\d.]+"
_LEADING_ZEROS = r"\b0+(?=\d)"  # in "192.000.002.007"
_JUMP_SETTING = r"(?i)(?:hostname|proxyjump|-J)[= ]+(\S+)"  # "ProxyJump=bastion"
_FORWARDED_TO = r"(\[[^]]+\]|[^:]+):\d+$"  # "db1" in "5432:db1:5432"
_ASSIGNMENT = r"[\w.-]+="  # "--url=", "image.tag="
_NO_DESTINATION = r"(?i)version|tag|release|bind|listen|advertise|mask|^-v$"  # "--bind", "--app-version"
_FILTER = r"--(filter|(field-)?selector)"
_ONE_HOST_SUBNET = r"[\d.]+/32"  # "192.0.2.7/32"
_URL_OR_LOGIN = r"[\w+:-]+://|[\w.:-]+@\S+$"  # "amqp://queue", "root@db1"
_BARE_ADDRESSES = r"[\d.]+([:,]\S*)?|\[?[\da-fA-F:]+(\]:\d+)?"  # "192.0.2.7:80,192.0.2.8", "[2001:db8::7]:80"
_VERSION = r"(\d\.){3}\d+"  # "1.2.0.14"
_SENT_FILE = r"(?:\w+=)?[@<]([^;]+)"  # "@notes.md", "file=@notes.md;type=text/plain"
_BEFORE_A_HOST = r"^/v:|^\w+/\S*@"  # xfreerdp's "/v:", sqlplus's "user/password@"
_MASK_OF_ONE_HOST = r"(?<=\.\d)(\d*)/32$"
_SUBNET = r"[\d.:a-fA-F]+/\d{1,3}"  # "192.0.2.0/24"
_HOST_PREFIX = r"(?i)^(-[hHS]|--[\w-]+=|(tcp|udp|openssl)[\w-]*:(?!/))"  # in "-hdb1", "--uri=db1", "TCP4:db1:80"
_MAX_ARGUMENT = 2000


def host_of(word: str) -> str:
    """The host in a URL, `user@host:path`, `[v6]:port` or `//host/share`."""
    authority = re.split(_END_OF_HOST, re.sub(_SCHEME, "", word.strip()))[0]
    place = authority.rpartition("@")[2]
    if place.startswith("["):
        return place[1:].partition("]")[0].partition("%")[0]
    without_zone = place.partition("%")[0]
    if place.count(":") > 1 and parse_address(without_zone):
        return without_zone
    host = place.partition(":")[0].rstrip(".,").lower()
    return re.sub(_LEADING_ZEROS, "", host) if re.fullmatch(_NUMERIC, host) else host


def jump_hosts(options: Options) -> list[str]:
    """The hosts that ssh's options name."""
    words = [word for value in options.values("-J -W") for word in value.split(",")]
    for value in options.values("-o -e --rsh"):
        words += re.findall(_JUMP_SETTING, value)
        if value.lower().startswith("proxycommand"):
            words += value.split()[1:]
    for value in options.values("-L -R"):
        words += re.findall(_FORWARDED_TO, value)
    return [host_of(word) for word in words]


def guess(shell: Shell, args: list[str]) -> None:
    """For a program we do not know: an argument that is a URL, a login, a host option or an address alone."""
    for before, arg in pairwise(["", *args]):
        value = arg.partition("=")[2] if re.match(_ASSIGNMENT, arg) else arg
        option = before + arg.removesuffix(value)
        if re.search(_NO_DESTINATION, option) or re.match(_FILTER, before):
            continue
        if before.startswith("--set") or re.fullmatch(_ONE_HOST_SUBNET, value):  # a chart's value, a cloud's firewall
            shell.configure(arg)
        elif re.match(_URL_OR_LOGIN, value) or before in ("-h", "-H", "--host", "--server"):
            shell.reach(host_of(value))
        elif re.fullmatch(_BARE_ADDRESSES, value) and not re.fullmatch(_VERSION, value):
            shell.reach(*filter(parse_address, map(host_of, value.split(","))))
        elif " " not in arg:
            shell.reach(*map(host_of, re.findall(_HOST_KEY, arg[:_MAX_ARGUMENT])))
    environment(shell)


def environment(shell: Shell) -> None:
    """Hosts that variables such as PGHOST and https_proxy give to a program, by their name or their value's form."""
    for key, value in shell.variables.items():
        is_an_endpoint = re.match(_ENDPOINT, value) and not re.search(_NOT_REACHED, key)
        if is_an_endpoint or re.fullmatch(_HOST_VARIABLE, key):
            shell.reach(host_of(value))


def _ssh(shell: Shell, _name: str, args: list[str], stdin: str) -> str | None:
    before = Options(args, _SSH, stop=True)
    host = host_of(before.operands[0]) if before.operands else ""
    after = Options(before.operands[1:], _SSH, stop=True)
    shell.reach(host, *jump_hosts(before), *jump_hosts(after))
    there = shell.child(remote=host not in ("localhost", "127.0.0.1", "::1"))
    there.cwd = os.path.expanduser("~")
    if after.operands:
        there.run(" ".join(after.operands), stdin)
    else:
        there.run(stdin)
    return None


def _curl(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    options = Options(args, _CURL if name == "curl" else _WGET)
    urls = options.operands + options.values("--url")
    proxies = options.values(f"{_PROXIES} -x" if name == "curl" else _PROXIES)
    shell.reach(*map(host_of, urls + proxies))
    for value in options.values("--resolve --connect-to"):
        shell.reach(*map(host_of, value.split(":", 2)[2:]))
    environment(shell)
    sent = options.values(_SENT)
    shell.effects.texts += [Text(stdin if text == "@-" else text) for text in sent]
    shell.touch("read", *options.values("-T --upload-file --post-file"))
    for text in sent:
        if file := re.match(_SENT_FILE, text):
            shell.touch("read", file[1])
    shell.touch("read", *(url.removeprefix("file://") for url in urls if url.startswith("file://")))
    shell.touch("write", *options.values("-o --output -O --output-document"))
    if name == "curl" and options.has("-O --remote-name"):
        shell.touch("write", *map(os.path.basename, urls))


def _client(shell: Shell, name: str, args: list[str], _stdin: str) -> None:
    """Every argument may be the host, except a query, a subnet and the address to listen on."""
    if name in ("nc", "ncat", "netcat") and Options(args).has("-l"):
        return
    is_a_database = "sql" in name or name.startswith(("maria", "mongo", "clickhouse"))
    takes_keys = name in ("redis-cli", "valkey-cli") and "--cluster" not in args
    for before, arg in pairwise(["", *args]):
        arg = re.sub(_BEFORE_A_HOST, "", arg)
        arg = re.sub(_MASK_OF_ONE_HOST, r"\1", arg)
        if name == "openssl" and before == "-out":
            shell.touch("write", arg)
        is_an_snmp_object = arg.startswith("1.3.6.")
        is_own_address = (name, before) in (("ping", "-I"), ("nc", "-s"))
        if is_an_snmp_object or is_own_address:
            continue
        if is_a_database and re.match(_GRANTS, arg):
            shell.configure(arg.replace(";", " "))
        is_a_query = is_a_database and before in _QUERIES.split()
        is_a_key = (
            takes_keys and before.lower() not in ("-h", "-u", "replicaof", "slaveof") and not arg.startswith("-h")
        )
        if is_a_query or is_a_key or re.fullmatch(_SUBNET, arg):
            continue
        for word in re.findall(_HOST_KEY, arg[:_MAX_ARGUMENT]) or [re.sub(_HOST_PREFIX, "", arg)]:
            if " " not in word:
                shell.reach(*map(host_of, word.split(",")))
        if not is_a_database:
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
