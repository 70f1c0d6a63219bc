"""Notes as people keep them: copies, sub-items, changed values and folders that are not theirs."""

import json

import pytest

from benchmarks import said_once
from openclaw_memory import Memory
from tests.support.samples import OWNER

NOTE = "# Home\n\n- The boiler is serviced each March.\n- The boiler's filter is under the stairs.\n"


@pytest.fixture
def turn(memory):
    memory.bootstrap_inject(OWNER, "hello")
    return lambda message, session=OWNER: memory.bootstrap_inject(session, message)["turn"]


@pytest.mark.parametrize("name", ["backups/2026-{:02}-01/home.md", "home-2026-{:02}-01.md", "memory/home.bak{}.md"])
def test_a_text_is_shown_once_from_its_live_file(write, memory, turn, name):
    write("memory/topics/home.md", NOTE)
    for month in range(1, 13):
        write(name.format(month), NOTE)
    write(
        "memory/dreaming/light/2026-12-01.md",
        "# Light Sleep\n- Candidate: The boiler is serviced each March.\n  - confidence: 0.6",
    )
    assert [hit["path"] for hit in memory.search("boiler")["hits"]] == ["memory/topics/home.md"] * 2
    assert turn("When is the boiler serviced?").count("each March") == 1


def test_copies_do_not_crowd_out_other_texts(write, texts):
    for number in range(30):
        write(f"backup/{number}/home.md", NOTE)
    write("garden.md", "Before the first frost, which may come as early as October, drain the hose behind the boiler.")
    write("home.md", NOTE)
    assert len(texts("boiler")) == 3


def test_a_short_line_that_is_said_of_two_things_is_shown_twice(write, paths):
    write("otter.md", "Port: 2207")
    write("stoat.md", "Port: 2207")
    assert paths("2207") == ["otter.md", "stoat.md"]


@pytest.mark.parametrize("indent", ["  ", "\t", "    "])
def test_a_sub_item_comes_with_its_item(write, texts, indent):
    write("MEMORY.md", f"- **Chore wheel:** who cleans what\n{indent}- Port 7102\n- Other\n")
    assert texts("7102")[0] == texts("chore wheel")[0] == f"- **Chore wheel:** who cleans what\n{indent}- Port 7102"


def test_a_late_sub_item_of_a_long_item_still_names_it(write, texts):
    write("MEMORY.md", "- Chore wheel\n" + "  - one more of many remarks\n" * 60 + "  - Port 7102\n")
    assert texts("7102")[0].startswith("- Chore wheel\n")


@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        ("Staging database port: 6001", "Moved the staging database to port 6002", "current staging database port?"),
        ("The team standup is at 9:30", "Standup moved to 10:15", "when is the team standup?"),
        ("Monthly marketing budget is $4000", "Marketing budget was raised to $5500", "the monthly marketing budget?"),
        ("Office wifi network is called Bluebird", "We renamed the wifi to Kestrel", "what is the office wifi called?"),
        ("Wifi channel: 11", "Changed the wifi over to channel 6 today", "which wifi channel?"),
        (
            "My dentist is Dr. Okonkwo.",
            "From now on my dentist is Dr. Lindqvist, near the station.",
            "who is my dentist?",
        ),
        ("Порт стенда: 6001", "Перенесли стенд на порт 6002, старый закрыт", "какой порт у стенда?"),
    ],
)
def test_the_newer_value_comes_first_and_both_are_dated(write, memory, turn, old, new, question):
    write("memory/2026-03-02.md", f"- {old}\n")
    write("memory/2026-12-28.md", f"- {new}\n")
    assert [hit["date"] for hit in memory.search(question)["hits"][:2]] == ["2026-12-28", "2026-03-02"]
    text = turn(question)
    assert text.index('date="2026-12-28"') < text.index(new) < text.index('date="2026-03-02"') < text.index(old)


@pytest.mark.parametrize("note", ["memory/2026-03-02.md", "MEMORY.md"])
def test_a_word_in_chat_comes_before_an_older_note(write, memory, turn, note):
    write(note, "- Staging database port: 6001\n")
    other = {"id": "other", "kind": "direct"}
    memory.bootstrap_inject(other, "fyi I moved the staging database to port 6002 last night, after the outage")
    memory.turn_end(other, "Noted.")
    text = turn("What is the staging database port?")
    assert text.index("6002") < text.index("6001")


def test_a_newer_passage_on_something_else_buries_nothing(write, texts):
    write("memory/2019-03-02.md", "- Staging database port: 6001\n")
    write("memory/2026-12-28.md", "- Production database port: 6003\n- Is the staging database port still 6000?\n")
    write("memory/2026-12-29.md", "- Checked the staging database port\n")
    assert texts("staging database port")[0] == "- Staging database port: 6001"
    write("memory/2026-12-30.md", "- Sandbox database port: 6004\n- Port 8080 is for Grafana\n")
    assert texts("production database port")[0] == "- Production database port: 6003"


