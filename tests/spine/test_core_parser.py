"""CORE.md reads the same however it was saved, and private sections stay private."""

import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory import Problem
from openclaw_memory.core import draft, outline, parser
from openclaw_memory.core.model import TITLES
from openclaw_memory.system import files
from tests.support.samples import CORE, PRIVATE_FACTS


def parse(text):
    return parser.parse(files.normalise(text), Path("CORE.md"))


def pairs(core):
    return [(each.kind, each.public, fact.key, fact.value) for each in core.sections for fact in each.facts]


def public_text(core):
    return "\n".join(each.text for each in core.sections if each.public)


def test_the_sample_gives_its_facts_and_rules():
    core = parse(CORE)
    assert (core.name, core.role) == ("Ada", "DevOps engineer")
    assert [(f.key, f.value, f.line) for f in core.facts("infrastructure")] == [
        ("Server 1", "192.0.2.10", 14),
        ("Server 2", "192.0.2.20", 15),
    ]
    assert core.items("rules") == ["Never restart production on a Friday."]
    assert [each.kind for each in core.sections if not each.public] == ["infrastructure", "access", "issues"]


SAVED_AS = {
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no blank lines": lambda text: text.replace("\n\n", "\n").rstrip(),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "stars": lambda text: text.replace("\n- ", "\n* "),
    "typed bullets": lambda text: text.replace("\n- ", "\n• "),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "numbered items": lambda text: text.replace("\n- ", "\n1. "),
    "bold key": lambda text: text.replace("- Server 1:", "- **Server 1**:").replace("- Name:", "- **Name:**"),
    "level 1": lambda text: text.replace("## ", "# "),
    "level 4": lambda text: text.replace("## ", "#### "),
    "mixed levels": lambda text: text.replace("## Access", "#### Access").replace("## Team", "# Team"),
    "capitals": lambda text: text.replace("## Infrastructure", "## INFRASTRUCTURE:"),
    "decorated": lambda text: text.replace("## Infrastructure", "## 4. 🔒 **Infrastructure** (Инфраструктура)"),
    "no space after #": lambda text: text.replace("## ", "##"),
    "no space, no blank": lambda text: text.replace("\n## ", "##"),
    "bold heading": lambda text: text.replace("## Infrastructure", "**Infrastructure**"),
    "underlined": lambda text: text.replace("## Infrastructure", "Infrastructure\n---"),
    "front matter": lambda text: "---\ntitle: core\n---\n" + text,
    "Russian": lambda text: text.replace("Infrastructure", "инфраструктура").replace("Hard rules", "Жесткие правила"),
    "decomposed": lambda text: text.replace("Hard rules", unicodedata.normalize("NFD", "Жёсткие правила")),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_same_facts(name):
    core = parse(SAVED_AS[name](CORE))
    assert pairs(core) == pairs(parse(CORE))
    assert core.items("rules") == ["Never restart production on a Friday."]
    assert not [fact for fact in PRIVATE_FACTS if fact in public_text(core)]


def test_a_table_row_is_a_fact():
    core = parse(
        "## Infrastructure\n| Server | Address | Use |\n|---|---|---|\n| **db1** | 192.0.2.5 | data |\n| db2 | | |\n"
    )
    assert [(fact.key, fact.value) for fact in core.facts()] == [("db1", "192.0.2.5 | data")]
    assert "db2" not in core.sections[0].body


def test_a_code_fence_holds_no_heading_and_no_fact_and_is_kept():
    core = parse("## Access\n```sh\n# Team\n- a: b\n<!-- kept -->\n```\n")
    assert [(each.kind, each.facts) for each in core.sections] == [("access", ())]
    assert core.sections[0].body == "```sh\n# Team\n- a: b\n<!-- kept -->\n```"


@pytest.mark.parametrize(
    "item,key,value",
    [
        ("Wiki: https://wiki.example.test:8443/a", "Wiki", "https://wiki.example.test:8443/a"),
        ("Server 6: 2001:db8::1", "Server 6", "2001:db8::1"),
        ("Server 1:192.0.2.1", "Server 1", "192.0.2.1"),
        ("Mail: <ops@example.test>", "Mail", "<ops@example.test>"),
        ("Module: `pkg/__init__.py`", "Module", "`pkg/__init__.py`"),
        ("Shell: {{ 7 * 7 }}", "Shell", "{{ 7 * 7 }}"),
    ],
)
def test_values_keep_their_colons_and_marks(item, key, value):
    assert [(fact.key, fact.value) for fact in parse(f"## Services\n- {item}\n").facts()] == [(key, value)]


def test_a_rule_that_ends_with_a_colon_or_names_a_time_is_kept():
    text = "- Deploy after 18:00 only\n- Before a deploy:\n  - ask\n- Run this first:\n\n```\nmake check\n```"
    assert parse(f"## Hard rules\n{text}\n").sections[0].body == text


@pytest.mark.parametrize("language", ["en", "ru"])
def test_the_unfilled_template_holds_nothing(language):
    text = draft.entries.render([], language)
    assert {outline.section_kind(line) for line in text.split("\n") if line.startswith("## ")} == set(TITLES)
    assert parse(text).sections == ()


def test_placeholders_are_not_facts():
    core = parse("## Identity\n- Name: Ada\n- Role: <role>\n- Team: TODO\n- Desk: …\n")
    assert core.sections[0].body == "- Name: Ada"


def test_unknown_sections_and_the_preamble_are_private():
    core = parse("Desk 4711\n\n## Team\n- A: b\n### Night shift\n- C: d\n## Billing\n- Account: 99\n### Team\n- E: f\n")
    assert public_text(core) == "## Team\n- A: b"
    assert "4711" in core.sections[0].body


@pytest.mark.parametrize("opening,cause", [("```", "code fence"), ("<!-- note", "comment")])
def test_what_would_swallow_the_private_sections_is_refused(opening, cause):
    with pytest.raises(Problem, match=f"line 13: this {cause} is never closed"):
        parse(CORE.replace("## Infrastructure", f"{opening}\n## Infrastructure"))


def test_a_secret_is_withheld_and_its_line_named():
    core = parse("## Access\n- Database: postgres://app:Tr0pa-7731@db.example.test/app\n")
    assert "Tr0pa" not in repr(core)
    assert core.secret_lines == (2,)


@pytest.mark.parametrize(
    "value,paths",
    [
        ("`shared/WIKI TOKENS.md`", ["shared/WIKI TOKENS.md"]),
        ("in ~/.ssh/id_ed25519, mode 600", ["~/.ssh/id_ed25519"]),
        ("see notes/keys.md.", ["notes/keys.md"]),
        ("https://wiki.example.test/a.md and CI/CD, 192.0.2.0/24", []),
        ("`192.0.2.0/24` or `ssh -i ~/k host` or root@db1:/etc/key", []),
    ],
)
def test_paths_are_told_from_urls_commands_and_subnets(value, paths):
    assert [path for _, path in parse(f"## Access\n- Key: {value}\n").paths()] == paths


FRAGMENTS = [
    "## Team",
    "# x",
    "- a: b",
    "- a:",
    "-",
    "  - c",
    "| a | b |",
    "|---|---|",
    "| | |",
    "",
    "> q",
    "---",
    "===",
    "\tz",
]


@given(st.lists(st.sampled_from([*FRAGMENTS, "```", "<!--", "-->", "<div>"]) | st.text(max_size=8), max_size=12))
def test_nothing_before_a_private_section_makes_it_public(lines):
    try:
        core = parse("## Team\n" + "\n".join(lines) + "\n## Infrastructure\n- Server 1: 192.0.2.10\n")
    except Problem as problem:
        assert "never closed" in str(problem)
    else:
        assert "192.0.2.10" not in public_text(core)
        assert any("192.0.2.10" in each.body for each in core.sections)


@pytest.mark.parametrize(
    "before",
    [
        "## Team\n- A: b\n### Infrastructure (production)",
        "## Team\n- A: b\n##Billing",
        "## Team\n- A: b\nBilling\n---",
        "## Team\n- A: b\n<h2>Billing</h2>",
        "## Team\n<details>\n- A: b\n## Billing",
        "## Team\n- A: b\n\ufeff## Доступы",
        "## Team\n- A: b\n\u200b## Billing",
        "**Team**\n- A: b\n\n**Billing**",
        "Команда:\n- A: b\n\nСчета:",
        "## Infrastructure\n- A: b\n\nServices:",
        "## Infrastructure\n- A: b\n\n**Services**",
        "## Services (internal)",
        "## Identity\n- Name: Ada\n\n**Private notes**",
        "## Identity\n- Name: Ada\n**Личное:**",
        "## Identity\n- Name: Ada\n\nMy machines:",
        "## Services\n### Production hosts",
        "## Services\n### Production hosts\n#### Databases (public)",
        "## Services\n### Status (public)\n- A: b\n### Hosts",
        "## Hard rules\n- Be kind\n### Production",
        "## Known issues\n- The disk is full, ask the\n  team.",
        "## Hard rules\n- Never type <!-- in a page\n## Infrastructure\n<!-- Private -->",
    ],
)
def test_a_private_fact_stays_private_and_is_kept(before):
    core = parse(f"{before}\n- Server 1: 192.0.2.10\n")
    assert "192.0.2.10" not in public_text(core)
    assert ("Server 1", "192.0.2.10") in [(fact.key, fact.value) for fact in core.facts()]


@pytest.mark.parametrize("opening,later", [("```", "```sh\nls\n```"), ("<!-- note", "<!-- Private -->")])
def test_a_later_block_does_not_close_one_left_open(opening, later):
    with pytest.raises(Problem, match=r"line 2: this .* is never closed"):
        parse(f"## Team\n{opening}\n## Infrastructure\n{later}\n- Server 1: 192.0.2.10\n")


@pytest.mark.parametrize(
    "text",
    [
        "- Never share\n  access.\n- Be kind",
        "- Never do the following:\n- Mark unfinished work with: TODO",
        "#1 is never to lie",
        "### Never deploy on a Friday",
        "Never deploy on a Friday\n---",
        "**Production**\n- Ask first\n\nOn Fridays:\n- Wait",
    ],
)
def test_no_rule_is_lost(text):
    assert public_text(parse(f"## Hard rules\n{text}\n## Access\n- A: b\n")) == f"## Hard rules\n{text}"


@pytest.mark.parametrize(
    "text", ["## Identity\n    - Name: Ada\n", "## Identity\n\t- Name: Ada", "Identity:\nName: Ada"]
)
def test_indented_and_bare_facts_are_read(text):
    assert parse(text).name == "Ada"


@pytest.mark.parametrize("title", ["Services", "Team", "Карта знаний"])
def test_a_subheading_of_a_private_section_is_private_whatever_its_name(title):
    core = parse(f"# CORE.md\n## Identity\n- Name: Ada\n## Infrastructure\n### {title}\n- nginx: 192.0.2.10\n")
    assert public_text(core) == "## Identity\n- Name: Ada"
    assert [fact.value for fact in core.facts("infrastructure")] == ["192.0.2.10"]


def test_a_subheading_of_a_public_section_keeps_its_kind_and_can_be_marked_public():
    core = parse("## Services\n- A: b\n### Production hosts\n- C: d\n### Status pages (public)\n- E: f\n")
    assert public_text(core) == "## Services\n- A: b\n## Services: Status pages (public)\n- E: f"
    assert [section.text for section in core.sections if not section.public] == [
        "## Services: Production hosts\n- C: d"
    ]
    assert [fact.key for fact in core.facts("services")] == ["A", "C", "E"]


def test_rules_under_a_subheading_stay_public_unless_it_is_marked_private():
    core = parse("## Hard rules\n### Private notes\n- Grace is leaving\n### Groups\n- Never quote a price\n")
    assert public_text(core) == "## Hard rules: Groups\n- Never quote a price"
    assert core.items("rules") == ["Grace is leaving", "Never quote a price"]
