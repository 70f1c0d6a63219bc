"""What a running gateway does for us: scheduled jobs, completions and messages to the owner."""

import os
from typing import Any

import msgspec

from openclaw_memory.hookspecs.hosts import HostJob
from openclaw_memory.hookspecs.learning import Completion, ModelRequest, ModelUnavailable
from openclaw_memory.hookspecs.refusals import model_failure
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.system.registry import Agent
from openclaw_memory.workspace import Workspace

from .program import HostError, OpenClaw

_JOB_FIELDS = ("name", "description", "schedule", "sessionTarget", "wakeMode", "payload", "delivery", "deleteAfterRun")
_LONGEST_JOB = 7200
"""Seconds. By default the host stops a command after ten minutes."""


class Cron:
    """One agent's jobs. The host's own belong to no agent and are not listed."""

    def __init__(self, agent: Agent) -> None:
        self._host = OpenClaw.of(agent)
        self._agent = agent.id

    def jobs(self) -> list[HostJob]:
        return [
            HostJob(_key(job), job["name"], job["enabled"], {name: job[name] for name in _JOB_FIELDS if name in job})
            for job in self._listed()
        ]

    def add(self, job: HostJob) -> None:
        """The host treats a second job with the same key as an update, so this never doubles one."""
        self._host.call("cron.add", {"name": job.name, **job.spec, "agentId": self._agent, "declarationKey": job.key})

    def remove(self, key: str) -> None:
        for job in self._listed():
            if _key(job) == key:
                self._host.call("cron.remove", {"id": job["id"]})

    def command_job(self, key: str, argv: list[str], minutes: int) -> HostJob:
        spec = {
            "schedule": {"kind": "every", "everyMs": minutes * 60_000},
            "sessionTarget": "isolated",
            "wakeMode": "now",
            "payload": {"kind": "command", "argv": argv, "timeoutSeconds": _LONGEST_JOB},
            "delivery": {"mode": "none"},
        }
        return HostJob(key, key, spec=spec)

    def _listed(self) -> list[dict[str, Any]]:
        jobs: list[dict[str, Any]] = []
        offset: int | None = 0
        while offset is not None:
            page = self._host.call("cron.list", {"includeDisabled": True, "offset": offset})
            jobs += page["jobs"]
            offset = page.get("nextOffset") if page.get("hasMore") else None
        return [job for job in jobs if (job.get("agentId") or job.get("effectiveAgentId")) == self._agent]


def _key(job: dict[str, Any]) -> str:
    return str(job.get("declarationKey") or job["name"])


def complete(workspace: Workspace, agent: Agent, request: ModelRequest) -> Completion:
    """A completion from the host's own model, through the gateway."""
    path = workspace.private_dir() / f"request-{os.getpid()}.json"
    files.write_text(path, msgspec.json.encode(request).decode())
    try:
        params = {"agentId": agent.id, "file": str(path)}
        reply = OpenClaw.of(agent).call("openclaw-memory.complete", params, request.timeout + 10)
    except HostError as error:
        raise ModelUnavailable(tr("The OpenClaw gateway cannot be reached; start it. {error}", error=error)) from None
    finally:
        path.unlink()
    if "error" in reply:
        raise model_failure(tr("The host's model failed."), str(reply["error"]))
    return msgspec.convert(reply, Completion)


def notify(workspace: Workspace, agent: Agent, text: str) -> bool:
    """Message the first owner who can answer this agent, or else the first who has a chat."""
    config = OpenClaw.of(agent).config()
    owners = [*workspace.settings.owners, *config.get("commands", {}).get("ownerAllowFrom", [])]
    people = [str(owner) for owner in owners if str(owner).partition(":")[2]]
    people.sort(key=lambda person: _route(config, agent.id, person) is None)
    return bool(people) and tell(agent, people[0], text)


def tell(agent: Agent, person: str, text: str) -> bool:
    """Message a person through the agent's own bot. Told only the agent, the host would use its default one."""
    host = OpenClaw.of(agent)
    channel, _, target = person.partition(":")
    params = {"channel": channel, "to": target, "message": text, "agentId": agent.id}
    account = (_route(host.config(), agent.id, person) or {}).get("accountId", "*")
    if account != "*":
        params["accountId"] = account
    host.call("send", {**params, "idempotencyKey": os.urandom(16).hex()})
    return True


def _route(config: dict[str, Any], agent_id: str, person: str) -> dict[str, Any] | None:
    """The binding that brings a person's direct messages to an agent: their own, else a whole bot's."""
    channel, _, target = person.partition(":")
    bound = [binding.get("match", {}) for binding in config.get("bindings", []) if binding.get("agentId") == agent_id]
    here = [match for match in bound if match.get("channel") == channel]
    direct = [match for match in here if match.get("peer", {}).get("kind") in ("direct", "dm")]
    theirs = [match for match in direct if str(match["peer"].get("id")) in (target, "*")]
    whole = [match for match in here if "peer" not in match]
    return next(iter(theirs + whole), None)