@pytest.mark.parametrize("name", ["backups/MEMORY-2026-05-01.md", "MEMORY (1).md", "MEMORY 2.md", "MEMORY-v2.md"])
def test_what_only_a_backup_says_comes_after_the_live_note(write, memory, name):
    write("MEMORY.md", "- Boiler service phone: 555-0199, ask for the duty engineer\n\n- Boiler: Vaillant\n")
    write(name, "- Boiler service phone: 555-0100\n\n- Boiler: Vaillant\n")
    assert memory.search("boiler service phone")["hits"][0]["path"] == "MEMORY.md"
    assert [hit["path"] for hit in memory.search("Vaillant")["hits"]] == ["MEMORY.md"]


def test_learnings_are_searched_and_other_peoples_folders_are_not(root, write, paths, cli, memory):
    write(".gitignore", "\ufeffvendor/\r\n/target\nmemory/\nprivate.md\n")
    write("app/.gitignore", "dist\n")
    (root / "clone/.git").mkdir(parents=True)
    theirs = ["vendor/lib/README.md", "target/a.md", "app/dist/b.md", "clone/docs/c.md"]
    ours = [".learnings/ERRORS.md", "memory/deep/d.md", "private.md", "app/target/e.md"]
    for number, path in enumerate(theirs + ours):
        write(path, f"quince 198.51.100.{number + 1}")
    assert sorted(paths("quince")) == sorted(ours)
    assert sorted(cli("index", "--json")["skipped"]) == ["app/dist", "clone", "target", "vendor"]
    assert memory.pre_tool(OWNER, "exec", {"command": "ssh 198.51.100.1"})["verdict"] == "block"
    write("openclaw-memory.yaml", "search: {folders: [clone]}")
    write(".gitignore", "*\n!README.md\n")
    assert sorted(paths("quince")) == sorted({*ours, *theirs} - {"app/dist/b.md"})


def test_a_file_that_the_host_shows_is_not_recalled(write, turn):
    write("MEMORY.md", NOTE)
    assert "March" not in turn("When is the boiler serviced?", {**OWNER, "shown_files": ["MEMORY.md"]})
    assert "March" in turn("When is the boiler serviced?")


def test_a_follow_up_leans_on_the_message_before_and_thanks_do_not(write, turn):
    write("MEMORY.md", "- The Albatross ledger is on port 6432\n\n# Other\n- The Pangolin ledger is on port 7102\n")
    assert "7102" not in turn("and the other one?")
    assert "6432" in turn("Which port is the Albatross ledger on?")
    assert "7102" in turn("and the other one?")
    assert [turn(message) for message in ("thanks!", "how are you?", "and the capital of Mongolia?")] == [""] * 3


def test_one_sentence_of_a_long_message_is_enough(write, turn):
    write("MEMORY.md", NOTE)
    rambling = "What a week this has been. The train was late again, and then my chair was gone. " * 4
    assert "under the stairs" in turn(f"{rambling}Anyway, where is the boiler's filter? I must dash, the bus is here.")
    assert turn(rambling) == ""


def test_chinese_small_talk_recalls_no_standard(write, turn):
    write("shared/standards/deploy.md", "# 部署流程\n\n我们今天只在测试通过后部署。如果出现错误，我们立即回滚。\n")
    talk = ["我们今天去哪里吃饭？", "今天天气真好", "如果你有空，我们聊聊天吧", "我们明天见", "如果今天下雨怎么办？"]
    assert [message for message in talk if turn(message)] == []
    assert "回滚" in turn("部署出错了怎么回滚？")


def test_a_request_to_roll_out_recalls_the_deploy_standard(write, turn):
    write("shared/standards/deploy.md", "# Деплой\n\nВыкатываем в прод только после стейджа. Версию помечаем тегом.\n")
    write("shared/standards/onboarding.md", "# Онбординг нового сотрудника\n\nНовому сотруднику выдайте ключ API.\n")
    text = turn("Выкати новую версию API в прод")
    assert text.split('source="')[1].startswith("shared/standards/deploy.md")


@pytest.mark.parametrize("language", ["en", "ru"])
def test_a_lived_in_memory_answers_and_is_otherwise_quiet(tmp_path, language):
    cases = json.loads((said_once.CASES / "tuning.json").read_text())[language]
    questions, _, follow_ups, noise = said_once.case_rates(tmp_path / "w", cases)
    assert questions > 0.45 and follow_ups > 0.8 and noise < 0.05


@pytest.mark.parametrize("language", ["en", "ru", "zh"])
def test_a_short_question_on_one_thing_is_answered(tmp_path, language):
    facts, small_talk = said_once.short_cases()[language]
    said_once.tell_facts(tmp_path / "w", facts)
    with Memory(tmp_path / "w") as memory:
        missed = [question for fact, question in facts if fact not in said_once.unasked(memory, question)]
        disturbed = [message for message in small_talk if said_once.unasked(memory, message)]
    assert len(missed) <= 0.15 * len(facts) and len(disturbed) <= 0.15 * len(small_talk), (missed, disturbed)


def test_the_dated_title_of_an_empty_lesson_file_is_no_hit(root):
    with Memory(root) as memory:
        (root / "LEARNED.md").write_text(f"# Lessons · {memory.workspace.now():%Y-%m-%d}\n")
        assert [hit for hit in memory.search("lessons today")["hits"] if hit["source"] == "lessons"] == []
