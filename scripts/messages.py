"""Bring the Russian catalogue in line with the source, and compile it: python -m scripts.messages

It adds new messages to `ru.po` with no translation and drops those that are gone. Translate them and run it again.
"""

import ast
import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "openclaw_memory"
PO = PACKAGE / "data" / "translations" / "ru.po"
MO = PO.with_suffix(".mo")
_FUNCTIONS = {"tr": (1,), "tr_later": (1,), "tr_count": (1, 2)}
"""Which arguments of each function are messages."""
Text = str | tuple[str, ...]
"""A message, or its singular and plural."""


def in_python() -> Iterator[tuple[str, Text]]:
    """Read from the syntax tree, since Babel's own reader misses a call inside an f-string."""
    for path in sorted(PACKAGE.rglob("*.py")):
        nodes = ast.walk(ast.parse(path.read_text()))
        calls = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") in _FUNCTIONS]
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            arguments = call.args[: len(_FUNCTIONS[ast.unparse(call.func)])]
            texts = tuple(str(argument.value) for argument in arguments if isinstance(argument, ast.Constant))
            if texts:
                yield str(path.relative_to(PACKAGE)), texts[0] if len(texts) == 1 else texts


def in_templates() -> Iterator[tuple[str, Text]]:
    method = ("**.j2", "jinja2.ext:babel_extract")
    for file, _line, text, _comments, _context in extract_from_dir(ROOT / "templates", [method], keywords=_FUNCTIONS):
        yield file, text


def stored() -> Catalog:
    with PO.open("rb") as file:
        return read_po(file)


def updated(old: Catalog) -> Catalog:
    """Every message of the source, with the translation that `old` has for the very same English."""
    new = Catalog(old.locale, header_comment=old.header_comment, fuzzy=False)
    new.mime_headers = old.mime_headers
    for file, text in chain(in_python(), in_templates()):
        known = old.get(text)
        translation = known.string if known and known.id == text else None
        new.add(text, translation, locations=[(file, None)])
    return new


def compiled(catalogue: Catalog) -> bytes:
    out = io.BytesIO()
    write_mo(out, catalogue)
    return out.getvalue()


def untranslated(catalogue: Catalog) -> list[str]:
    missing = []
    for message in catalogue:
        forms = message.string if message.pluralizable else [message.string]
        if message.id and not (forms and all(forms)):
            missing.append(message.id[0] if message.pluralizable else message.id)
    return missing


def write(catalogue: Catalog) -> None:
    with PO.open("wb") as file:
        write_po(file, catalogue, width=120, include_lineno=False)
    MO.write_bytes(compiled(stored()))


def main() -> None:
    write(updated(stored()))
    if missing := untranslated(stored()):
        raise SystemExit("\n".join([f"Translate these in {PO.relative_to(ROOT)} and run this again:", *missing]))


if __name__ == "__main__":
    main()
