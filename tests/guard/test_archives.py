"""Unpacking an archive over the memory. The commands are text for the guard to judge: never run them."""

import shutil

import pytest

from tests.support.samples import OWNER


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("tar xzf ../old.tar.gz --strip-components 1", "block"),
        ("tar -xf ../old.tar.gz --strip-components=1 -C .", "block"),
        ("unzip -o ../flat.zip", "block"),
        ("tar xzf ../old.tar.gz", "allow"),
        ("tar xzf ../old.tar.gz --strip-components 1 -C src", "allow"),
        ("tar xzkf ../old.tar.gz --strip-components 1", "allow"),
        ("tar xzf ../old.tar.gz --strip-components 1 --exclude CORE.md", "allow"),
        ("unzip -o ../flat.zip -d src", "allow"),
        ("unzip -n ../flat.zip", "allow"),
        ("tar xzf CORE.md", "allow"),
    ],
)
def test_an_archive_is_judged_by_what_it_would_replace(memory, root, command, verdict):
    old = root.parent / "old"
    old.mkdir()
    (old / "CORE.md").write_text("old\n")
    shutil.make_archive(root.parent / "old", "gztar", root.parent, "old")
    shutil.make_archive(root.parent / "flat", "zip", old)
    assert memory.pre_tool(OWNER, "exec", {"command": command})["verdict"] == verdict
    assert memory.workspace.state.faults() == []
