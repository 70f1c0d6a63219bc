"""Embeddings from an OpenAI-compatible endpoint."""

import http.client
import urllib.request

import msgspec

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.search import Embedder
from openclaw_memory.system import files
from openclaw_memory.workspace import Workspace

from .settings import Embeddings


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Reply(msgspec.Struct):
    data: list[_Item]


def embedder(workspace: Workspace, settings: Embeddings) -> Embedder:
    def embed(texts: list[str], seconds: float) -> list[list[float]]:
        url, body = f"{settings.url.rstrip('/')}/embeddings", {"model": settings.model, "input": texts}
        request = urllib.request.Request(url, msgspec.json.encode(body), {"Content-Type": "application/json"})
        if settings.token_file:
            words = (files.read_text(workspace.path(settings.token_file)) or "").split()
            if len(words) != 1 or not words[0].isascii():
                raise Problem(f"{settings.token_file} must hold the endpoint's key and nothing else.")
            request.add_unredirected_header("Authorization", f"Bearer {words[0]}")
        try:
            with urllib.request.urlopen(request, timeout=seconds) as response:
                items = msgspec.json.decode(response.read(), type=_Reply).data
        except (OSError, http.client.HTTPException, msgspec.MsgspecError) as error:
            raise Problem(f"The embeddings endpoint failed ({error}); check `search.embeddings`.") from None
        return [item.embedding for item in sorted(items, key=lambda item: item.index)]

    return Embedder(settings.model, embed)
