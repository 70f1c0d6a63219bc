"""The skills, host hooks and templates that ship with the package."""

import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2

DATA = Path(__file__).parents[1] / "data"


def own_command() -> list[str]:
    """The argv that starts this installation from any folder, whatever PATH holds."""
    return [sys.executable, "-P", "-m", "openclaw_memory"]


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(DATA / "templates"),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"], default_for_string=False),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, /, **values: object) -> str:
    """Render `templates/<template>.j2`. Values stay text: they are never templates themselves."""
    return _environment().get_template(f"{template}.j2").render(values)
