"""Secrets that a command, a call or a line of settings takes at a known position."""

import re
from collections.abc import Iterator

from . import values
from .values import Span, before, compiled, line_after, line_before

_VALUE = r"['\"]?([^\s'\"]{3,200})"
_OPTION = rf" -.[ ]?{_VALUE}"  # -p VALUE, -pVALUE
_OPTION_LETTER = r"-(?<= -)[pwack]"  # one of the options in `_PROGRAMS`
_USER_OPTION = r" (?:-u|--user(?:name)?)[ =]?\w"  # -u ada, --user=ada
_COMMAND_BREAK = r"[\n|;&`]"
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
    # htpasswd -b FILE ada VALUE
    "htpasswd": rf"htpasswd -\w*b\w* \S+ \S+ {_VALUE}",
    # echo ada:VALUE | chpasswd, echo VALUE | sudo -S
    "echo ": (
        r"echo (?:-\w )?['\"]?(?:[\w.-]+:([^\s'\"]{3,200})['\"]? ?\| ?(?:sudo )?chpasswd"
        r"|([^\s'\"]{3,200})['\"]? ?\| ?(?:sudo -s|.* --password-stdin))"
    ),
    "/user:": rf"/user:\S+ (?!/){_VALUE}",  # net use Z: /user:ada VALUE
    # ConvertTo-SecureString "VALUE"
    "securestring": r"securestring (?:-string )?['\"]([^'\"]{3,200})['\"]",
    # smtp.login(user, "VALUE"); in .netrc, login ada password VALUE
    "login": r"login\([^,()]{1,80}, ?['\"]([^'\"]{3,200})['\"]\)|\blogin \S+ password (\S{3,200})\s*$",
    # auth=(user, "VALUE")
    "auth": r"auth ?=? ?\([^,()]{1,80}, ?['\"]([^'\"]{3,200})['\"]\)",
    "/p:": rf"rdp\d? .*?/p:{_VALUE}",  # xfreerdp /p:VALUE
    "net user ": rf"net user \S+ (?!/){_VALUE} /add",  # net user ada VALUE /add
    ";p:": r"wifi:.*?;p:([^;]{3,200});",  # WIFI:S:office;P:VALUE;
    "@tcp(": r"\w:([^\s:@]{3,200})@tcp\(",  # ada:VALUE@tcp(db1)
    "sqlplus ": r"sqlplus (?:-\w )?\w+/([^\s@]{3,200})",  # sqlplus ada/VALUE
    "jdbc:": r"thin:\w+/([^\s@]{3,200})@",  # jdbc:oracle:thin:ada/VALUE@db1
    ":5432:": r":5432:[\w*-]+:[\w*-]+:(\S{3,200})",  # in .pgpass, db1:5432:shop:ada:VALUE
}
"""A rule is tried on the lines that hold its key."""
_GAP = (
    r"\$[A-Za-z_]+|\$[A-Z_{(].*"  # $password, ${DB_PASS}, $(cat file)
    r"|[<{\[*].*"  # <password>, ****
    r"|[A-Z]+(_[A-Z]+)+|(?i:pass(word)?|token|secret)"  # DB_PASS, password
    r"|\d+:\d+"  # the ports of -p 8080:80
)


def find(text: str, lowered: str) -> Iterator[Span]:
    for start, end in (*_after_options(text, lowered), *_in_lines(lowered)):
        if not is_gap(text[start:end]):
            yield start, end


def is_gap(value: str) -> bool:
    """Whether something else stands where the secret will go."""
    if re.fullmatch(_GAP, value):
        return True
    return not value.startswith("-") and values.is_placeholder(value)


def _after_options(text: str, lowered: str) -> Iterator[Span]:
    for letter in re.finditer(_OPTION_LETTER, lowered):
        at = letter.start() - 1
        option = compiled(_OPTION).match(text, at)
        if not option or option[1].startswith("-"):
            continue
        command = re.split(_COMMAND_BREAK, before(lowered, at + 1, 161))[-1]
        program = compiled(_PROGRAMS[letter[0]]).search(command)
        if program:
            if _is_password_option(program[0], command, option[0]):
                yield option.span(1)
        elif letter[0] == "-p" and re.search(_USER_OPTION, command) and values.look_of(option[1]):
            yield option.span(1)  # a program that we do not know, given a user


def _is_password_option(program: str, command: str, option: str) -> bool:
    """`option` is as it was written, with the space before it and its value."""
    if program.startswith(("mysql", "mariadb")):  # -P is the port, and after "-p " comes the database
        return option.startswith(" -p") and not option.startswith(" -p ")
    if program == "sshpass ":  # a later -p is ssh's
        return command.endswith(program)
    if program.startswith(("7z", "rar", "unrar")):
        return not option.startswith(" -p ")
    if program.startswith(("zip", "unzip", "ipmitool", "mosquitto", "sqlcmd")):  # -p is something else
        return option.startswith(" -P")
    if program.startswith("snmp"):  # -a names a hash
        return option.startswith((" -c ", " -A "))
    has_a_space = option[3] == " "
    return has_a_space and not option.startswith(" -W")  # ldap's -W asks on the terminal


def _in_lines(lowered: str) -> Iterator[Span]:
    for cue, rule in _LINES.items():
        done = 0
        for at in values.positions(lowered, [cue]):
            if at < done:
                continue
            start = at - len(line_before(lowered, at, 200))
            done = at + len(line_after(lowered, at, 300))
            for match in compiled(rule).finditer(lowered, start, done):
                yield values.last_group(match)
