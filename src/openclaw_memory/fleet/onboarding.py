"""Starting a fleet, and the steps of `fleet add`."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.core.approval import approved
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.features import health, wiki
from openclaw_memory.hookspecs.hosts import Host, Setup
from openclaw_memory.hosts import installer
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.system import config, files, registry, resources
from openclaw_memory.system.registry import Agent
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import checklist, member, pages, roster, spec
from .delivery import Delivery
from .folder import Fleet, Seat


class Step(Struct):
    name: str
    state: Literal["done", "skipped", "failed", "missing", "planned"]
    message: str


class Request(Struct):
    """What `fleet add` was given. The rest comes from `fleet.yaml`, the host or a default."""

    name: str
    by: str
    role: str | None = None
    workspace: Path | None = None
    host: str | None = None
    title: str | None = None
    offline: bool = False
    timer: str = "auto"
    dry_run: bool = False


def starting_files(root: Path, language: str, *, examples: bool = False) -> dict[Path, str]:
    """The template's files that a folder lacks, `fleet.yaml` last: it marks the folder as complete."""
    texts = _templates(root, f"{language}/fleet/examples") if examples else {}
    if not (root / spec.FILE).exists():
        texts[root / ".gitattributes"] = "approvals.jsonl merge=union\nlessons/*.md merge=union\n"
        texts |= _templates(root, f"{language}/fleet/new")
        texts[root / spec.FILE] = resources.render(f"{language}/fleet/new/{spec.FILE}")
    return {path: text for path, text in texts.items() if not path.exists()}


def _templates(root: Path, folder: str) -> dict[Path, str]:
    source = resources.DATA / "templates" / folder
    names = sorted(path.relative_to(source).with_suffix("") for path in source.rglob("*.md.j2"))
    return {root / name: resources.render(f"{folder}/{name}") for name in names}


