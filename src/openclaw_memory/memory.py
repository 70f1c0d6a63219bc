"""`Memory`: one workspace behind every door."""

import functools
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import msgspec

from openclaw_memory import audience, core, episodic, hookspecs
from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.agent import CONTINUES, Command, Injection, Note, Tool, Verdict
from openclaw_memory.hookspecs.search import Query
from openclaw_memory.language import tr
from openclaw_memory.plugins import loading
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.session import OPERATOR, Session
from openclaw_memory.system.shared_state import INJECTED, last_seen
from openclaw_memory.workspace import Workspace

P = ParamSpec("P")
R = TypeVar("R")
SessionLike = Session | Mapping[str, Any]

_WITHHELD = "That is private memory, and this chat is not trusted."
_HOW_TO_TRUST = "A person can add `{who}` to `{setting}` in openclaw-memory.yaml."


def _in_its_language(method: "Callable[Concatenate[Memory, P], R]") -> "Callable[Concatenate[Memory, P], R]":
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
        root = Path(workspace).expanduser().resolve()
        self.workspace = Workspace(root, _hooks(plugins), clock)
        self._seen: dict[str, float] = {}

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
        workspace, session = self.workspace, _session(session)
        self._note_plugins()
        workspace.check_database()
        audience.remember(workspace, session)
        self._note_fired("bootstrap_inject")
        pieces = core.prompt.gather(workspace, session, prompt, budget, delivered)
        result = core.prompt.assemble(pieces, budget)
        if audience.is_trusted(workspace, session):
            with suppress(StateUnavailable):
                INJECTED.set(workspace.state, {slot: len(str(text)) for slot, text in result.items()})
        return result

    @_in_its_language
    def pre_tool(self, session: SessionLike, tool: str, params: Mapping[str, Any] | None = None) -> Verdict:
        """Judge a tool call. The strictest verdict wins; a check that crashes lets the call through."""
        self._note_fired("pre_tool")
        arguments = (self.workspace, _session(session), tool, dict(params or {}))
        return _strictest(self.workspace.hooks.each(hookspecs.agent.pre_tool, *arguments))

    @_in_its_language
    def post_tool(
        self,
        session: SessionLike,
        tool: str,
        params: Mapping[str, Any] | None = None,
        result: str = "",
        failed: bool | None = None,
    ) -> Note | None:
        """See a call's result. A note, such as what worked when it last failed so, is for the model to read with it."""
        self._note_fired("post_tool")
        arguments = (self.workspace, _session(session), tool, dict(params or {}), result, failed)
        answers = self.workspace.hooks.each(hookspecs.agent.post_tool, *arguments)
        notes = [str(answer["note"]) for answer in answers if isinstance(answer, Mapping) and answer.get("note")]
        return {"note": "\n\n".join(notes)} if notes else None

    @_in_its_language
    def pre_reply(self, session: SessionLike, text: str) -> Verdict:
        self._note_fired("pre_reply")
        return _strictest(self.workspace.hooks.each(hookspecs.agent.pre_reply, self.workspace, _session(session), text))

    @_in_its_language
    def turn_end(self, session: SessionLike, reply: str | None = None) -> None:
        """Record the exchange: the last prompt, and `reply` or else the last text given to `pre_reply`."""
        self._note_fired("turn_end")
        self.workspace.hooks.each(hookspecs.agent.turn_end, self.workspace, _session(session), reply)

    @_in_its_language
    def session_end(self, session: SessionLike, reason: str | None = None, transcript: str | None = None) -> None:
        """Queue the conversation for learning. A reset also clears its state; a shutdown does not."""
        session = _session(session)
        self._note_fired("session_end")
        self.workspace.hooks.each(hookspecs.agent.session_end, self.workspace, session, reason, transcript)
        if reason not in CONTINUES:
            with suppress(StateUnavailable):
                self.workspace.state.end_conversation(session.id)

    @_in_its_language
    def search(
        self, /, query: str, session: SessionLike = OPERATOR, budget: int | None = None, **filters: Any
    ) -> dict[str, list[dict[str, Any]]]:
        """`{"hits": [...]}`, best first. Filters: `sources`, `since`, `until`, `trigger`."""
        session = _session(session)
        trusted = audience.is_trusted(self.workspace, session)
        rights = audience.rights(self.workspace, session)
        fields = {**filters, "text": query, "trusted": trusted, "hears": rights.hears, "member": bool(rights.member)}
        if budget is not None:
            fields["budget"] = budget
        answers = self.workspace.hooks.strict(hookspecs.search.search, self.workspace, query=_convert(fields, Query))
        return {"hits": [msgspec.to_builtins(hit) for hits in answers for hit in hits]}

    @_in_its_language
    def log(self, trigger: str, event: str, decision: str = "", result: str = "ok") -> None:
        """Append an entry to the episodic log."""
        episodic.log.add(self.workspace, trigger, event, decision, result)

    @_in_its_language
    def tool(self, name: str, session: SessionLike, params: Mapping[str, Any] | None = None) -> str:
        """Run one of the agent's tools and return the text for the model."""
        session = _session(session)
        tools: dict[str, Tool] = {tool.name: tool for tool in self.workspace.hooks.collect(hookspecs.agent.tools)}
        if name not in tools:
            raise Problem(f"There is no tool `{name}`; the tools are {', '.join(tools)}.")
        may_call = audience.is_known if tools[name].members else audience.is_trusted
        if tools[name].private and not may_call(self.workspace, session):
            raise Problem(f"{_WITHHELD} Ask the owner instead of guessing.")
        return tools[name].run(self.workspace, session, _convert(params or {}, tools[name].params))

    @_in_its_language
    def command(self, name: str, session: SessionLike, args: str = "") -> str:
        """Run a slash command and return the reply for the chat."""
        workspace, session = self.workspace, _session(session)
        commands: dict[str, Command] = {each.name: each for each in workspace.hooks.collect(hookspecs.agent.commands)}
        word, rest = [*args.split(None, 1), "", ""][:2]
        command = commands.get(f"{name} {word.lower() or 'status'}")
        if command is None:
            command, rest = commands.get(name), args
        if command is None:
            family = [each for each in commands.values() if each.name.startswith(f"{name} ")]
            if not family:
                raise Problem(tr("There is no command /{name}.", name=name))
            return "\n".join(f"/{each.name}: {each.description}" for each in family)
        may_run = audience.is_known if command.access == "members" else audience.is_trusted
        if command.access != "anyone" and not may_run(workspace, session):
            who, setting = (session.chat, "trusted_groups") if session.kind == "group" else (session.sender, "owners")
            raise Problem(f"{_WITHHELD} {_HOW_TO_TRUST.format(who=who or session.id, setting=setting)}")
        if command.access == "owner" and not audience.is_owner(workspace, session):
            raise Problem(f"Only an owner may do that. {_HOW_TO_TRUST.format(who=session.sender, setting='owners')}")
        return command.run(workspace, session, rest.strip())

    @_in_its_language
    def tick(self) -> list[dict[str, Any]]:
        """Run the background jobs that are due, and say what each did. A failed job is tried again next time."""
        workspace, outcomes = self.workspace, []
        self._note_plugins()
        workspace.check_database()
        with workspace.lock("tick", wait=False):
            last_seen("tick").set(workspace.state, workspace.clock())
            for job in workspace.hooks.collect(hookspecs.agent.jobs, workspace):
                now, last = workspace.clock(), workspace.state.get(f"job:{job.name}", float)
                if last is not None and 0 <= now - last < job.every:  # a clock set back makes everything due
                    continue
                try:
                    done, failure = job.run(workspace), None
                    workspace.state.set(f"job:{job.name}", now)
                except Exception as error:
                    done, failure = None, f"The job `{job.name}` failed: {describe(error)}"
                workspace.state.fault(f"job:{job.name}", failure)
                if done or failure:
                    outcomes.append({"job": job.name, "ok": not failure, "message": failure or done})
        return outcomes

    def _note_fired(self, hook: str) -> None:
        """Record, to the minute, that the host really fires a hook."""
        workspace, now = self.workspace, self.workspace.clock()
        if abs(now - self._seen.get(hook, 0)) > 60:
            with suppress(StateUnavailable):
                if abs(now - (last_seen(hook).get(workspace.state) or 0)) > 60:
                    last_seen(hook).set(workspace.state, now)
            self._seen[hook] = now
            if workspace.hooks.unloadable:
                self._note_plugins()

    def _note_plugins(self) -> None:
        self.workspace.state.fault("plugins", self.workspace.hooks.load_failure)


def _hooks(given: Iterable[object] | Hooks) -> Hooks:
    return given if isinstance(given, Hooks) else loading.load(given)


def _convert(data: object, kind: Any) -> Any:
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Problem(f"Bad parameters: {error}.") from None


def _session(session: SessionLike) -> Session:
    result: Session = session if isinstance(session, Session) else _convert(session, Session)
    return result


def _strictest(verdicts: list[Verdict]) -> Verdict:
    blocks = [verdict for verdict in verdicts if verdict["verdict"] == "block"]
    reasons = dict.fromkeys(str(each.get("reason") or "A plugin blocked this call.") for each in blocks)
    return {"verdict": "block" if blocks else "allow", "reason": "\n".join(reasons)}
