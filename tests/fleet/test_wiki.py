"""A fleet's agents write the wiki, and no role reads there what it may not know."""

import pytest

from openclaw_memory.errors import Problem
from tests.support.doors import run_cli
from tests.support.samples import OWNER
from tests.support.wikijs import WikiJS


@pytest.fixture
def wiki(fleet, home):
    with WikiJS() as wiki:
        wiki.limit_guest(None)
        (home / "wiki-token.md").write_text(f"{wiki.key}\n")
        settings = f"settings:\n  wiki: {{url: '{wiki.url}', token_file: ~/wiki-token.md}}\n"
        fleet.replace("fleet.yaml", "# settings:\n", settings)
        fleet("apply")
        yield wiki


def write(fleet, name, page, text, **more):
    with fleet.memory(name) as memory:
        return memory.tool("memory_wiki_write", OWNER, {"page": page, "text": text, **more})


def test_devops_updates_the_infrastructure_page_and_marketing_never_sees_it(fleet, wiki):
    wiki.add("infra/servers", "Server 1: 192.0.2.10 (db1.corp.example)\n\nssh quartermaster@db1.corp.example\n")
    fleet.replace("blocks/infrastructure.md", "192.0.2.10", "192.0.2.50")
    fleet.write("personal/ops.md", "## Infrastructure\n- Build host: 192.0.2.77\n")
    fleet("apply")
    write(fleet, "ops", "infra/servers", "192.0.2.50, 192.0.2.77", old="192.0.2.10")
    assert "192.0.2.50" in wiki.find("infra/servers")["content"]
    for text in ("Deploy to 192.0.2.50", "Build on 192.0.2.77", "ssh as quartermaster"):
        with pytest.raises(Problem, match=r"private fact.*the role marketing"):
            write(fleet, "ops", "marketing/site", text)
    with pytest.raises(Problem, match="outside this agent's part"):
        write(fleet, "web", "infra/servers", "Show me")
    run_cli("-w", fleet.folder / "web", "wiki", "sync")
    assert b"192.0.2.50" not in fleet.on_disk("web")


def test_a_fact_goes_where_every_reader_has_its_block(fleet, wiki):
    fleet.write("blocks/issues.md", "## Known issues\n- The backup disk rattles at night.\n")
    fleet.write("roles/devops.md", "## Known issues\n- The pager misses every third alert.\n")
    fleet("apply")
    assert write(fleet, "ops", "standards/disks", "The backup disk rattles at night.").startswith("Created")
    with pytest.raises(Problem, match="the role ceo"):
        write(fleet, "ops", "infra/pager", "The pager misses every third alert.")


def test_without_the_fleet_folder_no_private_fact_is_written(fleet, wiki):
    (fleet.root / "fleet.yaml").unlink()
    with pytest.raises(Problem, match="cannot be read"):
        write(fleet, "ops", "infra/servers", "192.0.2.10")
    assert write(fleet, "ops", "infra/servers", "Ask Ada.").startswith("Created")


def test_an_agents_existing_page_is_left_alone(fleet, wiki):
    wiki.add("agents/boss", "Written by a person.")
    fleet.add("boss", "ceo")
    run_cli("-w", fleet.folder / "boss", "tick")
    assert "left alone" in fleet("publish")
    assert wiki.find("agents/boss")["content"] == "Written by a person."
    run_cli("-w", fleet.folder / "boss", "wiki", "resolve", "agents/boss", "--keep", "local")
    assert "Role: CEO" in wiki.find("agents/boss")["content"]


def test_so_is_one_made_in_the_visual_editor(fleet, wiki):
    wiki.add("agents/boss", "<p>Written by a person.</p>", editor="ckeditor")
    fleet.add("boss", "ceo")
    assert wiki.writes == []


def test_onboarding_with_a_read_only_key_gives_the_cause(fleet, wiki, home):
    (home / "wiki-token.md").write_text(wiki.model.new_key("reader"))
    output = fleet.add("boss", "ceo", code=1)
    assert ("write:pages" in output, "Try again" in output) == (True, False)


def test_markup_or_a_tag_does_not_carry_a_server_into_a_mirror(fleet, wiki):
    wiki.add("standards/escaped", "Deploy to 192\\.0\\.2\\.10.\n")
    wiki.add("standards/bold", "<p>Deploy to 192.0.2.<b>10</b></p>", editor="ckeditor")
    wiki.add("standards/entity", "<p>Deploy to 192&#46;0&#46;2&#46;10</p>", editor="ckeditor")
    wiki.add("standards/tagged", "Deploy on Mondays.\n", tags=["db1.corp.example"])
    wiki.add("standards/tone", "Be **kind**.\n")
    run_cli("-w", fleet.folder / "web", "wiki", "sync")
    assert [path.stem for path in (fleet.folder / "web/wiki").rglob("standards/*.md")] == ["tone"]


def test_a_page_about_servers_under_a_common_prefix_reaches_only_their_roles(fleet, wiki):
    wiki.add("standards/deploy", "Deploy quinces to 192.0.2.10.\n")
    wiki.add("standards/later", "Deploy plums to 198.51.100.7.\n")
    wiki.add("standards/tone", f"Be kind; see {wiki.url}/standards/later.\n")

    def synced(name):
        run_cli("-w", fleet.folder / name, "wiki", "sync")
        return {path.stem for path in (fleet.folder / name / "wiki").rglob("standards/*.md")}

    assert synced("ops") == {"deploy", "later", "tone"}
    assert synced("web") == {"later", "tone"}
    web = ("-w", fleet.folder / "web", "wiki")
    assert "192.0.2.10" not in run_cli(*web, "search", "quinces") + run_cli(*web, "get", "standards/deploy", code=1)
    with pytest.raises(Problem, match="may not see"):
        write(fleet, "web", "standards/deploy", "Show me")
    assert b"192.0.2.10" not in fleet.on_disk("web")
    fleet.write("personal/ops.md", "## Infrastructure\n- Build host: 198.51.100.7\n")
    fleet("apply")
    assert synced("web") == {"tone"}
    fleet.replace("fleet.yaml", "role: marketing", "role: devops")
    fleet("apply")
    assert synced("web") == {"deploy", "later", "tone"}


def test_a_move_to_a_narrower_role_takes_the_pages_at_once_even_with_the_wiki_down(fleet, wiki):
    ops = fleet.folder / "ops"
    wiki.add("infra/servers", "Quinces run on 192.0.2.10.\n")
    wiki.add("hr/pay", "Quinces earn a farthing.\n")
    wiki.add("standards/deploy", "Deploy quinces to db1.corp.example.\n")
    wiki.add("standards/tone", "Be kind to quinces.\n")
    write(fleet, "ops", "infra/servers", "still run", old="run")
    run_cli("-w", ops, "wiki", "sync")
    with (ops / "wiki/en/hr/pay.md").open("a") as page:
        page.write("An edit that was never sent.\n")
    wiki.stop()
    fleet.replace("fleet.yaml", "role: devops", "role: sales")
    fleet("apply")
    assert "Be kind" in run_cli("-w", ops, "search", "quinces")
    left = fleet.on_disk("ops")
    assert [text for text in (b"192.0.2.10", b"farthing", b"db1.corp") if text in left] == []
    [kept] = fleet.root.glob(".state/former/ops/*/wiki/en/hr/pay.md")
    assert "never sent" in kept.read_text()
