"""What each role's CORE.md is made of."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory.core.parser import parse
from openclaw_memory.errors import Problem
from openclaw_memory.fleet.blueprint import Blueprint

SPEC = """\
blocks:
  infrastructure: {roles: [devops]}
  access: {roles: devops}
roles: {devops: , marketing: }
agents: {ops: {role: devops}, web: {role: marketing}}
"""
SERVER = {"blocks/infrastructure.md": "- Server 1: 192.0.2.10 (db1.corp.example)\n"}


def blueprint(files, spec=SPEC):
    return Blueprint(Path("fleet"), {"fleet.yaml": spec, **files})


def core(files, name, spec=SPEC):
    return parse(blueprint(files, spec).render(name).core, Path("CORE.md"))


def facts(files, name):
    return [(fact.key, fact.value) for fact in core(files, name).facts() if fact.key not in ("Name", "Role")]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("infrastructure", "- Server 1: 192.0.2.10"),
        ("infrastructure", "Server 1: 192.0.2.10\n"),
        ("infrastructure", "# Our machines\n• Server 1: 192.0.2.10\n"),
        ("infrastructure", "# Infrastructure\n## Production\n* **Server 1:** 192.0.2.10\n"),
        ("infrastructure", "## Инфраструктура\n| Name | Address |\n|---|---|\n| Server 1 | 192.0.2.10 |\n"),
        ("infrastructure", "## Infrastructure\n### Services\n- Server 1: 192.0.2.10\n"),
        ("Инфраструктура", "- Server 1: 192.0.2.10\n"),
        ("servers", "- Server 1: 192.0.2.10\n"),
        ("infrastructure/prod", "- Server 1: 192.0.2.10\n"),
        ("ssh", "- Server 1: 192.0.2.10\n"),
        ("company", "## Team\n- Owner: Grace\n## Infrastructure\n- Server 1: 192.0.2.10\n"),
        ("company", "## Team\n- Owner: Grace\n## Servers\n- Server 1: 192.0.2.10\n"),
    ],
)
def test_a_server_reaches_only_its_roles_however_it_is_written(file, text):
    files = {f"blocks/{file}.md": text}
    assert ("Server 1", "192.0.2.10") in facts(files, "ops")
    other = blueprint(files).render("web").core + blueprint(files).page("ops")
    assert "192.0.2.10" not in other
    assert "Server 1" not in other


def test_with_no_rule_nobody_gets_the_servers():
    assert core(SERVER, "ops", SPEC[SPEC.index("roles: {") :]).facts("infrastructure") == []


@pytest.mark.parametrize("key", ["Wiki token", "Токен вики", "Wiki.js API key"])
def test_every_role_learns_where_the_wiki_token_is_and_no_other_access(key):
    files = {"blocks/access.md": f"- SSH: `~/.ssh/id`\n- {key}: `shared/T.md`\n- Wiki SSH key: `~/.ssh/w`\nUse sudo.\n"}
    assert [each.body for each in core(files, "web").sections if each.kind == "access"] == [f"- {key}: `shared/T.md`"]
    assert len(facts(files, "ops")) == 3


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("The wiki's token is in `t.md`.", True),
        ("- Wiki: the token is in `t.md`", True),
        ("- Root key: `t.md`, as the wiki says", False),
        ("- Wiki token: `w.md`\n  - over SSH: `t.md`", False),
    ],
)
def test_the_wiki_token_is_recognised_in_other_wordings(line, told):
    assert ("t.md" in blueprint({"blocks/access.md": line}).render("web").core) == told


def test_the_token_file_of_the_settings_is_a_fact_when_no_block_names_it():
    found = core({}, "web", f"{SPEC}settings: {{wiki: {{token_file: ~/t.md}}}}\n")
    assert [path for _, path in found.paths("access")] == ["~/t.md"]


def test_a_server_named_in_a_common_block_is_masked():
    files = SERVER | {
        "blocks/rules.md": "- Never reboot 192.0.2.10.\n",
        "blocks/issues.md": "- The disk of DB1.corp.example rattles, as it did on 198.51.100.4.\n",
        "blocks/services.md": "- Wiki: http://192.0.2.100:3000\n- Git: [ours](ssh://git@192.0.2.10:22/srv)\n",
    }
    web = core(files, "web")
    assert web.items("rules") == ["Never reboot [withheld]."]
    assert web.items("issues") == ["The disk of [withheld] rattles, as it did on [withheld]."]
    assert web.items("services") == ["Wiki: http://192.0.2.100:3000", "Git: [ours]([withheld])"]
    assert len(blueprint(files).render("web").notes) == 3
    assert "withheld" not in blueprint(files).render("ops").core
    assert "192.0.2.10." not in blueprint(files).page("ops")


def test_a_block_of_ones_own_can_be_limited():
    spec, files = SPEC.replace("blocks:", "blocks:\n  money: {roles: [marketing]}"), {"blocks/money.md": "- Budget: 9"}
    assert "Budget" in blueprint(files, spec).render("web").core
    assert "Budget" not in blueprint(files, spec).render("ops").core
    assert "Budget" not in blueprint({"blocks/money/may.md": "- Budget: 9"}, spec).render("ops").core
    with pytest.raises(Problem, match=r"fleet.yaml, line 2: there is no block `money`"):
        blueprint({"blocks/renamed.md": "- Budget: 9"}, spec).check()


def test_the_personal_block_beats_the_role_and_the_role_the_company_but_rules_add_up():
    files = {
        "blocks/team.md": "- Lead: Grace\n- Desk: north\n- Floor: 2\n## Hard rules\n- Never: lie\n",
        "roles/devops.md": "## Team\n- lead: Linus\n- Desk: south\n",
        "personal/ops.md": "## Команда\n- Desk: east\n## Hard rules\n- Never: guess\n",
    }
    assert core(files, "ops").items("team") == ["lead: Linus", "Desk: east", "Floor: 2"]
    assert core(files, "ops").items("rules") == ["Never: lie", "Never: guess"]
    assert core(files, "web").items("team") == ["Lead: Grace", "Desk: north", "Floor: 2"]


def test_namesakes_under_different_subheadings_are_different_facts():
    files = {
        "blocks/infrastructure.md": "### One\n- OS: Debian\n### Two\n- OS: Alpine\n",
        "personal/ops.md": "## Infrastructure\n- Laptop: grey\n### Two\n- OS: Arch\n",
    }
    assert core(files, "ops").sections[-1].body == "- Laptop: grey\n\n### One\n- OS: Debian\n\n### Two\n- OS: Arch"


@pytest.mark.parametrize("lock", ["(locked)", "[LOCKED]", "(закреплено)", "🔒"])
def test_the_client_wins_unless_the_vendor_locked_the_fact(lock):
    files = {
        "vendor/team.md": f"- Support: vendor {lock}\n- Hours: 9 to 5\n- Plan: gold\n",
        "blocks/team.md": "- Support: client\n- Hours: 8 to 8\n",
        "personal/ops.md": "## Team\n| Who | Name |\n|---|---|\n| support | me |\n",
    }
    assert facts(files, "ops") == [("Support", "vendor"), ("Hours", "8 to 8"), ("Plan", "gold")]
    conflicts = blueprint(files).render("ops").conflicts
    assert ["locked" in each for each in conflicts] == [True, False, True]
    assert conflicts[1] == "`Hours: 8 to 8` in blocks/team.md overrides `Hours: 9 to 5` in vendor/team.md."


def test_prose_tables_code_and_template_syntax_stay_as_written():
    body = (
        "Read this {{ 7 * 7 }} {% raw %}\nfirst.\n\n| Host | Use |\n|---|---|\n| a | b |\n| c | d |\n\n"
        "- Deploy: by hand\n  - then check\n\n```sh\n# not a heading\n\nmake\n```"
    )
    assert core({"blocks/infrastructure.md": body}, "ops").sections[-1].body == body


def test_a_secret_is_withheld_and_its_line_named():
    files = {"blocks/access.md": "## Access\n- Database password: Tr0pa-7731\n"}
    assert "Tr0pa" not in blueprint(files).render("ops").core
    assert blueprint(files).check()[0].startswith("blocks/access.md, line 2 holds a secret")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (SPEC.replace("[devops]", "[devop]"), "line 2: There is no role `devop`"),
        ("roles: {a: }\nagents:\n  x:\n    role: b\n", "line 3: There is no role `b`"),
        ("roles: {a: }\nagents:\n  ../x: {role: a}\n", "line 3: `../x` cannot name an agent"),
        ("roles: {a: }\nagents:\n  x: {role: a}\n  X: {role: a}\n", "line 4: `X` has the name"),
        ("rolez:\n", "line 1: unknown setting `rolez`; did you mean `roles`"),
        ("version: 2\nnew: 1\n", "newer openclaw-memory"),
    ],
)
def test_a_mistake_in_fleet_yaml_is_named_with_its_line(spec, message):
    with pytest.raises(Problem, match=message):
        blueprint({}, spec)


HEADINGS = ["", "# Notes", "## Team", "### Team", "## Infrastructure", "### Services", "## Доступы", "## Other"]
LINES = [
    "- Box: 192.0.2.10",
    "It is 192.0.2.10.",
    "- A\n  - 192.0.2.10",
    "| a | b |\n|-|-|\n| c | 192.0.2.10 |",
    "- B: c",
]
BLOCK = st.lists(st.sampled_from([*HEADINGS, *LINES, "### 192.0.2.10", "| 192.0.2.10 | b |\n|-|-|\n| c | d |"])).map(
    "\n\n".join
)


@given(st.dictionaries(st.sampled_from(["blocks/team.md", "blocks/x.md", "vendor/x.md", "roles/devops.md"]), BLOCK))
def test_no_arrangement_of_blocks_shows_a_server_to_another_role(files):
    made = blueprint(files | SERVER)
    assert "192.0.2.10" in made.render("ops").core
    assert "192.0.2.10" not in made.render("web").core + made.page("ops") + made.page("web")
