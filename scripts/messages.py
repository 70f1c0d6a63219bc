"""Bring the Russian catalogue in line with the source, and compile it: python -m scripts.messages

It adds new messages to `ru.po` with no translation and drops those that are gone. Translate them and run it again.
"""

import io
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
_SOURCES = {PACKAGE: ("**.py", "python"), ROOT / "templates": ("**.j2", "jinja2.ext:babel_extract")}


def stored() -> Catalog:
    with PO.open("rb") as file:
        return read_po(file)


def updated(old: Catalog) -> Catalog:
    """Every message of the source, with the translation that `old` has for the very same English."""
    new = Catalog(old.locale, header_comment=old.header_comment, fuzzy=False)
    new.mime_headers = old.mime_headers
    for folder, method in _SOURCES.items():
        for file, _line, text, _comments, _context in extract_from_dir(folder, [method], keywords=_FUNCTIONS):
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
