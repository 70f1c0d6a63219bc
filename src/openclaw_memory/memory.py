"""`Memory`: the Python API. Every door (the command line, `serve`, `hook`, MCP) ends in one of its methods.

In a turn a host calls `bootstrap_inject`, then `pre_tool` and `post_tool` around each tool call, then `pre_reply` and
`turn_end`. Each method asks the plugins through the hook of the same name in `hookspecs/agent.py`, and merges their
answers. The work itself is in the plugins.

`serve` and `hook` offer these under the same names, but a tool is `tool.NAME` and a command is `command.NAME`.
"""

import functools
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import msgspec

from openclaw_memory import audience, core, episodic, hookspecs
from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.agent import CONTINUES, Command, Injection, Job, Note, Tool, Verdict
from openclaw_memory.hookspecs.search import Query
from openclaw_memory.language import tr
from openclaw_memory.plugins import loading
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.session import OPERATOR, Session
from openclaw_memory.system import config
from openclaw_memory.system.shared_state import INJECTED, last_seen
from openclaw_memory.workspace import Workspace

P = ParamSpec("P")
R = TypeVar("R")
SessionLike = Session | Mapping[str, Any]

_NOTE_HOOKS_EVERY = 60
"""Seconds between two notes that a hook was called, so that a busy turn writes nothing."""


def _in_its_language(method: "Callable[Concatenate[Memory, P], R]") -> "Callable[Concatenate[Memory, P], R]":
    """Make a method's messages come in the workspace's language."""

    @functools.wraps(method)
    def speaking(memory: "Memory", /, *args: P.args, **kwargs: P.kwargs) -> R:
        with memory.workspace.speaking():
            return method(memory, *args, **kwargs)

    return speaking


