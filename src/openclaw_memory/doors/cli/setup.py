"""`install` and `uninstall`."""

import os
import shutil
import sysconfig
from functools import partial
from pathlib import Path
from typing import Any

import click

from openclaw_memory import core
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hosts import installer
from openclaw_memory.plugins.commandline import (
    Result,
    dry_run_option,
    examples,
    prints,
    progress,
    setup_result,
)
from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace

from . import demo, showing
from .main import App


@click.command(
    epilog=examples(
        "install",
        'install --name Ada --role "DevOps engineer" --owner telegram:1001',
        "-w ~/project install --host claude-code",
    )
)
@click.option("--host", help="openclaw, grok, claude-code or none. By default OpenClaw, if it is found.")
@click.option("--agent", "agent_id", help="The agent's id in the host.")
@click.option("--name", help="The agent's name, for a new CORE.md.")
@click.option("--role", help="The agent's role, for a new CORE.md.")
@click.option("--language", type=click.Choice(["en", "ru"]), help="The language of the files.")
@click.option("--timezone", help="The log's time zone, such as Europe/Moscow.")
@click.option("--owner", "owners", multiple=True, help="Trust a person, as channel:id. Repeatable.")
@click.option("--trust-group", "groups", multiple=True, help="Trust a group chat, as channel:id. Repeatable.")
@click.option(
    "--timer",
    type=click.Choice(["auto", "systemd", "launchd", "host", "none"]),
    default="auto",
    help="What runs `tick`.",
)
@click.option("--track-private", is_flag=True, help="Let private facts go into a file that git may track.")
@click.option("-y", "--yes", is_flag=True, help="Agree to the suggested owners, groups and public headings.")
@dry_run_option
@prints
@click.pass_obj
def install(
    app: App,
    /,
    host: str | None,
    agent_id: str | None,
    timer: str,
    track_private: bool,
    yes: bool,
    **answers: Any,
) -> Result:
    """Set up the workspace and its host. Safe to run again, as after an upgrade."""
    with progress("Looking for the host"):
        agent = installer.locate(app.hooks, host, app.given, agent_id)
    if agent.host == "none" and host is None and app.given is None and _is_our_clone(Path.cwd()):
        return demo.run()
    workspace = app.open(Path(agent.workspace))
    setup = Setup(agent, options={"timer": timer, "track_private": track_private}, **answers)
    interactive = core.draft.terminal.is_interactive() and not setup.dry_run
    if interactive and not workspace.core_file.exists():
        name, role = core.draft.plain.known_identity(workspace)
        setup.name = setup.name or (None if name else click.prompt("The agent's name"))
        setup.role = setup.role or (None if role else click.prompt("Its role"))
    setup.confirm = lambda question: yes or (interactive and click.confirm(question))
    printed: list[str] = []
    if interactive:
        setup.progress = partial(_print_step, printed)
    if agent.host == "none" and host is None:
        setup.notes.append("No OpenClaw was found on PATH, so only the workspace was set up.")
    installer.install(workspace, setup)
    _link_command(setup)
    if setup.dry_run:
        return setup_result(setup)
    core.draft.headings.understand(workspace, setup)
    if setup.options.get("new CORE.md") and core.draft.review.is_ours(workspace):
        _draft(workspace, setup, interactive)
    return showing.ending(workspace, setup, printed)


def _is_our_clone(folder: Path) -> bool:
    """Whether a folder is in a checkout of this project that nobody has made a workspace."""
    for place in (folder, *folder.parents):
        if (place / "CORE.md").exists():
            return False
        if (place / "src" / "openclaw_memory").is_dir():
            return True
    return False


def _print_step(printed: list[str], step: str) -> None:
    if step not in printed:
        printed.append(step)
        click.secho(f"  {step}", dim=True)


def _draft(workspace: Workspace, setup: Setup, interactive: bool) -> None:
    """Only now, since the host's model can be reached once we are installed in it."""
    setup.progress("Read your files for facts and rules; a model may take a minute or two")
    made = core.draft.review.redraft(workspace)
    if made.no_model:
        setup.notes.append(f"{core.draft.review.without_a_model(made)} `openclaw-memory core draft` drafts the rest.")
    others = [step for step in setup.next_steps if "core approve" not in step]
    if interactive and made.entries and core.draft.terminal.go_through(workspace):
        setup.next_steps = others
    else:
        setup.next_steps = [core.draft.terminal.HOW_TO_APPROVE.format(path=workspace.core_file), *others]


def _link_command(setup: Setup) -> None:
    """Skills and messages name the command, so a shell must find it outside its virtual environment."""
    command = Path(sysconfig.get_path("scripts"), "openclaw-memory")
    link = Path.home() / ".local" / "bin" / command.name
    if shutil.which(command.name) or not command.exists():
        return

    def make() -> None:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)  # one that dangles
        link.symlink_to(command)

    if not link.exists():
        setup.do(f"Link the command as {link}", make)
    if str(link.parent) not in os.get_exec_path():
        setup.next_steps.insert(0, 'Put the command on your PATH: export PATH="$HOME/.local/bin:$PATH"')


@click.command(epilog=examples("uninstall", "-w ~/project uninstall --host grok --dry-run"))
@click.option("--host", help="Leave only this host.")
@dry_run_option
@prints
@click.pass_obj
def uninstall(app: App, host: str | None, dry_run: bool) -> Result:
    """Remove our blocks, hooks and timer. The memories stay."""
    workspace = app.workspace()
    agents = [a for a in registry.agents() if a.workspace == str(workspace.root) and host in (None, a.host)]
    if host and not agents:
        raise Problem(f"{workspace.root} is not installed in `{host}`; run `uninstall` with no --host.")
    done = Setup(agents[0] if agents else registry.Agent(workspace.root.name, str(workspace.root), "none"), dry_run)
    everywhere = agents or [done.agent]
    with progress("Uninstalling") as done.progress:
        for agent in everywhere:
            done.agent = agent
            installer.uninstall(workspace, done)
    done.notes.append("CORE.md, the lessons, the log and the wiki mirror were kept.")
    return setup_result(done)
