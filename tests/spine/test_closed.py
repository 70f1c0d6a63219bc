"""What CORE.md marks as closed stays closed, and its approved copy mends itself."""

import shutil

import pytest

from openclaw_memory import Memory
from tests.support.samples import CORE, OWNER, STRANGER

ACCESS = "- Wiki token: `shared/WIKI_TOKENS.md`"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def found(memory, word="zebrafish"):
    return [hit["path"] for hit in memory.search(word)["hits"]]


@pytest.mark.parametrize(
    "line,file",
    [
        ("All keys are in shared/keys.md.", "shared/keys.md"),
        ("- Keys: [the list](shared/keys.md#wiki)", "shared/keys.md"),
        ("- Keys: [the list](<shared/my keys.md>)", "shared/my keys.md"),
        ("- Keys: [the list](shared/my%20keys.md)", "shared/my keys.md"),
        ("- Keys: [[shared/keys]]", "shared/keys.md"),
        ("- Keys: [[keys|all of them]]", "shared/keys.md"),
        ("- Keys: `shared/*.md`", "shared/keys.md"),
        ("- Keys: vault/**", "vault/a/keys.md"),
        ("- Keys: shared/{keys,tokens}.md", "shared/tokens.md"),
        ("- Keys: the `secrets` folder", "secrets/keys.md"),
        ("Keys are in the secrets folder.", "shared/secrets/keys.md"),
        ("Ключи лежат в папке «секреты».", "секреты/ключи.md"),
        ("- Keys: secrets", "secrets/keys.md"),
        ("- Keys: keys.md", "shared/keys.md"),
        ("- Keys: shared/keys", "shared/keys.md"),
        ("- Keys: Shared/KEYS.md", "shared/keys.md"),
        ("- Keys: shared\\keys.md", "shared/keys.md"),
        ("- Keys: $WORKSPACE/shared/keys.md:12", "shared/keys.md"),
        ("- Keys: ~/.openclaw/workspace/shared/keys.md", "shared/keys.md"),
        ("- Keys: see shared/my keys.md, line 2", "shared/my keys.md"),
        ("- **shared/keys.md**: every token", "shared/keys.md"),
        ("| Where | What |\n|---|---|\n| shared/keys.md | tokens |", "shared/keys.md"),
        ("```\ngrep WIKI shared/keys.md\n```", "shared/keys.md"),
    ],
)
def test_access_closes_a_file_however_it_names_it(root, cli, memory, line, file):
    write(root / file, "zebrafish\n")
    write(root / "notes/open.md", "zebrafish\n")
    write(root / "CORE.md", CORE.replace(ACCESS, line))
    assert file in cli("core", "approve", "--json")["closed"]
    assert found(memory) == ["notes/open.md"]


def test_ordinary_words_under_access_close_nothing_and_approve_says_that_it_cannot_tell(root, cli, memory):
    for name in ("standards/deploy.md", "memory/a.md", "wiki/en/b.md"):
        write(root / name, f"zebrafish {name}\n")
    lines = ["- SSH: as `deploy`, see the wiki", "- Never keep a key in memory"]
    write(root / "CORE.md", CORE.replace(ACCESS, "\n".join([ACCESS, *lines])))
    assert cli("core", "approve", "--json")["unclear"] == lines
    assert len(found(memory)) == 3


@pytest.mark.parametrize("damage", [b"", b"\n```\n", "Сервер".encode("cp1251")])
def test_a_clone_keeps_the_file_of_keys_closed(root, tmp_path, damage):
    write(root / "shared/WIKI_TOKENS.md", "zebrafish\n")
    clone = shutil.copytree(root, tmp_path / "clone", ignore=shutil.ignore_patterns(".openclaw-memory"))
    (clone / "CORE.md").write_bytes(CORE.encode() + damage)
    with Memory(clone) as memory:
        assert found(memory) == []
        assert memory.pre_tool(OWNER, "exec", {"command": "rm shared/WIKI_TOKENS.md"})["verdict"] == "block"
        assert memory.pre_tool(STRANGER, "read", {"path": "shared/WIKI_TOKENS.md"})["verdict"] == "block"
        assert "192.0.2.10" not in str(memory.bootstrap_inject(OWNER))


def test_approve_shows_what_becomes_public_and_what_it_took_as_private(root, cli, memory):
    edited = CORE.replace("- Owner: Grace", "- Owner: Grace\n- Server 2: 192.0.2.20\n### On call\n- Pager: 4711")
    write(root / "CORE.md", edited)
    said = cli("core", "approve")
    assert (
        "strangers included:\n  - Server 2: 192.0.2.20\nCannot tell whether these are private, so they are: On" in said
    )
    assert "4711" not in str(memory.bootstrap_inject(STRANGER)) + (root / "AGENTS.md").read_text()
    assert "4711" in memory.bootstrap_inject(OWNER)["system"]


def test_conflict_markers_are_refused_with_their_line(root, cli, memory):
    merged = "<<<<<<< HEAD\n- Server 1: 192.0.2.10\n=======\n- Server 1: 192.0.2.99\n>>>>>>> main"
    write(root / "CORE.md", CORE.replace("- Server 1: 192.0.2.10", merged).replace("\n", "\r\n"))
    assert "line 14: a merge left this marker" in cli("core", "approve", code=1)
    assert "192.0.2.99" not in str(memory.bootstrap_inject(OWNER))


@pytest.mark.parametrize("damage", [None, b"", b"\0" * 99, b"\xff\xfe", CORE[:60].encode(), b"garbage"])
@pytest.mark.parametrize("first", ["turn", "restore", "approve"])
def test_a_damaged_approved_copy_is_mended_from_its_versions(root, cli, memory, damage, first):
    approved = root / ".openclaw-memory/core-v1/approved.md"
    approved.unlink()
    if damage is not None:
        approved.write_bytes(damage)
    if first != "turn":
        cli("core", first)
    assert "192.0.2.10" in memory.bootstrap_inject(OWNER)["system"]
    assert approved.read_text() == (root / "CORE.md").read_text() == CORE


@pytest.mark.parametrize("damage", [b"", b"\0"])
def test_with_every_copy_damaged_core_md_is_kept_and_can_be_approved(root, cli, memory, damage):
    for path in (root / ".openclaw-memory/core-v1").rglob("*.md"):
        path.write_bytes(damage)
    cli("core", "restore", code=1)
    assert (root / "CORE.md").read_text() == CORE
    cli("core", "approve")
    assert "192.0.2.10" in memory.bootstrap_inject(OWNER)["system"]


def test_a_damaged_version_does_not_replace_a_good_approved_copy(root, memory):
    [version] = (root / ".openclaw-memory/core-v1/versions").iterdir()
    version.write_text(CORE[:60])
    write(root / "CORE.md", f"{CORE}- An edit.\n")
    assert "192.0.2.10" in memory.bootstrap_inject(OWNER)["system"]
