"""Write the manual's two references from the source: python -m scripts.references

A command's text is its help, and a setting's is the docstring under its field. All below a page's mark is replaced.
"""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import click
import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.doors.cli.main import App, cli
from openclaw_memory.plugins import loading
from openclaw_memory.system import config

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- Written by `python -m scripts.references`. -->"
_EVERYWHERE = ("--help", "--json")
"""Options that the page's introduction names once."""


def commands() -> str:
    top = click.Context(cli, info_name="", obj=App())
    return "\n".join(_commands_in(cli, top))


def _commands_in(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        if command is None or command.hidden:
            continue
        context = click.Context(command, parent, info_name=name)
        level = "##" if parent.parent is None else "###"
        yield f"{level} {context.command_path}\n"
        arguments = [param.make_metavar(context) for param in command.params if isinstance(param, click.Argument)]
        if arguments:
            yield f"`{context.command_path} {' '.join(arguments)}`\n"
        yield f"{inspect.cleandoc(command.help or '')}\n"
        yield from _options(command, context)
        if isinstance(command, click.Group):
            yield from _commands_in(command, context)


def _options(command: click.Command, context: click.Context) -> list[str]:
    rows = []
    for option in command.params:
        record = option.get_help_record(context)
        if isinstance(option, click.Option) and record and option.opts[-1] not in _EVERYWHERE:
            usage, text = record
            rows.append(_row(f"`{usage}`", text))
    return ["| Option | Does |", "|---|---|", *rows, ""] if rows else []


def settings() -> str:
    sections = {"": config.Settings}
    for declared in loading.load().each(hookspecs.agent.settings):
        sections.update(declared)
    lines = []
    for name, section in sections.items():
        lines += [f"## {name or 'General'}\n", "| Setting | Default | Meaning |", "|---|---|---|"]
        lines += _settings_in(section, f"{name}." if name else "")
        lines.append("")
    return "\n".join(lines)


def _settings_in(section: type[msgspec.Struct], prefix: str) -> Iterator[str]:
    meanings = _docstrings(section)
    for field in msgspec.structs.fields(section):
        name = prefix + field.encode_name
        if field.name not in meanings:
            raise SystemExit(f"The setting `{name}` needs a docstring under its field.")
        yield _row(f"`{name}`", _default(field), meanings[field.name])
        for inner in getattr(field.type, "__args__", ()):
            is_ours = inspect.isclass(inner) and inner.__module__ == section.__module__
            if is_ours and issubclass(inner, msgspec.Struct):
                yield from _settings_in(inner, f"{name}.")


def _docstrings(section: type) -> dict[str, str]:
    definition = ast.parse(textwrap.dedent(inspect.getsource(section))).body[0]
    assert isinstance(definition, ast.ClassDef)
    texts = {}
    for field, below in pairwise(definition.body):
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
            texts[ast.unparse(field.target)] = ast.literal_eval(below.value)
    return texts


def _default(field: msgspec.structs.FieldInfo) -> str:
    if field.required:
        return "required"
    if field.default in (msgspec.NODEFAULT, None, (), ""):
        return ""
    written = json.dumps(field.default).replace('"', "")
    return f"`{written}`"


def _row(*cells: str) -> str:
    one_line = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(one_line)} |"


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    texts = {}
    for name, body in {"command-reference.md": commands(), "settings.md": settings()}.items():
        introduction = (DOCS / name).read_text().partition(MARK)[0]
        texts[DOCS / name] = f"{introduction}{MARK}\n\n{body}"
    return texts


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
