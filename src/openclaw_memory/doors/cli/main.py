"""The command group, which loads each command only when it is run."""

import pkgutil
import resource
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import click

from openclaw_memory import __version__, hookspecs
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.hookspecs.learning import shown_failure
from openclaw_memory.language import speaking, tr
from openclaw_memory.memory import Memory
from openclaw_memory.plugins import loading
from openclaw_memory.plugins.commandline import examples
from openclaw_memory.system import registry
from openclaw_memory.workspace import STATE_DIR, Workspace

_OPEN_FILES = 4096
_OWN = {
    "install": "openclaw_memory.doors.cli.setup:install",
    "uninstall": "openclaw_memory.doors.cli.setup:uninstall",
    "demo": "openclaw_memory.doors.cli.demo:demo",
    "tick": "openclaw_memory.doors.cli.doors:tick",
    "serve": "openclaw_memory.doors.cli.doors:serve",
    "hook": "openclaw_memory.doors.cli.doors:hook",
    "mcp": "openclaw_memory.doors.cli.mcp:mcp",
}


class App:
    """See `commandline.App`."""

    def __init__(self) -> None:
        self.hooks = loading.load()
        self.given: Path | None = None

    def memory(self, root: Path) -> Memory:
        return Memory(root, plugins=self.hooks)

    def open(self, root: Path) -> Workspace:
        return self.memory(root).workspace

    def workspace(self) -> Workspace:
        """The folder given with `-w`, else the workspace we are in, else this machine's only one."""
        root = self.given or _workspace_around(registry.shared_folder(Path.cwd())) or _only_workspace()
        if not root.is_dir():
            raise Problem(
                tr("The workspace {root} does not exist; check -w, or run `openclaw-memory install`.", root=root)
            )
        workspace = self.open(root)
        click.get_current_context().call_on_close(workspace.close)
        self.speak(workspace.settings.language)
        return workspace

    def speak(self, language: str) -> None:
        """Use this language for the rest of the command, and for the error that may end it."""
        click.get_current_context().find_root().with_resource(speaking(language))


def _only_workspace() -> Path:
    ids = {agent.workspace: agent.id for agent in registry.agents() if Path(agent.workspace).is_dir()}
    if not ids:
        raise Problem(tr("No workspace is set up; run `openclaw-memory install`, or name a folder with -w."))
    if len(ids) > 1:
        raise Problem(tr("There are several agents; choose one with -w: {agents}.", agents=", ".join(ids.values())))
    (workspace,) = ids
    return Path(workspace)


def _workspace_around(folder: Path) -> Path | None:
    """The workspace that a folder is in. One that has lost all its files is known by having been installed."""
    for path in (folder, *folder.parents):
        if (path / STATE_DIR).is_dir() or (path / "CORE.md").is_file() or registry.knows(path):
            return path
    return None


class _Failure(click.ClickException):
    """An error that is worded at once, since click shows it only after the command's language has ended."""

    def __init__(self, error: Exception) -> None:
        super().__init__(shown_failure(describe(error)))
        self._line = tr("Error: {message}", message=self.message)

    def show(self, file: IO[Any] | None = None) -> None:
        click.echo(self._line, file=file, err=True)


class Group(click.Group):
    def _table(self, ctx: click.Context) -> dict[str, str]:
        """Each command's `module:attribute`. No plugin can replace one of our own."""
        table = {}
        for declared in ctx.ensure_object(App).hooks.each(hookspecs.agent.cli):
            table.update(declared)
        return table | _OWN

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._table(ctx))

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        target = self._table(ctx).get(name)
        return pkgutil.resolve_name(target) if target else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except FAILURES as error:
            raise _Failure(error) from error


@click.group(
    cls=Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=examples("install", "core approve", 'search "wiki token"', "status"),
)
@click.option("-w", "--workspace", type=click.Path(file_okay=False), help="The agent's folder, or its id.")
@click.version_option(__version__)
@click.pass_context
def cli(ctx: click.Context, workspace: str | None) -> None:
    """Memory that AI agents can rely on."""
    with suppress(ValueError):  # each open workspace holds files, and macOS allows a process only 256
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, _OPEN_FILES), hard))
    ctx.ensure_object(App).given = registry.named(workspace) if workspace else None
