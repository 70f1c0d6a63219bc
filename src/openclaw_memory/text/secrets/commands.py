"""Secrets that a command, a call or a line of settings takes at a known position."""

import re
from collections.abc import Iterator

from . import values
from .values import Span, compiled

_VALUE = r"['\"]?([^\s'\"]{3,200})"
_OPTION = rf" -.[ ]?{_VALUE}"
_USER_OPTION = r" (?:-u|--user(?:name)?)[ =]?\w"
_PROGRAMS = {
    "-p": (
        r"\b(?:sshpass|docker login|podman login|(?:un)?zip|7za?|(?:un)?rar"
        r"|ipmitool|mongo\w*|mosquitto_\w+|sqlcmd|mysql\w*|mariadb\S*) "
    ),
    "-w": r"\b(?:ldap\w+|add-generic-password) ",
    "-a": r"\b(?:redis-cli|valkey-cli|snmp\w+) ",
    "-c": r"\bsnmp\w+ ",
    "-k": r"\bopenssl ",
}
"""The programs for which a short option gives the password."""
_LINES = {
    "htpasswd": rf"htpasswd -\w*b\w* \S+ \S+ {_VALUE}",
    "echo ": (
        r"echo (?:-\w )?['\"]?(?:[\w.-]+:([^\s'\"]{3,200})['\"]? ?\| ?(?:sudo )?chpasswd"
        r"|([^\s'\"]{3,200})['\"]? ?\| ?(?:sudo -s|.* --password-stdin))"
    ),
    "/user:": rf"/user:\S+ (?!/){_VALUE}",
    "securestring": r"securestring (?:-string )?['\"]([^'\"]{3,200})['\"]",
    "login": r"login\([^,()]{1,80}, ?['\"]([^'\"]{3,200})['\"]\)|\blogin \S+ password (\S{3,200})\s*$",
    "auth": r"auth ?=? ?\([^,()]{1,80}, ?['\"]([^'\"]{3,200})['\"]\)",
    "/p:": rf"rdp\d? .*?/p:{_VALUE}",
    "net user ": rf"net user \S+ (?!/){_VALUE} /add",
    ";p:": r"wifi:.*?;p:([^;]{3,200});",
    "@tcp(": r"\w:([^\s:@]{3,200})@tcp\(",
    "sqlplus ": r"sqlplus (?:-\w )?\w+/([^\s@]{3,200})",
    "jdbc:": r"thin:\w+/([^\s@]{3,200})@",
    ":5432:": r":5432:[\w*-]+:[\w*-]+:(\S{3,200})",
}
"""A rule is tried on the lines that hold its key."""
_GAP = r"\$[A-Za-z_]+|\$[A-Z_{(].*|[<{\[*].*|[A-Z]+(_[A-Z]+)+|(?i:pass(word)?|token|secret)|\d+:\d+"


def find(text: str, lowered: str) -> Iterator[Span]:
    for start, end in (*_after_options(text, lowered), *_in_lines(lowered)):
        if not is_gap(text[start:end]):
            yield start, end


def is_gap(value: str) -> bool:
    """Whether something else stands where the secret will go."""
    return bool(re.fullmatch(_GAP, value)) or (value[0] != "-" and values.is_placeholder(value))


def _after_options(text: str, lowered: str) -> Iterator[Span]:
    for dash in re.finditer(r"-(?<= -)[pwack]", lowered):
        at = dash.start() - 1
        option = dash[0]
        found = compiled(_OPTION).match(text, at)
        if not found or found[1].startswith("-"):
            continue
        command = re.split(r"[\n|;&`]", lowered[max(0, at - 160) : at + 1])[-1]
        program = compiled(_PROGRAMS[option]).search(command)
        if (program and _is_password_option(program[0], command, found)) or (
            not program and option == "-p" and re.search(_USER_OPTION, command) and values.look_of(found[1])
        ):
            yield found.span(1)


def _is_password_option(program: str, command: str, found: re.Match[str]) -> bool:
    if program.startswith(("mysql", "mariadb")):  # -P is the port, and after "-p " comes the database
        return found[0].startswith(" -p") and not found[0].startswith(" -p ")
    if program == "sshpass ":  # a later -p is ssh's
        return command.endswith(program)
    if program.startswith(("7z", "rar", "unrar")):
        return not found[0].startswith(" -p ")
    if program.startswith(("zip", "unzip", "ipmitool", "mosquitto", "sqlcmd")):  # -p is something else
        return found[0].startswith(" -P")
    if program.startswith("snmp"):  # -a names a hash
        return found[0].startswith((" -c ", " -A "))
    return found[0][3] == " " and found[0][:3] != " -W"


def _in_lines(lowered: str) -> Iterator[Span]:
    for cue, rule in _LINES.items():
        done = 0
        for at in values.positions(lowered, [cue]):
            if at < done:
                continue
            start = at - len(lowered[max(0, at - 200) : at].rpartition("\n")[2])
            done = at + len(lowered[at : at + 300].partition("\n")[0])
            for found in compiled(rule).finditer(lowered, start, done):
                yield found.span(found.lastindex or 0)
