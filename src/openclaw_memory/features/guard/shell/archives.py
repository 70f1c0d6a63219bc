"""The names of the files in an archive."""

import os
from contextlib import suppress

_MAX_FILES = 2000
_MAX_BYTES = 16 * 2**20
"""Of a tar's unpacked text, all of which must be read to reach the next name."""


def names(path: str) -> list[str]:
    """As many as can be read quickly. A damaged archive unpacks no more than it lists."""
    if not os.path.isfile(path):
        return []
    import lzma
    import tarfile
    import zipfile
    import zlib

    listed = []
    with suppress(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError):
        if not tarfile.is_tarfile(path):
            with zipfile.ZipFile(path) as zipped:
                return zipped.namelist()[:_MAX_FILES]
        with tarfile.open(path) as tarred:
            for member in tarred:
                listed.append(member.name)
                if len(listed) == _MAX_FILES or member.offset_data + member.size > _MAX_BYTES:
                    break
    return listed
