"""The skills, host hooks and templates that ship with the package."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from openclaw_memory.language import tr, tr_count

from . import changes

if TYPE_CHECKING:
    import jinja2

_PACKAGE = Path(__file__).parents[1]
DATA = _PACKAGE / "data"


def own_command() -> list[str]:
    """The argv that starts this installation from any folder, whatever PATH holds."""
    usual = os.path.join(os.path.dirname(sys.executable), "python3")  # `python` in the same folder is no other one
    is_same = os.path.realpath(usual) == os.path.realpath(sys.executable)
    return [usual if is_same else sys.executable, "-P", "-m", "openclaw_memory"]


def stamp(*names: str) -> str:
    """Changes when one of these files of the package does, so that no cache outlives the code that filled it."""
    return str([changes.stamp_of(f"{_PACKAGE}/{name}") for name in names])


def template_stamp(template: str) -> str:
    return template + stamp(f"data/templates/{template}.j2")


def build() -> str:
    """Changes with every installation of the package."""
    return str(os.stat(__file__).st_mtime_ns)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(DATA / "templates"),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"], default_for_string=False),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(tr=tr, tr_count=tr_count)
    return environment


def render(template: str, /, **values: object) -> str:
    """Render `templates/<template>.j2`. Values stay text: they are never templates themselves."""
    return _environment().get_template(f"{template}.j2").render(values)