class Memory:
    """An agent's memory. The hook methods never raise for a broken plugin or file: they record a fault."""

    def __init__(
        self,
        workspace: str | os.PathLike[str],
        *,
        plugins: Iterable[object] | Hooks = (),
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`plugins` are modules or objects to add to the installed ones; or `Hooks` that are already loaded."""
        root = Path(workspace).expanduser().resolve()
        hooks = plugins if isinstance(plugins, Hooks) else loading.load(plugins)
        self.workspace = Workspace(root, hooks, clock)
        self._hook_noted_at: dict[str, float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.workspace.close()

    @_in_its_language
    def bootstrap_inject(
        self, session: SessionLike, prompt: str = "", budget: int | None = None, delivered: Iterable[str] = ()
    ) -> Injection:
        """The text to add to a turn: `system` is stable between turns, `turn` is for this prompt."""
        workspace = self.workspace
        session = _session(session)
        self._report_unloadable_plugins()
        workspace.check_database()
        audience.remember(workspace, session)
        self._note_called("bootstrap_inject")
        pieces = core.prompt.gather(workspace, session, prompt, budget, delivered)
        injection = core.prompt.assemble(pieces, budget)
        if audience.is_trusted(workspace, session):
            sizes = {"system": len(injection["system"]), "turn": len(injection["turn"])}
            with suppress(StateUnavailable):
                INJECTED.set(workspace.state, sizes)
        return injection

    @_in_its_language
    def pre_tool(self, session: SessionLike, tool: str, params: Mapping[str, Any] | None = None) -> Verdict:
        """Judge a tool call. The strictest verdict wins; a check that crashes lets the call through."""
        workspace = self.workspace
        self._note_called("pre_tool")
        params = dict(params or {})
        verdicts = workspace.hooks.each(hookspecs.agent.pre_tool, workspace, _session(session), tool, params)
        return _strictest(verdicts)

    @_in_its_language
    def post_tool(
        self,
        session: SessionLike,
        tool: str,
        params: Mapping[str, Any] | None = None,
        result: str = "",
        failed: bool | None = None,
    ) -> Note | None:
        """See a call's result. The model is to read the note with it: for one, what mended this error last time."""
        workspace = self.workspace
        self._note_called("post_tool")
        session = _session(session)
        params = dict(params or {})
        notes = []
        for answer in workspace.hooks.each(hookspecs.agent.post_tool, workspace, session, tool, params, result, failed):
            if isinstance(answer, Mapping) and answer.get("note"):
                notes.append(str(answer["note"]))
        return {"note": "\n\n".join(notes)} if notes else None

    @_in_its_language
    def pre_reply(self, session: SessionLike, text: str) -> Verdict:
        """Judge a reply before it is sent, as `pre_tool` judges a call."""
        workspace = self.workspace
        self._note_called("pre_reply")
        verdicts = workspace.hooks.each(hookspecs.agent.pre_reply, workspace, _session(session), text)
        return _strictest(verdicts)

    @_in_its_language
    def turn_end(self, session: SessionLike, reply: str | None = None) -> None:
        """Record the exchange: the last prompt, and `reply` or else the last text given to `pre_reply`."""
        workspace = self.workspace
        self._note_called("turn_end")
        workspace.hooks.each(hookspecs.agent.turn_end, workspace, _session(session), reply)

    @_in_its_language
    def session_end(self, session: SessionLike, reason: str | None = None, transcript: str | None = None) -> None:
        """Queue the conversation for learning. A reset also clears its state; a shutdown does not."""
        workspace = self.workspace
        session = _session(session)
        self._note_called("session_end")
        workspace.hooks.each(hookspecs.agent.session_end, workspace, session, reason, transcript)
        if reason not in CONTINUES:
            with suppress(StateUnavailable):
                workspace.state.end_conversation(session.id)

    @_in_its_language
    def search(
        self, /, query: str, session: SessionLike = OPERATOR, budget: int | None = None, **filters: Any
    ) -> dict[str, list[dict[str, Any]]]:
        """`{"hits": [...]}`, best first. Filters: `sources`, `since`, `until`, `trigger`."""
        workspace = self.workspace
        session = _session(session)
        rights = audience.rights(workspace, session)
        fields = {
            **filters,  # first, so that no filter can widen what the session may see
            "text": query,
            "trusted": audience.is_trusted(workspace, session),
            "hears": rights.hears,
            "member": bool(rights.member),
        }
        if budget is not None:
            fields["budget"] = budget
        answers = workspace.hooks.strict(hookspecs.search.search, workspace, query=_convert(fields, Query))
        return {"hits": [msgspec.to_builtins(hit) for hits in answers for hit in hits]}

    @_in_its_language
    def log(self, trigger: str, event: str, decision: str = "", result: str = "ok") -> None:
        """Append an entry to the episodic log."""
        episodic.log.add(self.workspace, trigger, event, decision, result)

    @_in_its_language
    def tool(self, name: str, session: SessionLike, params: Mapping[str, Any] | None = None) -> str:
        """Run one of the agent's tools and return the text for the model."""
        workspace = self.workspace
        session = _session(session)
        tools = {tool.name: tool for tool in workspace.hooks.collect(hookspecs.agent.tools)}
        if name not in tools:
            raise Problem(tr("There is no tool `{name}`; the tools are {tools}.", name=name, tools=", ".join(tools)))
        tool = tools[name]
        _require_tool_access(workspace, session, tool)
        with _os_errors_as_problems():
            return tool.run(workspace, session, _convert(params or {}, tool.params))

    @_in_its_language
    def command(self, name: str, session: SessionLike, args: str = "") -> str:
        """Run a slash command and return the reply for the chat. A bare `/memory` is `/memory status`."""
        workspace = self.workspace
        session = _session(session)
        commands = {command.name: command for command in workspace.hooks.collect(hookspecs.agent.commands)}
        args = args.strip()
        first_word = args.split()[0] if args else ""
        subcommand = f"{name} {first_word.lower() or 'status'}"
        if subcommand in commands:
            command = commands[subcommand]
            args = args.removeprefix(first_word).strip()
        elif name in commands:
            command = commands[name]
        else:
            return _list_subcommands(name, commands.values())
        _require_command_access(workspace, session, command)
        with _os_errors_as_problems():
            return command.run(workspace, session, args)

    @_in_its_language
    def tick(self) -> list[dict[str, Any]]:
        """Run the background jobs that are due, and say what each did. A failed job is tried again next time."""
        workspace = self.workspace
        self._report_unloadable_plugins()
        workspace.check_database()
        outcomes = []
        with workspace.lock("tick", wait=False):
            last_seen("tick").set(workspace.state, workspace.clock())
            for job in workspace.hooks.collect(hookspecs.agent.jobs, workspace):
                outcome = _run_if_due(workspace, job)
                if outcome:
                    outcomes.append(outcome)
        return outcomes

    def _note_called(self, hook: str) -> None:
        """Record, to the minute, that the host really calls a hook. `preflight` reads it."""
        workspace = self.workspace
        now = workspace.clock()
        if abs(now - self._hook_noted_at.get(hook, 0)) <= _NOTE_HOOKS_EVERY:
            return
        with suppress(StateUnavailable):
            stored_at = last_seen(hook).get(workspace.state) or 0  # perhaps by another process
            if abs(now - stored_at) > _NOTE_HOOKS_EVERY:
                last_seen(hook).set(workspace.state, now)
        self._hook_noted_at[hook] = now
        if workspace.hooks.load_failure:
            self._report_unloadable_plugins()

    def _report_unloadable_plugins(self) -> None:
        self.workspace.state.fault("plugins", self.workspace.hooks.load_failure)


def _run_if_due(workspace: Workspace, job: Job) -> dict[str, Any] | None:
    """The job's outcome, if it ran and has something to say."""
    key = f"job:{job.name}"
    now = workspace.clock()
    last_run = workspace.state.get(key, float)
    if last_run is not None and 0 <= now - last_run < job.every:  # a clock set back makes everything due
        return None
    try:
        message = job.run(workspace)
        workspace.state.set(key, now)
    except Exception as error:
        failure = tr("The job `{name}` failed: {cause}", name=job.name, cause=describe(error))
        workspace.state.fault(key, failure)
        return {"job": job.name, "ok": False, "message": failure}
    workspace.state.fault(key, None)
    return {"job": job.name, "ok": True, "message": message} if message else None


@contextmanager
def _os_errors_as_problems() -> Iterator[None]:
    """Word them here, where the workspace's language is known: the door that shows them does not know it."""
    try:
        yield
    except OSError as error:
        raise Problem(describe(error)) from error


def _require_tool_access(workspace: Workspace, session: Session, tool: Tool) -> None:
    may_call = audience.is_known if tool.members else audience.is_trusted
    if tool.private and not may_call(workspace, session):
        raise Problem(tr("That is private memory, and this chat is not trusted. Ask the owner instead of guessing."))


def _require_command_access(workspace: Workspace, session: Session, command: Command) -> None:
    may_run = audience.is_known if command.access == "members" else audience.is_trusted
    if command.access != "anyone" and not may_run(workspace, session):
        refusal = tr("That is private memory, and this chat is not trusted.")
        if session.kind == "group":
            advice = _how_to_trust(session.chat or session.id, "trusted_groups")
        else:
            advice = _how_to_trust(session.sender or session.id, "owners")
        raise Problem(f"{refusal} {advice}")
    if command.access == "owner" and not audience.is_owner(workspace, session):
        refusal = tr("Only an owner may do that.")
        raise Problem(f"{refusal} {_how_to_trust(session.sender, 'owners')}")


def _how_to_trust(who: str | int | None, setting: str) -> str:
    return tr("A person can add `{who}` to `{setting}` in openclaw-memory.yaml.", who=who, setting=setting)


def _list_subcommands(name: str, commands: Iterable[Command]) -> str:
    subcommands = [command for command in commands if command.name.startswith(f"{name} ")]
    if not subcommands:
        raise Problem(tr("There is no command /{name}.", name=name))
    return "\n".join(f"/{command.name}: {command.description}" for command in subcommands)


def _convert(data: object, kind: type[R]) -> R:
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Problem(tr("Bad parameters: {cause}.", cause=config.explain_invalid(str(error)))) from None


def _session(session: SessionLike) -> Session:
    return session if isinstance(session, Session) else _convert(session, Session)


def _strictest(verdicts: list[Verdict]) -> Verdict:
    """A block with each distinct reason, if any plugin blocks."""
    reasons = []
    for verdict in verdicts:
        if verdict["verdict"] == "block":
            reason = str(verdict.get("reason") or tr("A plugin blocked this call."))
            if reason not in reasons:
                reasons.append(reason)
    return {"verdict": "block" if reasons else "allow", "reason": "\n".join(reasons)}
