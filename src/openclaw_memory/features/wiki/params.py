"""What the agent's tools take."""

from typing import Annotated

from msgspec import Meta, Struct


class SearchParams(Struct):
    query: Annotated[str, Meta(description="A question or its key words, in the language of the wiki")]
    limit: Annotated[int, Meta(ge=1, le=20, description="How many pages")] = 5


class WriteParams(Struct):
    page: Annotated[str, Meta(description="The page's path, such as runbooks/deploy, or its URL")]
    text: Annotated[str, Meta(description="Markdown: what takes the place of `old`, or without `old` the whole page")]
    old: Annotated[str, Meta(description="The passage to replace, copied exactly; it must occur once in the page")] = ""
    title: Annotated[str, Meta(description="A new title; by default a new page takes its first heading")] = ""
