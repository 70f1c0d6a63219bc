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
from openclaw_memory.language import tr, tr_later
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.system import config, files, registry, resources
from openclaw_memory.system.registry import Agent
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import checklist, member, pages, roster, spec
from .delivery import Delivery
from .folder import Fleet, Seat, overlap

HOST_AGENT_ID = re.compile(r"[a-z0-9][a-z0-9_-]*")  # second-line


_WHY_SKIPPED = {
    "host": tr_later("No host is set."),
    "checklist": tr_later("No checklist is set."),
    "wiki": tr_later("No wiki is set."),
}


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
        spec.check_agent_name(request.name)
        self.fleet = fleet
        self.request = request
        self.name = request.name
        self.spec = fleet.working().spec
        listed = self.spec.agents.get(self.name) or spec.AgentSpec("")
        role = request.role or listed.role
        if not role:
            raise Problem(
                tr("Give `{name}` a role with --role: {roles}.", name=self.name, roles=", ".join(self.spec.roles))
            )
        self.role = self.spec.find_role(role) or role
        self.spec.role(self.role)  # raises for an unknown one
        if listed.machine not in (None, fleet.machine):
            raise Problem(
                tr(
                    "`{name}` is on {machine}; to move it here, delete its `machine` line.",
                    name=self.name,
                    machine=listed.machine,
                )
            )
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
            "fleet": (
                tr("List it in fleet.yaml as {role}, with personal/{name}.md", role=self.role, name=self.name),
                self._list,
            ),
            "host": (tr("Create the agent in its host ({host})", host=self.setup.agent.host), self._create),
            "core": (tr("Render {path}", path=self.root / "CORE.md"), self._render),
            "install": (tr("Install the skills, hooks and jobs"), self._install),
            "checklist": (tr("Follow the company's checklist for this role"), self._follow),
            "wiki": (tr("Publish its wiki page, if a wiki is set"), self._publish),
            "preflight": (tr("Run pre-flight"), self._preflight),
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
                except FAILURES as error:
                    steps.append(Step(name, "failed", describe(error)))
                    continue
                steps.append(Step(name, "done", said) if said else Step(name, "skipped", tr(_WHY_SKIPPED[name])))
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
        """The reasons why this name cannot go with this folder."""
        fleet = self.fleet
        name = self.name
        root = self.root
        if self.host and self.host.add_agent and not HOST_AGENT_ID.fullmatch(self.id):
            yield tr(
                "An agent's id in {name} takes Latin letters; give the shown name with --name.", name=self.host.name
            )
        earlier = member.read(self._listed_at) if self._listed_at and self._listed_at != root else None
        if earlier and earlier.name == name and earlier.pages:  # not just a first try with the wrong folder
            yield tr(
                "`{name}` already works in {listed_at}; run `fleet remove {name}` to move it.",
                name=name,
                listed_at=self._listed_at,
            )
        if any(overlap(root, fleet.root / folder) for folder in (".state", *member.FOLDERS)):
            yield tr(
                "An agent in {root} would share a folder with the fleet's blocks; choose another --workspace.",
                root=root,
            )
        joined = member.read(root)
        if joined and (joined.name, joined.fleet) != (name, str(fleet.root)) and Path(joined.fleet, spec.FILE).exists():
            yield tr(
                "{root} is `{name}` in the fleet {fleet}; run `fleet remove` there first.",
                root=root,
                name=joined.name,
                fleet=joined.fleet,
            )
        for other, entry in self.spec.agents.items():
            if other != name and other.casefold() == name.casefold():
                yield tr("The fleet already has `{other}`; use that spelling, or another name.", other=other)
            here = other != name and entry.machine in (None, fleet.machine)
            if here and entry.workspace and overlap(root, fleet.path(entry.workspace)):
                yield tr(
                    "{root} overlaps the workspace of `{other}`; choose another --workspace.", root=root, other=other
                )
        for agent in registry.agents():
            if agent.id == self.id and agent.workspace != str(root) and not (self.host and agent.home):
                yield tr(
                    "`{id}` is installed in {workspace}; name that with --workspace, or uninstall it.",
                    id=self.id,
                    workspace=agent.workspace,
                )

    def _list(self, workspace: Workspace) -> str:
        fleet = self.fleet
        stored = fleet.approved()
        checklist.check(stored if stored.spec.agents else fleet.working())
        self.root.mkdir(parents=True, exist_ok=True)
        fleet.keep_machine_name()
        entry = spec.AgentSpec(self.role, roster.written_as(self.root), self.setup.agent.host, fleet.machine)
        roster.enter(fleet, workspace, self.name, entry, self.request.title, self.request.by)
        if waiting := [change.file for change in fleet.changes(fleet.approved(), fleet.working())]:
            self.setup.next_steps.append(
                tr("Edits wait for you in {waiting}: `fleet diff`, `fleet apply`.", waiting=", ".join(waiting))
            )
        return tr("Listed as {role}; its own facts go in personal/{name}.md.", role=self.role, name=self.name)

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
        return tr("It is `{id}` in {name}.", id=self.setup.agent.id, name=self.host.name)

    def _render(self, workspace: Workspace) -> str:
        with self.fleet.lock():
            delivery = Delivery(self.fleet, self.fleet.approved())
            outcome = delivery.deliver(workspace, Seat(self.name, self.role, self.root), self.request.by)
            delivery.refresh_others(self.name)
        if outcome.error:
            raise Problem(outcome.error)
        self.setup.notes += [*outcome.conflicts, *outcome.notes]
        if self.request.title not in (None, approved(workspace).name):
            self.setup.notes.append(tr("It has a name already; change that in personal/{name}.md.", name=self.name))
        return tr("Rendered and approved {core_file}.", core_file=workspace.core_file)

    def _install(self, workspace: Workspace) -> str:
        installer.install(workspace, self.setup)
        if workspace.hooks.strict(hookspecs.hosts.scheduler, workspace):
            self._guard_jobs(workspace)
        return "\n".join(self.setup.changes) or tr("Nothing was missing.")

    def _guard_jobs(self, workspace: Workspace) -> None:
        path = workspace.settings_file
        if "adopt_new" not in (config.load_yaml(files.read_text(path) or "", path).get("guardian") or {}):
            config.update_yaml(path, {"guardian.adopt_new": True})
            self.setup.changes.append(tr("Guard its scheduled jobs, later ones included"))
            if health.guardian.guard(workspace, restore=False).error:
                self.setup.notes.append(tr("The host does not answer, so its jobs are recorded when it next does."))

    def _follow(self, workspace: Workspace) -> str | None:
        its_list = checklist.Checklist(self.fleet.approved(), workspace, self.name)
        if not its_list.items:
            return None
        done, rest = its_list.follow()
        self.setup.next_steps += rest
        items = ", ".join(done) or tr("nothing")
        return tr("In place: {items}. Left to do: {rest}.", items=items, rest=len(rest))

    def _publish(self, workspace: Workspace) -> str | None:
        joined = member.of(workspace)
        if wiki.settings.settings_of(workspace).url and approved(workspace).facts("map") and not self.request.offline:
            wiki.sync.sync(workspace)  # pre-flight looks in the mirror for what the map names
        own_page = joined.pages[:1] if joined else ()
        return " ".join(page.url for page in pages.publish(workspace, own_page)) or None

    def _preflight(self, workspace: Workspace) -> str:
        findings = health.preflight.preflight(workspace, self.request.offline)
        failures = [f"{finding.message} {finding.fix}".strip() for finding in findings if finding.level == "fail"]
        if any("CORE.md" in failure for failure in failures):
            self.setup.next_steps.append(tr("To correct a fact, edit its block, not CORE.md, and run `fleet apply`."))
        if failures:
            raise Problem(f"{tr('FAIL')}. {' '.join(failures)}")
        for finding in findings:
            if finding.level == "warn" and not finding.name.startswith("checklist:"):
                self.setup.notes.append(finding.message)
        return tr("PASS")


def _host(hooks: Hooks, name: str | None, agent: str) -> Host | None:
    """The named host, else the one that is found on this machine, else none."""
    hosts: dict[str, Host] = {host.name: host for host in hooks.collect(hookspecs.hosts.hosts)}
    if name not in (None, "none", *hosts):
        raise Problem(tr("Unknown host `{name}`; choose from {hosts} or none.", name=name, hosts=", ".join(hosts)))
    if name:
        return hosts.get(name)
    for host in hosts.values():
        if host.automatic and host.new_workspace and host.new_workspace(agent):
            return host
    return None
