"""The command group, which loads each command only when it is run."""

import pkgutil
import resource
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from openclaw_memory import __version__, hookspecs
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.memory import Memory
from openclaw_memory.plugins import loading
from openclaw_memory.plugins.commandline import examples
from openclaw_memory.system import registry
from openclaw_memory.workspace import STATE_DIR, Workspace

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
        root = self.given or _workspace_around(registry.shared_folder(Path.cwd()))
        if root is None:
            known = {agent.workspace: agent.id for agent in registry.agents() if Path(agent.workspace).is_dir()}
            if not known:
                raise Problem("No workspace is set up; run `openclaw-memory install`, or name a folder with -w.")
            if len(known) > 1:
                raise Problem(f"There are several agents; choose one with -w: {', '.join(known.values())}.")
            root = Path(*known)
        if not root.is_dir():
            raise Problem(f"The workspace {root} does not exist; check -w, or run `openclaw-memory install`.")
        workspace = self.open(root)
        context = click.get_current_context()
        context.call_on_close(workspace.close)
        context.with_resource(workspace.speaking())
        return workspace


def _workspace_around(folder: Path) -> Path | None:
    """One that has lost all its files is known by having been installed."""
    for path in (folder, *folder.parents):
        if (path / STATE_DIR).is_dir() or (path / "CORE.md").is_file() or registry.knows(path):
            return path
    return None


class Group(click.Group):
    def _table(self, ctx: click.Context) -> dict[str, str]:
        declared = ctx.ensure_object(App).hooks.each(hookspecs.agent.cli)
        return {name: target for found in (*declared, _OWN) for name, target in found.items()}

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
            raise click.ClickException(describe(error)) from error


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
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    ctx.ensure_object(App).given = registry.named(workspace) if workspace else None