class Onboarding:
    def __init__(self, fleet: Fleet, request: Request, progress: Callable[[str], object]) -> None:
        spec.check_name(request.name, "an agent")
        self.fleet, self.request, self.name = fleet, request, request.name
        self.spec = fleet.working().spec
        listed = self.spec.agents.get(self.name) or spec.AgentSpec("")
        role = request.role or listed.role
        if not role:
            raise Problem(f"Give `{self.name}` a role with --role: {', '.join(self.spec.roles)}.")
        self.role = next((each for each in self.spec.roles if each.casefold() == role.casefold()), role)
        self.spec.role(self.role)
        if listed.machine not in (None, fleet.machine):
            raise Problem(f"`{self.name}` is on {listed.machine}; to move it here, delete its `machine` line.")
        self.host = _host(fleet.hooks, request.host or listed.host, self.name)
        self.id = self.name.lower() if self.host and self.host.add_agent else self.name
        self._listed_at = fleet.path(listed.workspace) if listed.workspace else None
        self.root = request.workspace or self._listed_at or self._usual_folder()
        if clash := next(self._clashes(), None):
            raise Problem(clash)
        agent = Agent(self.id, str(self.root), self.host.name if self.host else "none")
        self.setup = Setup(agent, progress=progress, options={"timer": request.timer, "track_private": False})

    def run(self, tidy: Callable[[], object] | None = None) -> list[Step]:
        """Every step with how it went. Only the wiki page may fail without stopping the rest.

        `tidy` is called once the agent has its CORE.md.
        """
        plan: dict[str, tuple[str, Callable[[Workspace], str | None]]] = {
            "fleet": (f"List it in {spec.FILE} as {self.role}, with personal/{self.name}.md", self._list),
            "host": (f"Create the agent in its host ({self.setup.agent.host})", self._create),
            "core": (f"Render {self.root / 'CORE.md'}", self._render),
            "install": ("Install the skills, hooks and jobs", self._install),
            "checklist": ("Follow the company's checklist for this role", self._follow),
            "wiki": ("Publish its wiki page, if a wiki is set", self._publish),
            "preflight": ("Run pre-flight", self._preflight),
        }
        if self.request.dry_run:
            return [Step(name, "planned", text) for name, (text, _) in plan.items()]
        steps: list[Step] = []
        with self.fleet.open(self.root) as workspace:
            for name, (text, action) in plan.items():
                if any(step.state == "failed" and step.name != "wiki" for step in steps):
                    steps.append(Step(name, "missing", text))
                    continue
                self.setup.progress(text)
                try:
                    said = action(workspace)
                    if name == "core" and tidy:
                        tidy()
                    steps.append(Step(name, "done", said) if said else Step(name, "skipped", f"No {name} is set."))
                except FAILURES as error:
                    steps.append(Step(name, "failed", describe(error)))
        return steps

    def _usual_folder(self) -> Path:
        host = self.host
        installed = [agent for agent in registry.agents() if agent.host == (host.name if host else "none")]
        for agent in host.agents() if host and host.agents else installed:
            if agent.id == self.id:
                return Path(agent.workspace)
        suggested = host.new_workspace(self.id) if host and host.new_workspace else None
        return suggested or Path.home().resolve() / "agents" / self.id

    def _clashes(self) -> Iterator[str]:
        fleet, name, root = self.fleet, self.name, self.root
        if self.host and self.host.add_agent and not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", self.id):
            yield f"An agent's id in {self.host.name} takes Latin letters; give the shown name with --name."
        earlier = member.read(self._listed_at) if self._listed_at and self._listed_at != root else None
        if earlier and earlier.name == name and earlier.pages:  # not just a first try with the wrong folder
            yield f"`{name}` already works in {self._listed_at}; run `fleet remove {name}` to move it."
        if any(_overlap(root, fleet.root / folder) for folder in (".state", *member.FOLDERS)):
            yield f"An agent in {root} would share a folder with the fleet's blocks; choose another --workspace."
        joined = member.read(root)
        if joined and (joined.name, joined.fleet) != (name, str(fleet.root)) and Path(joined.fleet, spec.FILE).exists():
            yield f"{root} is `{joined.name}` in the fleet {joined.fleet}; run `fleet remove` there first."
        for other, entry in self.spec.agents.items():
            if other != name and other.casefold() == name.casefold():
                yield f"The fleet already has `{other}`; use that spelling, or another name."
            here = other != name and entry.machine in (None, fleet.machine)
            if here and entry.workspace and _overlap(root, fleet.path(entry.workspace)):
                yield f"{root} overlaps the workspace of `{other}`; choose another --workspace."
        for agent in registry.agents():
            if agent.id == self.id and agent.workspace != str(root) and not (self.host and agent.home):
                yield f"`{self.id}` is installed in {agent.workspace}; name that with --workspace, or uninstall it."

    def _list(self, workspace: Workspace) -> str:
        fleet = self.fleet
        stored = fleet.approved()
        checklist.check(stored if stored.spec.agents else fleet.working())
        self.root.mkdir(parents=True, exist_ok=True)
        fleet.keep_machine_name()
        entry = spec.AgentSpec(self.role, roster.written_as(self.root), self.setup.agent.host, fleet.machine)
        roster.enter(fleet, workspace, self.name, entry, self.request.title, self.request.by)
        if waiting := [change.file for change in fleet.changes(fleet.approved(), fleet.working())]:
            self.setup.next_steps.append(f"Edits wait for you in {', '.join(waiting)}: `fleet diff`, `fleet apply`.")
        return f"Listed as {self.role}; its own facts go in personal/{self.name}.md."

    def _create(self, workspace: Workspace) -> str | None:
        is_new = not any(self.root.glob("*.md"))
        with suppress(*FAILURES):  # the checklist's own step tries again, and reports it
            checklist.Checklist(self.fleet.approved(), workspace, self.name).write_files()
        if self.host is None:
            return None
        if self.host.add_agent:
            # With no name on file, the host has a new agent ask who it is.
            if is_new and not (self.root / "IDENTITY.md").exists():
                name = one_line(self.request.title or self.name)
                files.write_text(self.root / "IDENTITY.md", f"# IDENTITY.md\n\n- Name: {name}\n")
            self.host.add_agent(self.root, self.id)
        self.setup.agent = installer.locate(self.fleet.hooks, self.host.name, self.root, self.id)
        return f"It is `{self.setup.agent.id}` in {self.host.name}."

    def _render(self, workspace: Workspace) -> str:
        with self.fleet.lock():
            delivery = Delivery(self.fleet, self.fleet.approved())
            outcome = delivery.deliver(workspace, Seat(self.name, self.role, self.root), self.request.by)
            delivery.refresh_others(self.name)
        if outcome.error:
            raise Problem(outcome.error)
        self.setup.notes += [*outcome.conflicts, *outcome.notes]
        if self.request.title not in (None, approved(workspace).name):
            self.setup.notes.append(f"It has a name already; change that in personal/{self.name}.md.")
        return f"Rendered and approved {workspace.core_file}."

    def _install(self, workspace: Workspace) -> str:
        installer.install(workspace, self.setup)
        if workspace.hooks.strict(hookspecs.hosts.scheduler, workspace):
            self._guard_jobs(workspace)
        return "\n".join(self.setup.changes) or "Nothing was missing."

    def _guard_jobs(self, workspace: Workspace) -> None:
        path = workspace.settings_file
        if "adopt_new" not in (config.load_yaml(files.read_text(path) or "", path).get("guardian") or {}):
            config.update_yaml(path, {"guardian.adopt_new": True})
            self.setup.changes.append("Guard its scheduled jobs, later ones included")
            if health.guardian.guard(workspace, restore=False).error:
                self.setup.notes.append("The host does not answer, so its jobs are recorded when it next does.")

    def _follow(self, workspace: Workspace) -> str | None:
        found = checklist.Checklist(self.fleet.approved(), workspace, self.name)
        if not found.items:
            return None
        done, rest = found.follow()
        self.setup.next_steps += rest
        return f"In place: {', '.join(done) or 'nothing'}. Left to do: {len(rest)}."

    def _publish(self, workspace: Workspace) -> str | None:
        joined = member.of(workspace)
        if wiki.settings.settings_of(workspace).url and approved(workspace).facts("map") and not self.request.offline:
            wiki.sync.sync(workspace)  # pre-flight looks in the mirror for what the map names
        return " ".join(each.url for each in pages.publish(workspace, joined.pages[:1] if joined else ())) or None

    def _preflight(self, workspace: Workspace) -> str:
        findings = health.preflight.preflight(workspace, self.request.offline)
        if failed := [f"{each.message} {each.fix}".strip() for each in findings if each.level == "fail"]:
            if any("CORE.md" in each for each in failed):
                self.setup.next_steps.append("To correct a fact, edit its block, not CORE.md, and run `fleet apply`.")
            raise Problem(f"FAIL. {' '.join(failed)}")
        warnings = [each for each in findings if each.level == "warn" and not each.name.startswith("checklist:")]
        self.setup.notes += [warning.message for warning in warnings]
        return "PASS"


def _host(hooks: Hooks, name: str | None, agent: str) -> Host | None:
    """The named host, else the one that is found on this machine, else none."""
    hosts: dict[str, Host] = {each.name: each for each in hooks.collect(hookspecs.hosts.hosts)}
    if name not in (None, "none", *hosts):
        raise Problem(f"Unknown host `{name}`; choose from {', '.join(hosts)} or none.")
    if name:
        return hosts.get(name)
    return next((x for x in hosts.values() if x.automatic and x.new_workspace and x.new_workspace(agent)), None)


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
