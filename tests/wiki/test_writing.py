"""The agent's tool for writing, and which facts a page may take."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from openclaw_memory import Memory
from openclaw_memory.errors import Problem
from tests.support.samples import GROUP, OWNER, STRANGER
from tests.wiki.helpers import P, actions, write

A = f"{P}/a"
LINES = "one\n\ntwo\n\nthree\n"
MEMBER = "telegram:8"
SERVER = "Server 1 is 192.0.2.10.\n"


@pytest.fixture
def tool(wiki, memory):
    return lambda text, page=A, session=OWNER, **more: memory.tool(
        "memory_wiki_write", session, {"page": page, "text": text, **more}
    )


def test_a_page_is_created_edited_logged_and_found(wiki, tool, memory, cli):
    url = f"{wiki.url}/en/{A}"
    assert tool("# Очереди\n\nQuince is on port 5432.") == f"Created {url}"
    assert tool("6432", page=url, old="5432") == f"Updated {url}"
    assert (wiki.find(A)["title"], wiki.find(A)["content"]) == ("Очереди", "# Очереди\n\nQuince is on port 6432.\n")
    assert "6432" in memory.tool("memory_find", OWNER, {"query": "quince port", "source": "wiki"})
    assert len(cli("log", "show", "--trigger", "sync", "--json")["entries"]) == 2
    cli("wiki", "restore", A)
    assert "5432" in wiki.find(A)["content"]


def test_a_persons_page_keeps_all_but_the_passage(wiki, tool):
    head = "---\r\nowner: vera\r\n---\r\n"
    wiki.add(A, f"{head}one\r\ntwo\r\nthree\r\n", title="T", description="D", tags=["x"])
    before = wiki.find(A)
    tool("one\n2", page=f"wiki/en/{A}.md", old="one\ntwo")
    assert wiki.find(A) == before | {"content": f"{head}one\r\n2\r\nthree\r\n"}


def test_a_whole_page_is_replaced_only_by_one_who_has_seen_it(wiki, tool):
    wiki.add(A, LINES)
    reply = tool("mine\n")
    assert reply.startswith("Nothing was written") and reply.endswith(LINES)
    assert tool("mine\n", session={"id": "other", "kind": "direct"}).startswith("Nothing was written")
    wiki.edit(A, LINES.replace("three", "theirs"))
    tool(LINES.replace("one", "mine"))
    assert wiki.find(A)["content"] == "mine\n\ntwo\n\ntheirs\n"
    assert tool(LINES.replace("three", "clash")).endswith("mine\n\ntwo\n\ntheirs\n")
    assert wiki.writes == ["update"]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"old": "four"}, "does not hold"),
        ({"old": "o"}, "2 times"),
        ({"old": "one", "page": f"{P}/b"}, "has no page"),
        ({"old": LINES, "text": ""}, "it is empty"),
        ({"page": "elsewhere/a"}, "outside this agent's part"),
        ({"page": f"https://wiki.example.org/en/{A}"}, "is not a page of"),
        ({"page": " "}, "Name the page"),
        ({"page": f"{P}/a b"}, "a space"),
        ({"old": "one", "text": "password: hunter2hunter2"}, "line 1 holds a secret"),
        ({"old": "one", "session": STRANGER}, "not trusted"),
        ({"old": "one", "session": GROUP}, "not trusted"),
        ({"old": "one", "session": STRANGER | {"sender": MEMBER}}, "owner"),
    ],
)
def test_a_bad_request_names_its_cause_and_writes_nothing(standin, root, memory, params, cause):
    write(root / "openclaw-memory.yaml", f"members: ['{MEMBER}']\n")
    standin.configure(root, prefixes=[P], members=[P])
    standin.add(A, LINES)
    params = {"page": A, "text": "x", "session": OWNER} | params
    with pytest.raises(Problem, match=cause):
        memory.tool("memory_wiki_write", params.pop("session"), params)
    assert standin.writes == []


def test_a_read_only_key_gives_its_cause(wiki, root, tool, key_for):
    wiki.add(A, LINES)
    wiki.configure(root, key_for("reader"))
    for params in ({"old": "one"}, {"page": f"{P}/new"}):
        with pytest.raises(Problem, match="write:pages") as refusal:
            tool("x", **params)
        assert "again" not in str(refusal.value)


def test_an_edit_of_a_published_page_reaches_its_file(wiki, notes, sync, tool):
    note = write(notes / "a.md", LINES)
    sync()
    tool("2", old="two")
    write(note, LINES.replace("one", "1"))
    assert actions(sync()) == [("merge", "a")]
    assert note.read_text() == wiki.find(A)["content"] == "1\n\n2\n\nthree\n"


def test_the_command_does_the_same_for_an_agent_with_only_a_shell(wiki, cli):
    assert "would create" in cli("wiki", "write", A, "--text", "- one", "--dry-run")
    assert wiki.find(A) is None
    assert (
        cli("wiki", "write", A, "--text", "-", "--json", stdin="\ufeff- один\r\n".encode())["url"]
        == f"{wiki.url}/en/{A}"
    )
    cli("wiki", "write", A, "--text", "- один\n- hello -w two", "--old", "- один")
    assert wiki.find(A)["content"] == "- один\n- hello -w two\n"
    assert "- один\n" in cli("wiki", "write", A, "--text", "All new", code=1)
    assert "not UTF-8" in cli("wiki", "write", A, "--text", "-", stdin="два".encode("cp1251"), code=1)


def test_a_private_fact_goes_only_where_guest_is_turned_away(wiki, tool):
    wiki.limit_guest(f"{P}/open")
    with pytest.raises(Problem, match=r"line 1 holds a private fact from Infrastructure.*Guest"):
        tool(SERVER, page=f"{P}/open/a")
    tool(SERVER)
    tool("192.0.2.20", old="192.0.2.10")
    assert (wiki.find(A)["content"], wiki.find(f"{P}/open/a")) == ("Server 1 is 192.0.2.20.\n", None)
    with pytest.raises(Problem, match="secret"):
        tool("password: hunter2hunter2", page=f"{P}/b")


@pytest.mark.parametrize("setting", ["public", "members"])
def test_nor_does_it_go_where_other_chats_would_find_it(wiki, root, tool, setting):
    wiki.limit_guest(None)
    wiki.configure(root, **{setting: [P]})
    with pytest.raises(Problem, match=f"wiki.{setting}"):
        tool(SERVER)


@pytest.mark.parametrize("role", ["full", "writer"])
@pytest.mark.parametrize("fields", [{"isPublished": False}, {"publishStartDate": "2099-01-01T00:00:00.000Z"}])
def test_a_page_that_guest_will_see_later_is_not_closed(wiki, root, tool, key_for, role, fields):
    wiki.add(A, LINES, **fields)
    wiki.configure(root, key_for(role))
    with pytest.raises(Problem, match="Guest"):
        tool(SERVER, old="one")


def test_a_tag_closes_the_text_but_not_the_title(wiki, tool):
    wiki.deny_guest("internal")
    wiki.add(A, LINES, tags=["internal"])
    tool(SERVER, old="one")
    with pytest.raises(Problem, match=r"The title.*Guest"):
        tool("2", old="two", title="192.0.2.10")


def test_a_new_tag_might_open_a_page_unless_guest_may_read_nothing(wiki, tool):
    text = f"---\ntags: [open]\n---\n{SERVER}"
    wiki.limit_guest(None)
    with pytest.raises(Problem, match="change of tags"):
        tool(text)
    wiki.limit_guest(None, permissions=())
    tool(text)
    assert wiki.find(A)["tags"] == ["open"]


def test_research_may_link_to_the_wikis_own_pages(wiki, root, tool, cli):
    standards = f"{P}/kb/standards"
    wiki.add(f"{standards}/research", "Cite sources.")
    with (root / "CORE.md").open("a") as core:
        core.write(f"\n## 7. Пути\n- Стандарты: {wiki.url}/en/{standards}\n- Раздел: `{standards}`\n")
        core.write("- Секреты: `/srv/vault/keys`\n")
    cli("core", "approve")
    tool(f"Стандарты: {wiki.url}/en/{standards}.\n\nПо [правилам](/en/{standards}/research#top) из `{standards}`.")
    for text in ("/srv/vault/keys", f"{wiki.url}/en/{standards}?host=192.0.2.10"):
        with pytest.raises(Problem, match="private fact"):
            tool(text, page=f"{P}/b")


def test_two_agents_that_create_one_page_take_turns(standin, root, tmp_path):
    other = shutil.copytree(root, tmp_path / "other")
    standin.latency = 0.05

    def create(place):
        with Memory(place) as memory:
            return memory.tool("memory_wiki_write", OWNER, {"page": A, "text": f"From {place.name}"})

    with ThreadPoolExecutor(2) as pool:
        replies = sorted(reply.split()[0] for reply in pool.map(create, [root, other]))
    assert (replies, standin.writes) == (["Created", "Nothing"], ["create"])
