"""Embeddings from an OpenAI-compatible endpoint."""

import msgspec

from openclaw_memory import system
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.search import Embedder
from openclaw_memory.language import tr
from openclaw_memory.system import keyfiles
from openclaw_memory.workspace import Workspace

from .settings import Embeddings


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Reply(msgspec.Struct):
    data: list[_Item]


def embedder(workspace: Workspace, settings: Embeddings) -> Embedder:
    def embed(texts: list[str], seconds: float) -> list[list[float]]:
        url = f"{settings.url.rstrip('/')}/embeddings"
        headers = {}
        if settings.token_file:
            key = keyfiles.read(workspace.path(settings.token_file), "search.embeddings.token_file")
            headers["Authorization"] = f"Bearer {key}"
        body = {"model": settings.model, "input": texts}
        try:
            response = system.http.request("POST", url, json=body, headers=headers, timeout=seconds)
            if response.status != 200:
                raise Problem(f"HTTP {response.status}")
            items = msgspec.json.decode(response.body, type=_Reply).data
        except (Problem, msgspec.MsgspecError) as error:
            raise Problem(
                tr("The embeddings endpoint failed: {error}; check `search.embeddings`.", error=error)
            ) from None
        return [item.embedding for item in sorted(items, key=lambda item: item.index)]

    return Embedder(settings.model, embed)
