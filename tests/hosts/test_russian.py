"""Install's steps, the host checks and what an adapter tells the agent, in a Russian workspace."""

import pytest

from tests.hosts.standins import Claude, Grok, save


@pytest.mark.parametrize("kind", [Claude, Grok])
def test_install_and_its_checks_speak_russian_under_the_same_names(project, kind):
    host = kind(project).install("--language", "ru")
    assert any(change.startswith("Добавить наши хуки в ") for change in host.report["changes"])
    assert any("не было в PATH" in note for note in host.report["notes"])
    assert f"{host.name} program" in host.problems()


def test_the_agent_hears_of_a_changed_fact_in_russian(project):
    claude = Claude(project).install("--language", "ru")
    claude.context("SessionStart", source="startup")
    core = project / "CORE.md"
    save(core, core.read_text().replace("192.0.2.10", "192.0.2.77"))
    claude.cli("core", "approve")
    news = claude.context("UserPromptSubmit", prompt="привет")
    assert "Новое в памяти" in news and "Этого больше нет" in news
