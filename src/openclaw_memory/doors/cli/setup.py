"""`install` and `uninstall`."""

import os
import shutil
import sysconfig
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from openclaw_memory import core
from openclaw_memory.errors import FAILURES, Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hosts import installer
from openclaw_memory.language import tr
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

from . import demo, install_summary
from .main import App


@click.command(
    epilog=examples(
        "install",
        'install --name Ada --role "DevOps engineer" --owner telegram:1001',
        "-w ~/project install --host claude-code",
    )
)
@click.option("--host", help="openclaw, grok, claude-code, a plugin's, or none. By default OpenClaw, if it is found.")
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
    _speak_from_the_start(app, answers["language"])
    with progress(tr("Looking for the host")):
        agent = installer.locate(app.hooks, host, app.given, agent_id)
    found_no_host = agent.host == "none" and host is None
    if found_no_host and app.given is None and _is_our_clone(Path.cwd()):
        return demo.run()
    workspace = app.open(Path(agent.workspace))
    setup = Setup(agent, options={"timer": timer, "track_private": track_private}, **answers)
    app.speak(_language(workspace, setup))
    interactive = core.draft.terminal.is_interactive() and not setup.dry_run
    if interactive and not workspace.core_file.exists():
        _ask_who_it_is(workspace, setup)
        app.speak(_language(workspace, setup))  # the answers may be Russian
    setup.confirm = lambda question: yes or (interactive and click.confirm(question))
    printed: list[str] = []
    if interactive:
        setup.progress = partial(_print_step, printed)
    if found_no_host:
        setup.notes.append(tr("No OpenClaw was found on PATH, so only the workspace was set up."))
    installer.install(workspace, setup)
    _link_command(setup)
    if setup.dry_run:
        return setup_result(setup)
    core.draft.headings.understand(workspace, setup)
    if setup.options.get("new CORE.md") and core.draft.review.is_ours(workspace):
        _draft(workspace, setup, interactive)
    return install_summary.ending(workspace, setup, printed)


def _speak_from_the_start(app: App, asked: str | None) -> None:
    """Until the workspace is found, use the language that was asked for, or that of the folder given with `-w`."""
    if asked:
        app.speak(asked)
    elif app.given:
        with closing(app.open(app.given)) as named:
            app.speak(named.settings.language)


def _language(workspace: Workspace, setup: Setup) -> str:
    """The language that the workspace will have once it is installed."""
    try:
        workspace.require_settings()
        return core.setup.choose_language(workspace, setup)
    except FAILURES:  # the install will meet the same, and say so in this language
        return setup.language or workspace.settings.language


def _ask_who_it_is(workspace: Workspace, setup: Setup) -> None:
    known_name, known_role = core.draft.plain.known_identity(workspace)
    if not setup.name and not known_name:
        setup.name = click.prompt(tr("The agent's name"))
    if not setup.role and not known_role:
        setup.role = click.prompt(tr("Its role"))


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
    setup.progress(tr("Read your files for facts and rules; a model may take a minute or two"))
    drafted = core.draft.review.redraft(workspace)
    if drafted.no_model:
        advice = tr("`openclaw-memory core draft` drafts the rest.")
        setup.notes.append(f"{core.draft.review.without_a_model(drafted)} {advice}")
    setup.next_steps = [step for step in setup.next_steps if install_summary.APPROVE_COMMAND not in step]
    is_approved = interactive and drafted.entries and core.draft.terminal.go_through(workspace)
    if not is_approved:
        setup.next_steps.insert(0, tr(core.draft.terminal.HOW_TO_APPROVE, path=workspace.core_file))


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
        setup.do(tr("Link the command as {link}", link=link), make)
    if str(link.parent) not in os.get_exec_path():
        export = 'export PATH="$HOME/.local/bin:$PATH"'
        setup.next_steps.insert(0, tr("Put the command on your PATH: {command}", command=export))


@click.command(epilog=examples("uninstall", "-w ~/project uninstall --host grok --dry-run"))
@click.option("--host", help="Leave only this host.")
@dry_run_option
@prints
@click.pass_obj
def uninstall(app: App, host: str | None, dry_run: bool) -> Result:
    """Remove our blocks, hooks and timer. The memories stay."""
    workspace = app.workspace()
    agents = [agent for agent in registry.agents() if agent.workspace == str(workspace.root)]
    if host:
        agents = [agent for agent in agents if agent.host == host]
        if not agents:
            message = tr(
                "{root} is not installed in `{host}`; run `uninstall` with no --host.", root=workspace.root, host=host
            )
            raise Problem(message)
    if not agents:  # our blocks may be in its files all the same
        agents = [registry.Agent(workspace.root.name, str(workspace.root), "none")]
    setup = Setup(agents[0], dry_run)
    with progress(tr("Uninstalling")) as show_step:
        setup.progress = show_step
        for agent in agents:
            setup.agent = agent
            installer.uninstall(workspace, setup)
    setup.notes.append(tr("CORE.md, the lessons, the log and the wiki mirror were kept."))
    return setup_result(setup)
