"""Whether a tool call brings in text that someone outside wrote. A tool that is not known to be local does."""

import re
from typing import Any

from openclaw_memory.core.approval import approved
from openclaw_memory.session import Session
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import parse_address
from openclaw_memory.workspace import Workspace

from .calls import SHELL_TOOLS, effects_of

_LOCAL_TOOLS = r"""(?ix)
    read | write | edit | apply_patch | grep | ls | find | glob | cron | automations | gateway | memory_\w+
    | sessions_(spawn|yield) | session_status | subagents | agents_list | tool_(search|describe) | update_plan
    | todo_?(write|read) | task(create|update|list|get|stop) | (enter|exit)planmode
    | askuserquestion | skill | toolsearch
"""
_WEB_PROGRAMS = ("curl", "wget", "http", "https", "xh", "lynx", "w3m", "links", "elinks", "aria2c")
_MAIL_AND_FORUMS = (
    "mail",
    "mailx",
    "mutt",
    "neomutt",
    "himalaya",
    "notmuch",
    "gog",
    "gh",
    "glab",
    "yt-dlp",
    "summarize",
)
_INTERPRETERS = ("python", "node", "nodejs", "bun", "perl", "ruby", "php")


def reads_outside(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> bool:
    if tool == "tool_call" and isinstance(params.get("args"), dict):  # OpenClaw's wrapper for deferred tools
        return reads_outside(workspace, session, str(params.get("id")), params["args"])
    if tool == "message":
        return params.get("action") in ("read", "search")
    if tool not in SHELL_TOOLS:
        return not re.fullmatch(_LOCAL_TOOLS, tool)
    command = str(params)
    if "://" not in command and not any(name in command for name in (*_WEB_PROGRAMS, *_MAIL_AND_FORUMS)):
        return False  # and a one-shot hook need not parse it
    effects = effects_of(workspace, session, tool, params)
    programs = {argv[0] for argv in effects.programs + effects.remote_commands}
    if programs.intersection(_MAIL_AND_FORUMS):
        return True
    if programs.intersection(_WEB_PROGRAMS) or (programs.intersection(_INTERPRETERS) and "://" in command):
        hosts = effects.hosts + effects.script_hosts
        return not hosts or not all(_is_ours(workspace, host) for host in hosts)
    return False


def _is_ours(workspace: Workspace, host: str) -> bool:
    """This machine, its own network, or a server in CORE.md."""
    address = parse_address(host)
    if host == "localhost" or (address is not None and not address.is_global):
        return True
    return bool(host) and any(literals.holds(fact.value, host) for fact in approved(workspace).facts("infrastructure"))
