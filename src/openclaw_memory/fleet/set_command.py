"""The command `fleet set`: changing `fleet.yaml` without an editor."""

from pathlib import Path
from typing import Any

import click

from openclaw_memory.language import tr
from openclaw_memory.system import config, files

from . import spec
from .blueprint import Blueprint
from .delivery import check, text_diff
from .folder import Fleet


def change(fleet: Fleet, pairs: tuple[str, ...], dry_run: bool) -> str:
    """Edit the file as a person would, so the change still waits for approval. Return the diff."""
    path = fleet.root / spec.FILE
    values = dict(map(_read, pairs))

    def put(data: Any) -> None:
        for dotted, value in values.items():
            node, key = config.place_of(data, dotted)
            if value is None:
                node.pop(key, None)
            else:
                node[key] = value

    with fleet.lock():
        texts = fleet.working().files
        text = spec.edit(texts[spec.FILE], path, put)
        check(fleet, Blueprint(fleet.root, texts | {spec.FILE: text}))
        if not dry_run:
            files.write_text(path, text)
    return text_diff(texts[spec.FILE], text)


def _read(pair: str) -> tuple[str, object]:
    key, equals, value = pair.partition("=")
    if not equals or not all(key.split(".")) or "\n" in pair:
        raise click.BadParameter(tr("write each as KEY=VALUE, such as digest=vera"))
    return key, config.load_yaml(f"value: {value}", Path(key))["value"]
