"""Reading the site's own HTML views, which apply rules and show fields that the API does not."""

import base64
import html
import re
from typing import NamedTuple

from msgspec.structs import replace

from .page import Page

_EDITOR_FIELDS = ("publish-start-date", "publish-end-date", "script-css", "script-js")
_ATTRIBUTES = r'((?:\s+[:\w-]+(?:="[^"]*")?)*)\s*>'  # what follows `<page` in <page locale="en" :page-id="3">
_ATTRIBUTE = r'([:\w-]+)(?:="([^"]*)")?'  # locale="en"
_PAGE_RIGHTS = r'"pages": ?\{[^{}]*'  # "pages": {"read": true, and so on, up to the right that is wanted


class View(NamedTuple):
    """What a browser would get. The status is 0 for a path that no URL opens."""

    status: int
    text: str = ""

    @property
    def is_shown(self) -> bool:
        return self.status == 200

    @property
    def is_denied(self) -> bool:
        return self.status == 403

    @property
    def has_external_comments(self) -> bool:
        """Disqus and its like find a page's thread by the page's id."""
        return self._attributes("page").get("comments-external", "false") != "false"

    def may(self, right: str) -> bool | None:
        """Whether the viewer may `write` or `delete` this page, with tag rules applied; None if it is not said."""
        rights = base64.b64decode(self._attributes("page").get("effective-permissions", "")).decode()
        said = re.search(rf'{_PAGE_RIGHTS}"{right}": ?(true|false)', rights)
        return None if said is None else said[1] == "true"

    def with_hidden_fields(self, page: Page) -> Page | None:
        """The page with the dates and scripts that this editor shows; None unless it is that page's editor."""
        shown = self._attributes("editor")
        if shown.get(":page-id") != str(page.id):
            return None
        return replace(page, **{name.replace("-", "_"): shown.get(name, "") for name in _EDITOR_FIELDS})

    def _attributes(self, tag: str) -> dict[str, str]:
        element = re.search(f"<{tag}{_ATTRIBUTES}", self.text)
        pairs = re.findall(_ATTRIBUTE, element[1]) if element else []
        return {name: html.unescape(value) for name, value in pairs}
