"""The manual's commands, settings, examples and links are real."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import click.shell_completion
import msgspec
import pytest

from openclaw_memory import Memory, hookspecs
from openclaw_memory.doors.cli.main import cli
from openclaw_memory.plugins import loading
from openclaw_memory.system import config
from scripts import references
from tests.support.doors import COMMAND, run_cli
from tests.support.samples import OWNER

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md")), TOP / "examples/company/README.md"]
MANUAL = "\n".join(page.read_text() for page in PAGES)
SECTIONS = {name: kind for found in loading.load().each(hookspecs.agent.settings) for name, kind in found.items()}


def fenced(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


@pytest.fixture
def shell(home, tmp_path):
    """Runs a script where our command and the usual tools exist, and no host's program does."""
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("cp", "mkdir", "touch", "true", "git", "bash"):
        (tools / name).symlink_to(shutil.which(name))
    (tools / "openclaw-memory").symlink_to(COMMAND)
    (tools / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tools / "python").chmod(0o755)

    def run(script, cwd):
        environment = {**os.environ, "PATH": str(tools), "EDITOR": "true"}
        done = subprocess.run(
            ["bash", "-ec", script], cwd=cwd, env=environment, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("page", [page for page in PAGES[1:] if fenced(page, "sh")], ids=lambda page: page.name)
def test_a_pages_commands_run(page, shell, tmp_path):
    folder = shutil.copytree(TOP / "examples" / ("ru" if ".ru" in page.name else "en"), tmp_path / "agent")
    (folder / "memory/deploy.md").write_text("# Deploy\n" + "\nA step.\n" * 30)
    core = folder / "CORE.md"  # onboarding looks services up, and the example's is made up
    core.write_text(re.sub(r"(?m)^.*https://.*\n", "", core.read_text()))
    (folder / "examples").symlink_to(TOP / "examples")
    run_cli("-w", folder, "install", "--host", "none", "--timer", "none")
    scripts = [each for each in fenced(page, "sh") if not re.search(r"pip install|benchmarks|pytest", each)]
    script = "".join(scripts).replace("cp -r ", "cp -RL ")
    assert shell(script, folder) or not scripts


def test_the_readmes_exchange_is_the_demos():
    printed = run_cli("demo")
    assert [line for line in fenced(PAGES[0], "text")[0].splitlines() if line.strip() not in printed] == []


def test_the_references_are_current():
    for page, text in references.pages().items():
        assert page.read_text() == text, "run `python -m scripts.references`"


def test_the_settings_in_the_manual_are_valid():
    examples = [(page, text) for page in PAGES if page.name != "fleet.md" for text in fenced(page, "yaml")]
    assert len(examples) > 5
    for page, text in examples:
        assert config.parse_settings(text, page, SECTIONS)


def test_every_setting_is_in_the_manual():
    names = [field.encode_name for field in msgspec.structs.fields(config.Settings)]
    names += [
        f"{name}.{field.encode_name}" for name, kind in SECTIONS.items() for field in msgspec.structs.fields(kind)
    ]
    assert [name for name in names if f"`{name}" not in MANUAL] == []


def test_every_command_is_in_the_manual_and_has_examples_that_parse():
    context = click.Context(cli)
    for name in cli.list_commands(context):
        assert f"\n## {name}\n" in (TOP / "docs/command-reference.md").read_text(), name
        examples = re.findall(r"(?m)^ +openclaw-memory (.*)", run_cli(name, "--help"))
        assert examples, name
        for example in examples:
            run_cli(*click.shell_completion.split_arg_string(example.partition(" < ")[0]), "--help")


def test_shell_completion_knows_the_plugins_commands(shell, home):
    script = "COMP_WORDS='openclaw-memory core ap' COMP_CWORD=2 _OPENCLAW_MEMORY_COMPLETE=bash_complete openclaw-memory"
    assert shell(script, home).split() == ["plain,approve"]


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                page,
                anchor,
            )


@pytest.mark.parametrize(
    "language,question", [("en", "Please onboard our new colleague"), ("ru", "Проведи онбординг нового сотрудника")]
)
def test_the_example_workspaces_work(tmp_path, language, question):
    folder = shutil.copytree(TOP / "examples" / language, tmp_path / language)
    run_cli("-w", folder, "install", "--host", "none", "--timer", "none")
    assert run_cli("-w", folder, "preflight", "--offline", "--json")["result"] == "PASS"
    with Memory(folder) as memory:
        injected = memory.bootstrap_inject(OWNER, question)
    assert "192.0.2.20" in injected["system"] and "shared/standards/onboarding.md" in injected["turn"]
