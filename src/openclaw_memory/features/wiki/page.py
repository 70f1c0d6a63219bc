"""A page as the wiki has it, and as a Markdown file."""

import io
import math
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from openclaw_memory.system import files
from openclaw_memory.text import frontmatter

from .site import Ref, digest

_YAML_ALIAS = r"[\s\[,]\*\w"  # `tags: *name`; a few of these can expand without end
_OUR_HEADER = r"(?s)---\ntitle:.*?\ntags:.*?\nurl: (\S+)\n"  # as `render` writes it
_LONGEST_HEADER = 16_000
_COPY_NAME = r"\.conflict-[0-9a-f]{8}\.md$"  # deploy.conflict-1a2b3c4d.md
_LONGEST_STEM = 100


class Page(Struct, frozen=True, rename="camel"):
    """A listing has no `content`, and a key without manage:pages or delete:pages sees no dates or scripts."""

    locale: str
    path: str
    id: int = 0
    title: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    content: str = ""
    content_type: str = "markdown"
    editor: str = "markdown"
    is_published: bool = True
    is_private: bool = False
    publish_start_date: str | None = None
    publish_end_date: str | None = None
    script_css: str | None = None
    script_js: str | None = None
    created_at: str = ""
    updated_at: str = ""

    @property
    def ref(self) -> Ref:
        return Ref(self.locale, self.path)

    @property
    def fields(self) -> dict[str, Any]:
        return {"title": self.title, "description": self.description, "tags": sorted(self.tags)}

    @property
    def stamp(self) -> str:
        """Changes with every edit, and at times without one."""
        return digest(f"{self.id} {self.updated_at} {self.fields}")

    @property
    def dates(self) -> tuple[str, str] | None:
        """The publish dates, each empty if unset; None when the key was not shown them."""
        if self.publish_start_date is None and self.publish_end_date is None:
            return None
        return self.publish_start_date or "", self.publish_end_date or ""

    @property
    def ends_at(self) -> float:
        return _moment(self.publish_end_date, math.inf)

    @property
    def has_odd_date(self) -> bool:
        """The site withholds such a page from its readers, or reads the date in a way of its own."""
        return any(date and _moment(date, math.inf) == math.inf for date in self.dates or ())

    def is_shown(self, now: float) -> bool:
        """Published, and between its publish dates as far as they are known."""
        return self.is_published and _moment(self.publish_start_date, now) <= now <= self.ends_at

    @property
    def identity(self) -> str:
        """An id alone could name another page after the wiki's database is restored."""
        return f"{self.id} {self.created_at}"


def _moment(date: str | None, otherwise: float) -> float:
    """The wiki accepts any text as a date."""
    try:
        moment = datetime.fromisoformat(date or "")
    except ValueError:
        return otherwise
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class Text(Struct, frozen=True):
    """What sync compares: a body with LF endings, and the title, description and tags that a header declares."""

    body: str
    fields: dict[str, Any] = {}


class Document(Struct, frozen=True):
    head: str
    """The front matter as written."""
    header: dict[str, Any]
    body: str
    broken: bool
    """The body starts with what was meant as front matter."""

    @property
    def text(self) -> Text:
        fields: dict[str, Any] = {
            name: self.header[name] for name in ("title", "description") if isinstance(self.header.get(name), str)
        }
        tags = self.header.get("tags")
        if isinstance(tags, str):
            tags = tags.split(",")
        if isinstance(tags, list):
            names = (str(tag).strip().lower() for tag in tags)
            fields["tags"] = sorted(set(filter(None, names)))
        return Text(self.body, fields)


def _yaml() -> Any:
    from ruamel.yaml import YAML

    yaml = YAML(typ="safe", pure=True)
    yaml.width = 2**20
    yaml.default_flow_style = False
    yaml.allow_unicode = True
    yaml.representer.sort_base_mapping_type_on_output = False
    return yaml


def parse(content: str) -> Document:
    """Split off the front matter. Its values stay text, so `title: 2027` is no number."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    head = ""
    header: dict[str, Any] = {}
    rest = files.normalise(content).lstrip("\n")
    while block := frontmatter.split(rest):
        has_alias = re.search(_YAML_ALIAS, block.fields)
        try:
            data = None if has_alias else YAML(typ="base", pure=True).load(block.fields)
        except (YAMLError, RecursionError, TypeError):
            data = None
        if not isinstance(data, dict):
            break
        body = rest[block.end :].lstrip("\n")
        head += rest[: len(rest) - len(body)]
        header |= {name: value for name, value in data.items() if name not in header}
        rest = body
    return Document(head, header, rest.rstrip("\n") + "\n", frontmatter.opens(rest))


def with_body(content: str, body: str) -> str:
    """A file or page with another body, keeping its front matter, BOM and line endings."""
    head = parse(content).head
    if head and not head.endswith("\n"):
        head += "\n"
    text = head + body
    if "\r\n" in content:
        text = text.replace("\n", "\r\n")
    return files.BOM + text if content.startswith(files.BOM) else text


def render(page: Page, url: str) -> tuple[str, bool]:
    """The mirror file, with one header that takes in the page's own, and whether the page's own is broken."""
    content = page.content.replace("\0", "")
    if page.content_type == "html":
        from markdownify import markdownify

        body = markdownify(content, heading_style="ATX", escape_underscores=False).strip() + "\n"
        own = Document(head="", header={}, body=body, broken=False)
    else:
        own = parse(content)
    header: dict[str, Any] = {
        "title": page.title,
        "description": page.description,
        "tags": sorted(page.tags),
        "url": url,
    }
    for name, value in own.header.items():
        clashes = header.get(name) and header[name] != value
        header[f"page_{name}" if clashes else name] = value
    if not header["description"]:
        del header["description"]
    out = io.StringIO()
    _yaml().dump(header, out)
    return f"---\n{out.getvalue()}---\n\n{own.body}", own.broken


def mirrored_from(file: Path) -> str | None:
    """The address in a file's header, if it has the header that `render` writes."""
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            head = opened.read(_LONGEST_HEADER)
    except OSError:
        return None
    header = re.match(_OUR_HEADER, head)
    return header[1] if header else None


def is_copy(file: Path) -> bool:
    return bool(re.search(_COPY_NAME, file.name))


def set_aside(file: Path, text: str | None) -> Path | None:
    """Keep the wiki's side of a conflict beside a file, or with None stop keeping it. An edited copy always stays."""
    copy = None if text is None else _copy_for(file, text)
    if copy and text and not copy.exists():
        files.write_text(copy, text)
    for other in file.parent.glob("*.conflict-????????.md"):
        if other != copy and other == _copy_for(file, other.read_text("utf-8", "replace")):
            other.unlink()
    return copy


def _copy_for(file: Path, text: str) -> Path:
    """The name holds a hash of the text, so an edit of the copy shows."""
    return file.with_name(f"{file.stem[:_LONGEST_STEM]}.conflict-{digest(text)[:8]}.md")
