"""One cause is one alert, and a turn is told little."""

import pytest

from openclaw_memory import Memory
from openclaw_memory.features.health import incidents
from openclaw_memory.system import config
from tests.support.doors import run_cli
from tests.support.samples import OWNER

IDENTITY = "## Identity\n- Name: Ada\n- Role: Ops\n"


def sent(web):
    """What the webhook has heard since the last look: whether each was an all-clear."""
    heard = [request[3]["cleared"] for request in web.requests]
    web.requests.clear()
    return heard


@pytest.fixture
def key(tmp_path):
    (tmp_path / "wiki.key").write_text("made-up\n")
    return tmp_path / "wiki.key"


@pytest.fixture
def agents(tmp_path, key, web):
    """Five agents whose facts and settings both name one key file."""
    roots = [tmp_path / f"agent{number}" for number in range(5)]
    for root in roots:
        root.mkdir()
        (root / "CORE.md").write_text(f"{IDENTITY}## Access\n- Wiki token: `{key}`\n")
        run_cli("-w", root, "install", "--host", "none", "--timer", "none")
        settings = {"alerts.webhook": web.url, "wiki": {"url": "http://127.0.0.1:9", "token_file": str(key)}}
        config.update_yaml(root / "openclaw-memory.yaml", settings)
    tick(roots)
    assert sent(web) == []
    return roots


def tick(roots):
    for root in roots:
        with Memory(root) as memory:
            memory.tick()


@pytest.mark.parametrize("order", [1, -1])
def test_one_moved_file_in_five_agents_is_one_alert_and_one_all_clear(agents, key, web, order):
    for _ in range(2):
        key.rename(key.with_suffix(".moved"))
        tick(agents * 2)
        assert sent(web) == [False]
        assert len(run_cli("-w", agents[3], "status", "--json")["panels"]["alerts"]["open"]) == 1
        key.with_suffix(".moved").rename(key)
        tick(agents[::order] * 2)
        assert sent(web) == [True]


def test_agents_that_speak_different_languages_still_send_one_alert(agents, key, web):
    for root in agents[::2]:
        config.update_yaml(root / "openclaw-memory.yaml", {"language": "ru"})
    key.unlink()
    tick(agents * 2)
    assert "не существует" in web.requests[0][3]["report"]
    assert sent(web) == [False]


def test_one_dead_service_is_one_alert_in_any_language(agents, web):
    config.update_yaml(agents[0] / "openclaw-memory.yaml", {"language": "ru"})
    for root in agents[:2]:
        config.update_yaml(root / "openclaw-memory.yaml", {"wiki": {}})
        (root / "CORE.md").write_text(f"{IDENTITY}## Services\n- Git: https://gone.example.test\n")
        run_cli("-w", root, "core", "approve")
        run_cli("-w", root, "preflight", code=1)
    assert sent(web) == [False]


def test_an_alert_sent_in_english_is_not_sent_again_in_russian(root, memory, configure, web):
    """The incident is as release 0.1.0 stored it: English in any workspace, and with no cause."""
    configure({"alerts.webhook": web.url, "language": "ru"})
    token = root / "shared" / "WIKI_TOKENS.md"
    token.unlink()
    title = "shared/WIKI_TOKENS.md does not exist (CORE.md, line 21: Wiki token)."
    incidents.open_incident(memory.workspace, "path:shared/WIKI_TOKENS.md", "offline", title, "Put it back.")
    memory.workspace.database.sql("DELETE FROM outbox")
    memory.tick()
    assert sent(web) == []
    token.touch()
    memory.tick()
    assert "не существует" in web.requests[0][3]["text"]
    assert sent(web) == [True]


@pytest.mark.parametrize("language", ["en", "ru"])
def test_a_file_that_two_plugins_miss_is_one_failure(root, memory, configure, failures, language):
    configure({"language": language})
    memory.tick()
    (root / "LEARNED.md").unlink()
    assert failures(code=1).count("LEARNED.md") == 1


def test_an_unapproved_edit_is_not_told_twice_in_russian(root, memory, configure):
    configure({"language": "ru"})
    (root / "CORE.md").write_text(IDENTITY)
    memory.tick()
    turn = memory.bootstrap_inject(OWNER, "Привет")["turn"]
    assert "CORE.md" in turn and "НЕ ПРОЙДЕНА" not in turn


def test_an_agent_speaks_for_itself_to_other_people_and_once_the_first_is_mended(agents, key, web):
    config.update_yaml(agents[4] / "openclaw-memory.yaml", {"alerts.webhook": f"{web.url}/other"})
    key.unlink()
    tick(agents)
    assert [request[1] for request in web.requests] == ["/", "/other"]
    sent(web)
    (agents[0] / "CORE.md").write_text(IDENTITY)
    (agents[0] / "openclaw-memory.yaml").write_text(f"alerts:\n  webhook: {web.url}\n")
    run_cli("-w", agents[0], "core", "approve")
    tick(agents * 2)
    assert sent(web) == [True, False]


def test_files_that_go_together_are_one_alert_and_a_later_fault_is_another(root, memory, approve, configure, web):
    notes = [root / f"note{number}.md" for number in range(4)]
    for note in notes:
        note.touch()
    approve("## Knowledge map\n" + "".join(f"- Topic {note.stem}: `{note.name}`\n" for note in notes))
    configure({"alerts.webhook": web.url})
    memory.tick()
    heard = []
    for step, chosen in (("unlink", notes[:3]), ("unlink", notes[3:]), ("touch", notes[:2]), ("touch", notes[2:3])):
        for note in chosen:
            getattr(note, step)()
        memory.tick()
        heard.append(sent(web))
    assert heard == [[False], [False], [], [True]]
    report = min((root / "memory" / "incidents").iterdir()).read_text()
    assert all(f"{note.name} does not exist" in report for note in notes[:3])


def test_all_that_the_first_tick_finds_is_one_alert_and_a_greeting_hears_little(root, memory, approve, configure, web):
    paths = "".join(f"- Topic {number}: `{'long/' * 40}{number}.md`\n" for number in range(30))
    approve(f"## Knowledge map\n{paths}## Access\n- Database: password: Tr0pa-7731")
    configure({"alerts.webhook": web.url})
    memory.tick()
    assert sent(web) == [False]
    for number in range(5):
        memory.workspace.state.fault(f"job:{number}", f"The job {number} failed. " * 40)
    turns = [memory.bootstrap_inject(OWNER, "Привет")["turn"] for _ in range(3)]
    assert "And 4 more" in turns[0] and "pre-flight FAILED" in turns[1] and turns[2] == ""
    assert max(map(len, turns)) < 300


def test_a_healthy_workspace_adds_nothing_to_a_greeting(memory):
    memory.tick()
    assert memory.bootstrap_inject(OWNER, "Привет")["turn"] == ""


def test_the_first_releases_alerts_for_old_notes_end_without_all_clears(root, memory, configure, web):
    configure({"alerts.webhook": web.url})
    (root / "a.md").write_text("password: Tr0pa-7731\n")
    incidents.open_incident(memory.workspace, "secret:a.md", "offline", "a.md, line 1, holds a secret.", "Take it out.")
    memory.tick()
    assert sent(web) == [] and incidents.open_from_preflight(memory.workspace) == []
